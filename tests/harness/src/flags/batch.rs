//! Combinations that are linked and run together, since starting a tool costs more than its work.

use std::collections::HashMap;
use std::fs;

use anyhow::{Context, Result, ensure};

use super::combination::{Combination, Settings};
use super::compiler::{Compiler, clang};
use super::target::Target;
use crate::{Scratch, Tool};

const RUNTIME: [(&str, &str); 2] = [
    ("program.h", include_str!("runtime/program.h")),
    ("driver.c", include_str!("runtime/driver.c")),
];

/// NEON traps in streaming mode, and pointers are signed with a hash that is quick to emulate.
const QEMU_AARCH64: &str = "QEMU_CPU=max,sme_fa64=off,pauth-impdef=on";

/// What the driver printed for each seed.
type Outputs = HashMap<u64, String>;

pub struct Batch<'a> {
    scratch: &'a Scratch,
    /// They have one target and one runtime.
    combinations: &'a [Combination],
    reference: Outputs,
}

impl<'a> Batch<'a> {
    /// Writes the sources, and finds what they must print: what they do when stock clang builds
    /// them without optimisation or flags, which takes just one compilation for them all.
    pub fn new(scratch: &'a Scratch, combinations: &'a [Combination]) -> Result<Self> {
        let write = |file: &str, text: &str| fs::write(scratch.directory.join(file), text);
        RUNTIME.iter().try_for_each(|(file, text)| write(file, text))?;
        combinations.iter().try_for_each(|it| write(&it.source_file(), &it.source))?;
        let runnable = combinations.iter().filter(|it| it.settings.runs_here());
        let includes: String =
            runnable.map(|it| format!("#include \"{}\"\n", it.source_file())).collect();
        write("reference.c", &includes)?;

        let mut batch = Self { scratch, combinations, reference: Outputs::new() };
        if !includes.is_empty() {
            let clang = clang(batch.settings().target.baseline());
            scratch.run(clang.clone().args(["-O1", "driver.c"]))?;
            scratch.run(clang.args(["-O0", "-DREFERENCE", "reference.c"]))?;
            batch.reference = batch.execute(&["reference.o".into()])?;
        }
        Ok(batch)
    }

    /// Whether each combination, built by `compiler`, does what the reference does. The outer error
    /// is one that cannot be laid to any one of them.
    pub fn compare(&self, compiler: Compiler) -> Result<Vec<Result<()>>> {
        let built: Vec<_> =
            self.combinations.iter().map(|it| (it, compiler.compile(self.scratch, it))).collect();
        let runnable = built.iter().filter(|(it, built)| built.is_ok() && it.settings.runs_here());
        let objects: Vec<_> = runnable.map(|(it, _)| compiler.object(it)).collect();
        let outputs = if objects.is_empty() { Outputs::new() } else { self.execute(&objects)? };
        let results = built.into_iter().map(|(it, built)| built.and(self.check(it, &outputs)));
        Ok(results.collect())
    }

    /// The commands that build and run one combination in this directory.
    pub fn commands(&self, compiler: Compiler, combination: &Combination) -> [Tool; 3] {
        [compiler.command(combination), self.link(&[compiler.object(combination)]), self.program()]
    }

    fn check(&self, combination: &Combination, outputs: &Outputs) -> Result<()> {
        if !combination.settings.runs_here() {
            return Ok(());
        }
        let wanted = self.reference.get(&combination.seed).context("the reference is silent")?;
        ensure!(wanted.starts_with("hash"), "the reference ends with {wanted}");
        let got = outputs.get(&combination.seed).context("the program is silent")?;
        ensure!(got == wanted, "the program ends with {got}, and not {wanted}");
        Ok(())
    }

    fn execute(&self, objects: &[String]) -> Result<Outputs> {
        self.scratch.run(self.link(objects))?;
        let printed = self.scratch.run(self.program())?.stdout;
        let lines = printed.lines().filter_map(|line| line.split_once(' '));
        lines.map(|(seed, ending)| Ok((seed.parse()?, ending.into()))).collect()
    }

    fn link(&self, objects: &[String]) -> Tool {
        let link = self.settings().target.baseline().link("driver.o");
        link.args(objects).arg("-no-pie").args(self.settings().runtime())
    }

    fn program(&self) -> Tool {
        let target = self.settings().target;
        let program = target.baseline().program();
        match target {
            Target::AArch64 => program.under(Tool::new("env").arg(QEMU_AARCH64)),
            Target::X86_64 | Target::RiscV64 => program,
        }
    }

    fn settings(&self) -> &Settings {
        &self.combinations[0].settings
    }
}
