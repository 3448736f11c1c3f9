//! Every benchmark. `docs/performance.md` gives their methods.

mod amdgpu;
mod cpu;
mod large;
mod machines;
mod ratchet;
mod scaling;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use regalloc_harness::exit_code;

/// Compare our allocators with LLVM's greedy, both resumed from the same MIR. With no subcommand, on
/// a CPU's programs.
#[derive(Parser)]
#[command(name = "tests/bench", bin_name = "tests/bench", args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    benchmark: Option<Benchmark>,
    #[command(flatten)]
    cpu: cpu::Options,
}

#[derive(Subcommand)]
enum Benchmark {
    /// Small kernels on the CPUs
    Loops(cpu::loops::Options),
    /// Kernels on AMDGPU
    Amdgpu(amdgpu::Options),
    /// What SVE, RISC-V's vectors, APX, Apple and Windows would execute by LLVM's estimates
    Machines(machines::Options),
    /// How time and memory grow with ever larger functions of each shape
    Scaling(scaling::Options),
    /// The time and memory of llc with the plug-in, on very large functions
    Large,
    /// Fail if a fixed sample's code has become worse, or the engine slower, by counts alone
    Ratchet(ratchet::Options),
}

fn main() -> ExitCode {
    let Arguments { benchmark, cpu } = Arguments::parse();
    exit_code(match benchmark {
        None => cpu::run(&cpu),
        Some(Benchmark::Loops(options)) => cpu::loops::run(&options),
        Some(Benchmark::Amdgpu(options)) => amdgpu::run(&options),
        Some(Benchmark::Machines(options)) => machines::run(&options),
        Some(Benchmark::Scaling(options)) => scaling::run(&options),
        Some(Benchmark::Large) => large::run(),
        Some(Benchmark::Ratchet(options)) => ratchet::run(&options),
    })
}
