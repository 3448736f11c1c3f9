//! Building and matching with the generated types.

use regalloc_core::ir::{Flags, Operand};
use regalloc_core::tables::RegId;
use regalloc_core::typed::{Allocator, Builder, Imm, Optional, Setup, Value};
use regalloc_core::{ErrorKind, Malformed};

use crate::toy::{Inst, Machine, Opcode, Reg, SubReg, class, group, mask};

fn builder() -> Builder<Machine> {
    Builder::new("test", &Setup::baseline().unwrap())
}

#[test]
fn enums_convert_to_and_from_ids() {
    assert_eq!((Reg::try_from(Reg::h2.id()), Reg::h2.name()), (Ok(Reg::h2), "h2"));
    let past_the_end = RegId::new(Reg::ALL.len());
    assert_eq!(Reg::try_from(past_the_end), Err(past_the_end));
}

#[test]
fn registers_know_their_number_and_size() {
    let facts = [Reg::x3, Reg::h2, Reg::d5, Reg::v2_to_v4].map(|reg| (reg.number(), reg.bytes()));
    assert_eq!(facts, [(3, 8), (2, 1), (5, 8), (2, 48)]);
    assert_eq!(mask::callee, [Reg::x2, Reg::x3]);
}

#[test]
fn the_builder_marks_defs_and_adds_implicit_operands() {
    let mut builder = builder();
    let (x, y) = (builder.value::<class::long>(), builder.value::<class::index>());
    builder.push(Inst::SPREAD { d: x, r#type: y.undef() });
    builder.push(Inst::ADD64 { d: x, a: x, b: x });
    builder.push(Inst::RETURN {});
    let function = builder.finish().unwrap();

    assert_eq!(function.ir().insts[1].opcode, Some(Opcode::ADD64.id()));
    let regs = function.ir().operands.iter().filter_map(Operand::as_reg);
    let (def, read) = (Flags::DEF, Flags::empty());
    assert_eq!(
        Vec::from_iter(regs.map(|operand| operand.flags)),
        [def | Flags::EARLY_CLOBBER, Flags::UNDEF, def, read, read, def | Flags::IMPLICIT]
    );
}

#[test]
fn parts_fixed_registers_and_casts_are_checked_against_their_kind() {
    type Make = fn(Value<class::long>, Value<class::pair>) -> Value<Machine>;
    let cases: [(Make, bool); 9] = [
        (|long, _| long.part::<class::word>(SubReg::low).any(), true),
        (|long, _| long.part::<class::word>(SubReg::high_byte).any(), false),
        (|_, pair| pair.part::<class::vector>(SubReg::lane1).any(), true),
        (|_, pair| pair.part::<class::vector>(SubReg::lane2).any(), false),
        (|_, _| Value::<class::long>::fixed(Reg::sp).any(), true),
        (|_, _| Value::<class::word>::fixed(Reg::sp).any(), false),
        (|long, _| long.any().cast::<class::index>().any(), true),
        (|long, _| long.any().cast::<class::word>().any(), false),
        (
            |_, pair| pair.part::<class::vector>(SubReg::lane0).any().cast::<class::float>().any(),
            false,
        ),
    ];
    for (position, (make, fits)) in cases.into_iter().enumerate() {
        let mut builder = builder();
        let (long, pair) = (builder.argument(Reg::x0), builder.argument(Reg::v0_v1));
        builder.push(Inst::UNDEF { d: make(long, pair) });
        builder.push(Inst::RETURN {});
        let expected = (!fits).then_some(ErrorKind::Malformed(Malformed::WrongKind));
        assert_eq!(builder.finish().err().map(|error| error.kind), expected, "case {position}");
    }
}

#[test]
fn a_folded_instruction_comes_back_with_its_group() {
    let mut builder = builder();
    let (kept, result) = (builder.argument::<class::word>(Reg::w1), builder.value());
    let callee = Operand::Symbol(builder.symbol("f"));
    builder.push(Inst::CALL { callee }).preserves(mask::nothing).output(Reg::w0, result);
    builder.push(Inst::ADD32 { d: result, a: result, b: kept });
    builder.push(Inst::RETURN {}).input(Reg::w0, result);
    let code = Allocator::new().checked().allocate(&builder.finish().unwrap()).unwrap();

    let insts = Vec::from_iter(code.insts().iter().map(|placed| placed.inst));
    let [
        Inst::STORE32 { to, s: Reg::w1 },
        Inst::CALL { .. },
        Inst::ADD32_load { d: Reg::w0, a: Reg::w0, mem },
        Inst::RETURN {},
    ] = insts[..]
    else {
        panic!("{insts:?}");
    };
    assert!(matches!(to.base, Optional::Slot(_)));
    assert_eq!(mem, group::address { base: to.base, index: Optional::Absent, offset: Imm::Int(0) });
    assert_eq!(code.frame().saved(), mask::callee);
}

#[test]
fn slots_of_several_sizes_are_aligned_and_leave_no_gap() {
    let mut builder = builder();
    let (word, vector) =
        (builder.argument::<class::word>(Reg::w0), builder.argument::<class::vector>(Reg::v0));
    let long = builder.argument::<class::long>(Reg::x1);
    builder.push(Inst::CALL { callee: Operand::Imm(0) }).preserves(mask::nothing);
    builder.push(Inst::RETURN {}).input(Reg::w0, word).input(Reg::v0, vector).input(Reg::x1, long);
    let code = Allocator::new().checked().allocate(&builder.finish().unwrap()).unwrap();

    let stores = code.insts().iter().filter_map(|placed| match placed.inst {
        Inst::STORE32 { to, s } | Inst::STORE64 { to, s } | Inst::VSTORE { to, s } => {
            let Optional::Slot(slot) = to.base else { return None };
            Some((code.frame().offset(slot), s.bytes()))
        }
        _ => None,
    });
    let mut stores = Vec::from_iter(stores);
    stores.sort_unstable();
    assert_eq!(stores, [(0, 16), (16, 8), (24, 4)]);
    assert_eq!((code.frame().size(), code.frame().align()), (32, 16));
}
