//! Moves the stores that fall within an exclusive access behind it.

use super::list::{Change, Edit, Edits, Transfer};
use crate::engine::analyse::cfg::{EdgeId, Node};
use crate::engine::analyse::ssa::StepId;
use crate::engine::analyse::{Context, error_at};
use crate::engine::assign::{Move, Place, Source};
use crate::engine::collections::UnitSet;
use crate::prelude::*;
use crate::{Error, ErrorKind};

/// A store that waits, and the units that have its value meanwhile.
struct Delayed {
    store: Move,
    holders: UnitSet,
}

/// The edits of `node` are those from `first` on.
pub(super) fn delay_stores(
    cx: &Context,
    node: Node,
    first: usize,
    out: &mut Edits,
) -> Result<(), Error> {
    let (mut edits, mut waiting) =
        (out.in_nodes.items.split_off(first).into_iter().peekable(), Vec::new());
    for (id, step) in cx.ssa.steps_of(node) {
        let is_within = cx.exclusive.ahead_of(id).is_some();
        for Delayed { store, holders } in waiting.extract_if(.., |_| !is_within) {
            let from = Source::Place(Place::Register(
                holders.iter().next().ok_or_else(|| refusal(cx, id))?,
            ));
            out.in_nodes.push(Edit {
                step: id,
                change: Change::Insert(Transfer::Move(Move { from, ..store })),
            });
        }
        while let Some(edit) = edits.next_if(|edit| edit.step == id) {
            match edit.change {
                Change::Insert(Transfer::Move(store @ Move { to: Place::Slot(_), .. }))
                    if is_within =>
                {
                    waiting.push(Delayed {
                        store,
                        holders: store.from.register().into_iter().collect(),
                    });
                    continue;
                }
                Change::Insert(transfer) => waiting.iter_mut().for_each(|it| it.follow(transfer)),
                _ => {}
            }
            out.in_nodes.push(edit);
        }
        let written =
            cx.fixed(step).units.written | out.units[step.writes()].iter().copied().collect();
        waiting.iter_mut().for_each(|it| it.holders = it.holders - written);
    }
    if waiting.is_empty() { Ok(()) } else { Err(refusal(cx, cx.ssa.leaving_step(node))) }
}

/// A store on an edge has nowhere to wait.
pub(super) fn refuse_stores(cx: &Context, edge: EdgeId, code: &[Transfer]) -> Result<(), Error> {
    let (edge, mut written) = (&cx.cfg.edges[edge], code.iter().flat_map(|it| it.written()));
    match !cx.exclusive.is_absent()
        && cx.exclusive.covers(&cx.ssa, edge)
        && written.any(|it| it.register().is_none())
    {
        true => Err(refusal(cx, cx.ssa.leaving_step(edge.from))),
        false => Ok(()),
    }
}

fn refusal(cx: &Context, step: StepId) -> Error {
    let cause = "an exclusive access that needs so many registers that one would be spilled in it";
    error_at(cx.ssa.step(step), ErrorKind::Unsupported(cause.to_owned()))
}

impl Delayed {
    fn follow(&mut self, transfer: Transfer) {
        match transfer {
            // The slot is read before it is written, so the store cannot wait.
            Transfer::Move(it) if it.from == Source::Place(self.store.to) => {
                self.holders = UnitSet::EMPTY;
            }
            Transfer::Move(Move { to: Place::Register(to), from, bytes, .. }) => {
                let brings_it = from.register().is_some_and(|from| self.holders.contains(from));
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
}
