//! Registers, sub-register indices, classes and call masks.

use regalloc_core::tables::{RegInfo, SubRegInfo};

use super::{Comparison, Differences, Names};

impl Comparison<'_> {
    /// Registers must overlap, and have parts, exactly where LLVM's do.
    pub fn registers(&self) -> Differences {
        let mut found = Differences::default();
        for reg in self.target.regs {
            let Some(llvm) = found.known(reg.name, self.llvm.registers.get(reg.name)) else {
                continue;
            };
            let aliases = self.regs_where(|other| {
                let other = self.llvm.registers.get(other.name);
                other.is_some_and(|other| other.units.iter().any(|unit| llvm.units.contains(unit)))
            });
            let ours = self.regs_where(|other| overlap(reg, other));
            found.same_names(reg.name, "aliases", &ours, &aliases);

            for index in self.target.sub_regs {
                let part = self.target.regs.iter().find(|part| is_part(reg, index, part));
                let part = part.map(|part| part.name).filter(|&name| name != reg.name);
                let theirs = llvm.parts.get(index.name).map(String::as_str);
                // LLVM has parts that nothing can allocate, such as the low half of the counter.
                let theirs = theirs.filter(|name| self.target.reg_named(name).is_some());
                if theirs.is_some() {
                    found.equal(reg.name, index.name, part, theirs);
                }
            }
        }
        for index in self.target.sub_regs {
            if let Some(llvm) = found.known(index.name, self.llvm.sub_registers.get(index.name)) {
                let lane_bits = 8 * usize::from(index.bytes);
                let start = lane_bits * usize::from(index.lane) + 8 * usize::from(index.offset);
                let ours = (start, lane_bits * usize::from(index.lanes));
                found.equal(index.name, "the span of bits", ours, (llvm.offset_bits, llvm.bits));
            }
        }
        found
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
            let lanes = self.target.regs[class.regs[0]].lanes;
            let bytes = usize::from(class.bytes) * usize::from(lanes);
            if bytes < llvm.spill_bytes {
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
            let preserved = self.regs_where(|part| {
                mask.preserved.iter().any(|&whole| contains(&self.target.regs[whole], part))
            });
            found.same_names(mask.name, "preserved", &preserved, &self.described(llvm));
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

fn overlap(a: &RegInfo, b: &RegInfo) -> bool {
    a.units().any(|unit| b.units().any(|other| other == unit))
        && a.offset < b.offset + b.bytes
        && b.offset < a.offset + a.bytes
}

fn contains(whole: &RegInfo, part: &RegInfo) -> bool {
    part.units().all(|unit| whole.units().any(|other| other == unit))
        && whole.offset <= part.offset
        && part.offset + part.bytes <= whole.offset + whole.bytes
}

fn is_part(whole: &RegInfo, index: &SubRegInfo, part: &RegInfo) -> bool {
    part.unit.index() == whole.unit.index() + usize::from(index.lane)
        && (part.lanes, part.offset, part.bytes) == (index.lanes, index.offset, index.bytes)
}
