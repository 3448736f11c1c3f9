//! Which registers are units, which units make a bank, and which parts of them are views.

use std::collections::{BTreeMap, BTreeSet};

use regalloc_core::cli::probe::Class;

use super::{Bank, Place};
use crate::forms;
use crate::names::is_inferred;
use crate::subject::Subject;

/// The most that a unit may have.
const MOST_BYTES: usize = 64;

pub(super) struct Registers<'a> {
    subject: &'a Subject,
    /// The size of each register that can hold a value.
    sizes: BTreeMap<&'a str, usize>,
    shunned: BTreeSet<&'a str>,
    /// Those that LLVM can spill, and does not shun.
    spilled: BTreeSet<&'a str>,
}

impl<'a> Registers<'a> {
    pub fn new(subject: &'a Subject) -> Self {
        let (mut sizes, mut spilled) = (BTreeMap::new(), BTreeSet::new());
        for (_, class) in subject.classes() {
            for member in class.members.iter().map(String::as_str) {
                let size = sizes.entry(member).or_insert(0);
                *size = class.spill_bytes.max(*size);
                spilled.extend(forms::slot_code(subject, class).map(|_| member));
            }
        }
        let shunned = subject.llvm.shunned();
        spilled.retain(|it| !shunned.contains(it) || subject.is_reserved(it));
        Self { subject, sizes, shunned, spilled }
    }

    /// Each class that holds one of the subtarget's types makes a bank, or adds to one. Any other makes
    /// one only if it is apart from those, and the smallest goes first: a larger one may need a feature.
    pub fn banks(&self) -> Vec<Bank<'a>> {
        let mut classes = self.subject.classes();
        classes.retain(|&(name, it)| {
            it.legal || !is_inferred(name) && forms::slot_code(self.subject, it).is_some()
        });
        classes.sort_by_key(|(_, it)| if it.legal { 0 } else { it.members.len() });
        let legal = classes.iter().filter(|(_, it)| it.legal);
        let legal = BTreeSet::from_iter(legal.flat_map(|(_, it)| self.units_of(it, None)));
        let mut banks = Vec::<Bank>::new();
        for (name, class) in classes {
            let units = self.units_of(class, None);
            let outermost = |unit: &'a str| {
                legal
                    .iter()
                    .copied()
                    .filter(|it| self.contains(it, unit))
                    .max_by_key(|it| self.sizes[it])
            };
            let is_apart = || {
                banks
                    .iter()
                    .flat_map(|it| &it.units)
                    .all(|a| units.iter().all(|b| !self.overlap(a, b)))
            };
            let units = match class.legal {
                true => BTreeSet::from_iter(units.iter().filter_map(|it| outermost(it))),
                false if is_apart() => BTreeSet::from_iter(self.units_of(class, Some(class))),
                false => continue,
            };
            let Some(bytes) = units.iter().map(|it| self.sizes[it]).max() else { continue };
            let units =
                units.into_iter().filter(|it| self.sizes[it] == bytes && bytes <= MOST_BYTES);
            add(&mut banks, Bank { name, bytes, units: units.collect() });
        }
        for bank in &mut banks {
            self.widen(bank);
            let is_whole = |class: &Class| {
                class.spill_bytes == bank.bytes && bank.units.contains(&&*class.members[0])
            };
            let mut classes = self.subject.classes().into_iter();
            bank.name = classes.find(|(_, it)| is_whole(it)).map_or(bank.name, |it| it.0);
        }
        banks.retain(|bank| {
            bank.units.iter().any(|it| self.spilled.contains(it) && !self.subject.is_reserved(it))
        });
        banks
    }

    /// Where each unit is the double of a wider register, those become the units.
    fn widen(&self, bank: &mut Bank<'a>) {
        let spilled = self.spilled.iter().copied();
        let wider = |&unit: &&str| spilled.clone().find(|it| self.double_of(it) == Some(unit));
        let units = bank.units.iter().map(wider).collect::<Option<Vec<_>>>().unwrap_or_default();
        if let Some(first) = units.first() {
            (bank.bytes, bank.units) = (self.sizes[first], units);
        }
    }

    /// A register's *double* has a narrower part of each of its pieces, as MIPS's 32-bit accumulators
    /// are within its 64-bit ones.
    fn double_of(&self, reg: &str) -> Option<&'a str> {
        let parts = || self.parts(reg).map(|it| it.1);
        let is_piece = |it: &&str| self.atoms(it).len() < self.atoms(reg).len();
        let lacks_a_piece =
            |it: &&str| parts().filter(is_piece).any(|piece| !self.contains(it, piece));
        parts().filter(|it| !is_piece(it)).find(lacks_a_piece)
    }

    /// The places of the units and of their views.
    pub fn singles(&self, banks: &[Bank<'a>]) -> BTreeMap<&'a str, Place> {
        let mut places = BTreeMap::new();
        for (bank, Bank { bytes, units, .. }) in banks.iter().enumerate() {
            for (unit, &name) in units.iter().enumerate() {
                let whole = Place { bank, lanes: 1, bytes: *bytes, offset: 0, unit };
                places.insert(name, whole);
                places.extend(self.views(name, whole));
            }
        }
        places
    }

    /// A part that has no twin counts as the start of its unit, wherever LLVM has it.
    fn views(&self, unit: &str, whole: Place) -> Vec<(&'a str, Place)> {
        // The parts of the two would not fit together. Those of the wider are left out.
        if let Some(double) = self.double_of(unit) {
            let place = Place { bytes: self.sizes[double], ..whole };
            return [(double, place)].into_iter().chain(self.views(double, place)).collect();
        }
        let llvm = &self.subject.llvm;
        let is_allocated =
            |reg: &str| !self.shunned.contains(reg) && !self.subject.is_reserved(reg);
        let is_usable = |part: &str| is_allocated(part) || !is_allocated(unit);
        let parts = self.parts(unit).filter(|(_, part)| is_usable(part)).map(|(index, part)| {
            let index = &llvm.sub_registers[index];
            (self.sizes[part].min(index.bits.div_ceil(8)), index.offset_bits / 8, part)
        });
        let parts = BTreeSet::from_iter(parts.filter(|it| it.0 < whole.bytes));
        let start = |bytes| parts.iter().find(|it| it.0 == bytes).map_or(0, |it| it.1);
        let mut seen = BTreeSet::new();
        let views = parts.iter().map(|&(bytes, offset, part)| {
            (part, Place { bytes, offset: offset - start(bytes), ..whole })
        });
        views.filter(|(_, it)| it.offset + it.bytes <= whole.bytes && seen.insert(*it)).collect()
    }

    /// The members of a class, with each tuple taken apart. `also` counts as holding a type.
    fn units_of(&self, class: &'a Class, also: Option<&Class>) -> Vec<&'a str> {
        let all = class.members.iter().map(String::as_str).flat_map(|member| {
            let parts = self.parts(member).map(|it| it.1).filter(|it| !self.is_tuple(it, also));
            if self.is_tuple(member, also) { parts.collect() } else { vec![member] }
        });
        let all = BTreeSet::from_iter(all);
        let is_inside = |reg: &str| all.iter().any(|&it| it != reg && self.contains(it, reg));
        all.iter().copied().filter(|it| !is_inside(it)).collect()
    }

    /// A register stays whole if it holds pointers, or if another of its class has no lanes.
    fn is_tuple(&self, reg: &str, also: Option<&Class>) -> bool {
        let legal = self.subject.llvm.classes.values().filter(|it| it.legal).chain(also);
        let mut holding = legal.filter(|it| it.members.iter().any(|it| it == reg));
        self.has_lanes(reg)
            && holding
                .all(|it| !it.holds_pointers && it.members.iter().all(|it| self.has_lanes(it)))
    }

    /// Whether smaller registers that can be spilled make up all of it.
    fn has_lanes(&self, reg: &str) -> bool {
        let own = self.atoms(reg);
        let lanes = self.parts(reg).map(|it| it.1).filter(|it| self.spilled.contains(it));
        let covered = lanes.map(|it| self.atoms(it)).filter(|it| it.len() < own.len()).flatten();
        BTreeSet::from_iter(covered).len() == own.len()
    }

    /// Those that can hold a value, each with its index.
    fn parts(&self, reg: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let parts =
            self.subject.llvm.registers[reg].parts.iter().map(|(index, part)| (&**index, &**part));
        parts.filter(|(_, part)| self.sizes.contains_key(part))
    }

    /// LLVM's own pieces of a register. Two that share one overlap.
    fn atoms(&self, reg: &str) -> &'a [u32] {
        &self.subject.llvm.registers[reg].units
    }

    fn overlap(&self, a: &str, b: &str) -> bool {
        self.atoms(a).iter().any(|it| self.atoms(b).contains(it))
    }

    fn contains(&self, whole: &str, part: &str) -> bool {
        whole == part || self.subject.llvm.registers[whole].parts.values().any(|it| it == part)
    }
}

/// Joins a bank with those that share a unit with it.
fn add<'a>(banks: &mut Vec<Bank<'a>>, mut new: Bank<'a>) {
    let first = banks.iter().position(|it| it.units.iter().any(|it| new.units.contains(it)));
    let joined =
        Vec::from_iter(banks.extract_if(.., |it| it.units.iter().any(|it| new.units.contains(it))));
    new.units.extend(joined.into_iter().flat_map(|it| it.units));
    new.units.sort_unstable();
    new.units.dedup();
    banks.insert(first.unwrap_or(banks.len()), new);
}
