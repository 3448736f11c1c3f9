//! Takes the map from units to webs back over one step: its results, its reads, then its moves.

use smallvec::SmallVec;

use super::graph::Web;
use super::ties::Tie;
use super::webs::Finder;
use crate::engine::machine::FixedId;
use crate::engine::moves::{Move, Place, Source};
use crate::engine::ssa::{PortId, StepId, StepKind};
use crate::engine::unit_set::UnitSet;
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
        let fixed = (ssa.step(step).fixed != FixedId::NONE).then(|| &cx.fixed(step).units);
        let mut results = SmallVec::<[Written; 2]>::new();
        for id in ssa.port_ids(step) {
            for lane in 0..ssa.ports[id].writes.len() {
                results.push((id, lane, self.port_lane(id, lane)));
            }
        }
        fixed.into_iter().for_each(|fixed| self.close(&(fixed.closed_after | fixed.truncated)));
        for &(id, lane, _) in &results {
            self.write(self.colouring.bases[id].plus(lane), None);
        }
        if ssa.has_derivable {
            self.revive_ingredients(step, &UnitSet::EMPTY);
        }
        let passing = self.reads(step, &results);
        for &(.., result) in results.iter().filter(|&&(id, ..)| ssa.ports[id].early) {
            self.separate_from_live(result, [None; 2]);
            self.graph.restrict(result, &cx.fixed(step).safe);
        }
        fixed.into_iter().for_each(|fixed| self.close(&fixed.closed_before));
        passing.into_iter().for_each(|unit| _ = self.write(unit, None));
        self.count_namings(step);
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
            passing.extend(self.live[unit].is_none().then_some(unit));
            let web = self.port_lane(id, lane);
            let tied = results.iter().find(|&&(port, n, _)| (port, n) == (id, lane));
            tied.into_iter().for_each(|&(.., result)| self.graph.join(result, web));
        }
        passing
    }

    /// An instruction that works on whole units is taken to have a long encoding anyway. One with
    /// a single port mostly has it for an address.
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
    pub(super) fn port_lane(&mut self, id: PortId, lane: usize) -> Web {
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
}
