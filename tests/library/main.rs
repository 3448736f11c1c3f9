//! The typed API, as a compiler that embeds the allocator uses it. The target is RISC-V, whose types
//! compile quickly; `examples/jit` does the same for x86-64, on the real processor.

mod control_flow;
mod interpreter;
mod mistakes;
mod program;
mod random;
mod registers;

mod riscv64 {
    regalloc_macros::target!("../../targets/riscv64/target.toml");
}

use regalloc_core::typed::{Allocator, Builder, Code, Setup, Value, Virtual};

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
