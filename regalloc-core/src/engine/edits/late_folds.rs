//! Folds the reloads and stores that turned out to serve one instruction only.
//!
//! The spiller folds a use to save a register. Whether a result is needed in its register after it
//! has been stored, or a reloaded value is read again, is known only once all is decided.
//!
//! ```text
//!     eax = reload slot
//!     eax = add eax, 1       =>     slot = add slot, 1
//!     spill slot, eax
//! ```

use smallvec::SmallVec;

use super::list::{Change, Edit, Form, Transfer};
use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::{PortId, StepId};
use crate::engine::analyse::variants::{loads_port, satisfies};
use crate::engine::assign::{Move, Place, Source, Untying};
use crate::engine::spill::Plan;
use crate::engine::techniques::Technique;
use crate::ir::{InstId, Slot, SlotId, virtual_operands};
use crate::prelude::*;
use crate::tables::{Fold, Unit};

/// A reload or a store.
#[derive(Clone, Copy)]
pub(super) struct Access {
    unit: Unit,
    slot: SlotId,
    bytes: u8,
}

impl Access {
    /// The store of the result in a lane.
    pub fn of_result(cx: &Context, plan: &Plan, units: &[Unit], lane: usize) -> Self {
        let value = cx.ssa.lanes[lane].value;
        Self {
            unit: units[lane],
            slot: plan.slots.of(value).expect("a stored value has a slot"),
            bytes: cx.ssa.values[value].width,
        }
    }

    pub fn store(self, cx: &Context) -> Move {
        let (from, bank) =
            (Source::Place(Place::Register(self.unit)), cx.machine.registers.bank_of[self.unit]);
        Move { to: Place::Slot(self.slot), from, bank, bytes: self.bytes }
    }
}

/// One step, and what follows it.
pub(super) struct LateFold<'a> {
    pub cx: &'a Context<'a>,
    pub plan: &'a Plan,
    pub units: &'a [Unit],
    pub slots: &'a [Slot],
    pub step: StepId,
    /// With the port whose tie it undoes.
    pub untying: Option<(Untying, PortId)>,
    /// The store of a result that is not needed in its register.
    pub store: Option<Access>,
}

impl LateFold<'_> {
    /// A form that does the work of a reload, which is then taken out of `edits`, or of the store,
    /// or of both. Also returns whether it does that of the store. `change` is what the step has so
    /// far.
    pub fn find(mut self, change: Option<Change>, edits: &mut Vec<Edit>) -> Option<(Form, bool)> {
        let (cx, inst) = (self.cx, self.cx.ssa.step(self.step).sole_instruction()?);
        let folds = cx.opcode(inst).map(|opcode| opcode.folds).filter(|it| !it.is_empty())?;
        // An implicit def would still name a register when the result had gone to a slot.
        let defines_implicitly = || {
            virtual_operands(cx.function.operands_of(inst))
                .any(|(.., it)| it.is_def() && it.is_implicit())
        };
        self.store
            .take_if(|_| defines_implicitly() || cx.exclusive.ahead_of(self.step.next()).is_some());
        match (change, self.untying) {
            (Some(Change::Form(Form::Folded(form, slot))), None) => {
                self.update_in_place(inst, folds, (form, slot))
            }
            (None, None) | (_, Some((Untying::Commuted(..), _)))
                if !matches!(change, Some(Change::Drop)) =>
            {
                // A form that stores too does the work of two.
                let storing =
                    (0..).zip(folds).filter(|it| self.store.is_some() && it.1.store.is_some());
                storing.chain((0..).zip(folds).filter(|it| it.1.store.is_none())).find_map(
                    |(form, fold)| {
                        let (slot, reload) = self.slot_for(inst, fold, edits)?;
                        reload.into_iter().for_each(|position| _ = edits.remove(position));
                        Some((Form::Folded(form, slot), fold.store.is_some()))
                    },
                )
            }
            _ => None,
        }
    }

    /// A result that goes to the very slot that the step reads is computed there, commuted.
    fn update_in_place(
        &self,
        inst: InstId,
        folds: &[Fold],
        (form, slot): (u8, SlotId),
    ) -> Option<(Form, bool)> {
        let (cx, store) = (
            self.cx,
            self.store.filter(|it| it.slot == slot && self.cx.uses(Technique::Commuting))?,
        );
        let read = cx.ssa.port_at(cx.function, inst, folds[usize::from(form)].load?)?;
        let width = cx.ssa.values[cx.ssa.read(&cx.ssa.ports[read], 0)].width;
        let is_stored = |id: PortId| {
            self.units[cx.ssa.ports[id].writes().start] == store.unit && !cx.ssa.ports[id].updates
        };
        let suits = |fold: &Fold| {
            fold.store.and_then(|def| cx.ssa.port_at(cx.function, inst, def)).is_some_and(is_stored)
                && loads_port(cx, inst, fold, read)
                && (store.bytes..=width).contains(&fold.bytes)
                && u16::from(fold.align) <= self.slots[slot].align
        };
        Some((Form::Folded(folds.iter().position(suits)? as u8, slot), true))
    }

    /// The port whose unit `fold` would do without, if the instruction's tie is where the fold has
    /// it.
    fn port_to_fold(&self, inst: InstId, fold: &Fold) -> Option<PortId> {
        let (cx, port_at) =
            (self.cx, |operand| self.cx.ssa.port_at(self.cx.function, inst, operand));
        let id = port_at(fold.load.or(fold.store)?)?;
        let (port, shape) = (&cx.ssa.ports[id], cx.constraint(&cx.ssa.ports[id]).shape);
        let is_tied_right = match self.untying {
            Some((Untying::Commuted(_, partner), tied)) => match fold.store {
                None => id == tied && fold.tie.and_then(port_at) == Some(partner),
                Some(_) => id == partner || id == tied,
            },
            _ => {
                fold.tie.is_none()
                    && (fold.load.is_some(), fold.store.is_some())
                        == (port.is_read(), port.is_written())
            }
        };
        let holds = || {
            if fold.load.is_some() {
                loads_port(cx, inst, fold, id)
            } else {
                satisfies(cx, inst, fold.when)
            }
        };
        (is_tied_right && !port.updates && (shape.lanes, shape.offset) == (1, 0) && holds())
            .then_some(id)
    }

    /// The slot to fold and the position of its reload, if `fold` does just what the reload, the
    /// step and the store do together.
    fn slot_for(
        &self,
        inst: InstId,
        fold: &Fold,
        edits: &[Edit],
    ) -> Option<(SlotId, Option<usize>)> {
        let store = fold.store.map(|_| self.store.ok_or(())).transpose().ok()?;
        let (cx, step, port) = (
            self.cx,
            self.cx.ssa.step(self.step),
            &self.cx.ssa.ports[self.port_to_fold(inst, fold)?],
        );
        let lane = if fold.load.is_some() { port.reads().start } else { port.writes().start };
        let (unit, is_elsewhere) = (self.units[lane], |other: usize| {
            other == lane || self.units[other] != self.units[lane]
        });
        let reload =
            fold.load.map(|_| last_reload(edits, self.step, unit).ok_or(())).transpose().ok()?;
        let id = reload.map(|(_, it)| it).or(store)?.slot;
        // Something undefined may be read from the unit that another value is reloaded into.
        let is_needed_after = !cx.ssa.lanes[lane].value.is_defined()
            || !self.plan.notes.fates[lane].frees && step.writes().all(|it| self.units[it] != unit);
        let result = || {
            let port = cx.ssa.port_at(cx.function, inst, fold.store?)?;
            Some(self.units[cx.ssa.ports[port].writes().start])
        };
        let fits = reload
            .is_none_or(|(_, it)| fold.bytes <= it.bytes && step.reads().all(is_elsewhere))
            && store.is_none_or(|it| {
                (it.unit, it.slot) == (result().unwrap_or(unit), id) && it.bytes <= fold.bytes
            })
            && !is_needed_after
            && !cx.fixed(step).units.closed_before.contains(unit)
            && u16::from(fold.bytes) <= self.slots[id].bytes
            && u16::from(fold.align) <= self.slots[id].align;
        fits.then_some((id, reload.map(|(position, _)| position)))
    }
}

/// The reload of `unit` among the transfers ahead of `step`, if it could as well come last.
fn last_reload(edits: &[Edit], step: StepId, unit: Unit) -> Option<(usize, Access)> {
    let mut overwritten = SmallVec::<[Place; 4]>::new();
    for (position, edit) in edits.iter().enumerate().rev().take_while(|(_, edit)| edit.step == step)
    {
        let Change::Insert(Transfer::Move(Move { to, from, bytes, .. })) = edit.change else {
            break;
        };
        match from {
            Source::Place(place @ Place::Slot(slot))
                if to == Place::Register(unit) && !overwritten.contains(&place) =>
            {
                return Some((position, Access { unit, slot, bytes }));
            }
            _ if to == Place::Register(unit) || from.registers().contains(&unit) => break,
            _ => overwritten.push(to),
        }
    }
    None
}
