//! The short way through a run of copies to or from physical registers that displaces no value.

use super::cost::Best;
use super::moves::{Move, Place, Source};
use super::walk::{Walk, source};
use super::webs::Web;
use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::Step;
use crate::engine::spill::{Plan, Supply};
use crate::engine::techniques::Technique;

/// Returns false, having moved nothing, if a value is in the way, or anything else is unusual.
#[inline(never)]
pub(super) fn deliver(cx: &Context, plan: &Plan, walk: &mut Walk, step: &Step) -> bool {
    let (fixed, ports) = (&cx.fixed(step).units, cx.ssa.ports_of(step));
    let (lanes, fates) = (&cx.ssa.lanes[step.reads()], &plan.notes.fates[step.reads()]);
    lanes.iter().zip(fates).for_each(|(lane, fate)| _ = walk.file.read(lane.value, fate.frees));
    let copies = ports.iter().map(|port| (port, cx.constraint(port).lowest)).zip(lanes);
    let is_usual = copies.clone().zip(fates).all(|(((_, unit), lane), fate)| {
        let is_in_the_way =
            walk.file.staying().contains(unit) && walk.file.holder(unit) != lane.value;
        lane.value.is_defined()
            && fate.supply == Supply::Usual
            && (fate.frees || walk.web_of(lane.value).is_some())
            && fixed.closed_after.contains(unit)
            && !is_in_the_way
    });
    if !is_usual || ports.len() != lanes.len() {
        return false;
    }
    for (position, ((port, unit), lane)) in step.reads().zip(copies.clone()) {
        let from = source(cx, plan, lane.value, walk.web_of(lane.value));
        walk.out.lanes[position] = Web::of_unit(unit);
        walk.add_move(Move {
            to: Place::Register(Web::of_unit(unit)),
            from,
            bank: port.bank,
            bytes: port.bytes,
        });
        walk.prices.used.insert(unit);
    }
    lanes
        .iter()
        .zip(fates)
        .filter(|(_, fate)| fate.frees)
        .for_each(|(lane, _)| walk.free(lane.value));
    if ports.len() > 1 {
        walk.note_bystanders(cx, copies.map(|((_, unit), _)| Web::of_unit(unit)));
    }
    walk.webs.close([&fixed.closed_before, &fixed.closed_after]);
    walk.file.settle_defs();
    true
}

/// Returns false, having moved nothing, among tuples, or if a value might have to make way.
#[inline(never)]
pub(super) fn receive(cx: &Context, plan: &Plan, walk: &mut Walk, step: &Step) -> bool {
    let (fixed, ports) = (&cx.fixed(step).units, cx.ssa.ports_of(step));
    let open =
        |walk: &Walk, word| !walk.file.occupied().word(word) & !fixed.closed_after.word(word);
    let has_room =
        |bank| cx.machine.bank(bank).among(|word| open(walk, word)).nth(ports.len() - 1).is_some();
    if cx.ssa.has_tuples()
        || !ports.chunk_by(|a, b| a.bank == b.bank).all(|ports| has_room(ports[0].bank))
    {
        return false;
    }
    walk.webs.close([&fixed.closed_before]);
    if ports.len() > 1 {
        walk.note_bystanders(cx, core::iter::empty());
    }
    for (lane, port) in step.writes().zip(ports) {
        let (value, fate, from) =
            (cx.ssa.lanes[lane].value, plan.notes.fates[lane], port.source.unwrap_or_default());
        let is_open = open(walk, from.index() / 64) >> (from.index() % 64) & 1 != 0;
        let mut best = if is_open {
            Best { cost: walk.prices.at(cx, value, from), unit: Some(from) }
        } else {
            Best::NONE
        };
        let floor = walk.prices.move_cost;
        walk.prices.search(
            cx,
            (port.bank, value),
            |word| open(walk, word),
            (floor, &mut best),
            |_, cost, _| cost,
        );
        let unit = best.unit.expect("there is room");
        // Another value may be able to give up a register that is saved already.
        if ports.len() == 1
            && walk.prices.needs_saving(cx, unit)
            && cx.uses(Technique::OptimisticMoves)
        {
            return false;
        }
        let (to, from) = (
            Place::Register(walk.webs.open(unit)),
            Source::Place(Place::Register(Web::of_unit(from))),
        );
        if !fate.frees || fate.is_stored {
            walk.add_move(Move { to, from, bank: port.bank, bytes: cx.ssa.values[value].width });
        }
        walk.define(cx, plan, lane, unit, None);
    }
    walk.webs.close([&fixed.closed_after]);
    step.writes()
        .filter(|&lane| plan.notes.fates[lane].frees)
        .for_each(|lane| walk.discard(walk.webs.unit(walk.out.lanes[lane])));
    walk.file.settle_defs();
    true
}
