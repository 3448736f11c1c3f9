//! How likely each node is to come round to the header of a loop with its registers undisturbed.
//!
//! A value that the header wants in a register has to be loaded by then, however far off its next
//! use is. So a join in the loop does better to have its colder edges load it than to go without.

use super::notes::{NoteKind, Notes};
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Node;
use crate::engine::analyse::ssa::Value;
use crate::engine::collections::Refill;
use crate::prelude::*;

/// Through how many phis a value is followed to a header.
const MOST_PHIS: usize = 4;

/// Empty during the first pass.
#[derive(Debug, Default)]
pub(super) struct Returns {
    /// For each node, the header or hub that it most likely comes to, and the chance that nothing is
    /// evicted on the way.
    ways: Vec<(Node, f32)>,
    /// For each value, a phi that it goes into, or none.
    heirs: Vec<Value>,
}

impl Returns {
    pub fn reset(&mut self) {
        self.ways.clear();
    }

    /// `notes` are those of the last pass.
    pub fn learn(&mut self, cx: &Context, notes: &Notes) {
        if self.ways.is_empty() {
            self.find_heirs(cx);
        }
        self.ways.refill(cx.cfg.nodes.len(), Default::default());
        for node in cx.cfg.node_ids().rev().filter(|&it| cx.cfg.nodes[it].is_in_loop) {
            if notes.of(node).iter().any(|it| matches!(it.event, NoteKind::Evicted { .. })) {
                continue;
            }
            for edge in cx.cfg.edges_from(node) {
                let arrives = edge.to <= node || cx.cfg.nodes[edge.to].is_hub;
                let (goal, chance) = if arrives { (edge.to, 1.0) } else { self.ways[edge.to] };
                let (chance, way) = (chance * edge.probability, &mut self.ways[node]);
                if goal == way.0 {
                    way.1 += chance;
                } else if chance > way.1 {
                    *way = (goal, chance);
                }
            }
        }
    }

    fn find_heirs(&mut self, cx: &Context) {
        self.heirs.refill(cx.ssa.values.len(), Value::UNDEFINED);
        for &phi in
            cx.ssa.phis.items.iter().filter(|&&it| cx.cfg.nodes[cx.ssa.values[it].node].is_in_loop)
        {
            cx.ssa.inputs(&cx.cfg, phi).iter().for_each(|&input| self.heirs[input] = phi);
        }
        self.heirs[Value::UNDEFINED] = Value::UNDEFINED;
    }

    /// The header that `node` may come to, what `value` is called there, and the chance.
    #[inline]
    pub fn of(&self, cx: &Context, node: Node, value: Value) -> Option<(Node, Value, f32)> {
        let &(header, chance) = self.ways.get(node.index()).filter(|it| it.1 > 0.0)?;
        let names = core::iter::successors(Some(value), |&it| Some(self.heirs[it])).take(MOST_PHIS);
        let mut names = names.take_while(|it| it.is_defined());
        let name = names.find(|&it| cx.liveness.is_live_into(&cx.ssa, header, it))?;
        Some((header, name, chance))
    }
}
