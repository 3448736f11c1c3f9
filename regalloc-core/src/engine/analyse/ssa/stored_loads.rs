//! Takes the recipe from a load that a loop could do without.
//!
//! Such a load would be repeated in each turn. Stored once ahead of the loop, it is folded into its
//! users like any other value. That also serves a load that no user could do, such as a broadcast.

use super::form::Ssa;
use super::records::{Def, Value, ValueFlags};
use crate::engine::analyse::cfg::Cfg;
use crate::engine::analyse::patterns::PatternFlags;
use crate::engine::analyse::variants::has_load_fold;
use crate::ir::Function;
use crate::tables::{Target, Traits};

/// How many times as often as the load its user must run.
const HOTTER: f32 = 4.0;

pub(crate) fn store_hot_loads(target: &Target, function: &Function, cfg: &Cfg, ssa: &mut Ssa) {
    for (node, info) in cfg.node_ids().zip(&cfg.nodes) {
        if !info.is_in_loop || !ssa.nodes[node].notes.contains(PatternFlags::FOLDS) {
            continue;
        }
        for step in ssa.steps.range(node.index()) {
            let step = ssa.steps.items[step];
            for port in step.ports() {
                let value = ssa.read(&ssa.ports[port], 0);
                if ssa.values[value].has_recipe()
                    && is_load(function, ssa, value)
                    && cfg.nodes[ssa.values[value].node].frequency * HOTTER <= info.frequency
                    && has_load_fold(target, function, &step, &ssa.ports[port])
                {
                    ssa.values[value].flags -= ValueFlags::RECIPE;
                }
            }
        }
    }
}

fn is_load(function: &Function, ssa: &Ssa, value: Value) -> bool {
    let Def::Step(step) = ssa.values[value].def() else { return false };
    let traits = function.insts[ssa.step(step).inst()].traits;
    traits & (Traits::LOADS | Traits::NEVER_STORED) == Traits::LOADS
        && !ssa.values[value].is(ValueFlags::ADDRESS)
}
