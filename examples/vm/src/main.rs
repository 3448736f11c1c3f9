//! A virtual machine for a little dynamic language.
//!
//! The [`interpreter`] runs [`bytecode`]. A function that gets warm is compiled in the allocator's
//! fast tier, and a hot one in the default tier: [`select`] chooses x86-64 instructions, and
//! [`encode`] turns the allocated ones into machine code. That code calls the [`runtime`] to
//! collect the [`heap`], and to hand over to the interpreter when a guard fails.
//!
//! ```sh
//! cargo run --package regalloc-vm -- examples/vm/lists.lisp 100
//! ```

mod bytecode;
mod encode;
mod heap;
mod interpreter;
mod native;
mod runtime;
mod select;
mod state;
mod syntax;
#[cfg(test)]
mod tests;

mod x86_64 {
    regalloc_targets::only!(x86_64:
        ADD64ri32, ADD64rr, CALL64pcrel32, CMP64rr, JCC_1, JMP_1, MOV64mr, MOV64ri, MOV64rm, RET64,
        SUB64rr, TEST64ri32, TRAP,
    );
}

use std::{env, fs};

use anyhow::{Context, Result, ensure};

use heap::Word;
use state::{Options, Vm};

fn main() -> Result<()> {
    ensure!(cfg!(all(target_arch = "x86_64", unix)), "this needs x86-64 and the System V ABI");
    let usage = "usage: regalloc-vm FILE NUMBER";
    let [file, number] = env::args().skip(1).collect::<Vec<_>>().try_into().ok().context(usage)?;
    let text = fs::read_to_string(&file).with_context(|| format!("cannot read {file}"))?;
    let vm = Vm::new(syntax::parse(&text).context(file)?, Options::default(), interpreter::call);
    let result = interpreter::run(&vm, Word::number(number.parse().context(usage)?))?;
    println!("{}", vm.heap.as_number(result));
    Ok(())
}
