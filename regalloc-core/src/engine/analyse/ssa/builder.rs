//! Appends steps to the function's SSA form, and knows the value of each variable meanwhile.

use core::ops::Range;

use super::form::Ssa;
use super::records::{
    Lane, Port, PortId, Step, StepFlags, StepId, StepKind, Value, ValueFlags, ValueInfo,
};
use crate::engine::analyse::cfg::Node;
use crate::engine::analyse::patterns::{Access, Pattern, PatternFlags};
use crate::engine::analyse::physical::{Environment, Physical, Point, Points};
use crate::engine::analyse::scan::Mentions;
use crate::engine::machine::{FixedId, Machine};
use crate::engine::threads::Awake;
use crate::ir::{InstId, Span, VReg};
use crate::prelude::*;
use crate::{Error, ErrorKind, Limit};

/// The notes of the steps that a simplification will look at.
const NOTABLE: PatternFlags = PatternFlags::SUM
    .union(PatternFlags::ADDRESSES)
    .union(PatternFlags::EXTENDS)
    .union(PatternFlags::DERIVES);

pub(super) struct Builder<'a> {
    pub env: Environment<'a>,
    pub machine: &'a mut Machine,
    pub points: &'a mut Points,
    pub physical: &'a Physical,
    pub mentions: &'a Mentions,
    pub ssa: Ssa,
    /// The value of each variable at the point reached.
    pub current: &'a mut [Value],
    pub notable: &'a mut Vec<(StepId, PatternFlags)>,
    pub node: Node,
    pub awake: Awake,
    /// Copies into parts of tuples are made where the input has them.
    pub gathers: bool,
    /// What is live ahead of each instruction, up to the node's last.
    pub before: &'a [Point],
    pub open: OpenStep,
}

/// The step being built, which later instructions may still join.
#[derive(Clone, Copy, Default)]
pub(super) struct OpenStep {
    /// `None` between steps.
    pub kind: Option<StepKind>,
    pub insts: Span,
    pub first_port: usize,
    pub first_lane: usize,
    pub first_value: usize,
    /// Those of the instructions that it executes.
    pub notes: PatternFlags,
    /// Its lanes may be out of order, or it may not be as plain as its notes say.
    pub is_untidy: bool,
}

impl Builder<'_> {
    /// Extends the open step to `inst` if it may join and the step is of this kind, or starts one.
    /// Returns whether it has joined.
    #[inline(always)]
    pub fn add_to_step(&mut self, kind: StepKind, inst: InstId, may_join: bool) -> bool {
        let joins = may_join && self.open.kind == Some(kind);
        if joins {
            self.open.insts = Span::new(self.open.insts.range().start, inst.index() + 1);
        } else {
            self.start_step(kind, Span::new(inst.index(), inst.index() + 1));
        }
        joins
    }

    #[inline(always)]
    pub fn start_step(&mut self, kind: StepKind, insts: Span) {
        self.close_step();
        self.open = OpenStep {
            kind: Some(kind),
            insts,
            first_port: self.ssa.ports.len(),
            first_lane: self.ssa.lanes.len(),
            first_value: self.ssa.values.len(),
            notes: PatternFlags::empty(),
            is_untidy: false,
        };
    }

    #[inline(always)]
    pub fn close_step(&mut self) {
        let Some(kind) = self.open.kind.take() else { return };
        let OpenStep { insts, first_port, first_lane, first_value, notes, .. } = self.open;
        let points = [insts.range().start, insts.range().end].map(|it| self.point_before(it));
        let mut fixed = FixedId::NONE;
        if points[0].has_pinned()
            | points[1].has_pinned()
            | notes.contains(PatternFlags::OVERWRITES)
        {
            let executed = if kind.executes() { insts.range() } else { 0..0 };
            fixed = self.points.fixed(self.machine, (self.env, self.before), executed, points);
        }
        let (id, ssa) = (self.open_step_id(), &mut self.ssa);
        let (write_count, mut flags) = (ssa.values.len() - first_value, StepFlags::empty());
        let is_easy = (fixed == FixedId::NONE)
            & !notes.contains(PatternFlags::DEMANDING)
            & (write_count <= 1);
        flags.set(StepFlags::PLAIN, kind.executes() & is_easy);
        flags.set(StepFlags::FLAGS_LIVE, points[0].flags_live());
        flags.set(StepFlags::CALL, notes.contains(PatternFlags::HAS_CALL_MASK));
        flags.set(StepFlags::SHORTER, notes.contains(PatternFlags::SHORTER));
        flags.set(StepFlags::LIKES_COMPACT, notes.contains(PatternFlags::LIKES_COMPACT));
        ssa.steps.push(Step {
            insts,
            first_lane: first_lane as u32,
            first_port: first_port as u32,
            fixed,
            read_count: (ssa.lanes.len() - first_lane - write_count) as u16,
            write_count: write_count as u16,
            port_count: (ssa.ports.len() - first_port) as u16,
            kind,
            flags,
        });
        if notes.intersects(NOTABLE) {
            self.notable.push((id, notes));
        }
        if self.open.is_untidy {
            ssa.tidy(id, first_lane..ssa.lanes.len(), &self.machine.constraints);
        }
    }

    /// Fails if the open step has more lanes than its record can count.
    #[inline]
    pub fn check_size(&self, inst: InstId) -> Result<(), Error> {
        match self.ssa.lanes.len() - self.open.first_lane > u16::MAX.into() {
            true => Err(ErrorKind::TooLarge(Limit::Operands).at(inst)),
            false => Ok(()),
        }
    }

    #[inline]
    pub fn open_step_id(&self) -> StepId {
        StepId::new(self.ssa.steps.items.len())
    }

    /// What is live ahead of the instruction at `position`, or at the end of the node.
    #[inline]
    pub fn point_before(&self, position: usize) -> Point {
        self.before.get(position).copied().unwrap_or_else(|| self.physical.at_exit[self.node])
    }

    /// Adds the ports of a regular pattern, as the first of their step. Returns false, having added
    /// nothing, if it reads something undefined or something twice, so that ports might be shared.
    #[inline(always)]
    pub fn add_regular(&mut self, id: InstId, pattern: &Pattern) -> bool {
        let (function, OpenStep { first_port, first_lane, .. }) = (self.env.function, self.open);
        let range = function.insts[id].operands.range();
        let operands = &function.operands[range.clone()];
        for access in pattern.uses() {
            let reads = self.read_values(access.vreg(operands), access);
            let (earlier, own) = self.ssa.lanes[first_lane..].split_at(reads.start - first_lane);
            if !own[0].value.is_defined() || earlier.iter().any(|lane| lane.value == own[0].value) {
                self.ssa.lanes.truncate(first_lane);
                self.ssa.ports.truncate(first_port);
                return false;
            }
            let Access { bytes, sole_use, .. } = *access;
            self.ssa.port_of[range.start + access.position()] =
                self.push_port(Port { bytes, sole_use, ..Port::new(access) }.reading(reads));
        }
        for def in pattern.defs() {
            let (vreg, constant) =
                (def.vreg(operands), pattern.notes.contains(PatternFlags::CONSTANT));
            let writes = self.new_values(
                vreg,
                def,
                if constant { ValueFlags::RECIPE } else { ValueFlags::empty() },
            );
            self.assign_lanes(vreg, def, writes.start);
            self.ssa.port_of[range.start + def.position()] = match def.tied_use {
                None => self.push_port(Port { early: def.early, ..Port::new(def) }.writing(writes)),
                Some(used) => {
                    let port = &mut self.ssa.ports[first_port + usize::from(used)];
                    *port = Port { early: def.early, ..port.writing(writes) };
                    PortId::new(first_port + usize::from(used))
                }
            };
        }
        true
    }

    #[inline(always)]
    pub fn push_port(&mut self, port: Port) -> PortId {
        self.ssa.ports.push(port);
        PortId::new(self.ssa.ports.len() - 1)
    }

    /// Adds a lane for each variable that `access` names.
    #[inline(always)]
    pub fn read_values(&mut self, vreg: VReg, access: &Access) -> Range<usize> {
        let (start, variables) = (self.ssa.lanes.len(), access.named(self.mentions.first_of(vreg)));
        let lane = |value| {
            Lane::new(
                if access.reads { value } else { Value::UNDEFINED },
                access.bank,
                access.bytes.max(1),
            )
        };
        match self.current[variables] {
            [value] => self.ssa.lanes.push(lane(value)),
            ref values => self.ssa.lanes.extend(values.iter().map(|&it| lane(it))),
        }
        start..self.ssa.lanes.len()
    }

    /// Adds a value and a lane for each variable that `def` names.
    #[inline(always)]
    pub fn new_values(&mut self, vreg: VReg, def: &Access, mut flags: ValueFlags) -> Range<usize> {
        flags.set(ValueFlags::MASKED, def.masked);
        let info = ValueInfo::new(
            self.node,
            self.open_step_id().index(),
            def.bank,
            flags | ValueFlags::RESULT,
        );
        let (start, lanes) = (self.ssa.lanes.len(), def.named(0));
        if let Some(reg) = self.env.function.vregs[vreg].preferred {
            let unit = self.machine.target.regs[reg].units().nth(lanes.start);
            self.ssa.preferences.extend(unit.map(|unit| (Value::new(self.ssa.values.len()), unit)));
        }
        for _ in lanes {
            self.ssa.lanes.push(Lane::new(Value::new(self.ssa.values.len()), def.bank, 0));
            self.ssa.values.push(info);
        }
        start..self.ssa.lanes.len()
    }

    /// Makes the new values from a lane on the contents of a def's variables.
    #[inline(always)]
    pub fn assign_lanes(&mut self, vreg: VReg, def: &Access, lane: usize) {
        self.assign(vreg, def, (self.ssa.lanes[lane].value.index()..).map(Value::new));
    }

    #[inline(always)]
    pub fn assign(&mut self, vreg: VReg, def: &Access, values: impl Iterator<Item = Value>) {
        if def.is_undefined {
            self.current[self.mentions.all_of(vreg)].fill(Value::UNDEFINED);
        }
        match &mut self.current[def.named(self.mentions.first_of(vreg))] {
            [variable] => values.take(1).for_each(|value| *variable = value),
            variables => {
                variables.iter_mut().zip(values).for_each(|(variable, value)| *variable = value)
            }
        }
    }
}
