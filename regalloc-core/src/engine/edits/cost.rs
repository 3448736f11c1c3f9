//! About how many instructions the edits add to one call of the function.

use super::list::{Change, Edits, SlotPlace, Transfer};
use crate::engine::analyse::Context;
use crate::engine::assign::{Place, Source};
use crate::engine::machine::FormKind;
use crate::engine::threads::MASKED_ACCESS;
use crate::tables::BankId;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    pub all: f32,
    /// The part that goes from register to register.
    pub moves: f32,
}

pub(crate) fn cost(cx: &Context, edits: &Edits) -> Cost {
    let mut sum = Cost::default();
    let mut add = |frequency: f32, change: Change| {
        let cost = frequency * of_change(cx, edits, change);
        sum.all += cost;
        sum.moves += if is_move(change) { cost } else { 0.0 };
    };
    for (node, info) in cx.cfg.nodes.iter().enumerate() {
        edits.in_nodes.of(node).iter().for_each(|it| add(info.frequency, it.change));
    }
    for (edge, info) in cx.cfg.edges.iter().enumerate() {
        edits.on_edges.of(edge).iter().for_each(|&it| add(info.frequency, Change::Insert(it)));
    }
    sum
}

fn is_move(change: Change) -> bool {
    match change {
        Change::Insert(Transfer::Move(it)) => it.to.register().and(it.from.register()).is_some(),
        Change::Insert(Transfer::Swap { .. }) => true,
        Change::Form(_) | Change::Drop => false,
    }
}

fn of_change(cx: &Context, edits: &Edits, change: Change) -> f32 {
    let forms = &cx.machine.forms;
    let form = |kind, bank, bytes, units| {
        forms.find(kind, bank, bytes, units).map_or(1.0, |it| it.form.cost.into())
    };
    match change {
        Change::Drop => -1.0,
        Change::Form(_) => 0.0,
        Change::Insert(Transfer::Swap { units, bank, bytes }) => {
            form(FormKind::Swap, bank, bytes, units)
        }
        Change::Insert(Transfer::Move(it)) => match (change.slot(), it.to.register(), it.from) {
            (Some(slot), ..) => of_access(cx, it.bank, SlotPlace::of(&edits.slot_places, slot)),
            (_, Some(to), Source::Place(Place::Register(from))) => {
                form(FormKind::Move, it.bank, it.bytes, [to, from])
            }
            (_, _, Source::Undefined) => 0.0,
            _ => 1.0,
        },
    }
}

/// The access to the first lane of a slot carries the others.
fn of_access(cx: &Context, bank: BankId, SlotPlace { lane, lanes, .. }: SlotPlace) -> f32 {
    let (forms, bytes) = (&cx.machine.forms, cx.machine.target.banks[bank].lane_bytes);
    let form = match (lane, lanes) {
        (1.., _) => return 0.0,
        (0, 1) => forms.spill_of(bank, bytes),
        (0, _) => forms.carrying(FormKind::Spill, bank, lanes, bytes).next().map(|it| it.form),
    };
    let weight = if cx.machine.is_masked(bank) { MASKED_ACCESS } else { 1.0 };
    weight * form.map_or(1.0, |it| it.cost.into())
}
