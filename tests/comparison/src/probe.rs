//! Builds and runs `probe.cpp`, and holds its answers.

#![expect(missing_docs, reason = "most fields are LLVM's own, under its names")]

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use regalloc_core::tables::{OpcodeInfo, Target};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// LLVM's view of one subtarget.
#[derive(Clone, Default, Deserialize)]
pub struct Machine {
    pub registers: BTreeMap<String, Register>,
    pub sub_registers: BTreeMap<String, SubRegister>,
    pub classes: BTreeMap<String, Class>,
    /// What each mask preserves.
    pub masks: BTreeMap<String, Vec<String>>,
    /// The features of each processor.
    pub processors: BTreeMap<String, Vec<String>>,
    /// How many opcodes the back end has, for all of its subtargets.
    pub opcode_count: usize,
    /// Only those that the description names.
    pub opcodes: BTreeMap<String, Opcode>,
}

#[derive(Clone, Deserialize)]
pub struct Register {
    /// Two registers overlap if they share one of these.
    pub units: Vec<u32>,
    /// The register at each sub-register index.
    pub parts: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize)]
pub struct SubRegister {
    pub offset_bits: usize,
    pub bits: usize,
}

#[derive(Clone, Deserialize)]
pub struct Class {
    pub members: Vec<String>,
    pub allocatable: bool,
    pub spill_bytes: usize,
    /// The opcodes that spill and reload it, for a class that a slot form names.
    pub slot_opcodes: Option<[String; 2]>,
}

#[derive(Clone, Deserialize)]
pub struct Opcode {
    pub operands: Vec<Operand>,
    pub implicit_defs: Vec<String>,
    pub implicit_uses: Vec<String>,
    pub terminator: bool,
    pub barrier: bool,
    pub call: bool,
    pub variadic: bool,
    pub rematerializable: bool,
    pub loads: bool,
    /// It stores nothing, and has no effect that its operands do not show.
    pub pure: bool,
    /// A sample, for a real instruction with an address.
    pub assembly: String,
    /// What it becomes for each pair of uses that may change places.
    pub commuted: Vec<Rewrite>,
    /// The three-address forms of the instances whose numbers are 1, 2 and 3.
    pub untied: Vec<Option<Rewrite>>,
}

#[derive(Clone, Deserialize)]
pub struct Operand {
    pub def: bool,
    pub early: bool,
    pub tied_to: Option<u8>,
    pub class: Option<String>,
    /// Those of a tied pair are listed with the def.
    #[serde(default)]
    pub folds: Vec<Fold>,
}

#[derive(Clone, Deserialize)]
pub struct Fold {
    pub opcode: String,
    pub align: u8,
    pub operands: Vec<Origin>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
pub struct Rewrite {
    pub opcode: String,
    pub operands: Vec<Origin>,
}

/// What an operand of a rewritten instruction is. Unless said otherwise, every number of the
/// original is 1.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Slot,
    Number(i64),
    Operand(u8),
    Absent,
}

/// LLVM's view of one function.
#[derive(Deserialize)]
pub struct Function {
    pub reserved: Vec<String>,
    pub callee_saved: Vec<String>,
    pub features: Vec<String>,
}

/// Asks about a subtarget, and about every opcode that `target` describes.
pub fn machine(target: &Target, cpu: &str, features: &str) -> Machine {
    try_machine(target, cpu, features).unwrap()
}

pub(crate) fn try_machine(target: &Target, cpu: &str, features: &str) -> Result<Machine> {
    let forms = target.modes.iter().flat_map(|mode| mode.spills);
    let classes: Vec<_> = forms.map(|form| target.classes[form.class].name).collect();
    let names = format!("{}\n{}", opcode_names(target), classes.join("\n"));
    ask("machine", target, cpu, features, &names)
}

/// Asks about everything but opcodes.
pub fn registers(target: &Target, cpu: &str) -> Machine {
    ask("machine", target, cpu, "", "").unwrap()
}

/// Asks only about the opcodes that `target` describes, and not about their rewrites.
pub fn opcodes(target: &Target, cpu: &str, features: &str) -> BTreeMap<String, Opcode> {
    ask("opcodes", target, cpu, features, &opcode_names(target)).unwrap()
}

fn opcode_names(target: &Target) -> String {
    let line = |opcode: &OpcodeInfo| format!("{} {}", opcode.name, number_for_folds(opcode));
    target.opcodes.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Every number of the instance whose folds are tried: 1, unless a fold's guard asks for another.
pub(crate) fn number_for_folds(opcode: &OpcodeInfo) -> i64 {
    let guard = opcode.folds.iter().find_map(|fold| fold.when);
    guard.map_or(1, |guard| guard.min.max(guard.max.min(1)))
}

/// Asks about each function of a MIR file.
pub(crate) fn functions(target: &Target, mir: &str) -> Result<BTreeMap<String, Function>> {
    let triple = mir.split_once("target triple = \"").and_then(|(_, rest)| rest.split('"').next());
    let triple = triple.map_or_else(|| triple_of(target), Ok)?;
    run(["functions", triple, target.policy.default_cpu, &all_features(target, "")], mir)
}

/// The features that the description gives llc, and then `more`.
pub(crate) fn all_features(target: &Target, more: &str) -> String {
    let flags = target.llvm.iter().flat_map(|llvm| llvm.llc_flags);
    let lists = flags.filter_map(|flag| flag.strip_prefix("-mattr=")).chain([more]);
    lists.filter(|list| !list.is_empty()).collect::<Vec<_>>().join(",")
}

fn ask<T: DeserializeOwned>(
    question: &str,
    target: &Target,
    cpu: &str,
    features: &str,
    input: &str,
) -> Result<T> {
    run([question, triple_of(target)?, cpu, &all_features(target, features)], input)
}

fn triple_of(target: &Target) -> Result<&'static str> {
    Ok(target.llvm.as_ref().context("the description has no [llvm] section")?.triple)
}

fn run<T: DeserializeOwned>(arguments: [&str; 4], input: &str) -> Result<T> {
    Ok(serde_json::from_str(&output(Command::new(built()?).args(arguments), input)?)?)
}

/// What a program prints, given `input`.
pub fn filter(command: &mut Command, input: &str) -> String {
    output(command, input).unwrap()
}

/// The probe's executable, which is kept beside the running one under a hash of its source.
fn built() -> Result<PathBuf> {
    const SOURCE: &str = include_str!("probe.cpp");
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(SOURCE);
    let binary = env::current_exe()?.with_file_name(format!("llvm-probe-{hash:x}"));
    let lock = fs::File::create(binary.with_extension("lock"))?;
    lock.lock()?;
    if !binary.exists() {
        let config = |flag| output(Command::new("llvm-config-22").arg(flag), "");
        let mut clang = Command::new("clang++-22");
        clang.args(["-std=c++17", "-fno-rtti", "-Wall", "-Wextra", "-Werror", "-x", "c++", "-"]);
        clang.args(["-isystem", config("--includedir")?.trim()]);
        clang.args(["-L", config("--libdir")?.trim(), "-lLLVM-22", "-o"]);
        let partial = binary.with_extension("partial");
        output(clang.arg(&partial), SOURCE)?;
        fs::rename(partial, &binary)?;
    }
    Ok(binary)
}

fn output(command: &mut Command, input: &str) -> Result<String> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let output = (command.stdin(stdin).output())
        .with_context(|| format!("cannot run {command:?}; install clang-22 and llvm-22-dev"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed ({})\n{complaint}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
