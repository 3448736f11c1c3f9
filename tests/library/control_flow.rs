//! Layout, cold blocks and frequencies.

use regalloc_core::typed::{Block, Builder, Code, Origin};

use crate::riscv64::{Inst, Machine, Opcode, Reg};
use crate::{allocate, builder, observe, setup, zero};

fn opcodes(code: &Code<Machine>, label: Block) -> Vec<Opcode> {
    let block = code.blocks().find(|block| block.label == label).unwrap();
    block.insts.iter().map(|placed| placed.inst.opcode()).collect()
}

#[test]
fn a_cold_block_goes_last_and_jumps_are_added_and_dropped_to_suit() {
    let mut builder = builder();
    let (x, cold, exit) = (builder.argument(Reg::x10), builder.cold_block(), builder.block());
    let branch = builder.push(Inst::BLT { a: x, b: zero(), target: cold }).id();
    builder.push(Inst::PseudoBR { target: exit });
    builder.begin(cold);
    let store = builder.push(observe(x)).id();
    builder.begin(exit);
    let ret = builder.push(Inst::PseudoRET {}).id();

    let code = allocate(builder);
    assert_eq!(Vec::from_iter(code.blocks().skip(1).map(|block| block.label)), [exit, cold]);
    assert_eq!(
        Vec::from_iter(code.insts().iter().map(|placed| placed.origin)),
        [Origin::Kept(branch), Origin::Kept(ret), Origin::Kept(store), Origin::Jump]
    );
    assert!(matches!(code.insts()[3].inst, Inst::PseudoBR { target } if target == exit));
}

/// A loop that reads one of two values each time, by way of two blocks. There are registers for
/// only one of them. Returns whether each of those blocks has to load its value.
fn reloads(is_cold: [bool; 2], counts: Option<[u32; 2]>) -> [bool; 2] {
    let mut builder = Builder::new("test", &setup().only(&[Reg::x10, Reg::x11, Reg::x12]));
    let [count, a, b] = [Reg::x10, Reg::x11, Reg::x12].map(|reg| builder.argument(reg));
    let arms = is_cold.map(|cold| if cold { builder.cold_block() } else { builder.block() });
    let [head, tail, exit] = [(); 3].map(|()| builder.block());

    builder.begin(head);
    let scratch = builder.value();
    builder.push(Inst::MUL { d: scratch, a: count, b: count });
    builder.push(Inst::BLT { a: scratch, b: count, target: arms[1] });
    for (arm, count) in arms.into_iter().zip(counts.into_iter().flatten()) {
        builder.frequency(arm, count);
    }
    for (arm, value) in arms.into_iter().zip([a, b]) {
        builder.begin(arm);
        builder.push(Inst::ADD { d: count, a: count, b: value });
        builder.push(Inst::PseudoBR { target: tail });
    }
    builder.begin(tail);
    builder.push(Inst::BLT { a: count, b: zero(), target: head });
    builder.begin(exit);
    builder.push(Inst::PseudoRET {});

    let code = allocate(builder);
    arms.map(|arm| opcodes(&code, arm).contains(&Opcode::LD))
}

#[test]
fn the_reload_goes_to_the_cold_block() {
    assert_eq!(reloads([true, false], None), [true, false]);
    assert_eq!(reloads([false, true], None), [false, true]);
}

#[test]
fn the_reload_goes_to_the_rarer_edge() {
    assert_eq!(reloads([false; 2], Some([1, 50])), [true, false]);
    assert_eq!(reloads([false; 2], Some([50, 1])), [false, true]);
}

#[test]
fn a_label_that_is_never_used_has_no_block_but_keeps_its_number() {
    let mut builder = builder();
    let (_unused, exit) = (builder.block(), builder.block());
    builder.begin(exit);
    builder.push(Inst::PseudoRET {});
    let code = allocate(builder);
    assert_eq!((code.blocks().len(), code.label_count()), (2, 3));
    assert_eq!(opcodes(&code, exit), [Opcode::PseudoRET]);
}
