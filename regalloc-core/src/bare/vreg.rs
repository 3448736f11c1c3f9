//! Virtual registers that know which function they are of.

use core::hash::{Hash, Hasher};
use core::sync::atomic::{AtomicU32, Ordering};
use core::{cmp, fmt};

use crate::entity::entity;
use crate::ir;

/// A virtual register. Two are equal if their numbers are.
///
/// One that [`add_vreg`](super::Function::add_vreg) returns serves that function until it is cleared,
/// and is an error anywhere else. One from [`Self::new`] is only a number.
#[derive(Clone, Copy, Default)]
pub struct VReg {
    number: ir::VReg,
    edition: Edition,
}

/// Tells one function's contents from all others. It never reaches the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Edition(u32);

impl Edition {
    const ANY: Self = Self(0);

    pub fn unique() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl VReg {
    /// The one that has this number.
    #[inline]
    pub const fn new(index: usize) -> Self {
        Self::of(Edition::ANY, index)
    }

    /// Its number.
    #[inline]
    pub const fn index(self) -> usize {
        self.number.index()
    }

    #[inline]
    pub(super) const fn of(edition: Edition, index: usize) -> Self {
        Self { number: ir::VReg::new(index), edition }
    }

    #[inline]
    pub(super) fn suits(self, edition: Edition) -> bool {
        (self.edition == edition) | (self.edition == Edition::ANY)
    }
}

entity!(@index VReg, alloc::vec::Vec<T>);
entity!(@index VReg, [T]);

impl From<VReg> for ir::VReg {
    #[inline]
    fn from(vreg: VReg) -> Self {
        vreg.number
    }
}

impl PartialEq for VReg {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for VReg {}

impl PartialOrd for VReg {
    fn partial_cmp(&self, other: &Self) -> Option<cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for VReg {
    fn cmp(&self, other: &Self) -> cmp::Ordering {
        self.number.cmp(&other.number)
    }
}

impl Hash for VReg {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.number.hash(state);
    }
}

impl fmt::Debug for VReg {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number.fmt(out)
    }
}
