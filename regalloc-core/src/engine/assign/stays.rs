//! Tells apart the stays of a spilled value in registers, so that each can be somewhere else.
//!
//! A reload that is given up again within its node starts a stay of its own. Each such stay gets a
//! number after those of the values. All else goes by the value's own number.

use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Node;
use crate::engine::analyse::ssa::{StepId, Value};
use crate::engine::collections::Refill;
use crate::engine::spill::{LiveRange, Plan};
use crate::prelude::*;

#[derive(Debug, Default)]
pub(super) struct Stays {
    /// For each lane, or for none if there is no reload.
    of_lane: Vec<Value>,
    /// The value and the range of each reload's stay.
    pub reloads: Vec<(Value, LiveRange)>,
    /// For each value, on the way back through a node: the last step and the first lane of the stay
    /// that ends there.
    ending: Vec<Option<(StepId, u32)>>,
    /// The lanes of those stays, each with the next of its own, and its step.
    chains: Vec<(u32, Option<u32>, StepId)>,
}

impl Stays {
    pub fn find(&mut self, cx: &Context, plan: &Plan) {
        self.of_lane.clear();
        self.reloads.clear();
        if !plan.keeps_everything && cx.ssa.has_tuples() {
            self.of_lane.extend(cx.ssa.lanes.iter().map(|lane| lane.value));
            self.ending.refill(cx.ssa.values.len(), None);
            cx.cfg.node_ids().for_each(|node| self.find_in(cx, plan, node));
        }
    }

    #[inline]
    pub fn of(&self, cx: &Context, lane: usize) -> Value {
        self.of_lane.get(lane).copied().unwrap_or_else(|| cx.ssa.lanes[lane].value)
    }

    fn find_in(&mut self, cx: &Context, plan: &Plan, node: Node) {
        self.chains.clear();
        for (id, step) in cx.ssa.steps_of(node).rev() {
            cx.ssa.values_in(step.writes()).for_each(|value| self.ending[value] = None);
            for (position, lane) in step.reads().zip(&cx.ssa.lanes[step.reads()]) {
                if plan.notes.fates[position].frees && !lane.is_idle {
                    self.close(cx, lane.value);
                    self.ending[lane.value] = Some((id, u32::MAX));
                }
                if let Some((_, first)) = self.ending[lane.value].as_mut() {
                    let next = Some(core::mem::replace(first, self.chains.len() as u32));
                    self.chains.push((position as u32, next.filter(|&it| it != u32::MAX), id));
                }
            }
        }
        plan.residents.values.of(node.index()).iter().for_each(|&it| self.ending[it] = None);
        for position in 0..self.chains.len() {
            self.close(cx, cx.ssa.lanes[self.chains[position].0 as usize].value);
        }
    }

    /// The stay that has been followed back this far starts with a reload.
    fn close(&mut self, cx: &Context, value: Value) {
        let Some((last, first)) = self.ending[value].take().filter(|_| value.is_defined()) else {
            return;
        };
        let (number, mut link) =
            (Value::new(cx.ssa.values.len() + self.reloads.len()), Some(first));
        self.reloads.push((value, LiveRange::reading(self.chains[first as usize].2, last)));
        while let Some((lane, next, _)) = link.map(|it| self.chains[it as usize]) {
            (self.of_lane[lane as usize], link) = (number, next);
        }
    }
}
