//! Asks LLVM about a machine, by a small program that is built on first use.

mod answers;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::de::DeserializeOwned;

use super::cache::Cached;
use super::failure::{Blame, Failure};
use super::tool::{self, Tool};
use crate::tables::{OpcodeInfo, Target};
pub use answers::*;

const PROBE: Cached = Cached {
    name: "probe",
    what: "the program that asks LLVM",
    source: &[
        ("probe.cpp", include_str!("cpp/probe.cpp")),
        ("opcodes.h", include_str!("cpp/opcodes.h")),
        ("registers.h", include_str!("cpp/registers.h")),
        ("subject.h", include_str!("cpp/subject.h")),
    ],
    arguments: &["probe.cpp"],
};

/// A subtarget of an installed LLVM.
#[derive(Clone)]
pub struct Probe {
    program: PathBuf,
    /// Its triple.
    pub triple: String,
    /// Its processor.
    pub cpu: String,
    /// Its features, as `-mattr` takes them.
    pub features: String,
}

impl Probe {
    /// `folder` has LLVM's programs, unless they are on the search path.
    pub fn new(folder: Option<&Path>, [triple, cpu, features]: [&str; 3]) -> Result<Self, Failure> {
        let program = PROBE.built(&Tool::find("clang", "clang", folder)?, folder)?;
        Ok(Self { program, triple: triple.into(), cpu: cpu.into(), features: features.into() })
    }

    /// With a target's triple, and the features that it gives llc ahead of `more`.
    pub fn of(
        target: &Target,
        folder: Option<&Path>,
        cpu: &str,
        more: &str,
    ) -> Result<Self, Failure> {
        let unknown =
            || Failure::new(Blame::Usage, format!("LLVM has no back end for {}", target.name));
        let llvm = target.llvm.as_ref().ok_or_else(unknown)?;
        let lists = llvm.llc_flags.iter().filter_map(|flag| flag.strip_prefix("-mattr="));
        let lists = Vec::from_iter(lists.chain([more]).filter(|list| !list.is_empty()));
        Self::new(folder, [llvm.triple, cpu, &lists.join(",")])
    }

    /// Asks about the registers, and about every opcode and slot form that `target` describes.
    pub fn machine(&self, target: &Target) -> Result<Machine, Failure> {
        let forms = target.modes.iter().flat_map(|mode| mode.spills);
        let classes = Vec::from_iter(forms.map(|form| target.classes[form.class].name));
        self.ask("machine", &format!("{}\n{}", opcode_names(target), classes.join("\n")))
    }

    /// Asks about everything but opcodes.
    pub fn registers(&self) -> Result<Machine, Failure> {
        self.ask("machine", "")
    }

    /// Asks about every class and opcode, but not about rewrites.
    pub fn everything(&self) -> Result<Machine, Failure> {
        self.ask("draft", "*")
    }

    /// Asks only about the opcodes that `target` describes, and not about their rewrites.
    pub fn opcodes(&self, target: &Target) -> Result<BTreeMap<String, Opcode>, Failure> {
        self.ask("opcodes", &opcode_names(target))
    }

    /// Asks about each function of a MIR file, whose own triple counts if it has one.
    pub fn functions(&self, mir: &str) -> Result<BTreeMap<String, Function>, Failure> {
        let own = mir.split_once("target triple = \"").and_then(|(_, rest)| rest.split('"').next());
        Self { triple: own.unwrap_or(&self.triple).into(), ..self.clone() }.ask("functions", mir)
    }

    fn ask<T: DeserializeOwned>(&self, question: &str, input: &str) -> Result<T, Failure> {
        let mut command = Command::new(&self.program);
        command.args([question, &self.triple, &self.cpu, &self.features]);
        let problem = |cause| Failure::new(Blame::Input, format!("cannot ask LLVM: {cause}"));
        let answer = tool::filter(&mut command, input).map_err(problem)?;
        serde_json::from_str(&answer).map_err(|error| problem(error.to_string()))
    }
}

fn opcode_names(target: &Target) -> String {
    let line = |opcode: &OpcodeInfo| format!("{} {}", opcode.name, number_for_folds(opcode));
    Vec::from_iter(target.opcodes.iter().map(line)).join("\n")
}

/// Every number of the instance whose folds are tried: 1, unless a fold's guard asks for another.
pub(super) fn number_for_folds(opcode: &OpcodeInfo) -> i64 {
    let guard = opcode.folds.iter().find_map(|fold| fold.when);
    guard.map_or(1, |guard| guard.min.max(guard.max.min(1)))
}
