//! The mistakes that a function can have. Names in them are those of the target's description.

use core::fmt;

use crate::ir::{BlockId, InstId};
use crate::prelude::*;

/// A broken rule of the IR or of the target's description.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Malformed {
    /// On some path from the entry, nothing has written the operand.
    #[error("a use with no def on some path from the entry")]
    UseWithoutDef,
    /// It was made by another builder.
    #[error("the {0} belongs to another builder")]
    Foreign(Entity),
    /// Its number is past the end of its table.
    #[error("the {0} does not exist")]
    Unknown(Entity),
    /// A value stands for one of another bank or width.
    #[error("the value is of another bank or width than its place")]
    WrongKind,
    /// A register that could be allocated is used as a value.
    #[error("{reg} is not reserved, so it can only be an input or an output")]
    NotReserved {
        /// The register.
        reg: &'static str,
    },
    /// An instruction writes a register that was declared to hold one value throughout.
    #[error("{reg} is pinned, so nothing may write it")]
    WritesPinned {
        /// The register.
        reg: &'static str,
    },
    /// A fixed register is not one that its operand can be.
    #[error("{reg} is not in class {class}")]
    NotInClass {
        /// The register.
        reg: &'static str,
        /// The operand's class.
        class: &'static str,
    },
    /// The operand's encoding has no room for a number.
    #[error("{number} cannot be encoded: the operand takes {takes}")]
    NotEncodable {
        /// The number.
        number: i64,
        /// What there is room for.
        takes: &'static str,
    },
    /// Flags are read that a call has overwritten, or an instruction that leaves them meaningless.
    #[error("{reg} is read after instruction {} has destroyed it", by.index())]
    FlagsDestroyed {
        /// The register.
        reg: &'static str,
        /// The call or other instruction.
        by: InstId,
    },
    /// A part is written as if the rest of its value were kept, which the machine does not do.
    #[error(
        "writing {index} overwrites the rest of the value: give that up with `.undef()`, or write \
         a value of its own and combine the two"
    )]
    RestNotKept {
        /// The sub-register index.
        index: &'static str,
    },
    /// A part is read that is valid only if it was written as that part.
    #[error("{index} of a value that is written whole cannot be read: convert or move the value")]
    NotBoxed {
        /// The sub-register index.
        index: &'static str,
    },

    /// An edge passes nothing for a parameter of its target.
    #[error("nothing is passed for parameter {param} of block {}", to.index())]
    MissingArgument {
        /// The edge's target.
        to: BlockId,
        /// The parameter's position.
        param: usize,
    },
    /// An edge passes two values for one parameter, or one for a parameter that is not there.
    #[error("an argument too many is passed for parameter {param} of block {}", to.index())]
    ExtraArgument {
        /// The edge's target.
        to: BlockId,
        /// The parameter's position.
        param: usize,
    },
    /// A value is treated as a block parameter, but is none.
    #[error("the value is not a block parameter")]
    NotAParameter,

    /// Nothing could pass a value to such a parameter when the function is entered.
    #[error("the entry block has parameters")]
    EntryParameters,
    /// An edge leads to a further entry of the function, where its arguments would be missing.
    #[error("block {} is an entry, so no edge may lead to it", .0.index())]
    EdgeToEntry(BlockId),
    /// A value is said to be at home where it cannot be.
    #[error("a home {0}")]
    BadHome(&'static str),
    /// Values are located where there is no instruction that is sure to be kept.
    #[error(
        "values can be located only once their instruction has been added, and not at a constant"
    )]
    NothingToLocate,
    /// An instruction has two defs of one virtual register, or a block has it as two parameters.
    #[error("a virtual register is written twice at once, as results, parameters or roots")]
    WrittenTwice,

    /// A block that must end in a branch or a return has no instruction.
    #[error("the block is empty")]
    EmptyBlock,
    /// A block has more or fewer edges than its last instruction was said to have ways.
    #[error("the block has {found} edges, but its last instruction has {ways} ways to go on")]
    EdgeCount {
        /// None for a return.
        ways: usize,
        /// How many were added.
        found: usize,
    },
    /// No edge leads to a block, and some other block does not say how many edges it has.
    #[error(
        "no edge leads here: add the one that is missing or, to keep code that cannot be reached, \
         end every block with `mark_branch` or `mark_return`"
    )]
    NoWayIn,
    /// It was declared by another function, or before this one was cleared.
    #[error("the virtual register is from before `clear`, or from another function")]
    Stale,
    /// There is no entry block.
    #[error("the function has no blocks")]
    NoBlocks,
    /// A block is named, but has no place in the layout.
    #[error("block {} is named but never begun", .0.index())]
    NeverBegun(BlockId),
    /// A block is given two places in the layout.
    #[error("the block is begun twice")]
    BegunTwice,
    /// Control runs off the end of the last block.
    #[error("control runs off the end of the function")]
    FallsOffTheEnd,
    /// A branch, an argument or a frequency is for an edge that the block does not have.
    #[error("block {} is not among the block's successors", .0.index())]
    NotASuccessor(BlockId),
    /// A block lists a successor twice.
    #[error("successor {} is listed twice", .0.index())]
    RepeatedSuccessor(BlockId),
    /// Only terminators may follow a terminator in its block.
    #[error("an ordinary instruction follows a terminator")]
    AfterTerminator,
    /// Targets are stated for an instruction that does not end its block.
    #[error("only a terminator can have targets")]
    NotATerminator,

    /// An instruction has too few or too many explicit operands.
    #[error("{opcode} takes {expected} operands, not {found}")]
    OperandCount {
        /// Its opcode.
        opcode: &'static str,
        /// How many are described.
        expected: usize,
        /// How many it has.
        found: usize,
    },
    /// An operand is not what the opcode takes there.
    #[error("operand `{name}` of {opcode} must be {expected}")]
    WrongOperand {
        /// The instruction's opcode.
        opcode: &'static str,
        /// The operand's name.
        name: &'static str,
        /// What it must be.
        expected: Expected,
    },
    /// A tie does not lead from a use to a register def.
    #[error("a tie must lead from a use to a register def")]
    BadTie,
    /// A sub-register index does not fit its virtual register.
    #[error("class {class} has no sub-register {index}")]
    NoSuchPart {
        /// The register's class.
        class: &'static str,
        /// The index.
        index: &'static str,
    },
    /// The input has an operand that only the allocator makes.
    #[error("only allocated code has spill slots, displaced symbols and located constants")]
    AllocatedOperand,
    /// An instruction lacks a trait of its opcode, or has one that no instance may add.
    #[error("the instruction's traits contradict its opcode's")]
    WrongTraits,
    /// Blocks do not cover the instructions, or these the operands, once each and in order.
    #[error("blocks, instructions and operands must each be stored end to end")]
    BadSpan,
    /// The part of the machine that the function is to use cannot be.
    #[error("{0}")]
    Setup(String),
}

/// Constraints that no choice of registers can meet.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Conflict {
    /// The instruction needs more registers at once than the function may use.
    #[error(
        "the instruction needs more registers than its operands' classes have free{}",
        Budget(budget)
    )]
    #[non_exhaustive]
    TooFewRegisters {
        /// Each bank that has a budget, and how many of its registers that allows.
        budget: Vec<(&'static str, u16)>,
    },
    /// The operand's class has no register that may be allocated and can hold its value.
    #[error("no allocatable register of class {class} suits this {value} operand in mode {mode}")]
    NoRegister {
        /// The operand's class.
        class: &'static str,
        /// The value's class, or its sub-register index.
        value: &'static str,
        /// The function's mode.
        mode: &'static str,
    },
    /// No register suits both a def and the use that is tied to it.
    #[error("no register suits both this def and the use tied to it")]
    Tie,
    /// Whole-wave code needs registers of its own, and there are too few.
    #[error("no register is left to set aside for whole-wave code")]
    WholeWave,
    /// Two operands that are needed at once are fixed to registers that overlap.
    #[error("another operand is fixed to {reg} already")]
    SameRegister {
        /// The register that the later one asks for.
        reg: &'static str,
    },
    /// A use that is read late is fixed to a register that its instruction clobbers, or an input of
    /// a tail call to one that the epilogue restores.
    #[error("{reg} is clobbered while it is still to be read")]
    Clobbered {
        /// The register.
        reg: &'static str,
    },
    /// An operand is held to registers that its value's bank does not allocate.
    #[error("the operand is held to registers that its bank does not have")]
    OutsideBank,
}

/// Something that a function names by a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Entity {
    /// A virtual register.
    Value,
    /// A block.
    Block,
    /// A symbol.
    Symbol,
    /// A call mask.
    Mask,
    /// An opcode.
    Opcode,
    /// A physical register.
    Register,
    /// A sub-register index.
    SubRegister,
    /// A register class.
    Class,
    /// A bank.
    Bank,
    /// A mode.
    Mode,
}

/// What an opcode takes in some position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expected {
    /// A register that is written.
    Def,
    /// Anything but that.
    Use,
    /// A register that is read.
    Register,
    /// Anything but a register.
    Other,
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Value => "virtual register",
            Self::Block => "block",
            Self::Symbol => "symbol",
            Self::Mask => "call mask",
            Self::Opcode => "opcode",
            Self::Register => "physical register",
            Self::SubRegister => "sub-register index",
            Self::Class => "class",
            Self::Bank => "bank",
            Self::Mode => "mode",
        })
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Def => "a def",
            Self::Use => "a use",
            Self::Register => "a register",
            Self::Other => "something other than a register",
        })
    }
}

struct Budget<'a>(&'a [(&'static str, u16)]);

impl fmt::Display for Budget<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        let banks = Vec::from_iter(self.0.iter().map(|(bank, count)| format!("{count} {bank}")));
        write!(f, " (the function's register budget is {})", banks.join(", "))
    }
}
