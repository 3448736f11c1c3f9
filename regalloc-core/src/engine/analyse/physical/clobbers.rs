//! What the call masks that have been met do to the allocatable units.

use crate::engine::collections::UnitSet;
use crate::engine::machine::Machine;
use crate::ir::Mask;
use crate::prelude::*;
use crate::tables::{RegId, RegInfo};

#[derive(Debug)]
pub(super) struct Clobbers {
    pub clobbered: UnitSet,
    /// Of these, only the first `kept_bytes` survive.
    pub truncated: UnitSet,
    pub kept_bytes: u8,
}

#[derive(Debug, Default)]
pub(crate) struct CallClobbers {
    numbers: FxHashMap<Vec<RegId>, u32>,
    table: Vec<Clobbers>,
}

impl CallClobbers {
    /// The same for all masks that preserve the same registers, if any has been added.
    pub fn number(&self, mask: &Mask) -> Option<u32> {
        self.numbers.get(&mask.preserved).copied()
    }

    /// Returns the mask's number.
    pub fn add(&mut self, machine: &Machine, mask: &Mask) -> u32 {
        let number = self.table.len() as u32;
        self.table.push(clobbers(machine, &mask.preserved));
        self.numbers.insert(mask.preserved.clone(), number);
        number
    }

    pub(super) fn of(&self, mask: &Mask) -> &Clobbers {
        &self.table[self.number(mask).expect("the scan has added every mask") as usize]
    }
}

/// A bit for each byte of its unit that a register covers.
pub(super) fn byte_mask(reg: &RegInfo) -> u64 {
    (u64::MAX >> (64 - reg.bytes)) << reg.offset
}

fn clobbers(machine: &Machine, preserved: &[RegId]) -> Clobbers {
    let target = machine.target;
    let mut kept = vec![0u64; target.unit_count()];
    for reg in preserved.iter().map(|&reg| &target.regs[reg]) {
        reg.units().for_each(|unit| kept[unit] |= byte_mask(reg));
    }
    let mut effect =
        Clobbers { clobbered: UnitSet::EMPTY, truncated: UnitSet::EMPTY, kept_bytes: u8::MAX };
    for unit in machine.registers.allocatable.iter() {
        let bytes = kept[unit].trailing_ones() as u8;
        if bytes == 0 {
            effect.clobbered.insert(unit);
        } else if bytes < target.banks[machine.registers.bank_of[unit]].lane_bytes {
            effect.truncated.insert(unit);
            effect.kept_bytes = effect.kept_bytes.min(bytes);
        }
    }
    effect
}
