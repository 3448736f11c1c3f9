//! A whole function in SSA form.

use core::ops::Range;

use smallvec::SmallVec;

use super::records::{
    Def, Lane, Port, PortId, Recipe, Step, StepFlags, StepId, Value, ValueFlags, ValueInfo,
};
use crate::engine::analyse::cfg::{Cfg, Edge, Node};
use crate::engine::analyse::patterns::PatternFlags;
use crate::engine::collections::Lists;
use crate::engine::machine::{Constraints, FixedId};
use crate::ir::{Function, InstId, Register};
use crate::prelude::*;
use crate::tables::{BankId, Unit};

#[derive(Debug, Default)]
pub(crate) struct Ssa {
    /// Numbered node after node, each node's phis first.
    pub values: Vec<ValueInfo>,
    /// The steps of each node, numbered across the function.
    pub steps: Lists<Step>,
    pub ports: Vec<Port>,
    pub lanes: Vec<Lane>,
    /// The phis of each node.
    pub phis: Lists<Value>,
    /// For each phi, an input for each predecessor.
    pub(super) phi_inputs: Vec<Value>,
    pub nodes: Vec<NodeFacts>,
    /// The port of each of the function's virtual operands. The other entries mean nothing.
    pub port_of: Vec<PortId>,
    /// The results that the input would like in some unit, in order.
    pub preferences: Vec<(Value, Unit)>,
    /// The greatest width of a value in each bank.
    pub widest: Vec<u8>,
    /// The most lanes that a port has.
    pub max_lanes: usize,
    pub has_derivable: bool,
    /// The steps that have located ports, in order.
    pub locating: Vec<StepId>,
    /// The located ports that read nothing since their values are constants, in order, and what makes those.
    pub(super) located_constants: Vec<(PortId, InstId)>,
    /// The recipes of the values that another's instruction computes, in order.
    pub(super) borrowed_recipes: Vec<(Value, Recipe)>,
    /// The recipe that stands for the base of each step's address, in order.
    pub(super) known_bases: Vec<(StepId, Recipe)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct NodeFacts {
    /// Whatever else is live into the node has a lower number.
    pub first_value: Value,
    /// Those of the instructions that it executes.
    pub notes: PatternFlags,
    /// It simply takes over the state of its one predecessor: it has no phi, and is no hub.
    pub continues: bool,
}

impl Ssa {
    pub fn has_tuples(&self) -> bool {
        self.max_lanes > 1
    }

    #[inline]
    pub fn steps_of(&self, node: Node) -> impl DoubleEndedIterator<Item = (StepId, &Step)> {
        let range = self.steps.range(node.index());
        range.clone().map(StepId::new).zip(&self.steps.items[range])
    }

    #[inline]
    pub fn first_step(&self, node: Node) -> StepId {
        StepId::new(self.steps.range(node.index()).start)
    }

    #[inline]
    pub fn leaving_step(&self, node: Node) -> StepId {
        StepId::new(self.steps.range(node.index()).end - 1)
    }

    #[inline]
    pub fn step(&self, step: StepId) -> &Step {
        &self.steps.items[step]
    }

    #[inline]
    pub fn ports_of(&self, step: &Step) -> &[Port] {
        &self.ports[step.ports()]
    }

    /// The lanes of all the node's steps, and some undefined ones between them.
    #[inline]
    pub fn lanes_in(&self, node: Node) -> Range<usize> {
        self.step(self.first_step(node)).lanes().start
            ..self.step(self.leaving_step(node)).lanes().end
    }

    #[inline]
    pub fn values_in(&self, lanes: Range<usize>) -> impl Iterator<Item = Value> + Clone {
        self.lanes[lanes].iter().map(|lane| lane.value)
    }

    /// Whether a port is written, and has no tie but to something undefined.
    #[inline]
    pub fn starts_afresh(&self, port: &Port) -> bool {
        port.is_written() && !self.values_in(port.reads()).any(Value::is_defined)
    }

    /// What one lane of a port reads: the undefined value, if it is only written.
    #[inline]
    pub fn read(&self, port: &Port, lane: usize) -> Value {
        if port.is_read() { self.lanes[port.reads().start + lane].value } else { Value::UNDEFINED }
    }

    /// What one lane of a port writes, likewise.
    #[inline]
    pub fn written(&self, port: &Port, lane: usize) -> Value {
        if port.is_written() {
            self.lanes[port.writes().start + lane].value
        } else {
            Value::UNDEFINED
        }
    }

    /// The port of an operand, if that is a virtual register.
    #[inline]
    pub fn port_at(&self, function: &Function, inst: InstId, operand: u8) -> Option<PortId> {
        let position = function.insts[inst].operands.range().nth(operand.into())?;
        let is_virtual = matches!(function.operands[position].as_reg()?.reg, Register::Virtual(_));
        is_virtual.then(|| self.port_of[position])
    }

    /// How many bytes of a lane must be in place for `port` to read it.
    #[inline]
    pub fn bytes_needed(&self, port: &Port, lane: usize) -> u8 {
        port.bytes.max(if port.updates { self.values[self.written(port, lane)].width } else { 0 })
    }

    /// The inputs of a phi, and nothing for any other value.
    #[inline(always)]
    pub fn inputs(&self, cfg: &Cfg, value: Value) -> &[Value] {
        match &self.values[value] {
            info if info.def() == Def::Phi => {
                &self.phi_inputs[info.def as usize..][..cfg.preds(info.node).len()]
            }
            _ => &[],
        }
    }

    #[inline]
    pub fn is_phi_of(&self, value: Value, node: Node) -> bool {
        self.values[value].node == node && self.values[value].is(ValueFlags::PHI)
    }

    /// What a value that is live into the end of `edge` is called at its start.
    #[inline]
    pub fn source(&self, value: Value, edge: &Edge) -> Value {
        match &self.values[value] {
            info if !edge.carries.include(info.is_masked()) => Value::UNDEFINED,
            info if info.node == edge.to => self.phi_inputs[(info.def + edge.position) as usize],
            _ => value,
        }
    }

    /// The recipe of a value that has one.
    pub fn recipe(&self, value: Value) -> Recipe {
        let borrowed = self.borrowed_recipes.binary_search_by_key(&value, |&(it, _)| it);
        borrowed.map(|position| self.borrowed_recipes[position].1).unwrap_or_else(|_| {
            let step = &self.steps.items[self.values[value].def as usize];
            let port = &self.ports_of(step)[0];
            let lane = (value.index() - self.written(port, 0).index()) as u8;
            Recipe { inst: step.inst(), constraint: port.constraint, offset: 0, lane }
        })
    }

    pub fn known_base(&self, step: StepId) -> Recipe {
        self.known_bases[self.known_bases.partition_point(|&(it, _)| it < step)].1
    }

    /// The step that defines a derivable value. Its last port writes that, and the others read.
    #[inline]
    pub fn derivation(&self, value: Value) -> &Step {
        &self.steps.items[self.values[value].def as usize]
    }

    /// The values that a derivable value is computed from.
    #[inline]
    pub fn ingredients(&self, value: Value) -> impl Iterator<Item = Value> {
        self.values_in(self.derivation(value).reads())
    }

    /// Puts a step's lanes in order after its ports have changed, and sees whether it is plain. So
    /// far they may be anywhere in `lanes`.
    #[inline(never)]
    pub(super) fn tidy(&mut self, id: StepId, lanes: Range<usize>, constraints: &Constraints) {
        let step = &mut self.steps.items[id];
        let (ports, old) = (
            &mut self.ports[step.ports()],
            SmallVec::<[Lane; 16]>::from_slice(&self.lanes[lanes.clone()]),
        );
        let mut end = lanes.start;
        let mut relocate = |from: Range<usize>, bytes: u8| {
            for lane in from.clone() {
                self.lanes[end] = Lane { bytes, ..old[lane - lanes.start] };
                end += 1;
            }
            (end - from.len()) as u32
        };
        ports
            .iter_mut()
            .for_each(|port| port.first_read = relocate(port.reads(), port.bytes.max(1)));
        let first_write = relocate(0..0, 0) as usize;
        ports.iter_mut().for_each(|port| port.first_write = relocate(port.writes(), 0));
        self.lanes[end..lanes.end].fill(Lane::new(Value::UNDEFINED, BankId::default(), 0));
        (step.read_count, step.write_count) =
            ((first_write - lanes.start) as u16, (end - first_write) as u16);
        let is_plain = step.kind.executes()
            && step.fixed == FixedId::NONE
            && step.write_count <= 1
            && ports.iter().all(|port| {
                constraints[port.constraint].whole_bank && !port.early && !port.is_located
            });
        step.flags.set(StepFlags::PLAIN, is_plain);
    }
}
