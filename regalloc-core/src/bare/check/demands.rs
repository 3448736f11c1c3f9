//! A set of demands that can be searched by either of their sides.

use alloc::collections::BTreeSet;

use crate::bare::{InstId, Location, Place, Reg, VReg};
use crate::prelude::*;
use crate::tables::MAX_LANE_BYTES;

/// One side of a demand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Term {
    Value(VReg),
    /// What this instruction makes from nothing.
    Constant(InstId),
    Reg(Reg),
    Stack {
        offset: u32,
        bytes: u8,
    },
}

/// The caller's function has the first side where the allocated code has the second.
pub(super) type Demand = (Term, Term);

impl Term {
    const FIRST: Self = Self::Value(VReg::new(0));

    pub fn place(location: Location, bytes: u8) -> Self {
        match location {
            Location::Reg(reg) => Self::Reg(reg),
            Location::Stack(offset) => Self::Stack { offset, bytes },
        }
    }

    pub fn of_located(place: Place, bytes: u8) -> Self {
        match place {
            Place::In(location) => Self::place(location, bytes),
            Place::Constant(inst) => Self::Constant(inst),
        }
    }

    fn as_place(self) -> Option<Place> {
        match self {
            Self::Value(_) => None,
            Self::Constant(inst) => Some(Place::Constant(inst)),
            Self::Reg(reg) => Some(Place::In(Location::Reg(reg))),
            Self::Stack { offset, .. } => Some(Place::In(Location::Stack(offset))),
        }
    }
}

#[derive(Default)]
pub(super) struct Demands {
    by_name: BTreeSet<Demand>,
    /// The same, with their sides exchanged.
    by_place: BTreeSet<(Term, Term)>,
    /// The first sides of the demands that have come or gone, if anyone wants to know.
    pub changed: Option<Vec<Term>>,
}

impl Demands {
    /// A demand whose sides are the same is met.
    pub fn insert(&mut self, (name, place): Demand) {
        if name != place {
            self.by_name.insert((name, place));
            self.by_place.insert((place, name));
            self.changed.iter_mut().for_each(|it| it.push(name));
        }
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = Demand> + use<> {
        self.by_place.clear();
        core::mem::take(&mut self.by_name).into_iter()
    }

    /// Where a virtual register is demanded: on the stack if it is there, since that lasts longer.
    pub fn place_of(&self, vreg: VReg) -> Option<Place> {
        let name = Term::Value(vreg);
        let all = self.by_name.range((name, Term::FIRST)..).take_while(|it| it.0 == name);
        all.last()?.1.as_place()
    }

    pub fn take_named(&mut self, name: Term) -> Vec<Demand> {
        let found = self.by_name.range((name, Term::FIRST)..).take_while(|it| it.0 == name);
        self.remove(found.copied().collect())
    }

    /// Takes those whose places share a byte with `place`.
    pub fn take_overlapping(&mut self, place: Term) -> Vec<Demand> {
        let (first, last) = match place {
            Term::Stack { offset, bytes } => (
                Term::Stack { offset: offset.saturating_sub(MAX_LANE_BYTES as u32), bytes: 0 },
                Term::Stack { offset: offset + u32::from(bytes), bytes: 0 },
            ),
            _ => (place, place),
        };
        let near = self.by_place.range((first, Term::FIRST)..).take_while(|it| it.0 <= last);
        let found = near.filter(|it| !ends_before(it.0, place));
        self.remove(found.map(|&(place, name)| (name, place)).collect())
    }

    fn remove(&mut self, demands: Vec<Demand>) -> Vec<Demand> {
        for &(name, place) in &demands {
            self.by_name.remove(&(name, place));
            self.by_place.remove(&(place, name));
            self.changed.iter_mut().for_each(|it| it.push(name));
        }
        demands
    }
}

fn ends_before(place: Term, other: Term) -> bool {
    matches!((place, other), (Term::Stack { offset, bytes }, Term::Stack { offset: start, .. })
        if offset + u32::from(bytes) <= start)
}
