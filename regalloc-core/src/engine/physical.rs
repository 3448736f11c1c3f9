//! Liveness of the input's physical registers, which stay outside SSA.
//!
//! It is tracked by the byte, because writing `al` must not end the life of `ah`. A unit with any
//! live byte is *pinned*: it counts towards pressure and is never moved or spilled.

use smallvec::SmallVec;

use super::cfg::{Cfg, Node};
use super::machine::Machine;
use super::unit_set::UnitSet;
use crate::ir::{BlockId, Flags, Function, InstId, Operand, RegOperand, Register};
use crate::prelude::*;
use crate::tables::{RegId, RegInfo, Traits, Unit};

/// The live bytes of each unit that has any, in order of units. Nearly always empty.
type LiveBytes = SmallVec<[(Unit, u64); 4]>;

/// What is live at one point.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Point {
    pinned: u32,
    /// Inserted code must spare the condition flags.
    pub flags_live: bool,
}

impl Point {
    pub fn has_pinned(self) -> bool {
        self.pinned != 0
    }
}

/// What a call mask does to the allocatable units.
#[derive(Debug)]
pub(crate) struct MaskEffect {
    pub clobbered: UnitSet,
    /// Of these, only the first `kept_bytes` survive.
    pub truncated: UnitSet,
    pub kept_bytes: u8,
}

#[derive(Debug)]
pub(crate) struct Physical {
    pub before: Vec<Point>,
    pub at_entry: Vec<Point>,
    pub at_exit: Vec<Point>,
    pub masks: Vec<MaskEffect>,
    /// For each instruction, whether it has a mask or writes a register that could be allocated.
    pub overwrites: Vec<bool>,
    live_in: Vec<LiveBytes>,
    pinned: Vec<UnitSet>,
}

impl Physical {
    pub fn new(function: &Function, machine: &Machine, cfg: &Cfg) -> Self {
        let masks = function.masks.iter().map(|mask| mask_effect(machine, &mask.preserved));
        let mut physical = Self {
            before: vec![Point::default(); function.insts.len()],
            at_entry: vec![Point::default(); cfg.nodes.len()],
            at_exit: vec![Point::default(); cfg.nodes.len()],
            masks: masks.collect(),
            overwrites: vec![false; function.insts.len()],
            live_in: vec![LiveBytes::new(); cfg.nodes.len()],
            pinned: vec![UnitSet::EMPTY],
        };
        let tracked = machine.registers.allocatable | machine.registers.flags;
        let walk = Walk { function, machine, cfg, tracked };
        let mut stale = vec![true; cfg.nodes.len()];
        while stale.contains(&true) {
            for node in cfg.node_ids().rev() {
                if core::mem::take(&mut stale[node]) && walk.node(&mut physical, node) {
                    cfg.preds(node).iter().for_each(|&edge| stale[cfg.edges[edge].from] = true);
                }
            }
        }
        physical
    }

    #[inline]
    pub fn pinned(&self, point: Point) -> &UnitSet {
        &self.pinned[point.pinned as usize]
    }

    /// The block's declared live-ins, and a register for each live unit that they leave out.
    pub fn live_ins(
        &self,
        function: &Function,
        machine: &Machine,
        block: BlockId,
        node: Node,
    ) -> Vec<RegId> {
        let regs = machine.target.regs;
        let mut live_ins = function.blocks[block].live_ins.clone();
        for &(unit, bytes) in &self.live_in[node] {
            if !live_ins.iter().any(|&reg| regs[reg].units().any(|declared| declared == unit)) {
                let covering = regs.iter().enumerate().filter(|(_, reg)| {
                    reg.unit == unit && reg.lanes == 1 && bytes & !byte_mask(reg) == 0
                });
                let narrowest = covering.min_by_key(|(_, reg)| reg.bytes);
                live_ins.extend(narrowest.map(|(id, _)| RegId::new(id)));
            }
        }
        live_ins
    }
}

struct Walk<'a> {
    function: &'a Function,
    machine: &'a Machine,
    cfg: &'a Cfg,
    tracked: UnitSet,
}

impl Walk<'_> {
    /// Returns whether the node's live-in set changed.
    fn node(&self, physical: &mut Physical, node: Node) -> bool {
        let mut live = LiveBytes::new();
        for edge in self.cfg.succs(node) {
            for &(unit, bytes) in &physical.live_in[self.cfg.edges[edge].to] {
                add(&mut live, unit, bytes);
            }
        }
        let mut point = self.point(physical, &live);
        physical.at_exit[node] = point;
        let insts = self.cfg.nodes[node].block.map(|block| self.function.insts_of(block));
        for inst in insts.into_iter().flatten().rev() {
            if self.step_back(physical, &mut live, inst) {
                point = self.point(physical, &live);
            }
            physical.before[inst] = point;
        }
        physical.at_entry[node] = point;
        let changed = physical.live_in[node] != live;
        physical.live_in[node] = live;
        changed
    }

    /// Returns whether `live` may have changed.
    #[inline]
    fn step_back(&self, physical: &mut Physical, live: &mut LiveBytes, inst: InstId) -> bool {
        if self.function.insts[inst].traits.contains(Traits::DEBUG) {
            return false;
        }
        let (regs, allocatable) = (self.machine.target.regs, &self.machine.registers.allocatable);
        let (mut reads, mut changed) = (SmallVec::<[RegId; 8]>::new(), false);
        for operand in self.function.operands_of(inst) {
            match *operand {
                Operand::Reg(RegOperand { reg: Register::Physical(reg), flags, .. }) => {
                    if !flags.contains(Flags::DEF) {
                        if !flags.contains(Flags::UNDEF) {
                            reads.push(reg);
                        }
                        continue;
                    }
                    physical.overwrites[inst] |=
                        regs[reg].units().any(|it| allocatable.contains(it));
                }
                Operand::Mask(_) => physical.overwrites[inst] = true,
                _ => continue,
            }
            if !live.is_empty() {
                self.kill(physical, live, operand);
                changed = true;
            }
        }
        for reg in reads.iter().map(|&reg| &regs[reg]) {
            for unit in reg.units().filter(|&unit| self.tracked.contains(unit)) {
                add(live, unit, byte_mask(reg));
                changed = true;
            }
        }
        changed
    }

    fn kill(&self, physical: &Physical, live: &mut LiveBytes, operand: &Operand) {
        match *operand {
            Operand::Mask(mask) => {
                live.retain(|(unit, _)| !physical.masks[mask].clobbered.contains(*unit));
            }
            Operand::Reg(def) if def.is_def() => {
                let Register::Physical(reg) = def.reg else { return };
                let reg = &self.machine.target.regs[reg];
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

    fn point(&self, physical: &mut Physical, live: &LiveBytes) -> Point {
        let registers = &self.machine.registers;
        let units = || live.iter().map(|&(unit, _)| unit);
        let flags_live = units().any(|unit| registers.flags.contains(unit));
        let mut pinned = units().filter(|&unit| registers.allocatable.contains(unit)).peekable();
        if pinned.peek().is_none() {
            return Point { pinned: 0, flags_live };
        }
        physical.pinned.push(pinned.collect());
        Point { pinned: physical.pinned.len() as u32 - 1, flags_live }
    }
}

fn add(live: &mut LiveBytes, unit: Unit, bytes: u64) {
    match live.binary_search_by_key(&unit, |&(unit, _)| unit) {
        Ok(position) => live[position].1 |= bytes,
        Err(position) => live.insert(position, (unit, bytes)),
    }
}

fn byte_mask(reg: &RegInfo) -> u64 {
    (u64::MAX >> (64 - reg.bytes)) << reg.offset
}

fn mask_effect(machine: &Machine, preserved: &[RegId]) -> MaskEffect {
    let target = machine.target;
    let mut kept = vec![0u64; target.unit_count()];
    for reg in preserved.iter().map(|&reg| &target.regs[reg]) {
        reg.units().for_each(|unit| kept[unit] |= byte_mask(reg));
    }
    let mut effect =
        MaskEffect { clobbered: UnitSet::EMPTY, truncated: UnitSet::EMPTY, kept_bytes: u8::MAX };
    for unit in machine.registers.allocatable.iter() {
        let bytes = kept[unit].trailing_ones() as u8;
        if bytes == 0 {
            effect.clobbered.insert(unit);
        } else if bytes < target.banks[machine.registers.bank_of[unit]].lane_bytes {
            effect.truncated.insert(unit);
            effect.kept_bytes = effect.kept_bytes.min(bytes);
        }
    }
    effect
}
