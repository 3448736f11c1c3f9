//! What it takes to stand in for LLVM's allocator.

use super::{BankId, RegId};

/// How to stop llc before its allocator and resume it after.
#[derive(Clone, Debug)]
pub struct HandOff {
    /// The triple to compile for.
    pub triple: &'static str,
    /// Where the description declares things, for comparing it with LLVM.
    pub places: Places,
    /// The first components of the triples that are this target's. A `*` at the end stands for any text.
    pub architectures: &'static [&'static str],
    /// Flags for clang.
    pub clang_flags: &'static [&'static str],
    /// The clang flag that takes the processor's name, up to and including its `=`.
    pub clang_cpu_flag: &'static str,
    /// Flags for llc.
    pub llc_flags: &'static [&'static str],
    /// More of those, for both runs where the function goes through text.
    pub text_flags: &'static [&'static str],
    /// What a call is given as clobbers of its own, beside its mask, if LLVM checks its callee's type.
    pub cfi_scratch: &'static [RegId],
    /// The flag that stops the first run.
    pub cut: &'static str,
    /// The flag that starts the second run.
    pub resume: &'static str,
    /// The bank, if any, that is allocated ahead of the others.
    pub first_round: Option<FirstRound>,
    /// The attribute of a function whose body runs at another [scale](super::Scalable::by) than its
    /// entry and its returns.
    pub rescaled_body: Option<&'static str>,
    /// An object serves one processor only, so `compile` must be told which.
    pub needs_cpu: bool,
    /// The address space of spill slots.
    pub slot_address_space: u32,
    /// The path of the header field that lists the registers of whole-wave code.
    pub whole_wave_field: Option<&'static str>,
    /// The banks whose slots are not just ordinary stack objects.
    pub slots: &'static [SlotKind],
    /// The options of LLVM that the plug-in sets.
    pub plugin_flags: &'static [&'static str],
    /// The header fields that LLVM adds to what it has, so the plug-in must not give them again.
    pub cumulative_fields: &'static [&'static str],
    /// What the description leaves out, each with how the names of its registers and classes begin.
    pub left_out: &'static [(&'static str, &'static [&'static str])],
}

/// What LLVM must be told about the slots of one bank.
#[derive(Debug)]
pub struct SlotKind {
    /// The bank.
    pub bank: BankId,
    /// Their `stack-id`. In a scalable bank, only the scalable ones have it.
    pub stack_id: Option<&'static str>,
    /// The path of a header field that must be `true` if there are any.
    pub flag: Option<&'static str>,
}

/// A bank whose registers some of LLVM's passes must know before the other banks are allocated.
#[derive(Clone, Copy, Debug)]
pub struct FirstRound {
    /// The bank.
    pub bank: BankId,
    /// The flag that would start llc at the first of those passes.
    pub resume: &'static str,
    /// The flag that would stop it behind the last.
    pub cut: &'static str,
}

/// The lines of a description.
#[derive(Clone, Copy, Debug)]
pub struct Places {
    /// As the compiler was given them.
    pub files: &'static [&'static str],
    /// For each register, sub-register index, class, mask and opcode in turn: a byte for its file,
    /// and three for its line, lowest first.
    pub lines: &'static [u8],
}

impl HandOff {
    /// Whether a triple that starts with this is the target's.
    pub fn has_architecture(&self, name: &str) -> bool {
        let matches =
            |it: &&str| it.strip_suffix('*').map_or(*it == name, |it| name.starts_with(it));
        self.architectures.iter().any(matches)
    }
}
