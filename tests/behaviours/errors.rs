//! A function that cannot be allocated gives an error that says why and where.

use regalloc_core::ir::{
    BlockId, Function, InstId, Operand, RegOperand, Register, SlotId, Successor, SymbolId, VReg,
};
use regalloc_core::tables::{ModeId, RegId};
use regalloc_core::{Allocator, ErrorKind};

use crate::case::{CLOBBER_ALL, Case, X86, each, load, store};

#[track_caller]
fn assert_unsatisfiable(case: &Case, inst: usize) {
    let error = case.error();
    assert!(matches!(error.kind, ErrorKind::Conflict(_)), "{error}");
    assert_eq!(error.inst, Some(InstId::new(inst)));
}

fn assembly_reading(count: usize) -> Case {
    let operands: String = (0..count).map(|vreg| format!(", %{vreg}")).collect();
    Case::new(&format!("{}\nINLINEASM &a, 0{operands}", each(0..count, load)))
}

#[test]
fn inline_assembly_may_ask_for_every_register_and_no_more() {
    assert_eq!(assembly_reading(15).allocate().added().spills, 0);
    assert_unsatisfiable(&assembly_reading(16), 16);
}

#[test]
fn an_early_clobber_needs_a_register_of_its_own() {
    let case = |flag| {
        let body = format!("{}\nINLINEASM &a, 0, def {flag} %2:gr64, %0, %1", each(0..2, load));
        Case::new(&body).only("rax rcx")
    };
    assert_eq!(case("").allocate().added().spills, 0);
    assert_unsatisfiable(&case("early-clobber"), 2);
}

#[test]
fn a_class_whose_members_are_all_reserved_is_named() {
    let case = Case::new("INLINEASM &a, 0, def %0:gr32_abcd").only("rsi rdi");
    assert_unsatisfiable(&case, 0);
    assert!(case.error().to_string().contains("gr32_abcd"));
    assert_eq!(case.error().operand, Some(2));
}

#[test]
fn physical_registers_that_leave_no_room_are_an_error() {
    let body = format!("liveins: $rax, $rcx\n{}\nRET 0, $rax, $rcx", load(0));
    assert_unsatisfiable(&Case::new(&body).only("rax rcx"), 0);
}

#[test]
fn an_operand_of_the_wrong_bank_is_an_error() {
    assert_unsatisfiable(&Case::new("%0:vr128 = V_SET0\n CMP64ri32 %0, 1"), 1);
}

#[test]
fn a_failure_leaves_the_allocator_as_good_as_new() {
    let good = Case::new(&format!("{}\n{CLOBBER_ALL}\n{}", each(0..3, load), each(0..3, store)));
    let mut allocator = Allocator::new(X86);
    assert!(allocator.allocate(&assembly_reading(16).function).is_err());
    assert_eq!(good.allocate_with(&mut allocator).to_string(), good.allocate().to_string());
}

/// The error for a sound function after `damage`: its message, block, instruction and operand.
#[track_caller]
fn malformed(damage: impl FnOnce(&mut Function)) -> (String, [Option<usize>; 3]) {
    let mut case = Case::new(
        "%0:gr32 = MOV32ri 1
        %0 = INC32r %0
        JMP_1 %bb.1
        bb.1:
        RET 0",
    );
    let mut allocator = Allocator::new(X86);
    case.allocate_with(&mut allocator);
    damage(&mut case.function);
    let error = case.error();
    // Having seen the sound instructions must not make it trust the damaged ones.
    assert_eq!(allocator.allocate(&case.function).err().as_ref(), Some(&error));
    let ErrorKind::Malformed(cause) = error.kind else { panic!("{error}") };
    (
        cause.to_string(),
        [error.block.map(BlockId::index), error.inst.map(InstId::index), error.operand],
    )
}

fn first_def(function: &mut Function) -> &mut RegOperand {
    let Operand::Reg(def) = &mut function.operands[0] else { unreachable!() };
    def
}

#[test]
fn a_function_must_have_a_block_and_a_setup_of_its_target() {
    assert!(malformed(|f| f.blocks.clear()).0.contains("no blocks"));
    assert!(malformed(|f| f.setup.mode = ModeId::new(99)).0.contains("mode"));
    assert!(malformed(|f| f.setup.reserved.push(RegId::new(9999))).0.contains("register"));
}

#[test]
fn a_bad_successor_is_reported_at_its_block() {
    for (to, cause) in [(7, "does not exist"), (1, "twice")] {
        let (message, place) =
            malformed(|f| f.blocks[0].successors.push(Successor::new(BlockId::new(to))));
        assert!(message.contains(cause), "{message}");
        assert_eq!(place, [Some(0), None, None]);
    }
}

#[test]
fn a_branch_must_lead_to_a_successor() {
    let (message, place) = malformed(|f| f.blocks[0].successors.clear());
    assert!(message.contains("successors"), "{message}");
    assert_eq!(place, [None, Some(2), Some(0)]);
}

#[test]
fn nothing_but_a_terminator_may_follow_one() {
    let (message, place) = malformed(|f| f.insts.swap(1, 2));
    assert!(message.contains("follows a terminator"), "{message}");
    assert_eq!(place, [None, Some(2), None]);
}

#[test]
fn a_bad_operand_is_reported_at_its_position() {
    type Damage = fn(&mut Function);
    let damages: [(Damage, &str); 8] = [
        (|f| first_def(f).reg = Register::Virtual(VReg::new(5)), "virtual register does not"),
        (|f| first_def(f).reg = Register::Physical(RegId::new(9999)), "physical register does not"),
        (|f| first_def(f).tied_to = Some(1), "tie"),
        (|f| first_def(f).flags = Default::default(), "must be a def"),
        (|f| f.operands[0] = Operand::Imm(1), "must be a def"),
        (|f| f.operands[0] = Operand::Slot(SlotId::new(0)), "spill slots"),
        (|f| f.operands[0] = Operand::Symbol(SymbolId::new(9)), "symbol does not exist"),
        (|f| f.operands[0] = Operand::Displaced(SymbolId::new(0), 4), "displaced symbols"),
    ];
    for (damage, cause) in damages {
        let (message, place) = malformed(damage);
        assert!(message.contains(cause), "{message}");
        assert_eq!(place, [None, Some(0), Some(0)]);
    }
}

#[test]
fn a_bad_operand_does_not_pass_for_a_number() {
    for bad in [Operand::Symbol(SymbolId::new(9)), Operand::Block(BlockId::new(9))] {
        assert_eq!(malformed(|f| f.operands[1] = bad).1, [None, Some(0), Some(1)]);
    }
}

#[test]
fn an_instruction_must_have_its_opcodes_operands() {
    let (message, place) = malformed(|f| f.insts[0].opcode = X86.opcode_named("LEA64r"));
    assert_eq!(message, "LEA64r takes 6 operands, not 2");
    assert_eq!(place, [None, Some(0), None]);
}

#[test]
fn a_sub_register_must_lie_within_its_class() {
    let error = Case::new("%0:gr16 = MOV16ri 1\n FAKE_USE %0.sub_32bit").error();
    assert_eq!(error.kind.to_string(), "class gr16 has no sub-register sub_32bit");
}
