//! What the probe prints.

#![expect(missing_docs, reason = "most fields are LLVM's own, under its names")]

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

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
    /// Only those that were asked about.
    pub opcodes: BTreeMap<String, Opcode>,
    /// An unconditional jump.
    pub jump: Option<Vec<Code>>,
    pub big_endian: bool,
}

impl Machine {
    /// The registers that the subtarget's own classes have, and never allocate. It need not reserve them.
    pub fn shunned(&self) -> BTreeSet<&str> {
        let names = |list: fn(&Class) -> &Vec<String>| {
            BTreeSet::from_iter(
                self.classes.values().filter(|it| it.legal).flat_map(list).map(String::as_str),
            )
        };
        &names(|it| &it.members) - &names(|it| &it.order)
    }
}

#[derive(Clone, Deserialize)]
pub struct Register {
    /// Two registers overlap if they share one of these.
    pub units: Vec<u32>,
    /// The register at each sub-register index.
    pub parts: BTreeMap<String, String>,
    pub constant: bool,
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
    /// The subtarget keeps values of some type in it.
    pub legal: bool,
    pub holds_pointers: bool,
    pub spill_bytes: usize,
    pub spill_align: usize,
    /// The members that greedy would choose from, best first.
    #[serde(default)]
    pub order: Vec<String>,
    /// What spills it and what reloads it, if it was asked about, unless the back end cannot say.
    pub slot_code: Option<[Vec<Code>; 2]>,
}

/// An instruction that the back end has written.
#[derive(Clone, Deserialize)]
pub struct Code {
    pub opcode: String,
    /// As a template spells them, and `?` where it cannot.
    pub arguments: Vec<String>,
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
    pub stores: bool,
    pub returns: bool,
    /// It costs no more than a move.
    pub cheap: bool,
    /// It may not be repeated.
    pub unique: bool,
    /// Every machine has it.
    pub generic: bool,
    /// The back end crashed when it was asked for the other forms.
    #[serde(default)]
    pub crashed: bool,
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
    /// A def that an instance may lack.
    pub optional: bool,
    pub predicate: bool,
    pub immediate: bool,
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
