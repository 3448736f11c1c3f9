//! The physical registers that are live at each point of one function.

use super::points::{Environment, Point, Points};
use crate::engine::analyse::cfg::{Cfg, Node};
use crate::engine::analyse::patterns::{Pattern, PatternFlags};
use crate::engine::collections::Refill;
use crate::engine::machine::Machine;
use crate::ir::InstId;
use crate::prelude::*;

#[derive(Debug, Default)]
pub(crate) struct Physical {
    /// For each instruction.
    pub before: Vec<Point>,
    /// For each node.
    pub at_entry: Vec<Point>,
    pub at_exit: Vec<Point>,
    /// The nodes that have to be walked again.
    stale: Vec<Node>,
    is_stale: Vec<bool>,
}

impl Physical {
    pub fn analyse(
        &mut self,
        machine: &Machine,
        (env, table): (Environment, &[Pattern]),
        points: &mut Points,
        cfg: &Cfg,
    ) {
        self.before.refill(env.patterns.len(), Point::EMPTY);
        self.at_entry.refill(cfg.nodes.len(), Point::EMPTY);
        self.at_exit.refill(cfg.nodes.len(), Point::EMPTY);
        self.stale.refill_from(cfg.node_ids());
        self.is_stale.refill(cfg.nodes.len(), true);
        while let Some(node) = self.stale.pop() {
            self.is_stale[node] = false;
            let (mut point, insts) = (self.at_exit[node], cfg.nodes[node].insts.range());
            let rows = self.before[insts.clone()].iter_mut().zip(&env.patterns[insts.clone()]);
            for (inst, (before, &pattern)) in insts.zip(rows).rev() {
                let relevant = match point {
                    Point::EMPTY => PatternFlags::READS_PHYSICAL,
                    _ => PatternFlags::READS_PHYSICAL | PatternFlags::WRITES_PHYSICAL,
                };
                if table[pattern].notes.intersects(relevant) {
                    point = points.before(machine, env, InstId::new(inst), point);
                }
                *before = point;
            }
            if core::mem::replace(&mut self.at_entry[node], point) == point {
                continue;
            }
            for &(from, _) in cfg.sources(node) {
                self.at_exit[from] = points.union(machine, self.at_exit[from], point);
                if !core::mem::replace(&mut self.is_stale[from], true) {
                    self.stale.push(from);
                }
            }
        }
    }
}
