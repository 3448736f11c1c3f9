//! What the machine cannot do is refused: numbers, features, and parts that are none.

use regalloc_core::Malformed;
use regalloc_core::typed::Setup;

use crate::riscv64::class::fpr64;
use crate::riscv64::{Inst, Machine, Reg, SubReg, group};
use crate::{address, assert_encodes, mistake, outcome, write_part, zero};

#[test]
fn immediates_keep_to_their_encodings() {
    let a = zero();
    assert_encodes::<Machine>(&[-2048, 2047], &[-2049, 2048, i64::MIN], |it, offset| Inst::LD {
        d: it.value(),
        mem: group::addr { base: a.into(), offset },
    });
    assert_encodes::<Machine>(&[0, 63], &[-1, 64], |it, k| Inst::SLLI { d: it.value(), a, k });
    assert_encodes::<Machine>(&[31], &[32], |it, k| Inst::SRAIW { d: it.value(), a, k });
    assert_encodes::<Machine>(&[0xfffff], &[1 << 20], |it, k| Inst::LUI { d: it.value(), k });
    assert_encodes::<Machine>(&[0, 4, 7], &[5, 6, 8], |it, rounding| Inst::FCVT_D_L {
        d: it.value(),
        a,
        rounding,
    });
}

#[test]
fn the_error_says_what_would_fit() {
    let error =
        outcome::<Machine>(|it| _ = it.push(Inst::SD { s: zero(), mem: address(zero(), 4096) }));
    let message = "instruction 0 (SD), operand 2 (`mem.offset`): 4096 cannot be encoded: \
                   the operand takes -2048..2047";
    assert_eq!(error.unwrap_err().to_string(), message);
}

#[test]
fn a_misspelt_feature_is_refused_whether_on_or_off() {
    let setup = |name, is_on| Setup::<Machine>::for_cpu("generic-rv64", &[(name, is_on)]);
    for is_on in [false, true] {
        let message = setup("save_restore", is_on).unwrap_err().to_string();
        assert_eq!(message, "unknown feature `save_restore`; did you mean `save-restore`?");
        assert!(setup("save-restore", is_on).is_ok());
    }
    assert_eq!(
        setup("teleportation", false).unwrap_err().to_string(),
        "unknown feature `teleportation`"
    );
}

#[test]
fn a_single_is_no_part_of_a_double() {
    let written = write_part::<fpr64, _>(Reg::f10_d, SubReg::sub_32, |it, d| {
        it.push(Inst::FMV_W_X { d, a: zero() });
    });
    assert_eq!(written, Some((Malformed::RestNotKept { index: "sub_32" }, "d")));

    let read = mistake::<Machine>(|it| {
        let (a, d) = (it.argument::<fpr64>(Reg::f10_d).part(SubReg::sub_32), it.value());
        it.push(Inst::FMIN_S { d, a, b: a });
    });
    assert_eq!(read, Some((Malformed::NotBoxed { index: "sub_32" }, "a")));

    let boxed = mistake::<Machine>(|it| {
        let s = it.value::<fpr64>().part(SubReg::sub_32);
        it.push(Inst::FMV_W_X { d: s.undef(), a: zero() });
        it.push(Inst::FSW { s, mem: address(zero(), 0) });
    });
    assert_eq!(boxed, None);
}
