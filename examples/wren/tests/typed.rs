//! A function built from typed instructions, and its allocation matched as typed instructions.

use regalloc_core::ir::Flags;
use regalloc_core::tables::Setup;
use regalloc_core::typed::{Allocated, Builder, DecodedInst, Value};
use regalloc_core::{Allocator, check};
use regalloc_wren::{Inst, Machine, Reg, TARGET, class};

#[test]
fn a_factor_goes_to_the_accumulator() {
    let mut builder = Builder::<Machine>::new("square", Setup::default());
    let (x, square) = (builder.value::<class::word>(), builder.value::<class::pair>());
    let (argument, result) = (builder.live_in(Reg::r0), Value::physical(Reg::r1_r2));
    builder.push(Inst::COPY { d: x.any(), s: argument });
    builder.push(Inst::MUL { d: square, x, y: x });
    builder.push(Inst::COPY { d: result, s: square.any() });
    builder.push_with(Inst::RET {}, [result.operand(Flags::IMPLICIT)]);
    let function = builder.finish();

    let allocation = Allocator::new(&TARGET).allocate(&function).unwrap();
    check(&TARGET, &function, &allocation).unwrap();

    let decode = |inst| Inst::<Allocated>::decode(&allocation, inst).unwrap();
    let code: Vec<_> = allocation.insts.iter().map(decode).collect();
    assert!(matches!(
        code[..],
        [
            Inst::MOV { d: Reg::a, s: Reg::r0 },
            Inst::MUL { d: Reg::r1_r2, x: Reg::a, y: Reg::r0 },
            Inst::RET {},
        ]
    ));
}
