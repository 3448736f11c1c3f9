//! Exceptions on Windows: mingw's landing pads, and the funclets of MSVC's ABI.

use std::fs;

use anyhow::Result;
use regalloc_harness::{Case, Corpus, Machine, Printed, Scratch, Tool, llvm};

use crate::machines::is_right;
use crate::rig::{Rig, program, shared, target_directory};

/// What the programs take from each of wine's libraries.
const IMPORTS: [(&str, &str); 3] = [
    ("msvcrt", "printf exit memcpy memset _CxxThrowException __CxxFrameHandler3"),
    ("ntdll", "__C_specific_handler __chkstk"),
    ("kernel32", "RaiseException"),
];

/// Microsoft's headers are not at hand.
const HEADERS: [(&str, &str); 2] = [
    ("stdio.h", "int printf(const char *, ...) __asm__(\"printf\");"),
    ("string.h", "#define memcpy __builtin_memcpy"),
];

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for level in ["-O1", "-O2", "-O3", "-Os"] {
        let mut add = |case: Case| cases.push(case.in_sample_if(level == "-O2"));
        for name in ["windows-x86-64", "windows-arm64"] {
            let test = move |it: &Scratch| pads(it, Machine::named(name), level);
            add(Case::new(format!("windows::pads::{name}::{level}"), test));
        }
        for file in ["throws.cpp", "structured_exceptions.c"] {
            let name = |machine| format!("windows::funclets::{file}::{machine}::{level}");
            add(Case::new(name("x86-64"), move |it| funclets_run(it, file, level)));
            add(Case::new(name("arm64"), move |it| funclets_assemble(it, file, level)));
        }
    }
    cases
}

fn with_source(clang: Tool, file: &str, level: &str) -> Tool {
    clang.args([level, "-I"]).arg(shared("end_to_end/programs")).arg(program(file))
}

fn pads(scratch: &Scratch, machine: &Machine, level: &str) -> Result<()> {
    is_right(scratch, machine, with_source(machine.clang(), "throws.cpp", level), &[])
}

fn for_msvc(scratch: &Scratch, architecture: &str, file: &str, level: &str) -> Result<Tool> {
    HEADERS.iter().try_for_each(|(name, text)| fs::write(scratch.directory.join(name), text))?;
    let clang = llvm::tool("clang").arg(format!("--target={architecture}-pc-windows-msvc"));
    Ok(with_source(
        clang.args(["-ffreestanding", "-fasynchronous-unwind-tables", "-w", "-I."]),
        file,
        level,
    ))
}

fn funclets_assemble(scratch: &Scratch, file: &str, level: &str) -> Result<()> {
    // LLVM's assembler cannot read back how it returns from a funclet, whoever allocates.
    scratch
        .allocate_all(scratch.in_clang(for_msvc(scratch, "aarch64", file, level)?.arg("-c")))
        .map(drop)
}

fn funclets_run(scratch: &Scratch, file: &str, level: &str) -> Result<()> {
    for (library, names) in IMPORTS {
        let definition = format!("LIBRARY {library}.dll\nEXPORTS\n{}\n", names.replace(' ', "\n"));
        fs::write(scratch.directory.join("imports.def"), definition)?;
        let flags = ["-m", "i386:x86-64", "-d", "imports.def", "-l", &format!("{library}.lib")];
        scratch.run(llvm::tool("llvm-dlltool").args(flags))?;
    }
    scratch.run(for_msvc(scratch, "x86_64", "windows_start.c", level)?.arg("-c"))?;

    let compile = for_msvc(scratch, "x86_64", file, level)?.args(["-c", "-o", "program.o"]);
    scratch.run(compile.clone())?;
    let reference = link_and_run(scratch)?.stdout;
    scratch.allocate_all(scratch.in_clang(compile))?;
    link_and_run(scratch)?.expect(&reference)
}

fn link_and_run(scratch: &Scratch) -> Result<Printed> {
    let link = llvm::tool("lld-link").args(["program.o", "windows_start.o", "/out:program.exe"]);
    scratch.run(link.args(IMPORTS.map(|(library, _)| format!("{library}.lib"))))?;
    let corpus = Corpus::open(target_directory()?)?;
    scratch.run(Machine::named("windows-x86-64").runs(corpus.cache())?.remove(0))
}
