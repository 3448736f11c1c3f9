//! The typed API, as a compiler that embeds the allocator uses it. The target is RISC-V, whose types
//! compile quickly. The other targets add what it lacks, and `examples/jit` runs on a real processor.

#[cfg(all(feature = "typed", feature = "aarch64"))]
mod aarch64;
#[cfg(all(feature = "typed", feature = "amdgpu"))]
mod amdgpu;
mod calls;
mod control_flow;
mod encodings;
mod manual;
mod mistakes;
mod random;
mod registers;
mod runtimes;
mod simulation;
mod vocabulary;
#[cfg(all(feature = "typed", feature = "x86_64"))]
mod x86_64;

mod riscv64 {
    regalloc_macros::target!("../../targets/riscv64/target.toml");
}

use regalloc_core::typed::{self, Allocator, Builder, Code, Kind, Setup, Value, Virtual};
use regalloc_core::{Error, ErrorKind, Malformed};

use riscv64::class::gpr;
use riscv64::{Inst, Machine, Reg, group};

fn setup() -> Setup<Machine> {
    Setup::baseline().unwrap()
}

fn builder() -> Builder<Machine> {
    Builder::new("test", &setup())
}

#[track_caller]
fn allocate(builder: Builder<Machine>) -> Code<Machine> {
    Allocator::new().checked().allocate(&builder.finish().unwrap()).unwrap()
}

/// The code for what `body` builds, on any target. Control does not leave its last block.
fn outcome<M: typed::Machine>(body: impl FnOnce(&mut Builder<M>)) -> Result<Code<M>, Error> {
    let mut builder = Builder::new("test", &Setup::baseline()?);
    body(&mut builder);
    builder.unreachable();
    Allocator::new().checked().allocate(&builder.finish()?)
}

/// The mistake in what `body` builds, and the name of its operand.
#[track_caller]
fn mistake<M: typed::Machine>(
    body: impl FnOnce(&mut Builder<M>),
) -> Option<(Malformed, &'static str)> {
    match outcome(body).err()? {
        Error { kind: ErrorKind::Malformed(cause), operand_name: Some(name), .. } => {
            Some((cause, name))
        }
        other => panic!("{other}"),
    }
}

/// The mistake, if `write` is given a part of the argument in `reg`, and the whole is then read.
fn write_part<Whole: Kind, Part: Kind<Machine = Whole::Machine>>(
    reg: <Whole::Machine as typed::Machine>::Reg,
    index: <Whole::Machine as typed::Machine>::SubReg,
    write: impl FnOnce(&mut Builder<Whole::Machine>, Value<Part>),
) -> Option<(Malformed, &'static str)> {
    mistake(|builder| {
        let (whole, next) = (builder.argument::<Whole>(reg), builder.block());
        write(builder, whole.part(index));
        let param = builder.param(next);
        builder.pass(param, whole);
        builder.begin(next);
    })
}

/// Checks which numbers an instruction takes, where `make` puts each in one operand.
#[track_caller]
fn assert_encodes<M: typed::Machine>(
    taken: &[i64],
    refused: &[i64],
    make: impl Fn(&mut Builder<M>, typed::Imm) -> M::Inst<Virtual>,
) {
    for &k in taken.iter().chain(refused) {
        let found = mistake(|builder| {
            let inst = make(builder, k.into());
            builder.push(inst);
        });
        match found {
            Some((Malformed::NotEncodable { number, .. }, _)) if refused.contains(&k) => {
                assert_eq!(number, k);
            }
            other => assert!(other.is_none() && taken.contains(&k), "{k}: {other:?}"),
        }
    }
}

/// `base + offset`, as an operand.
fn address(base: Value<gpr>, offset: i64) -> group::addr<Virtual> {
    group::addr { base: base.into(), offset: offset.into() }
}

fn zero() -> Value<gpr> {
    Value::fixed(Reg::x0)
}

/// An instruction that reads `value` and cannot be dropped.
fn observe(value: Value<gpr>) -> Inst<Virtual> {
    Inst::SW { s: value, mem: address(zero(), 0) }
}
