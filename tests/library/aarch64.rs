//! Flags, parts and numbers on AArch64.

use regalloc_core::Malformed;
use regalloc_core::ir::{InstId, SlotId};
use regalloc_core::typed::{Allocator, Builder, Setup, Value};
use regalloc_targets::aarch64::class::{fpr128, gpr64, qq};
use regalloc_targets::aarch64::{Inst, Machine, Reg, SubReg, group};

use crate::{assert_encodes, mistake, write_part};

type Body = Builder<Machine>;

fn word(builder: &mut Body) -> Value<gpr64> {
    builder.argument(Reg::x0)
}

#[test]
fn flags_outlive_no_call() {
    let found = mistake(|builder| {
        let (a, d) = (word(builder), builder.value());
        builder.push(Inst::SUBSXrr { d, a, b: a });
        builder.push(Inst::BLR { callee: a });
        builder.push(Inst::CSELXr { d, a, b: d, condition: 0.into() });
    });
    let destroyed = Malformed::FlagsDestroyed { reg: "nzcv", by: InstId::new(1) };
    assert_eq!(found, Some((destroyed, "nzcv")));
}

#[test]
fn only_a_whole_lane_is_written_without_the_rest() {
    let lost = |index| Some((Malformed::RestNotKept { index }, "d"));
    let general = write_part::<gpr64, _>(Reg::x0, SubReg::sub_32, |builder, d| {
        builder.push(Inst::ADDWrr { d, a: d, b: d });
    });
    let vector = write_part::<fpr128, _>(Reg::q0, SubReg::dsub, |builder, d| {
        builder.push(Inst::FNEGDr { d, a: d });
    });
    let lane = write_part::<qq, _>(Reg::q0_q1, SubReg::qsub1, |builder, d| {
        builder.push(Inst::NOTv16i8 { d, a: d });
    });
    assert_eq!([general, vector, lane], [lost("sub_32"), lost("dsub"), None]);
}

#[test]
fn one_group_has_the_range_of_each_instruction() {
    let at = |it: &mut Body, offset| group::offset { base: word(it).into(), offset };
    assert_encodes(&[0, 4095], &[-1, 4096], |it: &mut Body, k| Inst::LDRXui {
        d: it.value(),
        mem: at(it, k),
    });
    assert_encodes(&[-256, 255], &[256], |it, k| Inst::STURXi { s: word(it), mem: at(it, k) });
    assert_encodes(&[-64, 63], &[64], |it, k| Inst::STPXi {
        first: word(it),
        second: word(it),
        mem: at(it, k),
    });
}

#[test]
fn immediates_keep_to_their_encodings() {
    assert_encodes(&[0, 12], &[1, 24], |it: &mut Body, shift| Inst::SUBXri {
        d: it.value(),
        a: word(it),
        k: 4095.into(),
        shift,
    });
    assert_encodes(&[0, 60, 0x1000, 0x1ffe], &[31, 0x103f, 0x2000], |it: &mut Body, k| {
        Inst::ANDXri { d: it.value(), a: word(it), k }
    });
    assert_encodes(&[1, 32], &[0, 33], |it: &mut Body, count| Inst::USHRv4i32_shift {
        d: it.value(),
        a: it.argument(Reg::q0),
        count,
    });
}

#[test]
fn scalable_slots_have_an_area_of_their_own() {
    let mut builder = Builder::new("test", &Setup::for_cpu("neoverse-v2", &[]).unwrap());
    let (address, vectors) =
        (word(&mut builder), [Reg::z0, Reg::z1].map(|it| builder.argument(it)));
    let neon = builder.argument(Reg::q2);
    builder.push(Inst::BLR { callee: address });
    for s in vectors {
        let mem = group::scaled { base: address.into(), offset: 0.into() };
        builder.push(Inst::STR_ZXI { s, mem });
    }
    builder.push(Inst::STRQui {
        s: neon,
        mem: group::offset { base: address.into(), offset: 0.into() },
    });
    builder.push(Inst::RET_ReallyLR {});
    let code = Allocator::new().checked().allocate(&builder.finish().unwrap()).unwrap();

    let frame = code.frame();
    let mut slots = [0, 1, 2].map(SlotId::new).map(|it| (frame.is_scaled(it), frame.offset(it)));
    slots.sort_unstable();
    assert_eq!(slots, [(false, 0), (true, 0), (true, 16)]);
    assert_eq!((frame.size(), frame.scaled_size()), (16, 32));
}
