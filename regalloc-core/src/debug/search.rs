//! Finds places for the values of a debug instruction, at the point that a walk has reached.

use super::Location;
use super::assignments::{Assignment, Assignments, Value};
use super::guesses::Guesses;
use crate::check::model::bytes::{WHOLE, byte_range};
use crate::check::model::view::View;
use crate::check::prove::contents::At;
use crate::check::prove::demands::Reader;
use crate::check::prove::sources::{Cell, Source};
use crate::check::walk::Walk;
use crate::ir::{InstId, Operand};
use smallvec::SmallVec;

/// The first lane of the place of each value.
pub(super) type Homes = SmallVec<[Cell; 2]>;

pub(super) struct Search<'a> {
    pub assignments: &'a Assignments,
    pub guesses: Guesses,
}

impl Search<'_> {
    /// Places for all values, if there are any. Each stays in its `old` one if it can.
    pub fn homes(&mut self, walk: &mut Walk, of: &Assignment, old: &[Cell]) -> Option<Homes> {
        let values = self.assignments.values(of).iter().enumerate();
        let mut homes = Homes::new();
        for (number, value) in values {
            let old = old.get(number).filter(|&&old| self.is_in(walk, of.inst, value, old));
            homes.push(old.copied().or_else(|| self.find(walk, of.inst, value))?);
        }
        Some(homes)
    }

    fn find(&mut self, walk: &mut Walk, inst: InstId, value: &Value) -> Option<Cell> {
        let name = self.assignments.name(walk.contents, value);
        if let Some(places) = self.guesses.places(walk, name, byte_range(value.view.offset, 1)) {
            return places.into_iter().find(|&place| self.is_in(walk, inst, value, place));
        }
        // Another path may define it, and then any place may have it.
        let reader = walk.reader(inst, &value.operand, Operand::NoReg);
        let sides = (name, Source::Undefined);
        if walk.demands.would_be_met(walk.subject, walk.contents, reader, sides, value.view.read) {
            return None;
        }
        walk.contents.places().find(|&place| self.is_in(walk, inst, value, place))
    }

    /// Whether `value` can be said to be at `place`, and provably is.
    pub fn is_in(&self, walk: &mut Walk, inst: InstId, value: &Value, place: Cell) -> bool {
        let Value { operand, view, .. } = value;
        let (name, reader) = (
            self.assignments.name(walk.contents, value),
            walk.reader(inst, operand, Operand::NoReg),
        );
        location(walk, *view, place) != Location::Nowhere
            && (0..view.lanes).all(|lane| {
                let sides = (name.lane(lane), Source::Entry(place.lane(lane)));
                walk.demands.would_be_met(walk.subject, walk.contents, reader, sides, view.read)
            })
    }

    /// Whether any of `homes` has been written since `moment`.
    pub fn is_disturbed(&self, walk: &Walk, of: &Assignment, homes: &[Cell], moment: u32) -> bool {
        self.assignments.values(of).iter().zip(homes).any(|(value, home)| {
            let mut lanes = (0..value.view.lanes).map(|lane| home.lane(lane));
            lanes.any(|lane| walk.contents.is_written_since(moment, lane, value.view.read))
        })
    }

    /// Whether it names one value, which this block has made or is a constant.
    pub fn may_be_repeated(&self, walk: &Walk, assignment: &Assignment) -> bool {
        let [value] = self.assignments.values(assignment) else { return false };
        let name = self.assignments.name(walk.contents, value);
        match walk.contents.read(At::Now, name, value.view.read)[0].source {
            Source::Result(inst, _) => walk.recipes.of(inst).is_some(),
            source => source.is_constant(),
        }
    }

    /// Whether no other instruction has given its variable a value since, on any path.
    pub fn is_current(&self, walk: &mut Walk, assignment: &Assignment) -> bool {
        let (name, place) = (Operand::NoReg, Operand::NoReg);
        let reader =
            Reader { block: walk.block, inst: assignment.inst, name, place, per_thread: false };
        assignment.part().is_some_and(|part| {
            let sides = (part.tag(walk.contents), assignment.as_tag());
            walk.demands.would_be_met(walk.subject, walk.contents, reader, sides, WHOLE)
        })
    }
}

/// The register or the part of a slot that starts at `place` and has the shape of `view`.
pub(super) fn location(walk: &Walk, view: View, place: Cell) -> Location {
    let Walk { subject, contents, .. } = walk;
    if let Some(unit) = contents.as_register(place) {
        let reg = subject.machine.register(unit, [view.lanes, view.offset, view.width]);
        return reg.map_or(Location::Nowhere, Location::Register);
    }
    let slot = contents.slot_of(place);
    let info = subject.allocation.slots[slot];
    let lane_bytes = subject.target.banks.get(info.bank.index()).map_or(1, |it| it.lane_bytes);
    let lane = (place.index() - contents.slot(slot).index()) as u16;
    let offset = lane * u16::from(lane_bytes) + u16::from(view.offset);
    let bytes = u16::from(view.lanes) * view.read.count_ones() as u16;
    if offset + bytes > info.bytes {
        Location::Nowhere
    } else {
        Location::Slot { slot, offset, bytes }
    }
}
