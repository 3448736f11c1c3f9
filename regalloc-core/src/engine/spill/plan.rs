//! What the spiller decides.

use crate::engine::cfg::{EdgeId, Node};
use crate::engine::context::Context;
use crate::engine::liveness::{Column, Crossing, Planes};
use crate::engine::ssa::{PortId, StepId, Value};
use crate::engine::unit_set::UnitSet;
use crate::ir::Span;
use crate::prelude::*;

/// Where a live value is. It is always in at least one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Residence {
    pub in_register: bool,
    pub in_slot: bool,
}

impl Residence {
    /// What is undefined needs neither a reload nor a store.
    pub(super) const EVERYWHERE: Self = Self { in_register: true, in_slot: true };
    pub(super) const IN_SLOT: Self = Self { in_register: false, in_slot: true };

    #[inline]
    pub(super) fn at_birth(cx: &Context, value: Value) -> Self {
        Self { in_register: true, in_slot: cx.ssa.values[value].recipe.is_some() }
    }
}

/// The same for the columns of one plane. A gap is in neither place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Residences {
    pub in_register: u64,
    pub in_slot: u64,
}

impl Residences {
    pub(super) const EVERYWHERE: Self = Self { in_register: !0, in_slot: !0 };

    #[inline]
    pub fn of(self, column: Column) -> Residence {
        let has = |word: u64| word & column.bit() != 0;
        Residence { in_register: has(self.in_register), in_slot: has(self.in_slot) }
    }

    #[inline]
    pub(super) fn set(&mut self, column: Column, to: Residence) {
        let [in_register, in_slot] = [to.in_register, to.in_slot].map(|it| if it { !0 } else { 0 });
        *self = self.with(column.bit(), Self { in_register, in_slot });
    }

    /// With the columns of `mask` taken from `other`.
    #[inline]
    pub(super) fn with(self, mask: u64, other: Self) -> Self {
        Self {
            in_register: self.in_register & !mask | other.in_register & mask,
            in_slot: self.in_slot & !mask | other.in_slot & mask,
        }
    }
}

/// A use that reads its slot directly.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Folded {
    pub port: PortId,
    /// The position among the opcode's folds.
    pub form: u8,
}

/// What there is to say about a step, as runs of [`Plan::noted`]. Most steps have none.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Note {
    pub evicted: Span,
    pub crossing: Span,
    pub derived: Span,
}

#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// A row for each node.
    pub entry: Planes<Residences>,
    /// A row for each edge.
    pub exit: Planes<Residences>,
    /// For each step.
    pub folds: Vec<Option<Folded>>,
    /// For each step, a position in `notes`. The first note is empty.
    pub(super) note_of: Vec<u32>,
    pub(super) notes: Vec<Note>,
    pub(super) noted: Vec<Value>,
    /// For each derivable value, whether its slot is ever read. Empty if nothing was evicted.
    pub is_loaded: Vec<bool>,
    /// The values that were evicted in a node before their slot was valid.
    pub unsaved: Vec<(Value, Node)>,
    /// The units that each hub's state may use.
    pub hub_units: Vec<(Node, UnitSet)>,
    /// For each plane, the columns of the values that ever lose their registers.
    pub unsettled: Vec<u64>,
    /// Every value is in a register throughout its life.
    pub keeps_everything: bool,
}

impl Plan {
    #[inline]
    pub fn at_entry(&self, node: Node, column: Column) -> Residence {
        self.entry[(node.index(), column.plane())].of(column)
    }

    #[inline]
    pub fn at_exit(&self, edge: EdgeId, column: Column) -> Residence {
        self.exit[(edge.index(), column.plane())].of(column)
    }

    /// Whether all that the step reads is in registers and stays there, as does all else.
    #[inline]
    pub fn is_uneventful(&self, step: StepId) -> bool {
        self.note_of[step] == 0
    }

    /// The values that stay live and give up their registers.
    #[inline]
    pub fn evicted(&self, step: StepId) -> &[Value] {
        &self.noted[self.note(step).evicted.range()]
    }

    /// If the step writes physical registers, the values in registers across it.
    #[inline]
    pub fn crossing(&self, step: StepId) -> &[Value] {
        &self.noted[self.note(step).crossing.range()]
    }

    /// The values that the step derives instead of loading them.
    #[inline]
    pub fn derived(&self, step: StepId) -> &[Value] {
        &self.noted[self.note(step).derived.range()]
    }

    #[inline]
    fn note(&self, step: StepId) -> &Note {
        &self.notes[self.note_of[step] as usize]
    }

    /// The values that must reach a slot on `edge` and are not in one at its start.
    #[inline]
    pub fn unsaved_on(&self, cx: &Context, edge: EdgeId) -> impl Iterator<Item = Crossing> {
        let to = cx.cfg.edges[edge].to.index();
        cx.some_across(edge, move |plane| {
            self.entry[(to, plane)].in_slot & !self.exit[(edge.index(), plane)].in_slot
        })
    }

    /// Whether a value that `edge` must bring into a register is derived there.
    pub fn derives_on(&self, cx: &Context, edge: EdgeId, crossing: &Crossing) -> bool {
        let to = cx.cfg.edges[edge].to;
        let is_at_hand = |ingredient: Value| {
            let column = cx.liveness.column[ingredient];
            cx.liveness.find_at_entry(to, ingredient).is_some()
                && self.at_entry(to, column).in_register
                && self.at_exit(edge, column).in_register
        };
        cx.ssa.values[crossing.value].is_derivable
            && !cx.is_rigid(edge, crossing)
            && cx.ssa.ingredients(crossing.value).all(is_at_hand)
    }

    pub fn units_of_hub(&self, hub: Node) -> &UnitSet {
        &self.hub_units[self.hub_units.partition_point(|&(node, _)| node < hub)].1
    }
}
