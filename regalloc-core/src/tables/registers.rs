//! Banks, registers and classes.
//!
//! A *unit* is one position in a bank, and holds one *lane* of a value. A register is a view of
//! units: part of one (`al`, `ah`, `eax`), all of one (`rax`), or a run of them (`v[4:7]`).

use core::fmt;
use core::num::NonZeroU16;

use crate::entity::entity;

/// The most units that a target may have.
pub const MAX_UNITS: usize = 704;

/// The widest lane, in bytes.
pub const MAX_LANE_BYTES: usize = 64;

/// A position in a bank. Units are numbered across all banks, bank after bank.
// It is stored plus one, so that rows of optional units are plain arrays of two-byte numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Unit(NonZeroU16);

entity!(@index Unit, alloc::vec::Vec<T>);
entity!(@index Unit, [T]);

entity! {
    /// Names a [`Bank`].
    pub struct BankId(u8);
}
entity! {
    /// Names a physical register.
    pub struct RegId(u16);
}
entity! {
    /// Names a sub-register index.
    pub struct SubRegId(u16);
}
entity! {
    /// Names a register class.
    pub struct ClassId(u16);
}

impl Unit {
    /// The unit with this number.
    #[inline]
    pub const fn new(index: usize) -> Self {
        Self(NonZeroU16::MIN.saturating_add(index as u16))
    }

    /// Its number.
    #[inline]
    pub const fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    /// The unit `lanes` positions further on.
    #[inline]
    pub(crate) fn plus(self, lanes: usize) -> Self {
        Self(self.0.saturating_add(lanes as u16))
    }
}

impl Default for Unit {
    fn default() -> Self {
        Self::new(0)
    }
}

impl fmt::Debug for Unit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Unit").field(&self.index()).finish()
    }
}

/// Units between which a value can move freely.
#[derive(Clone, Debug)]
pub struct Bank {
    /// The name in the description.
    pub name: &'static str,
    /// Its first unit.
    pub first: Unit,
    /// How many units it has.
    pub len: u16,
    /// The size of a whole unit.
    pub lane_bytes: u8,
    /// The units that may be allocated, best first. The others are never given to a value.
    pub order: &'static [Unit],
    /// The units that many instructions name in fewer bytes than the others.
    pub compact: &'static [Unit],
    /// Each thread has its own copy of a masked bank, and a write reaches only the threads that
    /// this register enables. It is never allocated, and whatever overlaps it counts as the mask.
    pub mask: Option<RegId>,
    /// Its condition flags, which hold nothing on entry to a function or after a call.
    pub flags: &'static [RegId],
    /// The parts of its units that have names.
    pub views: &'static [ViewInfo],
    /// Only the running machine knows the size of a unit. Its views have fixed sizes, and the
    /// rest of `lane_bytes` stands for however much lies beyond them.
    pub scalable: Option<Scalable>,
}

/// The real size of a scalable bank's units.
#[derive(Clone, Copy, Debug)]
pub struct Scalable {
    /// A unit has so many bytes, times the machine's *scale*.
    pub bytes: u8,
    /// The register that holds the scale, if an instruction can change it.
    pub by: Option<RegId>,
}

/// The same bytes of each unit of a bank.
#[derive(Debug)]
pub struct ViewInfo {
    /// Its first byte.
    pub offset: u8,
    /// How many bytes it covers.
    pub bytes: u8,
    /// What a write to it does to the other bytes.
    pub rest: Rest,
}

/// What becomes of the rest of a unit when a part of it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rest {
    /// It stays as it is.
    Kept,
    /// It may be overwritten.
    Lost,
    /// It gets a pattern without which the part cannot be read, as in NaN boxing.
    Boxed,
}

impl Bank {
    /// If a slot or an access of so many `bytes` is scalable, its real size at a scale of 1.
    pub fn scaled(&self, bytes: u16) -> Option<u16> {
        let is_fixed = self.views.iter().any(|it| bytes <= u16::from(it.offset + it.bytes));
        let scalable = self.scalable.filter(|_| !is_fixed)?;
        Some(bytes.div_ceil(self.lane_bytes.into()) * u16::from(scalable.bytes))
    }

    /// The numbers of its units.
    pub fn units(&self) -> core::ops::Range<usize> {
        self.first.index()..self.first.index() + usize::from(self.len)
    }
}

/// A physical register.
#[derive(Clone, Debug)]
pub struct RegInfo {
    /// The name in MIR, without the `$`.
    pub name: &'static str,
    /// The bank of its units.
    pub bank: BankId,
    /// Its first unit.
    pub unit: Unit,
    /// How many consecutive units it covers.
    pub lanes: u8,
    /// Its first byte in each lane.
    pub offset: u8,
    /// How many bytes of each lane it covers.
    pub bytes: u8,
    /// Reading it gives the same result everywhere, so it does not hinder rematerialisation.
    pub constant: bool,
    /// Writing it zeroes the rest of its unit, if the description gives the def a class.
    pub clears: bool,
}

impl RegInfo {
    /// Whether the two share a unit.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.units().any(|unit| other.units().any(|theirs| theirs == unit))
    }

    /// The units it covers.
    pub fn units(&self) -> impl Iterator<Item = Unit> + use<> {
        (self.unit.index()..self.unit.index() + usize::from(self.lanes)).map(Unit::new)
    }
}

/// A part of a virtual register.
#[derive(Clone, Debug)]
pub struct SubRegInfo {
    /// The name in MIR.
    pub name: &'static str,
    /// Its first lane.
    pub lane: u8,
    /// How many lanes it covers.
    pub lanes: u8,
    /// Its first byte in each lane.
    pub offset: u8,
    /// How many bytes of each lane it covers.
    pub bytes: u8,
    /// Where several registers cover the same units, the class of the one that it means.
    pub class: Option<ClassId>,
    /// A bank in which LLVM means another index by this one.
    pub except: Option<(BankId, SubRegId)>,
}

/// A set of registers.
///
/// As an operand's class it may mix banks and shapes: the operand gets a member that has the shape
/// of the virtual register it names. As a virtual register's class, its first member gives that
/// shape.
#[derive(Clone, Debug)]
pub struct ClassInfo {
    /// The name in MIR.
    pub name: &'static str,
    /// The members. Never empty.
    pub regs: &'static [RegId],
    /// How many bytes of each lane a value of this class fills. A scalar float fills only part
    /// of its vector register.
    pub bytes: u8,
}

/// The registers that a call leaves alone. Listing part of a unit preserves only that part.
#[derive(Debug)]
pub struct MaskInfo {
    /// The name in MIR.
    pub name: &'static str,
    /// What is preserved.
    pub preserved: &'static [RegId],
}

/// When one operand of an instruction is in `when`, its other operands must be in `others`.
///
/// A virtual operand counts as being in `when` if every register of its shape is.
#[derive(Debug)]
pub struct NeighbourRule {
    /// The name in the description.
    pub name: &'static str,
    /// The registers that set the rule off.
    pub when: ClassId,
    /// What is left for the other virtual operands, in the banks that this class touches.
    pub others: ClassId,
}
