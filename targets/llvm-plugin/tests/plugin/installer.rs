//! The program that installs the plug-in and prints its flags.

use std::fs;

use anyhow::{Context, Result, ensure};
use regalloc_harness::{Case, Scratch, Tool, llvm};

use crate::rig::{Rig, program, with_options};
use crate::verdicts::has_all;

pub const INSTALLER: &str = env!("CARGO_BIN_EXE_regalloc-llvm");

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("installer::its_flags_load_the_plugin", flags_work),
        Case::new("installer::an_option_suits_every_step_of_a_build", options_work),
        Case::new("installer::a_folder_that_will_not_do_is_refused", bad_folders),
    ]
}

/// What it prints for a host, having installed the library in the scratch directory.
pub fn flags(scratch: &Scratch, host: &str) -> Result<Vec<String>> {
    let home = format!("XDG_DATA_HOME={}", scratch.directory.display());
    let printed =
        scratch.run(with_options(Tool::new(INSTALLER).args(host.split(' ')), &[&home]))?;
    Ok(printed.stdout.split_whitespace().map(str::to_owned).collect())
}

fn flags_work(scratch: &Scratch) -> Result<()> {
    let clang = llvm::tool("clang").args(["-O2", "-S"]).arg(program("variables.c"));
    scratch.allocate_all(clang.clone().args(flags(scratch, "clang")?))?;
    scratch.run(clang.arg("-emit-llvm"))?;
    scratch.allocate_all(llvm::compile("variables.ll".as_ref()).args(flags(scratch, "llc")?))?;
    let installed = Vec::from_iter(fs::read_dir(scratch.directory.join("regalloc"))?.flatten());
    ensure!(installed.len() == 1, "the folder has {installed:?}");
    ensure!(flags(scratch, "path")? == [installed[0].path().display().to_string()]);
    Ok(())
}

fn options_work(scratch: &Scratch) -> Result<()> {
    for file in ["plain.s", "preprocessed.S"] {
        fs::write(scratch.directory.join(file), "nop\n")?;
    }
    let clang =
        llvm::tool("clang").args(["-O2", "-Werror"]).args(flags(scratch, "clang --set report=1")?);
    let source = clang.clone().arg(program("variables.c")).arg("-c");
    for compile in [source.clone(), source.arg("-save-temps")] {
        has_all(&scratch.run(compile)?.stderr, &["allocated 3 of 3"])?;
    }
    scratch.run(clang.clone().args(["-c", "plain.s", "preprocessed.S"]))?;
    scratch.run(clang.args(["-shared", "plain.o", "-o", "plain.so"])).map(drop)
}

fn bad_folders(scratch: &Scratch) -> Result<()> {
    for (folder, cause) in [("two words", "cannot hold the path"), ("/dev/null/x", "cannot write")]
    {
        let error = scratch.run(Tool::new(INSTALLER).args(["--into", folder])).err();
        has_all(&error.context("it succeeds")?.to_string(), &["exit status: 1", cause, "--into"])?;
    }
    Ok(())
}
