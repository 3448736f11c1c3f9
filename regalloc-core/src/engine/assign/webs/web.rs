//! One web, and one affinity.

use crate::engine::assign::cost::Cost;
use crate::entity::entity;
use crate::tables::Unit;

entity! {
    /// The first webs are the units themselves, which stand for the input's physical registers.
    pub(crate) struct Web(u32);
}

entity! {
    pub(crate) struct SectionId(u8);
}

impl Web {
    pub const NONE: Self = Self::new(0);

    pub fn of_unit(unit: Unit) -> Self {
        Self::new(unit.index() + 1)
    }

    #[inline]
    pub fn some(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

/// A unit's position in its section.
pub(crate) type Colour = u8;
/// One bit for each colour.
pub(crate) type Colours = u64;

/// Ends a chain of pieces or of incidences.
pub(super) const END: u32 = u32::MAX;

/// A colour, or a seat of a window, as an index that is plainly within bounds.
#[inline]
pub(crate) fn at(position: u8) -> usize {
    usize::from(position) % Colours::BITS as usize
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct WebInfo {
    pub section: SectionId,
    /// The unit that the colourer gave it, and the colour that it has now.
    pub unit: Unit,
    pub colour: Colour,
    /// They include its first colour, since a value may share a unit with the physical register
    /// that it was copied to or from. A unit has none.
    pub allowed: Colours,
    /// It is live where there should be no frame, and so no callee-saved register.
    pub is_frameless: bool,
    /// The attempt that is under way may not change it, or not again.
    pub is_locked: bool,
    /// How many instructions would be shorter if it had a compact register.
    pub namings: u16,
    /// How many pieces and incidences it has.
    pub size: u16,
    /// The web that it has become part of, or itself.
    pub leader: Web,
    pub(super) first_piece: u32,
    pub(super) first_incidence: u32,
}

impl WebInfo {
    #[inline]
    pub(super) fn new(
        id: Web,
        section: SectionId,
        (unit, colour): (Unit, Colour),
        allowed: Colours,
    ) -> Self {
        Self {
            section,
            unit,
            colour,
            allowed,
            is_frameless: false,
            is_locked: false,
            namings: 0,
            size: 0,
            leader: id,
            first_piece: END,
            first_incidence: END,
        }
    }

    /// Holds it to `colours`, or to the one that it has.
    #[inline]
    pub fn restrict(&mut self, colours: Colours) {
        self.allowed &= colours | 1 << self.colour;
    }

    #[inline]
    pub fn allows(&self, colour: Colour) -> bool {
        self.allowed >> colour & 1 != 0
    }
}

/// It costs `cost` unless `web` has the colour of one of the `others`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WebAffinity {
    pub web: Web,
    pub others: [Web; 2],
    pub cost: Cost,
}

impl WebAffinity {
    #[inline]
    pub fn new(web: Web, other: Web, cost: Cost) -> Self {
        Self { web, others: [other; 2], cost }
    }
}
