//! The units that give an instruction a shorter encoding.

use super::cost::{Cost, cost_of_size};
use super::walk::Walk;
use super::webs::WebAffinity;
use crate::engine::analyse::ssa::{Step, StepFlags};
use crate::engine::analyse::{Context, variants};
use crate::engine::spill::{Plan, Supply};
use crate::engine::techniques::Technique;
use crate::tables::{Saving, Shorter, Unit};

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

/// The operands of a step whose units its one result could take, and be shorter for it.
#[derive(Clone, Copy)]
pub(super) struct Reuse {
    lanes: [usize; 2],
    /// What that saves.
    cost: Cost,
}

impl Reuse {
    #[inline(always)]
    pub fn at(cx: &Context, plan: &Plan, walk: &Walk, step: &Step) -> Option<Self> {
        step.is(StepFlags::SHORTER).then(|| Self::find(cx, plan, walk, step))?
    }

    #[inline(never)]
    fn find(cx: &Context, plan: &Plan, walk: &Walk, step: &Step) -> Option<Self> {
        let Shorter { reused, saves, .. } = shorter(cx, step)?;
        let lane_of = |operand: u8| {
            let lane =
                cx.ssa.ports[cx.ssa.port_at(cx.function, step.inst(), operand)?].reads().start;
            let (operand, result) = (&cx.ssa.lanes[lane], cx.ssa.lanes[step.writes()].first()?);
            let fate = plan.notes.fates[lane];
            let is_at_hand = operand.value.is_defined() && fate.supply == Supply::Usual;
            (is_at_hand && operand.bank == result.bank && fate.frees).then_some(lane)
        };
        let mut lanes = reused.into_iter().filter_map(|it| lane_of(it?));
        let first = lanes.next()?;
        let (prices, bytes) = (&cx.machine.prices, &cx.machine.target.costs.bytes);
        let cost = match saves {
            Saving::Usual => cost_of_size(prices.long),
            Saving::Bytes(count) => cost_of_size(prices.long * f32::from(count) / bytes.long),
            Saving::Move => walk.prices.move_cost,
        };
        Some(Self { lanes: [first, lanes.next().unwrap_or(first)], cost })
    }

    /// One of those units, if it suits the result as well as `best` does. `unit_of` gives the unit
    /// of a lane, if the result can have that.
    pub fn prefer(
        self,
        cx: &Context,
        walk: &Walk,
        step: &Step,
        best: Unit,
        unit_of: impl Fn(usize) -> Option<Unit>,
    ) -> Unit {
        let price = |unit| walk.prices.at(cx, cx.ssa.lanes[step.writes().start].value, unit);
        let (units, limit) = (self.lanes.map(unit_of), price(best) + self.cost);
        let is_taken = units.contains(&Some(best));
        let cheapest = units.into_iter().flatten().min_by_key(|&it| price(it));
        cheapest.filter(|&it| !is_taken && price(it) <= limit).unwrap_or(best)
    }

    /// Tells the search, once the result has its web.
    pub fn note(self, walk: &mut Walk, step: &Step) {
        let (web, others) =
            (walk.out.lanes[step.writes().start], self.lanes.map(|it| walk.out.lanes[it]));
        walk.webs.add_affinity(WebAffinity { web, others, cost: self.cost });
    }
}
