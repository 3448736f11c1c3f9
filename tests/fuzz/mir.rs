//! Any text is either refused, or read, allocated, checked and written. Nothing panics, and no
//! fault is ours.

#![no_main]

use std::cell::RefCell;

use regalloc_core::mir::{Module, Options, Source};
use regalloc_core::tables::Target;
use regalloc_core::{Allocator, Checker, ErrorKind};
use regalloc_targets::{amdgpu, x86_64};

static TARGETS: [&Target; 2] = [&x86_64::TARGET, &amdgpu::TARGET];

thread_local! {
    /// Making these anew would take most of the time.
    static ENGINES: RefCell<[(Allocator, Checker<'static>); 2]> =
        TARGETS.map(|target| (Allocator::new(target), Checker::new(target))).into();
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let position = usize::from(text.contains("gpr_"));
    ENGINES.with_borrow_mut(|engines| run(TARGETS[position], &mut engines[position], text));
});

fn run(target: &Target, (allocator, checker): &mut (Allocator, Checker), text: &str) {
    let (source, mut options) = (Source::new(text.to_owned()), Options::default());
    options.replay = true;
    let Ok(module) = Module::new(target, &source, options) else { return };
    for input in (0..module.function_count()).filter_map(|index| module.read(index).ok()) {
        match allocator.allocate(input.function()) {
            Ok(allocation) => {
                checker.check(input.function(), &allocation).unwrap();
                input.write(&allocation);
            }
            Err(error) => {
                assert!(!matches!(error.kind, ErrorKind::Internal(_)), "{error}");
                input.locate(&error);
            }
        }
    }
}
