//! Goes through each block's operations with a map from places to values.

use super::evictions::Evictions;
use super::matching::Matcher;
use super::{Explanation, Name, Pressure, Reason, Tenancy, Why, names, pressure};
use crate::engine::cfg::{EdgeId, Node};
use crate::engine::context::Context;
use crate::engine::emit::{Decisions, Op, Schedule, Site, transfers};
use crate::engine::moves::{Move, Place, Source, Transfer};
use crate::engine::ssa::{StepId, StepKind, Value};
use crate::ir::{Allocation, BlockId, SlotId};
use crate::prelude::*;
use crate::tables::Unit;
use alloc::collections::BTreeMap;
use core::ops::Range;

/// Where a transfer is.
#[derive(Clone, Copy)]
pub(super) enum Spot {
    AheadOf(StepId),
    On(EdgeId),
}

pub(super) struct Walk<'a> {
    pub cx: &'a Context<'a>,
    pub decisions: &'a Decisions,
    schedule: &'a Schedule,
    allocation: &'a Allocation,
    names: Vec<Name>,
    evictions: Evictions,
    pub block: BlockId,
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

pub(super) fn walk(
    cx: &Context,
    decisions: &Decisions,
    schedule: &Schedule,
    allocation: Allocation,
) -> Explanation {
    let by_step: Vec<_> =
        cx.machine.registers.bank_ids().map(|it| pressure::at_each_step(cx, it)).collect();
    let mut walk = Walk {
        cx,
        decisions,
        schedule,
        allocation: &allocation,
        names: names::names(cx),
        evictions: Evictions::find(cx, &decisions.plan, &by_step),
        block: BlockId::default(),
        matcher: Matcher::new(cx.machine.target, &allocation, BlockId::default()),
        holders: BTreeMap::new(),
        stored: FxHashMap::default(),
        steps: vec![StepId::default(); allocation.insts.len()],
        tenancies: Vec::new(),
        reasons: Vec::new(),
    };
    let frequencies =
        (0..allocation.blocks.len()).map(|block| walk.block(BlockId::new(block))).collect();
    let Walk { steps, tenancies, reasons, .. } = walk;
    let pressures = cx.liveness.banks.iter().map(|&bank| {
        let budget = cx.machine.setup.occupancy.iter().rfind(|step| step.bank == bank);
        let limit = budget.map_or(cx.machine.registers.order[bank].len(), |it| it.registers.into());
        Pressure { bank, limit, live: steps.iter().map(|&step| by_step[bank][step]).collect() }
    });
    Explanation { pressures: pressures.collect(), allocation, frequencies, tenancies, reasons }
}

impl Walk<'_> {
    /// Returns its frequency.
    fn block(&mut self, block: BlockId) -> f32 {
        let (cfg, info) = (self.cx.cfg, &self.allocation.blocks[block]);
        (self.block, self.matcher) =
            (block, Matcher::new(self.cx.machine.target, self.allocation, block));
        self.stored.clear();
        let Some((from, to)) = info.split_edge else {
            let Some(node) = cfg.node_of[block] else { return 0.0 };
            self.node(node);
            return cfg.nodes[node].frequency;
        };
        let from = cfg.node_of[from].expect("an edge that is split can be reached");
        let edge = cfg.succs(from).find(|&edge| cfg.edges[edge].target == Some(to));
        let edge = edge.expect("an edge that is split names its target");
        self.steps[info.insts.range()].fill(self.cx.ssa.first_step(cfg.edges[edge].to));
        self.start_on(edge);
        self.end_block(self.schedule.live.at_entry[cfg.edges[edge].to].iter());
        cfg.edges[edge].frequency
    }

    fn node(&mut self, node: Node) {
        let (cx, schedule) = (self.cx, self.schedule);
        if let &[edge] = cx.cfg.preds(node)
            && schedule.sites[edge] == Site::Entry
        {
            self.start_on(edge);
        }
        for (position, value) in cx.liveness.at_entry(node) {
            if let Some(unit) = self.decisions.colouring.entry[position] {
                let rows = self.matcher.position()..self.matcher.position();
                self.holders.entry(unit).or_insert((value, rows)).0 = value;
            }
        }
        let mut next = cx.ssa.first_step(node);
        for op in schedule.code.nodes.of(node.index()) {
            match *op {
                Op::Transfer(transfer) => self.transfer(transfer, Spot::AheadOf(next)),
                Op::Step(step) => self.step(node, step, None),
                Op::Folded { step, slot, .. } => self.step(node, step, Some(slot)),
                Op::PrunedStep | Op::Pruned => {}
            }
            if matches!(op, Op::Step(_) | Op::Folded { .. } | Op::PrunedStep) {
                next = next.next();
            }
        }
        let end = self.allocation.blocks[self.block].insts.range().end;
        self.steps[self.matcher.position()..end].fill(cx.ssa.leaving_step(node));
        self.end_block(
            cx.cfg.succs(node).flat_map(|edge| schedule.live.at_edge_start[edge].iter()),
        );
    }

    fn start_on(&mut self, edge: EdgeId) {
        let start = self.matcher.position();
        for crossing in self.cx.across(edge) {
            if let Some(unit) = self.decisions.colouring.exit[crossing.exit] {
                self.holders.insert(unit, (crossing.source, start..start));
            }
        }
        self.edge_code(edge);
    }

    fn edge_code(&mut self, edge: EdgeId) {
        let ops = self.schedule.code.edges.of(edge.index());
        transfers(ops).for_each(|transfer| self.transfer(transfer, Spot::On(edge)));
    }

    fn end_block(&mut self, live_out: impl Iterator<Item = Unit>) {
        let end = self.allocation.blocks[self.block].insts.range().end;
        live_out.for_each(|unit| _ = self.read(unit, end));
        while let Some((&unit, _)) = self.holders.first_key_value() {
            self.vacate(unit);
        }
    }

    fn step(&mut self, node: Node, step: StepId, late_fold: Option<SlotId>) {
        let (cx, info, start) = (self.cx, self.cx.ssa.step(step), self.matcher.position());
        let bases = &self.decisions.colouring.bases;
        if info.kind == StepKind::Leave {
            let hoisted = cx.cfg.succs(node).find(|&edge| self.schedule.sites[edge] == Site::Exit);
            hoisted.into_iter().for_each(|edge| self.edge_code(edge));
        }
        let rows = match info.kind.executes() {
            _ if info.is_recomputed => self.recomputed(step),
            true => self.matcher.step(info.insts),
            false => None,
        };
        let end = rows.as_ref().map_or(start, |rows| rows.end);
        self.steps[start..end].fill(step);
        let folded =
            self.decisions.plan.folds[step].map(|it| cx.ssa.reads(&cx.ssa.ports[it.port])[0]);
        let mut lanes =
            cx.ssa.lanes[info.reads.range().start..info.writes.range().end].iter().copied();
        let late =
            late_fold.and_then(|slot| lanes.find(|&it| self.decisions.slots.of(it) == Some(slot)));
        if let Some((value, rows)) = late.or(folded).zip(rows) {
            self.explain(rows, value, Why::Folded, step);
        }
        for &value in &cx.ssa.lanes[info.reads.range()] {
            let stays = self.holders.values_mut().filter(|(holder, _)| *holder == value);
            stays.for_each(|(_, rows)| rows.end = rows.end.max(end));
        }
        cx.fixed(step).written.items.iter().for_each(|&unit| self.vacate(unit));
        for port in cx.ssa.port_ids(step) {
            for (lane, &value) in cx.ssa.writes(&cx.ssa.ports[port]).iter().enumerate() {
                let unit = bases[port].plus(lane);
                if self.holders.get(&unit).is_none_or(|(holder, _)| *holder != value) {
                    self.occupy(unit, value, end.saturating_sub(1).max(start)..end);
                }
            }
        }
    }

    fn recomputed(&mut self, step: StepId) -> Option<Range<usize>> {
        let (ssa, info) = (self.cx.ssa, self.cx.ssa.step(step));
        let unit = self.decisions.colouring.bases[info.ports.range().start];
        let row = self.matcher.writer_of(Place::Unit(unit))?;
        self.explain(row..row + 1, ssa.lanes[info.writes.range().start], Why::Recomputed, step);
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
                (Place::Unit(to), value)
            }
            Transfer::Move(next) => (next.to, self.fetch(next, spot, rows.end)),
        };
        let why = match to {
            Place::Unit(unit) => {
                self.occupy(unit, value, rows.clone());
                self.why_into_unit(transfer, unit, value, spot)
            }
            Place::Slot(slot) => {
                self.stored.insert(slot, value);
                self.why_into_slot(slot, value, spot)
            }
        };
        let step = match spot {
            Spot::AheadOf(step) => step,
            Spot::On(edge) => self.cx.ssa.leaving_step(self.cx.cfg.edges[edge].from).next(),
        };
        let is_move = to.unit().is_some() && source(transfer).unit().is_some();
        self.explain(rows, value, why, step);
        if is_move && let Some(reason) = self.reasons.last_mut() {
            reason.eviction = None;
        }
    }

    /// The value that a move carries.
    fn fetch(&mut self, next: Move, spot: Spot, end: usize) -> Value {
        let (cx, ssa) = (self.cx, self.cx.ssa);
        match (next.from, spot) {
            (Source::Recipe(value) | Source::Derived(value, _), _) => value,
            (Source::Undefined, _) => Value::UNDEFINED,
            (Source::Place(Place::Unit(unit)), Spot::AheadOf(step)) => {
                let received = ssa.ports_of(step).iter().find(|port| port.source == Some(unit));
                let held = self.read(unit, end);
                received.filter(|_| !held.is_defined()).map_or(held, |port| ssa.writes(port)[0])
            }
            (Source::Place(Place::Unit(unit)), _) => self.read(unit, end),
            (Source::Place(Place::Slot(slot)), _) => {
                let (reads, edge) = match spot {
                    Spot::AheadOf(step) => {
                        (&ssa.lanes[ssa.step(step).reads.range()], self.rigid_exit())
                    }
                    Spot::On(edge) => (&[][..], Some(edge)),
                };
                let crossing =
                    edge.into_iter().flat_map(|edge| cx.across(edge)).map(|it| it.source);
                let mut wanted = reads.iter().copied().chain(crossing);
                let owner = wanted.find(|&it| self.decisions.slots.of(it) == Some(slot));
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
            block: self.block,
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
                block: self.block,
                unit,
                value: self.names[value],
                rows,
            });
        }
    }
}

pub(super) fn source(transfer: Transfer) -> Source {
    match transfer {
        Transfer::Move(next) => next.from,
        Transfer::Swap { units, .. } => Source::Place(Place::Unit(units[1])),
    }
}
