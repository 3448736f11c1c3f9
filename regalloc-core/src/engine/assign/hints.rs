//! Hints: the moves to expect if a value is put in a given unit.
//!
//! A merge set has a penalty for each unit, kept as a sum of a few *terms*. Each favours some
//! units, and costs the frequency of a step or an edge in all others:
//!
//! | A member of the set | favours |
//! |---|---|
//! | lives through a step that writes physical registers | the other units |
//! | is copied to or from a physical register | that unit |
//! | has a preferred register in the input | that unit, at half the cost |
//! | is named in a narrow class | its members |
//! | flows into a join that has been decided | the unit chosen there |
//!
//! Only phi inputs and the values that lose their registers somewhere have terms of the last kind.
//! The others are in place already, which matters only when they are about to be displaced.
//!
//! A term is withdrawn once the colourer has passed it, so hints speak only of what is to come.

use super::cost::{Cost, cost_of, saving_cost};
use super::effort::Effort;
use super::sets::Sets;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{Edge, EdgeId, Node};
use crate::engine::analyse::ssa::{Def, Step, StepFlags, StepId, StepKind, Value, ValueInfo};
use crate::engine::collections::{Lists, Refill, UnitSet};
use crate::engine::spill::{NoteKind, Plan};
use crate::ir::Span;
use crate::prelude::*;
use crate::tables::Unit;

/// How many of the latest awaited edges are asked what it costs to displace a value.
const LOOK_AHEAD: usize = 4;
const NO_TERM: u32 = u32::MAX;

/// A term that reaches into several words of a [`UnitSet`] is one of these for each.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub cost: Cost,
    /// The units in which the set's first lane would cost that.
    missed: u64,
    word: u32,
    next: u32,
}

impl Term {
    #[inline(always)]
    pub fn missed_in_its_word(&self) -> u64 {
        self.missed
    }

    /// The units of one word that the term penalises, for a member in this lane of its set.
    #[inline(always)]
    pub fn missed(&self, word: usize, lane: usize) -> u64 {
        match (64 * self.word as usize + lane) as isize - 64 * word as isize {
            0 => self.missed,
            up @ 1.. => self.missed.unbounded_shl(up as u32),
            down => self.missed.unbounded_shr(down.unsigned_abs() as u32),
        }
    }
}

/// The units in which a value costs something.
#[derive(Clone, Copy)]
enum Missed<'a> {
    AllBut(Unit),
    Only(Unit),
    In(&'a UnitSet),
    /// A port's bases leave them out, where the value is in this lane of the port.
    Outside(&'a UnitSet, usize),
}

impl Missed<'_> {
    /// One word of them, for the first lane of a set that has the value in `lane`.
    #[inline(always)]
    fn word(self, word: usize, lane: usize) -> u64 {
        let bit =
            |unit: Unit| 1_u64.unbounded_shl(unit.index().wrapping_sub(64 * word + lane) as u32);
        match self {
            Self::AllBut(unit) => !bit(unit),
            Self::Only(unit) => bit(unit),
            Self::In(units) => units.lowered_word(word, lane as isize),
            Self::Outside(bases, own) => !bases.lowered_word(word, lane as isize - own as isize),
        }
    }
}

/// What one step has added to a term.
#[derive(Clone, Copy, Debug)]
struct Share {
    step: StepId,
    leader: Value,
    term: u32,
    cost: Cost,
}

#[derive(Debug, Default)]
pub(super) struct Hints {
    pub sets: Sets,
    /// For each set, under its leader, the first of a chain in `terms`.
    first: Vec<u32>,
    terms: Vec<Term>,
    /// For each node, in the order of its steps, and then for edges. Those of the node at hand that
    /// are still to come.
    shares: Lists<Share>,
    coming: core::ops::Range<usize>,
    /// For each edge into a decided join that has not been passed.
    expected: Vec<Option<Span>>,
    /// Each unit that such an edge is to bring something in, and what that has added to terms.
    expectations: Vec<(Unit, Span)>,
    /// Those edges, and some that have been passed.
    awaited: Vec<EdgeId>,
    /// For each unit, how much the decided joins ahead want some value in it.
    pub demand: Vec<Cost>,
}

impl Hints {
    pub fn gather(&mut self, cx: &Context, plan: &Plan, effort: Effort) {
        self.sets.form(cx, plan, effort);
        self.first.refill(self.sets.len(), NO_TERM);
        self.terms.clear();
        self.shares.reset(0);
        self.expected.refill(cx.cfg.edges.len(), None);
        self.expectations.clear();
        self.awaited.clear();
        self.demand.refill(cx.machine.target.unit_count(), 0);
        let mut preferences = &cx.ssa.preferences[..];
        for (node, info) in cx.cfg.node_ids().zip(&cx.cfg.nodes) {
            let (cost, mut notes) = (cost_of(info.frequency), plan.notes.of(node));
            for (id, step) in cx
                .ssa
                .steps_of(node)
                .filter(|(_, it)| !it.is(StepFlags::PLAIN) | !cx.ssa.preferences.is_empty())
            {
                if self.sets.has_stays() {
                    self.sets.turn_to(cx, step.reads());
                }
                self.add_ports(cx, (id, step), cost);
                while let [note, rest @ ..] = notes
                    && note.step <= id
                {
                    if note.event == NoteKind::LivesThrough {
                        self.add_survivor(cx, (id, step), note.value, cost);
                    }
                    notes = rest;
                }
                while let &[(value, unit), ref rest @ ..] = preferences
                    && cx.ssa.values[value].def() == Def::Step(id)
                {
                    self.add(cx, id.next(), value, Missed::AllBut(unit), cost / 2);
                    preferences = rest;
                }
            }
            if self.sets.has_stays() {
                self.sets.turn_back(cx, cx.ssa.lanes_in(node));
            }
            self.shares.close();
        }
    }

    #[inline]
    fn add_ports(&mut self, cx: &Context, (id, step): (StepId, &Step), cost: Cost) {
        for port in cx.ssa.ports_of(step) {
            let constraint = cx.constraint(port);
            let only = port.source.or((constraint.count == 1).then_some(constraint.lowest));
            // Skips a constraint that leaves out only the bases from which a tuple would overrun
            // the bank.
            if only.is_none()
                && cx.machine.bank(port.bank).len - constraint.count < port.lane_count()
            {
                continue;
            }
            // One lane speaks for a tuple.
            for lanes in [port.reads(), port.writes()] {
                let Some((own, value)) =
                    (0..).zip(cx.ssa.values_in(lanes)).find(|(_, it)| it.is_defined())
                else {
                    continue;
                };
                match only {
                    Some(unit) => self.add(cx, id, value, Missed::AllBut(unit.plus(own)), cost),
                    None => self.add(cx, id, value, Missed::Outside(&constraint.bases, own), cost),
                }
            }
        }
    }

    #[inline]
    fn add_survivor(
        &mut self,
        cx: &Context,
        (id, step): (StepId, &Step),
        value: Value,
        cost: Cost,
    ) {
        if step.kind != StepKind::Deliver {
            // Whatever unit it starts in, a value that lives through a call will need a saved one.
            let cost = cost + if step.is(StepFlags::CALL) { saving_cost(cx, cost) } else { 0 };
            return self.add(cx, id, value, Missed::In(&cx.fixed(step).units.written), cost);
        }
        for port in cx
            .ssa
            .ports_of(step)
            .iter()
            .filter(|it| cx.ssa.values_in(it.reads()).all(|it| it != value))
        {
            for lane in 0..port.lane_count() {
                self.add(cx, id, value, Missed::Only(cx.constraint(port).lowest.plus(lane)), cost);
            }
        }
    }

    #[inline(always)]
    fn add(&mut self, cx: &Context, step: StepId, value: Value, missed: Missed, cost: Cost) {
        let ((leader, lane), bank) =
            (self.sets.member(value), cx.machine.bank(cx.ssa.values[value].bank));
        for word in bank.words.clone() {
            if let missed @ 1.. = missed.word(word, lane) {
                let term = self.add_term(leader, (word as u32, missed), cost);
                self.shares.push(Share { step, leader, term, cost });
            }
        }
    }

    #[inline(always)]
    fn add_term(&mut self, leader: Value, (word, missed): (u32, u64), cost: Cost) -> u32 {
        let mut position = self.first[leader];
        while let Some(term) = self.terms.get_mut(position as usize) {
            if (term.word, term.missed) == (word, missed) {
                term.cost += cost;
                return position;
            }
            position = term.next;
        }
        self.terms.push(Term { cost, missed, word, next: self.first[leader] });
        self.first[leader] = self.terms.len() as u32 - 1;
        self.first[leader]
    }

    /// The terms of a value's set, and its lane there.
    #[inline(always)]
    pub fn of(&self, value: Value) -> (impl Iterator<Item = &Term> + Clone, usize) {
        let (leader, lane) = self.sets.member(value);
        (self.chain(leader), lane)
    }

    #[inline]
    fn chain(&self, leader: Value) -> impl Iterator<Item = &Term> + Clone {
        let mut next = self.first[leader];
        core::iter::from_fn(move || self.terms.get(next as usize).inspect(|term| next = term.next))
    }

    #[inline]
    pub fn penalty(&self, value: Value, unit: Unit) -> Cost {
        let ((terms, lane), (word, bit)) = (self.of(value), (unit.index() / 64, unit.index() % 64));
        terms.map(|it| (it.missed(word, lane) >> bit & 1) as Cost * it.cost).sum()
    }

    /// The penalty of a set whose first lane is at `position` in a word, and the positions there at
    /// which it is no lower.
    #[inline]
    pub fn penalty_of_set(&self, leader: Value, word: usize, position: u32) -> (Cost, u64) {
        let terms = self
            .chain(leader)
            .filter(|it| it.word as usize == word && it.missed >> position & 1 != 0);
        terms.fold((0, !0), |(sum, no_lower), it| (sum + it.cost, no_lower & it.missed))
    }

    #[inline]
    pub fn enter(&mut self, node: Node) {
        self.coming = self.shares.range(node.index());
    }

    /// Withdraws the terms for moves that placing a step is about to make or avoid, and earlier
    /// ones.
    #[inline(always)]
    pub fn reach(&mut self, step: StepId) {
        while !self.coming.is_empty() && self.shares.items[self.coming.start].step <= step {
            self.withdraw(self.coming.start);
            self.coming.start += 1;
        }
    }

    /// A term that is left with no cost leaves its chain.
    #[inline]
    fn withdraw(&mut self, share: usize) {
        let Share { leader, term, cost, .. } = self.shares.items[share];
        let Term { cost: left, next, .. } = &mut self.terms[term as usize];
        *left -= cost;
        if *left == 0 {
            let (next, mut link) = (*next, self.first[leader]);
            if link == term {
                self.first[leader] = next;
                return;
            }
            while self.terms[link as usize].next != term {
                link = self.terms[link as usize].next;
            }
            self.terms[link as usize].next = next;
        }
    }

    /// Draws what crosses an edge towards the units just chosen at its end.
    pub fn expect(
        &mut self,
        cx: &Context,
        plan: &Plan,
        id: EdgeId,
        wanted: impl Iterator<Item = (Value, Unit)>,
    ) {
        let (edge, start) = (&cx.cfg.edges[id], self.expectations.len());
        let cost = cost_of(edge.frequency);
        for (value, unit) in wanted {
            let info = &cx.ssa.values[value];
            if is_unsettled(plan, edge, info) && plan.borders.at_exit(id, info.column).in_register {
                let (source, first) = (cx.ssa.source(value, edge), self.shares.items.len());
                if source.is_defined() {
                    self.add(cx, StepId::default(), source, Missed::AllBut(unit), cost);
                    self.demand[unit] += cost;
                    self.expectations.push((unit, Span::new(first, self.shares.items.len())));
                }
            }
        }
        self.expected[id] = Some(Span::new(start, self.expectations.len()));
        self.awaited.push(id);
    }

    #[inline]
    pub fn pass_edge(&mut self, cx: &Context, edge: EdgeId) {
        let Some(span) = self.expected[edge].take() else { return };
        let cost = cost_of(cx.cfg.edges[edge].frequency);
        for position in span.range() {
            let (unit, shares) = self.expectations[position];
            shares.range().for_each(|share| self.withdraw(share));
            self.demand[unit] -= cost;
        }
        while self.awaited.pop_if(|last| self.expected[*last].is_none()).is_some() {}
    }

    /// The terms that a value which never loses its register would have, for joins that want it
    /// where it is. `wants_it` tells whether a join does.
    pub fn attachment(
        &self,
        cx: &Context,
        plan: &Plan,
        value: Value,
        wants_it: impl Fn(Node) -> bool,
    ) -> Cost {
        let awaited =
            self.awaited.iter().rev().take(LOOK_AHEAD).filter(|&&it| self.expected[it].is_some());
        let edges = awaited
            .map(|&it| &cx.cfg.edges[it])
            .take_while(|it| !is_unsettled(plan, it, &cx.ssa.values[value]));
        edges.filter(|edge| wants_it(edge.to)).map(|edge| cost_of(edge.frequency)).sum()
    }

    pub fn are_all_withdrawn(&self) -> bool {
        self.terms.iter().all(|term| term.cost == 0) && self.demand.iter().all(|&it| it == 0)
    }
}

/// Whether a value that is live into the end of `edge` gets a term from it.
#[inline]
fn is_unsettled(plan: &Plan, edge: &Edge, value: &ValueInfo) -> bool {
    value.node == edge.to
        || plan
            .unsettled
            .get(value.column.plane())
            .is_none_or(|word| word & value.column.bit() != 0)
}
