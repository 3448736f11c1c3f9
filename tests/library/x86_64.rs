//! Flags, parts, numbers and second returns on x86-64.

use regalloc_core::Malformed;
use regalloc_core::ir::InstId;
use regalloc_core::typed::{Builder, Imm, Optional, Origin, Setup, Value, Virtual};
use regalloc_targets::x86_64::class::{gr32, gr64, vr256};
use regalloc_targets::x86_64::{Inst, Machine, Opcode, Reg, SubReg, group, mask};

use crate::{assert_encodes, mistake, outcome, write_part};

type Body = Builder<Machine>;

fn word(builder: &mut Body) -> Value<gr64> {
    builder.argument(Reg::rdi)
}

fn compare(builder: &mut Body) {
    let a = word(builder);
    builder.push(Inst::CMP64rr { a, b: a });
}

fn call(builder: &mut Body) {
    let callee = word(builder);
    builder.push(Inst::CALL64r { callee });
}

fn read_flags(builder: &mut Body) {
    let d = builder.value();
    builder.push(Inst::SETCCr { d, condition: 4.into() });
}

fn next_block(builder: &mut Body) {
    let next = builder.block();
    builder.begin(next);
}

fn mistake_in(steps: &[fn(&mut Body)]) -> Option<(Malformed, &'static str)> {
    mistake(|builder| steps.iter().for_each(|step| step(builder)))
}

fn destroyed_by(inst: usize) -> Option<(Malformed, &'static str)> {
    Some((Malformed::FlagsDestroyed { reg: "eflags", by: InstId::new(inst) }, "eflags"))
}

#[test]
fn a_value_outlives_a_pushed_call_in_a_slot() {
    let code = outcome(|builder| {
        let x = word(builder);
        call(builder);
        builder.push(Inst::RET64 {}).input(Reg::rax, x);
    });
    let opcodes = Vec::from_iter(code.unwrap().insts().iter().map(|it| it.inst.opcode()));
    let end = [Opcode::MOV64mr, Opcode::CALL64r, Opcode::MOV64rm, Opcode::RET64];
    assert!(opcodes.ends_with(&end), "{opcodes:?}");
}

#[test]
fn flags_are_written_before_they_are_read_and_outlive_no_call() {
    let divide: fn(&mut Body) = |builder| {
        let a = word(builder);
        builder.push(Inst::DIV64r { a }).input(Reg::rax, a).input(Reg::rdx, a);
    };
    assert_eq!(mistake_in(&[read_flags]), Some((Malformed::UseWithoutDef, "eflags")));
    assert_eq!(mistake_in(&[compare, call, read_flags]), destroyed_by(1));
    assert_eq!(mistake_in(&[compare, next_block, call, next_block, read_flags]), destroyed_by(1));
    assert_eq!(mistake_in(&[compare, divide, read_flags]), destroyed_by(1));
    assert_eq!(mistake_in(&[call, compare, next_block, read_flags]), None);
}

#[test]
fn flags_are_followed_round_a_loop() {
    let found = mistake(|builder| {
        let target = builder.block();
        compare(builder);
        builder.begin(target);
        read_flags(builder);
        call(builder);
        builder.push(Inst::JMP_1 { target });
    });
    assert_eq!(found, destroyed_by(2));
}

#[test]
fn a_write_to_a_part_keeps_the_rest_or_is_refused() {
    let lost = |index, operand| Some((Malformed::RestNotKept { index }, operand));
    let low = |write: fn(&mut Body, Value<gr32>)| {
        write_part::<gr64, _>(Reg::rdi, SubReg::sub_32bit, write)
    };
    let added = low(|it, a| _ = it.push(Inst::ADD32ri { d: a, a, k: 1.into() }));
    let given_up = low(|it, a| _ = it.push(Inst::ADD32ri { d: a.undef(), a, k: 1.into() }));
    let copied = low(|it, a| _ = it.push(Inst::COPY { d: a.any(), s: a.any() }));
    let output = low(|it, a| _ = it.push(Inst::RDTSC {}).output(Reg::eax, a));
    assert_eq!([added, copied], [lost("sub_32bit", "d"), lost("sub_32bit", "d")]);
    assert_eq!([given_up, output], [None, lost("sub_32bit", "eax")]);

    let vector = write_part::<vr256, _>(Reg::ymm0, SubReg::sub_xmm, |builder, d| {
        builder.push(Inst::VADDPSrr { d, a: d, b: d });
    });
    let byte = write_part::<gr64, _>(Reg::rdi, SubReg::sub_8bit, |builder, d| {
        builder.push(Inst::MOV8ri { d, k: 1.into() });
    });
    assert_eq!([vector, byte], [lost("sub_xmm", "d"), None]);
}

#[test]
fn a_rest_that_is_never_read_may_be_lost() {
    let found = mistake(|builder| {
        let a = word(builder).part(SubReg::sub_32bit);
        builder.push(Inst::ADD32ri { d: a, a, k: 1.into() });
        builder.push(Inst::RET64 {}).input(Reg::eax, a);
    });
    assert_eq!(found, None);
}

fn indexed(builder: &mut Body, scale: Imm, disp: Imm) -> Inst<Virtual> {
    let (d, base) = (builder.value(), word(builder).into());
    let mem = group::addr { base, scale, index: base, disp, segment: Optional::Absent };
    Inst::MOV64rm { d, mem }
}

#[test]
fn immediates_keep_to_their_encodings() {
    let (min, max) = (i32::MIN.into(), i32::MAX.into());
    assert_encodes(&[1, 2, 4, 8], &[0, 3, 16], |it, scale| indexed(it, scale, 0.into()));
    assert_encodes(&[min, max], &[min - 1, max + 1], |it, disp| indexed(it, 1.into(), disp));
    assert_encodes(&[min, max], &[max + 1], |it, k| Inst::CMP64ri32 { a: word(it), k });
    assert_encodes::<Machine>(&[min, u32::MAX.into()], &[1 << 32], |it, k| Inst::MOV32ri {
        d: it.value(),
        k,
    });
    assert_encodes(&[0, 63], &[-1, 256], |it: &mut Body, count| Inst::SHL64ri {
        d: it.value(),
        a: word(it),
        count,
    });
    assert_encodes(&[0, 15], &[16], |it, condition| {
        compare(it);
        Inst::SETCCr { d: it.value(), condition }
    });
}

#[test]
fn features_are_those_that_llvm_knows() {
    assert!(Setup::<Machine>::for_cpu("x86-64", &[("bmi2", true), ("sse4.2", false)]).is_ok());
    let error = Setup::<Machine>::for_cpu("x86-64", &[("AVX2", true)]).unwrap_err();
    assert_eq!(error.to_string(), "unknown feature `AVX2`; did you mean `avx2`?");
}

#[test]
fn a_second_return_lands_on_its_own_block_with_nothing_in_registers() {
    let mut landing = None;
    let code = outcome(|builder| {
        let (x, target) = (word(builder), builder.block());
        builder.push(Inst::EH_SjLj_Setup { target });
        next_block(builder);
        builder.push(Inst::INC64r { d: x, a: x });
        builder.begin(target);
        builder.push(Inst::RET64 {}).input(Reg::rax, x);
        landing = Some(target);
    })
    .unwrap();
    let named = code.insts().iter().find_map(|placed| match placed.inst {
        Inst::EH_SjLj_Setup { target } => Some(target),
        _ => None,
    });
    assert_eq!(named, landing);
    let landing = code.blocks().find(|block| Some(block.label) == landing).unwrap();
    assert_eq!(landing.insts[0].origin, Origin::Reload);
    assert_eq!(code.frame().saved(), mask::csr_64);
}

#[test]
fn a_zero_extension_is_kept_and_outlasts_a_spill() {
    let code = outcome(|builder: &mut Body| {
        let (narrow, wide) = (builder.argument(Reg::esi), builder.value::<gr64>());
        builder.push(Inst::MOV32rr { d: wide.part(SubReg::sub_32bit).undef(), s: narrow });
        let callee = word(builder);
        builder.push(Inst::CALL64r { callee }).preserves(&[]);
        builder.push(Inst::RET64 {}).input(Reg::rax, wide);
    });
    let opcodes = Vec::from_iter(code.unwrap().insts().iter().map(|it| it.inst.opcode()));
    assert_eq!(
        opcodes,
        [Opcode::MOV32rr, Opcode::MOV64mr, Opcode::CALL64r, Opcode::MOV64rm, Opcode::RET64]
    );
}
