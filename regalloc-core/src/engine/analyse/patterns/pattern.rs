//! What a pattern says.

use core::ops::Range;

use crate::ErrorKind;
use crate::engine::machine::ConstraintId;
use crate::ir::{Operand, RegOperand, Register, VReg};
use crate::prelude::*;
use crate::tables::{BankId, RegId};

#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub kind: Kind,
    pub notes: PatternFlags,
    /// Its virtual operands: the uses, then the defs. Of each, the located ones come last.
    pub accesses: Vec<Access>,
    pub(super) use_count: usize,
    /// The most lanes that any of them names.
    pub max_lanes: usize,
    /// The other virtual operands, which share the port of one of those.
    pub parts: Vec<Part>,
    /// The operand that keeps it from being executed, and why.
    pub fault: Option<Box<(usize, ErrorKind)>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It does nothing to any value.
    Nothing,
    /// It leaves its def undefined.
    Undefine,
    /// A copy between virtual registers.
    Rename,
    /// A copy from a physical register.
    Receive(RegId),
    /// A copy to one, and the constraint that stands for it.
    Deliver(RegId, ConstraintId),
    /// Any other instruction.
    Execute,
}

impl Pattern {
    #[inline]
    pub fn uses(&self) -> &[Access] {
        &self.accesses[..self.use_count]
    }

    #[inline]
    pub fn defs(&self) -> &[Access] {
        &self.accesses[self.use_count..]
    }
}

bitflags::bitflags! {
    /// What is remarkable about a pattern, so that each pass can skip those that do not concern it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct PatternFlags: u32 {
        /// It belongs to the terminators.
        const LEAVES = 1;
        /// Nothing may be inserted between it and an instruction of its kind before it.
        const CONTINUES_STEP = 1 << 1;
        /// It reads an allocatable register or the condition flags.
        const READS_PHYSICAL = 1 << 2;
        /// It has a call mask, or writes an allocatable register or the condition flags.
        const WRITES_PHYSICAL = 1 << 3;
        /// It has a call mask, or writes an allocatable register.
        const OVERWRITES = 1 << 4;
        const HAS_CALL_MASK = 1 << 5;
        /// It has a call mask, and returns.
        const CALLS = 1 << 6;
        /// A symbol is the base of its address.
        const NAMES_OBJECT = 1 << 7;
        /// Some operand is a tuple, is early, or cannot go anywhere in its bank.
        const DEMANDING = 1 << 8;
        /// Its one result depends on nothing, so it can be repeated anywhere.
        const CONSTANT = 1 << 9;
        /// It can be repeated wherever the values that it reads are in registers.
        const DERIVES = 1 << 10;
        /// It is a zero extension and nothing else.
        const EXTENDS = 1 << 11;
        /// Its result may be an operand plus a number.
        const SUM = 1 << 12;
        /// A virtual register is the base of its address.
        const ADDRESSES = 1 << 13;
        /// Its opcode has a form that takes a slot.
        const FOLDS = 1 << 14;
        /// Each use is a port, and each def another or that of its one tied use.
        const REGULAR = 1 << 15;
        /// It is guessed to be shorter in compact registers.
        const LIKES_COMPACT = 1 << 16;
        /// It is a copy that gives part of a tuple its value.
        const GATHERS = 1 << 17;
        /// Its opcode says which registers give it a shorter encoding.
        const SHORTER = 1 << 18;
    }
}

/// A virtual operand.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    /// Its place among the instruction's operands.
    pub(super) position: u32,
    /// Meaningless in a copy that needs no port.
    pub constraint: ConstraintId,
    /// If it is tied, the position of the first use that shares its register, maybe its own.
    pub tie: Option<u32>,
    /// For a tied def of a regular pattern, the place of that use among the uses.
    pub tied_use: Option<u8>,
    /// In an undescribed instruction, the position of an earlier use of the same register.
    pub twin: Option<u16>,
    pub bank: BankId,
    /// Its bank is under an execution mask.
    pub masked: bool,
    /// The first lane that it names, and the end of the last.
    pub(super) named: [u8; 2],
    /// Likewise for the lanes that it affects or depends on.
    pub(super) touched: [u8; 2],
    /// How many bytes of each lane a use reads.
    pub bytes: u8,
    pub is_def: bool,
    /// It depends on what its lanes hold: a defined use, or a def of part of a lane.
    pub reads: bool,
    /// A use that does not care what it reads, or a def that ends the register's other lanes.
    pub is_undefined: bool,
    /// A def that is written while the uses are still being read.
    pub early: bool,
    /// It is only [located](crate::ir::Flags::LOCATED).
    pub is_located: bool,
    /// The position of a use that a slot might stand in for.
    pub sole_use: Option<u8>,
}

impl Access {
    /// One that reads `bytes` of each of `lanes`, and writes them too if this one is a def.
    pub fn widened(self, lanes: Range<usize>, constraint: ConstraintId, bytes: u8) -> Self {
        let named = [lanes.start as u8, lanes.end as u8];
        Self { constraint, named, touched: named, bytes, reads: true, is_undefined: false, ..self }
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.position as usize
    }

    /// The lanes that it names, if its register's are numbered from `first`.
    #[inline]
    pub fn named(&self, first: usize) -> Range<usize> {
        first + usize::from(self.named[0])..first + usize::from(self.named[1])
    }

    #[inline]
    pub fn touched(&self, first: usize) -> Range<usize> {
        first + usize::from(self.touched[0])..first + usize::from(self.touched[1])
    }

    #[inline]
    pub fn vreg(&self, operands: &[Operand]) -> VReg {
        match operands[self.position()] {
            Operand::Reg(RegOperand { reg: Register::Virtual(vreg), .. }) => vreg,
            _ => unreachable!("an instruction matches its pattern"),
        }
    }
}

/// An operand that names another's register in part, or that register's whole unit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub position: usize,
    /// The position of that other operand.
    pub partner: usize,
    pub constraint: ConstraintId,
    pub lane: usize,
    pub is_def: bool,
    pub is_tied: bool,
}
