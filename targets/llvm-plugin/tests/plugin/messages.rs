//! Whenever we do not allocate a function, the user is told.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use regalloc_core::{Allocator, mir};
use regalloc_harness::{Case, Scratch, Tool, llvm};
use regalloc_targets::x86_64::TARGET;

use crate::rig::{NATIVE, Rig, clang, platforms, program, shared, with_options};

const REPORT: &str = "REGALLOC_REPORT=1";
const FALLBACK: &str = "REGALLOC_FALLBACK=1";

pub fn cases() -> Vec<Case> {
    let case =
        |name, test: fn(&Scratch) -> Result<()>| Case::new(format!("messages::{name}"), test);
    vec![
        case("success_is_silent", success_is_silent),
        case("a_failure_names_its_cause_and_replays", failure_replays),
        case("no_refusal_crashes_the_host", refusals_are_survived),
        case("falling_back_is_asked_for_and_warns", falling_back_warns),
        case("an_undescribed_opcode_warns", undescribed_opcode_warns),
        case("another_triple_is_an_error", another_triple),
        case("another_version_is_refused", another_version),
        case("a_bad_option_is_refused", bad_option),
        case("what_bypasses_us_is_reported", bypasses),
    ]
}

fn has_all(messages: &str, words: &[&str]) -> Result<()> {
    ensure!(
        words.iter().all(|word| messages.contains(word)),
        "not all of {words:?} in:\n{messages}"
    );
    Ok(())
}

/// The command succeeds, and says these things.
fn says(scratch: &Scratch, tool: Tool, options: &[&str], words: &[&str]) -> Result<()> {
    has_all(&scratch.run(with_options(tool, options))?.stderr, words)
}

/// The command ends with an ordinary error that says these things, and leaves no output.
fn refuses(scratch: &Scratch, tool: Tool, options: &[&str], words: &[&str]) -> Result<()> {
    let Err(error) = scratch.run(with_options(tool.args(["-o", "refused"]), options)) else {
        bail!("the command succeeded");
    };
    let (command, messages) = error
        .to_string()
        .split_once('\n')
        .map(|(a, b)| (a.to_owned(), b.to_owned()))
        .context("no message")?;
    ensure!(
        command.ends_with("(exit status: 1)")
            && !messages.contains("signal")
            && !messages.contains("Stack dump"),
        "{error}"
    );
    ensure!(!scratch.directory.join("refused").exists(), "the command left output");
    has_all(&messages, words)
}

fn small(scratch: &Scratch) -> Tool {
    scratch.in_clang(clang(&program("variables.c"), NATIVE).args(["-O2", "-c"]))
}

fn success_is_silent(scratch: &Scratch) -> Result<()> {
    for options in [&[][..], &["REGALLOC_CHECK=0"], &[FALLBACK]] {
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

fn falling_back_warns(scratch: &Scratch) -> Result<()> {
    let llc = scratch.in_llc(llvm::compile(&program("stack_map.ll")).arg("-filetype=obj"));
    let cause = ["`mapped`", "stack maps are not supported"];
    refuses(scratch, llc.clone(), &[], &[&cause[..], &["REGALLOC_FALLBACK"]].concat())?;
    let warning = [&cause[..], &["warning", "greedy", "allocated 1 of 2 functions"]].concat();
    says(scratch, llc.args(["-o", "program.o"]), &[FALLBACK, REPORT], &warning)?;
    scratch.run(llvm::link("program.o").arg("-Wl,-z,notext"))?;
    scratch.output(NATIVE).map(drop)
}

fn undescribed_opcode_warns(scratch: &Scratch) -> Result<()> {
    let source = "unsigned f(unsigned x) { return __builtin_ia32_bextri_u32(x, 0x0404); }";
    fs::write(scratch.directory.join("rare.c"), source)?;
    let build = scratch.in_clang(llvm::tool("clang").args(["-O2", "-mtbm", "-c", "rare.c"]));
    says(scratch, build, &[REPORT], &["warning", "lacks `BEXTRI32ri`", "allocated 1 of 1"])
}

fn another_triple(scratch: &Scratch) -> Result<()> {
    let build = small(scratch).arg("--target=i686-linux-gnu");
    refuses(scratch, build.clone(), &[], &["no description for i686", "REGALLOC_FALLBACK"])?;
    says(scratch, build, &[FALLBACK, REPORT], &["warning", "i686", "allocated 0 of 3"])
}

fn another_version(scratch: &Scratch) -> Result<()> {
    let llc = Tool::new("llc-14").args(["-load", scratch.allocator, "/dev/null"]);
    refuses(scratch, llc, &[], &["is for LLVM 22, but this program uses", "libLLVM"])
}

fn bad_option(scratch: &Scratch) -> Result<()> {
    refuses(scratch, small(scratch), &["REGALLOC_CHECK=no"], &["REGALLOC_CHECK must be 0 or 1"])
}

fn bypasses(scratch: &Scratch) -> Result<()> {
    let with = |flags: &[&str]| small(scratch).args(flags);
    says(scratch, with(&["-O0"]), &[REPORT], &["allocated 0 of 3", "-O0 is left to LLVM"])?;
    says(scratch, with(&["-mllvm", "-regalloc=basic"]), &[], &["warning", "nothing is allocated"])?;
    fs::write(scratch.directory.join("flags"), "-flto=thin")?;
    for flag in ["-flto", "@flags"] {
        says(
            scratch,
            with(&[flag]),
            &[],
            &["warning", "nothing is allocated", "--load-pass-plugin"],
        )?;
    }
    scratch.allocate_all(with(&["-flto", "-fno-lto"])).map(drop)
}
