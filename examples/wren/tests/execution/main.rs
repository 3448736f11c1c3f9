//! Allocated code is run, and must compute what its source does.

mod interpreter;
mod program;

use std::collections::BTreeSet;

use regalloc_core::typed::{Allocator, Code, Origin};
use regalloc_wren::{Inst, Machine, Opcode, Reg};

use program::Program;

/// Each has 8 to 16 words live in its loop, where Wren has 6 registers.
fn programs() -> impl Iterator<Item = (Program, Code<Machine>)> {
    let mut allocator = Allocator::new().checked();
    (0..200).map(move |seed| {
        let program = Program::new(1 + seed as usize % 9, seed);
        let code = allocator.allocate(&program.function()).unwrap();
        (program, code)
    })
}

#[test]
fn programs_under_pressure_compute_what_their_source_does() {
    for (seed, (program, code)) in programs().enumerate() {
        assert!(code.insts().iter().any(|placed| placed.origin == Origin::Spill));
        for rounds in [1, 2, 7] {
            let result = interpreter::run(&code, rounds);
            assert_eq!(result, program.evaluate(rounds), "seed {seed}, {rounds} rounds");
        }
    }
}

#[test]
fn the_programs_use_every_pair_and_every_form() {
    let (mut opcodes, mut pairs) = (BTreeSet::new(), BTreeSet::new());
    for (_, code) in programs() {
        for inst in code.insts().iter().map(|placed| placed.inst) {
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
