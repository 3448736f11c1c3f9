//! Counts what is live at each step.

use crate::engine::context::Context;
use crate::engine::liveness::NextUse;
use crate::engine::ssa::StepId;
use crate::prelude::*;
use crate::tables::BankId;

/// For each step, the most values and pinned units of `bank` that are live before or after it.
pub(super) fn at_each_step(cx: &Context, bank: BankId) -> Vec<u32> {
    let (ssa, next_use) = (cx.ssa, &cx.liveness.next_use);
    let (mut counts, mut live) = (Vec::new(), FxHashSet::default());
    for node in cx.cfg.node_ids() {
        live.clear();
        live.extend(
            cx.liveness.at_entry(node).map(|it| it.1).filter(|&it| ssa.values[it].bank == bank),
        );
        for step in ssa.steps_of(node) {
            let (before, info) = (live.len() + pinned(cx, step, bank), ssa.step(step));
            for lane in info.reads.range().filter(|&lane| next_use[lane] == NextUse::NEVER) {
                live.remove(&ssa.lanes[lane]);
            }
            let results = info.writes.range().filter(|&lane| next_use[lane] != NextUse::NEVER);
            live.extend(
                results.map(|lane| ssa.lanes[lane]).filter(|&it| ssa.values[it].bank == bank),
            );
            counts.push(before.max(live.len()) as u32);
        }
    }
    counts
}

fn pinned(cx: &Context, step: StepId, bank: BankId) -> usize {
    (cx.fixed(step).units.closed_before & cx.machine.registers.banks[bank]).len()
}
