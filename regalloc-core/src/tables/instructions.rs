//! Opcodes, and the modes that choose among their classes and forms.

use super::{Address, ClassId, Fold, Form, OpcodeId, RegId, Shorter, Sum, Template, Variant};
use crate::entity::entity;

entity! {
    /// Names a mode.
    pub struct ModeId(u8);
}

bitflags::bitflags! {
    /// What an instruction is, as far as allocation cares.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// Copies operand 1 to operand 0 and does nothing else.
        const COPY = 1;
        /// Leaves operand 0 undefined and does nothing else.
        const UNDEFINED = 1 << 1;
        /// Debug information, which never changes the allocation.
        const DEBUG = 1 << 2;
        /// Only terminators may follow it in its block, and nothing is inserted among them.
        const TERMINATOR = 1 << 3;
        /// Control never falls through it.
        const BARRIER = 1 << 4;
        /// May branch from the middle of a block. A reader ends the block after it, and the
        /// engine treats it as a terminator.
        const LEAVES = 1 << 5;
        /// More explicit operands may follow the described ones.
        const VARIADIC = 1 << 6;
        /// Has no effect but its results, so it may be repeated or dropped.
        const REMAT = 1 << 7;
        /// Reads memory: [`Self::REMAT`] holds only for an instance that is [`Self::INVARIANT`].
        const LOADS = 1 << 8;
        /// Set on an instance: the memory that it reads never changes and is always readable.
        const INVARIANT = 1 << 9;
        /// Set on an instance: it must occur exactly once, as it carries a label or the like, or
        /// its access to memory is volatile or ordered.
        const UNIQUE = 1 << 10;
        /// A branch whose block operand names the edge that is taken when all threads are parked.
        const PARKS_WHEN_TAKEN = 1 << 11;
        /// A branch that is not taken when all threads are parked: its block's other edges are.
        const PARKS_WHEN_NOT_TAKEN = 1 << 12;
        /// An instance that writes a bank's mask wakes parked threads. Never a terminator.
        const WAKES = 1 << 13;
        /// Parks threads with no branch, to retry from the start of its block. Always
        /// [`Self::LEAVES`] too.
        const NARROWS = 1 << 14;
        /// Starts code that runs in every thread, parked or not.
        const WHOLE_WAVE_BEGIN = 1 << 15;
        /// Ends that code, in the same block.
        const WHOLE_WAVE_END = 1 << 16;
        /// Copies operand 1 to operand 0, zeroes the rest of the lane, and does nothing else.
        const EXTENDS = 1 << 17;
        /// May leave its result's register unwritten, so [`clears`](super::RegInfo::clears) does
        /// not hold for it.
        const MAY_NOT_WRITE = 1 << 18;
        /// Set on the first instruction of a block: a label with no effect, at which control
        /// arrives, as at a landing pad. Nothing is inserted ahead of it, in the block or on an edge.
        const LANDS = 1 << 19;
        /// Its result is one of the uses that follow, each with the block that it comes from.
        const PHI = 1 << 20;
        /// Its result is made of the uses that follow, each with its sub-register index.
        const SEQUENCE = 1 << 21;
        /// Its result is operand 1, with operand 2 in the part that operand 3 names.
        const INSERTS = 1 << 22;
        /// Its result is the part of operand 1 that operand 2 names.
        const EXTRACTS = 1 << 23;
        /// Its result is the whole lane of operand 2, which is the part that operand 3 names.
        const WIDENS = 1 << 24;
        /// The epilogue runs ahead of it, and restores the callee-saved registers.
        const TAIL_CALL = 1 << 25;
        /// Control may come back to it from any later point, and then go to the block that it names.
        const RETURNS_TWICE = 1 << 26;
        /// Its result must not be kept in the frame, so it is always repeated.
        const NEVER_STORED = 1 << 27;
        /// Starts an exclusive access, which any store may make fail.
        const OPENS_EXCLUSIVE = 1 << 28;
        /// Ends that.
        const CLOSES_EXCLUSIVE = 1 << 29;
        /// A call. The [typed](crate::typed) API gives it a mask, where LLVM's input has its own.
        const CALLS = 1 << 30;
        /// Leaves nothing that may be read in the [flags](super::Bank::flags) that it clobbers.
        const SPOILS_FLAGS = 1 << 31;
    }
}

impl Traits {
    /// What the MIR reader turns into copies, and the engine refuses.
    pub(crate) const SSA_ONLY: Self =
        Self::PHI.union(Self::SEQUENCE).union(Self::INSERTS).union(Self::EXTRACTS);
}

/// An instruction's rules.
#[derive(Debug)]
pub struct OpcodeInfo {
    /// The name in MIR.
    pub name: &'static str,
    /// The explicit operands in MIR's order, one entry each.
    pub operands: &'static [OperandInfo],
    /// The registers that every instance writes.
    pub implicit_defs: &'static [RegId],
    /// The registers that every instance reads.
    pub implicit_uses: &'static [RegId],
    /// What it is.
    pub traits: Traits,
    /// A way to rematerialise its result without writing its `implicit_defs`.
    pub flagless: Option<Template>,
    /// A form that writes a wider register of the result's unit, and leaves the rest of it zero.
    pub extended: Option<Template>,
    /// An opcode that does the same with the same operands, some of which are in another bank.
    pub rebanked: Option<OpcodeId>,
    /// If its result is a tuple that holds the number in its second operand, lowest lane first: the
    /// opcode that puts a number in one lane.
    pub lanewise: Option<OpcodeId>,
    /// The registers that give it a shorter encoding.
    pub shorter: Option<Shorter>,
    /// The forms that take a spill slot in place of a register.
    pub folds: &'static [Fold],
    /// The forms that move or remove its tie.
    pub variants: &'static [Variant],
    /// Its operands that name an address.
    pub address: Option<&'static Address>,
    /// Its result, if that is an operand plus a number.
    pub sum: Option<Sum>,
    /// Why a function that contains it cannot be allocated.
    pub refusal: Option<&'static str>,
}

/// One explicit operand.
#[derive(Debug)]
pub struct OperandInfo {
    /// The name in the description.
    pub name: &'static str,
    /// What the instruction does with it.
    pub role: Role,
    /// Its class in each mode, or one class for all. Empty leaves it to the virtual register.
    pub classes: &'static [ClassId],
    /// It need not be a register. A def that may be absent is `$noreg` then.
    pub is_optional: bool,
    /// For a use, the def that must get the same register.
    pub tied_to: Option<u8>,
    /// For an immediate whose encoding is limited, what it can hold. Only the
    /// [typed](crate::typed) API checks that: LLVM mends some numbers after allocation.
    pub numbers: Option<&'static Numbers>,
}

/// The numbers that an immediate can hold.
#[derive(Debug)]
pub struct Numbers {
    /// How messages spell them.
    pub text: &'static str,
    /// Rising, with their ends included.
    pub ranges: &'static [(i64, i64)],
}

impl Numbers {
    /// Whether `number` is one of them.
    pub fn contains(&self, number: i64) -> bool {
        let first = self.ranges.partition_point(|&(_, max)| max < number);
        self.ranges.get(first).is_some_and(|&(min, _)| min <= number)
    }
}

impl OperandInfo {
    /// Its class in `mode`.
    #[inline]
    pub fn class(&self, mode: ModeId) -> Option<ClassId> {
        self.classes.get(mode.index()).or(self.classes.first()).copied()
    }
}

/// What an instruction does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Reads it. An instance may have something other than a register here, such as a frame object.
    Use,
    /// Writes it after all uses are read.
    Def,
    /// Writes it before all uses are read.
    EarlyDef,
    /// It is not a register.
    Other,
}

/// A variant of the machine. Each list of forms is sorted by size, narrowest first.
#[derive(Debug)]
pub struct ModeInfo {
    /// The name in the description.
    pub name: &'static str,
    /// The registers that this variant lacks.
    pub reserved: &'static [RegId],
    /// What takes the place of the target's jump.
    pub jump: Option<Template>,
    /// Register to register.
    pub moves: &'static [Form],
    /// Exchanges of two registers. A bank need not have one.
    pub swaps: &'static [Form],
    /// Register to slot.
    pub spills: &'static [Form],
    /// Slot to register, in the same sizes as `spills`.
    pub reloads: &'static [Form],
}
