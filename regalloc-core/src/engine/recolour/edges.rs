//! Takes the map from units to webs back over the edges.
//!
//! Webs run on through most edges, but end at phis and at cold edges, so that the search can put a
//! move there. A value that nothing reads from its unit gets no web, and so loses that unit.

use super::graph::{Colour, Colours, Web, banks, each_bit};
use super::webs::Finder;
use super::windows::{SEATS, at};
use crate::engine::cfg::{Banks, Edge, EdgeId, Node};
use crate::engine::colour::{Colouring, Cost, cost_of};
use crate::engine::context::Context;
use crate::engine::liveness::{Column, Plane};
use crate::ir::Span;
use crate::prelude::*;
use crate::tables::{BankId, Unit};

/// An edge is cold if it runs less often than this share of its hotter end.
const COLD_SHARE: f32 = 0.03;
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

/// A web at the start of an edge, if that may not be the one at its end. It can be none.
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
}

/// The webs of one bank that run on into some successor.
#[derive(Clone)]
struct Onward {
    colours: Colours,
    /// Those whose webs are live already, as they were at the start of the node walked before.
    unbroken: Colours,
    /// For each of the others.
    webs: [Web; SEATS],
}

impl Onward {
    /// Gives a colour, in which `live` is live, to `web` unless it is taken. Returns who has it.
    #[inline]
    fn take(&mut self, colour: Colour, web: Web, live: Web) -> Web {
        let bit = 1 << at(colour);
        if self.colours & bit == 0 {
            self.colours |= bit;
            self.unbroken |= if live == web { bit } else { 0 };
            self.webs[at(colour)] = web;
        }
        if self.unbroken & bit != 0 { live } else { self.webs[at(colour)] }
    }
}

impl Exit {
    pub fn new(cx: &Context) -> Self {
        let onward = Onward { colours: 0, unbroken: 0, webs: [Web::NONE; SEATS] };
        Self {
            arrivals: vec![Span::default(); cx.cfg.nodes.len()],
            departures: vec![Span::default(); cx.cfg.edges.len()],
            onward: vec![onward; banks(cx).len()],
            cuts: Vec::with_capacity(SEATS),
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

#[inline(always)]
fn is_warm(cx: &Context, edge: &Edge) -> bool {
    let [from, to] = [edge.from, edge.to].map(|node| cx.cfg.nodes[node].frequency);
    edge.frequency >= COLD_SHARE * if from > to { from } else { to }
        && cx.is_frameless(edge.from) == cx.is_frameless(edge.to)
}

impl Passage {
    #[inline(always)]
    fn of(cx: &Context, id: EdgeId) -> Self {
        let (cfg, edge) = (cx.cfg, &cx.cfg.edges[id]);
        let weight = if cfg.is_critical(id) { CRITICAL_EDGE_COST } else { 1.0 };
        Self {
            to: edge.to,
            exit: cx.liveness.edge_row(id).start,
            entry: cx.liveness.entry_row(edge.to).start,
            cost: cost_of(edge.frequency * weight),
            is_warm: is_warm(cx, edge),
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

impl<'a> Finder<'a> {
    /// Takes the map from the start of the node walked before to the end of this one.
    pub(super) fn leave(&mut self, node: Node) {
        let cfg = self.cx.cfg;
        let is_forward = |edge: EdgeId| cfg.edges[edge].to > node;
        let seamless = cfg.succs(node).find(|&edge| self.is_seamless(edge));
        if seamless.is_some() {
            for (track, onward) in self.tracks.iter().zip(&mut self.exit.onward) {
                (onward.colours, onward.unbroken) = (track.live, track.live);
            }
        }
        for edge in cfg.succs(node).filter(|&edge| is_forward(edge) && Some(edge) != seamless) {
            self.follow(edge);
        }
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

    /// Whether an edge leads to the node walked before, and every web there runs on.
    #[inline]
    fn is_seamless(&self, id: EdgeId) -> bool {
        let (cx, edge) = (self.cx, &self.cx.cfg.edges[id]);
        edge.to.index() == edge.from.index() + 1 && cx.continues(edge.to) && is_warm(cx, edge)
    }

    /// Sorts the webs at the end of a forward edge into those that run on and those that are cut.
    #[inline]
    fn follow(&mut self, edge: EdgeId) {
        let passage = Passage::of(self.cx, edge);
        let Exit { arrivals, onward, cuts, .. } = &mut self.exit;
        for arrival in &self.places.arrivals[arrivals[passage.to].range()] {
            let Arrival { web, bank, colour, .. } = *arrival;
            let column = arrival.position as usize - passage.entry;
            let position = (passage.exit + column) as u32;
            match self.colouring.exit[position as usize] {
                None => self.places.departures.push(Departure { position, web: Web::NONE }),
                Some(unit) if unit == arrival.unit && passage.runs_on(self.cx, column, unit) => {
                    let live = self.tracks[bank].web(colour);
                    let taken = onward[bank].take(colour, web, live);
                    if taken != web {
                        self.graph.join(web, taken);
                    }
                }
                Some(_) => cuts.push((position, web, passage.cost)),
            }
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
        let to = self.cx.cfg.edges[edge].to;
        for crossing in self.cx.some_across(edge, self.in_registers(to)) {
            if exit[crossing.exit].is_some() && entry[crossing.entry].is_some() {
                self.depart(crossing.exit);
            } else {
                let position = crossing.exit as u32;
                self.places.departures.push(Departure { position, web: Web::NONE });
            }
        }
        self.exit.departures[edge] = Span::new(start, self.places.departures.len());
    }

    /// Reads what the edge stores, or puts into the slot of a phi.
    #[inline]
    fn read_for_slots(&mut self, edge: EdgeId) {
        let (cx, plan, stored) = (self.cx, self.plan, self.stores.on_edge.of(edge.index()));
        let to = cx.cfg.edges[edge].to.index();
        let filled = |plane| cx.liveness.phis[(to, plane)] & plan.entry[(to, plane)].in_slot;
        if !cx.ssa.phis.of(to).is_empty() {
            for crossing in cx.some_across(edge, filled) {
                if crossing.source != crossing.value && self.colouring.exit[crossing.exit].is_some()
                {
                    self.depart(crossing.exit);
                }
            }
        }
        if !stored.is_empty() {
            for crossing in cx.across(edge) {
                if self.colouring.exit[crossing.exit].is_some() && stored.contains(&crossing.source)
                {
                    self.depart(crossing.exit);
                }
            }
        }
    }

    /// The columns of the values that enter a node in registers.
    #[inline]
    fn in_registers(&self, node: Node) -> impl Fn(Plane) -> u64 + Clone + use<'a> {
        let (liveness, plan, row) = (self.cx.liveness, self.plan, node.index());
        move |plane| liveness.live_in[(row, plane)] & plan.entry[(row, plane)].in_register
    }

    /// Notes the webs that are live into a node.
    pub(super) fn enter(&mut self, node: Node) {
        let (cx, start) = (self.cx, self.places.arrivals.len());
        self.read_at_entry(node);
        for (position, _) in cx.liveness.some_at_entry(node, self.in_registers(node)) {
            let Some(unit) = self.colouring.entry[position] else { continue };
            let bank = cx.machine.registers.bank_of[unit];
            let colour = self.tracks[bank].colour_of(unit);
            if let Some(web) = self.tracks[bank].web(colour).some() {
                let position = position as u32;
                self.places.arrivals.push(Arrival { position, web, unit, bank, colour });
            }
        }
        debug_assert_eq!(
            self.places.arrivals.len() - start,
            self.tracks.iter().map(|track| track.live.count_ones() as usize).sum::<usize>(),
            "a unit is read that holds no value"
        );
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
            for (position, value) in cx.liveness.some_at_entry(node, self.in_registers(node)) {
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
            let (Some(from), Some(to)) = (from.some(), self.live(unit)) else { continue };
            if exit[position as usize] == Some(unit) && passage.runs_on(self.cx, column, unit) {
                self.graph.join(from, to);
            } else {
                self.graph.wish(to, from, passage.cost);
            }
        }
    }
}
