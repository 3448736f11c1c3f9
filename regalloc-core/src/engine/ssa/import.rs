//! Walks the nodes in order, tracking the value of each variable, and cuts them into steps.

use super::variables::Variables;
use super::{Def, Port, Ssa, Step, StepId, StepKind, Value, ValueInfo, simplify};
use crate::Error;
use crate::engine::cfg::{Awake, Cfg, Node};
use crate::engine::lists::Lists;
use crate::engine::machine::{FixedId, FixedUnits, Machine, Shape};
use crate::engine::physical::{Physical, Point};
use crate::ir::{Flags, Function, InstId, Operand, Register, Span};
use crate::prelude::*;
use crate::tables::Traits;

pub(crate) fn import(
    function: &Function,
    machine: &mut Machine,
    cfg: &Cfg,
    physical: &Physical,
) -> Result<Ssa, Error> {
    let variables = Variables::new(function, machine.target, cfg);
    let mut importer = Importer::new(function, machine, cfg, physical, &variables);
    for node in cfg.node_ids() {
        importer.enter(node);
        importer.instructions()?;
        importer.leave();
    }
    let mut ssa = importer.finish();
    simplify::simplify((function, machine, cfg), &mut ssa);
    arrange_lanes(machine, &mut ssa);
    ssa.widest = vec![0; machine.target.banks.len()];
    for value in &ssa.values[1..] {
        ssa.widest[value.bank] = ssa.widest[value.bank].max(value.width);
    }
    ssa.has_preferences = function.vregs.iter().any(|vreg| vreg.preferred.is_some());
    ssa.max_lanes = ssa.ports.iter().map(Port::lane_count).fold(1, usize::max);
    Ok(ssa)
}

/// Puts each step's reads side by side, and then its writes.
fn arrange_lanes(machine: &Machine, ssa: &mut Ssa) {
    let mut lanes = Vec::with_capacity(ssa.lanes.len());
    for step in &mut ssa.steps.items {
        let (ports, start) = (&mut ssa.ports[step.ports.range()], lanes.len());
        for port in ports.iter_mut() {
            port.reads = Span::append(&mut lanes, ssa.lanes[port.reads.range()].iter().copied());
        }
        step.reads = Span::new(start, lanes.len());
        for port in ports.iter_mut() {
            port.writes = Span::append(&mut lanes, ssa.lanes[port.writes.range()].iter().copied());
        }
        step.writes = Span::new(step.reads.range().end, lanes.len());
        let reads = &lanes[step.reads.range()];
        step.is_plain = matches!(step.kind, StepKind::Execute | StepKind::Leave)
            && step.fixed == FixedId::NONE
            && step.writes.len() <= 1
            && ports.iter().all(|it| machine.constraints[it.constraint].whole_bank && !it.early)
            && reads
                .iter()
                .enumerate()
                .all(|(at, it)| it.is_defined() && !reads[..at].contains(it));
    }
    ssa.lanes = lanes;
}

pub(super) struct Importer<'a> {
    pub function: &'a Function,
    pub machine: &'a mut Machine,
    pub physical: &'a Physical,
    pub variables: &'a Variables<'a>,
    cfg: &'a Cfg,
    pub ssa: Ssa,
    /// The value of each variable at the point reached.
    pub current: Vec<Value>,
    pub node: Node,
    /// Where its instructions end.
    node_end: usize,
    /// The step being built, which later instructions may still join.
    pub open: Option<Step>,
    /// For each edge, the values of its target's merging variables.
    carried: Vec<Value>,
    carried_start: Vec<usize>,
    /// Each phi, and its variable's position among those that merge in its node.
    phis: Vec<(Value, usize)>,
}

impl<'a> Importer<'a> {
    fn new(
        function: &'a Function,
        machine: &'a mut Machine,
        cfg: &'a Cfg,
        physical: &'a Physical,
        variables: &'a Variables<'a>,
    ) -> Self {
        let mut carried = Vec::new();
        let carried_start = (cfg.edges.iter())
            .map(|edge| {
                let start = carried.len();
                carried
                    .resize(start + variables.merging.of(edge.to.index()).len(), Value::UNDEFINED);
                start
            })
            .collect();
        let mut ssa = Ssa {
            values: Vec::with_capacity(function.insts.len() + variables.owner.len()),
            steps: Lists::with_capacity(cfg.nodes.len(), function.insts.len() + cfg.nodes.len()),
            ports: Vec::with_capacity(function.operands.len()),
            lanes: Vec::with_capacity(function.operands.len() + variables.owner.len()),
            port_of: vec![Default::default(); function.operands.len()],
            ..Ssa::default()
        };
        ssa.values.push(ValueInfo::default());
        Self {
            function,
            machine,
            physical,
            variables,
            cfg,
            ssa,
            current: vec![Value::UNDEFINED; variables.owner.len()],
            node: Cfg::ROOT,
            node_end: 0,
            open: None,
            carried,
            carried_start,
            phis: Vec::new(),
        }
    }

    /// Gives each merging variable the value that all predecessors agree on, or else a phi.
    fn enter(&mut self, node: Node) {
        self.node = node;
        let preds = self.cfg.preds(node);
        // A hub's phi may be written ahead of a predecessor's other exits. Renaming it behind the
        // hub keeps its last value from being live there.
        let behind_hub = preds.iter().any(|&edge| self.cfg.nodes[self.cfg.edges[edge].from].is_hub);
        let needs_phis = behind_hub && self.cfg.nodes[node].awake != Awake::Never
            || self.cfg.nodes[node].is_header;
        for (position, &variable) in self.variables.merging.of(node.index()).iter().enumerate() {
            let mut inputs = preds.iter().map(|&e| self.carried[self.carried_start[e] + position]);
            let first = inputs.next().unwrap_or(Value::UNDEFINED);
            self.current[variable as usize] = if needs_phis || inputs.any(|input| input != first) {
                let phi = self.new_value(variable as usize, Def::Phi(0));
                self.phis.push((phi, position));
                phi
            } else {
                first
            };
        }
    }

    fn instructions(&mut self) -> Result<(), Error> {
        let block = self.cfg.nodes[self.node].block;
        let insts = block.map_or(0..0, |block| self.function.blocks[block].insts.range());
        self.node_end = insts.end;
        let mut in_whole_wave = false;
        for id in insts.clone().map(InstId::new) {
            let inst = &self.function.insts[id];
            if inst.traits.contains(Traits::DEBUG) || !in_whole_wave && self.absorb_copy(id) {
                continue;
            }
            let kind = if inst.is_terminator() { StepKind::Leave } else { StepKind::Execute };
            if !((in_whole_wave || kind == StepKind::Leave) && self.continues(kind, id)) {
                self.start_step(kind, id.index());
            }
            in_whole_wave |= inst.traits.contains(Traits::WHOLE_WAVE_BEGIN);
            in_whole_wave &= !inst.traits.contains(Traits::WHOLE_WAVE_END);
            self.add_ports(id)?;
        }
        if !self.open.is_some_and(|step| step.kind == StepKind::Leave) {
            self.start_step(StepKind::Leave, insts.end);
            self.open_step().insts = Span::new(insts.end, insts.end);
        }
        self.close_step();
        Ok(())
    }

    fn leave(&mut self) {
        self.ssa.steps.close();
        for edge in self.cfg.succs(self.node) {
            let merging = self.variables.merging.of(self.cfg.edges[edge].to.index());
            for (carried, &variable) in
                self.carried[self.carried_start[edge]..].iter_mut().zip(merging)
            {
                *carried = self.current[variable as usize];
            }
        }
    }

    /// Fills in the phis' inputs, now that back edges are known too.
    fn finish(mut self) -> Ssa {
        for &(phi, position) in &self.phis {
            let info = &mut self.ssa.values[phi];
            info.def = Def::Phi(self.ssa.phi_inputs.len() as u32);
            for &edge in self.cfg.preds(info.node) {
                let flows = self.cfg.edges[edge].carries.include(info.masked);
                self.ssa.phi_inputs.push(if flows {
                    self.carried[self.carried_start[edge] + position]
                } else {
                    phi
                });
            }
        }
        self.ssa
    }

    pub fn new_value(&mut self, variable: usize, def: Def) -> Value {
        let target = self.machine.target;
        let owner = self.variables.owner[variable];
        let vreg = &self.function.vregs[owner];
        let bank = Shape::of_operand(target, vreg.class, None).bank;
        let preferred = vreg.preferred.and_then(|reg| {
            target.regs[reg].units().nth(variable - self.variables.all_of(owner).start)
        });
        let masked = target.banks[bank].mask.is_some();
        let info =
            ValueInfo { bank, masked, node: self.node, def, preferred, ..ValueInfo::default() };
        self.ssa.values.push(info);
        Value::new(self.ssa.values.len() - 1)
    }

    pub fn open_step(&mut self) -> &mut Step {
        self.open.as_mut().expect("a step has been started")
    }

    pub fn open_step_id(&self) -> StepId {
        StepId::new(self.ssa.steps.items.len())
    }

    /// Extends the open step to `inst` if it is of this kind.
    pub fn continues(&mut self, kind: StepKind, inst: InstId) -> bool {
        let Some(step) = self.open.as_mut().filter(|step| step.kind == kind) else { return false };
        step.insts = Span::new(step.insts.range().start, inst.index() + 1);
        true
    }

    pub fn start_step(&mut self, kind: StepKind, inst: usize) {
        self.close_step();
        let ports = self.ssa.ports.len();
        self.open = Some(Step {
            kind,
            insts: Span::new(inst, inst + 1),
            ports: Span::new(ports, ports),
            reads: Span::default(),
            writes: Span::default(),
            fixed: FixedId::NONE,
            is_plain: false,
            flags_live: false,
            is_call: false,
            is_extended: false,
            is_recomputed: false,
            known_base: Value::UNDEFINED,
        });
    }

    fn close_step(&mut self) {
        let Some(mut step) = self.open.take() else { return };
        step.ports = Span::new(step.ports.range().start, self.ssa.ports.len());
        let insts = step.insts.range();
        let (before, after) = (self.point_before(insts.start), self.point_before(insts.end));
        step.flags_live = before.flags_live;
        let executes = matches!(step.kind, StepKind::Execute | StepKind::Leave);
        if before.has_pinned() || after.has_pinned() || (executes && self.writes_physical(&step)) {
            let mut units = FixedUnits {
                closed_before: *self.physical.pinned(before),
                closed_after: *self.physical.pinned(after),
                ..FixedUnits::default()
            };
            for inst in insts.clone().filter(|_| executes) {
                step.is_call |= self.add_writes(&mut units, inst, inst + 1 < insts.end);
            }
            step.fixed = self.machine.intern_fixed(units);
        }
        self.ssa.steps.push(step);
    }

    /// What is live ahead of the instruction at `position`, or at the end of the node.
    #[inline]
    pub fn point_before(&self, position: usize) -> Point {
        if position < self.node_end {
            self.physical.before[position]
        } else {
            self.physical.at_exit[self.node]
        }
    }

    #[inline]
    fn writes_physical(&self, step: &Step) -> bool {
        self.physical.overwrites[step.insts.range()].contains(&true)
    }

    /// Notes the physical registers that an instruction writes. Returns whether it has a mask.
    fn add_writes(&self, units: &mut FixedUnits, inst: usize, more_follow: bool) -> bool {
        let allocatable = &self.machine.registers.allocatable;
        let is_unknown = self.function.insts[inst].opcode.is_none();
        let mut has_mask = false;
        for operand in self.function.operands_of(InstId::new(inst)) {
            match *operand {
                Operand::Mask(mask) => {
                    let effect = &self.physical.masks[mask];
                    units.written |= effect.clobbered;
                    units.truncated |= effect.truncated;
                    units.kept_bytes = effect.kept_bytes;
                    has_mask = true;
                }
                Operand::Reg(def) if def.is_def() => {
                    let Register::Physical(reg) = def.reg else { continue };
                    let written = || self.machine.target.regs[reg].units();
                    units.written.extend(written().filter(|&unit| allocatable.contains(unit)));
                    if is_unknown || def.flags.contains(Flags::EARLY_CLOBBER) {
                        units.closed_before.extend(written());
                    }
                }
                _ => {}
            }
        }
        units.closed_after |= units.written;
        if more_follow {
            units.closed_before |= units.written;
            units.closed_after |= *self.physical.pinned(self.physical.before[inst + 1]);
        }
        has_mask
    }
}
