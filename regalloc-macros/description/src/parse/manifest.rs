//! `target.toml` as it is written. Strings keep their places; none is interpreted here.

use std::num::NonZeroU8;

use std::hash::{Hash, Hasher};

use indexmap::IndexMap;

use serde::{Deserialize, Deserializer};
use toml::Spanned;

use crate::source::{Span, Word};

impl<'de> Deserialize<'de> for Word {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Spanned::<String>::deserialize(deserializer)?;
        let span = Span::in_manifest(text.span());
        Ok(Self::new(text.into_inner(), span))
    }
}

/// A key of a table.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Key(pub Word);

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.0.text == other.0.text
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.text.hash(state);
    }
}

/// A table, in the order of the file.
pub type Table<T> = IndexMap<Key, T>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    #[serde(rename = "version")]
    _version: i64,
    pub name: Word,
    pub rules: Vec<Word>,
    #[serde(rename = "bank")]
    pub banks: Vec<Bank>,
    #[serde(default)]
    pub sub_registers: Table<SubRegister>,
    pub classes: Table<Word>,
    #[serde(default)]
    pub inferred: Inferred,
    #[serde(default, rename = "family")]
    pub families: Vec<Family>,
    #[serde(default)]
    pub masks: Table<Word>,
    #[serde(rename = "mode")]
    pub modes: Vec<Mode>,
    pub forms: Forms,
    #[serde(default)]
    pub costs: Costs,
    #[serde(default)]
    pub policy: Policy,
    pub llvm: Option<HandOff>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bank {
    pub name: Word,
    pub bytes: u8,
    pub units: Word,
    pub order: Option<Word>,
    pub compact: Option<Word>,
    pub constant: Option<Word>,
    pub flags: Option<Word>,
    pub mask: Option<Word>,
    pub scalable: Option<Scalable>,
    #[serde(default)]
    pub views: Vec<View>,
    #[serde(default)]
    pub tuples: Vec<Spanned<Tuples>>,
    pub lane_index: Option<Word>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scalable {
    pub bytes: NonZeroU8,
    pub by: Option<Word>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct View {
    pub names: Word,
    #[serde(default)]
    pub offset: u8,
    pub bytes: u8,
    pub index: Option<Word>,
    #[serde(default)]
    pub clears: bool,
    pub rest: Option<Word>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tuples {
    pub widths: Vec<u8>,
    pub align: Option<u8>,
    pub bytes: Option<u8>,
    pub group: Option<NonZeroU8>,
    pub name: Option<String>,
    pub names: Option<Word>,
    pub over: Option<Word>,
    pub indexed: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SubRegister {
    #[serde(default)]
    pub lane: u8,
    pub lanes: Option<u8>,
    #[serde(default)]
    pub offset: u8,
    pub bytes: u8,
    pub class: Option<Word>,
    pub except: Option<Exception>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exception {
    pub bank: Word,
    pub means: Word,
}

/// Classes and slot forms that are repeated for each member.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Family {
    pub variables: Word,
    pub members: Vec<Word>,
    #[serde(default)]
    pub classes: Table<Word>,
    #[serde(default)]
    pub slots: Vec<SlotForm>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inferred {
    pub classes: Word,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mode {
    pub name: Word,
    pub when: Option<Word>,
    pub lacks: Option<Word>,
    pub like: Option<Word>,
    pub jump: Option<Word>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Forms {
    pub jump: Word,
    pub undefined: Option<Word>,
    pub moves: Vec<RegisterForm>,
    #[serde(default)]
    pub swaps: Vec<RegisterForm>,
    pub slots: Vec<SlotForm>,
    #[serde(default)]
    pub whole_slots: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Costs {
    pub time: Table<Spanned<f32>>,
    pub bytes: Table<Spanned<f32>>,
    pub pairs: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RegisterForm {
    pub class: Word,
    pub modes: Option<Word>,
    pub bytes: Option<u8>,
    pub cost: Option<NonZeroU8>,
    pub code: Word,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SlotForm {
    pub class: Word,
    pub modes: Option<Word>,
    pub bytes: Option<u8>,
    pub align: Option<u8>,
    pub cost: Option<NonZeroU8>,
    pub lanes_at_once: Option<NonZeroU8>,
    pub spill: Word,
    pub reload: Word,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Policy {
    pub default_cpu: Option<Word>,
    pub cpus: Table<Word>,
    pub features: Table<Word>,
    pub implied_by: Table<Word>,
    pub lists: Table<Word>,
    pub tables: Table<IndexMap<String, toml::Value>>,
    pub facts: Table<Word>,
    pub reserve: Vec<GuardedSet>,
    pub frame_scratch: Vec<FrameScratch>,
    pub stack_align: Option<Word>,
    pub callee_saved: Vec<GuardedSet>,
    pub refuse: Vec<Refusal>,
    pub lost_in_text: Vec<Refusal>,
    pub reserving_fields: Vec<String>,
    pub budgets: Vec<Budget>,
    pub occupancy: Option<Word>,
    pub amend: Vec<Amendment>,
    pub spill_lanes: Option<SpillLanes>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Amendment {
    pub when: Word,
    pub field: String,
    pub value: Word,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    pub regs: Word,
    pub at_most: Word,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpillLanes {
    pub from: Word,
    pub to: Word,
    pub bytes_per_unit: Word,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GuardedSet {
    pub regs: Word,
    pub when: Option<Word>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrameScratch {
    pub regs: Word,
    pub when: Option<Word>,
    pub slots_over: Option<Word>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Refusal {
    pub when: Word,
    pub because: Word,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HandOff {
    pub triple: String,
    pub architectures: Vec<String>,
    #[serde(default)]
    pub clang_flags: Vec<String>,
    pub clang_cpu_flag: String,
    #[serde(default)]
    pub llc_flags: Vec<String>,
    #[serde(default)]
    pub text_flags: Vec<String>,
    pub cut: String,
    pub resume: String,
    pub first_round: Option<FirstRound>,
    pub rescaled_body: Option<String>,
    #[serde(default)]
    pub needs_cpu: bool,
    #[serde(default)]
    pub slot_address_space: u32,
    pub whole_wave_field: Option<String>,
    #[serde(default)]
    pub slots: Vec<SlotKind>,
    #[serde(default)]
    pub plugin_flags: Vec<String>,
    #[serde(default)]
    pub cumulative_fields: Vec<String>,
    pub cfi_scratch: Option<Word>,
    #[serde(default)]
    pub left_out: IndexMap<String, String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SlotKind {
    pub bank: Word,
    pub stack_id: Option<String>,
    pub flag: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FirstRound {
    pub bank: Word,
    pub resume: String,
    pub cut: String,
}
