//! The functions that `tests/bench scaling` measures, at small sizes and untimed.

use std::thread;

use regalloc_core::tables::Target;
use regalloc_core::{Allocator, check, mir};
use regalloc_harness::shapes::SHAPES;

/// With a thousand blocks in a row, too little for a frame of even 200 bytes for each.
const SMALL_STACK: usize = 192 << 10;

static TARGETS: &[&Target] = &[
    &regalloc_targets::x86_64::TARGET,
    #[cfg(feature = "amdgpu")]
    &regalloc_targets::amdgpu::TARGET,
];

/// Reads, allocates, checks and writes. Returns the function's instructions and edges.
fn allocate(target: &'static Target, text: String) -> (usize, usize) {
    let source = mir::Source::new(text);
    let input = mir::Module::new(target, &source, Default::default()).unwrap().read(0).unwrap();
    assert_eq!(input.undescribed_opcodes(), [""; 0]);
    let function = input.function();
    let allocation = Allocator::new(target).allocate(function).unwrap();
    check(target, function, &allocation).unwrap();
    assert!(input.write(&allocation).contains("renamable"));
    (function.insts.len(), function.blocks.iter().map(|block| block.successors.len()).sum())
}

#[test]
fn every_shape_has_its_size_and_is_allocated() {
    for shape in SHAPES {
        let Some(target) = TARGETS.iter().find(|it| it.name == shape.target) else { continue };
        let (instructions, edges) = allocate(target, shape.mir(1000));
        let size = if shape.name == "dispatch" { edges } else { instructions };
        assert!((950..1150).contains(&size), "{} has a size of {size}", shape.name);
    }
}

#[test]
fn deep_graphs_need_no_deep_stack() {
    for name in ["diamonds", "nest", "irreducible"] {
        let text = SHAPES.iter().find(|shape| shape.name == name).unwrap().mir(5000);
        let thread = thread::Builder::new().name(name.into()).stack_size(SMALL_STACK);
        let (_, edges) = thread.spawn(|| allocate(TARGETS[0], text)).unwrap().join().unwrap();
        assert!(edges > 2000, "{name} has {edges} edges");
    }
}
