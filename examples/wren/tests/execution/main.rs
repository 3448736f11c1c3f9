//! Allocated code is run, and must compute what its source does.

mod interpreter;
mod program;

use std::collections::BTreeSet;

use regalloc_core::ir::{Allocation, Origin};
use regalloc_core::typed::{Allocated, DecodedInst};
use regalloc_core::{Allocator, check};
use regalloc_wren::{Inst, Opcode, Reg, TARGET};

use program::Program;

/// Each has 8 to 16 words live in its loop, where Wren has 6 registers.
fn programs() -> impl Iterator<Item = (Program, Allocation)> {
    (0..200).map(|seed| {
        let program = Program::new(1 + seed as usize % 9, seed);
        let function = program.function();
        let allocation = Allocator::new(&TARGET).allocate(&function).unwrap();
        check(&TARGET, &function, &allocation).unwrap();
        (program, allocation)
    })
}

#[test]
fn programs_under_pressure_compute_what_their_source_does() {
    for (seed, (program, allocation)) in programs().enumerate() {
        assert!(allocation.insts.iter().any(|inst| matches!(inst.origin, Origin::Spill(_))));
        for rounds in [1, 2, 7] {
            let result = interpreter::run(&allocation, rounds);
            assert_eq!(result, program.evaluate(rounds), "seed {seed}, {rounds} rounds");
        }
    }
}

#[test]
fn the_programs_use_every_pair_and_every_form() {
    let (mut opcodes, mut pairs) = (BTreeSet::new(), BTreeSet::new());
    for (_, allocation) in programs() {
        for inst in &allocation.insts {
            let inst = Inst::<Allocated>::decode(&allocation, inst).unwrap();
            opcodes.insert(inst.opcode());
            if let Inst::MUL { d, .. } = inst {
                pairs.insert(d);
            }
        }
    }
    assert_eq!(pairs, [Reg::r0_r1, Reg::r1_r2, Reg::r2_r3, Reg::r3_r4].into());
    let unused: Vec<_> = Opcode::ALL.iter().filter(|it| !opcodes.contains(it)).collect();
    assert_eq!(unused, [&Opcode::COPY]);
}
