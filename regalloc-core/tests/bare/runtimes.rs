//! What a language's runtime needs: maps of values, homes, further entries and debug information.

use regalloc_core::bare::Constraint::{Anywhere, Fixed, Home, Register};
use regalloc_core::bare::{
    Allocation, BankId, BlockId, Edit, Function, InstId, Location, Operand, Place, Reg, RegSet,
    VReg,
};
use regalloc_core::{ErrorKind, Limit, Malformed};

use crate::behaviours::{read, write};
use crate::model::{Program, Registers};
use crate::vocabulary::constant;

const WORDS: BankId = BankId::new(0);

fn all_words() -> RegSet {
    (0..4).map(Reg).collect()
}

fn stores(allocation: &Allocation) -> usize {
    allocation
        .edits()
        .iter()
        .filter(|it| matches!(it.1, Edit::Move { to: Location::Stack(_), .. }))
        .count()
}

fn mistake(function: &Function) -> Option<ErrorKind> {
    Registers::small().allocator().allocate(function).err().map(|error| error.kind)
}

/// So many values are made, and then a loop has eight calls that locate them or have them as roots.
fn calling_loop(count: usize, are_roots: bool) -> Program {
    let (mut program, []) = Program::with([]);
    program.vregs = vec![WORDS; count];
    let values = Vec::from_iter((0..count).map(VReg::new));
    values.iter().for_each(|&it| _ = program.inst(&[write(it, Register)]));
    program.inst(&[]);
    program.edge(1, &[]);
    program.block(&[]);
    for _ in 0..8 {
        let call = program.inst(&[]);
        call.clobbers = all_words();
        *(if are_roots { &mut call.roots } else { &mut call.located }) = values.clone();
    }
    program.inst(&[]);
    program.edge(1, &[]);
    program.edge(2, &[]);
    program.block(&[]);
    program.inst(&[]);
    program
}

#[test]
fn located_values_and_roots_are_stored_once_and_never_loaded() {
    for (are_roots, is_hurried) in [(false, false), (false, true), (true, false), (true, true)] {
        let allocation = Program { is_hurried, ..calling_loop(20, are_roots) }.allocate().unwrap();
        assert_eq!(
            (allocation.edits().len(), stores(&allocation)),
            (20, 20),
            "{are_roots}, {is_hurried}"
        );
    }
}

#[test]
fn an_instruction_has_a_thousand_roots_and_more_than_the_limit_are_refused() {
    let mut program = calling_loop(1000, true);
    program.blocks[1].insts.drain(..7);
    assert_eq!(
        Registers::small().allocator().allocate(&program.function()).unwrap().edits().len(),
        1000
    );
    let too_many = calling_loop(Limit::Located.most() + 1, false).function();
    assert_eq!(mistake(&too_many), Some(ErrorKind::TooLarge(Limit::Located)));
}

#[test]
fn a_constant_that_is_only_located_is_never_made() {
    let (mut program, [k]) = Program::with([0]);
    *program.inst(&[]) = constant(k);
    program.inst(&[]).located = vec![k];
    let allocation = program.allocate().unwrap();
    assert_eq!(allocation.located(InstId::new(1)), [Place::Constant(InstId::new(0))]);
    assert_eq!((allocation.locations(InstId::new(0)), allocation.edits().len()), (None, 0));
}

#[test]
fn a_value_at_home_is_read_from_there_and_never_stored() {
    let (mut program, [x]) = Program::with([0]);
    program.reserved_bytes = 32;
    program.inst(&[write(x, Home(24))]);
    for constraint in [Register, Anywhere] {
        program.inst(&[read(x, constraint)]);
        program.inst(&[]).clobbers = all_words();
    }
    let allocation = program.allocate().unwrap();
    assert!(matches!(allocation.edits(), [(_, Edit::Move { from: Location::Stack(24), .. })]));
    assert_eq!(
        (allocation.locations(InstId::new(3)), allocation.frame_bytes()),
        (Some(&[Location::Stack(24)][..]), 32)
    );
}

#[test]
fn a_home_that_cannot_be_is_refused() {
    let (start, [x, y]) = Program::with([0; 2]);
    let cases: [(&[&[Operand]], _); _] = [
        (&[&[write(x, Home(4))]], "aligned"),
        (&[&[write(x, Home(16))]], "reserve_stack"),
        (&[&[write(x, Home(8)), write(y, Home(8))]], "overlap"),
        (&[&[], &[write(x, Home(0))]], "first instruction"),
        (&[&[read(x, Home(0))]], "for a def"),
    ];
    for (insts, cause) in cases {
        let mut program = Program { reserved_bytes: 16, ..start.clone() };
        insts.iter().for_each(|operands| _ = program.inst(operands));
        let error = program.allocate().unwrap_err();
        assert!(error.to_string().contains(cause) && error.operand.is_some(), "{error}");
    }
}

#[test]
fn a_further_entry_has_arguments_of_its_own_and_no_edge_to_it() {
    let (mut program, [x]) = Program::with([0]);
    for reg in [Reg(0), Reg(1)] {
        program.inst(&[write(x, Fixed(reg))]);
        program.inst(&[]);
        program.edge(2, &[]);
        program.block(&[]).is_entry = reg == Reg(0);
    }
    program.inst(&[read(x, Fixed(Reg(0)))]);
    assert_eq!(program.allocate().unwrap().edits().len(), 1);
    let mut unwritten = program.clone();
    unwritten.blocks[1].insts[0].operands.clear();
    assert_eq!(unwritten.allocate().unwrap_err().kind, Malformed::UseWithoutDef.into());
    program.blocks[0].edges[0].to = 1;
    assert_eq!(
        program.allocate().unwrap_err().kind,
        Malformed::EdgeToEntry(BlockId::new(1)).into()
    );
}

#[test]
fn whereabouts_follow_a_value_for_as_long_as_it_lives() {
    let (mut program, [x]) = Program::with([0]);
    program.inst(&[write(x, Fixed(Reg(1)))]);
    program.inst(&[]).clobbers = all_words();
    program.inst(&[]);
    program.inst(&[read(x, Fixed(Reg(2)))]);
    program.inst(&[]);
    let untracked = program.allocate().unwrap();
    program.tracked.push(x);
    let allocation = program.allocate().unwrap();
    let found = Vec::from_iter(
        allocation.whereabouts().iter().map(|it| (it.insts.clone(), it.place.to_string())),
    );
    assert_eq!(found, [(1..3, "stack+0".to_owned()), (3..4, "r2".to_owned())]);
    assert_eq!(allocation.edits(), untracked.edits());
    let listing = "block 0:\n    0: write v0 in r1;\n       stack+0 <- r1\n    1:\n    2:\n       r2 <- stack+0\n    3: read v0 in r2;\n    4:\n";
    assert_eq!(allocation.display(&program.function()).to_string(), listing);
}

#[test]
fn the_callee_saved_registers_that_are_used_or_clobbered_are_listed() {
    let registers = Registers {
        callee_saved: [Reg(2), Reg(3), Reg(9)].into_iter().collect(),
        ..Registers::small()
    };
    let (mut program, [x]) = Program::with([0]);
    program.inst(&[write(x, Fixed(Reg(0)))]);
    program.inst(&[]).clobbers = [Reg(0), Reg(1), Reg(9)].into_iter().collect();
    program.inst(&[read(x, Fixed(Reg(2)))]);
    let saved = registers.allocator().allocate(&program.function()).unwrap().saved();
    assert_eq!(Vec::from_iter(saved.iter()), [Reg(2), Reg(9)]);
}

#[test]
fn a_forgotten_edge_is_an_error() {
    let two_blocks = |end: fn(&mut Function)| {
        let mut function = Function::default();
        for _ in 0..2 {
            function.add_block([]);
            function.add_inst([]);
            end(&mut function);
        }
        mistake(&function)
    };
    assert_eq!(two_blocks(|_| {}), Some(Malformed::NoWayIn.into()));
    assert_eq!(
        two_blocks(|it| it.mark_branch(1)),
        Some(Malformed::EdgeCount { ways: 1, found: 0 }.into())
    );
    assert_eq!(two_blocks(Function::mark_return), None);
}

#[test]
fn a_virtual_register_from_before_clear_is_an_error() {
    let mut function = Function::default();
    let old = function.add_vreg(WORDS);
    let uses: [fn(&mut Function, VReg); _] = [
        |function, vreg| _ = function.add_inst([read(vreg, Register)]),
        |function, vreg| _ = function.add_inst([read(vreg, Fixed(Reg(0)))]),
        |function, vreg| function.locate([vreg]),
        Function::track,
    ];
    for (is_stale, add_use) in uses.into_iter().flat_map(|it| [(true, it), (false, it)]) {
        function.clear();
        let new = function.add_vreg(WORDS);
        function.add_inst([write(new, Register)]);
        function.add_inst([]);
        add_use(&mut function, if is_stale { old } else { new });
        assert_eq!(mistake(&function), is_stale.then(|| Malformed::Stale.into()));
    }
}

/// The loop's parameter is in a slot, which the back edge fills with the next.
#[test]
fn the_code_of_an_edge_spares_a_slot_that_its_branch_locates() {
    let (mut program, [first, param, next]) = Program::with([0; 3]);
    program.inst(&[write(first, Register)]);
    program.inst(&[]);
    program.edge(1, &[first]);
    program.block(&[param]);
    program.inst(&[write(next, Fixed(Reg(0)))]).clobbers = all_words();
    program.inst(&[]).located = vec![param];
    program.edge(1, &[next]);
    program.edge(2, &[]);
    program.block(&[]);
    program.inst(&[]);
    assert!(matches!(
        program.allocate().unwrap().located(InstId::new(3)),
        [Place::In(Location::Stack(_))]
    ));

    program.blocks[1].insts[1].located.push(VReg::new(program.vregs.len()));
    program.vregs.push(WORDS);
    let error = program.allocate().unwrap_err().to_string();
    assert!(error.contains("operand 1 (`located value`): a use with no def"), "{error}");
}
