//! Builds and runs `probe.cpp`, and holds its answers.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use regalloc_core::tables::Target;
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
}

#[derive(Clone, Deserialize)]
pub struct Opcode {
    pub operands: Vec<Operand>,
    pub implicit_defs: Vec<String>,
    pub implicit_uses: Vec<String>,
    pub terminator: bool,
    pub barrier: bool,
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
    ask(["machine", triple(target), cpu, features], &opcode_names(target))
}

/// Asks about everything but opcodes.
pub fn registers(target: &Target, cpu: &str) -> Machine {
    ask(["machine", triple(target), cpu, ""], "")
}

/// Asks only about the opcodes that `target` describes, and not about their rewrites.
pub fn opcodes(target: &Target, cpu: &str, features: &str) -> BTreeMap<String, Opcode> {
    ask(["opcodes", triple(target), cpu, features], &opcode_names(target))
}

fn opcode_names(target: &Target) -> String {
    target.opcodes.iter().map(|opcode| opcode.name).collect::<Vec<_>>().join("\n")
}

/// Asks about each function of a MIR file.
pub fn functions(target: &Target, mir: &str) -> BTreeMap<String, Function> {
    ask(["functions", triple(target), target.policy.default_cpu, ""], mir)
}

fn triple(target: &Target) -> &'static str {
    target.llvm.as_ref().expect("a target that LLVM has").triple
}

fn ask<T: DeserializeOwned>(arguments: [&str; 4], input: &str) -> T {
    static PROBE: LazyLock<PathBuf> = LazyLock::new(build);
    serde_json::from_str(&filter(Command::new(&*PROBE).args(arguments), input)).unwrap()
}

/// What a program prints, given `input`.
pub fn filter(command: &mut Command, input: &str) -> String {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_bytes()).unwrap();
    stdin.rewind().unwrap();
    output(command.stdin(stdin))
}

fn build() -> PathBuf {
    let config = |flag| output(Command::new("llvm-config-22").arg(flag)).trim().to_owned();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/llvm_tables/probe.cpp");
    let binary = Path::new(env!("CARGO_TARGET_TMPDIR")).join("llvm-probe");
    output(
        Command::new("clang++-22")
            .args(["-std=c++17", "-fno-rtti", "-Wall", "-Wextra", "-Werror"])
            .args(["-isystem", &config("--includedir")])
            .arg(source)
            .args(["-L", &config("--libdir"), "-lLLVM-22", "-o"])
            .arg(&binary),
    );
    binary
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| {
        panic!("cannot run {command:?}: {error}; install clang-22 and llvm-22-dev")
    });
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
