//! The runs of units within which a web may change its unit.
//!
//! Sets of colours are single words, and the live webs must leave room in a window. So a wide bank
//! is cut into several sections, which the search treats as if they were banks.

use super::web::{Colours, SectionId};
use crate::engine::collections::UnitSet;
use crate::tables::{BankId, Target, Unit};

/// The units in each section of a bank that has too many for one.
const SECTION_LEN: usize = 48;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Section {
    pub bank: BankId,
    /// The unit that has the first colour.
    pub first: Unit,
    pub len: usize,
}

impl Section {
    /// The colours of those of `units` that are in the section.
    #[inline]
    pub fn colours(&self, units: &UnitSet) -> Colours {
        units.word_from(self.first) & !(Colours::MAX << self.len)
    }
}

/// They are in the order of the units.
pub(super) fn of(target: &Target) -> impl Iterator<Item = (SectionId, Section)> {
    let sections = target.banks.iter().enumerate().flat_map(|(bank, info)| {
        let units = info.units().len();
        let most = if units < Colours::BITS as usize { units.max(1) } else { SECTION_LEN };
        (0..units.max(1)).step_by(most).map(move |start| Section {
            bank: BankId::new(bank),
            first: info.first.plus(start),
            len: most.min(units - start),
        })
    });
    (0..).map(SectionId::new).zip(sections)
}
