//! Liveness of the input's physical registers, which stay outside SSA.
//!
//! It is tracked by the byte, because writing `al` must not end the life of `ah`. A unit with any
//! live byte is *pinned*: it counts towards pressure and is never moved or spilled.
//!
//! The same few sets recur throughout a program. So the machine numbers them, and remembers what
//! each pattern makes of each: stepping back over an instruction is at most a look-up.

mod masks;
mod points;
mod steps;

pub(crate) use masks::Masks;
pub(crate) use points::{Point, Points};

use alloc::sync::Arc;

use super::cfg::{Cfg, Node};
use super::machine::Machine;
use super::patterns::{Code, Notes};
use super::unit_set::UnitSet;
use crate::ir::{BlockId, Function};
use crate::prelude::*;
use crate::tables::{RegId, RegInfo};
use points::Live;

#[derive(Debug)]
pub(crate) struct Physical {
    pub before: Vec<Point>,
    pub at_entry: Vec<Point>,
    pub at_exit: Vec<Point>,
    sets: Arc<Vec<Live>>,
}

impl Physical {
    pub fn new(function: &Function, code: &Code, machine: &mut Machine, cfg: &Cfg) -> Self {
        let mut before = vec![Point::EMPTY; function.insts.len()];
        let mut at_entry = vec![Point::EMPTY; cfg.nodes.len()];
        let mut at_exit = at_entry.clone();
        let (mut stale, mut is_stale) = (Vec::from_iter(cfg.node_ids()), vec![true; at_exit.len()]);
        while let Some(node) = stale.pop() {
            is_stale[node] = false;
            let mut point = at_exit[node];
            for (inst, pattern) in code.of(cfg.nodes[node].insts).rev() {
                let relevant = match point == Point::EMPTY {
                    true => Notes::READS_PHYSICAL,
                    false => Notes::READS_PHYSICAL | Notes::WRITES_PHYSICAL,
                };
                if pattern.notes.intersects(relevant) {
                    point = machine.point_before(function, (inst, code.ids[inst]), point);
                }
                before[inst] = point;
            }
            if core::mem::replace(&mut at_entry[node], point) == point {
                continue;
            }
            for from in cfg.preds(node).iter().map(|&edge| cfg.edges[edge].from) {
                at_exit[from] = machine.union(at_exit[from], point);
                if !core::mem::replace(&mut is_stale[from], true) {
                    stale.push(from);
                }
            }
        }
        Self { before, at_entry, at_exit, sets: machine.points.sets() }
    }

    #[inline]
    pub fn pinned(&self, point: Point) -> &UnitSet {
        &self.sets[point.set as usize].pinned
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
        for &(unit, bytes) in &self.sets[self.at_entry[node].set as usize].bytes {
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

fn byte_mask(reg: &RegInfo) -> u64 {
    (u64::MAX >> (64 - reg.bytes)) << reg.offset
}
