//! No list of processors stands between a user and a build.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use regalloc_harness::{Case, Corpus, PROGRAMS, Scratch, Tool, llvm};

use crate::rig::{Rig, target_directory, with_options};
use crate::verdicts::BY_DEFAULT;

/// The only causes for which a function of the corpus may be left to LLVM.
const EXCUSES: [&str; 3] = ["SVE is not supported", "RVV is not supported", "APX's registers"];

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
    let clang = llvm::tool("clang").arg(format!("--target={target}-linux-gnu"));
    let (mut processors, mut wholly_ours) = (0, 0);
    let sources = sources(files)?;
    for cpu in listed(scratch, clang.clone())? {
        // The driver spells out features, and lets through only processors with 64 bits.
        let flag = format!("{}={cpu}", if target == "x86_64" { "-march" } else { "-mcpu" });
        let build = clang.clone().args([&flag, "-O3", "-Werror", "-w"]);
        if scratch.run(build.clone().args(["-fsyntax-only", "-x", "c", "/dev/null"])).is_err() {
            continue;
        }
        let build = scratch.in_clang(build.arg("-c").args(&sources));
        let said = scratch.run(with_options(build, &BY_DEFAULT))?.stderr;
        let is_excused = |cause: &str| EXCUSES.iter().any(|it| cause.contains(it));
        ensure!(said.lines().flat_map(|it| it.split("; `")).all(is_excused), "{cpu}: {said}");
        ensure!(!said.contains("more causes"), "{cpu}: {said}");
        processors += 1;
        wholly_ours += usize::from(said.is_empty());
    }
    println!("{target}: on {wholly_ours} of {processors} processors, every function is ours");
    ensure!(wholly_ours >= 10, "hardly a processor was tried");
    Ok(())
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
