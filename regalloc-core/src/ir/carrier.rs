//! Turns block parameters and phis into copies, for every front door.
//!
//! Each gets a *carrier*: a virtual register of its own, live only on the edges into its block.
//! Predecessors fill the carriers ahead of their branches, and the block takes them over.
//!
//! ```text
//!     branch b1(x, y)              c = COPY x;  d = COPY y
//!   b1(p, q):              =>    b1:
//!     ...                          p = COPY c;  q = COPY d;  ...
//! ```
//!
//! Filling a carrier overwrites nothing that another argument or another edge still needs. So the
//! copies for one edge are parallel in whatever order they stand, and no edge has to be split for
//! them. They cost nothing in the end, since the engine takes a copy as a new name for a value.
//!
//! A front door says only where each copy goes, and what it stands for in its caller's terms.

use super::{Flags, Function, RegOperand, VReg};

/// The virtual register in which a value is put together before it takes effect.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Carrier {
    own: VReg,
    value: VReg,
}

impl Carrier {
    /// Declares the carrier of `value`, with the same class.
    #[inline]
    pub fn new(function: &mut Function, value: VReg) -> Self {
        Self { own: function.add_vreg(function.vregs[value].class), value }
    }

    /// The operands of the copy that puts `argument` into the carrier.
    #[inline]
    pub fn fill(self, argument: RegOperand) -> [RegOperand; 2] {
        let from = RegOperand { flags: argument.flags & Flags::UNDEF, tied_to: None, ..argument };
        [RegOperand::whole(self.own, Flags::DEF), from]
    }

    /// Likewise for one part. Unless it `keeps_rest`, the other parts are given up.
    #[cfg(feature = "mir")]
    pub fn fill_part(
        self,
        part: crate::tables::SubRegId,
        argument: RegOperand,
        keeps_rest: bool,
    ) -> [RegOperand; 2] {
        let [mut to, from] = self.fill(argument);
        to.sub = Some(part);
        to.flags.set(Flags::UNDEF, !keeps_rest);
        [to, from]
    }

    /// The operands of the copy that gives the value what the carrier holds.
    #[inline]
    pub fn deliver(self) -> [RegOperand; 2] {
        [RegOperand::whole(self.value, Flags::DEF), RegOperand::whole(self.own, Flags::empty())]
    }
}
