//! Moves the stores that fall within an [exclusive access](crate::engine::exclusive) behind it.

use super::code::Op;
use crate::engine::cfg::{EdgeId, Node};
use crate::engine::colour::Colouring;
use crate::engine::context::Context;
use crate::engine::moves::{Move, Place, Source, Transfer};
use crate::engine::ssa::StepId;
use crate::engine::unit_set::UnitSet;
use crate::prelude::*;
use crate::{Error, ErrorKind};

/// A store that waits, and the units that have its value meanwhile.
struct Delayed {
    store: Move,
    holders: UnitSet,
}

/// The operations of `node`, with none of its stores ahead of a step that is within an access.
pub(super) fn delay_stores(
    cx: &Context,
    colouring: &Colouring,
    node: Node,
    ops: Vec<Op>,
    out: &mut Vec<Op>,
) -> Result<(), Error> {
    let (mut next, mut waiting) = (cx.ssa.first_step(node), Vec::new());
    for op in ops {
        let is_within = cx.exclusive.ahead_of(next).is_some();
        if !is_within {
            for Delayed { store, holders } in waiting.drain(..) {
                let unit = holders.iter().next().ok_or_else(|| refusal(cx, next))?;
                let from = Source::Place(Place::Unit(unit));
                out.push(Op::Transfer(Transfer::Move(Move { from, ..store })));
            }
        }
        match op {
            Op::Transfer(Transfer::Move(store @ Move { to: Place::Slot(_), .. })) if is_within => {
                waiting.push(Delayed { store, holders: store.from.unit().into_iter().collect() });
                continue;
            }
            Op::Transfer(transfer) => waiting.iter_mut().for_each(|it| it.follow(transfer)),
            Op::Step(step) => {
                waiting.iter_mut().for_each(|it| it.pass(cx, colouring, step));
                next = step.next();
            }
            _ => {}
        }
        out.push(op);
    }
    if waiting.is_empty() { Ok(()) } else { Err(refusal(cx, cx.ssa.leaving_step(node))) }
}

/// A store on an edge has nowhere to wait.
pub(super) fn refuse_stores(cx: &Context, edge: EdgeId, ops: &[Op]) -> Result<(), Error> {
    let stores = |op: &Op| matches!(op, Op::Transfer(Transfer::Move(it)) if it.to.unit().is_none());
    let edge = &cx.cfg.edges[edge];
    match cx.exclusive.covers(cx.ssa, edge) && ops.iter().any(stores) {
        true => Err(refusal(cx, cx.ssa.leaving_step(edge.from))),
        false => Ok(()),
    }
}

fn refusal(cx: &Context, step: StepId) -> Error {
    let cause = "an exclusive access that needs so many registers that one would be spilled in it";
    cx.error_at(step, ErrorKind::Unsupported(cause.to_owned()))
}

impl Delayed {
    fn follow(&mut self, transfer: Transfer) {
        match transfer {
            // The slot is read before it is written, so the store cannot wait.
            Transfer::Move(it) if it.from == Source::Place(self.store.to) => {
                self.holders = UnitSet::EMPTY;
            }
            Transfer::Move(Move { to: Place::Unit(to), from, bytes, .. }) => {
                let brings_it = from.unit().is_some_and(|from| self.holders.contains(from));
                self.holders.remove(to);
                self.holders.extend((brings_it && bytes >= self.store.bytes).then_some(to));
            }
            Transfer::Move(_) => {}
            Transfer::Swap { units: [a, b], .. } => {
                let arriving =
                    [(a, b), (b, a)].map(|(to, from)| self.holders.contains(from).then_some(to));
                self.holders = self.holders - [a, b].into_iter().collect();
                self.holders.extend(arriving.into_iter().flatten());
            }
        }
    }

    fn pass(&mut self, cx: &Context, colouring: &Colouring, step: StepId) {
        self.holders = self.holders - cx.fixed(step).units.written;
        for id in cx.ssa.port_ids(step) {
            let lanes = 0..cx.ssa.ports[id].writes.len();
            lanes.for_each(|lane| self.holders.remove(colouring.bases[id].plus(lane)));
        }
    }
}
