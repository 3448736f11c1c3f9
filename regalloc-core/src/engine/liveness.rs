//! Which values are live into each node, and when each is next read within it.
//!
//! A node's *entry list* holds its live-in values and its phis. Later phases keep what they know
//! about block boundaries in tables that run parallel to these lists: one row for the entry of
//! each node, and one for the start of each edge into it. Joins then need no searching.

use core::ops::Range;

use super::cfg::{Banks, Cfg, EdgeId, Node};
use super::lists::Lists;
use super::ssa::{Ssa, StepId, Value};
use crate::prelude::*;

/// The step of this node that next reads a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NextUse(u32);

impl NextUse {
    /// The value is dead.
    pub const NEVER: Self = Self(u32::MAX);
    /// Only another node reads it.
    pub const BEYOND: Self = Self(u32::MAX - 1);

    #[inline]
    pub fn step(self) -> Option<StepId> {
        (self.0 < Self::BEYOND.0).then(|| StepId::new(self.0 as usize))
    }
}

#[derive(Debug)]
pub(crate) struct Liveness {
    /// The entry list of each node, in order of values.
    pub entries: Lists<Value>,
    /// Parallel to `entries`.
    pub first_use: Vec<NextUse>,
    /// Parallel to the steps' lanes: the next use after that step.
    pub next_use: Vec<NextUse>,
    /// An edge table: what each value is called at the start of the edge.
    pub sources: Lists<Value>,
    /// For each value, whether it is derivable and its ingredients are live at each of its uses.
    pub is_covered: Vec<bool>,
}

impl Liveness {
    pub fn new(ssa: &Ssa, cfg: &Cfg) -> Self {
        let entries = entry_lists(ssa, cfg);
        let total = cfg.edges.iter().map(|edge| entries.of(edge.to.index()).len()).sum();
        let mut sources = Lists::with_capacity(cfg.edges.len(), total);
        for edge in &cfg.edges {
            let values = entries.of(edge.to.index());
            if edge.carries == Banks::All && ssa.phis.of(edge.to.index()).is_empty() {
                sources.items.extend_from_slice(values);
            } else {
                sources.items.extend(values.iter().map(|&value| ssa.source(value, edge)));
            }
            sources.close();
        }
        let mut liveness = Self {
            first_use: vec![NextUse::NEVER; entries.items.len()],
            next_use: vec![NextUse::NEVER; ssa.lanes.len()],
            is_covered: ssa.values.iter().map(|value| value.is_derivable).collect(),
            entries,
            sources,
        };
        let mut next = vec![NextUse::NEVER; ssa.values.len()];
        for &phi in &ssa.phis.items {
            ssa.inputs(cfg, phi).iter().for_each(|&input| liveness.is_covered[input] = false);
        }
        cfg.node_ids().for_each(|node| liveness.link_uses(ssa, cfg, node, &mut next));
        liveness
    }

    /// The entry list of `node`, each value with its position in the entry tables.
    #[inline]
    pub fn at_entry(&self, node: Node) -> impl Iterator<Item = (usize, Value)> + Clone {
        self.entries.range(node.index()).zip(self.entries.of(node.index()).iter().copied())
    }

    /// The position in the entry tables of a value that is live into `node`.
    pub fn entry_position(&self, node: Node, value: Value) -> usize {
        self.find_at_entry(node, value).expect("the value is live into the node")
    }

    pub fn find_at_entry(&self, node: Node, value: Value) -> Option<usize> {
        let within = self.entries.of(node.index()).binary_search(&value).ok()?;
        Some(self.entries.range(node.index()).start + within)
    }

    /// The positions of `edge` in the edge tables.
    #[inline]
    pub fn edge_row(&self, edge: EdgeId) -> Range<usize> {
        self.sources.range(edge.index())
    }

    pub fn edge_table_len(&self) -> usize {
        self.sources.items.len()
    }

    #[inline]
    pub fn crossing(&self, exit: usize, entry: usize) -> Crossing {
        Crossing { source: self.sources.items[exit], value: self.entries.items[entry], exit, entry }
    }

    /// Everything that crosses `edge`.
    #[inline(always)]
    pub fn across(
        &self,
        cfg: &Cfg,
        edge: EdgeId,
    ) -> impl Iterator<Item = Crossing> + Clone + use<'_> {
        let to = cfg.edges[edge].to.index();
        let (entry, exit) = (self.entries.range(to).start, self.edge_row(edge).start);
        let pairs = self.sources.of(edge.index()).iter().zip(self.entries.of(to)).enumerate();
        pairs.map(move |(n, (&source, &value))| Crossing {
            source,
            value,
            exit: exit + n,
            entry: entry + n,
        })
    }

    /// Walks a node backwards. `next` is all `NEVER` before and after.
    fn link_uses(&mut self, ssa: &Ssa, cfg: &Cfg, node: Node, next: &mut [NextUse]) {
        for edge in cfg.succs(node) {
            self.sources.of(edge.index()).iter().for_each(|&source| next[source] = NextUse::BEYOND);
        }
        for step in ssa.steps_of(node).rev() {
            let (ports, mut reads_covered) = (ssa.ports_of(step), false);
            for port in ports {
                for lane in port.writes.range() {
                    self.next_use[lane] =
                        core::mem::replace(&mut next[ssa.lanes[lane]], NextUse::NEVER);
                }
                port.reads.range().for_each(|lane| self.next_use[lane] = next[ssa.lanes[lane]]);
            }
            for &value in ports.iter().flat_map(|port| ssa.reads(port)) {
                next[value] = NextUse(step.index() as u32);
                reads_covered |= self.is_covered[value];
            }
            for &value in ports.iter().filter(|_| reads_covered).flat_map(|port| ssa.reads(port)) {
                if self.is_covered[value] {
                    self.is_covered[value] =
                        ssa.ingredients(value).all(|it| next[it] != NextUse::NEVER);
                }
            }
        }
        for position in self.entries.range(node.index()) {
            let value = self.entries.items[position];
            self.first_use[position] = core::mem::replace(&mut next[value], NextUse::NEVER);
        }
    }
}

/// A value on an edge.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Crossing {
    /// Its name at the start of the edge: a phi's input, possibly undefined.
    pub source: Value,
    /// Its name at the end.
    pub value: Value,
    /// Its position in the edge tables.
    pub exit: usize,
    /// Its position in the entry tables.
    pub entry: usize,
}

/// Follows each value upwards from its uses to its def.
fn entry_lists(ssa: &Ssa, cfg: &Cfg) -> Lists<Value> {
    let uses = uses_outside_def_node(ssa, cfg);
    let mut live = Vec::with_capacity(ssa.lanes.len() + 16 * cfg.nodes.len());
    let mut reached_by = vec![Value::UNDEFINED; cfg.nodes.len()];
    let mut pending = Vec::new();
    for (value, info) in ssa.values.iter().enumerate().skip(1).map(|(id, i)| (Value::new(id), i)) {
        if info.width > 0 && ssa.is_phi_of(value, info.node) {
            live.push((info.node.index() as u32, value));
        }
        reached_by[info.node] = value;
        let mut reach = |node: Node, pending: &mut Vec<Node>| {
            if core::mem::replace(&mut reached_by[node], value) != value {
                live.push((node.index() as u32, value));
                pending.push(node);
            }
        };
        uses.of(value.index()).iter().for_each(|&node| reach(node, &mut pending));
        while let Some(node) = pending.pop() {
            for edge in cfg.preds(node).iter().map(|&edge| &cfg.edges[edge]) {
                if edge.carries.include(info.masked) {
                    reach(edge.from, &mut pending);
                }
            }
        }
    }
    Lists::group(cfg.nodes.len(), &live)
}

fn uses_outside_def_node(ssa: &Ssa, cfg: &Cfg) -> Lists<Node> {
    let mut uses = Vec::with_capacity(ssa.lanes.len());
    let mut note = |value: Value, node: Node| {
        if value.is_defined() && ssa.values[value].node != node {
            uses.push((value.index() as u32, node));
        }
    };
    for node in cfg.node_ids() {
        for port in ssa.ports_in(node) {
            ssa.reads(port).iter().for_each(|&value| note(value, node));
        }
        for &phi in ssa.phis.of(node.index()) {
            for edge in cfg.preds(node).iter().map(|&edge| &cfg.edges[edge]) {
                note(ssa.source(phi, edge), edge.from);
            }
        }
    }
    Lists::group(ssa.values.len(), &uses)
}
