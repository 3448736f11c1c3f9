//! Cuts a colouring into webs, by walking each node backwards with a map from units to webs.
//!
//! A web interferes with all that is live where it is written. Webs run on through most edges, but
//! end at phis and at cold edges, so that the search can put a move there.

use smallvec::SmallVec;

use super::graph::{Colours, Graph, Web, each_colour};
use super::ties::Tie;
use crate::engine::cfg::{Banks, EdgeId, Node};
use crate::engine::colour::{Colouring, Cost, cost_of};
use crate::engine::context::Context;
use crate::engine::liveness::Crossing;
use crate::engine::moves::Move;
use crate::engine::spill::Plan;
use crate::engine::ssa::{MAX_INGREDIENTS, StepId};
use crate::engine::stores::Stores;
use crate::engine::unit_set::UnitSet;
use crate::ir::Span;
use crate::prelude::*;
use crate::tables::{BankId, Unit};

/// An edge is cold if it runs less often than this share of its hotter end.
const COLD_SHARE: f32 = 0.2;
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
    let steps = cx.ssa.steps.items.len();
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
            shuffles: Vec::with_capacity(steps / 2),
            links: Vec::with_capacity(steps),
            bystanders: Vec::with_capacity(2 * steps),
            ties: Vec::with_capacity(steps / 2),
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
    for edge in cx.cfg.edge_ids().filter(|&edge| cx.cfg.edges[edge].to <= cx.cfg.edges[edge].from) {
        let passage = Passage::of(cx, edge);
        cx.across(edge).for_each(|crossing| finder.connect(&passage, &crossing));
    }
    finder.graph.finish();
    (finder.graph, finder.places)
}

/// What an edge means for the webs that cross it.
struct Passage<'a> {
    /// What a move on it costs.
    cost: Cost,
    /// There is no point in a move there, other than for a phi.
    is_warm: bool,
    /// There is no place for one.
    is_rigid: bool,
    pinned: &'a UnitSet,
}

impl<'a> Passage<'a> {
    #[inline]
    fn of(cx: &'a Context, id: EdgeId) -> Self {
        let (cfg, edge) = (cx.cfg, &cx.cfg.edges[id]);
        let hotter_end = cfg.nodes[edge.from].frequency.max(cfg.nodes[edge.to].frequency);
        let weight = if cfg.is_critical(id) { CRITICAL_EDGE_COST } else { 1.0 };
        Self {
            cost: cost_of(edge.frequency * weight),
            is_warm: edge.frequency >= COLD_SHARE * hotter_end
                && cx.is_frameless(edge.from) == cx.is_frameless(edge.to),
            is_rigid: edge.rigid != Banks::None,
            pinned: cx.pinned_at_entry(edge.to),
        }
    }

    /// Whether one web covers both ends, for a value that has `unit` at both.
    #[inline]
    fn runs_on(&self, crossing: &Crossing, unit: Unit) -> bool {
        self.is_warm && crossing.source == crossing.value
            || self.is_rigid
            || self.pinned.contains(unit)
    }
}

impl Finder<'_> {
    /// The web that is live in `unit`, which starts here if there is none.
    #[inline]
    pub fn read(&mut self, unit: Unit) -> Web {
        self.live[unit].unwrap_or_else(|| self.start(unit))
    }

    fn start(&mut self, unit: Unit) -> Web {
        let bank = self.cx.machine.registers.bank_of[unit];
        let web = self.graph.add_web(bank, unit, self.allocatable[bank]);
        self.revive(unit, web);
        web
    }

    #[inline]
    fn revive(&mut self, unit: Unit, web: Web) {
        self.live_colours[self.graph.webs[web].bank] |= 1 << self.graph.colours[web];
        self.live[unit] = Some(web);
    }

    /// Ends the web in `unit`, which interferes with all others there are but `twin`.
    #[inline]
    pub fn write(&mut self, unit: Unit, twin: Option<Web>) -> Web {
        let web = self.read(unit);
        self.live_colours[self.graph.webs[web].bank] &= !(1 << self.graph.colours[web]);
        self.live[unit] = None;
        self.separate_from_live(web, [twin; 2]);
        web
    }

    #[inline]
    pub fn separate_from_live(&mut self, web: Web, except: [Option<Web>; 2]) {
        let bank = self.graph.webs[web].bank;
        let live = &self.live[self.graph.unit(bank, 0).index()..];
        for colour in each_colour(self.live_colours[bank]) {
            if let found @ Some(other) = live[usize::from(colour)]
                && found != except[0]
                && found != except[1]
            {
                self.graph.separate(web, other);
            }
        }
    }

    /// Keeps every live web out of `units`.
    #[inline]
    pub fn close(&mut self, units: &UnitSet) {
        for bank in self.cx.machine.registers.bank_ids().filter(|&it| self.live_colours[it] != 0) {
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

    /// The end of a forward edge has been walked, so a web that runs on there is simply continued.
    fn exit(&mut self, edge: EdgeId) {
        let (passage, stored) = (Passage::of(self.cx, edge), self.stores.on_edge.of(edge.index()));
        let (Colouring { entry, exit, .. }, info) = (self.colouring, &self.cx.cfg.edges[edge]);
        let is_back = info.to <= info.from;
        for crossing in self.cx.across(edge) {
            let Some(unit) = exit[crossing.exit] else { continue };
            let (wanted, ahead) = (entry[crossing.entry], self.places.entry[crossing.entry]);
            let fills_slot = || {
                crossing.source != crossing.value
                    && self.plan.at_entry(info.to, crossing.column).in_slot
            };
            if let Some(web) = ahead
                && wanted == Some(unit)
                && passage.runs_on(&crossing, unit)
            {
                match self.live[unit] {
                    Some(other) => self.graph.join(web, other),
                    None => self.revive(unit, web),
                }
                self.places.exit[crossing.exit] = ahead;
            } else if ahead.is_some()
                || is_back && wanted.is_some()
                || fills_slot()
                || stored.contains(&crossing.source)
            {
                let web = self.read(unit);
                self.places.exit[crossing.exit] = Some(web);
                ahead.into_iter().for_each(|to| self.graph.wish(to, web, passage.cost));
            }
        }
    }

    /// Reads what is stored on entry, and what a value might be derived from on the way in.
    fn read_at_entry(&mut self, node: Node) {
        let (cx, entry) = (self.cx, &self.colouring.entry);
        let unit_of = |value| entry[cx.liveness.find_at_entry(node, value)?];
        for unit in self.stores.at_entry.of(node.index()).iter().filter_map(|&it| unit_of(it)) {
            self.read(unit);
        }
        if cx.ssa.has_derivable && !cx.continues(node) {
            let seated =
                cx.liveness.at_entry(node).filter(|&(position, _)| entry[position].is_some());
            for unit in seated.flat_map(|(_, value)| cx.ssa.ingredients(value)).filter_map(unit_of)
            {
                self.read(unit);
            }
        }
    }

    /// A value that nothing reads from its unit gets no web, and so loses that unit. The webs that
    /// come whole along the first edge have been kept apart before it.
    fn entry(&mut self, node: Node) {
        let (cx, Colouring { entry, exit, .. }) = (self.cx, self.colouring);
        let Some(&first) = cx.cfg.preds(node).first() else { return };
        self.read_at_entry(node);
        let (passage, mut starting) = (Passage::of(cx, first), SmallVec::<[Unit; 16]>::new());
        for crossing in cx.across(first) {
            let Some(unit) = entry[crossing.entry].filter(|&unit| self.live[unit].is_some()) else {
                continue;
            };
            self.places.entry[crossing.entry] = self.live[unit];
            let is_whole = crossing.source == crossing.value && exit[crossing.exit] == Some(unit);
            if !(is_whole && passage.runs_on(&crossing, unit)) {
                starting.push(unit);
            }
        }
        if cx.physical.at_entry[node].has_pinned() {
            self.close(passage.pinned);
        }
        starting.into_iter().for_each(|unit| _ = self.write(unit, None));
        for (bank, colours) in cx.machine.registers.bank_ids().zip(&mut self.live_colours) {
            for colour in each_colour(core::mem::take(colours)) {
                self.live[self.graph.unit(bank, colour)] = None;
            }
        }
    }

    /// For a back edge, whose start was walked before its end.
    fn connect(&mut self, passage: &Passage, crossing: &Crossing) {
        let webs = self.places.exit[crossing.exit].zip(self.places.entry[crossing.entry]);
        let Some((from, to)) = webs else { return };
        let unit = self.colouring.entry[crossing.entry]
            .filter(|&it| Some(it) == self.colouring.exit[crossing.exit]);
        match unit.is_some_and(|unit| passage.runs_on(crossing, unit)) {
            true => self.graph.join(from, to),
            false => self.graph.wish(to, from, passage.cost),
        }
    }
}
