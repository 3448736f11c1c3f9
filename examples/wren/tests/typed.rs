//! A function built from typed instructions, and its allocation matched as typed instructions.

use regalloc_core::Error;
use regalloc_core::typed::{Allocator, Builder, Setup};
use regalloc_wren::{Inst, Machine, Reg};

#[test]
fn a_factor_goes_to_the_accumulator() -> Result<(), Error> {
    let mut builder = Builder::new("square", &Setup::<Machine>::baseline()?);
    let (x, square) = (builder.argument(Reg::r0), builder.value());
    builder.push(Inst::MUL { d: square, x, y: x });
    builder.push(Inst::RET {}).input(Reg::r1_r2, square);

    let code = Allocator::new().checked().allocate(&builder.finish()?)?;
    let insts: Vec<_> = code.insts().iter().map(|placed| placed.inst).collect();
    assert!(matches!(
        insts[..],
        [
            Inst::MOV { d: Reg::a, s: Reg::r0 },
            Inst::MUL { d: Reg::r1_r2, x: Reg::a, y: Reg::r0 },
            Inst::RET {},
        ]
    ));
    Ok(())
}
