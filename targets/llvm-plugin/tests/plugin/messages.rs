//! Whenever we do not allocate a function, the user is told.

use std::fs;

use anyhow::{Context, Result, ensure};
use regalloc_core::{Allocator, mir};
use regalloc_harness::{Case, Scratch, Tool};
use regalloc_targets::x86_64::TARGET;

use crate::rig::{NATIVE, Rig, clang, platforms, program, shared, with_options};
use crate::verdicts::{BY_DEFAULT, has_all, refuses, says};

const REPORT: &str = "REGALLOC_REPORT=1";

pub fn cases() -> Vec<Case> {
    let case =
        |name, test: fn(&Scratch) -> Result<()>| Case::new(format!("messages::{name}"), test);
    vec![
        case("success_is_silent", success_is_silent),
        case("a_failure_names_its_cause_and_replays", failure_replays),
        case("no_refusal_crashes_the_host", refusals_are_survived),
        case("another_version_is_refused", another_version),
        case("a_bad_option_is_refused", bad_option),
        case("what_bypasses_us_is_reported", bypasses),
    ]
}

fn small(scratch: &Scratch) -> Tool {
    scratch.in_clang(clang(&program("variables.c"), NATIVE).args(["-O2", "-c"]))
}

fn success_is_silent(scratch: &Scratch) -> Result<()> {
    for options in [&[][..], &["REGALLOC_CHECK=0"], &BY_DEFAULT] {
        let messages = scratch.run(with_options(small(scratch), options))?.stderr;
        ensure!(messages.is_empty(), "with {options:?} the compiler said:\n{messages}");
    }
    Ok(())
}

fn failure_replays(scratch: &Scratch) -> Result<()> {
    const CAUSE: &str = "impossible constraints";
    let build =
        scratch.in_clang(clang(&program("impossible.cpp"), NATIVE).args(["-O2", "-g", "-c"]));
    let words = ["impossible.cpp:", "error", "`too_greedy`", CAUSE, "INLINEASM", "REGALLOC_SAVE"];
    refuses(scratch, build.clone(), &[], &words)?;
    refuses(scratch, build.clone(), &["REGALLOC_SAVE=/dev/null/x"], &[CAUSE, "cannot save"])?;
    refuses(scratch, build, &["REGALLOC_SAVE=saved"], &["saved as saved/too_greedy-"])?;

    let file =
        fs::read_dir(scratch.directory.join("saved"))?.next().context("nothing is saved")??;
    let text = fs::read_to_string(file.path())?;
    ensure!(text.contains("landing-pad)"), "the function has lost its landing pad");
    let (source, mut options) = (mir::Source::new(text), mir::Options::default());
    options.replay = true;
    let saved = mir::Module::new(&TARGET, &source, options)?.read(0)?;
    let outcome = Allocator::new(&TARGET).allocate(saved.function());
    has_all(&outcome.err().context("the replay succeeds")?.to_string(), &[CAUSE])
}

/// With one register hardly a function can be allocated, and LLVM's later passes meet them all.
fn refusals_are_survived(scratch: &Scratch) -> Result<()> {
    let programs = ["irreducible_loops.c", "jump_tables.c", "computed_goto.c"];
    let sources = programs.map(|name| shared("end_to_end/programs").join(name));
    for source in sources.into_iter().chain([program("throws.cpp")]) {
        for (platform, level) in platforms().zip(["-O2", "-O3", "-Oz"]) {
            let build = clang(&source, platform).args([level, "-g", "-c", "-ferror-limit=0"]);
            refuses(scratch, scratch.in_clang(build), &["REGALLOC_MAX_REGISTERS=1"], &["error"])?;
        }
    }
    Ok(())
}

fn another_version(scratch: &Scratch) -> Result<()> {
    let llc = Tool::new("llc-14").args(["-load", scratch.allocator, "/dev/null"]);
    refuses(scratch, llc, &[], &["is for LLVM 22, but this program uses", "libLLVM"])
}

fn bad_option(scratch: &Scratch) -> Result<()> {
    refuses(scratch, small(scratch), &["REGALLOC_CHECK=no"], &["REGALLOC_CHECK must be 0 or 1"])?;
    let flag = small(scratch).args(["-mllvm", "-regalloc-max-registers=few"]);
    refuses(scratch, flag, &BY_DEFAULT, &["-regalloc-max-registers must be from 1"])
}

fn bypasses(scratch: &Scratch) -> Result<()> {
    let with = |flags: &[&str]| small(scratch).args(flags);
    says(scratch, with(&["-O0"]), &[REPORT], &["allocated 0 of 3", "-O0 is left to LLVM"])?;
    let basic = with(&["-Werror", "-mllvm", "-regalloc=basic"]);
    says(scratch, basic.clone(), &BY_DEFAULT, &["allocated 0 of 3", "no greedy allocator"])?;
    refuses(scratch, basic, &[], &["no greedy allocator"])?;
    let embedding = clang(&program("variables.c"), NATIVE).args(["-O2", "-c", "-fembed-bitcode"]);
    says(
        scratch,
        embedding.arg(format!("-fplugin={}", scratch.allocator)),
        &[],
        &["nothing is allocated", "-Xclang"],
    )?;
    scratch.allocate_all(with(&["-save-temps"]))?;
    fs::write(scratch.directory.join("flags"), "-flto=thin")?;
    for flag in ["-flto", "@flags"] {
        says(
            scratch,
            with(&[flag]),
            &[],
            &["warning", "nothing is allocated", "regalloc-llvm lto"],
        )?;
    }
    scratch.allocate_all(with(&["-flto", "-fno-lto"])).map(drop)
}
