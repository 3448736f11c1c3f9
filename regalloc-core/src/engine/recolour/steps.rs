//! Takes the map from units to webs back over one step: its results, its reads, then its moves.

use smallvec::SmallVec;

use super::graph::Web;
use super::ties::Tie;
use super::webs::Finder;
use crate::engine::cfg::Node;
use crate::engine::machine::FixedId;
use crate::engine::moves::{Move, Place, Source};
use crate::engine::ssa::{Port, PortId, Step, StepId, StepKind};
use crate::engine::unit_set::UnitSet;
use crate::tables::Unit;

/// A written lane of a port, and its web.
type Written = (PortId, usize, Web);

impl Finder<'_> {
    #[inline(never)]
    pub(super) fn steps(&mut self, node: Node) {
        let (steps, range) = (&self.cx.ssa.steps, self.cx.ssa.steps.range(node.index()));
        let shuffles = &self.colouring.shuffle_of[range.clone()];
        for ((id, info), shuffle) in range.zip(steps.of(node.index())).zip(shuffles).rev() {
            if !info.is_plain || shuffle.is_some() {
                self.step_with_moves(StepId::new(id));
            } else if !info.ports.is_empty() {
                self.plain(StepId::new(id), info, false);
            }
        }
    }

    #[inline(never)]
    fn step_with_moves(&mut self, step: StepId) {
        let (start, info) = (self.places.links.len(), self.cx.ssa.step(step));
        let first_own = Web::new(self.graph.webs.len());
        let derives = self.moves_of(step).iter().any(|it| matches!(it.from, Source::Derived(..)));
        match info.kind {
            StepKind::Receive => self.receive(step),
            StepKind::Deliver => self.deliver(step),
            _ if derives => self.instruction(step),
            _ if info.is_plain && info.is_single_instruction() => self.plain(step, info, true),
            _ if info.ports.is_empty() => {
                let fixed = &self.cx.fixed(step).units;
                self.close([&fixed.closed_before, &fixed.closed_after, &fixed.truncated]);
            }
            _ => self.instruction(step),
        }
        if self.places.links.len() > start || self.colouring.shuffle_of[step].is_some() {
            self.shuffle(step, start, first_own);
        }
    }

    /// What [`Self::instruction`] does, for a step that has nothing unusual about it.
    #[inline(always)]
    fn plain(&mut self, step: StepId, info: &Step, has_moves: bool) {
        let (cx, range) = (self.cx, info.ports.range());
        let (ports, bases) = (&cx.ssa.ports[range.clone()], &self.colouring.bases[range.clone()]);
        let folded = self.plan.folds[step].map_or(usize::MAX, |folded| folded.port.index());
        let naming = u16::from(self.is_worth_shortening(ports));
        let (mut read, mut tied) = (ports, None);
        if let [others @ .., last] = ports
            && !last.is_read()
        {
            let (track, unit) = (&mut self.tracks[last.bank], bases[others.len()]);
            let result = track.read(&mut self.graph, unit);
            track.end(&mut self.graph, track.colour_of(unit));
            self.name(range.end - 1, result, naming);
            read = others;
        } else if !info.writes.is_empty() {
            let id = range.start + ports.iter().position(Port::is_written).unwrap_or(0);
            tied = Tie::at(cx, self.plan, step, PortId::new(id), has_moves);
        }
        // The result may have to be moved into ahead of the instruction, while all but the partner
        // are read. It is therefore taken to be live until those have been seen.
        let partner = tied.and_then(|tie| tie.partner);
        let skipped = partner.map_or(folded, |partner| partner.port.index());
        for ((id, port), &base) in range.zip(read).zip(bases) {
            if id != skipped {
                let web = self.tracks[port.bank].read(&mut self.graph, base);
                self.name(id, web, naming);
            }
        }
        if let Some(tie) = tied {
            self.untie(tie, naming);
        }
    }

    /// Ends the result of a plain step, and gives its use a web of its own.
    fn untie(&mut self, mut tie: Tie, naming: u16) {
        let (bases, result) = (&self.colouring.bases, self.places.ports[tie.port]);
        let track = &mut self.tracks[self.cx.ssa.ports[tie.port].bank];
        track.end(&mut self.graph, track.colour_of(bases[tie.port]));
        tie.used = track.read(&mut self.graph, bases[tie.port]);
        if let Some(partner) = &mut tie.partner {
            partner.web = track.read(&mut self.graph, bases[partner.port]);
            self.name(partner.port.index(), partner.web, naming);
        }
        self.add_tie(tie, result, true);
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

    /// For a step that is not plain. A tie that cannot be undone stays one web.
    fn tie(&mut self, step: StepId, id: PortId, lane: usize, result: Web) {
        let (cx, bases) = (self.cx, &self.colouring.bases);
        let (port, unit) = (&cx.ssa.ports[id], bases[id].plus(lane));
        let (is_sole_reader, used) = (self.live(unit).is_none(), self.read(unit));
        let has_moves = self.colouring.shuffle_of[step].is_some();
        let Some(mut tie) = Tie::at(cx, self.plan, step, id, has_moves) else {
            return self.graph.join(result, used);
        };
        let track = &mut self.tracks[port.bank];
        let mut except = 1 << track.colour_of(unit);
        tie.used = used;
        if let Some(partner) = &mut tie.partner {
            partner.web = self.places.ports[partner.port];
            except |= 1 << track.colour_of(bases[partner.port]);
        }
        // The result may have to be moved into ahead of the instruction, while the others are read.
        track.separate(&mut self.graph, result, except);
        self.restrict(used, &cx.constraint(port).bases);
        self.restrict(result, &cx.fixed(step).safe);
        self.add_tie(tie, result, is_sole_reader);
    }

    #[inline(always)]
    fn add_tie(&mut self, tie: Tie, result: Web, is_sole_reader: bool) {
        let to = Place::Unit(self.colouring.bases[tie.port]);
        let is_reload = |it: &Move| it.to == to && matches!(it.from, Source::Place(Place::Slot(_)));
        self.graph.wishes.push(tie.wish(result, self.move_cost));
        if let Some(partner) = tie.partner
            && is_sole_reader
            && self.moves_of(tie.step).iter().any(is_reload)
        {
            // Commuted, the instruction can read the slot itself.
            self.graph.wish(result, partner.web, self.move_cost);
        }
        self.places.ties.push(tie);
    }
}
