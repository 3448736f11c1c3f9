//! Registers, sub-register indices, classes and call masks.

use std::collections::{HashMap, HashSet};

use crate::tables::{RegInfo, SubRegInfo, Unit};

use super::{Comparison, Differences, Names};

/// The size of an index for which a back end states none.
const UNKNOWN_BITS: usize = u16::MAX as usize;

impl Comparison<'_> {
    /// Registers must overlap, and have parts, exactly where LLVM's do.
    pub fn registers(&self) -> Differences {
        let mut found = Differences::default();
        self.aliases(&mut found);
        self.parts(&mut found);
        self.shunned(&mut found);
        for index in self.target.sub_regs {
            if let Some(llvm) = found.known(index.name, self.llvm.sub_registers.get(index.name)) {
                let bits = 8 * usize::from(index.bytes) * usize::from(index.lanes);
                // A part of a byte has a lane of its own here.
                if llvm.bits < 8 {
                    continue;
                }
                if llvm.bits != UNKNOWN_BITS {
                    found.equal(index.name, "the size in bits", bits, llvm.bits);
                }
                // Not every back end gives lanes an offset. Their places are checked as parts.
                // A big-endian one counts from the other end.
                if (index.lane, index.lanes) == (0, 1) && !self.llvm.big_endian {
                    let offset = 8 * usize::from(index.offset);
                    found.equal(index.name, "the offset in bits", offset, llvm.offset_bits);
                }
            }
        }
        found
    }

    /// It is enough to know which single lanes each register overlaps.
    fn aliases(&self, found: &mut Differences) {
        let mut ours: HashMap<Unit, Vec<&RegInfo>> = HashMap::new();
        let mut theirs: HashMap<u32, Vec<&str>> = HashMap::new();
        for reg in self.target.regs.iter().filter(|reg| reg.lanes == 1) {
            ours.entry(reg.unit).or_default().push(reg);
            for &unit in self.llvm.registers.get(reg.name).iter().flat_map(|llvm| &llvm.units) {
                theirs.entry(unit).or_default().push(reg.name);
            }
        }
        for reg in self.target.regs {
            let Some(llvm) = found.known(reg.name, self.llvm.registers.get(reg.name)) else {
                continue;
            };
            // Nothing is ever put where these could disturb each other.
            if self.target.banks[reg.bank].order.is_empty() {
                continue;
            }
            let ours = reg.units().flat_map(|unit| &ours[&unit]).filter(|it| share_bytes(reg, it));
            let theirs = llvm.units.iter().filter_map(|unit| theirs.get(unit)).flatten();
            let (ours, theirs) = (ours.map(|it| it.name).collect(), theirs.copied().collect());
            found.same_names(reg.name, "aliases", &ours, &theirs);
        }
    }

    fn parts(&self, found: &mut Differences) {
        let indices: HashMap<_, _> = self.target.sub_regs.iter().map(|it| (it.name, it)).collect();
        for reg in self.target.regs {
            for (index, part) in self.llvm.registers.get(reg.name).iter().flat_map(|it| &it.parts) {
                // LLVM has parts that nothing can allocate, such as the low half of the counter.
                if let (Some(index), Some(&(part, _))) =
                    (indices.get(&**index), self.regs.get(&**part))
                    && !self.target.banks[reg.bank].order.is_empty()
                    && !is_part(reg, self.meant_in(reg, index), &self.target.regs[part])
                {
                    let part = self.target.regs[part].name;
                    found.note(reg.name, format!("only in LLVM is its {} {part}", index.name));
                }
            }
        }
    }

    /// Only a whole unit or a half gets values of its own.
    fn shunned(&self, found: &mut Differences) {
        let lacking = self.sharing_a_unit(self.target.modes[self.mode].reserved);
        for name in (&self.llvm.shunned() - &lacking).into_iter().filter(|it| self.is_allocated(it))
        {
            let reg = &self.target.regs[self.regs[name].0];
            if reg.offset + reg.bytes == self.target.banks[reg.bank].lane_bytes {
                found.note(name, "it is allocated here, and never by LLVM");
            }
        }
    }

    fn meant_in<'i>(&'i self, reg: &RegInfo, index: &'i SubRegInfo) -> &'i SubRegInfo {
        let exception = index.except.filter(|&(bank, _)| bank == reg.bank);
        exception.map_or(index, |(_, other)| &self.target.sub_regs[other])
    }

    /// A class with one of LLVM's names must have its members, and hold all that LLVM would spill.
    /// Every class that LLVM allocates must be described, unless it is `left_out`.
    pub fn classes(&self, left_out: impl Fn(&str) -> bool) -> Differences {
        let mut found = Differences::default();
        for (name, llvm) in &self.llvm.classes {
            let Some(class) = self.target.class_named(name) else {
                if llvm.allocatable && !left_out(name) {
                    found.note(name, "the class is not described");
                }
                continue;
            };
            let class = &self.target.classes[class];
            let members = self.described(&llvm.members);
            found.same_names(name, "members", &self.names(class.regs), &members);
            // The size of a view or of a tuple is checked with its parts. LLVM may pad their slots.
            let (first, bytes) =
                (&self.target.regs[class.regs[0]], self.real_bytes(class, class.bytes));
            let is_own = class.bytes < first.bytes
                || (first.lanes, first.bytes) == (1, self.target.banks[first.bank].lane_bytes);
            if is_own && bytes < llvm.spill_bytes && self.is_allocated(first.name) {
                found.equal(name, "the size", bytes, llvm.spill_bytes);
            }
        }
        found
    }

    /// Every mask that is not `left_out` must be described, and preserve what LLVM's does.
    pub fn masks(&self, left_out: impl Fn(&str) -> bool) -> Differences {
        let mut found = Differences::default();
        for mask in self.target.masks {
            let Some(llvm) = found.known(mask.name, self.llvm.masks.get(mask.name)) else {
                continue;
            };
            let bytes: HashSet<_> =
                mask.preserved.iter().flat_map(|&reg| bytes_of(&self.target.regs[reg])).collect();
            let preserved = self.regs_where(|reg| bytes_of(reg).all(|it| bytes.contains(&it)));
            // A tuple goes by its lanes, and LLVM lists only some.
            let others = self.regs_where(|reg| reg.constant || reg.lanes > 1);
            let (ours, llvm) = (&preserved - &others, &self.described(llvm) - &others);
            found.same_names(mask.name, "preserved", &ours, &llvm);
        }
        for name in self.llvm.masks.keys().filter(|name| !left_out(name)) {
            if !self.target.masks.iter().any(|mask| mask.name == name) {
                found.note(name, "the mask is not described");
            }
        }
        found
    }

    fn regs_where(&self, holds: impl Fn(&RegInfo) -> bool) -> Names<'_> {
        self.target.regs.iter().filter(|reg| holds(reg)).map(|reg| reg.name).collect()
    }
}

fn share_bytes(a: &RegInfo, b: &RegInfo) -> bool {
    a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes
}

fn bytes_of(reg: &RegInfo) -> impl Iterator<Item = (Unit, u8)> {
    reg.units().flat_map(|unit| (reg.offset..reg.offset + reg.bytes).map(move |byte| (unit, byte)))
}

fn is_part(whole: &RegInfo, index: &SubRegInfo, part: &RegInfo) -> bool {
    part.unit.index() == whole.unit.index() + usize::from(index.lane)
        && (part.lanes, part.offset, part.bytes) == (index.lanes, index.offset, index.bytes)
}
