//! The call masks that a machine has met.

use super::byte_mask;
use crate::engine::machine::Machine;
use crate::engine::unit_set::UnitSet;
use crate::ir::Mask;
use crate::prelude::*;
use crate::tables::RegId;

/// What a call mask does to the allocatable units.
#[derive(Debug)]
pub(super) struct MaskEffect {
    pub clobbered: UnitSet,
    /// Of these, only the first `kept_bytes` survive.
    pub truncated: UnitSet,
    pub kept_bytes: u8,
}

#[derive(Debug, Default)]
pub(crate) struct Masks {
    numbers: FxHashMap<Vec<RegId>, u32>,
    effects: Vec<MaskEffect>,
}

impl Masks {
    /// The same for all masks that preserve the same registers, if any has been added.
    pub fn number(&self, mask: &Mask) -> Option<u32> {
        self.numbers.get(&mask.preserved).copied()
    }

    pub(super) fn effect(&self, mask: &Mask) -> &MaskEffect {
        &self.effects[self.number(mask).expect("validation has added every mask") as usize]
    }
}

impl Machine {
    /// Returns its number.
    pub fn add_mask(&mut self, mask: &Mask) -> u32 {
        let (number, effect) =
            (self.masks.effects.len() as u32, mask_effect(self, &mask.preserved));
        self.masks.effects.push(effect);
        self.masks.numbers.insert(mask.preserved.clone(), number);
        number
    }
}

fn mask_effect(machine: &Machine, preserved: &[RegId]) -> MaskEffect {
    let target = machine.target;
    let mut kept = vec![0u64; target.unit_count()];
    for reg in preserved.iter().map(|&reg| &target.regs[reg]) {
        reg.units().for_each(|unit| kept[unit] |= byte_mask(reg));
    }
    let mut effect =
        MaskEffect { clobbered: UnitSet::EMPTY, truncated: UnitSet::EMPTY, kept_bytes: u8::MAX };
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
