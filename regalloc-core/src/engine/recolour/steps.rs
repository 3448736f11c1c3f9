//! Takes the map from units to webs back over one step: its results, its reads, then its moves.

use smallvec::SmallVec;

use super::graph::Web;
use super::ties::Tie;
use super::webs::{Finder, Link, Links};
use crate::engine::machine::FixedId;
use crate::engine::moves::{Move, Place, Source};
use crate::engine::ssa::{Port, PortId, StepId, StepKind};
use crate::ir::Span;
use crate::tables::Unit;

/// A written lane of a port, and its web.
type Written = (PortId, usize, Web);

impl Finder<'_> {
    pub(super) fn step(&mut self, step: StepId) {
        let (start, info) = (self.places.links.len(), self.cx.ssa.step(step));
        match info.kind {
            _ if info.ports.is_empty() && info.fixed == FixedId::NONE => {}
            StepKind::Execute | StepKind::Leave => self.instruction(step),
            StepKind::Receive => self.receive(step),
            StepKind::Deliver => self.deliver(step),
        }
        if self.places.links.len() > start || self.colouring.shuffle_of[step].is_some() {
            self.shuffle(step, start);
        }
    }

    fn instruction(&mut self, step: StepId) {
        let (cx, ssa) = (self.cx, self.cx.ssa);
        let folded = self.plan.folds[step].map(|folded| folded.port);
        let ports = || ssa.port_ids(step).filter(|&id| Some(id) != folded);
        let fixed = (ssa.step(step).fixed != FixedId::NONE).then(|| &cx.fixed(step).units);
        let mut results = SmallVec::<[Written; 2]>::new();
        for id in ports() {
            results.extend((0..ssa.ports[id].writes.len()).map(|n| (id, n, self.port_lane(id, n))));
        }
        if let Some(fixed) = fixed {
            self.close(&(fixed.closed_after | fixed.truncated));
        }
        for &(id, lane, _) in &results {
            self.write(self.colouring.bases[id].plus(lane), None);
        }
        let mut undefined = SmallVec::<[(PortId, usize); 2]>::new();
        for id in ports() {
            for (lane, value) in ssa.reads(&ssa.ports[id]).iter().enumerate() {
                if !value.is_defined() {
                    undefined.push((id, lane));
                } else if !ssa.ports[id].is_written() {
                    self.port_lane(id, lane);
                }
            }
        }
        for &(id, lane, result) in &results {
            if ssa.reads(&ssa.ports[id]).get(lane).is_some_and(|value| value.is_defined()) {
                self.tie(step, id, lane, result);
            }
        }
        // What is undefined still needs a unit, for the time of the step.
        let mut passing = SmallVec::<[Unit; 2]>::new();
        for (id, lane) in undefined {
            let unit = self.colouring.bases[id].plus(lane);
            passing.extend(self.live[unit].is_none().then_some(unit));
            let web = self.port_lane(id, lane);
            let tied = results.iter().find(|&&(port, n, _)| (port, n) == (id, lane));
            tied.into_iter().for_each(|&(.., result)| self.graph.join(result, web));
        }
        for &(.., result) in results.iter().filter(|&&(id, ..)| ssa.ports[id].early) {
            self.separate_from_live(result, [None; 2]);
            if let Some(fixed) = fixed {
                self.graph
                    .restrict(result, &(cx.machine.registers.allocatable - fixed.closed_before));
            }
        }
        if let Some(fixed) = fixed {
            self.close(&fixed.closed_before);
        }
        passing.into_iter().for_each(|unit| _ = self.write(unit, None));
        self.count_namings(step);
    }

    /// An instruction that works on whole units is taken to have a long encoding anyway, unless it
    /// only uses them for an address.
    #[inline]
    fn count_namings(&mut self, step: StepId) {
        let cx = self.cx;
        let mut is_narrow = false;
        for port in cx.ssa.ports_of(step) {
            is_narrow |=
                cx.constraint(port).shape.bytes < cx.machine.target.banks[port.bank].lane_bytes;
        }
        let ports = &self.places.ports[cx.ssa.step(step).ports.range()];
        for &web in ports.iter().flatten().filter(|_| is_narrow || ports.len() == 1) {
            self.graph.webs[web].namings += 1;
        }
    }

    /// The web in one lane of a port, held to the port's class. Tuples stay where they are.
    #[inline]
    fn port_lane(&mut self, id: PortId, lane: usize) -> Web {
        let port = &self.cx.ssa.ports[id];
        let (web, constraint) =
            (self.read(self.colouring.bases[id].plus(lane)), self.cx.constraint(port));
        if port.lane_count() > 1 {
            self.graph.pin(web);
        } else if !constraint.whole_bank {
            self.graph.restrict(web, &constraint.bases);
        }
        if lane == 0 {
            self.places.ports[id].get_or_insert(web);
        }
        web
    }

    /// A plain tie gives the use a web of its own. Any other stays one web.
    fn tie(&mut self, step: StepId, id: PortId, lane: usize, result: Web) {
        let unit = self.colouring.bases[id].plus(lane);
        let is_reload = |next: &Move| {
            next.to == Place::Unit(unit) && matches!(next.from, Source::Place(Place::Slot(_)))
        };
        let is_only_loaded_for_it =
            self.live[unit].is_none() && self.moves_of(step).iter().any(is_reload);
        let used = self.read(unit);
        let Some(tie) = Tie::plain(self.cx, self.plan, &self.places, step, id, used) else {
            return self.graph.join(result, used);
        };
        // The result may have to be moved into ahead of the instruction, while the others are read.
        self.separate_from_live(result, [Some(used), tie.partner.map(|partner| partner.web)]);
        self.graph.restrict(used, &self.cx.constraint(&self.cx.ssa.ports[id]).bases);
        if self.cx.ssa.step(step).fixed != FixedId::NONE {
            self.graph.restrict(result, &self.cx.fixed(step).safe);
        }
        self.graph.wishes.push(tie.wish(result, self.move_cost));
        if let Some(partner) = tie.partner.filter(|_| is_only_loaded_for_it) {
            // Commuted, the instruction can read the slot itself.
            self.graph.wish(result, partner.web, self.move_cost);
        }
        self.places.ties.push(tie);
    }

    fn receive(&mut self, step: StepId) {
        let (cx, fixed) = (self.cx, &self.cx.fixed(step).units);
        self.close(&fixed.closed_after);
        let open = cx.machine.registers.allocatable - fixed.closed_after;
        let is_received = |unit| cx.ssa.port_ids(step).any(|id| self.colouring.bases[id] == unit);
        for unit in fixed.closed_before.iter() {
            let passing = self.live[unit].filter(|_| !is_received(unit));
            passing.into_iter().for_each(|web| self.graph.pin(web));
        }
        let mut received = SmallVec::<[(Unit, Option<Web>); 6]>::new();
        for id in cx.ssa.port_ids(step) {
            let (port, web) = (&cx.ssa.ports[id], self.port_lane(id, 0));
            self.graph.restrict(web, &open);
            received.push((self.colouring.bases[id], Some(web)));
            let bytes = cx.ssa.values[cx.ssa.writes(port)[0]].width;
            let from = port.source.filter(|_| bytes > 0);
            let source = from.map_or(Source::Undefined, |unit| Source::Place(Place::Unit(unit)));
            self.link(
                port,
                self.colouring.bases[id],
                source,
                bytes,
                Some(web),
                from.map(Web::of_unit),
            );
        }
        // What only passes through must keep clear of the registers that are being received.
        received.iter().for_each(|&(unit, _)| self.live[unit] = None);
        self.close(&fixed.closed_before);
        received.iter().for_each(|&(unit, web)| self.live[unit] = web);
    }

    /// Each lane gets a move, even if its value is in place, since that may change.
    fn deliver(&mut self, step: StepId) {
        let (cx, fixed) = (self.cx, &self.cx.fixed(step).units);
        let mut closed = fixed.closed_before | fixed.closed_after;
        for id in cx.ssa.port_ids(step) {
            let port = &cx.ssa.ports[id];
            for (lane, value) in cx.ssa.reads(port).iter().enumerate() {
                let unit = self.colouring.bases[id].plus(lane);
                closed.insert(unit);
                let to = Some(Web::of_unit(unit));
                let fetched = self.moves_of(step).iter().find(|next| next.to == Place::Unit(unit));
                match (value.is_defined(), self.live[unit]) {
                    (false, Some(holder)) => self.graph.pin(holder),
                    (false, None) => self.link(port, unit, Source::Undefined, port.bytes, to, None),
                    // A copy that nothing reads leaves its register to the value.
                    (true, Some(holder)) if fetched.is_some() => self.graph.pin(holder),
                    (true, _) => {
                        let in_place = Source::Place(Place::Unit(unit));
                        let from = fetched.map_or(in_place, |next| next.from);
                        self.link(port, unit, from, port.bytes, to, None);
                    }
                }
            }
        }
        self.close(&closed);
    }

    fn link(
        &mut self,
        port: &Port,
        unit: Unit,
        source: Source,
        bytes: u8,
        to: Option<Web>,
        from: Option<Web>,
    ) {
        let original = Move { to: Place::Unit(unit), from: source, bank: port.bank, bytes };
        self.places.links.push(Link { original, to, from, ingredients: Default::default() });
    }

    /// Goes back over the parallel move, of which the links from `start` on are known already.
    fn shuffle(&mut self, step: StepId, start: usize) {
        let known = start..self.places.links.len();
        self.revive_ingredients(step, start);
        for &original in self.moves_of(step) {
            let is_known =
                self.places.links[known.clone()].iter().any(|it| it.original.to == original.to);
            let to = original.to.unit().map(|unit| self.live[unit]);
            if !is_known && to != Some(None) {
                self.places.links.push(Link {
                    original,
                    to: to.flatten(),
                    from: None,
                    ingredients: Default::default(),
                });
            }
        }
        let links = Span::new(start, self.places.links.len());
        if links.is_empty() {
            return;
        }
        links.range().for_each(|position| self.read_ingredients(links, position));
        let first_bystander = self.places.bystanders.len();
        self.note_bystanders();
        self.end_destinations(links);
        for position in links.range() {
            let Link { original, to, from, .. } = self.places.links[position];
            let from = from.or_else(|| Some(self.read(original.from.unit()?)));
            self.places.links[position].from = from;
            self.places.bystanders.extend(from);
            if let (Some(to), Some(from)) = (to, from) {
                self.graph.wish(to, from, self.move_cost);
            }
        }
        let bystanders = Span::new(first_bystander, self.places.bystanders.len());
        self.places.shuffles.push(Links { step, links, bystanders });
    }

    /// The unit that a known link writes, if any, stands for itself and needs no web.
    fn known_web(&self, links: core::ops::Range<usize>, unit: Unit) -> Option<Web> {
        self.places.links[links].iter().find(|link| link.original.to == Place::Unit(unit))?.to
    }

    /// Ingredients are read after the other moves, so they are live up to there.
    fn revive_ingredients(&mut self, step: StepId, start: usize) {
        for next in self.moves_of(step) {
            let Source::Derived(_, units) = next.from else { continue };
            for unit in units {
                if self.live[unit].is_none()
                    && self.known_web(start..self.places.links.len(), unit).is_none()
                {
                    let (web, fixed) = (self.read(unit), self.cx.fixed(step));
                    self.graph.restrict(web, &fixed.safe);
                }
            }
        }
    }

    fn read_ingredients(&mut self, links: Span, position: usize) {
        if let Source::Derived(_, units) = self.places.links[position].original.from {
            let web = |unit: Unit| self.live[unit].or_else(|| self.known_web(links.range(), unit));
            self.places.links[position].ingredients =
                units.map(|unit| web(unit).expect("it was revived"));
        }
    }

    /// A copy does not interfere with its source, if that lives on: they hold the same value.
    fn end_destinations(&mut self, links: Span) {
        let is_overwritten = |finder: &Self, unit: Unit| {
            let mut links = finder.places.links[links.range()].iter();
            links.any(|link| link.to.is_some() && link.to == finder.live[unit])
        };
        let twins: SmallVec<[Option<Web>; 8]> = (self.places.links[links.range()].iter())
            .map(|link| link.original.from.unit().filter(|_| link.from.is_none()))
            .map(|source| self.live[source.filter(|&unit| !is_overwritten(self, unit))?])
            .collect();
        for (position, twin) in links.range().zip(twins) {
            let Link { original, to, .. } = self.places.links[position];
            if let Some(unit) = original.to.unit().filter(|&unit| self.live[unit] == to) {
                self.write(unit, twin);
            }
        }
    }
}

impl<'a> Finder<'a> {
    fn moves_of(&self, step: StepId) -> &'a [Move] {
        self.colouring
            .shuffle(step)
            .map_or(&[], |shuffle| &self.colouring.moves[shuffle.moves.range()])
    }
}
