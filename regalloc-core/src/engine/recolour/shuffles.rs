//! Takes the map from units to webs back over a parallel move.
//!
//! A copy to or from a physical register is listed even where it needs no move yet, since its web
//! may be given another unit.

use smallvec::SmallVec;

use super::graph::Web;
use super::track::Snapshot;
use super::webs::Finder;
use crate::engine::moves::{Move, Place, Source};
use crate::engine::ssa::{MAX_INGREDIENTS, StepId};
use crate::engine::unit_set::UnitSet;
use crate::ir::Span;
use crate::tables::Unit;

/// A move, and the webs at those of its ends that are units.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub original: Move,
    pub to: Web,
    pub from: Web,
    /// Those that a derived value is computed from.
    pub ingredients: [Web; MAX_INGREDIENTS],
    /// What is live in its bank once all the step's moves are done.
    pub bystanders: Snapshot,
}

/// The parallel move ahead of a step.
pub(super) struct Links {
    pub step: StepId,
    /// In [`Places::links`](super::webs::Places::links).
    pub links: Span,
}

impl<'a> Finder<'a> {
    #[inline]
    pub(super) fn moves_of(&self, step: StepId) -> &'a [Move] {
        let shuffle = self.colouring.shuffle(step);
        shuffle.map_or(&[], |shuffle| &self.colouring.moves[shuffle.moves.range()])
    }

    pub(super) fn receive(&mut self, step: StepId) {
        let (cx, fixed) = (self.cx, &self.cx.fixed(step).units);
        let start = self.places.links.len();
        for id in cx.ssa.port_ids(step) {
            let (port, unit, web) =
                (&cx.ssa.ports[id], self.colouring.bases[id], self.port_lane(id, 0));
            let bytes = cx.ssa.values[cx.ssa.writes(port)[0]].width;
            let source = port.source.filter(|_| bytes > 0);
            let from = source.map_or(Source::Undefined, |unit| Source::Place(Place::Unit(unit)));
            let next = Move { to: Place::Unit(unit), from, bank: port.bank, bytes };
            self.link(next, web, source.map_or(Web::NONE, Web::of_unit));
        }
        self.close([&fixed.closed_after]);
        // What only passes through must keep clear of the registers that are being received, too.
        let received = self.places.links[start..].iter();
        let kept: SmallVec<[_; 6]> =
            received.map(|link| (link.to, self.graph.webs[link.to].allowed)).collect();
        self.close([&fixed.closed_before]);
        kept.into_iter().for_each(|(web, allowed)| self.graph.webs[web].allowed = allowed);
    }

    pub(super) fn deliver(&mut self, step: StepId) {
        let (cx, fixed, moves) = (self.cx, &self.cx.fixed(step).units, self.moves_of(step));
        let bases = &self.colouring.bases;
        let lanes = cx.ssa.port_ids(step).flat_map(|id| {
            let port = &cx.ssa.ports[id];
            let reads = cx.ssa.reads(port).iter().enumerate();
            reads.map(move |(lane, value)| (port, bases[id].plus(lane), value.is_defined()))
        });
        if cx.ssa.has_derivable {
            let filled =
                lanes.clone().filter_map(|(_, unit, is_defined)| is_defined.then_some(unit));
            self.revive_ingredients(step, &filled.collect());
        }
        let mut delivered = UnitSet::EMPTY;
        for (port, unit, is_defined) in lanes {
            let to = Place::Unit(unit);
            let fetched = moves.iter().find(|next| next.to == to);
            let from = fetched.map_or(Source::Place(to), |next| next.from);
            let from = if is_defined { from } else { Source::Undefined };
            delivered.insert(unit);
            // A copy of nothing, or one that nothing reads, may leave its register to a value.
            match self.live(unit).filter(|_| !is_defined || fetched.is_some()) {
                Some(holder) => self.graph.pin(holder),
                None => {
                    let next = Move { to, from, bank: port.bank, bytes: port.bytes };
                    self.link(next, Web::of_unit(unit), Web::NONE);
                }
            }
        }
        self.close([&delivered, &fixed.closed_before, &fixed.closed_after]);
    }

    #[inline]
    fn link(&mut self, original: Move, to: Web, from: Web) {
        let (ingredients, bystanders) = Default::default();
        self.places.links.push(Link { original, to, from, ingredients, bystanders });
    }

    /// Ingredients are read after the other moves, so they are live up to there.
    #[inline]
    pub(super) fn revive_ingredients(&mut self, step: StepId, delivered: &UnitSet) {
        for next in self.moves_of(step) {
            let Source::Derived(_, units) = next.from else { continue };
            units
                .into_iter()
                .filter(|&unit| !delivered.contains(unit))
                .for_each(|unit| _ = self.read(unit));
        }
    }

    /// Goes back over the step's moves. Those of its physical registers are linked from `start` on,
    /// and the webs from `first_own` on do not outlive it.
    pub(super) fn shuffle(&mut self, step: StepId, start: usize, first_own: Web) {
        let physical = start..self.places.links.len();
        for &next in self.moves_of(step) {
            let is_linked =
                self.places.links[physical.clone()].iter().any(|it| it.original.to == next.to);
            let to = next.to.unit().map_or(Some(Web::NONE), |unit| self.live(unit));
            if let Some(to) = to.filter(|_| !is_linked) {
                self.link(next, to, Web::NONE);
            }
        }
        let links = Span::new(start, self.places.links.len());
        links.range().for_each(|position| self.survey(links, position, first_own));
        for position in links.range() {
            let Link { original, to, .. } = self.places.links[position];
            if let Some(unit) = original.to.unit().filter(|&unit| self.live(unit) == Some(to)) {
                self.end(unit);
            }
        }
        links.range().for_each(|position| self.read_source(position));
        self.places.shuffles.push(Links { step, links });
    }

    /// Notes what a move finds once all the step's moves are done.
    #[inline]
    fn survey(&mut self, links: Span, position: usize, first_own: Web) {
        let link = &mut self.places.links[position];
        link.bystanders = self.tracks[link.original.bank].snapshot();
        match link.original.from {
            Source::Derived(_, units) => {
                self.places.links[position].ingredients =
                    units.map(|it| self.ingredient(links, it));
            }
            Source::Place(Place::Unit(from)) if link.from == Web::NONE => {
                self.reconcile_twins(links, position, from, first_own);
            }
            _ => {}
        }
    }

    fn ingredient(&self, links: Span, unit: Unit) -> Web {
        let mut links = self.places.links[links.range()].iter();
        let delivered = || Some(links.find(|it| it.original.to == Place::Unit(unit))?.to);
        self.live(unit).or_else(delivered).expect("it was revived")
    }

    /// A copy and its source hold the same value. They do not interfere if one of them is there
    /// only to be read by the step.
    #[inline]
    fn reconcile_twins(&mut self, links: Span, position: usize, from: Unit, first_own: Web) {
        let Link { original: Move { to: Place::Unit(to), bank, .. }, to: copy, .. } =
            self.places.links[position]
        else {
            return;
        };
        if let Some(source) = self.live(from)
            && self.live(to) == Some(copy)
            && copy.max(source) >= first_own
            && self.places.links[links.range()].iter().all(|other| other.to != source)
        {
            let track = &mut self.tracks[bank];
            track.reconcile(&mut self.graph, track.colour_of(to), track.colour_of(from));
        }
    }

    #[inline]
    fn read_source(&mut self, position: usize) {
        let Link { original, to, from, .. } = self.places.links[position];
        let Some(from) = from.some().or_else(|| Some(self.read(original.from.unit()?))) else {
            return;
        };
        self.places.links[position].from = from;
        if to != Web::NONE {
            self.graph.wish(to, from, self.move_cost);
        }
    }
}
