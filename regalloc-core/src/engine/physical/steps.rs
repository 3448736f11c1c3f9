//! Works out what physical registers leave for values around a step.

use core::ops::Range;

use super::{Physical, Point};
use crate::engine::machine::{FixedId, FixedUnits, Machine};
use crate::engine::patterns::Code;
use crate::ir::{Flags, Function, InstId, Operand, Register};

impl Physical {
    /// For a step between two points that executes `insts`. A run of copies executes none.
    #[inline(never)]
    pub fn fixed(
        &self,
        (function, code): (&Function, &Code),
        machine: &mut Machine,
        insts: Range<usize>,
        [before, after]: [Point; 2],
    ) -> FixedId {
        let pattern = insts.clone().next().map(|inst| code.ids[inst]);
        let key = (insts.len() <= 1).then_some((pattern, before.set, after.set));
        if let Some(&fixed) = key.and_then(|key| machine.points.fixed.get(&key)) {
            return fixed;
        }
        let mut units = FixedUnits {
            live_before: *self.pinned(before),
            closed_before: *self.pinned(before),
            closed_after: *self.pinned(after),
            ..FixedUnits::default()
        };
        for inst in insts.clone() {
            add_writes(function, machine, &mut units, InstId::new(inst));
            units.closed_after |= units.written;
            if inst + 1 < insts.end {
                units.closed_before |= units.written;
                units.closed_after |= *self.pinned(self.before[inst + 1]);
            }
        }
        let fixed = machine.intern_fixed(units);
        machine.points.fixed.extend(key.map(|key| (key, fixed)));
        fixed
    }
}

fn add_writes(function: &Function, machine: &Machine, units: &mut FixedUnits, inst: InstId) {
    let allocatable = &machine.registers.allocatable;
    for operand in function.operands_of(inst) {
        match *operand {
            Operand::Mask(mask) => {
                let effect = machine.masks.effect(&function.masks[mask]);
                units.written |= effect.clobbered;
                units.truncated |= effect.truncated;
                units.kept_bytes = effect.kept_bytes;
            }
            Operand::Reg(def) if def.is_def() => {
                let Register::Physical(reg) = def.reg else { continue };
                let written = || machine.target.regs[reg].units();
                units.written.extend(written().filter(|&unit| allocatable.contains(unit)));
                if def.flags.contains(Flags::EARLY_CLOBBER) {
                    units.closed_before.extend(written());
                }
            }
            _ => {}
        }
    }
}
