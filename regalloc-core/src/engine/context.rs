//! The analysed function, which the deciding phases read and never change.

use super::cfg::{Cfg, Edge, EdgeId, Node};
use super::exclusive::Exclusive;
use super::frame::Frame;
use super::liveness::{Crossing, Liveness, Plane};
use super::machine::{Constraint, Fixed, Machine};
use super::patterns::Code;
use super::physical::Physical;
use super::ssa::{Port, Ssa, StepId};
use super::unit_set::UnitSet;
use crate::ir::{Function, InstId};
use crate::tables::{BankId, OpcodeInfo, Traits};
use crate::{Error, ErrorKind, Technique};

/// What is known about a function however many registers it is given.
pub(crate) struct Analysis {
    cfg: Cfg,
    exclusive: Exclusive,
    frame: Frame,
    physical: Physical,
    ssa: Ssa,
    liveness: Liveness,
}

impl Analysis {
    pub fn new(function: &Function, code: &Code, machine: &mut Machine) -> Result<Self, Error> {
        let cfg = Cfg::new(function, machine.target)?;
        let physical = Physical::new(function, code, machine, &cfg);
        let ssa = super::ssa::import(function, code, machine, &cfg, &physical)?;
        let liveness = Liveness::new(machine, &cfg, &physical, &ssa)?;
        let exclusive = match code.traits.contains(Traits::OPENS_EXCLUSIVE) {
            true => Exclusive::new(function, &cfg, &ssa),
            false => Exclusive::default(),
        };
        Ok(Self { frame: Frame::new(machine, &cfg, &ssa), exclusive, cfg, physical, ssa, liveness })
    }
}

pub(crate) struct Context<'a> {
    pub function: &'a Function,
    pub patterns: &'a Code,
    pub machine: &'a Machine,
    pub cfg: &'a Cfg,
    pub exclusive: &'a Exclusive,
    pub frame: &'a Frame,
    pub physical: &'a Physical,
    pub ssa: &'a Ssa,
    pub liveness: &'a Liveness,
}

impl<'a> Context<'a> {
    pub fn new(
        function: &'a Function,
        patterns: &'a Code,
        machine: &'a Machine,
        analysis: &'a Analysis,
    ) -> Self {
        let Analysis { cfg, exclusive, frame, physical, ssa, liveness } = analysis;
        Self { function, patterns, machine, cfg, exclusive, frame, physical, ssa, liveness }
    }

    #[inline]
    pub fn across(&self, edge: EdgeId) -> impl Iterator<Item = Crossing> + Clone {
        let to = self.cfg.edges[edge].to.index();
        self.some_across(edge, move |plane| self.liveness.live_in[(to, plane)])
    }

    /// What crosses `edge` in some of the columns that are live into its end.
    #[inline]
    pub fn some_across(
        &self,
        edge: EdgeId,
        word: impl Fn(Plane) -> u64 + Clone,
    ) -> impl Iterator<Item = Crossing> + Clone {
        let planes = self.liveness.planes(self.cfg.edges[edge].to);
        self.liveness.across((self.cfg, self.ssa), edge, planes, word)
    }

    /// The edges that may bring another state than their end has.
    pub fn edges_into_joins(&self) -> impl Iterator<Item = EdgeId> {
        let joins = self.cfg.node_ids().filter(|&node| !self.continues(node));
        joins.flat_map(|node| self.cfg.preds(node).iter().copied())
    }

    /// Whether the crossing's moves go ahead of the terminators.
    #[inline]
    pub fn is_rigid(&self, edge: EdgeId, crossing: &Crossing) -> bool {
        self.cfg.edges[edge].rigid.include(self.ssa.values[crossing.value].masked)
    }

    /// The columns whose moves for `edge` go ahead of the terminators.
    #[inline]
    pub fn rigid_columns(&self, edge: EdgeId, plane: Plane) -> u64 {
        let Edge { to, rigid, .. } = self.cfg.edges[edge];
        self.liveness.live_in[(to.index(), plane)] & self.liveness.of_banks(rigid, plane)
    }

    /// Those whose moves go on `edge` itself.
    #[inline]
    pub fn loose_columns(&self, edge: EdgeId, plane: Plane) -> u64 {
        let (Edge { to, rigid, carries, .. }, liveness) = (&self.cfg.edges[edge], self.liveness);
        let loose = liveness.of_banks(*carries, plane) & !liveness.of_banks(*rigid, plane);
        liveness.live_in[(to.index(), plane)] & loose
    }

    /// The defined values in its rigid columns.
    pub fn rigidly_across(&self, edge: EdgeId) -> impl Iterator<Item = Crossing> {
        let crossings = self.some_across(edge, move |plane| self.rigid_columns(edge, plane));
        crossings.filter(|crossing| crossing.source.is_defined())
    }

    #[inline]
    pub fn uses(&self, technique: Technique) -> bool {
        self.machine.techniques.has(technique)
    }

    #[inline]
    pub fn is_frameless(&self, node: Node) -> bool {
        self.frame.is_outside(self.cfg, node)
    }

    /// Whether a node simply takes over the state of its one predecessor.
    #[inline]
    pub fn continues(&self, node: Node) -> bool {
        self.ssa.continues[node]
    }

    pub fn is_masked(&self, bank: BankId) -> bool {
        self.machine.target.banks[bank].mask.is_some()
    }

    #[inline]
    pub fn constraint(&self, port: &Port) -> &Constraint {
        &self.machine.constraints[port.constraint]
    }

    #[inline]
    pub fn fixed(&self, step: StepId) -> &Fixed {
        &self.machine.fixed[self.ssa.step(step).fixed]
    }

    pub fn pinned_at_entry(&self, node: Node) -> &UnitSet {
        self.physical.pinned(self.physical.at_entry[node])
    }

    /// The first instruction of a step that has one.
    #[inline]
    pub fn inst(&self, step: StepId) -> InstId {
        InstId::new(self.ssa.step(step).insts.range().start)
    }

    pub fn opcode(&self, inst: InstId) -> Option<&'static OpcodeInfo> {
        self.function.insts[inst].opcode.map(|opcode| &self.machine.target.opcodes[opcode])
    }

    /// Locates an error at a step, if it has an instruction.
    pub fn error_at(&self, step: StepId, kind: ErrorKind) -> Error {
        match self.ssa.step(step).insts.is_empty() {
            true => kind.into(),
            false => kind.at(self.inst(step)),
        }
    }
}
