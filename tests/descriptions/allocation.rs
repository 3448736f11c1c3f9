//! Typed instructions in, through the allocator, and typed instructions out.

use regalloc_core::ir::{Flags, Operand};
use regalloc_core::tables::Setup;
use regalloc_core::typed::{Allocated, Builder, DecodedInst, Machine, Optional, Value};
use regalloc_core::{Allocator, check};

/// Allocates and checks a function, and decodes all of it.
fn allocate<M: Machine, I: DecodedInst>(builder: Builder<M>) -> Vec<I> {
    let function = builder.finish();
    let allocation = Allocator::new(M::TARGET).allocate(&function).unwrap();
    check(M::TARGET, &function, &allocation).unwrap();
    let insts = allocation.layout.iter().flat_map(|&block| allocation.insts_of(block));
    insts.map(|inst| I::decode(&allocation, inst).unwrap()).collect()
}

#[test]
fn a_value_that_no_register_keeps_across_a_call_is_read_from_its_slot() {
    use crate::toy::{Inst, Reg, class};

    let mut builder = Builder::new("keep", Setup::default());
    let [kept, result] = [(); 2].map(|()| builder.value::<class::word>());
    let (argument, w0) = (builder.live_in(Reg::w1), Value::physical(Reg::w0));
    let callee = Operand::Symbol(builder.symbol("@f"));
    let mask = builder.mask("nothing").unwrap();
    builder.push(Inst::COPY { d: kept.any(), s: argument });
    builder.push_with(Inst::CALL { callee }, [mask, w0.operand(Flags::DEF | Flags::IMPLICIT)]);
    builder.push(Inst::COPY { d: result.any(), s: w0 });
    builder.push(Inst::ADD32 { d: result, a: result, b: kept });
    builder.push(Inst::COPY { d: w0, s: result.any() });
    builder.push_with(Inst::RETURN {}, [w0.operand(Flags::IMPLICIT)]);

    let code: Vec<Inst<Allocated>> = allocate(builder);
    let [
        Inst::STORE32 { to, s: Reg::w1 },
        Inst::CALL { .. },
        Inst::ADD32_load { d: Reg::w0, a: Reg::w0, mem },
        Inst::RETURN {},
    ] = code[..]
    else {
        panic!("{:?}", Vec::from_iter(code.iter().map(Inst::opcode)));
    };
    assert!(matches!(to.base, Optional::Slot(_)));
    assert_eq!(to, mem);
}

#[cfg(not(all(feature = "x86_64", feature = "typed")))]
#[test]
#[ignore = "needs the features `x86_64` and `typed`"]
fn an_x86_loop_needs_no_move() {
    unreachable!("the typed API of x86-64 is not built");
}

#[cfg(all(feature = "x86_64", feature = "typed"))]
#[test]
fn an_x86_loop_needs_no_move() {
    use regalloc_targets::x86_64::{Inst, Reg, class};
    const NOT_ZERO: i64 = 5;

    let mut builder = Builder::new("triangle", Setup::default());
    let [sum, n] = [(); 2].map(|()| builder.value::<class::gr32>());
    let (argument, eax) = (builder.live_in(Reg::edi), Value::physical(Reg::eax));
    let [body, exit] = [builder.block(), builder.block()];
    builder.push(Inst::COPY { d: n.any(), s: argument });
    builder.push(Inst::MOV32r0 { d: sum });
    builder.switch_to(body);
    builder.push(Inst::ADD32rr { d: sum, a: sum, b: n });
    builder.push(Inst::DEC32r { d: n, a: n });
    builder.push(Inst::JCC_1 { target: body, condition: NOT_ZERO.into() });
    builder.switch_to(exit);
    builder.push(Inst::COPY { d: eax, s: sum.any() });
    builder.push_with(Inst::RET { pop: 0.into() }, [eax.operand(Flags::IMPLICIT)]);

    let code: Vec<Inst<Allocated>> = allocate(builder);
    let [
        Inst::MOV32r0 { d: Reg::eax },
        Inst::ADD32rr { d: Reg::eax, a: Reg::eax, b: Reg::edi },
        Inst::DEC32r { d: Reg::edi, a: Reg::edi },
        Inst::JCC_1 { target, .. },
        Inst::RET { .. },
    ] = code[..]
    else {
        panic!("{:?}", Vec::from_iter(code.iter().map(Inst::opcode)));
    };
    assert_eq!(target, body);
}
