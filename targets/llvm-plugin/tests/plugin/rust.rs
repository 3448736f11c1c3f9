//! Rust programs, by the documented route through cargo and with the plug-in in rustc itself.

use std::fs;

use anyhow::{Context, Result, ensure};
use regalloc_harness::{Case, Scratch, Tool};

use crate::installer::INSTALLER;
use crate::rig::{NATIVE, Rig, program, with_options};

const MANUAL: &str = include_str!("../../../../docs/plugin.md");
const MANIFEST: &str = "[package]\nname = 'program'\nedition = '2024'\n[workspace]\n";

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("rust::the_documented_command_builds_a_project", documented_command),
        Case::new("rust::rustc_survives_loading_it", in_rustc),
    ]
}

fn documented_command(scratch: &Scratch) -> Result<()> {
    let line = MANUAL.lines().find(|line| line.trim_start().starts_with("RUSTFLAGS="));
    let installer = format!("$({INSTALLER} --into .");
    let line =
        line.context("the manual has no such command")?.replace("$(regalloc-llvm", &installer);
    fs::create_dir(scratch.directory.join("src"))?;
    fs::write(scratch.directory.join("Cargo.toml"), MANIFEST)?;
    fs::copy(program("probes.rs"), scratch.directory.join("src/main.rs"))?;
    let build = with_options(Tool::new("sh").args(["-c", &line]), &["-u", "CARGO_TARGET_DIR"]);

    // Nothing else would mind this option.
    let starved = scratch.run(with_options(build.clone(), &["REGALLOC_MAX_REGISTERS=1"])).err();
    ensure!(starved.is_some_and(|it| it.to_string().contains("regalloc:")), "LLVM allocates");
    scratch.run(build)?;
    scratch.run(Tool::new("target/release/program"))?.expect("[8, 7, 6, 5, 4, 3, 2, 1]\n")
}

/// A fault here would depend on the timing of rustc's threads, so there are several tries.
fn in_rustc(scratch: &Scratch) -> Result<()> {
    let rustc = Tool::new("rustc").arg(format!("-Zllvm-plugins={}", scratch.allocator));
    let rustc = rustc.args(["-O", "--edition=2024", "-o", "program"]).arg(program("in_rustc.rs"));
    let rustc = with_options(rustc, &["RUSTC_BOOTSTRAP=1", "REGALLOC_REPORT=1"]);
    for _ in 0..4 {
        let report = scratch.run(rustc.clone())?.stderr;
        ensure!(report.lines().any(|it| !it.contains("allocated 0 ")), "LLVM allocates:\n{report}");
    }
    scratch.output(NATIVE)?.expect("drop 1\n(0, 13986) true\n")
}
