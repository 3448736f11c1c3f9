//! A JIT for a little language: [`syntax`] reads it, [`select`] chooses x86-64 instructions, the
//! allocator gives them registers, and [`encode`] turns them into machine code.
//!
//! ```sh
//! cargo run --package regalloc-jit -- examples/jit/mix.lisp 1000
//! ```

mod encode;
mod select;
mod syntax;
#[cfg(test)]
mod tests;

mod x86_64 {
    regalloc_targets::only!(x86_64:
        ADD64rr, CALL64pcrel32, CMP64ri32, CMP64rr, DIV64r, IMUL64rr, JCC_1, JMP_1, MOV64ri, RET64,
        SUB64rr, XOR64rr,
    );
}

use std::{env, fs};

use anyhow::{Context, Result, ensure};
use regalloc_core::typed::{Allocator, Code, Setup};

use syntax::Program;
use x86_64::Machine;

fn main() -> Result<()> {
    let usage = "usage: regalloc-jit FILE NUMBER";
    let [file, number] = env::args().skip(1).collect::<Vec<_>>().try_into().ok().context(usage)?;
    let text = fs::read_to_string(&file).with_context(|| format!("cannot read {file}"))?;
    let functions = compile(&syntax::parse(&text)?, &Setup::baseline()?)?;
    println!("{}", run(&functions, number.parse().context(usage)?)?);
    Ok(())
}

fn compile(program: &Program, setup: &Setup<Machine>) -> Result<Vec<Code<Machine>>> {
    let mut allocator = Allocator::new().checked();
    let compile = |function| Ok(allocator.allocate(&select::select(program, function, setup)?)?);
    program.iter().map(compile).collect()
}

/// Calls the last function.
fn run(functions: &[Code<Machine>], argument: i64) -> Result<i64> {
    ensure!(cfg!(all(target_arch = "x86_64", unix)), "this needs x86-64 and the System V ABI");
    let (memory, entry) = encode::encode(functions)?;
    // SAFETY: this is the code of a function with one argument, in the host's calling convention.
    // It touches no memory but its stack, and `memory` outlives the call.
    let main: extern "C" fn(i64) -> i64 = unsafe { std::mem::transmute(memory.ptr(entry)) };
    Ok(main(argument))
}
