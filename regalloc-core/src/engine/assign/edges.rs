//! Takes values and webs over the edges.
//!
//! Webs run on through most edges, but end at phis and at cold edges, so that the search can put a
//! move there. An edge gets its moves once both of its ends are known.

use super::cost::cost_of;
use super::entries::Entry;
use super::moves::{Move, Place, Source};
use super::walk::{Walk, derived, source};
use super::webs::{Web, WebAffinity};
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{Edge, EdgeId, JUMPS_THAT_STAY};
use crate::engine::analyse::ssa::{Value, ValueInfo};
use crate::engine::collections::Refill;
use crate::engine::spill::Plan;
use crate::engine::techniques::Technique;
use crate::engine::threads::Banks;
use crate::prelude::*;
use crate::tables::Unit;

/// An edge is cold if it runs less often than this share of its hotter end.
const COLD_SHARE: f32 = 0.08;

#[derive(Debug, Default)]
pub(super) struct Edges {
    /// For each node, whether the units of its residents have been chosen.
    is_decided: Vec<bool>,
    /// For each edge into a join that has been left, where its webs start in `brought`.
    first_brought: Vec<Option<u32>>,
    /// The web that the edge has for each resident of its end, or none.
    brought: Vec<Web>,
    entry: Entry,
}

/// What an edge means for the webs that cross it.
#[derive(Clone, Copy)]
struct Passage<'a> {
    cx: &'a Context<'a>,
    edge: &'a Edge,
    /// The values from this one on get a move of their own, if they can.
    first_cut: Value,
}

impl<'a> Passage<'a> {
    #[inline(always)]
    fn new(cx: &'a Context, edge: &'a Edge) -> Self {
        let [from, to] = [edge.from, edge.to].map(|node| cx.cfg.nodes[node].frequency);
        let is_warm = edge.frequency >= COLD_SHARE * if from > to { from } else { to }
            && cx.is_frameless(edge.from) == cx.is_frameless(edge.to);
        Self {
            cx,
            edge,
            first_cut: if is_warm { cx.ssa.nodes[edge.to].first_value } else { Value::UNDEFINED },
        }
    }

    /// Whether one web covers both ends, for a value that has `unit` at both.
    #[inline(always)]
    fn runs_on(self, value: Value, unit: Unit) -> bool {
        value < self.first_cut
            || self.edge.rigid != Banks::None
            || self.cx.physical.at_entry[self.edge.to].has_pinned()
                && self.cx.pinned_at_entry(self.edge.to).contains(unit)
    }
}

#[inline]
fn add_move(
    cx: &Context,
    walk: &mut Walk,
    edge: EdgeId,
    (value, to): (Value, Web),
    from: Source<Web>,
) {
    let ValueInfo { bank, width: bytes, .. } = cx.ssa.values[value];
    walk.out.on_edges.push((edge, Move { to: Place::Register(to), from, bank, bytes }));
}

/// Gives the search the edge's moves from `first` on. Those that are real so far share the price of
/// the edge's jump, unless it has a reload, which would keep the jump there without them.
#[inline]
fn add_affinities(cx: &Context, walk: &mut Walk, edge: EdgeId, first: usize) {
    let (Walk { out, webs, .. }, frequency) = (walk, cx.cfg.edges[edge].frequency);
    let moves = out.on_edges[first..].iter().map(|(_, it)| (it.to.register(), it.from));
    let copies = moves.clone().filter_map(|(to, from)| to.zip(from.register()));
    let mut share = 0.0;
    if cx.cfg.is_critical(edge)
        && moves.clone().all(|(_, from)| from == Source::Undefined || from.register().is_some())
    {
        let real = copies.clone().filter(|&(to, from)| webs.unit(to) != webs.unit(from)).count();
        share = JUMPS_THAT_STAY * cx.machine.prices.jump / real.max(1) as f32;
    }
    let cost = cost_of(frequency * (1.0 + share));
    copies.for_each(|(to, from)| webs.add_affinity(WebAffinity::new(to, from, cost)));
}

impl Edges {
    pub fn reset(&mut self, cx: &Context) {
        self.is_decided.refill(cx.cfg.nodes.len(), false);
        self.first_brought.refill(cx.cfg.edges.len(), None);
        self.brought.clear();
    }

    /// Notes what an edge takes from the end of the node that has just been walked.
    #[inline]
    pub fn leave(&mut self, cx: &Context, plan: &Plan, walk: &mut Walk, id: EdgeId) {
        let edge = &cx.cfg.edges[id];
        if cx.continues(edge.to) {
            return self.continue_into(cx, plan, walk, id);
        }
        walk.prices.hints.pass_edge(cx, id);
        self.bring(cx, plan, walk, id);
        for &phi in cx
            .ssa
            .phis
            .of(edge.to.index())
            .iter()
            .filter(|&&it| !edge.rigid.include(cx.ssa.values[it].is_masked()))
        {
            walk.out.on_edges.extend(walk.fill_slot(cx, plan, id, phi).map(|it| (id, it)));
        }
        for &value in plan.stores.on_edge.of(id.index()) {
            walk.out.on_edges.push((id, walk.store(cx, plan, value)));
        }
        if self.is_decided[edge.to] {
            self.connect(cx, plan, walk, id);
        }
    }

    #[inline]
    fn continue_into(&mut self, cx: &Context, plan: &Plan, walk: &mut Walk, id: EdgeId) {
        let (edge, residents) = (&cx.cfg.edges[id], &plan.residents.values);
        let (passage, range) = (Passage::new(cx, edge), residents.range(edge.to.index()));
        let first = walk.out.on_edges.len();
        for (position, &value) in range.clone().zip(&residents.items[range]) {
            let unit =
                walk.file.unit_of(value).expect("a node's one predecessor has its residents");
            let mut web = walk.webs.at(unit);
            if !passage.runs_on(value, unit) && walk.webs.are_recorded() {
                let old = core::mem::replace(
                    &mut web,
                    walk.webs.create_in(unit, cx.is_frameless(edge.to)),
                );
                add_move(cx, walk, id, (value, web), Source::Place(Place::Register(old)));
            }
            walk.out.entry[position] = web;
        }
        if walk.out.on_edges.len() > first && walk.webs.are_recorded() {
            add_affinities(cx, walk, id, first);
        }
        self.is_decided[edge.to] = true;
    }

    #[inline]
    fn bring(&mut self, cx: &Context, plan: &Plan, walk: &Walk, id: EdgeId) {
        let (edge, start) = (&cx.cfg.edges[id], self.brought.len());
        let (values, range) =
            (&plan.residents.values.items, plan.residents.values.range(edge.to.index()));
        self.first_brought[id] = Some(start as u32);
        let first_renamed = if edge.carries == Banks::All {
            cx.ssa.nodes[edge.to].first_value
        } else {
            Value::UNDEFINED
        };
        let source = |value| if value < first_renamed { value } else { cx.ssa.source(value, edge) };
        self.brought.extend(
            values[range.clone()].iter().map(|&it| walk.web_of(source(it)).unwrap_or(Web::NONE)),
        );
        if edge.rigid != Banks::None && self.is_decided[edge.to] {
            // What is rigid has been moved to where the hub wants it.
            for (position, web) in range.zip(&mut self.brought[start..]) {
                let value = values[position];
                if edge.rigid.include(cx.ssa.values[value].is_masked())
                    && cx.ssa.source(value, edge).is_defined()
                {
                    *web = walk.webs.at(walk.webs.unit(walk.out.entry[position]));
                }
            }
        }
    }

    /// Decides the hub at the end of a rigid edge, ahead of the terminators.
    pub fn decide_hub(&mut self, cx: &Context, plan: &Plan, walk: &mut Walk, id: EdgeId) {
        if !self.is_decided[cx.cfg.edges[id].to] {
            self.bring(cx, plan, walk, id);
            self.decide(cx, plan, walk, id);
        }
    }

    /// Decides the node at the end of an edge, the hottest way into it so far.
    #[inline]
    pub fn decide(&mut self, cx: &Context, plan: &Plan, walk: &mut Walk, id: EdgeId) {
        if !core::mem::replace(&mut self.is_decided[cx.cfg.edges[id].to], true) {
            self.decide_join(cx, plan, walk, id);
        }
    }

    #[inline(never)]
    fn decide_join(&mut self, cx: &Context, plan: &Plan, walk: &mut Walk, id: EdgeId) {
        let (edge, node) = (&cx.cfg.edges[id], cx.cfg.edges[id].to);
        let (values, range) =
            (plan.residents.values.of(node.index()), plan.residents.values.range(node.index()));
        let row = |edge: EdgeId| {
            self.first_brought[edge].map(|it| &self.brought[it as usize..][..values.len()])
        };
        self.entry.start(cx, plan, node);
        self.entry.send_phis_home(cx, &mut walk.prices, node, values);
        let (mut next, mut others) = (row(id), cx.cfg.preds(node).iter().filter(|&&it| it != id));
        while let Some(brought) = next {
            self.entry.inherit(values, cx.ssa.nodes[node].first_value, brought, &walk.webs);
            next = if self.entry.is_complete() { None } else { others.find_map(|&it| row(it)) };
        }
        self.entry.complete(cx, &mut walk.prices, id, values);
        // The terminators that a rigid edge leaves by have yet to be placed.
        let (passage, is_frameless, is_left) =
            (Passage::new(cx, edge), cx.is_frameless(node), edge.rigid == Banks::None);
        let wanted = values.iter().copied().zip(self.entry.units.iter().flatten().copied());
        for ((web, (value, unit)), &brought) in
            walk.out.entry[range].iter_mut().zip(wanted.clone()).zip(row(id).unwrap_or(&[]))
        {
            let runs_on = is_left
                && brought != Web::NONE
                && walk.webs.unit(brought) == unit
                && passage.runs_on(value, unit);
            *web = if runs_on { brought } else { walk.webs.create_in(unit, is_frameless) };
        }
        self.first_brought[id].take_if(|_| !is_left);
        for &edge in cx.cfg.preds(node) {
            match self.first_brought[edge] {
                Some(_) => self.connect(cx, plan, walk, edge),
                None if edge != id && cx.uses(Technique::JoinHints) => {
                    walk.prices.hints.expect(cx, plan, edge, wanted.clone())
                }
                None => {}
            }
        }
    }

    fn connect(&self, cx: &Context, plan: &Plan, walk: &mut Walk, id: EdgeId) {
        let (edge, residents) = (&cx.cfg.edges[id], &plan.residents.values);
        let (passage, range) = (Passage::new(cx, edge), residents.range(edge.to.index()));
        let brought = &self.brought[self.first_brought[id].unwrap_or(0) as usize..];
        let first = walk.out.on_edges.len();
        for (position, &from) in range.clone().zip(brought) {
            let to = walk.out.entry[position];
            if from == to {
                continue;
            }
            let (value, unit) = (residents.items[position], walk.webs.unit(to));
            let is_masked = cx.ssa.values[value].is_masked();
            let origin = match from.some() {
                Some(from) if walk.webs.unit(from) == unit && passage.runs_on(value, unit) => {
                    walk.webs.join(from, to);
                    continue;
                }
                _ if edge.rigid.include(is_masked) || !edge.carries.include(is_masked) => continue,
                None if plan.borders.derives_on(cx, id, value) => {
                    let find = |it| {
                        Some(walk.out.entry[range.clone().find(|&at| residents.items[at] == it)?])
                    };
                    derived(cx, value, find)
                }
                from => source(cx, plan, cx.ssa.source(value, edge), from),
            };
            add_move(cx, walk, id, (value, to), origin);
        }
        if walk.out.on_edges.len() > first && walk.webs.are_recorded() {
            add_affinities(cx, walk, id, first);
        }
    }
}
