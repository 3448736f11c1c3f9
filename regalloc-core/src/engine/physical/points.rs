//! The sets of live bytes that a machine has met, and how instructions change them.

use alloc::sync::Arc;

use smallvec::SmallVec;

use super::byte_mask;
use crate::engine::machine::{FixedId, Machine};
use crate::engine::patterns::PatternId;
use crate::engine::unit_set::UnitSet;
use crate::ir::{Flags, Function, InstId, Operand, RegOperand, Register};
use crate::prelude::*;
use crate::tables::Unit;

/// The live bytes of each unit that has any, in order of units.
type LiveBytes = SmallVec<[(Unit, u64); 8]>;

#[derive(Clone, Debug, Default)]
pub(super) struct Live {
    pub bytes: LiveBytes,
    pub pinned: UnitSet,
}

/// What is live at one point.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub(super) set: u32,
    has_pinned: bool,
    /// Inserted code must spare the condition flags.
    pub flags_live: bool,
}

impl Point {
    pub(super) const EMPTY: Self = Self { set: 0, has_pinned: false, flags_live: false };

    #[inline]
    pub fn has_pinned(self) -> bool {
        self.has_pinned
    }
}

impl PartialEq for Point {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.set == other.set
    }
}

#[derive(Debug)]
pub(crate) struct Points {
    /// Shared with the function being allocated, and added to only between functions.
    sets: Arc<Vec<Live>>,
    known: FxHashMap<LiveBytes, Point>,
    /// What is live ahead of a pattern, by the set that is live after it.
    before: FxHashMap<(PatternId, u32), Point>,
    /// By the step's instruction, if it executes one, and the sets before and after it.
    pub(super) fixed: FxHashMap<(Option<PatternId>, u32, u32), FixedId>,
}

impl Default for Points {
    fn default() -> Self {
        let (known, before, fixed) = Default::default();
        Self { sets: Arc::new(vec![Live::default()]), known, before, fixed }
    }
}

impl Points {
    pub fn len(&self) -> usize {
        self.before.len() + self.fixed.len()
    }

    pub(super) fn sets(&self) -> Arc<Vec<Live>> {
        Arc::clone(&self.sets)
    }

    fn bytes(&self, point: Point) -> &LiveBytes {
        &self.sets[point.set as usize].bytes
    }
}

impl Machine {
    #[inline]
    pub(super) fn point_before(
        &mut self,
        function: &Function,
        (inst, pattern): (InstId, PatternId),
        after: Point,
    ) -> Point {
        if let Some(&point) = self.points.before.get(&(pattern, after.set)) {
            return point;
        }
        let point = self.step_back(function, inst, after);
        self.points.before.insert((pattern, after.set), point);
        point
    }

    pub(super) fn union(&mut self, ours: Point, theirs: Point) -> Point {
        if ours == theirs || ours == Point::EMPTY {
            return theirs;
        }
        let mut live = self.points.bytes(ours).clone();
        self.points.bytes(theirs).iter().for_each(|&(unit, bytes)| add(&mut live, unit, bytes));
        self.point(live)
    }

    #[cold]
    fn step_back(&mut self, function: &Function, inst: InstId, after: Point) -> Point {
        let mut live = LiveBytes::from_slice(self.points.bytes(after));
        let operands = function.operands_of(inst);
        operands.iter().for_each(|operand| self.kill(function, &mut live, operand));
        let registers = &self.registers;
        let is_tracked =
            |&it: &Unit| registers.allocatable.contains(it) || registers.flags.contains(it);
        for operand in operands.iter().filter_map(Operand::as_reg) {
            if let Register::Physical(reg) = operand.reg
                && !operand.flags.intersects(Flags::DEF | Flags::UNDEF)
            {
                let reg = &self.target.regs[reg];
                reg.units().filter(is_tracked).for_each(|it| add(&mut live, it, byte_mask(reg)));
            }
        }
        self.point(live)
    }

    fn kill(&self, function: &Function, live: &mut LiveBytes, operand: &Operand) {
        match *operand {
            Operand::Mask(mask) => {
                let clobbered = &self.masks.effect(&function.masks[mask]).clobbered;
                live.retain(|(unit, _)| !clobbered.contains(*unit));
            }
            Operand::Reg(def @ RegOperand { reg: Register::Physical(reg), .. }) if def.is_def() => {
                let reg = &self.target.regs[reg];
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

    fn point(&mut self, bytes: LiveBytes) -> Point {
        if bytes.is_empty() {
            return Point::EMPTY;
        }
        let (Points { sets, known, .. }, registers) = (&mut self.points, &self.registers);
        *known.entry(bytes).or_insert_with_key(|bytes| {
            let units: UnitSet = bytes.iter().map(|&(unit, _)| unit).collect();
            let (set, pinned) = (sets.len() as u32, units & registers.allocatable);
            Arc::make_mut(sets).push(Live { bytes: bytes.clone(), pinned });
            let flags_live = !(units & registers.flags).is_empty();
            Point { set, has_pinned: !pinned.is_empty(), flags_live }
        })
    }
}

fn add(live: &mut LiveBytes, unit: Unit, bytes: u64) {
    match live.binary_search_by_key(&unit, |&(unit, _)| unit) {
        Ok(position) => live[position].1 |= bytes,
        Err(position) => live.insert(position, (unit, bytes)),
    }
}
