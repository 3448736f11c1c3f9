//! What each kind of constraint and hint does to the code.

use regalloc_core::bare::Constraint::{Anywhere, Fixed, Register, Reuse, Stack, Within};
use regalloc_core::bare::{
    Allocation, Constraint, Edit, InstId, Location, Operand, Point, Reg, RegSet, Subset, VReg,
};

use crate::model::Program;

pub fn read(vreg: VReg, constraint: Constraint) -> Operand {
    Operand::read(vreg, constraint)
}

pub fn write(vreg: VReg, constraint: Constraint) -> Operand {
    Operand::write(vreg, constraint)
}

fn call(program: &mut Program) {
    program.inst(&[]).clobbers = (0..10).map(Reg).collect::<RegSet>();
}

fn at(allocation: &Allocation, inst: usize) -> &[Location] {
    allocation.locations(InstId::new(inst)).unwrap()
}

fn points(allocation: &Allocation) -> Vec<Point> {
    allocation.edits().iter().map(|&(point, _)| point).collect()
}

#[test]
fn a_value_is_born_where_it_will_be_wanted() {
    let (mut program, [a, b, c]) = Program::with([0; 3]);
    program.inst(&[write(a, Register), write(b, Register)]);
    program.inst(&[write(c, Reuse(1)), read(a, Register), read(b, Within(Subset::new(0)))]);
    program.inst(&[read(c, Fixed(Reg(3)))]);
    let allocation = program.allocate().unwrap();
    assert_eq!((allocation.edits(), at(&allocation, 0)[0]), (&[][..], Location::Reg(Reg(3))));
}

#[test]
fn a_subset_binds_only_its_own_operand() {
    let (mut program, vregs) = Program::with([0; 4]);
    vregs.iter().for_each(|&vreg| _ = program.inst(&[write(vreg, Within(Subset::new(0)))]));
    program.inst(&vregs.map(|vreg| read(vreg, Register)));
    let allocation = program.allocate().unwrap();
    assert_eq!((allocation.edits().len(), allocation.frame_bytes()), (2, 0));
}

#[test]
fn exclusive_operands_share_no_register() {
    for exclusive in [None, Some(0), Some(1)] {
        let (mut program, [a, b]) = Program::with([0; 2]);
        program.inst(&[write(a, Fixed(Reg(2)))]);
        let inst = program.inst(&[write(b, Register), read(a, Register)]);
        exclusive.into_iter().for_each(|position| inst.operands[position].is_exclusive = true);
        program.inst(&[read(b, Fixed(Reg(2)))]);
        let allocation = program.allocate().unwrap();
        assert_eq!(at(&allocation, 1)[0] == at(&allocation, 1)[1], exclusive.is_none());
    }
}

#[test]
fn an_operand_that_may_be_anywhere_uses_its_slot() {
    let (mut program, [a, b]) = Program::with([0; 2]);
    program.inst(&[write(a, Anywhere)]);
    call(&mut program);
    program.inst(&[write(b, Register), read(a, Anywhere)]);
    program.inst(&[]);
    let allocation = program.allocate().unwrap();
    assert_eq!(allocation.edits(), []);
    assert_eq!([at(&allocation, 0)[0], at(&allocation, 2)[1]], [Location::Stack(0); 2]);
}

#[test]
fn operands_that_may_be_anywhere_can_outnumber_the_registers() {
    let (mut program, vregs) = Program::with([0; 300]);
    program.inst(&vregs.map(|vreg| write(vreg, Anywhere))).clobbers.insert(Reg(0));
    program.inst(&vregs.map(|vreg| read(vreg, Anywhere)));
    assert!(program.allocate().unwrap().frame_bytes() >= 8 * 296);
}

#[test]
fn stack_operands_are_aligned_to_their_size() {
    let (mut program, [word, vector]) = Program::with([0, 1]);
    program.inst(&[write(word, Register), write(vector, Register)]);
    program.inst(&[read(word, Stack), read(vector, Stack)]);
    assert_eq!(at(&program.allocate().unwrap(), 1), [0, 16].map(Location::Stack));
}

#[test]
fn a_constant_is_repeated_and_not_spilled() {
    let (mut program, [a]) = Program::with([0]);
    program.inst(&[write(a, Register)]).constant = true;
    call(&mut program);
    program.inst(&[read(a, Fixed(Reg(1)))]);
    let allocation = program.allocate().unwrap();
    let repeat = Edit::Repeat { inst: InstId::new(0), to: Reg(1) };
    assert_eq!(allocation.edits(), [(Point::Before(InstId::new(2)), repeat)]);
    assert_eq!((allocation.locations(InstId::new(0)), allocation.frame_bytes()), (None, 0));
}

#[test]
fn the_code_for_a_mismatch_goes_to_the_colder_arm() {
    for (cold, by_weight) in [(1, false), (2, false), (1, true), (2, true)] {
        let (mut program, [a, b, joined]) = Program::with([0; 3]);
        program.inst(&[]);
        for to in [1, 2] {
            program.edge(to, &[]).weight = by_weight.then_some(if to == cold { 1 } else { 9 });
        }
        for (arm, vreg) in [(1, a), (2, b)] {
            program.block(&[]).is_cold = arm == cold && !by_weight;
            program.inst(&[write(vreg, Fixed(Reg(arm as u8)))]);
            program.inst(&[]);
            program.edge(3, &[vreg]);
        }
        program.block(&[joined]);
        program.inst(&[read(joined, Register)]);
        assert_eq!(points(&program.allocate().unwrap()), [Point::Before(InstId::new(2 * cold))]);
    }
}

#[test]
fn a_loop_that_exchanges_its_parameters_does_so_ahead_of_its_branch() {
    let (mut program, [a, b, p, q]) = Program::with([0; 4]);
    program.inst(&[write(a, Register), write(b, Register)]);
    program.inst(&[]);
    program.edge(1, &[a, b]);
    program.block(&[p, q]);
    program.inst(&[read(p, Register), read(q, Register)]);
    program.edge(1, &[q, p]);
    program.edge(2, &[]);
    program.block(&[]);
    program.inst(&[read(p, Register)]);
    let (branch, exit) = (Point::Before(InstId::new(2)), Point::Before(InstId::new(3)));
    assert_eq!(points(&program.allocate().unwrap()), [branch, branch, branch, exit]);
}

#[test]
fn a_branch_may_pass_its_own_results() {
    let (mut program, [result, param]) = Program::with([0; 2]);
    program.inst(&[write(result, Fixed(Reg(0)))]);
    program.edge(1, &[result]);
    program.block(&[param]);
    program.inst(&[read(param, Fixed(Reg(1)))]);
    assert_eq!(points(&program.allocate().unwrap()), [Point::Before(InstId::new(1))]);
}

#[test]
fn code_that_cannot_be_reached_is_left_out() {
    let (mut program, [a]) = Program::with([0]);
    program.inst(&[]);
    program.block(&[]);
    program.inst(&[write(a, Register)]);
    assert_eq!(program.allocate().unwrap().locations(InstId::new(1)), None);
}
