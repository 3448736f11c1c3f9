//! The state of the colourer's walk, and the small steps that keep its parts in agreement.

use super::colouring::{Action, Colouring};
use super::moves::{Move, Place, Source};
use super::prices::Prices;
use super::register_file::RegisterFile;
use super::webs::{Web, WebAffinity, Webs};
use crate::engine::analyse::cfg::{EdgeId, Node};
use crate::engine::analyse::ssa::{PortId, StepId, Value};
use crate::engine::analyse::{Context, variants};
use crate::engine::collections::ones;
use crate::engine::spill::Plan;
use crate::ir::Span;
use crate::tables::Unit;

/// Between steps, a unit has a live web just if it holds a value.
#[derive(Debug, Default)]
pub(super) struct Walk {
    pub file: RegisterFile,
    pub webs: Webs,
    pub prices: Prices,
    pub out: Colouring,
    pub node: Node,
    pub step: StepId,
}

impl Walk {
    #[inline(always)]
    pub fn occupy(&mut self, unit: Unit, value: Value) {
        self.file.occupy(unit, value);
        self.prices.used.insert(unit);
    }

    #[inline(always)]
    pub fn release(&mut self, unit: Unit) {
        self.file.vacate(unit);
        self.webs.end(unit);
    }

    /// Releases the unit of a value, if it has one.
    #[inline]
    pub fn free(&mut self, value: Value) {
        self.file.unit_of(value).into_iter().for_each(|unit| self.release(unit));
    }

    /// Adds to the parallel move ahead of the step.
    #[inline(always)]
    pub fn add_move(&mut self, next: Move<Web>) {
        if let (Place::Register(web), Some(from)) = (next.to, next.from.register()) {
            if web == from {
                return;
            }
            self.webs.add_affinity(WebAffinity::new(web, from, self.prices.move_cost));
        }
        self.act(Action::Move(next));
    }

    /// Notes what that move must leave alone if it needs a spare unit: the occupied ones, and
    /// `others`.
    #[inline]
    pub fn note_bystanders(&mut self, cx: &Context, others: impl Iterator<Item = Web>) {
        let start = self.out.bystanders.len();
        let occupied =
            ones(cx.machine.registers.words.clone(), |word| self.file.occupied().word(word));
        occupied
            .map(|unit| self.webs.at(Unit::new(unit)))
            .chain(others)
            .for_each(|web| self.out.bystanders.push(web));
        self.act(Action::Spare(Span::new(start, self.out.bystanders.len())));
        self.file.settle_defs();
    }

    #[inline(always)]
    pub fn act(&mut self, action: Action) {
        self.out.actions.push((self.step, action));
    }

    /// Puts a result in a unit whose web is live already. `fresh` is its port, if that had a free
    /// choice.
    #[inline(always)]
    pub fn define(
        &mut self,
        cx: &Context,
        plan: &Plan,
        lane: usize,
        unit: Unit,
        fresh: Option<PortId>,
    ) {
        self.out.lanes[lane] = self.webs.at(unit);
        self.occupy(unit, cx.ssa.lanes[lane].value);
        fresh.into_iter().for_each(|port| self.file.mark_fresh(unit, port));
        if plan.notes.fates[lane].is_stored {
            self.act(Action::Store(lane as u32));
        }
    }

    /// Frees the unit of a result that nothing reads from there.
    #[inline]
    pub fn discard(&mut self, unit: Unit) {
        self.release(unit);
        self.file.borrow(unit, true);
    }

    /// The web of a value that is in a register.
    #[inline(always)]
    pub fn web_of(&self, value: Value) -> Option<Web> {
        self.file.unit_of(value).map(|unit| self.webs.at(unit))
    }

    /// Whether a node that has been decided starts with `value` in `unit`.
    pub fn is_at_entry(&self, plan: &Plan, node: Node, value: Value, unit: Unit) -> bool {
        let residents = &plan.residents.values;
        let position = residents.range(node.index()).find(|&it| residents.items[it] == value);
        position.is_some_and(|it| self.webs.unit(self.out.entry[it]) == unit)
    }

    /// The move that stores a value from its register.
    pub fn store(&self, cx: &Context, plan: &Plan, value: Value) -> Move<Web> {
        let (info, web) =
            (&cx.ssa.values[value], self.web_of(value).expect("a value is stored from a register"));
        let to = Place::Slot(plan.slots.of(value).expect("a stored value has a slot"));
        Move { to, from: Source::Place(Place::Register(web)), bank: info.bank, bytes: info.width }
    }

    /// The move that fills a phi's slot for an edge, unless none is needed.
    #[inline]
    pub fn fill_slot(
        &self,
        cx: &Context,
        plan: &Plan,
        edge: EdgeId,
        phi: Value,
    ) -> Option<Move<Web>> {
        let (input, info) = (plan.slot_input(cx, edge, phi)?, &cx.ssa.values[phi]);
        // A constant that can be stored as such may need no register at all.
        let web =
            self.web_of(input).filter(|_| variants::direct_store(cx, input, info.width).is_none());
        let to = Place::Slot(plan.slots.of(phi)?);
        Some(Move { to, from: source(cx, plan, input, web), bank: info.bank, bytes: info.width })
    }
}

/// Where to get a value that is in `web`, or in no register.
#[inline]
pub(super) fn source(cx: &Context, plan: &Plan, value: Value, web: Option<Web>) -> Source<Web> {
    match web.map(Place::Register).or_else(|| plan.slots.of(value).map(Place::Slot)) {
        Some(place) => Source::Place(place),
        None if !value.is_defined() => Source::Undefined,
        None => {
            assert!(cx.ssa.values[value].has_recipe(), "a live value is nowhere");
            Source::Recipe(value)
        }
    }
}

/// `web_of` finds each of the value's ingredients once the other moves are done.
pub(super) fn derived(
    cx: &Context,
    value: Value,
    web_of: impl Fn(Value) -> Option<Web>,
) -> Source<Web> {
    let mut webs =
        cx.ssa.ingredients(value).map(|it| web_of(it).expect("an ingredient is in a register"));
    let first = webs.next().unwrap_or_default();
    Source::Derived(value, [first, webs.next().unwrap_or(first)])
}
