//! Each kind of bad input, and the place that its error names.

use regalloc_core::bare::Constraint::{Fixed, Register, Reuse, Stack, Within};
use regalloc_core::bare::{BlockId, InstId, Operand, Reg, RegSet, Subset, VReg};

use crate::behaviours::{read, write};
use crate::model::{Program, Registers};

#[track_caller]
fn refuses(program: &Program, inst: usize, operand: Option<usize>, cause: &str) {
    let error = program.allocate().unwrap_err();
    assert!(error.to_string().contains(cause), "{error}");
    assert_eq!((error.inst, error.operand), (Some(InstId::new(inst)), operand), "{error}");
}

#[test]
fn constraints_that_contradict_each_other() {
    let (mut start, [a, b, vector, x, y]) = Program::with([0, 0, 1, 0, 0]);
    start.inst(&[a, b, vector].map(|vreg| write(vreg, Register)));
    let (r0, low) = (Fixed(Reg(0)), Within(Subset::new(0)));
    let cases: [(&[Operand], _, _); _] = [
        (&[read(a, r0), read(b, r0)], Some(1), "fixed to r0"),
        (&[write(x, r0), write(y, r0)], Some(1), "fixed to r0"),
        (&[read(a, r0), write(x, r0).exclusive()], Some(1), "fixed to r0"),
        (&[read(a, r0).exclusive(), write(x, r0)], Some(1), "fixed to r0"),
        (&[read(a, r0), write(x, Reuse(0)), write(y, r0)], Some(2), "fixed to r0"),
        (&[read(a, Fixed(Reg(3))).exclusive()], Some(0), "r3 is clobbered"),
        (&[read(vector, r0)], Some(0), "its bank"),
        (&[read(a, Fixed(Reg(5)))], Some(0), "its bank"),
        (&[read(vector, low)], Some(0), "its bank"),
        (&[read(a, Within(Subset::new(1)))], Some(0), "does not exist"),
        (&[read(a, Register), write(x, Reuse(0)), write(y, Reuse(0))], Some(2), "tied"),
        (&[read(vector, Register), write(x, Reuse(0))], Some(1), "tied"),
        (&[read(a, Stack), write(x, Reuse(0))], Some(1), "tied"),
        (&[read(a, Register).exclusive(), write(x, Reuse(0))], Some(1), "tied"),
        (&[write(x, Reuse(1))], Some(0), "a tie must"),
        (&[write(x, Register), write(x, Register)], Some(1), "written twice"),
        (&[read(VReg::new(9), Register)], Some(0), "does not exist"),
        (&[read(a, low), read(b, low), write(x, low).exclusive()], None, "more registers"),
    ];
    for (operands, operand, cause) in cases {
        let mut program = start.clone();
        program.inst(operands).clobbers.insert(Reg(3));
        refuses(&program, 1, operand, cause);
    }
}

#[test]
fn a_use_with_no_def_on_some_path() {
    for constraint in [Register, Fixed(Reg(1)), Stack, Within(Subset::new(0))] {
        let (mut program, [a, b]) = Program::with([0; 2]);
        program.inst(&[]);
        program.edge(1, &[]);
        program.edge(2, &[]);
        program.block(&[]);
        program.inst(&[write(a, Register)]);
        program.edge(2, &[]);
        program.block(&[]);
        program.inst(&[write(b, Register), read(a, constraint)]);
        refuses(&program, 2, Some(1), "no def");
    }
}

#[test]
fn wrong_block_arguments() {
    let (mut start, [a, vector, unwritten, param]) = Program::with([0, 1, 0, 0]);
    start.inst(&[write(a, Register), write(vector, Register)]);
    start.inst(&[]);
    let cases: [(_, &[VReg], _); _] = [
        (1, &[], "nothing is passed for parameter 0 of block 1"),
        (1, &[a, a], "too many"),
        (1, &[vector], "another bank"),
        (1, &[unwritten], "no def"),
        (2, &[a], "block does not exist"),
    ];
    for (to, args, cause) in cases {
        let mut program = start.clone();
        program.edge(to, args);
        program.block(&[param]);
        program.inst(&[read(param, Register)]);
        refuses(&program, 1, None, cause);
    }
}

#[test]
fn malformed_blocks() {
    let (mut program, [a]) = Program::with([0]);
    let block_at_fault = |program: &Program| program.allocate().unwrap_err().block;
    assert_eq!(block_at_fault(&program), Some(BlockId::new(0)), "it is empty");
    program.inst(&[]);
    program.block(&[a, a]);
    program.inst(&[]);
    assert_eq!(block_at_fault(&program), Some(BlockId::new(1)), "it has a parameter twice");
    program.blocks.pop();
    program.blocks[0].params.push(a);
    assert_eq!(block_at_fault(&program), Some(BlockId::new(0)), "the entry has a parameter");
    program.blocks.clear();
    assert!(program.allocate().unwrap_err().to_string().contains("no blocks"));
}

#[test]
fn malformed_machines() {
    let cases: [(fn(&mut Registers), _); _] = [
        (|it| *it = Registers::default(), "at least one bank"),
        (|it| it.banks[1].1.clear(), "bank 1 has no registers"),
        (|it| it.banks[0].0 = 12, "registers of 12 bytes"),
        (|it| it.banks[0].0 = 128, "registers of 128 bytes"),
        (|it| it.banks[1].1.push(Reg(2)), "r2 is declared twice"),
        (|it| it.subsets[0].insert(Reg(8)), "subset 0"),
        (|it| it.subsets.push(RegSet::EMPTY), "subset 1"),
    ];
    for (damage, cause) in cases {
        let mut registers = Registers::small();
        damage(&mut registers);
        let error = registers.machine().unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
