//! What an eviction is worth, given for how long registers stay short.
//!
//! Where they are short for one step, any victim will do. Where that goes on, one that is soon read
//! again only makes another eviction necessary. Heat alone falls too slowly with distance to show this.

use core::ops::Range;

use super::heat::weight_of_fold;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Node;
use crate::engine::analyse::ssa::{StepFlags, StepId, Value};
use crate::tables::BankId;

/// How many steps are looked at. The bound keeps spilling linear.
const LOOK_AHEAD: usize = 64;
/// Added to both lengths that are compared, so that a few steps do not decide.
const SLACK: f32 = 0.5;

pub(super) struct Crowding {
    node: Node,
    step: StepId,
    /// For how many more steps of the node there are at times as many live values as at `step`.
    length: usize,
}

impl Crowding {
    pub fn at(cx: &Context, (node, step): (Node, StepId), bank: BankId) -> Self {
        let steps = &cx.ssa.steps.items[step.index()..=cx.ssa.leaving_step(node).index()];
        let steps =
            steps.iter().take_while(|it| !it.is(StepFlags::CALL) && !cx.machine.has_masks());
        let (mut surplus, mut length) = (0, 0);
        for (distance, step) in steps.enumerate().skip(1).take(LOOK_AHEAD) {
            let own = |lanes: Range<usize>| cx.ssa.lanes[lanes].iter().filter(|it| it.bank == bank);
            surplus -= own(step.reads()).filter(|it| it.is_last() && !it.is_idle).count() as isize;
            surplus += own(step.writes()).filter(|it| !it.is_last()).count() as isize;
            length = if surplus >= 0 { distance } else { length };
        }
        Self { node, step, length }
    }

    /// What multiplies the cost of evicting a value that the node next reads at `next`.
    #[inline]
    pub fn factor(&self, cx: &Context, next: StepId, value: Value) -> f32 {
        let gained = (next.index() - self.step.index()).min(self.length);
        // A use that is folded does not take the register back.
        weight_of_fold(cx, self.node, next, value)
            .unwrap_or((self.length as f32 + SLACK) / (gained as f32 + SLACK))
    }
}
