//! Walks the nodes in order, tracking the value of each variable, and cuts them into steps.

use super::builder::{Builder, OpenStep};
use super::form::{NodeFacts, Ssa};
use super::records::{StepId, StepKind, Value, ValueFlags, ValueInfo};
use super::simplify::Simplifier;
use super::variables::Variables;
use super::{copies, lane_runs, ports};
use crate::Error;
use crate::engine::analyse::cfg::{Cfg, Node};
use crate::engine::analyse::memo::Memo;
use crate::engine::analyse::patterns::{Kind, Pattern, PatternFlags};
use crate::engine::analyse::physical::{Environment, Physical};
use crate::engine::analyse::scan::Scanner;
use crate::engine::collections::Refill;
use crate::engine::machine::Machine;
use crate::engine::threads::Awake;
use crate::ir::{Function, InstId, Span};
use crate::prelude::*;
use crate::tables::BankId;

/// Which steps without an instruction are added, to have the lanes of tuples side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TupleSteps {
    /// One for each copy into part of a tuple.
    pub for_copies: bool,
    /// One for each run of lanes that are accessed one by one.
    pub for_runs: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Importer {
    joins: Joins,
    current: Vec<Value>,
    notable: Vec<(StepId, PatternFlags)>,
    simplifier: Simplifier,
}

/// What the variables hold on each edge, and the phis that this leads to.
#[derive(Debug, Default)]
struct Joins {
    variables: Variables,
    /// For each edge, the values of its target's merging variables.
    carried: Vec<Value>,
    carried_start: Vec<u32>,
    /// Each phi, and its variable's position among those that merge in its node.
    phis: Vec<(Value, u32)>,
}

impl Importer {
    /// Whether the last function may read a variable before it has been written.
    pub fn reads_unwritten(&self) -> bool {
        self.joins.variables.reads_unwritten
    }

    pub fn import(
        &mut self,
        (machine, memo): (&mut Machine, &mut Memo),
        (function, scan): (&Function, &Scanner),
        (cfg, physical): (&Cfg, &Physical),
        steps: TupleSteps,
        ssa: &mut Ssa,
    ) -> Result<(), Error> {
        self.joins.start(cfg, scan)?;
        self.current.refill(scan.mentions.variable_count(), Value::UNDEFINED);
        self.notable.clear();
        let runs = match steps.for_runs {
            true => lane_runs::find(function, scan, &memo.patterns.table, cfg),
            false => Vec::new(),
        };
        let mut out = Builder {
            env: Environment { function, patterns: &scan.patterns, clobbers: &memo.clobbers },
            machine,
            points: &mut memo.points,
            physical,
            mentions: &scan.mentions,
            ssa: emptied(core::mem::take(ssa), function),
            current: &mut self.current,
            notable: &mut self.notable,
            node: Cfg::ROOT,
            awake: Awake::Never,
            gathers: steps.for_copies,
            before: &[],
            open: OpenStep::default(),
        };
        for node in cfg.node_ids() {
            let (insts, first_value) =
                (cfg.nodes[node].insts.range(), Value::new(out.ssa.values.len()));
            (out.node, out.before) = (node, &physical.before[..insts.end]);
            out.awake = cfg.nodes[node].awake;
            self.joins.enter(cfg, &mut out);
            let notes = add_steps(&mut out, insts, &memo.patterns.table, &runs)?;
            out.ssa.nodes.push(NodeFacts { first_value, notes, continues: false });
            self.joins.leave(cfg, &out);
        }
        *ssa = out.ssa;
        self.joins.add_inputs(cfg, ssa);
        let phis = self.joins.phis.iter().map(|&(phi, _)| phi);
        self.simplifier.simplify((function, machine, cfg), ssa, phis, &self.notable);
        Ok(())
    }
}

fn emptied(mut ssa: Ssa, function: &Function) -> Ssa {
    ssa.values.refill(1, ValueInfo::new(Cfg::ROOT, 0, BankId::default(), ValueFlags::empty()));
    ssa.steps.reset(0);
    ssa.ports.clear();
    ssa.lanes.clear();
    ssa.nodes.clear();
    ssa.preferences.clear();
    ssa.locating.clear();
    ssa.located_constants.clear();
    ssa.borrowed_recipes.clear();
    ssa.port_of.resize(function.operands.len().max(ssa.port_of.len()), Default::default());
    Ssa { max_lanes: 1, ..ssa }
}

/// Returns the notes of the instructions that are executed.
#[inline(always)]
fn add_steps(
    out: &mut Builder,
    insts: core::ops::Range<usize>,
    table: &[Pattern],
    runs: &[lane_runs::Run],
) -> Result<PatternFlags, Error> {
    let (mut notes, end) = (PatternFlags::empty(), insts.end);
    let mut runs = if runs.is_empty() { runs } else { lane_runs::within(runs, &insts) };
    for (id, &pattern) in insts.clone().map(InstId::new).zip(&out.env.patterns[insts]) {
        lane_runs::add_steps(out, &mut runs, id.index());
        let pattern = &table[pattern];
        if pattern.kind != Kind::Execute && copies::absorb(out, id, pattern) {
            continue;
        }
        let kind = if pattern.notes.contains(PatternFlags::LEAVES) {
            StepKind::Leave
        } else {
            StepKind::Execute
        };
        let follows =
            out.add_to_step(kind, id, pattern.notes.contains(PatternFlags::CONTINUES_STEP));
        out.open.notes |= pattern.notes;
        notes |= pattern.notes;
        if !pattern.accesses.is_empty() {
            out.ssa.max_lanes = out.ssa.max_lanes.max(pattern.max_lanes);
            if follows
                || !pattern.notes.contains(PatternFlags::REGULAR)
                || !out.add_regular(id, pattern)
            {
                ports::add(out, id, pattern)?;
            }
            out.check_size(id)?;
        }
    }
    lane_runs::add_steps(out, &mut runs, end);
    if out.open.kind != Some(StepKind::Leave) {
        out.start_step(StepKind::Leave, Span::new(end, end));
    }
    out.close_step();
    out.ssa.steps.close();
    Ok(notes)
}

/// Whether a node's variables are just as the node before it left them.
#[inline]
fn falls_into(cfg: &Cfg, node: Node) -> bool {
    let &[(from, _)] = cfg.sources(node) else { return false };
    from.index() + 1 == node.index() && !cfg.nodes[from].is_hub
}

impl Joins {
    fn start(&mut self, cfg: &Cfg, scan: &Scanner) -> Result<(), Error> {
        self.carried.clear();
        self.carried_start.refill(cfg.edges.len(), 0);
        self.phis.clear();
        self.variables.analyse(cfg, &scan.mentions)
    }

    /// Gives each merging variable the value that all predecessors agree on, or else a phi.
    #[inline]
    fn enter(&mut self, cfg: &Cfg, out: &mut Builder) {
        let (node, merging) = (out.node, self.variables.merging.of(out.node.index()));
        let Some((&first, others)) = cfg.preds(node).split_first() else { return };
        if merging.is_empty() || falls_into(cfg, node) {
            return;
        }
        let (info, from) = (&cfg.nodes[node], cfg.edges[first].from);
        // A hub's phi may be written ahead of a predecessor's other exits. Renaming it behind the
        // hub keeps its last value from being live there.
        let renames = cfg.nodes[from].is_hub && info.awake != Awake::Never;
        // What comes back along a loop with one entry differs only if the loop writes it.
        let may_return_changed = |it| {
            cfg.is_irreducible || self.variables.may_be_written_in(it, node..=info.last_in_loop)
        };
        let others = &others[..cfg.sources(node)[1..].partition_point(|&(from, _)| from < node)];
        let brought = &self.carried[self.carried_start[first] as usize..];
        for ((position, &variable), &(mut value)) in (0..).zip(merging).zip(brought) {
            let differs =
                |&edge: &_| self.carried[(self.carried_start[edge] + position) as usize] != value;
            if info.is_header && may_return_changed(variable)
                || renames && out.ssa.is_phi_of(value, from)
                || others.iter().any(differs)
            {
                value = new_phi(out, variable);
                self.phis.push((value, position));
            }
            out.current[variable as usize] = value;
        }
    }

    #[inline]
    fn leave(&mut self, cfg: &Cfg, out: &Builder) {
        for (edge, info) in cfg.succs(out.node).zip(cfg.edges_from(out.node)) {
            let merging = self.variables.merging.of(info.to.index());
            if !merging.is_empty() && !falls_into(cfg, info.to) {
                self.carried_start[edge] = self.carried.len() as u32;
                self.carried.extend(merging.iter().map(|&it| out.current[it as usize]));
            }
        }
    }

    /// Fills in the phis' inputs, now that back edges are known too.
    fn add_inputs(&self, cfg: &Cfg, ssa: &mut Ssa) {
        ssa.phi_inputs.clear();
        for &(phi, position) in &self.phis {
            let info = &mut ssa.values[phi];
            info.def = ssa.phi_inputs.len() as u32;
            let edges = cfg.preds(info.node).iter().zip(cfg.sources(info.node));
            ssa.phi_inputs.extend(edges.map(|(&edge, &(_, carries))| {
                match carries.include(info.is_masked()) {
                    true => self.carried[(self.carried_start[edge] + position) as usize],
                    false => phi,
                }
            }));
        }
    }
}

fn new_phi(out: &mut Builder, variable: u32) -> Value {
    let class = out.env.function.vregs[out.mentions.owner(variable)].class;
    let (bank, mut flags) = (out.machine.shapes[class].bank, ValueFlags::PHI);
    flags.set(ValueFlags::MASKED, out.machine.is_masked(bank));
    out.ssa.values.push(ValueInfo::new(out.node, 0, bank, flags));
    Value::new(out.ssa.values.len() - 1)
}
