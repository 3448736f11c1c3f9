//! Arranges one step: claims units for its ports, and finds units for the values that they
//! displace.

use smallvec::SmallVec;

use super::choice::Chooser;
use super::cost::Cost;
use super::encodings::Reuse;
use super::walk::Walk;
use crate::engine::analyse::ssa::{Port, PortId, Step, Value};
use crate::engine::analyse::{Context, error_at};
use crate::engine::collections::{Refill, ones};
use crate::engine::placement::{self, Claims};
use crate::engine::spill::Plan;
use crate::engine::threads::Banks;
use crate::prelude::*;
use crate::tables::Unit;
use crate::{Error, ErrorKind};

#[derive(Debug, Default)]
pub(super) struct Arrangement {
    pub claims: Claims,
    /// The first unit of each of the step's ports.
    pub bases: Vec<Unit>,
    /// The surviving values that need another unit than they have, and the one found for each.
    pub relocated: Vec<(Value, Unit)>,
    /// What a hub wants in which unit, ahead of the terminators.
    pub wanted_by_hub: Vec<(Value, Unit)>,
}

/// A step, and the state that it finds.
#[derive(Clone, Copy)]
pub(super) struct Situation<'a> {
    pub cx: &'a Context<'a>,
    pub plan: &'a Plan,
    pub walk: &'a Walk,
    pub step: &'a Step,
    /// The port that reads a slot, and needs no unit.
    pub folded: Option<PortId>,
    /// The banks whose state is a hub's.
    pub rigid: Banks,
}

impl Arrangement {
    #[inline]
    pub fn arrange(&mut self, at: &Situation) -> Result<(), Error> {
        self.claims.clear();
        self.relocated.clear();
        self.bases.refill(at.step.port_count.into(), Unit::default());
        if self.claim_cheaply(at) && self.relocate_survivors(at, false) {
            return Ok(());
        }
        self.claim_canonically(at)?;
        let cause = "the spiller left too many values in registers";
        self.relocate_survivors(at, true)
            .then_some(())
            .ok_or_else(|| error_at(at.step, ErrorKind::Internal(cause.to_owned())))
    }

    #[inline]
    fn chooser<'a>(&'a self, at: &Situation<'a>) -> Chooser<'a> {
        let Situation { cx, plan, walk: walk @ Walk { file, prices, .. }, step, .. } = *at;
        Chooser {
            cx,
            plan,
            walk,
            file,
            prices,
            fixed: cx.fixed(step),
            claims: &self.claims,
            relocated: &self.relocated,
        }
    }

    /// Gives each port in turn its cheapest base. Returns false if that leads to a dead end.
    #[inline]
    fn claim_cheaply(&mut self, at: &Situation) -> bool {
        self.hold_hub_state(at.cx);
        let mut ports = placement::hardest_first(at.cx, at.step, at.folded);
        // Operands that are fine where they are go first, so that no other port takes their units.
        let mut may_jump_queue = true;
        ports.retain(|&mut id| {
            let port = &at.cx.ssa.ports[id];
            let base = may_jump_queue.then(|| self.chooser(at).in_place(port)).flatten();
            may_jump_queue &= base.is_some() || at.cx.constraint(port).whole_bank;
            base.inspect(|&base| self.claim(at, id, base)).is_none()
        });
        ports.iter().all(|&id| {
            let (port, chooser) = (&at.cx.ssa.ports[id], self.chooser(at));
            let base = chooser.in_place(port).or_else(|| chooser.cheapest_base(port));
            let base = base.map(|it| self.reusing(at, port, it));
            base.inspect(|&base| self.claim(at, id, base)).is_some()
        })
    }

    /// For a result, the unit of an operand that it had better take than `base`, or else that.
    #[inline]
    fn reusing(&self, at: &Situation, port: &Port, base: Unit) -> Unit {
        let Situation { cx, plan, walk, step, .. } = *at;
        let unit_of = |lane: usize| {
            let unit =
                self.claims.units().find(|&it| self.claims[it].value == cx.ssa.lanes[lane].value);
            unit.filter(|&it| {
                cx.constraint(port).bases.contains(it)
                    && self.claims.admits(&cx.ssa, cx.fixed(step), port, it, false)
            })
        };
        let reuse = Reuse::at(cx, plan, walk, step)
            .filter(|_| (port.read_count, port.write_count) == (0, 1));
        reuse.map_or(base, |it| it.prefer(cx, walk, step, base, unit_of))
    }

    /// Takes the placement that the spiller made room for.
    #[cold]
    fn claim_canonically(&mut self, at: &Situation) -> Result<(), Error> {
        let operands =
            at.cx.ssa.values_in(at.step.reads()).zip(&at.plan.notes.fates[at.step.reads()]);
        let was_to_survive =
            |value| operands.clone().any(|(it, fate)| it == value && fate.was_to_survive);
        let survives = |value: Value| {
            !at.rigid.include(at.cx.ssa.values[value].is_masked())
                && (at.walk.file.survives(value) || value.is_defined() && was_to_survive(value))
        };
        for (port, base) in
            placement::solve(at.cx, &mut self.claims, at.step, at.folded, &survives)?
        {
            self.bases[port.index() - at.step.ports().start] = base;
        }
        self.relocated.clear();
        self.hold_hub_state(at.cx);
        Ok(())
    }

    #[inline]
    fn claim(&mut self, at: &Situation, port: PortId, base: Unit) {
        self.claims.claim(&at.cx.ssa, &at.cx.ssa.ports[port], base);
        self.bases[port.index() - at.step.ports().start] = base;
    }

    #[inline]
    fn hold_hub_state(&mut self, cx: &Context) {
        self.wanted_by_hub
            .iter()
            .for_each(|&(value, unit)| self.claims.hold(unit, value, cx.ssa.values[value].width));
    }

    /// Finds a unit for each survivor that is loaded or displaced. When `thrifty`, a survivor that
    /// a port needs elsewhere moves there, which leaves as much room as the spiller counted on.
    #[inline]
    fn relocate_survivors(&mut self, at: &Situation, thrifty: bool) -> bool {
        let (Situation { cx, walk: Walk { file, prices, .. }, .. }, fixed) =
            (*at, at.cx.fixed(at.step));
        let (mut displaced, mut copies) =
            (SmallVec::<[Value; 8]>::new(), SmallVec::<[(Value, Unit); 4]>::new());
        for unit in self.claims.units() {
            let (claim, holder) = (self.claims[unit], file.holder(unit));
            if file.staying().contains(unit)
                && self.chooser(at).is_displaced(unit)
                && !fixed.units.written.contains(unit)
            {
                displaced.push(holder);
            }
            if claim.value != holder && file.survives(claim.value) {
                if file.unit_of(claim.value).is_none() && !displaced.contains(&claim.value) {
                    displaced.push(claim.value);
                }
                if !claim.written && fixed.safe.contains(unit) {
                    copies.push((claim.value, unit));
                }
            }
        }
        let overwritten = ones(cx.machine.registers.words.clone(), |it| {
            fixed.units.written.word(it) & file.staying().word(it)
        });
        overwritten.for_each(|unit| displaced.push(file.holder(Unit::new(unit))));
        for &(value, unit) in &copies {
            let is_better = |old| prices.at(cx, value, unit) <= prices.at(cx, value, old);
            let old = file.unit_of(value).filter(|_| !displaced.contains(&value));
            if self.relocated.iter().all(|&(other, _)| other != value)
                && (thrifty || old.is_some_and(is_better))
            {
                displaced.retain(|other| *other != value);
                self.relocated.push((value, unit));
            }
        }
        displaced.iter().all(|&value| {
            let is_unpromised = |unit| self.relocated.iter().all(|&(_, other)| other != unit);
            let refuge = self.chooser(at).cheapest_refuge(value, is_unpromised, Cost::MAX).unit;
            refuge.inspect(|&unit| self.relocated.push((value, unit))).is_some()
        })
    }
}
