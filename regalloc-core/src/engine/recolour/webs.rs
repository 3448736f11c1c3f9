//! Cuts a colouring into webs, by walking the function backwards with a map from units to webs.

use super::edges::{Arrival, Departure, Exit};
use super::graph::{Colours, Graph, Web, banks};
use super::shuffles::{Link, Links};
use super::ties::Tie;
use super::track::Track;
use crate::engine::cfg::Node;
use crate::engine::colour::{Colouring, Cost, cost_of};
use crate::engine::context::Context;
use crate::engine::spill::Plan;
use crate::engine::stores::Stores;
use crate::engine::unit_set::UnitSet;
use crate::prelude::*;
use crate::tables::{BankId, Unit};

/// The web of each unit that a colouring names.
pub(super) struct Places {
    /// That of each port's first lane.
    pub ports: Vec<Web>,
    pub arrivals: Vec<Arrival>,
    pub departures: Vec<Departure>,
    pub shuffles: Vec<Links>,
    pub links: Vec<Link>,
    pub ties: Vec<Tie>,
}

pub(super) struct Finder<'a> {
    pub cx: &'a Context<'a>,
    pub plan: &'a Plan,
    pub stores: &'a Stores,
    pub colouring: &'a Colouring,
    pub graph: Graph,
    pub places: Places,
    /// For each bank.
    pub tracks: Vec<Track>,
    pub exit: Exit,
    /// What a move costs in the node being walked.
    pub move_cost: Cost,
}

pub(super) fn find(
    cx: &Context,
    plan: &Plan,
    stores: &Stores,
    colouring: &Colouring,
) -> (Graph, Places) {
    let steps = cx.ssa.steps.items.len();
    let mut finder = Finder {
        cx,
        plan,
        stores,
        colouring,
        graph: Graph::new(cx),
        places: Places {
            ports: vec![Web::NONE; colouring.bases.len()],
            arrivals: Vec::with_capacity(6 * cx.cfg.nodes.len()),
            departures: Vec::with_capacity(2 * cx.cfg.edges.len()),
            shuffles: Vec::with_capacity(steps / 4),
            links: Vec::with_capacity(steps / 3),
            ties: Vec::with_capacity(steps / 3),
        },
        tracks: (0..banks(cx).len()).map(|bank| Track::new(cx, BankId::new(bank))).collect(),
        exit: Exit::new(cx),
        move_cost: 0,
    };
    cx.cfg.node_ids().rev().for_each(|node| finder.node(node));
    debug_assert!(finder.tracks.iter().all(|track| track.live == 0), "a web has no start");
    finder.graph.finish();
    (finder.graph, finder.places)
}

impl Finder<'_> {
    fn node(&mut self, node: Node) {
        let (cx, first) = (self.cx, self.graph.webs.len());
        self.move_cost = cost_of(cx.cfg.nodes[node].frequency);
        self.leave(node);
        self.steps(node);
        self.enter(node);
        if cx.is_frameless(node) {
            self.graph.webs[first..].iter_mut().for_each(|web| web.is_frameless = true);
        }
    }

    #[inline]
    pub fn track(&self, unit: Unit) -> &Track {
        &self.tracks[self.cx.machine.registers.bank_of[unit]]
    }

    /// The web that is read from `unit` later.
    #[inline]
    pub fn live(&self, unit: Unit) -> Option<Web> {
        let track = self.track(unit);
        track.web(track.colour_of(unit)).some()
    }

    /// The web that is live in `unit`, which starts here if there is none.
    pub fn read(&mut self, unit: Unit) -> Web {
        self.tracks[self.cx.machine.registers.bank_of[unit]].read(&mut self.graph, unit)
    }

    /// Ends the web that is live in `unit`.
    pub fn end(&mut self, unit: Unit) {
        let track = &mut self.tracks[self.cx.machine.registers.bank_of[unit]];
        track.end(&mut self.graph, track.colour_of(unit));
    }

    /// Holds a web to `units`.
    pub fn restrict(&mut self, web: Web, units: &UnitSet) {
        let info = &mut self.graph.webs[web];
        info.restrict(self.tracks[info.bank].colours_of(units));
    }

    /// Keeps every live web out of all these units.
    #[inline]
    pub fn close<const N: usize>(&mut self, sets: [&UnitSet; N]) {
        for track in self.tracks.iter().filter(|track| track.live != 0) {
            let closed = sets.iter().fold(0, |all: Colours, units| all | track.colours_of(units));
            track.close(&mut self.graph, closed);
        }
    }
}
