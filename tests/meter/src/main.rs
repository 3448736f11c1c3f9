//! `meter TARGET IN.mir OUT.mir` allocates a file, and prints the counts that `tests/bench ratchet`
//! holds. Under callgrind, `allocate_all` is the engine and nothing else.

mod cost;

use std::{env, fs};

use anyhow::{Context, Result, bail};
use regalloc_core::ir::Allocation;
use regalloc_core::mir::{MirFunction, Module, Options, Source};
use regalloc_core::{Allocator, Error};
use regalloc_targets::{aarch64, amdgpu, riscv64, x86_64};

fn main() -> Result<()> {
    let [_, target, input, output] = &Vec::from_iter(env::args())[..] else {
        bail!("usage: meter TARGET IN.mir OUT.mir");
    };
    let targets = [&x86_64::TARGET, &aarch64::TARGET, &amdgpu::TARGET, &riscv64::TARGET];
    let target = targets.into_iter().find(|it| it.name == target).context("no such target")?;
    let source = Source::new(fs::read_to_string(input)?);
    let module = Module::new(target, &source, Options::default())?;
    let functions = (0..module.function_count()).map(|index| module.read(index));
    let functions = functions.collect::<Result<Vec<_>, _>>()?;

    let mut allocations = Ok(Vec::new());
    let heap = allocation_counter::measure(|| {
        allocations = allocate_all(Allocator::new(target), &functions)
    });
    let (mut text, mut cost) = (module.preamble().to_owned(), 0.0);
    for (input, allocation) in functions.iter().zip(&allocations?) {
        text += &input.write(allocation);
        cost += cost::of(target, input.function(), allocation);
    }
    println!("cost {:.0}\nallocations {}", 100.0 * cost, heap.count_total);
    Ok(fs::write(output, text)?)
}

#[inline(never)]
fn allocate_all(
    mut allocator: Allocator,
    functions: &[MirFunction],
) -> Result<Vec<Allocation>, Error> {
    functions.iter().map(|input| allocator.allocate(input.function())).collect()
}
