//! Moves, in terms of webs until those have their final units.

use crate::engine::analyse::ssa::{MAX_INGREDIENTS, Value};
use crate::ir::SlotId;
use crate::tables::{BankId, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place<R = Unit> {
    Register(R),
    Slot(SlotId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source<R = Unit> {
    Place(Place<R>),
    Recipe(Value),
    /// The value's def is repeated after all other moves, with its ingredients in these registers.
    Derived(Value, [R; MAX_INGREDIENTS]),
    Undefined,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Move<R = Unit> {
    pub to: Place<R>,
    pub from: Source<R>,
    pub bank: BankId,
    pub bytes: u8,
}

impl<R: Copy + PartialEq> Place<R> {
    #[inline]
    pub fn register(self) -> Option<R> {
        match self {
            Self::Register(register) => Some(register),
            Self::Slot(_) => None,
        }
    }

    #[inline]
    fn map<T>(self, convert: impl Fn(R) -> T) -> Place<T> {
        match self {
            Self::Register(register) => Place::Register(convert(register)),
            Self::Slot(slot) => Place::Slot(slot),
        }
    }
}

impl<R: Copy + PartialEq> Source<R> {
    #[inline]
    pub fn register(self) -> Option<R> {
        match self {
            Self::Place(place) => place.register(),
            _ => None,
        }
    }

    /// The registers that it reads.
    #[inline]
    pub fn registers(&self) -> &[R] {
        match self {
            Self::Place(Place::Register(register)) => core::slice::from_ref(register),
            Self::Derived(_, ingredients) => ingredients,
            _ => &[],
        }
    }
}

impl<R: Copy + PartialEq> Move<R> {
    /// Any other needs a register to go through, unless it stores a constant as such.
    #[inline]
    pub fn names_a_register(&self) -> bool {
        self.to.register().or(self.from.register()).is_some()
    }

    #[inline]
    pub fn map<T>(&self, convert: impl Fn(R) -> T) -> Move<T> {
        let from = match self.from {
            Source::Place(place) => Source::Place(place.map(&convert)),
            Source::Recipe(value) => Source::Recipe(value),
            Source::Derived(value, ingredients) => {
                Source::Derived(value, ingredients.map(&convert))
            }
            Source::Undefined => Source::Undefined,
        };
        Move { to: self.to.map(&convert), from, bank: self.bank, bytes: self.bytes }
    }
}
