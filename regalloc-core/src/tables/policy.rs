//! From facts about a function to its mode and reserved registers, and the hand-off with LLVM.

use super::{ModeId, RegId, Target};

/// What a description may ask about a function.
pub trait Facts {
    /// The processor to compile for, if one is named.
    fn cpu(&self) -> Option<&str>;
    /// Whether a subtarget feature is switched on or off, if it is mentioned.
    fn feature(&self, name: &str) -> Option<bool>;
    /// The value of a function attribute; empty for one that has no value.
    fn attribute(&self, name: &str) -> Option<&str>;
    /// Whether the function's definition has this keyword, such as a calling convention.
    fn keyword(&self, name: &str) -> bool;
    /// Every value at a dotted path in the function's header, such as `frameInfo.maxAlignment`.
    /// A path through a list, such as `stack.type`, has one value for each entry.
    fn field(&self, path: &str) -> Vec<&str>;
}

/// The rules that choose a [`Setup`].
#[derive(Debug)]
pub struct Policy {}

/// The part of the machine that one function may use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setup {
    /// The variant of the machine.
    pub mode: ModeId,
    /// Registers that this function must leave alone, besides those that its mode lacks.
    pub reserved: Vec<RegId>,
    /// Registers that cost a save and a restore if the function writes them.
    pub callee_saved: Vec<RegId>,
}

impl Target {
    /// Applies the description's rules to a function's facts.
    pub fn setup(&self, _facts: &dyn Facts) -> Result<Setup, String> {
        Ok(Setup::default())
    }
}

/// How to stop llc before its allocator and resume it after.
#[derive(Debug)]
pub struct HandOff {
    /// The triple to compile for.
    pub triple: &'static str,
    /// The first components of the triples that are this target's.
    pub architectures: &'static [&'static str],
    /// Flags for clang.
    pub clang_flags: &'static [&'static str],
    /// The clang flag that takes the processor's name, up to and including its `=`.
    pub clang_cpu_flag: &'static str,
    /// Flags for both runs of llc.
    pub llc_flags: &'static [&'static str],
    /// The flag that stops the first run.
    pub cut: &'static str,
    /// The flag that starts the second run.
    pub resume: &'static str,
}
