//! The function as the allocator thinks of it: values in SSA form, read and written by steps.
//!
//! A *value* is one lane of one definition. Copies within a bank disappear, since both names stand
//! for the same value. A *step* is what no code can be inserted into: an instruction, the
//! terminators of a block, or a run of copies to or from physical registers. It needs a register,
//! or a run of them, at each of its *ports*. A use and the def tied to it are one port.
//!
//! ```text
//!     %0 = COPY $rdi                 receive   v1 from rdi, v2 from rsi
//!     %1 = COPY $rsi
//!     %2 = COPY %0                   (nothing)
//!     %2 = ADD64rr %2, %1            execute   v1 -> v3, v2
//!     $rax = COPY %2                 deliver   v3 to rax
//!     RET 0, $rax                    leave
//! ```

mod addresses;
mod copies;
mod extensions;
mod flows;
mod import;
mod ports;
mod recipes;
mod simplify;
mod tidy;
mod variables;

pub(crate) use import::import;
pub(crate) use recipes::MAX_INGREDIENTS;

use core::ops::Range;

use super::cfg::{Cfg, Edge, Node};
use super::lists::Lists;
use super::machine::{ConstraintId, FixedId};
use super::patterns::Notes;
use crate::entity::entity;
use crate::ir::{InstId, Span};
use crate::prelude::*;
use crate::tables::{BankId, Unit};

entity! {
    pub(crate) struct Value(u32);
}
entity! {
    pub(crate) struct StepId(u32);
}
entity! {
    pub(crate) struct PortId(u32);
}

impl StepId {
    pub fn next(self) -> Self {
        Self::new(self.index() + 1)
    }
}

impl Value {
    /// Stands for every undefined lane. It is never live, stored, reloaded or moved.
    pub const UNDEFINED: Self = Self::new(0);

    #[inline]
    pub fn is_defined(self) -> bool {
        self != Self::UNDEFINED
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ValueInfo {
    pub bank: BankId,
    /// Its bank is under an execution mask.
    pub masked: bool,
    /// The most bytes that are read of it through any phi or update: what a move must carry.
    pub width: u8,
    pub node: Node,
    pub def: Def,
    /// How to compute it again anywhere, in any register of its bank.
    pub recipe: Option<Recipe>,
    /// Its def can be repeated wherever the values that it read are in registers.
    pub is_derivable: bool,
    pub preferred: Option<Unit>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Def {
    #[default]
    Nowhere,
    /// Its inputs start at this position of `phi_inputs`, one for each predecessor.
    Phi(u32),
    Step(StepId),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Recipe {
    pub inst: InstId,
    pub constraint: ConstraintId,
    /// What to add to the address that the instruction takes.
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepKind {
    /// One instruction, or a stretch of whole-wave code.
    Execute,
    /// Copies from physical registers. Its moves are all of its code.
    Receive,
    /// Copies to physical registers. Its moves are all of its code.
    Deliver,
    /// The terminators, if any. Every node ends in one.
    Leave,
}

impl StepKind {
    /// Whether the step's instructions are kept.
    #[inline]
    pub fn executes(self) -> bool {
        matches!(self, Self::Execute | Self::Leave)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub kind: StepKind,
    pub insts: Span,
    pub ports: Span,
    /// What its ports read, in `lanes` and in their order.
    pub reads: Span,
    /// What its ports write.
    pub writes: Span,
    pub fixed: FixedId,
    /// It executes or leaves, with nothing fixed and at most one result. Each port is one lane that
    /// may go anywhere in its bank and is not early. The values that it reads are defined and differ.
    pub is_plain: bool,
    /// Code inserted ahead of it must spare the condition flags.
    pub flags_live: bool,
    /// It has a call mask.
    pub is_call: bool,
    /// Its instruction takes its opcode's extended form.
    pub is_extended: bool,
    /// The recipe of its result takes the place of its instruction.
    pub is_recomputed: bool,
    /// If defined, the base of its instruction's address, whose recipe takes the operand's place.
    pub known_base: Value,
}

impl Step {
    #[inline]
    pub fn is_single_instruction(&self) -> bool {
        self.kind == StepKind::Execute && self.insts.len() == 1
    }

    #[inline]
    pub fn sole_instruction(&self) -> Option<InstId> {
        self.is_single_instruction().then(|| InstId::new(self.insts.range().start))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Port {
    pub constraint: ConstraintId,
    pub bank: BankId,
    /// The values that it reads, in `lanes`. Empty for a plain def.
    pub reads: Span,
    /// The values that it writes. Empty for a plain use.
    pub writes: Span,
    /// How many bytes of each lane it reads.
    pub bytes: u8,
    /// It writes only part of the lane, so what it reads shows through in the result.
    pub updates: bool,
    /// It is written while the other ports are still being read.
    pub early: bool,
    /// The physical register that a received value comes from.
    pub source: Option<Unit>,
    /// The position of the use, if there is exactly one, so that a slot might take its place.
    pub sole_use: Option<u8>,
}

impl Port {
    #[inline]
    pub fn lane_count(&self) -> usize {
        self.reads.len().max(self.writes.len())
    }

    #[inline]
    pub fn is_read(&self) -> bool {
        !self.reads.is_empty()
    }

    #[inline]
    pub fn is_written(&self) -> bool {
        !self.writes.is_empty()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Ssa {
    pub values: Vec<ValueInfo>,
    /// The steps of each node, numbered across the function.
    pub steps: Lists<Step>,
    /// The ports of each step: those that read, then those that only write.
    pub ports: Vec<Port>,
    pub lanes: Vec<Value>,
    /// The phis of each node.
    pub phis: Lists<Value>,
    pub phi_inputs: Vec<Value>,
    /// For each node, whether it has one predecessor and no phi, and is no hub.
    pub continues: Vec<bool>,
    /// The port of each of the function's virtual operands.
    pub port_of: Vec<PortId>,
    /// The operands that name only part of their port: their own constraint, and their first lane.
    pub parts: FxHashMap<usize, (ConstraintId, usize)>,
    /// The greatest width of a value in each bank.
    pub widest: Vec<u8>,
    /// The most lanes that a port has.
    pub max_lanes: usize,
    pub has_derivable: bool,
    /// Some value has a preferred unit.
    pub has_preferences: bool,
    /// Those of the instructions that each step executes.
    step_notes: Vec<Notes>,
    node_notes: Vec<Notes>,
}

impl Ssa {
    /// Whether it has a call that returns to it.
    #[inline]
    pub fn calls(&self, node: Node) -> bool {
        self.node_notes[node].contains(Notes::CALLS)
    }

    /// Whether any of its instructions could take a slot for an operand.
    #[inline]
    pub fn may_fold(&self, node: Node) -> bool {
        self.node_notes[node].contains(Notes::FOLDS)
    }

    /// Whether it has an address whose base is a symbol.
    #[inline]
    pub fn names_object(&self, node: Node) -> bool {
        self.node_notes[node].contains(Notes::NAMES_OBJECT)
    }

    #[inline]
    pub fn steps_of(&self, node: Node) -> impl DoubleEndedIterator<Item = StepId> + use<> {
        self.steps.range(node.index()).map(StepId::new)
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
    pub fn port_ids(&self, step: StepId) -> impl Iterator<Item = PortId> + Clone + use<> {
        self.step(step).ports.range().map(PortId::new)
    }

    #[inline]
    pub fn ports_of(&self, step: StepId) -> &[Port] {
        &self.ports[self.step(step).ports.range()]
    }

    /// The ports of all its steps, and some that have been left with no lanes.
    #[inline]
    pub fn ports_in(&self, node: Node) -> &[Port] {
        let (first, last) = (self.step(self.first_step(node)), self.step(self.leaving_step(node)));
        &self.ports[first.ports.range().start..last.ports.range().end]
    }

    #[inline]
    pub fn reads(&self, port: &Port) -> &[Value] {
        &self.lanes[port.reads.range()]
    }

    #[inline]
    pub fn writes(&self, port: &Port) -> &[Value] {
        &self.lanes[port.writes.range()]
    }

    /// The defined values among some `lanes`, each with its position there.
    #[inline]
    pub fn defined(&self, lanes: Range<usize>) -> impl Iterator<Item = (usize, Value)> {
        lanes.map(|lane| (lane, self.lanes[lane])).filter(|(_, value)| value.is_defined())
    }

    /// How many bytes of a lane must be in place for `port` to read it.
    #[inline]
    pub fn bytes_needed(&self, port: &Port, lane: usize) -> u8 {
        let result = port.updates.then(|| self.values[self.writes(port)[lane]].width);
        port.bytes.max(result.unwrap_or(0))
    }

    /// The inputs of a phi, and nothing for any other value.
    #[inline]
    pub fn inputs(&self, cfg: &Cfg, value: Value) -> &[Value] {
        let info = &self.values[value];
        match info.def {
            Def::Phi(start) => &self.phi_inputs[start as usize..][..cfg.preds(info.node).len()],
            _ => &[],
        }
    }

    /// The ports of a derivable value's def: those that it reads, and the one that it writes.
    #[inline]
    pub fn derivation(&self, value: Value) -> Option<(&[Port], &Port)> {
        let ValueInfo { is_derivable: true, def: Def::Step(step), .. } = self.values[value] else {
            return None;
        };
        self.ports_of(step).split_last().map(|(result, inputs)| (inputs, result))
    }

    /// The values that a derivable value is computed from.
    #[inline]
    pub fn ingredients(&self, value: Value) -> impl Iterator<Item = Value> {
        let inputs = self.derivation(value).map_or(&[][..], |(inputs, _)| inputs);
        inputs.iter().map(|port| self.reads(port)[0])
    }

    #[inline]
    pub fn is_phi_of(&self, value: Value, node: Node) -> bool {
        let value = &self.values[value];
        value.node == node && matches!(value.def, Def::Phi(_))
    }

    /// What a value that is live into the end of `edge` is called at its start.
    #[inline]
    pub fn source(&self, value: Value, edge: &Edge) -> Value {
        match self.values[value] {
            ValueInfo { masked, .. } if !edge.carries.include(masked) => Value::UNDEFINED,
            ValueInfo { node, def: Def::Phi(inputs), .. } if node == edge.to => {
                self.phi_inputs[(inputs + edge.position) as usize]
            }
            _ => value,
        }
    }
}
