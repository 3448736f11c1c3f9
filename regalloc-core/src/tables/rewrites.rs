//! The other ways in which an instruction of the input may be written.

use super::{Arg, Template};

/// A form of an instruction with a spill slot in place of a register.
#[derive(Debug)]
pub struct Fold {
    /// The use that is read from the slot.
    pub load: Option<u8>,
    /// A second use that the slot stands for, and that must therefore read the same value.
    pub twin: Option<u8>,
    /// The def that is written to the slot. With `load`, the two are tied.
    pub store: Option<u8>,
    /// Where `load` is tied and nothing is stored, the use that takes over the tie.
    pub tie: Option<u8>,
    /// How many bytes are accessed, from the start of the slot.
    pub bytes: u8,
    /// The alignment that the slot needs.
    pub align: u8,
    /// The instances that it holds for.
    pub when: Option<Guard>,
    /// The new instruction, which keeps the old one's implicit operands.
    pub form: Template,
}

/// A form of a tied instruction that computes the same result in another register.
#[derive(Debug)]
pub struct Variant {
    /// The use that takes over the tie: the instruction is commuted, and keeps its implicit
    /// operands. With `None` there is no tie, and none of the opcode's implicit defs is written.
    pub tie: Option<u8>,
    /// The instances that it holds for.
    pub when: Option<Guard>,
    /// The new instruction. Without a tie, it may name a use by a wider register of the same unit.
    pub form: Template,
}

/// Holds if an operand is a number within a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    /// The operand's position.
    pub operand: u8,
    /// The least number.
    pub min: i64,
    /// The greatest.
    pub max: i64,
}

/// The operands that name an address: a base, an offset, and perhaps more.
///
/// A frame object may stand for the base. So may a constant register with a symbol for an offset,
/// but only where the other operands are blank.
#[derive(Debug)]
pub struct Address {
    /// The position of the base.
    pub base: u8,
    /// The position of the offset.
    pub offset: u8,
    /// The width of the offset, which is signed.
    pub bits: u8,
    /// The width of the signed number that may be added to a symbol there.
    pub symbol_bits: u8,
    /// The position of each other operand, and what it is when it adds nothing.
    pub blanks: &'static [(u8, Arg)],
}

impl Address {
    /// Whether its other operands add a register, which their numbers scale. If not, those numbers
    /// may scale the offset, so nothing can be merged with it unless they are blank.
    pub(crate) fn has_index(&self) -> bool {
        self.blanks.iter().any(|&(_, blank)| !matches!(blank, Arg::Imm(_)))
    }
}

/// The whole lane of operand 0 is one operand plus another. If they are an [`Address`], this holds
/// only where the rest of that is blank.
#[derive(Clone, Copy, Debug)]
pub struct Sum {
    /// The position of the register or frame object.
    pub base: u8,
    /// The position of the number or symbol.
    pub offset: u8,
    /// The number is subtracted instead.
    pub subtracts: bool,
}
