//! The short way through a step with tuples or narrow classes, whose operands are in place and
//! whose results find their units vacant. It is for when no webs are recorded.

use core::ops::Range;

use smallvec::SmallVec;

use super::cost::Cost;
use super::walk::Walk;
use super::webs::Web;
use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::{Port, PortId, Step};
use crate::engine::machine::FixedId;
use crate::engine::spill::Plan;
use crate::tables::Unit;

/// Returns false, having moved nothing, if the step is not of that kind after all.
#[inline(never)]
pub(super) fn place(cx: &Context, plan: &Plan, walk: &mut Walk, step: &Step) -> bool {
    if step.fixed != FixedId::NONE || walk.webs.are_recorded() {
        return false;
    }
    let (lanes, fates) = (&cx.ssa.lanes[step.reads()], &plan.notes.fates[step.reads()]);
    for ((lane, fate), web) in lanes.iter().zip(fates).zip(&mut walk.out.lanes[step.reads()]) {
        let Some(unit) = walk.file.read(lane.value, fate.frees) else { return false };
        *web = Web::of_unit(unit);
    }
    let mut results = SmallVec::<[(PortId, Range<Unit>); 2]>::new();
    for (id, port) in step.ports().map(PortId::new).zip(cx.ssa.ports_of(step)) {
        let is_claimed = |unit| results.iter().any(|(_, units)| units.contains(&unit));
        let base = if port.is_read() {
            base_in_place(cx, walk, port)
        } else {
            base_of_def(cx, walk, port)
        };
        let Some(base) = base.filter(|&it| cx.constraint(port).bases.contains(it)) else {
            return false;
        };
        let taken = if port.early { walk.file.occupied() } else { walk.file.staying() };
        if (0..port.write_count.into())
            .map(|lane| base.plus(lane))
            .any(|it| taken.contains(it) || is_claimed(it))
        {
            return false;
        }
        results.extend(port.is_written().then(|| (id, base..base.plus(port.lane_count()))));
    }
    lanes
        .iter()
        .zip(fates)
        .filter(|(_, fate)| fate.frees)
        .for_each(|(lane, _)| walk.free(lane.value));
    for (id, units) in results {
        define(cx, plan, walk, id, units.start);
    }
    true
}

#[inline]
fn base_in_place(cx: &Context, walk: &Walk, port: &Port) -> Option<Unit> {
    let (base, webs) = (walk.file.unit_of(cx.ssa.read(port, 0))?, &walk.out.lanes[port.reads()]);
    let is_in_a_row =
        webs.iter().enumerate().all(|(lane, &web)| web == Web::of_unit(base.plus(lane)));
    (is_in_a_row && !walk.prices.would_stray(cx, port, base)).then_some(base)
}

#[inline]
fn base_of_def(cx: &Context, walk: &Walk, port: &Port) -> Option<Unit> {
    let (value, bases) = (cx.ssa.written(port, 0), &cx.constraint(port).bases);
    let taken = if port.early { walk.file.occupied() } else { walk.file.staying() };
    match walk.prices.home(value) {
        None if port.write_count == 1 => {
            walk.prices.cheapest(cx, value, |it| bases.word(it) & !taken.word(it), Cost::MAX).unit
        }
        home => home,
    }
}

#[inline]
fn define(cx: &Context, plan: &Plan, walk: &mut Walk, id: PortId, base: Unit) {
    let port = &cx.ssa.ports[id];
    let is_free = port.write_count == 1 && !port.is_read() && !port.early;
    for (lane, unit) in port.writes().zip((base.index()..).map(Unit::new)) {
        walk.define(cx, plan, lane, unit, is_free.then_some(id));
        if plan.notes.fates[lane].frees {
            walk.discard(unit);
        }
    }
}
