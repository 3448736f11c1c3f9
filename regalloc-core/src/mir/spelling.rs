//! What the text says about a function beyond its [`Function`](crate::ir::Function): where each
//! part stands, for messages, and all that passes through to the output uninterpreted.

use crate::ir::{BlockId, Flags};

/// Empty for a function that did not come from text.
#[derive(Default)]
pub(super) struct Spelling<'a> {
    /// Indexed by block.
    pub blocks: Vec<BlockText<'a>>,
    /// Indexed by instruction.
    pub insts: Vec<InstText<'a>>,
    /// Parallel to the function's operands.
    pub operands: Vec<&'a str>,
    /// The opcode of each instruction that the description lacks.
    pub undescribed: Vec<&'a str>,
    /// The entries of each jump table.
    pub jump_tables: Vec<Vec<&'a str>>,
    /// The first label number that is not in use.
    pub free_label: u64,
    /// The first number of a stack object that is not in use.
    pub free_stack_id: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct BlockText<'a> {
    /// The `N` of `bb.N`.
    pub label: u64,
    /// The IR name and the attributes, between the number and the colon.
    pub suffix: &'a str,
    /// Where messages about it point.
    pub place: &'a str,
}

/// `defs = FLAGS OPCODE operands, TRAILER :: MEMORY`
#[derive(Clone, Copy, Default)]
pub(super) struct InstText<'a> {
    pub flags: &'a str,
    pub opcode: &'a str,
    /// Symbols, metadata and the debug location.
    pub trailer: &'a str,
    pub memory: &'a str,
}

impl Spelling<'_> {
    /// The label number of a block, which may be one that the allocator added.
    pub fn label(&self, block: BlockId) -> u64 {
        match self.blocks.get(block.index()) {
            Some(text) => text.label,
            None => self.free_label + (block.index() - self.blocks.len()) as u64,
        }
    }
}

/// How a register operand's flags are written, other than those that make it a def or implicit.
pub(super) const REGISTER_FLAGS: [(&str, Flags); 6] = [
    ("dead", Flags::DEAD),
    ("undef", Flags::UNDEF),
    ("early-clobber", Flags::EARLY_CLOBBER),
    ("renamable", Flags::RENAMABLE),
    // LLVM's text lacks these.
    ("located", Flags::LOCATED),
    ("or-constant", Flags::OR_CONSTANT),
];

/// Before an opcode, this and a trait's name give a dumped instruction that trait.
pub(super) const TRAIT_PREFIX: &str = "is-";
