//! The short way through the common step, which reads its values where they are, but for one reload
//! at most, and writes at most one unit that is free. Its ports cannot be in each other's way, so
//! it needs no claims.

use super::colouring::Action;
use super::cost::{Best, Cost};
use super::encodings::{Reuse, likes_compact};
use super::moves::{Move, Place};
use super::ties::Tie;
use super::walk::{Walk, source};
use super::webs::WebAffinity;
use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::{Port, PortId, Step, Value};
use crate::engine::collections::UnitSet;
use crate::engine::spill::{Plan, Supply};
use crate::engine::techniques::Technique;
use crate::tables::Unit;

/// Returns false, having moved nothing, if the step is not of that kind after all.
#[inline(always)]
pub(super) fn place(cx: &Context, plan: &Plan, walk: &mut Walk, step: &Step) -> bool {
    let (reads, fates, mut missing) = (step.reads(), &plan.notes.fates[step.lanes()], None);
    let lanes =
        cx.ssa.lanes[reads.clone()].iter().zip(fates).zip(&mut walk.out.lanes[reads.clone()]);
    for (position, ((lane, fate), web)) in lanes.enumerate() {
        match walk.file.read(lane.value, fate.frees) {
            Some(unit) => *web = walk.webs.at(unit),
            None if missing.replace(position).is_some()
                || fate.supply == Supply::Derived
                || cx.ssa.has_tuples() =>
            {
                return false;
            }
            None => {}
        }
    }
    let is_tied = step.write_count == 1 && step.port_count == step.read_count;
    let tied = is_tied.then(|| cx.ssa.ports_of(step).iter().position(Port::is_written)).flatten();
    let strays = |it: usize| {
        let (port, web) = (&cx.ssa.ports_of(step)[it], walk.out.lanes[reads.start + it]);
        cx.ssa.has_tuples() && walk.prices.would_stray(cx, port, walk.webs.unit(web))
    };
    if tied.is_some_and(|it| !fates[it].frees || strays(it))
        || missing.is_some_and(|it| !supply(cx, plan, walk, step, it, tied))
    {
        return false;
    }
    if step.write_count == 0 || fates[reads.len()].supply != Supply::Usual {
        release_operands(cx, plan, walk, step, None);
        return true;
    }
    let result = reads.end;
    let unit = match tied {
        Some(tied) => overwrite(cx, plan, walk, step, tied, missing),
        None => {
            let Some(unit) = vacant_unit(cx, walk, cx.ssa.lanes[result].value, missing.is_none())
            else {
                return false;
            };
            let reuse = Reuse::at(cx, plan, walk, step);
            let unit_of = |lane| Some(walk.webs.unit(walk.out.lanes[lane]));
            let unit = reuse.map_or(unit, |it| it.prefer(cx, walk, step, unit, unit_of));
            release_operands(cx, plan, walk, step, None);
            walk.webs.open(unit);
            walk.define(cx, plan, result, unit, Some(PortId::new(step.ports().end - 1)));
            reuse.into_iter().for_each(|it| it.note(walk, step));
            unit
        }
    };
    walk.webs.name(walk.out.lanes[result], likes_compact(cx, step));
    if fates[reads.len()].frees {
        walk.discard(unit);
    }
    true
}

/// Folds or loads the operand at `position`. Returns false if a value would have to make way.
#[inline(never)]
fn supply(
    cx: &Context,
    plan: &Plan,
    walk: &mut Walk,
    step: &Step,
    position: usize,
    tied: Option<usize>,
) -> bool {
    let (lane, port) = (step.reads().start + position, &cx.ssa.ports_of(step)[position]);
    let (value, fate) = (cx.ssa.lanes[lane].value, plan.notes.fates[lane]);
    if let Supply::Folded(form) = fate.supply {
        walk.act(Action::Fold(form, plan.slots.of(value).expect("a folded value has a slot")));
        return true;
    }
    let stays = if tied == Some(position) {
        cx.ssa.written(port, 0)
    } else if fate.frees {
        Value::UNDEFINED
    } else {
        value
    };
    let mut best = Best::NONE;
    walk.prices.search(
        cx,
        (port.bank, stays),
        |word| !walk.file.occupied().word(word),
        (0, &mut best),
        |_, cost, _| cost,
    );
    let Some(unit) = best.unit else { return false };
    let bytes = if fate.frees { cx.ssa.bytes_needed(port, 0) } else { cx.ssa.values[value].width };
    walk.out.lanes[lane] = walk.webs.open(unit);
    walk.add_move(Move {
        to: Place::Register(walk.out.lanes[lane]),
        from: source(cx, plan, value, None),
        bank: port.bank,
        bytes,
    });
    walk.occupy(unit, value);
    walk.file.read(value, fate.frees);
    true
}

/// The operand at position `except` has been dealt with.
#[inline(always)]
fn release_operands(
    cx: &Context,
    plan: &Plan,
    walk: &mut Walk,
    step: &Step,
    except: Option<usize>,
) {
    let (fates, likes_compact) = (&plan.notes.fates[step.reads()], likes_compact(cx, step));
    for (position, (lane, fate)) in cx.ssa.lanes[step.reads()].iter().zip(fates).enumerate() {
        if Some(position) != except {
            walk.webs.name(walk.out.lanes[step.reads().start + position], likes_compact);
            if fate.frees
                && let Some(unit) = walk.file.unit_of(lane.value)
            {
                walk.release(unit);
            }
        }
    }
}

/// Puts the result in the unit of the operand at position `tied`, and returns that.
#[inline]
fn overwrite(
    cx: &Context,
    plan: &Plan,
    walk: &mut Walk,
    step: &Step,
    tied: usize,
    missing: Option<usize>,
) -> Unit {
    let (unit, port) = (
        walk.webs.unit(walk.out.lanes[step.reads().start + tied]),
        PortId::new(step.ports().start + tied),
    );
    let is_folded =
        missing.is_some_and(|it| plan.notes.fates[step.reads().start + it].supply != Supply::Usual);
    let tie = walk
        .webs
        .are_recorded()
        .then(|| Tie::at(cx, walk.step, port, is_folded, missing.is_some() && !is_folded))
        .flatten();
    walk.file.vacate(unit);
    if let Some(tie) = tie {
        // The result may have to be moved into ahead of the instruction, while all but the partner
        // are read. It is therefore taken to be live before those have ended.
        walk.webs.end(unit);
        if let Some(partner) = tie.partner(cx).filter(|&lane| plan.notes.fates[lane].frees) {
            walk.release(walk.webs.unit(walk.out.lanes[partner]));
        }
        walk.out.lanes[step.reads().end] = walk.webs.open(unit);
        walk.webs.add_affinity(tie.affinity(cx, &walk.out.lanes, walk.prices.move_cost));
        if let Some(partner) = tie.partner(cx).filter(|_| missing == Some(tied)) {
            // Commuted, the instruction can read the slot itself.
            let [result, partner] = [step.reads().end, partner].map(|lane| walk.out.lanes[lane]);
            walk.webs.add_affinity(WebAffinity::new(result, partner, walk.prices.move_cost));
        }
        walk.act(Action::Untie(tie));
    }
    release_operands(cx, plan, walk, step, Some(tied));
    walk.define(cx, plan, step.reads().end, unit, None);
    unit
}

/// The best unit for a def that is not tied, unless a value may be displaced and that might pay.
#[inline(always)]
fn vacant_unit(cx: &Context, walk: &Walk, value: Value, may_displace: bool) -> Option<Unit> {
    let Walk { file, prices, .. } = walk;
    // A home was chosen with the penalties in view.
    if let Some(home) = prices.home(value) {
        return Some(home).filter(|&it| !file.staying().contains(it));
    }
    let best = prices.cheapest(cx, value, |word| !file.staying().word(word), Cost::MAX);
    let might_displace = || {
        let beats = |taken: &UnitSet, least| {
            best.cost > least
                && prices
                    .cheapest(cx, value, |word| taken.word(word), best.cost - least)
                    .unit
                    .is_some()
        };
        beats(file.fresh(), 1) || beats(file.staying(), prices.move_cost)
    };
    best.unit.filter(|_| {
        best.cost < prices.move_cost
            || !may_displace
            || cx.ssa.has_tuples()
            || !cx.uses(Technique::OptimisticMoves)
            || !might_displace()
    })
}
