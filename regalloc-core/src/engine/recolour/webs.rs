//! Cuts a colouring into webs, by walking each node backwards with a map from units to webs.
//!
//! A web interferes with all that is live where it is written. Webs run on through most edges, but
//! end at phis and at cold edges, so that the search can put a move there.

use super::graph::{Colours, Graph, Web, each_colour};
use super::ties::Tie;
use crate::engine::cfg::{EdgeId, Node};
use crate::engine::colour::{Colouring, Cost, cost_of};
use crate::engine::context::Context;
use crate::engine::liveness::Crossing;
use crate::engine::moves::Move;
use crate::engine::spill::Plan;
use crate::engine::ssa::{MAX_INGREDIENTS, StepId};
use crate::engine::stores::Stores;
use crate::engine::unit_set::UnitSet;
use crate::ir::Span;
use crate::tables::{BankId, Unit};

/// An edge is cold if it runs less often than this share of its hotter end.
const COLD_SHARE: f32 = 0.3;
/// A move on a critical edge may also cost a jump.
const CRITICAL_EDGE_COST: f32 = 1.5;

/// A move, and the webs at those of its ends that are units.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub original: Move,
    pub to: Option<Web>,
    pub from: Option<Web>,
    /// Those that a derived value is computed from.
    pub ingredients: [Web; MAX_INGREDIENTS],
}

/// The parallel move ahead of a step.
pub(super) struct Links {
    pub step: StepId,
    /// In [`Places::links`].
    pub links: Span,
    /// The webs that are live before or after it, in [`Places::bystanders`].
    pub bystanders: Span,
}

/// The web of each unit that a colouring names.
#[derive(Default)]
pub(super) struct Places {
    pub ports: Vec<Option<Web>>,
    pub entry: Vec<Option<Web>>,
    pub exit: Vec<Option<Web>>,
    pub shuffles: Vec<Links>,
    pub links: Vec<Link>,
    pub bystanders: Vec<Web>,
    pub ties: Vec<Tie>,
}

pub(super) struct Finder<'a> {
    pub cx: &'a Context<'a>,
    pub plan: &'a Plan,
    stores: &'a Stores,
    pub colouring: &'a Colouring,
    pub graph: Graph,
    pub places: Places,
    /// For each unit, the web that is read from it later.
    pub live: Vec<Option<Web>>,
    /// For each bank, which of those there are.
    live_colours: Vec<Colours>,
    allocatable: Vec<Colours>,
    /// What a move costs in the node being walked.
    pub move_cost: Cost,
}

pub(super) fn find(
    cx: &Context,
    plan: &Plan,
    stores: &Stores,
    colouring: &Colouring,
) -> (Graph, Places) {
    let (graph, registers) = (Graph::new(cx), &cx.machine.registers);
    let in_bank = |bank: BankId| graph.colours_of(bank, &registers.banks[bank]);
    let mut finder = Finder {
        cx,
        plan,
        stores,
        colouring,
        places: Places {
            ports: vec![None; colouring.bases.len()],
            entry: vec![None; colouring.entry.len()],
            exit: vec![None; colouring.exit.len()],
            ..Places::default()
        },
        live: vec![None; cx.machine.target.unit_count()],
        live_colours: vec![0; registers.banks.len()],
        allocatable: registers.bank_ids().map(in_bank).collect(),
        graph,
        move_cost: 0,
    };
    for node in cx.cfg.node_ids().rev() {
        finder.move_cost = cost_of(cx.cfg.nodes[node].frequency);
        let first = finder.graph.webs.len();
        cx.cfg.succs(node).for_each(|edge| finder.exit(edge));
        cx.ssa.steps_of(node).rev().for_each(|step| finder.step(step));
        finder.entry(node);
        if cx.is_frameless(node) {
            finder.graph.webs[first..].iter_mut().for_each(|web| web.is_frameless = true);
        }
    }
    cx.cfg.edge_ids().for_each(|edge| finder.connect(edge));
    finder.graph.finish();
    (finder.graph, finder.places)
}

impl Finder<'_> {
    /// The web that is live in `unit`, which starts here if there is none.
    #[inline]
    pub fn read(&mut self, unit: Unit) -> Web {
        self.live[unit].unwrap_or_else(|| {
            let bank = self.cx.machine.registers.bank_of[unit];
            let web = self.graph.add_web(bank, unit, self.allocatable[bank]);
            self.live_colours[bank] |= 1 << self.graph.colour_of(bank, unit);
            *self.live[unit].insert(web)
        })
    }

    /// Ends the web in `unit`, which interferes with all others there are but `twin`.
    #[inline]
    pub fn write(&mut self, unit: Unit, twin: Option<Web>) -> Web {
        let web = self.read(unit);
        self.forget(unit);
        self.separate_from_live(web, [twin; 2]);
        web
    }

    #[inline]
    fn forget(&mut self, unit: Unit) {
        let bank = self.cx.machine.registers.bank_of[unit];
        self.live_colours[bank] &= !(1 << self.graph.colour_of(bank, unit));
        self.live[unit] = None;
    }

    #[inline]
    pub fn separate_from_live(&mut self, web: Web, except: [Option<Web>; 2]) {
        let bank = self.graph.webs[web].bank;
        for colour in each_colour(self.live_colours[bank]) {
            let other = self.live[self.graph.unit(bank, colour)];
            if let Some(other) = other.filter(|_| !except.contains(&other)) {
                self.graph.separate(web, other);
            }
        }
    }

    /// Keeps every live web out of `units`.
    #[inline]
    pub fn close(&mut self, units: &UnitSet) {
        for bank in self.cx.machine.registers.bank_ids() {
            let open = !self.graph.colours_of(bank, units);
            for colour in each_colour(self.live_colours[bank]) {
                if let Some(web) = self.live[self.graph.unit(bank, colour)] {
                    self.graph.webs[web].allowed &= open;
                }
            }
        }
    }

    pub fn note_bystanders(&mut self) {
        for bank in self.cx.machine.registers.bank_ids() {
            let units = each_colour(self.live_colours[bank]).map(|c| self.graph.unit(bank, c));
            self.places.bystanders.extend(units.filter_map(|unit| self.live[unit]));
        }
    }

    fn exit(&mut self, edge: EdgeId) {
        let stored = self.stores.on_edge.of(edge.index());
        for Crossing { source, value, exit, entry } in self.cx.across(edge) {
            let is_read = self.colouring.entry[entry].is_some()
                || source != value
                || stored.contains(&source);
            if let Some(unit) = self.colouring.exit[exit].filter(|_| is_read) {
                self.places.exit[exit] = Some(self.read(unit));
            }
        }
    }

    /// The webs that come whole along the first edge have been kept apart before it.
    fn entry(&mut self, node: Node) {
        let (cx, colouring) = (self.cx, self.colouring);
        let Some(&first) = cx.cfg.preds(node).first() else { return };
        let seated = || cx.across(first).filter_map(|c| Some((c, colouring.entry[c.entry]?)));
        for (crossing, unit) in seated() {
            self.places.entry[crossing.entry] = Some(self.read(unit));
        }
        if cx.physical.at_entry[node].has_pinned() {
            self.close(cx.pinned_at_entry(node));
        }
        for (crossing, unit) in seated() {
            if crossing.source != crossing.value || !self.runs_on(first, &crossing) {
                self.write(unit, None);
            }
        }
        seated().for_each(|(_, unit)| self.forget(unit));
        debug_assert!(self.live_colours.iter().all(|&colours| colours == 0));
    }

    /// Whether one web covers both ends of the edge.
    #[inline]
    fn runs_on(&self, edge: EdgeId, crossing: &Crossing) -> bool {
        let (cfg, unit) = (self.cx.cfg, self.colouring.entry[crossing.entry]);
        let info = &cfg.edges[edge];
        let hotter_end = cfg.nodes[info.from].frequency.max(cfg.nodes[info.to].frequency);
        let is_pinned = || unit.is_some_and(|unit| self.cx.pinned_at_entry(info.to).contains(unit));
        unit == self.colouring.exit[crossing.exit]
            && (crossing.source == crossing.value
                && info.frequency >= COLD_SHARE * hotter_end
                && self.cx.is_frameless(info.from) == self.cx.is_frameless(info.to)
                || self.cx.is_rigid(edge, crossing)
                || is_pinned())
    }

    fn connect(&mut self, edge: EdgeId) {
        let cfg = self.cx.cfg;
        let weight = if cfg.is_critical(edge) { CRITICAL_EDGE_COST } else { 1.0 };
        let cost = cost_of(cfg.edges[edge].frequency * weight);
        for crossing in self.cx.across(edge) {
            match (self.places.exit[crossing.exit], self.places.entry[crossing.entry]) {
                (Some(from), Some(to)) if self.runs_on(edge, &crossing) => {
                    self.graph.join(from, to)
                }
                (Some(from), Some(to)) => self.graph.wish(to, from, cost),
                _ => {}
            }
        }
    }
}
