//! The sets of live bytes that have been met, and how instructions change them.

use core::ops::Range;

use smallvec::SmallVec;

use super::clobbers::{CallClobbers, byte_mask};
use crate::engine::analyse::patterns::PatternId;
use crate::engine::collections::UnitSet;
use crate::engine::machine::{FixedId, FixedUnits, Machine};
use crate::ir::{Flags, Function, InstId, Operand, RegOperand, Register};
use crate::prelude::*;
use crate::tables::{RegId, Unit};

/// The live bytes of each unit that has any, in order of units.
type LiveBytes = SmallVec<[(Unit, u64); 8]>;

#[derive(Clone, Debug, Default)]
struct Live {
    bytes: LiveBytes,
    pinned: UnitSet,
}

/// What is live at one point: the number of a set, above two facts about it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Point(u32);

impl Point {
    pub const EMPTY: Self = Self(0);

    fn new(set: usize, has_pinned: bool, flags_live: bool) -> Self {
        Self((set as u32) << 2 | u32::from(has_pinned) << 1 | u32::from(flags_live))
    }

    #[inline]
    fn set(self) -> usize {
        self.0 as usize >> 2
    }

    #[inline]
    pub fn has_pinned(self) -> bool {
        self.0 & 2 != 0
    }

    /// Whether inserted code must spare the condition flags.
    #[inline]
    pub fn flags_live(self) -> bool {
        self.0 & 1 != 0
    }
}

/// What it takes to see the effect of an instruction on physical registers.
#[derive(Clone, Copy)]
pub(crate) struct Environment<'a> {
    pub function: &'a Function,
    pub patterns: &'a [PatternId],
    pub clobbers: &'a CallClobbers,
}

#[derive(Debug)]
pub(crate) struct Points {
    sets: Vec<Live>,
    known: FxHashMap<LiveBytes, Point>,
    /// What is live ahead of a pattern, by what is live after it.
    before: FxHashMap<(PatternId, Point), Point>,
    /// By a step's instruction, if it executes one, and what is live before and after it.
    fixed: FxHashMap<(Option<PatternId>, Point, Point), FixedId>,
}

impl Default for Points {
    fn default() -> Self {
        let (known, before, fixed) = Default::default();
        Self { sets: vec![Live::default()], known, before, fixed }
    }
}

impl Points {
    pub fn len(&self) -> usize {
        self.before.len() + self.fixed.len()
    }

    #[inline]
    pub fn pinned(&self, point: Point) -> &UnitSet {
        &self.sets[point.set()].pinned
    }

    /// Adds a register for each unit that is live at `point` and that `live_ins` leaves out.
    pub fn complete(&self, machine: &Machine, point: Point, live_ins: &mut Vec<RegId>) {
        let regs = machine.target.regs;
        for &(unit, bytes) in &self.sets[point.set()].bytes {
            if !live_ins.iter().any(|&reg| regs[reg].units().any(|declared| declared == unit)) {
                let covering = regs.iter().enumerate().filter(|(_, reg)| {
                    reg.unit == unit && reg.lanes == 1 && bytes & !byte_mask(reg) == 0
                });
                let narrowest = covering.min_by_key(|(_, reg)| reg.bytes);
                live_ins.extend(narrowest.map(|(id, _)| RegId::new(id)));
            }
        }
    }

    #[inline]
    pub(super) fn before(
        &mut self,
        machine: &Machine,
        env: Environment,
        inst: InstId,
        after: Point,
    ) -> Point {
        let key = (env.patterns[inst], after);
        self.before.get(&key).copied().unwrap_or_else(|| {
            let point = self.step_back(machine, env, inst, after);
            self.before.insert(key, point);
            point
        })
    }

    pub(super) fn union(&mut self, machine: &Machine, ours: Point, theirs: Point) -> Point {
        if ours == theirs || ours == Point::EMPTY {
            return theirs;
        }
        let mut live = self.sets[ours.set()].bytes.clone();
        self.sets[theirs.set()].bytes.iter().for_each(|&(unit, bytes)| add(&mut live, unit, bytes));
        self.intern(machine, live)
    }

    /// What is left for values around a step between two points that executes `insts`. A run of
    /// copies executes none. `within` has what is live ahead of each instruction.
    #[inline(never)]
    pub fn fixed(
        &mut self,
        machine: &mut Machine,
        (env, within): (Environment, &[Point]),
        insts: Range<usize>,
        [before, after]: [Point; 2],
    ) -> FixedId {
        let pattern = insts.clone().next().map(|inst| env.patterns[inst]);
        let key = (insts.len() <= 1).then_some((pattern, before, after));
        if let Some(&fixed) = key.and_then(|key| self.fixed.get(&key)) {
            return fixed;
        }
        let mut units = FixedUnits {
            closed_before: *self.pinned(before),
            closed_after: *self.pinned(after),
            ..FixedUnits::default()
        };
        for inst in insts.clone() {
            add_writes(machine, env, &mut units, InstId::new(inst));
            units.closed_after |= units.written;
            if inst + 1 < insts.end {
                units.closed_before |= units.written;
                units.closed_after |= *self.pinned(within[inst + 1]);
            }
        }
        let fixed = machine.fixed.intern(&machine.registers, units);
        self.fixed.extend(key.map(|key| (key, fixed)));
        fixed
    }

    #[cold]
    fn step_back(
        &mut self,
        machine: &Machine,
        env: Environment,
        inst: InstId,
        after: Point,
    ) -> Point {
        let mut live = LiveBytes::from_slice(&self.sets[after.set()].bytes);
        let (operands, registers) = (env.function.operands_of(inst), &machine.registers);
        operands.iter().for_each(|operand| kill(machine, env, &mut live, operand));
        let is_tracked =
            |&it: &Unit| registers.allocatable.contains(it) || registers.flags.contains(it);
        for operand in operands.iter().filter_map(Operand::as_reg) {
            if let Register::Physical(reg) = operand.reg
                && !operand.flags.intersects(Flags::DEF | Flags::UNDEF)
            {
                let reg = &machine.target.regs[reg];
                reg.units().filter(is_tracked).for_each(|it| add(&mut live, it, byte_mask(reg)));
            }
        }
        self.intern(machine, live)
    }

    fn intern(&mut self, machine: &Machine, bytes: LiveBytes) -> Point {
        if bytes.is_empty() {
            return Point::EMPTY;
        }
        *self.known.entry(bytes).or_insert_with_key(|bytes| {
            let units: UnitSet = bytes.iter().map(|&(unit, _)| unit).collect();
            let pinned = units & machine.registers.allocatable;
            self.sets.push(Live { bytes: bytes.clone(), pinned });
            let flags_live = !(units & machine.registers.flags).is_empty();
            Point::new(self.sets.len() - 1, !pinned.is_empty(), flags_live)
        })
    }
}

fn kill(machine: &Machine, env: Environment, live: &mut LiveBytes, operand: &Operand) {
    match *operand {
        Operand::Mask(mask) => {
            let clobbered = &env.clobbers.of(&env.function.masks[mask]).clobbered;
            live.retain(|(unit, _)| !clobbered.contains(*unit));
        }
        Operand::Reg(def @ RegOperand { reg: Register::Physical(reg), .. }) if def.is_def() => {
            let reg = &machine.target.regs[reg];
            live.retain(|(unit, bytes)| {
                if reg.units().any(|written| written == *unit) {
                    *bytes &= !byte_mask(reg);
                }
                *bytes != 0
            });
        }
        _ => {}
    }
}

fn add(live: &mut LiveBytes, unit: Unit, bytes: u64) {
    match live.binary_search_by_key(&unit, |&(unit, _)| unit) {
        Ok(position) => live[position].1 |= bytes,
        Err(position) => live.insert(position, (unit, bytes)),
    }
}

fn add_writes(machine: &Machine, env: Environment, units: &mut FixedUnits, inst: InstId) {
    let allocatable = &machine.registers.allocatable;
    for operand in env.function.operands_of(inst) {
        match *operand {
            Operand::Mask(mask) => {
                let effect = env.clobbers.of(&env.function.masks[mask]);
                units.written |= effect.clobbered;
                units.truncated |= effect.truncated;
                units.kept_bytes = effect.kept_bytes;
            }
            Operand::Reg(def) if def.is_def() => {
                let Register::Physical(reg) = def.reg else { continue };
                let written = || machine.target.regs[reg].units();
                units.written.extend(written().filter(|&unit| allocatable.contains(unit)));
                if def.flags.contains(Flags::EARLY_CLOBBER) {
                    units.closed_before.extend(written());
                }
            }
            _ => {}
        }
    }
}
