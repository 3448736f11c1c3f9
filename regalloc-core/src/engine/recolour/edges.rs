//! Takes the map from units to webs back over the edges.
//!
//! Webs run on through most edges, but end at phis and at cold edges, so that the search can put a
//! move there. A value that nothing reads from its unit gets no web, and so loses that unit.

use super::graph::{Colour, Colours, Web, each_bit};
use super::webs::Finder;
use super::windows::{SEATS, at};
use crate::engine::cfg::{Banks, EdgeId, Node};
use crate::engine::colour::{Colouring, Cost, cost_of};
use crate::engine::context::Context;
use crate::engine::liveness::Column;
use crate::ir::Span;
use crate::prelude::*;
use crate::tables::{BankId, Unit};

/// An edge is cold if it runs less often than this share of its hotter end.
const COLD_SHARE: f32 = 0.2;
/// A move on a critical edge may also cost a jump.
const CRITICAL_EDGE_COST: f32 = 1.5;

/// A web at the entry of a node.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    /// Its position in the entry tables.
    pub position: u32,
    pub web: Web,
    unit: Unit,
    bank: BankId,
    colour: Colour,
}

/// A web at the start of an edge.
#[derive(Clone, Copy)]
pub(super) struct Departure {
    /// Its position in the edge tables.
    pub position: u32,
    pub web: Web,
}

/// What is gathered from the edges out of a node.
pub(super) struct Exit {
    /// For each node that has been walked.
    arrivals: Vec<Span>,
    /// For each back edge that has been walked.
    departures: Vec<Span>,
    /// For each bank.
    onward: Vec<Onward>,
    /// The departures whose webs end here, each with the web that it wishes to be.
    cuts: Vec<(u32, Web, Cost)>,
    /// For each unit that a node's entry fills, where in the entry tables. The last is a dummy.
    positions: Vec<u32>,
}

/// The webs of one bank that run on into some successor.
#[derive(Clone)]
struct Onward {
    colours: Colours,
    /// Those whose webs are live already, as they were at the start of the node walked before.
    unbroken: Colours,
    webs: [Web; SEATS],
}

impl Exit {
    pub fn new(cx: &Context) -> Self {
        let onward = Onward { colours: 0, unbroken: 0, webs: [Web::NONE; SEATS] };
        Self {
            arrivals: vec![Span::default(); cx.cfg.nodes.len()],
            departures: vec![Span::default(); cx.cfg.edges.len()],
            onward: vec![onward; cx.machine.target.banks.len()],
            cuts: Vec::with_capacity(SEATS),
            positions: vec![0; cx.machine.target.unit_count() + 1],
        }
    }
}

/// What an edge means for the webs that cross it.
struct Passage {
    to: Node,
    /// Where its rows start in the edge and the entry tables.
    exit: usize,
    entry: usize,
    /// What a move on it costs.
    cost: Cost,
    /// There is no point in a move there, other than for a phi.
    is_warm: bool,
    /// There is no place for one.
    is_rigid: bool,
    has_phis: bool,
    has_pinned: bool,
}

impl Passage {
    #[inline(always)]
    fn of(cx: &Context, id: EdgeId) -> Self {
        let (cfg, edge) = (cx.cfg, &cx.cfg.edges[id]);
        let hotter_end = cfg.nodes[edge.from].frequency.max(cfg.nodes[edge.to].frequency);
        let weight = if cfg.is_critical(id) { CRITICAL_EDGE_COST } else { 1.0 };
        Self {
            to: edge.to,
            exit: cx.liveness.edge_row(id).start,
            entry: cx.liveness.entry_row(edge.to).start,
            cost: cost_of(edge.frequency * weight),
            is_warm: edge.frequency >= COLD_SHARE * hotter_end
                && cx.is_frameless(edge.from) == cx.is_frameless(edge.to),
            is_rigid: edge.rigid != Banks::None,
            has_phis: !cx.ssa.phis.of(edge.to.index()).is_empty(),
            has_pinned: cx.physical.at_entry[edge.to].has_pinned(),
        }
    }

    /// Whether one web covers both ends, for the value in a column that has `unit` at both.
    #[inline(always)]
    fn runs_on(&self, cx: &Context, column: usize, unit: Unit) -> bool {
        let column = Column::new(column);
        let is_phi = || cx.liveness.phis[(self.to.index(), column.plane())] & column.bit() != 0;
        self.is_warm && !(self.has_phis && is_phi())
            || self.is_rigid
            || self.has_pinned && cx.pinned_at_entry(self.to).contains(unit)
    }
}

impl Finder<'_> {
    /// Takes the map from the start of the node walked before to the end of this one.
    pub(super) fn leave(&mut self, node: Node) {
        let cfg = self.cx.cfg;
        let is_forward = |edge: EdgeId| cfg.edges[edge].to > node;
        cfg.succs(node).filter(|&edge| is_forward(edge)).for_each(|edge| self.follow(edge));
        for (track, onward) in self.tracks.iter_mut().zip(&mut self.exit.onward) {
            let (colours, unbroken) = (onward.colours, onward.unbroken);
            each_bit(track.live & !unbroken).for_each(|colour| track.end(&mut self.graph, colour));
            for colour in each_bit(colours & !unbroken) {
                track.revive(&mut self.graph, colour, onward.webs[at(colour)]);
            }
            (onward.colours, onward.unbroken) = (0, 0);
        }
        while let Some((position, ahead, cost)) = self.exit.cuts.pop() {
            let web = self.depart(position as usize);
            self.graph.wish(ahead, web, cost);
        }
        for edge in cfg.succs(node) {
            if !is_forward(edge) {
                self.read_for_header(edge);
            }
            self.read_for_slots(edge);
        }
    }

    /// Sorts the webs at the end of a forward edge into those that run on and those that are cut.
    #[inline]
    fn follow(&mut self, edge: EdgeId) {
        let passage = Passage::of(self.cx, edge);
        let Exit { arrivals, onward, cuts, .. } = &mut self.exit;
        for arrival in &self.places.arrivals[arrivals[passage.to].range()] {
            let Arrival { web, bank, colour, .. } = *arrival;
            let column = arrival.position as usize - passage.entry;
            let Some(unit) = self.colouring.exit[passage.exit + column] else { continue };
            let position = (passage.exit + column) as u32;
            if unit != arrival.unit || !passage.runs_on(self.cx, column, unit) {
                cuts.push((position, web, passage.cost));
                continue;
            }
            self.places.departures.push(Departure { position, web });
            let (onward, bit) = (&mut onward[bank], 1 << at(colour));
            let other = core::mem::replace(&mut onward.webs[at(colour)], web);
            if (onward.colours & bit != 0) & (other != web) {
                self.graph.join(web, other);
            }
            onward.colours |= bit;
            onward.unbroken |= if self.tracks[bank].web(colour) == web { bit } else { 0 };
        }
    }

    /// Reads the unit at a position of the edge tables.
    #[inline]
    fn depart(&mut self, position: usize) -> Web {
        let web = self.read(self.colouring.exit[position].expect("the value is in a register"));
        self.places.departures.push(Departure { position: position as u32, web });
        web
    }

    /// The end of a back edge is yet to be walked, so all that it wants is taken to be read.
    fn read_for_header(&mut self, edge: EdgeId) {
        let (Colouring { entry, exit, .. }, start) = (self.colouring, self.places.departures.len());
        for crossing in self.cx.across(edge) {
            if exit[crossing.exit].is_some() && entry[crossing.entry].is_some() {
                self.depart(crossing.exit);
            }
        }
        self.exit.departures[edge] = Span::new(start, self.places.departures.len());
    }

    /// Reads what the edge stores, or puts into the slot of a phi.
    #[inline]
    fn read_for_slots(&mut self, edge: EdgeId) {
        let (cx, stored) = (self.cx, self.stores.on_edge.of(edge.index()));
        if stored.is_empty() && cx.ssa.phis.of(cx.cfg.edges[edge].to.index()).is_empty() {
            return;
        }
        for crossing in cx.across(edge) {
            let fills_slot = crossing.source != crossing.value
                && self.plan.at_entry(cx.cfg.edges[edge].to, crossing.column).in_slot;
            if (fills_slot || !stored.is_empty())
                && self.colouring.exit[crossing.exit].is_some()
                && (fills_slot || stored.contains(&crossing.source))
            {
                self.depart(crossing.exit);
            }
        }
    }

    /// Notes the webs that are live into a node.
    pub(super) fn enter(&mut self, node: Node) {
        let (cx, start) = (self.cx, self.places.arrivals.len());
        self.read_at_entry(node);
        let (row, positions) = (cx.liveness.entry_row(node), &mut self.exit.positions);
        let dummy = positions.len() - 1;
        for (position, unit) in row.clone().zip(&self.colouring.entry[row]) {
            positions[unit.map_or(dummy, Unit::index)] = position as u32;
        }
        for (bank, track) in cx.machine.registers.bank_ids().zip(&self.tracks) {
            for colour in each_bit(track.live) {
                let (unit, web) = (track.unit_of(colour), track.web(colour));
                let position = positions[unit];
                self.places.arrivals.push(Arrival { position, web, unit, bank, colour });
            }
        }
        self.exit.arrivals[node] = Span::new(start, self.places.arrivals.len());
        if cx.physical.at_entry[node].has_pinned() {
            self.close([cx.pinned_at_entry(node)]);
        }
        if cx.cfg.nodes[node].is_header {
            let back = cx.cfg.preds(node).iter().filter(|&&edge| cx.cfg.edges[edge].from >= node);
            back.for_each(|&edge| self.connect(edge));
        }
    }

    /// Reads what is stored on entry, and what a value might be derived from on the way in.
    #[inline]
    fn read_at_entry(&mut self, node: Node) {
        let (cx, entry) = (self.cx, &self.colouring.entry);
        let unit_of = |value| entry[cx.liveness.find_at_entry(node, value)?];
        for unit in self.stores.at_entry.of(node.index()).iter().filter_map(|&it| unit_of(it)) {
            self.read(unit);
        }
        if cx.ssa.has_derivable && !cx.continues(node) {
            for (position, value) in cx.liveness.at_entry(node) {
                if cx.ssa.values[value].is_derivable && entry[position].is_some() {
                    cx.ssa.ingredients(value).filter_map(unit_of).for_each(|it| _ = self.read(it));
                }
            }
        }
    }

    /// For a back edge, once the walk has reached its end.
    fn connect(&mut self, edge: EdgeId) {
        let (passage, Colouring { entry, exit, .. }) = (Passage::of(self.cx, edge), self.colouring);
        for departure in self.exit.departures[edge].range() {
            let Departure { position, web: from } = self.places.departures[departure];
            let column = position as usize - passage.exit;
            let Some(unit) = entry[passage.entry + column] else { continue };
            let Some(to) = self.live(unit) else { continue };
            if exit[position as usize] == Some(unit) && passage.runs_on(self.cx, column, unit) {
                self.graph.join(from, to);
            } else {
                self.graph.wish(to, from, passage.cost);
            }
        }
    }
}
