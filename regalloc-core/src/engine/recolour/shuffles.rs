//! Takes the map from units to webs back over a parallel move.
//!
//! A copy to or from a physical register is listed even where it needs no move yet, since its web
//! may be given another unit.

use smallvec::SmallVec;

use super::graph::Web;
use super::webs::{Finder, Link, Links};
use crate::engine::moves::{Move, Place, Source};
use crate::engine::ssa::StepId;
use crate::engine::unit_set::UnitSet;
use crate::ir::Span;
use crate::tables::Unit;

impl<'a> Finder<'a> {
    pub(super) fn moves_of(&self, step: StepId) -> &'a [Move] {
        let shuffle = self.colouring.shuffle(step);
        shuffle.map_or(&[], |shuffle| &self.colouring.moves[shuffle.moves.range()])
    }

    pub(super) fn receive(&mut self, step: StepId) {
        let (cx, fixed) = (self.cx, &self.cx.fixed(step).units);
        let mut received = SmallVec::<[(Unit, Web); 6]>::new();
        for id in cx.ssa.port_ids(step) {
            let (port, unit, web) =
                (&cx.ssa.ports[id], self.colouring.bases[id], self.port_lane(id, 0));
            received.push((unit, web));
            let bytes = cx.ssa.values[cx.ssa.writes(port)[0]].width;
            let source = port.source.filter(|_| bytes > 0);
            let from = source.map_or(Source::Undefined, |unit| Source::Place(Place::Unit(unit)));
            let next = Move { to: Place::Unit(unit), from, bank: port.bank, bytes };
            self.link(next, Some(web), source.map(Web::of_unit));
        }
        self.close(&fixed.closed_after);
        // What only passes through must keep clear of the registers that are being received, too.
        received.iter().for_each(|&(unit, _)| self.live[unit] = None);
        self.close(&fixed.closed_before);
        received.iter().for_each(|&(unit, web)| self.live[unit] = Some(web));
    }

    pub(super) fn deliver(&mut self, step: StepId) {
        let (cx, fixed) = (self.cx, &self.cx.fixed(step).units);
        let mut delivered = UnitSet::EMPTY;
        for id in cx.ssa.port_ids(step) {
            let port = &cx.ssa.ports[id];
            for (lane, value) in cx.ssa.reads(port).iter().enumerate() {
                let (unit, is_defined) = (self.colouring.bases[id].plus(lane), value.is_defined());
                let to = Place::Unit(unit);
                let fetched = self.moves_of(step).iter().find(|next| next.to == to);
                let from = fetched.map_or(Source::Place(to), |next| next.from);
                let from = if is_defined { from } else { Source::Undefined };
                delivered.insert(unit);
                // A copy of nothing, or one that nothing reads, may leave its register to a value.
                match self.live[unit].filter(|_| !is_defined || fetched.is_some()) {
                    Some(holder) => self.graph.pin(holder),
                    None => {
                        let next = Move { to, from, bank: port.bank, bytes: port.bytes };
                        self.link(next, Some(Web::of_unit(unit)), None);
                    }
                }
            }
        }
        self.revive_ingredients(step, &delivered);
        self.close(&(delivered | fixed.closed_before | fixed.closed_after));
    }

    fn link(&mut self, original: Move, to: Option<Web>, from: Option<Web>) {
        self.places.links.push(Link { original, to, from, ingredients: Default::default() });
    }

    /// Ingredients are read after the other moves, so they are live up to there.
    pub(super) fn revive_ingredients(&mut self, step: StepId, delivered: &UnitSet) {
        for next in self.moves_of(step) {
            let Source::Derived(_, units) = next.from else { continue };
            units
                .into_iter()
                .filter(|&unit| !delivered.contains(unit))
                .for_each(|unit| _ = self.read(unit));
        }
    }

    /// Goes back over the step's moves. Those of its physical registers are linked from `start` on.
    pub(super) fn shuffle(&mut self, step: StepId, start: usize) {
        let physical = start..self.places.links.len();
        for &next in self.moves_of(step) {
            let is_linked =
                self.places.links[physical.clone()].iter().any(|it| it.original.to == next.to);
            let to = next.to.unit().map(|unit| self.live[unit]);
            if !is_linked && to != Some(None) {
                self.link(next, to.flatten(), None);
            }
        }
        let (links, first_bystander) =
            (Span::new(start, self.places.links.len()), self.places.bystanders.len());
        links.range().for_each(|position| self.find_ingredients(links, position));
        // Only a cycle, or a move that no register takes part in, needs a unit to spare.
        if links.len() > 1 || self.places.links[links.range()].iter().any(|it| it.to.is_none()) {
            self.note_bystanders();
        }
        self.end_destinations(links);
        links.range().for_each(|position| self.read_source(position));
        let bystanders = Span::new(first_bystander, self.places.bystanders.len());
        self.places.shuffles.push(Links { step, links, bystanders });
    }

    fn find_ingredients(&mut self, links: Span, position: usize) {
        let Source::Derived(_, units) = self.places.links[position].original.from else { return };
        let delivered = |unit| {
            self.places.links[links.range()]
                .iter()
                .find(|it| it.original.to == Place::Unit(unit))?
                .to
        };
        let web = |unit: Unit| self.live[unit].or_else(|| delivered(unit));
        self.places.links[position].ingredients =
            units.map(|unit| web(unit).expect("it was revived"));
    }

    /// A copy does not interfere with its source, if that lives on: they hold the same value.
    fn end_destinations(&mut self, links: Span) {
        let all = &self.places.links[links.range()];
        let twin = |link: &Link| {
            let source = self.live[link.original.from.unit().filter(|_| link.from.is_none())?];
            source.filter(|_| all.iter().all(|other| other.to != source))
        };
        let ends = all.iter().filter_map(|link| {
            let unit = link.original.to.unit().filter(|&unit| self.live[unit] == link.to)?;
            Some((unit, twin(link)))
        });
        for (unit, twin) in ends.collect::<SmallVec<[_; 8]>>() {
            self.write(unit, twin);
        }
    }

    fn read_source(&mut self, position: usize) {
        let Link { original, to, from, .. } = self.places.links[position];
        let from = from.or_else(|| Some(self.read(original.from.unit()?)));
        self.places.links[position].from = from;
        self.places.bystanders.extend(from);
        if let (Some(to), Some(from)) = (to, from) {
            self.graph.wish(to, from, self.move_cost);
        }
    }
}
