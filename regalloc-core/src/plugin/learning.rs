//! A description, completed by what LLVM knows about its registers.
//!
//! LLVM infers hundreds of classes and sub-register indices that no one would write down, and has
//! registers that only a rare instruction names. A function that uses one of those is allocated for a
//! copy of the target that has them all. What cannot be added, such as a class of registers in no bank,
//! is still lacking there.

use std::sync::Mutex;

use regalloc_shim::{Names, Part, Registers};

use super::numbers::Numbers;
use crate::tables::{
    Bank, BankId, ClassId, ClassInfo, MAX_UNITS, RegId, RegInfo, SubRegInfo, Target, Unit,
};

/// Targets last as long as the process, so each is completed once.
pub fn completed(numbers: &Numbers, names: &Names, llvm: &Registers) -> &'static Target {
    static KNOWN: Mutex<Vec<(&Target, &Target)>> = Mutex::new(Vec::new());
    let mut known = KNOWN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let described = numbers.target;
    if let Some(&(_, whole)) = known.iter().find(|it| std::ptr::eq(it.0, described)) {
        return whole;
    }
    let whole = Box::leak(Box::new(Lesson { described, numbers, names, llvm }.target()));
    known.push((described, whole));
    whole
}

struct Lesson<'a> {
    described: &'static Target,
    numbers: &'a Numbers,
    names: &'a Names,
    llvm: &'a Registers<'a>,
}

impl Lesson<'_> {
    fn target(&self) -> Target {
        let described = self.described;
        let mut target = Target {
            classes: extended(described.classes, self.classes()),
            sub_regs: extended(described.sub_regs, self.sub_regs()),
            ..described.clone()
        };
        if described.unit_count() < MAX_UNITS {
            let bank = foreign_bank(described);
            target.regs = extended(described.regs, self.foreign_regs(&bank));
            target.banks = extended(described.banks, [bank].into_iter());
        }
        target
    }

    fn reg(&self, number: u16) -> Option<(RegId, &'static RegInfo)> {
        self.numbers.described_reg(number.into()).map(|id| (id, &self.described.regs[id]))
    }

    fn classes(&self) -> impl Iterator<Item = ClassInfo> {
        self.numbers.classes.lacking(&self.names.classes).filter_map(|(number, name)| {
            let (members, spill_bytes) = self.llvm.classes[number];
            let is_allocated = |(_, reg): &(RegId, &RegInfo)| {
                reg.units().all(|unit| self.described.banks[reg.bank].order.contains(&unit))
            };
            let members = members.iter().filter_map(|&it| self.reg(it)).filter(is_allocated);
            let members = Vec::from_iter(members);
            // As in a description, a value that could be in several banks stays in the first.
            let (_, first) = members.iter().min_by_key(|(_, reg)| reg.bank)?;
            let shape = |reg: &RegInfo| (reg.bank, reg.lanes, reg.offset, reg.bytes);
            let alike = members.iter().filter(|(_, reg)| shape(reg) == shape(first));
            let bytes = (spill_bytes / u32::from(first.lanes)).clamp(1, first.bytes.into()) as u8;
            let regs = Vec::from_iter(alike.map(|&(id, _)| id)).leak();
            Some(ClassInfo { name: spelt(name), regs, bytes })
        })
    }

    /// An index is where it is in the described registers, if that is the same in all of them.
    fn sub_regs(&self) -> impl Iterator<Item = SubRegInfo> {
        let mut places = vec![Vec::new(); self.names.sub_regs.lines().count()];
        let mut parts = vec![Vec::new(); places.len()];
        for &Part { whole, index, reg } in self.llvm.parts {
            if let Some(((_, whole), (id, part))) = self.reg(whole).zip(self.reg(reg)) {
                parts[usize::from(index)].push(id);
                let lane = whole.units().position(|unit| unit == part.unit);
                let place = lane.map(|lane| (lane as u8, part.lanes, part.offset, part.bytes));
                if !places[usize::from(index)].contains(&place) {
                    places[usize::from(index)].push(place);
                }
            }
        }
        self.numbers.sub_regs.lacking(&self.names.sub_regs).filter_map(move |(number, name)| {
            let [Some((lane, lanes, offset, bytes))] = places[number][..] else { return None };
            let class = self.class_that_names(&parts[number])?;
            Some(SubRegInfo {
                name: name.to_owned().leak(),
                lane,
                lanes,
                offset,
                bytes,
                class,
                except: None,
            })
        })
    }

    /// What tells these parts from other registers of the same units: nothing if there are none.
    fn class_that_names(&self, parts: &[RegId]) -> Option<Option<ClassId>> {
        let Target { regs, classes, .. } = *self.described;
        let place = |reg: &RegInfo| (reg.unit, reg.lanes, reg.offset, reg.bytes);
        if regs.iter().filter(|it| place(it) == place(&regs[parts[0]])).count() == 1 {
            return Some(None);
        }
        let class = classes.iter().position(|class| parts.iter().all(|it| class.regs.contains(it)));
        class.map(|it| Some(ClassId::new(it)))
    }

    /// The registers that overlap no described one, so that no code of ours can disturb them.
    fn foreign_regs(&self, bank: &Bank) -> impl Iterator<Item = RegInfo> {
        let mut overlaps = vec![false; self.names.regs.lines().count()];
        for part in self.llvm.parts {
            overlaps[usize::from(part.reg)] |=
                self.reg(part.whole).or(self.reg(part.reg)).is_some();
        }
        for part in self.llvm.parts {
            overlaps[usize::from(part.whole)] |= overlaps[usize::from(part.reg)];
        }
        let (id, unit, bytes) =
            (BankId::new(self.described.banks.len()), bank.first, bank.lane_bytes);
        let lacking = self.numbers.regs.lacking(&self.names.regs);
        lacking.filter(move |&(number, _)| !overlaps[number]).map(move |(_, name)| RegInfo {
            name: spelt(name),
            bank: id,
            unit,
            lanes: 1,
            offset: 0,
            bytes,
            constant: false,
            clears: false,
        })
    }
}

/// Its registers all share one unit, which errs on the safe side: each may overlap any other.
fn foreign_bank(target: &Target) -> Bank {
    Bank {
        name: "foreign",
        first: Unit::new(target.unit_count()),
        len: 1,
        lane_bytes: 8,
        order: &[],
        compact: &[],
        mask: None,
        flags: &[],
        views: &[],
        scalable: None,
    }
}

fn extended<T: Clone>(described: &[T], learned: impl Iterator<Item = T>) -> &'static [T] {
    Vec::from_iter(described.iter().cloned().chain(learned)).leak()
}

/// As MIR does.
fn spelt(name: &str) -> &'static str {
    name.to_ascii_lowercase().leak()
}
