//! Building and matching with the generated types.

use regalloc_core::ir::{BlockId, Flags, Function, Operand, SlotId};
use regalloc_core::tables::{RegId, Setup};
use regalloc_core::typed::{Allocated, Builder, DecodedInst, Imm, Optional, Value};

use crate::toy::{Inst, Machine, Opcode, Reg, SubReg, class, group};

fn builder() -> Builder<Machine> {
    Builder::new("test", Setup::default())
}

fn flags(function: &Function) -> Vec<Flags> {
    function.operands.iter().filter_map(Operand::as_reg).map(|operand| operand.flags).collect()
}

#[test]
fn enums_convert_to_and_from_ids() {
    assert_eq!((Reg::try_from(Reg::h2.id()), Reg::h2.name()), (Ok(Reg::h2), "h2"));
    let past_the_end = RegId::new(Reg::ALL.len());
    assert_eq!(Reg::try_from(past_the_end), Err(past_the_end));
}

#[test]
fn the_builder_marks_defs_and_adds_implicit_operands() {
    let mut builder = builder();
    let (x, y) = (builder.value::<class::long>(), builder.value::<class::index>());
    builder.push(Inst::SPREAD { d: x, r#type: y.undef() });
    builder.push(Inst::ADD64 { d: x, a: x, b: y });
    let function = builder.finish();

    assert_eq!(function.insts[1].opcode, Some(Opcode::ADD64.id()));
    let (def, read) = (Flags::DEF, Flags::empty());
    assert_eq!(
        flags(&function),
        [def | Flags::EARLY_CLOBBER, Flags::UNDEF, def, read, read, def | Flags::IMPLICIT]
    );
}

#[test]
fn edges_follow_from_branches_and_falling_through() {
    let mut builder = builder();
    let [body, exit] = [builder.block(), builder.block()];
    builder.switch_to(exit);
    builder.push(Inst::JUMP { to: body });
    builder.switch_to(body);
    builder.push(Inst::BRANCH { to: body });
    let function = builder.finish();

    let edges = |block: BlockId| {
        Vec::from_iter(function.blocks[block].successors.iter().map(|it| it.block))
    };
    assert_eq!(
        [BlockId::new(0), body, exit].map(edges),
        [vec![body], vec![body, exit], vec![body]]
    );
    assert_eq!(function.insts[0].opcode, Some(Opcode::BRANCH.id()));
}

#[test]
fn parts_and_fixed_registers_are_checked_against_their_kind() {
    let mut builder = builder();
    let (long, pair) = (builder.value::<class::long>(), builder.value::<class::pair>());
    assert!(long.part::<class::word>(SubReg::low).is_some());
    assert!(long.part::<class::word>(SubReg::high_byte).is_none());
    assert!(pair.part::<class::vector>(SubReg::lane1).is_some());
    assert!(pair.part::<class::vector>(SubReg::lane2).is_none());
    assert!(Value::<class::long>::fixed(Reg::sp).is_some());
    assert!(Value::<class::long>::fixed(Reg::w0).is_none());
}

#[test]
fn allocated_operands_decode_only_if_they_fit() {
    let slot = SlotId::new(3);
    let w1 = Operand::physical(Reg::w1.id(), Flags::DEF);
    let operands = [w1, Operand::Slot(slot), Operand::NoReg, Operand::Imm(8)];
    let decode = |opcode: Opcode, operands| Inst::<Allocated>::from_parts(opcode.id(), operands);

    let Some(Inst::LOAD32 { d: Reg::w1, from }) = decode(Opcode::LOAD32, &operands) else {
        panic!("the load was not decoded");
    };
    let (base, index) = (Optional::Slot(slot), Optional::Absent);
    assert_eq!(from, group::address { base, index, offset: Imm::Int(8) });
    assert!(decode(Opcode::LOAD32, &operands[..3]).is_none());
    assert!(decode(Opcode::MOVE32, &operands).is_none());
}
