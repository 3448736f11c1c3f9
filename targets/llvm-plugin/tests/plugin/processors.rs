//! No list of processors stands between a user and a build.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use regalloc_harness::{Case, Corpus, PROGRAMS, Scratch, Tool, llvm};

use crate::rig::{Rig, target_directory, with_options};
use crate::verdicts::BY_DEFAULT;

/// Files of the corpus: one with integers and floats that vectorise, and more for the full run.
const SAMPLE: [(&str, &str); 1] = [("opus", "celt_lpc.c")];
const MORE: [(&str, &str); 4] =
    [("bzip2", "huffman.c"), ("lua", "lvm.c"), ("opus", "vq.c"), ("zlib", "inflate.c")];

pub fn cases() -> Vec<Case> {
    let cases = |target: &'static str| {
        let name = |part| format!("processors::{target}::{part}");
        [
            Case::new(name("sample"), move |it| every_processor(it, target, &SAMPLE)),
            Case::new(name("more"), move |it| every_processor(it, target, &MORE))
                .in_sample_if(false),
        ]
    };
    ["x86_64", "aarch64", "riscv64"].into_iter().flat_map(cases).collect()
}

fn every_processor(scratch: &Scratch, target: &str, files: &[(&str, &str)]) -> Result<()> {
    // Debian's C library has this header only for the usual ABI, and nothing in it matters here.
    fs::create_dir(scratch.directory.join("gnu"))?;
    fs::write(scratch.directory.join("gnu/stubs-lp64.h"), "")?;
    let clang = llvm::tool("clang").args([&format!("--target={target}-linux-gnu"), "-O3", "-I."]);
    let (clang, sources) = (clang.args(["-Werror", "-w"]), sources(files)?);
    write_neutral_ir(scratch, clang.clone().args(self::sources(&SAMPLE)?))?;
    let mut processors = 0;
    for cpu in listed(scratch, clang.clone())? {
        let flag = format!("{}={cpu}", if target == "x86_64" { "-march" } else { "-mcpu" });
        let llc = llvm::compile("neutral.ll".as_ref()).arg(format!("-mcpu={cpu}"));
        let said = match scratch.run(clang.clone().args([&flag, "-E", "-dM", "-xc", "/dev/null"])) {
            Ok(macros) if macros.stdout.contains("__LP64__") => {
                by_default(scratch, clang.clone().args([&flag, "-c"]).args(&sources))?
            }
            // Only llc takes some names, and it fails on those that lack 64 bits.
            Err(_) if scratch.run(llc.clone()).is_ok() => {
                scratch
                    .run(with_options(llc.args(["-load", scratch.allocator]), &BY_DEFAULT))?
                    .stderr
            }
            _ => continue,
        };
        ensure!(said.is_empty(), "{cpu}: {said}");
        processors += 1;
    }
    println!("{target}: on each of {processors} processors, every function is ours");
    ensure!(processors >= 10, "hardly a processor was tried");
    Ok(())
}

/// IR whose functions name no processor, nor an ABI.
fn write_neutral_ir(scratch: &Scratch, clang: Tool) -> Result<()> {
    let ir = scratch.run(clang.args(["-S", "-emit-llvm", "-o", "-"]))?.stdout;
    Ok(fs::write(scratch.directory.join("neutral.ll"), ir.replace("\"target-", "\"unused-"))?)
}

/// Returns what the compiler says. LLVM's verifier is on unless it rejects stock's code too, as for Atom.
fn by_default(scratch: &Scratch, stock: Tool) -> Result<String> {
    let run = |build| anyhow::Ok(scratch.run(with_options(build, &BY_DEFAULT))?.stderr);
    run(scratch.in_clang(stock.clone())).or_else(|error| {
        match run(stock.clone().args(["-mllvm", "-verify-machineinstrs"])) {
            Ok(_) => Err(error),
            Err(_) => run(stock.arg(format!("-fplugin={}", scratch.allocator))),
        }
    })
}

fn listed(scratch: &Scratch, clang: Tool) -> Result<Vec<String>> {
    let list = scratch.run(clang.arg("--print-supported-cpus"))?.stderr;
    Ok(list.lines().filter_map(|line| line.strip_prefix('\t')).map(str::to_owned).collect())
}

/// The files, and the flags that they need.
fn sources(files: &[(&str, &str)]) -> Result<Vec<PathBuf>> {
    let (corpus, mut arguments) = (Corpus::open(target_directory()?)?, Vec::new());
    for &(name, file) in files {
        let program = PROGRAMS.iter().find(|it| it.name == name).context("no such program")?;
        let sources = corpus.sources(program)?;
        arguments.push(
            sources.files.into_iter().find(|it| it.ends_with(file)).context(file.to_owned())?,
        );
        arguments.extend(sources.flags);
    }
    Ok(arguments)
}
