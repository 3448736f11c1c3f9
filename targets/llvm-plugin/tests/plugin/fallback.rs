//! What we do not support is left to LLVM with one line about it, or refused by name in strict mode.

use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result, ensure};
use regalloc_harness::{Case, Scratch, Tool, llvm};

use crate::rig::{NATIVE, Rig, clang, code, platforms, program, unusual, with_options};
use crate::verdicts::{BY_DEFAULT, has_all, refuses};

/// The name that a message must give, and a file with flags that no function of is ours.
const UNSUPPORTED: [(&str, &str, &str); 6] = [
    ("AMX", "amx.c", "-march=sapphirerapids"),
    ("x32", "x32.c", "-mx32"),
    ("i686", "x32.c", "--target=i686-linux-gnu"),
    ("asynchronous", "eh.cpp", "--target=x86_64-pc-windows-msvc -fasync-exceptions"),
    ("gfx803", "trap.cl", "--target=amdgcn-amd-amdhsa -nogpulib -mcpu=gfx803 -g"),
    (
        "an option",
        "trap.cl",
        "--target=amdgcn-amd-amdhsa -nogpulib -mcpu=gfx900 -mllvm -sgpr-regalloc=basic",
    ),
];

pub fn cases() -> Vec<Case> {
    let whole = UNSUPPORTED.map(|(name, file, flags)| {
        Case::new(format!("fallback::{name}"), move |it| is_stocks(it, name, unusual(file, flags)))
    });
    let others = [
        Case::new("fallback::one_function_of_several", one_of_several),
        Case::new("fallback::half_of_a_program", half_of_a_program),
        Case::new("fallback::not_within_the_size_limits", large).in_sample_if(false),
        Case::new("fallback::past_a_size_limit", too_large).in_sample_if(false),
        Case::new("fallback::the_object_records_who_allocated", records),
    ];
    whole.into_iter().chain(others).collect()
}

/// Builds by default, and returns the one line that the compiler prints.
fn line(scratch: &Scratch, build: Tool) -> Result<String> {
    let said = scratch.run(with_options(build, &BY_DEFAULT))?.stderr;
    ensure!(said.lines().count() == 1, "the compiler said:\n{said}");
    Ok(said)
}

fn is_stocks(scratch: &Scratch, name: &str, stock: Tool) -> Result<()> {
    let build = scratch.in_clang(stock.clone().arg("-c"));
    refuses(scratch, build.clone(), &[], &[name, "REGALLOC_FALLBACK=1"])?;
    has_all(&line(scratch, build.args(["-o", "ours.o"]))?, &["allocated 0 of", "to LLVM", name])?;
    scratch.run(stock.args(["-c", "-o", "stock.o"]))?;
    ensure!(code(scratch, "ours.o")? == code(scratch, "stock.o")?, "the code is not stock's");
    Ok(())
}

fn one_of_several(scratch: &Scratch) -> Result<()> {
    let build = unusual("amx_dispatch.c", "-g");
    let build = scratch.in_clang(build);
    refuses(scratch, build.clone(), &[], &["`fast`", "AMX"])?;
    let said = line(scratch, build.args(["-o", "program"]))?;
    has_all(&said, &["allocated 2 of 3 functions and left 1 to LLVM (`fast`: AMX"])?;
    scratch.output(NATIVE)?.expect("338450\n")
}

/// With one register some functions have no allocation, so ours and LLVM's take turns.
fn half_of_a_program(scratch: &Scratch) -> Result<()> {
    for platform in platforms() {
        let build = clang(&program("throws.cpp"), platform).args(["-O2", "-g", "-o", "program"]);
        scratch.run(build.clone())?;
        let reference = scratch.output(platform)?.stdout;
        let said =
            line(scratch, scratch.in_clang(build).args(["-mllvm", "-regalloc-max-registers=1"]))?;
        ensure!(!said.contains("allocated 0 "), "no function is ours: {said}");
        scratch.output(platform)?.expect(&reference)?;
    }
    Ok(())
}

/// The command that builds a function which keeps so many pointers across as many branches.
fn keeping_pointers(scratch: &Scratch, count: usize) -> Result<Tool> {
    let mut source =
        "void *make(long); void drop(void *); void note(long);\nvoid f(void) {\n".to_owned();
    (0..count)
        .try_for_each(|n| writeln!(source, "void *p{n} = make({n}); if (!p{n}) note({n});"))?;
    (0..count).try_for_each(|n| writeln!(source, "drop(p{n});"))?;
    fs::write(scratch.directory.join("large.c"), source + "}\n")?;
    let build = llvm::tool("clang").args(["-O2", "-Werror", "-c", "large.c"]);
    Ok(build.arg(format!("-fplugin={}", scratch.allocator)))
}

fn large(scratch: &Scratch) -> Result<()> {
    ensure!(scratch.allocate_all(keeping_pointers(scratch, 5500)?)? == 1);
    Ok(())
}

fn too_large(scratch: &Scratch) -> Result<()> {
    let build = keeping_pointers(scratch, 8500)?;
    refuses(scratch, build.clone(), &[], &["too large"])?;
    has_all(&line(scratch, build)?, &["left 1 to LLVM (`f`: too large"])
}

fn records(scratch: &Scratch) -> Result<()> {
    const OURS: &str = concat!("regalloc ", env!("CARGO_PKG_VERSION"));
    let recorded = |flags: &str| {
        let build = unusual("amx_dispatch.c", "-w -c -o out.o");
        let build = if flags.contains("x86_64") { unusual("x32.c", "-c -o out.o") } else { build };
        scratch.run(with_options(
            scratch.in_clang(build.args(flags.split_whitespace())),
            &BY_DEFAULT,
        ))?;
        let strings = scratch.run(llvm::tool("llvm-strings").arg("out.o"))?.stdout;
        anyhow::Ok(Vec::from_iter(
            strings.lines().filter_map(|it| Some(it.split_once(OURS)?.1.to_owned())),
        ))
    };
    for triple in ["x86_64-linux-gnu", "x86_64-apple-macos", "x86_64-w64-mingw32"] {
        ensure!(recorded(&format!("--target={triple}"))? == [""], "{triple} has no record");
    }
    ensure!(recorded("-O0")?.is_empty(), "the object claims an allocator that did nothing");
    let mixed = recorded("")?;
    has_all(
        mixed.get(1).context("the object does not say what was left")?,
        &["left some functions"],
    )
}
