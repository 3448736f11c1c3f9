//! The units that give an instruction a shorter encoding.

use super::cost::cost_of_size;
use super::walk::Walk;
use super::webs::WebAffinity;
use crate::engine::analyse::ssa::{Step, StepFlags};
use crate::engine::analyse::{Context, variants};
use crate::engine::spill::Plan;
use crate::engine::techniques::Technique;
use crate::tables::{Shorter, Unit};

/// Whether a step would be shorter in compact registers.
#[inline(always)]
pub(super) fn likes_compact(cx: &Context, step: &Step) -> bool {
    match step.is(StepFlags::SHORTER) {
        true => shorter(cx, step).is_some_and(|it| it.compact),
        false => step.is(StepFlags::LIKES_COMPACT),
    }
}

#[inline(never)]
fn shorter(cx: &Context, step: &Step) -> Option<Shorter> {
    let shorter = cx.opcode(step.inst())?.shorter.filter(|_| cx.uses(Technique::ShortEncodings))?;
    variants::satisfies(cx, step.inst(), shorter.when).then_some(shorter)
}

/// The operands of a plain step whose units its result could take, and be shorter for it.
#[derive(Clone, Copy)]
pub(super) struct Reuse {
    lanes: [usize; 2],
}

impl Reuse {
    #[inline(always)]
    pub fn at(cx: &Context, plan: &Plan, walk: &Walk, step: &Step) -> Option<Self> {
        step.is(StepFlags::SHORTER).then(|| Self::find(cx, plan, walk, step))?
    }

    #[inline(never)]
    fn find(cx: &Context, plan: &Plan, walk: &Walk, step: &Step) -> Option<Self> {
        let lane_of = |operand: u8| {
            let lane =
                cx.ssa.ports[cx.ssa.port_at(cx.function, step.inst(), operand)?].reads().start;
            let (operand, result) = (&cx.ssa.lanes[lane], &cx.ssa.lanes[step.reads().end]);
            let is_at_hand =
                walk.file.unit_of(operand.value).is_some() && operand.bank == result.bank;
            (is_at_hand && plan.notes.fates[lane].frees).then_some(lane)
        };
        let [first, second] = shorter(cx, step)?.reused.map(|it| lane_of(it?));
        Some(Self { lanes: [first.or(second)?, second.or(first)?] })
    }

    /// One of those units, if it suits the result as well as `best` does.
    pub fn prefer(self, cx: &Context, walk: &Walk, step: &Step, best: Unit) -> Unit {
        let price = |unit| walk.prices.at(cx, cx.ssa.lanes[step.reads().end].value, unit);
        let units = self.lanes.map(|lane| walk.webs.unit(walk.out.lanes[lane]));
        let limit = price(best) + cost_of_size(cx.machine.prices.long);
        let is_taken = units.contains(&best) || cx.ssa.has_tuples();
        units.into_iter().find(|&it| !is_taken && price(it) <= limit).unwrap_or(best)
    }

    /// Tells the search, once the result has its web.
    pub fn note(self, cx: &Context, walk: &mut Walk, step: &Step) {
        let (web, others) =
            (walk.out.lanes[step.reads().end], self.lanes.map(|it| walk.out.lanes[it]));
        walk.webs.add_affinity(WebAffinity {
            web,
            others,
            cost: cost_of_size(cx.machine.prices.long),
        });
    }
}
