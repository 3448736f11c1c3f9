//! Everything that is decided about slots, and the order in which it is.

use super::borders::Borders;
use super::notes::{NoteKind, Notes};
use super::passes::Spiller;
use super::slots::{SlotAssigner, Slots};
use super::stores::{StorePlacer, Stores};
use super::trim::{Residents, Trimmer, slot_input};
use crate::Error;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::EdgeId;
use crate::engine::analyse::ssa::{StepId, Value};
use crate::engine::collections::Refill;
use crate::prelude::*;

/// Under a plan, every step can be placed.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub borders: Borders,
    pub notes: Notes,
    pub slots: Slots,
    pub stores: Stores,
    pub residents: Residents,
    /// The values that give up their registers ahead of a step that does not read them, in order.
    pub lingering: Vec<(StepId, Value)>,
    /// For each plane, the columns of the values that some node starts without.
    pub unsettled: Vec<u64>,
    /// Every value is in a register throughout its life.
    pub keeps_everything: bool,
}

impl Plan {
    /// If `edge` has to fill the slot of `phi`, the input to fill it with.
    #[inline]
    pub fn slot_input(&self, cx: &Context, edge: EdgeId, phi: Value) -> Option<Value> {
        slot_input(cx, &self.borders, &self.slots, edge, phi)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Planner {
    spiller: Spiller,
    slots: SlotAssigner,
    stores: StorePlacer,
    trimmer: Trimmer,
}

impl Planner {
    /// `reserves` has for some banks a number of units to keep free, as far as the steps allow.
    pub fn plan(&mut self, cx: &Context, reserves: &[usize], plan: &mut Plan) -> Result<(), Error> {
        let spiller = &mut self.spiller;
        spiller.exchange(&mut plan.borders, &mut plan.notes);
        spiller.spill(cx, reserves)?;
        self.slots.assign(cx, spiller, &mut plan.slots)?;
        self.stores.place(cx, spiller, &plan.slots, &mut plan.stores);
        plan.keeps_everything = spiller.keeps_everything();
        spiller.exchange(&mut plan.borders, &mut plan.notes);
        plan.lingering.clear();
        plan.unsettled.refill(cx.liveness.plane_count(), 0);
        if plan.keeps_everything {
            Trimmer::keep_everything(cx, &mut plan.notes, &mut plan.residents);
        } else {
            self.trimmer.trim(
                cx,
                &plan.borders,
                (&plan.slots, &plan.stores),
                &mut plan.notes,
                &mut plan.residents,
            );
            note_losses(cx, plan);
        }
        Ok(())
    }
}

fn note_losses(cx: &Context, plan: &mut Plan) {
    for (plane, unsettled) in plan.unsettled.iter_mut().enumerate() {
        for at in (0..cx.cfg.nodes.len()).map(|node| (node, plane)) {
            *unsettled |= cx.liveness.words[at].live_in & !plan.borders.entry[at].in_register;
        }
    }
    let lingers = |event| matches!(event, NoteKind::Evicted { lingers: true, .. });
    if plan.notes.list.iter().any(|it| lingers(it.event)) {
        let notes = cx.cfg.node_ids().flat_map(|node| plan.notes.of(node));
        plan.lingering.extend(notes.filter(|it| lingers(it.event)).map(|it| (it.step, it.value)));
    }
}
