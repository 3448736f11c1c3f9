//! Small programs that each hold one awkward feature under register pressure.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use regalloc_harness::{Case, Platform, Scratch, Tool, llvm};

use crate::rig::{NATIVE, Rig, clang, code, is_native, platforms, program, shared};

const LEVELS: [&str; 4] = ["O1", "O2", "O3", "Os"];

/// Of the end-to-end tests' programs, those for every machine.
pub const PORTABLE: [&str; 15] = [
    "computed_goto",
    "debug_info",
    "frames",
    "irreducible_loops",
    "jump_tables",
    "large_frames",
    "local_block",
    "long_double",
    "setjmp",
    "shared_jump_table",
    "stack_arguments",
    "tail_calls",
    "thread_locals",
    "varargs",
    "wide_integers",
];

/// And by the start of a machine's name, its own.
const OWN: [(&str, &str); 8] = [
    ("x86", "asm_goto"),
    ("x86", "byte_division"),
    ("x86", "calling_conventions"),
    ("x86", "inline_asm"),
    ("aarch64", "aarch64_asm"),
    ("aarch64", "calling_conventions"),
    ("aarch64", "neon_lists"),
    ("riscv64", "riscv64_asm"),
];

const SAMPLE: [&str; 7] = [
    "asm_goto::x86-64::O2",
    "computed_goto::x86-64::O3",
    "inline_asm::x86-64::O1",
    "jump_tables::x86-64::Os",
    "stack_arguments::x86-64::O2",
    "aarch64_asm::aarch64::O2",
    "frames::riscv64::O2",
];

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        Case::new("features::a_slot_is_read_between_pushed_arguments", pushes_a_slot),
        Case::new("features::a_profile_decides_what_is_spilled", follows_the_profile),
        Case::new("features::the_linker_allocates_for_lto", |it| allocates_in_lld(it, "-flto")),
        Case::new("features::the_linker_allocates_for_thin_lto", |it| {
            allocates_in_lld(it, "-flto=thin")
        }),
    ];
    for platform in platforms() {
        let own = OWN.iter().filter(|(machine, _)| platform.to_string().starts_with(machine));
        for feature in PORTABLE.into_iter().chain(own.map(|&(_, feature)| feature)) {
            // Greedy miscompiles this one at some levels: it copies an output only after the jump.
            let reference = if feature == "asm_goto" { "-O0" } else { "-O2" };
            let source = shared(&format!("end_to_end/programs/{feature}.c"));
            for level in LEVELS.into_iter().filter(|&it| it == "O2" || is_native(platform)) {
                let (name, source) = (format!("{feature}::{platform}::{level}"), source.clone());
                let test = move |it: &Scratch| behaves(it, &source, platform, level, reference);
                let in_sample = SAMPLE.contains(&name.as_str());
                cases.push(Case::new(format!("features::{name}"), test).in_sample_if(in_sample));
            }
        }
    }
    cases
}

/// A program prints what it does without the plug-in, and `-g` changes none of its code.
pub fn behaves(
    scratch: &Scratch,
    source: &Path,
    platform: Platform,
    level: &str,
    reference_level: &str,
) -> Result<()> {
    let build = clang(source, platform).args(["-lm", "-o", "program"]);
    scratch.run(build.clone().arg(reference_level))?;
    let reference = scratch.output(platform)?.stdout;

    let ours = scratch.in_clang(build).arg(format!("-{level}"));
    scratch.allocate_all(ours.clone())?;
    scratch.output(platform)?.expect(&reference)?;
    let plain = code(scratch, "program")?;
    let debug = ours.clone().arg("-g");
    scratch.allocate_all(debug.clone())?;
    // When a far slot needs a register, LLVM's search for one counts debug instructions too.
    let differs_later = || {
        let same = before_frame_lowering(scratch, ours)? == before_frame_lowering(scratch, debug)?;
        anyhow::Ok(same && !is_native(platform))
    };
    ensure!(code(scratch, "program")? == plain || differs_later()?, "-g changes the code");
    Ok(())
}

/// The instructions, without debug information and comments.
fn before_frame_lowering(scratch: &Scratch, clang: Tool) -> Result<Vec<String>> {
    let listing = scratch.run(clang.args(["-mllvm", "-print-before=prologepilog"]))?.stderr;
    ensure!(listing.contains("Machine code for function"), "clang printed no listing");
    let bare = |line: &str| {
        let notes = [" debug-location", " ::", ";"].into_iter().filter_map(|it| line.find(it));
        line[..notes.min().unwrap_or(line.len())].trim_end_matches([',', ' ']).to_owned()
    };
    Ok(listing.lines().filter(|line| !line.contains("DBG_")).map(bare).collect())
}

fn assembly(scratch: &Scratch, clang: Tool) -> Result<String> {
    scratch.allocate_all(scratch.in_clang(clang.args(["-O2", "-S", "-o", "program.s"])))?;
    scratch.read("program.s")
}

/// Each push moves the stack pointer, and so the offsets of all slots.
fn pushes_a_slot(scratch: &Scratch) -> Result<()> {
    let source = &program("pushed_arguments.c");
    behaves(scratch, source, NATIVE, "O2", "-O2")?;
    let text = assembly(scratch, clang(source, NATIVE))?;
    let lines: Vec<_> = text.lines().filter(|line| !line.contains(".cfi_")).collect();
    let between = lines.windows(2).filter(|it| it[0].contains("pushq") && it[1].contains("Reload"));
    ensure!(between.count() >= 2, "too few slots are read after a push");
    Ok(())
}

fn follows_the_profile(scratch: &Scratch) -> Result<()> {
    let build = clang(&program("profiled.c"), NATIVE);
    let slot_accesses_when_trained_on = |arm: &str| -> Result<[usize; 2]> {
        let instrumented = build.clone().args(["-O2", "-fprofile-generate", "-o", "program"]);
        scratch.allocate_all(scratch.in_clang(instrumented))?;
        let run = Tool::new("env").args(["LLVM_PROFILE_FILE=raw", "./program", arm]);
        scratch.run(run)?;
        scratch.run(llvm::tool("llvm-profdata").args(["merge", "raw", "-o", "profile"]))?;
        let text = assembly(scratch, build.clone().arg("-fprofile-use=profile"))?;
        let accesses = |arm| {
            let rest = text.split_once(&format!("begin {arm}")).context("an arm is gone")?.1;
            let code = rest.split_once(&format!("end {arm}")).context("an arm is torn")?.0;
            anyhow::Ok(code.matches("(%rsp)").count())
        };
        Ok([accesses("left")?, accesses("right")?])
    };
    let trained = [slot_accesses_when_trained_on("left")?, slot_accesses_when_trained_on("right")?];
    ensure!(
        matches!(trained, [[0, (1..)], [(1..), 0]]),
        "the arms access slots so often: {trained:?}"
    );
    Ok(())
}

fn allocates_in_lld(scratch: &Scratch, flag: &str) -> Result<()> {
    let build = clang(&shared("end_to_end/programs/jump_tables.c"), NATIVE);
    let build = build.args(["-O2", "-o", "program"]);
    scratch.run(build.clone())?;
    let reference = scratch.output(NATIVE)?.stdout;
    let plugin = format!("-Wl,--load-pass-plugin={}", scratch.allocator);
    scratch.allocate_all(build.args([flag, &plugin]))?;
    scratch.output(NATIVE)?.expect(&reference)
}
