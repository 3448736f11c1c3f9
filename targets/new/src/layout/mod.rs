//! Fits LLVM's registers into banks: which are units, which are views of those, and which are tuples.
//!
//! What does not fit is left out, and so are the opcodes that name it.

mod indices;
mod tuples;
mod units;

use std::collections::{BTreeMap, BTreeSet};

use crate::forms;
use crate::names::natural;
use crate::subject::Subject;
pub use indices::Index;
use units::Registers;

pub struct Layout<'a> {
    pub banks: Vec<Bank<'a>>,
    /// The registers that share no byte with any bank, and are never allocated.
    pub special: BTreeSet<&'a str>,
    /// Where each register of a bank is.
    pub places: BTreeMap<&'a str, Place>,
    pub indices: BTreeMap<&'a str, Index<'a>>,
}

pub struct Bank<'a> {
    /// That of a class of its units.
    pub name: &'a str,
    pub bytes: usize,
    pub units: Vec<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub bank: usize,
    pub lanes: usize,
    /// Of each lane.
    pub bytes: usize,
    pub offset: usize,
    /// The first, counted within the bank.
    pub unit: usize,
}

impl<'a> Layout<'a> {
    pub fn of(subject: &'a Subject) -> Self {
        let registers = Registers::new(subject);
        let mut banks = registers.banks();
        banks.iter_mut().for_each(|bank| bank.units.sort_by_key(|it| natural(it)));
        // The order of the units follows from the tuples, and those from the views.
        let tuples = tuples::find(subject, &registers.singles(&banks), &mut banks);
        let mut places = registers.singles(&banks);
        tuples::place(&tuples, &mut places);

        let taken =
            BTreeSet::from_iter(places.keys().flat_map(|&it| &subject.llvm.registers[it].units));
        let is_apart =
            |name: &&str| subject.llvm.registers[*name].units.iter().all(|it| !taken.contains(it));
        let special = subject.llvm.registers.keys().map(String::as_str).filter(is_apart).collect();
        let indices = indices::find(subject, &places);
        Self { banks, special, places, indices }
    }

    pub fn has(&self, reg: &str) -> bool {
        self.places.contains_key(reg) || self.special.contains(reg)
    }

    /// Those members of a class that are described, led by the ones that it is allocated from. A class of
    /// which only special registers are left has none.
    pub fn members(&self, subject: &'a Subject, class: &str) -> Vec<&'a str> {
        let class = &subject.llvm.classes[class];
        let mut members =
            Vec::from_iter(class.members.iter().map(String::as_str).filter(|it| self.has(it)));
        members.sort_by_key(|&it| {
            (self.places.get(it).map_or((usize::MAX, 0), |it| (it.bank, it.offset)), natural(it))
        });
        let is_usable = members.len() == class.members.len()
            || members.first().is_some_and(|it| self.places.contains_key(it));
        if is_usable { members } else { Vec::new() }
    }

    /// The units of a bank that can be moved and spilled, best first.
    pub fn order(&self, subject: &Subject, bank: usize) -> Vec<&'a str> {
        let spilled =
            forms::choose(subject, self).into_iter().flat_map(|it| self.members(subject, it.class));
        let is_whole =
            |it: &Place| (it.bank, it.lanes, it.bytes) == (bank, 1, self.banks[bank].bytes);
        let spilled = BTreeSet::from_iter(
            spilled
                .filter_map(|it| self.places.get(it).copied())
                .filter(is_whole)
                .map(|it| it.unit),
        );
        let listed = subject.classes().into_iter().flat_map(|(_, it)| &it.order);
        let listed = listed
            .filter_map(|it| self.places.get(&**it))
            .filter(|it| (it.bank, it.lanes) == (bank, 1));
        let mut seen = BTreeSet::new();
        let units = listed.filter(|it| spilled.contains(&it.unit) && seen.insert(it.unit));
        let mut order = Vec::from_iter(units.map(|it| self.banks[bank].units[it.unit]));
        let saved =
            subject.functions[0].callee_saved.iter().filter_map(|it| self.places.get(&**it));
        let saved = BTreeSet::from_iter(saved.filter(|it| it.bank == bank).map(|it| it.unit));
        // A jump may go on any edge, so what it overwrites can hold no value.
        let jumps = subject.llvm.jump.iter().flatten();
        let lost = jumps.flat_map(|it| &subject.llvm.opcodes[&it.opcode].implicit_defs);
        let lost = Vec::from_iter(
            lost.filter_map(|it| self.places.get(&**it)).map(|it| (it.bank, it.unit)),
        );
        let shunned = subject.llvm.shunned();
        order.retain(|it| {
            !subject.is_reserved(it)
                && !shunned.contains(it)
                && !lost.contains(&(bank, self.places[it].unit))
        });
        order.sort_by_key(|it| saved.contains(&self.places[it].unit));
        order
    }
}
