//! What survives a call, and what the frame saves around it.

use regalloc_core::typed::{Builder, Code, Setup, Value};
use regalloc_core::{Conflict, Error};

use crate::riscv64::class::gpr;
use crate::riscv64::{Inst, Machine, Reg};
use crate::{address, allocate, builder, observe, setup, zero};

#[test]
fn a_pushed_call_has_the_convention_of_its_function() {
    let mut builder = Builder::new("test", &setup().callee_saved(&[Reg::x1]));
    let (x, callee) = (builder.argument(Reg::x9), builder.argument(Reg::x11));
    builder.push(Inst::PseudoCALLIndirect { callee });
    builder.push(observe(x));
    builder.push(Inst::PseudoRET {});
    let opcodes =
        Vec::from_iter(allocate(builder).insts().iter().map(|it| it.inst.opcode().name()));
    assert_eq!(opcodes, ["SD", "PseudoCALLIndirect", "LD", "SW", "PseudoRET"]);
}

/// Counts in x27, and calls a function that preserves x8 alone.
fn counting(setup: Setup<Machine>) -> Code<Machine> {
    let saved = [Reg::x1, Reg::x8, Reg::x9, Reg::x27];
    let mut builder = Builder::new("test", &setup.callee_saved(&saved));
    let (counter, callee) = (Value::fixed(Reg::x27), builder.symbol("f").into());
    builder.push(Inst::ADDI { d: counter, sum: address(counter, 1) });
    builder.push(Inst::PseudoCALL { callee }).preserves(&[Reg::x8]);
    builder.push(Inst::PseudoRET {});
    allocate(builder)
}

#[test]
fn a_reserved_register_is_never_saved() {
    assert_eq!(counting(setup().reserve(&[Reg::x27])).frame().saved(), [Reg::x1, Reg::x9]);
    assert_eq!(counting(setup().reserve(&[Reg::x26_x27, Reg::x9])).frame().saved(), [Reg::x1]);
}

#[test]
fn a_register_that_is_only_left_out_is_still_saved() {
    assert_eq!(counting(setup().only(&[Reg::x10])).frame().saved(), [Reg::x1, Reg::x9]);
}

#[test]
fn a_tail_call_takes_nothing_new_in_a_register_that_the_epilogue_restores() {
    let tail_call = |is_changed| -> Result<_, Error> {
        let mut builder = builder();
        let (x, callee) = (builder.argument::<gpr>(Reg::x9), builder.symbol("f").into());
        if is_changed {
            builder.push(Inst::ADD { d: x, a: x, b: zero() });
        }
        builder.push(Inst::PseudoTAIL { callee }).input(Reg::x9, x);
        builder.finish()
    };
    assert!(tail_call(false).is_ok());
    let error = tail_call(true).unwrap_err();
    let expected = (Conflict::Clobbered { reg: "x9" }.into(), Some("PseudoTAIL"), Some("x9"));
    assert_eq!((error.kind, error.opcode_name, error.operand_name), expected);
}
