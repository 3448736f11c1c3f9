//! Takes the map from units to webs back over one step: its results, its reads, then its moves.

use smallvec::SmallVec;

use super::graph::Web;
use super::ties::Tie;
use super::webs::Finder;
use crate::engine::machine::FixedId;
use crate::engine::moves::{Move, Place, Source};
use crate::engine::ssa::{Port, PortId, StepId, StepKind};
use crate::engine::unit_set::UnitSet;
use crate::tables::Unit;

/// A written lane of a port, and its web.
type Written = (PortId, usize, Web);

impl Finder<'_> {
    #[inline]
    pub(super) fn step(&mut self, step: StepId) {
        let info = self.cx.ssa.step(step);
        if !info.is_plain || self.colouring.shuffle_of[step].is_some() {
            self.step_with_moves(step);
        } else if !info.ports.is_empty() {
            self.plain(step);
        }
    }

    fn step_with_moves(&mut self, step: StepId) {
        let (start, info) = (self.places.links.len(), self.cx.ssa.step(step));
        let first_own = Web::new(self.graph.webs.len());
        let derives = |next: &Move| matches!(next.from, Source::Derived(..));
        match info.kind {
            StepKind::Receive => self.receive(step),
            StepKind::Deliver => self.deliver(step),
            _ if info.is_plain && !self.moves_of(step).iter().any(derives) => self.plain(step),
            _ if info.ports.is_empty() => {
                let fixed = &self.cx.fixed(step).units;
                self.close([&fixed.closed_after, &fixed.truncated]);
                self.revive_ingredients(step, &UnitSet::EMPTY);
                self.close([&fixed.closed_before]);
            }
            _ => self.instruction(step),
        }
        if self.places.links.len() > start || self.colouring.shuffle_of[step].is_some() {
            self.shuffle(step, start, first_own);
        }
    }

    /// What [`Self::instruction`] does, for a step that has nothing unusual about it.
    #[inline(never)]
    fn plain(&mut self, step: StepId) {
        let (cx, info) = (self.cx, self.cx.ssa.step(step));
        let range = info.ports.range();
        let (ports, bases) = (&cx.ssa.ports[range.clone()], &self.colouring.bases[range.clone()]);
        let folded = self.plan.folds[step].map_or(usize::MAX, |folded| folded.port.index());
        let naming = u16::from(self.is_worth_shortening(ports));
        let mut tied = None;
        let written = ports.iter().position(Port::is_written);
        if let Some(n) = written {
            let track = &mut self.tracks[ports[n].bank];
            let result = track.read(&mut self.graph, bases[n]);
            track.end(&mut self.graph, track.colour_of(bases[n]));
            self.name(range.start + n, result, naming);
            tied = ports[n].is_read().then_some((PortId::new(range.start + n), result));
        }
        for (n, (port, &base)) in ports.iter().zip(bases).enumerate() {
            if !port.is_written() && port.is_read() && range.start + n != folded {
                let web = self.tracks[port.bank].read(&mut self.graph, base);
                self.name(range.start + n, web, naming);
            }
        }
        if let Some((id, result)) = tied {
            self.tie(step, id, 0, result);
        }
    }

    #[inline(always)]
    fn name(&mut self, port: usize, web: Web, namings: u16) {
        self.places.ports[port] = web;
        let info = &mut self.graph.webs[web];
        info.namings = info.namings.saturating_add(namings);
    }

    fn instruction(&mut self, step: StepId) {
        let (cx, ssa) = (self.cx, self.cx.ssa);
        let fixed = (ssa.step(step).fixed != FixedId::NONE).then(|| &cx.fixed(step).units);
        let mut results = SmallVec::<[Written; 2]>::new();
        for id in ssa.port_ids(step) {
            for lane in 0..ssa.ports[id].writes.len() {
                results.push((id, lane, self.port_lane(id, lane)));
            }
        }
        fixed.into_iter().for_each(|fixed| self.close([&fixed.closed_after, &fixed.truncated]));
        results.iter().for_each(|&(id, lane, _)| self.end(self.colouring.bases[id].plus(lane)));
        self.revive_ingredients(step, &UnitSet::EMPTY);
        let passing = self.reads(step, &results);
        for &(id, _, result) in results.iter().filter(|&&(id, ..)| ssa.ports[id].early) {
            self.tracks[ssa.ports[id].bank].separate(&mut self.graph, result, 0);
            self.restrict(result, &cx.fixed(step).safe);
        }
        fixed.into_iter().for_each(|fixed| self.close([&fixed.closed_before]));
        passing.into_iter().for_each(|unit| self.end(unit));
        if self.is_worth_shortening(ssa.ports_of(step)) {
            ssa.step(step).ports.range().for_each(|id| self.name(id, self.places.ports[id], 1));
        }
    }

    /// Returns the units that are live only because something undefined is read from them.
    #[inline]
    fn reads(&mut self, step: StepId, results: &[Written]) -> SmallVec<[Unit; 2]> {
        let (ssa, folded) = (self.cx.ssa, self.plan.folds[step].map(|folded| folded.port));
        let mut undefined = SmallVec::<[(PortId, usize); 2]>::new();
        for id in ssa.port_ids(step).filter(|&id| Some(id) != folded) {
            for (lane, value) in ssa.reads(&ssa.ports[id]).iter().enumerate() {
                if !value.is_defined() {
                    undefined.push((id, lane));
                } else if !ssa.ports[id].is_written() {
                    self.port_lane(id, lane);
                }
            }
        }
        for &(id, lane, result) in results {
            if ssa.reads(&ssa.ports[id]).get(lane).is_some_and(|value| value.is_defined()) {
                self.tie(step, id, lane, result);
            }
        }
        let mut passing = SmallVec::new();
        for (id, lane) in undefined {
            let unit = self.colouring.bases[id].plus(lane);
            passing.extend(self.live(unit).is_none().then_some(unit));
            let web = self.port_lane(id, lane);
            let tied = results.iter().find(|&&(port, n, _)| (port, n) == (id, lane));
            tied.into_iter().for_each(|&(.., result)| self.graph.join(result, web));
        }
        passing
    }

    /// An instruction that works on whole units is taken to have a long encoding anyway. One with
    /// a single port mostly has it for an address.
    #[inline(always)]
    fn is_worth_shortening(&self, ports: &[Port]) -> bool {
        let is_narrow =
            |port: &Port| self.cx.constraint(port).shape.bytes < self.tracks[port.bank].lane_bytes;
        ports.len() == 1 || ports.iter().fold(false, |any, port| any | is_narrow(port))
    }

    /// The web in one lane of a port, held to the port's class. Tuples stay where they are.
    pub(super) fn port_lane(&mut self, id: PortId, lane: usize) -> Web {
        let port = &self.cx.ssa.ports[id];
        let (web, constraint) =
            (self.read(self.colouring.bases[id].plus(lane)), self.cx.constraint(port));
        if port.lane_count() > 1 {
            self.graph.pin(web);
        } else if !constraint.whole_bank {
            self.restrict(web, &constraint.bases);
        }
        if lane == 0 && self.places.ports[id] == Web::NONE {
            self.places.ports[id] = web;
        }
        web
    }

    /// A plain tie gives the use a web of its own. Any other stays one web.
    #[inline]
    fn tie(&mut self, step: StepId, id: PortId, lane: usize, result: Web) {
        let (cx, bases) = (self.cx, &self.colouring.bases);
        let (info, port, unit) = (cx.ssa.step(step), &cx.ssa.ports[id], bases[id].plus(lane));
        let is_reload = |next: &Move| {
            next.to == Place::Unit(unit) && matches!(next.from, Source::Place(Place::Slot(_)))
        };
        let is_only_loaded_for_it =
            self.moves_of(step).iter().any(is_reload) && self.live(unit).is_none();
        let track = &mut self.tracks[port.bank];
        let used = track.read(&mut self.graph, unit);
        let Some(tie) = Tie::plain(cx, self.plan, &self.places, step, id, used) else {
            return self.graph.join(result, used);
        };
        // The result may have to be moved into ahead of the instruction, while the others are read.
        if !info.is_plain || info.ports.len() > 1 + usize::from(tie.partner.is_some()) {
            let partner = tie.partner.map_or(unit, |partner| bases[partner.port]);
            let except = 1 << track.colour_of(unit) | 1 << track.colour_of(partner);
            track.separate(&mut self.graph, result, except);
        }
        if !info.is_plain {
            self.restrict(used, &cx.constraint(port).bases);
            self.restrict(result, &cx.fixed(step).safe);
        }
        self.graph.wishes.push(tie.wish(result, self.move_cost));
        if let Some(partner) = tie.partner.filter(|_| is_only_loaded_for_it) {
            // Commuted, the instruction can read the slot itself.
            self.graph.wish(result, partner.web, self.move_cost);
        }
        self.places.ties.push(tie);
    }
}
