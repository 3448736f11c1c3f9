//! `compile` gives the object that the plug-in gives.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use regalloc_harness::{Case, Scratch, Tool, llvm};

use crate::hazards::file;
use crate::rig::{NATIVE, Rig, command, program, shared};

/// Each changes the object of `flags.c`, and leaves no mark in the IR.
const FLAGS: [&str; 6] = [
    "-ffunction-sections",
    "-fdata-sections",
    "-femulated-tls",
    "-fno-use-init-array",
    "-fno-addrsig",
    "-fstack-size-section",
];

pub fn cases() -> Vec<Case> {
    let case = |name, test: fn(&Scratch) -> Result<()>| Case::new(format!("compile::{name}"), test);
    vec![
        case("no_flag_is_dropped", no_flag_is_dropped),
        case("files_beside_the_object_are_named_after_it", side_files),
        case("exceptions_are_caught", exceptions),
        case("what_text_cannot_carry_compiles", beyond_text),
        case("kernels_keep_their_metadata", kernels),
    ]
}

/// Builds `source` by both routes, with the flags that `compile` has of its own, and returns the object.
pub fn same_object(
    scratch: &Scratch,
    target: &str,
    source: &Path,
    flags: &[PathBuf],
) -> Result<Vec<u8>> {
    let clang = llvm::tool("clang").arg(format!("--target={target}-unknown-linux-gnu"));
    let clang = clang.args(["-O2", "-fPIC"]).args(flags).arg("-c").arg(source);
    let compile = command(scratch, target)?.arg("compile").arg(source);
    compare(scratch, scratch.in_clang(clang), compile, flags)
}

/// Both write to one name, as that can be part of an object.
fn compare(scratch: &Scratch, plugged: Tool, compile: Tool, flags: &[PathBuf]) -> Result<Vec<u8>> {
    let object = scratch.directory.join("out.o");
    scratch.run(plugged.args(["-o", "out.o"]))?;
    let expected = fs::read(&object)?;
    fs::remove_file(&object)?;
    let compile = compile.args(["-o", "out.o", "--"]).args(flags);
    let messages = scratch.run(compile.clone())?.stderr;
    ensure!(messages.is_empty(), "`{compile}` said:\n{messages}");
    ensure!(fs::read(&object)? == expected, "`{compile}` gives another object than the plug-in");
    Ok(expected)
}

fn no_flag_is_dropped(scratch: &Scratch) -> Result<()> {
    let source = file("flags.c");
    let plain = same_object(scratch, "x86_64", &source, &[])?;
    for flag in FLAGS {
        let object = same_object(scratch, "x86_64", &source, &[flag.into()])?;
        ensure!(object != plain, "{flag} has no effect");
    }
    Ok(())
}

fn side_files(scratch: &Scratch) -> Result<()> {
    let flags = ["-MD", "-g", "-gsplit-dwarf", "-fstack-usage"].map(PathBuf::from);
    let compile = command(scratch, "x86_64")?.arg("compile").arg(file("flags.c"));
    scratch.run(compile.args(["-o", "named.o", "--"]).args(&flags))?;
    ensure!(scratch.read("named.d")?.starts_with("named.o:"), "the rule is for another file");
    for name in ["named.dwo", "named.su"] {
        ensure!(scratch.directory.join(name).exists(), "there is no {name}");
    }
    Ok(())
}

fn exceptions(scratch: &Scratch) -> Result<()> {
    let (source, headers) = (program("throws.cpp"), shared("end_to_end/programs"));
    let link = |input: &Path| llvm::tool("clang++").arg("-I").arg(&headers).arg(input);
    scratch.run(link(&source).args(["-O2", "-o", "program"]))?;
    let reference = scratch.output(NATIVE)?.stdout;
    same_object(scratch, "x86_64", &source, &["-g".into(), "-I".into(), headers.clone()])?;
    scratch.run(link(Path::new("out.o")).args(["-o", "program"]))?;
    scratch.output(NATIVE)?.expect(&reference)
}

fn beyond_text(scratch: &Scratch) -> Result<()> {
    same_object(scratch, "x86_64", &file("indirect_call.c"), &["-mretpoline".into()])?;
    // An AArch64 jump table beside inline assembly.
    let cases = (0..9).map(|n| format!("case {n}: __asm__ volatile(\"# {n}\"); g({n}); break;"));
    let switch =
        format!("void g(int); void f(int n) {{ switch (n) {{ {} }} }}", String::from_iter(cases));
    fs::write(scratch.directory.join("table.c"), switch)?;
    same_object(scratch, "aarch64", Path::new("table.c"), &[])?;
    for source in ["block_name.ll", "unnamed_function.ll"].map(file) {
        let llc =
            llvm::compile(&source).args(["-mtriple=x86_64-unknown-linux-gnu", "-filetype=obj"]);
        let compile = command(scratch, "x86_64")?.arg("compile").arg(&source);
        compare(scratch, scratch.in_llc(llc), compile, &[])?;
    }
    Ok(())
}

fn kernels(scratch: &Scratch) -> Result<()> {
    let compile = |source| {
        anyhow::Ok(command(scratch, "amdgpu")?.args(["compile", "--mcpu=gfx942"]).arg(source))
    };
    let clang =
        llvm::tool("clang").args(["--target=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib"]);
    let clang = clang.args(["-O2", "-c"]).arg(file("fence_local.cl"));
    compare(scratch, scratch.in_clang(clang), compile(file("fence_local.cl"))?, &[])?;

    let llc = llvm::tool("llc").args(["-O2", "-mcpu=gfx942"]).arg(file("dynamic_lds.ll"));
    let plugged = scratch.in_llc(llc.clone().arg("-filetype=obj"));
    let object = compare(scratch, plugged, compile(file("dynamic_lds.ll"))?, &[])?;
    let has_size = String::from_utf8_lossy(&object).contains("hidden_dynamic_lds_size");
    ensure!(has_size, "the metadata lacks the size of the dynamic LDS");

    scratch.run(llc.args(["-stop-before=greedy", "-o", "cut.mir"]))?;
    let refusal = scratch.run(command(scratch, "amdgpu")?.args(["alloc", "cut.mir"])).err();
    ensure!(refusal.is_some_and(|it| it.to_string().contains("dynamic LDS")), "`alloc` takes it");
    Ok(())
}
