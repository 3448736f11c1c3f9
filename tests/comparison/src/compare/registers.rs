//! Registers, sub-register indices, classes and call masks.

use std::collections::{HashMap, HashSet};

use regalloc_core::tables::{ClassInfo, RegInfo, SubRegInfo, Unit};

use super::{Comparison, Differences, Names};

/// The size of an index for which a back end states none.
const UNKNOWN_BITS: usize = u16::MAX as usize;

impl Comparison<'_> {
    /// Registers must overlap, and have parts, exactly where LLVM's do.
    pub fn registers(&self) -> Differences {
        let mut found = Differences::default();
        self.aliases(&mut found);
        self.parts(&mut found);
        for index in self.target.sub_regs {
            if let Some(llvm) = found.known(index.name, self.llvm.sub_registers.get(index.name)) {
                let bits = 8 * usize::from(index.bytes) * usize::from(index.lanes);
                if llvm.bits != UNKNOWN_BITS {
                    found.equal(index.name, "the size in bits", bits, llvm.bits);
                }
                // Not every back end gives lanes an offset. Their places are checked as parts.
                if (index.lane, index.lanes) == (0, 1) {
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
                    && !is_part(reg, index, &self.target.regs[part])
                {
                    let part = self.target.regs[part].name;
                    found.note(reg.name, format!("only in LLVM is its {} {part}", index.name));
                }
            }
        }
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
            let bytes = self.real_bytes(class, self.spilled_bytes(class));
            if bytes < llvm.spill_bytes {
                found.equal(name, "the size", bytes, llvm.spill_bytes);
            }
        }
        found
    }

    /// A view of a scalable register is spilled with the whole, unless a form is narrower.
    fn spilled_bytes(&self, class: &ClassInfo) -> u8 {
        let bank_of = |class: &ClassInfo| self.target.regs[class.regs[0]].bank;
        let bank = bank_of(class);
        let forms = self.target.modes[self.mode].spills.iter();
        let fitting = forms.filter(|it| {
            bank_of(&self.target.classes[it.class]) == bank && it.bytes >= class.bytes
        });
        let narrowest = fitting.map(|it| it.bytes).min();
        narrowest.filter(|_| self.target.banks[bank].scalable.is_some()).unwrap_or(class.bytes)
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
            let constant = self.regs_where(|reg| reg.constant);
            let (ours, llvm) = (&preserved - &constant, &self.described(llvm) - &constant);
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
