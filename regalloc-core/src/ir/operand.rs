//! Operands, which have one form before and after allocation.

use super::{BlockId, InstId, MaskId, SlotId, SymbolId, VReg};
use crate::tables::{RegId, SubRegId, Target};

/// An operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operand {
    /// A register.
    Reg(RegOperand),
    /// The absent register.
    NoReg,
    /// A number.
    Imm(i64),
    /// A branch target.
    Block(BlockId),
    /// Clobbers every register that the mask does not preserve.
    Mask(MaskId),
    /// A spill slot. Only allocated code has these.
    Slot(SlotId),
    /// Anything that the allocator need not understand: a global, a frame object, metadata.
    Symbol(SymbolId),
    /// A symbol that names an address, plus a number. Only allocated code has these.
    Displaced(SymbolId, i32),
    /// For a located operand, the constant that this instruction of the input makes. Only allocated
    /// code has these.
    Constant(InstId),
}

/// A virtual or physical register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    /// To be allocated.
    Virtual(VReg),
    /// Fixed by the input, or chosen by the allocator.
    Physical(RegId),
}

/// A register, and how an instruction uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegOperand {
    /// The register.
    pub reg: Register,
    /// The part of a virtual register that is meant.
    pub sub: Option<SubRegId>,
    /// How it is used.
    pub flags: Flags,
    /// For a use whose tie the opcode does not describe, the position of its def.
    pub tied_to: Option<u8>,
}

bitflags::bitflags! {
    /// How an instruction uses a register.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u8 {
        /// Written, not read.
        const DEF = 1;
        /// Not one of the opcode's explicit operands.
        const IMPLICIT = 1 << 1;
        /// On a use, the contents do not matter. On a def of a part, the rest is given up.
        const UNDEF = 1 << 2;
        /// Written before the uses are read.
        const EARLY_CLOBBER = 1 << 3;
        /// Written, and never read afterwards.
        const DEAD = 1 << 4;
        /// Chosen by the allocator, so later passes may choose another.
        const RENAMABLE = 1 << 5;
        /// The instruction needs no register for it, and only records where it is: in a register
        /// or a slot that keeps it throughout the instruction.
        ///
        /// A def with this flag is a *root*, which the instruction changes in place, in a slot of its
        /// own. Such a use is tied to it, or else names the same register. If that use is undefined,
        /// the value is *found* in the slot, which is then its *home*: nothing else ever writes that.
        const LOCATED = 1 << 6;
        /// A located use that may be given as an [`Operand::Constant`].
        const OR_CONSTANT = 1 << 7;
    }
}

impl RegOperand {
    /// The whole of `reg`.
    #[inline]
    pub fn new(reg: Register, flags: Flags) -> Self {
        Self { reg, sub: None, flags, tied_to: None }
    }

    /// The whole of a virtual register.
    #[inline]
    pub(crate) fn whole(vreg: VReg, flags: Flags) -> Self {
        Self::new(Register::Virtual(vreg), flags)
    }

    /// Whether the instruction writes it.
    #[inline]
    pub fn is_def(&self) -> bool {
        self.flags.contains(Flags::DEF)
    }

    /// Whether it is not one of the opcode's explicit operands.
    #[inline]
    pub fn is_implicit(&self) -> bool {
        self.flags.contains(Flags::IMPLICIT)
    }

    /// Whether the instruction only records where it is.
    #[inline]
    pub fn is_located(&self) -> bool {
        self.flags.contains(Flags::LOCATED)
    }

    /// Whether it is a def of the execution mask of some bank.
    pub(crate) fn writes_mask(&self, target: &Target) -> bool {
        let Register::Physical(reg) = self.reg else { return false };
        let mut masks = target.banks.iter().filter_map(|bank| bank.mask);
        self.is_def() && masks.any(|mask| target.regs[mask].overlaps(&target.regs[reg]))
    }
}

impl Operand {
    /// The whole of a physical register.
    pub fn physical(reg: RegId, flags: Flags) -> Self {
        Self::Reg(RegOperand::new(Register::Physical(reg), flags))
    }

    /// The register operand that this is, if any.
    #[inline]
    pub fn as_reg(&self) -> Option<&RegOperand> {
        match self {
            Self::Reg(operand) => Some(operand),
            _ => None,
        }
    }
}

/// The virtual register operands, each with its position.
#[inline]
pub(crate) fn virtual_operands(
    operands: &[Operand],
) -> impl Iterator<Item = (usize, VReg, &RegOperand)> {
    operands.iter().enumerate().filter_map(|(position, operand)| match operand {
        Operand::Reg(operand @ RegOperand { reg: Register::Virtual(vreg), .. }) => {
            Some((position, *vreg, operand))
        }
        _ => None,
    })
}
