//! Walks the nodes in order, tracking the value of each variable, and cuts them into steps.

use super::variables::Variables;
use super::{Def, Ssa, Step, StepId, StepKind, Value, ValueInfo, simplify};
use crate::Error;
use crate::engine::cfg::{Awake, Cfg, Node};
use crate::engine::lists::Lists;
use crate::engine::machine::{FixedId, Machine};
use crate::engine::patterns::{Code, Kind, Notes, Pattern};
use crate::engine::physical::{Physical, Point};
use crate::engine::validate::every_use_is_defined;
use crate::ir::{Function, InstId, Span, VReg};
use crate::prelude::*;

pub(crate) fn import(
    function: &Function,
    code: &Code,
    machine: &mut Machine,
    cfg: &Cfg,
    physical: &Physical,
) -> Result<Ssa, Error> {
    let variables = Variables::new(function, code, machine, cfg)?;
    if variables.reads_unwritten {
        every_use_is_defined(function)?;
    }
    let mut importer = Importer::new((function, code), machine, cfg, physical, &variables);
    for node in cfg.node_ids() {
        importer.enter(node);
        importer.instructions()?;
        importer.leave();
    }
    let (mut ssa, phis) = importer.finish();
    simplify::simplify((function, machine, cfg), &mut ssa, phis);
    Ok(ssa)
}

pub(super) struct Importer<'a> {
    pub function: &'a Function,
    code: &'a Code,
    pub machine: &'a mut Machine,
    pub physical: &'a Physical,
    pub variables: &'a Variables,
    cfg: &'a Cfg,
    pub ssa: Ssa,
    /// The value of each variable at the point reached.
    pub current: Vec<Value>,
    pub node: Node,
    /// Where its instructions end.
    node_end: usize,
    pub open: OpenStep,
    /// For each edge, the values of its target's merging variables.
    carried: Vec<Value>,
    carried_start: Vec<u32>,
    /// Each phi, and its variable's position among those that merge in its node.
    phis: Vec<(Value, u32)>,
}

/// The step being built, which later instructions may still join.
#[derive(Default)]
pub(super) struct OpenStep {
    /// `None` between steps.
    pub kind: Option<StepKind>,
    pub insts: Span,
    pub first_port: usize,
    first_lane: usize,
    first_value: usize,
    /// Those of the instructions that it executes.
    pub notes: Notes,
    /// A bit for the undefined value and for each that it reads, by the low bits of their numbers.
    pub read_filter: u64,
    /// Its lanes may be out of order, or it may not be as plain as its notes say.
    pub is_untidy: bool,
}

impl<'a> Importer<'a> {
    fn new(
        (function, code): (&'a Function, &'a Code),
        machine: &'a mut Machine,
        cfg: &'a Cfg,
        physical: &'a Physical,
        variables: &'a Variables,
    ) -> Self {
        let (steps, merging) =
            (function.insts.len() + cfg.nodes.len(), variables.merging.items.len());
        let mut ssa = Ssa {
            values: Vec::with_capacity(function.insts.len() + variables.count()),
            steps: Lists::with_capacity(cfg.nodes.len(), steps),
            ports: Vec::with_capacity(function.operands.len()),
            lanes: Vec::with_capacity(function.operands.len() + variables.count()),
            port_of: vec![Default::default(); function.operands.len()],
            step_notes: Vec::with_capacity(steps),
            node_notes: vec![Notes::empty(); cfg.nodes.len()],
            has_preferences: function.vregs.iter().any(|vreg| vreg.preferred.is_some()),
            max_lanes: 1,
            ..Ssa::default()
        };
        ssa.values.push(ValueInfo::default());
        Self {
            function,
            code,
            machine,
            physical,
            variables,
            cfg,
            ssa,
            current: vec![Value::UNDEFINED; variables.count()],
            node: Cfg::ROOT,
            node_end: 0,
            open: OpenStep::default(),
            carried: Vec::with_capacity(2 * merging),
            carried_start: vec![0; cfg.edges.len()],
            phis: Vec::with_capacity(merging / 2),
        }
    }

    /// Whether a node's variables are just as the node before it left them.
    #[inline]
    fn falls_into(&self, node: Node) -> bool {
        let &[edge] = self.cfg.preds(node) else { return false };
        let from = self.cfg.edges[edge].from;
        from.index() + 1 == node.index() && !self.cfg.nodes[from].is_hub
    }

    /// Gives each merging variable the value that all predecessors agree on, or else a phi.
    fn enter(&mut self, node: Node) {
        self.node = node;
        let (cfg, merging) = (self.cfg, self.variables.merging.of(node.index()));
        let Some((&first, others)) = cfg.preds(node).split_first() else { return };
        if merging.is_empty() || self.falls_into(node) {
            return;
        }
        let (info, from) = (&cfg.nodes[node], cfg.edges[first].from);
        // A hub's phi may be written ahead of a predecessor's other exits. Renaming it behind the
        // hub keeps its last value from being live there.
        let renames = cfg.nodes[from].is_hub && info.awake != Awake::Never;
        // What comes back along a loop with one entry differs only if the loop writes it.
        let (variables, body) = (self.variables, node..=info.last_in_loop);
        let may_return_changed =
            |it| cfg.is_irreducible() || variables.may_be_written_in(it, body.clone());
        let others = &others[..others.partition_point(|&edge| cfg.edges[edge].from < node)];
        for (position, &it) in (0..).zip(merging) {
            let input = |edge| self.carried[(self.carried_start[edge] + position) as usize];
            let value = input(first);
            let merges = info.is_header && may_return_changed(it)
                || renames && self.ssa.is_phi_of(value, from)
                || others.iter().any(|&edge| input(edge) != value);
            self.current[it as usize] = if merges { self.new_phi(it, position) } else { value };
        }
    }

    fn new_phi(&mut self, variable: u32, position: u32) -> Value {
        let owner = self.variables.owner(variable);
        let bank = self.machine.shapes[self.function.vregs[owner].class].bank;
        let masked = self.machine.target.banks[bank].mask.is_some();
        let info = ValueInfo { bank, masked, def: Def::Phi(0), ..ValueInfo::default() };
        let phi = self.new_value(owner, variable as usize, info);
        self.phis.push((phi, position));
        phi
    }

    fn instructions(&mut self) -> Result<(), Error> {
        let (code, insts) = (self.code, self.cfg.nodes[self.node].insts);
        self.node_end = insts.range().end;
        for (id, pattern) in code.of(insts) {
            if pattern.kind == Kind::Execute || !self.absorb_copy(id, pattern) {
                self.execute(id, pattern)?;
            }
        }
        if self.open.kind != Some(StepKind::Leave) {
            self.start_step(StepKind::Leave, Span::new(self.node_end, self.node_end));
        }
        self.close_step();
        Ok(())
    }

    #[inline]
    fn execute(&mut self, id: InstId, pattern: &Pattern) -> Result<(), Error> {
        let leaves = pattern.notes.contains(Notes::LEAVES);
        let kind = if leaves { StepKind::Leave } else { StepKind::Execute };
        self.add_to_step(kind, id, pattern.notes.contains(Notes::JOINS));
        self.open.notes |= pattern.notes;
        self.ssa.max_lanes = self.ssa.max_lanes.max(pattern.max_lanes);
        self.add_ports(id, pattern)
    }

    fn leave(&mut self) {
        self.ssa.steps.close();
        for edge in self.cfg.succs(self.node) {
            let to = self.cfg.edges[edge].to;
            if !self.falls_into(to) {
                self.carried_start[edge] = self.carried.len() as u32;
                let merging = self.variables.merging.of(to.index()).iter();
                self.carried.extend(merging.map(|&it| self.current[it as usize]));
            }
        }
    }

    /// Fills in the phis' inputs, now that back edges are known too. Returns the phis as well.
    fn finish(mut self) -> (Ssa, Vec<Value>) {
        self.ssa.phi_inputs.reserve(3 * self.phis.len());
        for &(phi, position) in &self.phis {
            let info = &mut self.ssa.values[phi];
            info.def = Def::Phi(self.ssa.phi_inputs.len() as u32);
            let inputs = self.cfg.preds(info.node).iter().map(|&edge| {
                match self.cfg.edges[edge].carries.include(info.masked) {
                    true => self.carried[(self.carried_start[edge] + position) as usize],
                    false => phi,
                }
            });
            self.ssa.phi_inputs.extend(inputs);
        }
        (self.ssa, self.phis.iter().map(|&(phi, _)| phi).collect())
    }

    /// Completes `info` with what the node and the variable say.
    #[inline]
    pub fn new_value(&mut self, owner: VReg, variable: usize, info: ValueInfo) -> Value {
        let preferred = self.function.vregs[owner].preferred.and_then(|reg| {
            self.machine.target.regs[reg].units().nth(variable - self.variables.first_of(owner))
        });
        self.ssa.values.push(ValueInfo { node: self.node, preferred, ..info });
        Value::new(self.ssa.values.len() - 1)
    }

    #[inline]
    pub fn open_step_id(&self) -> StepId {
        StepId::new(self.ssa.steps.items.len())
    }

    /// Extends the open step to `inst` if it may join and the step is of this kind, or starts one.
    #[inline]
    pub fn add_to_step(&mut self, kind: StepKind, inst: InstId, may_join: bool) {
        if may_join && self.open.kind == Some(kind) {
            self.open.insts = Span::new(self.open.insts.range().start, inst.index() + 1);
        } else {
            self.start_step(kind, Span::new(inst.index(), inst.index() + 1));
        }
    }

    #[inline]
    fn start_step(&mut self, kind: StepKind, insts: Span) {
        self.close_step();
        self.open = OpenStep {
            kind: Some(kind),
            insts,
            first_port: self.ssa.ports.len(),
            first_lane: self.ssa.lanes.len(),
            first_value: self.ssa.values.len(),
            notes: Notes::empty(),
            read_filter: 1 << Value::UNDEFINED.index(),
            is_untidy: false,
        };
    }

    fn close_step(&mut self) {
        let Some(kind) = self.open.kind.take() else { return };
        let OpenStep { insts, first_port, first_lane, first_value, notes, .. } = self.open;
        let points = [insts.range().start, insts.range().end].map(|it| self.point_before(it));
        let mut fixed = FixedId::NONE;
        if points[0].has_pinned() | points[1].has_pinned() | notes.contains(Notes::OVERWRITES) {
            let executed = if kind.executes() { insts.range() } else { 0..0 };
            fixed = self.physical.fixed((self.function, self.code), self.machine, executed, points);
        }
        let (id, ssa) = (self.open_step_id(), &mut self.ssa);
        let first_write = ssa.lanes.len() - (ssa.values.len() - first_value);
        ssa.steps.push(Step {
            kind,
            insts,
            ports: Span::new(first_port, ssa.ports.len()),
            reads: Span::new(first_lane, first_write),
            writes: Span::new(first_write, ssa.lanes.len()),
            fixed,
            is_plain: kind.executes()
                & (fixed == FixedId::NONE)
                & !notes.contains(Notes::DEMANDING),
            flags_live: points[0].flags_live,
            is_call: notes.contains(Notes::HAS_MASK),
            is_extended: false,
            is_recomputed: false,
            known_base: Value::UNDEFINED,
        });
        ssa.step_notes.push(notes);
        ssa.node_notes[self.node] |= notes;
        if self.open.is_untidy {
            ssa.tidy(id, &self.machine.constraints);
        }
    }

    /// What is live ahead of the instruction at `position`, or at the end of the node.
    #[inline]
    pub fn point_before(&self, position: usize) -> Point {
        let before = &self.physical.before[..self.node_end];
        *before.get(position).unwrap_or(&self.physical.at_exit[self.node])
    }
}
