//! Goes through each block's events with a map from places to values.

use alloc::collections::BTreeMap;
use core::convert::Infallible;
use core::ops::Range;

use super::evictions::Evictions;
use super::explanation::{Explanation, Name, Pressure, Reason, Tenancy, Why};
use super::matching::Matcher;
use super::names::names;
use super::purposes::Scene;
use crate::Error;
use crate::engine::analyse::cfg::{EdgeId, Node};
use crate::engine::analyse::ssa::{Step, StepFlags, StepId, Value};
use crate::engine::analyse::{Context, pressure};
use crate::engine::assign::{Move, Place, Source};
use crate::engine::edits::{Edits, Event, Form, Site, Spot, Transfer};
use crate::engine::spill::Plan;
use crate::engine::write::write;
use crate::ir::{Allocation, BlockId, SlotId};
use crate::prelude::*;
use crate::tables::Unit;

struct Tracker<'a> {
    at: Scene<'a>,
    allocation: &'a Allocation,
    names: Vec<Name>,
    evictions: Evictions,
    matcher: Matcher<'a>,
    /// What each unit holds, and the rows in which it has been needed there so far.
    holders: BTreeMap<Unit, (Value, Range<usize>)>,
    /// What the block has stored.
    stored: FxHashMap<SlotId, Value>,
    /// For each row, the step whose pressure it is under.
    steps: Vec<StepId>,
    tenancies: Vec<Tenancy>,
    reasons: Vec<Reason>,
}

pub(crate) fn explain(cx: &Context, plan: &Plan, edits: &Edits) -> Result<Explanation, Error> {
    let (allocation, block) = (write(cx, plan, edits)?, BlockId::default());
    let by_step: Vec<_> =
        cx.machine.registers.bank_ids().map(|it| pressure::at_each_step(cx, it)).collect();
    let mut tracker = Tracker {
        at: Scene { cx, plan, edits, block },
        allocation: &allocation,
        names: names(cx),
        evictions: Evictions::find(cx, plan, &by_step),
        matcher: Matcher::new(cx.machine.target, (&allocation, &edits.slot_places), block),
        holders: BTreeMap::new(),
        stored: FxHashMap::default(),
        steps: vec![StepId::default(); allocation.insts.len()],
        tenancies: Vec::new(),
        reasons: Vec::new(),
    };
    let frequencies =
        (0..allocation.blocks.len()).map(|block| tracker.block(BlockId::new(block))).collect();
    let Tracker { steps, tenancies, reasons, .. } = tracker;
    let pressures = cx.liveness.banks.iter().map(|&bank| {
        let budget = cx.machine.setup.occupancy.iter().rfind(|step| step.bank == bank);
        let limit = budget.map_or(cx.machine.bank(bank).len, |it| it.registers.into());
        Pressure { bank, limit, live: steps.iter().map(|&step| by_step[bank][step]).collect() }
    });
    Ok(Explanation { pressures: pressures.collect(), allocation, frequencies, tenancies, reasons })
}

impl Tracker<'_> {
    /// Returns its frequency.
    fn block(&mut self, block: BlockId) -> f32 {
        let (Scene { cx, plan, edits, .. }, info) = (self.at, &self.allocation.blocks[block]);
        (self.at.block, self.matcher) =
            (block, Matcher::new(cx.machine.target, (self.allocation, &edits.slot_places), block));
        self.stored.clear();
        let Some((from, to)) = info.split_edge else {
            let Some(node) = cx.cfg.node_of[block] else { return 0.0 };
            self.node(node);
            return cx.cfg.nodes[node].frequency;
        };
        let from = cx.cfg.node_of[from].expect("an edge that is split can be reached");
        let id = cx.cfg.succs(from).find(|&edge| cx.cfg.edges[edge].target == Some(to));
        let (id, edge) =
            id.map(|id| (id, &cx.cfg.edges[id])).expect("an edge that is split names its target");
        self.steps[info.insts.range()].fill(cx.ssa.first_step(edge.to));
        self.start_on(id);
        let Ok(()) = edits.walk_edge(cx, id, &mut |event| self.event(event));
        self.end_block(edits.at_entry(plan, edge.to).map(|(_, unit)| unit));
        edge.frequency
    }

    fn node(&mut self, node: Node) {
        let Scene { cx, plan, edits, block } = self.at;
        if let &[edge] = cx.cfg.preds(node)
            && edits.sites[edge] == Site::Entry
        {
            self.start_on(edge);
        }
        let mut arriving = Vec::from_iter(edits.at_entry(plan, node));
        let Ok(()) = edits.walk::<Infallible>(cx, node, |event: Event| {
            let preds = cx.cfg.preds(node);
            let is_on_the_way_in =
                matches!(event, Event::Transfer(.., Spot::On(edge)) if preds == [edge]);
            for (value, unit) in arriving.extract_if(.., |_| !is_on_the_way_in) {
                let rows = self.matcher.position()..self.matcher.position();
                self.holders.entry(unit).or_insert((value, rows)).0 = value;
            }
            self.event(event)
        });
        let end = self.allocation.blocks[block].insts.range().end;
        self.steps[self.matcher.position()..end].fill(cx.ssa.leaving_step(node));
        let needed = |edge: EdgeId| match edits.sites[edge] {
            Site::Exit => {
                Vec::from_iter(edits.at_entry(plan, cx.cfg.edges[edge].to).map(|(_, unit)| unit))
            }
            _ => Vec::from_iter(edits.at_start(cx, plan, edge).map(|(unit, _)| unit)),
        };
        self.end_block(cx.cfg.succs(node).flat_map(needed));
    }

    fn event(&mut self, event: Event) -> Result<(), Infallible> {
        match event {
            Event::Transfer(transfer, _, spot) => self.transfer(transfer, spot),
            Event::Step(id, step, form) => self.step(id, step, form),
        }
        Ok(())
    }

    /// Takes the state at the start of an edge, which follows from that at its end and from its
    /// moves.
    fn start_on(&mut self, id: EdgeId) {
        let (Scene { cx, plan, edits, .. }, start) = (self.at, self.matcher.position());
        let (edge, moves) = (&cx.cfg.edges[id], edits.moves_on_edges.of(id.index()));
        let in_slots = plan.stores.on_edge.of(id.index()).iter().map(|&it| (it, it));
        let in_slots = in_slots
            .chain(cx.ssa.phis.of(edge.to.index()).iter().map(|&it| (cx.ssa.source(it, edge), it)));
        let in_slots =
            in_slots.filter_map(|(value, owner)| Some((value, Place::Slot(plan.slots.of(owner)?))));
        let in_units = edits
            .at_entry(plan, edge.to)
            .map(|(it, unit)| (cx.ssa.source(it, edge), Place::Register(unit)));
        for (value, place) in in_slots.chain(in_units) {
            let unit = moves
                .iter()
                .find(|it| it.to == place)
                .map_or(place.register(), |it| it.from.register());
            self.holders.extend(unit.map(|unit| (unit, (value, start..start))));
        }
    }

    fn end_block(&mut self, live_out: impl Iterator<Item = Unit>) {
        let end = self.allocation.blocks[self.at.block].insts.range().end;
        live_out.for_each(|unit| _ = self.read(unit, end));
        while let Some((&unit, _)) = self.holders.first_key_value() {
            self.vacate(unit);
        }
    }

    fn step(&mut self, id: StepId, step: &Step, form: Form) {
        let (Scene { cx, plan, edits, .. }, start) = (self.at, self.matcher.position());
        let rows = match step.kind.executes() {
            _ if step.is(StepFlags::RECOMPUTED) => self.recomputed(id, step.writes().start),
            true => self.matcher.step(step.insts),
            false => None,
        };
        let end = rows.as_ref().map_or(start, |rows| rows.end);
        self.steps[start..end].fill(id);
        if let (Form::Folded(_, slot), Some(rows)) = (form, rows)
            && let Some(value) =
                cx.ssa.values_in(step.lanes()).find(|&it| plan.slots.of(it) == Some(slot))
        {
            self.explain(rows, value, Why::Folded, id);
        }
        for value in cx.ssa.values_in(step.reads()) {
            let stays = self.holders.values_mut().filter(|(holder, _)| *holder == value);
            stays.for_each(|(_, rows)| rows.end = rows.end.max(end));
        }
        cx.fixed(step).units.written.iter().for_each(|unit| self.vacate(unit));
        for (value, &unit) in cx.ssa.values_in(step.writes()).zip(&edits.units[step.writes()]) {
            if self.holders.get(&unit).is_none_or(|(holder, _)| *holder != value) {
                self.occupy(unit, value, end.saturating_sub(1).max(start)..end);
            }
        }
    }

    fn recomputed(&mut self, step: StepId, lane: usize) -> Option<Range<usize>> {
        let row = self.matcher.writer_of(Place::Register(self.at.edits.units[lane]))?;
        self.explain(row..row + 1, self.at.cx.ssa.lanes[lane].value, Why::Recomputed, step);
        Some(row..row + 1)
    }

    fn transfer(&mut self, transfer: Transfer, spot: Spot) {
        let Some(rows) = (!transfer.is_mark()).then(|| self.matcher.transfer(transfer)).flatten()
        else {
            return;
        };
        let (to, value) = match transfer {
            Transfer::Swap { units: [to, from], .. } => {
                let (value, other) = (self.read(from, rows.start), self.read(to, rows.start));
                self.occupy(from, other, rows.clone());
                (Place::Register(to), value)
            }
            Transfer::Move(next) => (next.to, self.fetch(next, spot, rows.end)),
        };
        let why = match to {
            Place::Register(unit) => {
                self.occupy(unit, value, rows.clone());
                self.at.why_into_unit(source(transfer), unit, value, spot)
            }
            Place::Slot(slot) => {
                self.stored.insert(slot, value);
                self.at.why_into_slot(slot, value, spot)
            }
        };
        let step = match spot {
            Spot::AheadOf(step) => step,
            Spot::On(edge) => self.at.cx.ssa.leaving_step(self.at.cx.cfg.edges[edge].from).next(),
        };
        let is_move = to.register().is_some() && source(transfer).register().is_some();
        self.explain(rows, value, why, step);
        if is_move && let Some(reason) = self.reasons.last_mut() {
            reason.eviction = None;
        }
    }

    /// The value that a move carries.
    fn fetch(&mut self, next: Move, spot: Spot, end: usize) -> Value {
        let (cx, ssa) = (self.at.cx, &self.at.cx.ssa);
        match (next.from, spot) {
            (Source::Recipe(value) | Source::Derived(value, _), _) => value,
            (Source::Undefined, _) => Value::UNDEFINED,
            (Source::Place(Place::Register(unit)), Spot::AheadOf(step)) => {
                let received =
                    ssa.ports_of(ssa.step(step)).iter().find(|port| port.source == Some(unit));
                let held = self.read(unit, end);
                received.filter(|_| !held.is_defined()).map_or(held, |port| ssa.written(port, 0))
            }
            (Source::Place(Place::Register(unit)), _) => self.read(unit, end),
            (Source::Place(Place::Slot(slot)), _) => {
                let (reads, edge) = match spot {
                    Spot::AheadOf(step) => (ssa.step(step).reads(), self.at.rigid_exit()),
                    Spot::On(edge) => (0..0, Some(edge)),
                };
                let edge = edge.map(|it| &cx.cfg.edges[it]);
                let crossing = edge.into_iter().flat_map(|edge| {
                    cx.across(edge, |plane| cx.liveness.words[(edge.to.index(), plane)].live_in)
                        .map(|it| it.source)
                });
                let mut wanted = ssa.values_in(reads).chain(crossing);
                let owner = wanted.find(|&it| self.at.plan.slots.of(it) == Some(slot));
                owner.or(self.stored.get(&slot).copied()).unwrap_or_default()
            }
        }
    }

    fn explain(&mut self, rows: Range<usize>, value: Value, why: Why, step: StepId) {
        let eviction = match why {
            Why::FillsPhi(_) | Why::MakesWay | Why::Recomputed => None,
            _ => self.evictions.nearest(value, step, matches!(why, Why::Saved)),
        };
        self.reasons.push(Reason {
            block: self.at.block,
            rows,
            value: self.names[value],
            why,
            eviction,
        });
    }

    /// What `unit` holds, which is needed there up to the row `end`.
    fn read(&mut self, unit: Unit, end: usize) -> Value {
        self.holders.get_mut(&unit).map_or(Value::UNDEFINED, |(value, rows)| {
            rows.end = rows.end.max(end);
            *value
        })
    }

    fn occupy(&mut self, unit: Unit, value: Value, rows: Range<usize>) {
        // The row that reads one value and writes another belongs to the new one.
        if let Some((_, old)) = self.holders.get_mut(&unit) {
            old.end = old.end.min(rows.start);
        }
        self.vacate(unit);
        self.holders.insert(unit, (value, rows));
    }

    fn vacate(&mut self, unit: Unit) {
        if let Some((value, rows)) = self
            .holders
            .remove(&unit)
            .filter(|(value, rows)| value.is_defined() && !rows.is_empty())
        {
            self.tenancies.push(Tenancy {
                block: self.at.block,
                unit,
                value: self.names[value],
                rows,
            });
        }
    }
}

fn source(transfer: Transfer) -> Source {
    match transfer {
        Transfer::Move(next) => next.from,
        Transfer::Swap { units, .. } => Source::Place(Place::Register(units[1])),
    }
}
