//! Inline assembly is fitted whenever its operands are no more than the registers that it leaves.

use std::fmt::Write;
use std::fs;

use anyhow::Result;
use regalloc_harness::{Case, Scratch};

use crate::rig::{Rig, clang, platform_named};

const FUNCTIONS: u64 = 120;
const STATEMENTS: usize = 4;
const VALUES: usize = 8;

struct Machine {
    target: &'static str,
    /// Atom's scheduler leaves arguments in their registers for longest.
    flags: &'static str,
    /// All that a function with a frame pointer has.
    registers: &'static str,
    /// Adds operand `{from}` to operand `{to}`.
    add: &'static str,
}

const MACHINES: [Machine; 3] = [
    Machine {
        target: "x86_64",
        flags: "-march=atom",
        registers: "rax rbx rcx rdx rsi rdi r8 r9 r10 r11 r12 r13 r14 r15",
        add: "add %{from}, %{to}",
    },
    Machine {
        target: "aarch64",
        flags: "-mllvm -pre-RA-sched=list-ilp",
        registers: "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 x23 \
                    x24 x25 x26 x27 x28 lr",
        add: "add %{to}, %{to}, %{from}",
    },
    Machine {
        target: "riscv64",
        flags: "-mllvm -pre-RA-sched=list-ilp",
        registers: "ra t0 t1 t2 t3 t4 t5 t6 a0 a1 a2 a3 a4 a5 a6 a7 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11",
        add: "add %{to}, %{to}, %{from}",
    },
];

pub fn cases() -> Vec<Case> {
    let case = |it: &'static Machine| {
        Case::new(format!("assembly::{}", it.target), move |scratch| fits(scratch, it))
    };
    MACHINES.iter().map(case).collect()
}

/// Stock LLVM cannot compile all of these, so the reference is the same arithmetic in C.
fn fits(scratch: &Scratch, machine: &Machine) -> Result<()> {
    let mut source = "#include <stdio.h>\nlong seen[4];\n".to_owned();
    (0..FUNCTIONS).try_for_each(|seed| write_function(&mut source, machine, seed))?;
    source += "int main(void) {\n";
    for seed in 0..FUNCTIONS {
        writeln!(source, r#"printf("%ld\n", f{seed}(1, 20, 300, 4000, 50000, {seed}));"#)?;
    }
    fs::write(scratch.directory.join("full.c"), source + "}\n")?;

    let platform = platform_named(machine.target)?;
    let build = clang("full.c".as_ref(), platform).args([
        "-O2",
        "-fno-omit-frame-pointer",
        "-o",
        "program",
    ]);
    scratch.run(build.clone().arg("-DPLAIN"))?;
    let reference = scratch.output(platform)?.stdout;
    scratch.allocate_all(scratch.in_clang(build.args(machine.flags.split_whitespace())))?;
    scratch.output(platform)?.expect(&reference)
}

fn write_function(out: &mut String, machine: &Machine, seed: u64) -> std::fmt::Result {
    let mut dice = fastrand::Rng::with_seed(seed);
    let parameters = "long v0, long v1, long v2, long v3, long v4, long v5";
    writeln!(out, "__attribute__((noinline)) long f{seed}({parameters}) {{ long v6 = 6, v7 = 7;")?;
    for statement in 0..STATEMENTS {
        writeln!(out, "seen[{statement}]++;")?;
        write_statement(out, machine, &mut dice)?;
    }
    writeln!(out, "return v0 ^ 3 * v1 ^ 5 * v2 ^ 7 * v3 ^ 9 * v4 ^ 11 * v5 ^ 13 * v6 ^ 15 * v7; }}")
}

/// It adds each of its operands but the first to the first, and clobbers every other register.
fn write_statement(
    out: &mut String,
    machine: &Machine,
    dice: &mut fastrand::Rng,
) -> std::fmt::Result {
    let mut values = Vec::from_iter(0..VALUES);
    dice.shuffle(&mut values);
    values.truncate(dice.usize(2..=5));
    let (results, inputs) = values.split_at(dice.usize(1..=values.len()));
    let mut clobbers = Vec::from_iter(machine.registers.split_whitespace());
    dice.shuffle(&mut clobbers);

    let list = |items: &mut dyn Iterator<Item = String>| Vec::from_iter(items).join(", ");
    let add =
        |from: usize| machine.add.replace("{to}", "0").replace("{from}", &from.to_string()) + "\\n";
    let code = String::from_iter((1..values.len()).map(add));
    let results = list(&mut results.iter().map(|it| format!(r#""+&r"(v{it})"#)));
    let inputs = list(&mut inputs.iter().map(|it| format!(r#""r"(v{it})"#)));
    let clobbers = list(&mut clobbers[values.len()..].iter().map(|it| format!(r#""{it}""#)));
    let sum = String::from_iter(values.iter().map(|it| format!(" + v{it}")));
    writeln!(out, "#ifdef PLAIN\nv{} = 0{sum};\n#else", values[0])?;
    writeln!(out, r#"__asm__ volatile("{code}" : {results} : {inputs} : {clobbers}, "memory");"#)?;
    writeln!(out, "#endif")
}
