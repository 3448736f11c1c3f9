//! A debugger finds variables wherever we put them.
//!
//! On x86-64 LLVM follows values itself, from the instructions that define them. Elsewhere it must
//! be told of every move. Both ways are tested.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use regalloc_harness::{Case, Corpus, PROGRAMS, Platform, Program, Scratch, Sources, Tool, llvm};

use crate::corpus;
use crate::rig::{
    NATIVE, Rig, clang, instructions, is_native, platforms, program, target_directory,
};

/// Of greedy's coverage.
const LEAST_COVERAGE: f64 = 0.95;

const BY_REGISTER: [&str; 2] = ["-mllvm", "-experimental-debug-variable-locations=0"];

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        Case::new("debug_info::gdb::by_instruction", |it| gdb_prints_them(it, &[])),
        Case::new("debug_info::gdb::by_register", |it| gdb_prints_them(it, &BY_REGISTER)),
    ];
    for program in PROGRAMS.iter().filter(|it| ["lua", "zlib"].contains(&it.name)) {
        for platform in platforms() {
            let name = format!("{}::{platform}", program.name);
            let in_sample = is_native(platform) || name == "zlib::aarch64";
            let coverage = move |it: &Scratch| covers_variables(it, program, platform);
            let same_code = move |it: &Scratch| changes_no_code(it, program, platform);
            cases.extend([
                Case::new(format!("debug_info::coverage::{name}"), coverage)
                    .in_sample_if(in_sample),
                Case::new(format!("debug_info::same_code::{name}"), same_code).in_sample_if(false),
            ]);
        }
    }
    cases
}

fn covers_variables(scratch: &Scratch, program: &Program, platform: Platform) -> Result<()> {
    let flags = ["-O2".into(), "-g".into()];
    corpus::build_and_run(scratch, program, platform, &flags)?;
    let ours = corpus::objects(&scratch.directory)?;
    scratch.run(llvm::tool("llvm-dwarfdump").args(["--verify", "--quiet"]).args(&ours))?;

    let corpus = Corpus::open(target_directory()?)?;
    let stock = corpus::clang(&corpus.sources(program)?, platform, &flags);
    let stock =
        corpus.cache().product(&format!("{}-{platform}-objects", program.name), &[stock])?;
    let (ours, greedy) = (coverage(scratch, &scratch.directory)?, coverage(scratch, &stock)?);
    eprintln!("{} on {platform}: coverage {ours:.3}, greedy's {greedy:.3}", program.name);
    ensure!(ours >= LEAST_COVERAGE * greedy, "variables are covered too little");
    Ok(())
}

/// The share of their scopes' bytes in which the variables of a folder's objects have a location.
fn coverage(scratch: &Scratch, directory: &Path) -> Result<f64> {
    let statistics = llvm::tool("llvm-dwarfdump").arg("--statistics");
    let text = scratch.run(statistics.args(corpus::objects(directory)?))?.stdout;
    let (mut covered, mut all) = (0.0, 0.0);
    for object in serde_json::Deserializer::from_str(&text).into_iter::<serde_json::Value>() {
        let object = object?;
        let bytes = |which| {
            let key = format!("sum_all_variables(#bytes in parent scope{which})");
            object[&key].as_f64().with_context(|| format!("the statistics lack {key}"))
        };
        covered += bytes(" covered by DW_AT_location")?;
        all += bytes("")?;
    }
    Ok(covered / all)
}

/// LLVM's earlier passes do not always ignore `-g`, so a file may differ if it does without us too.
fn changes_no_code(scratch: &Scratch, program: &Program, platform: Platform) -> Result<()> {
    let sources = Corpus::open(target_directory()?)?.sources(program)?;
    for file in &sources.files {
        let source = Sources { files: vec![file.clone()], flags: sources.flags.clone() };
        let differs = |finish: &dyn Fn(Tool) -> Tool| {
            let code_with = |flag: &str| {
                let flags = ["-O2", flag, "-o", "file.o"].map(String::from);
                scratch.run(finish(corpus::clang(&source, platform, &flags)))?;
                instructions(scratch, "file.o")
            };
            anyhow::Ok(code_with("-g")? != code_with("-g0")?)
        };
        let is_ours = differs(&|it| scratch.in_clang(it))? && !differs(&|stock| stock)?;
        ensure!(!is_ours, "-g changes the code of {}", file.display());
    }
    Ok(())
}

fn gdb_prints_them(scratch: &Scratch, flags: &[&str]) -> Result<()> {
    let build = clang(&program("variables.c"), NATIVE).args(["-O2", "-g", "-o", "program"]);
    scratch.allocate_all(scratch.in_clang(build.args(flags)))?;
    let commands = [
        "run",
        "output spilled",
        r"echo \n",
        "output moved",
        r"echo \n",
        "print &spilled",
        "print &moved",
        "kill",
    ];
    let gdb = Tool::new("gdb").args(["-batch", "-nx", "-iex", "set debuginfod enabled off"]);
    let printed =
        scratch.run(gdb.args(commands.iter().flat_map(|it| ["-ex", it])).arg("program"))?;
    let said = printed.stdout + &printed.stderr;
    // Only what is in memory has an address. `moved` arrives in rax.
    for wanted in ["\n1369\n", "\n2209\n", "$1 = (", "\"moved\" which is in register"] {
        ensure!(said.contains(wanted), "gdb did not say {wanted:?}:\n{said}");
    }
    Ok(())
}
