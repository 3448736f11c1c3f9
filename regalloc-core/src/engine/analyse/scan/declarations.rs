//! Checks what a function declares, as opposed to its code.

use crate::ir::Function;
use crate::prelude::*;
use crate::tables::{OccupancyStep, Setup, Target};
use crate::{Entity, Malformed};

pub(super) fn exists(found: bool, entity: Entity) -> Result<(), Malformed> {
    if found { Ok(()) } else { Err(Malformed::Unknown(entity)) }
}

pub(super) fn validate(target: &Target, function: &Function) -> Result<(), Malformed> {
    if function.blocks.is_empty() {
        return Err(Malformed::NoBlocks);
    }
    let mut regs = (function.blocks.iter().flat_map(|block| &block.live_ins))
        .chain(function.vregs.iter().filter_map(|vreg| vreg.preferred.as_ref()));
    exists(regs.all(|reg| reg.index() < target.regs.len()), Entity::Register)?;
    exists(function.vregs.iter().all(|it| it.class.index() < target.classes.len()), Entity::Class)
}

pub(crate) fn validate_setup(target: &Target, setup: &Setup) -> Result<(), Malformed> {
    exists(setup.mode.index() < target.modes.len(), Entity::Mode)?;
    let scratch = setup.frame_scratch.iter().map(|scratch| &scratch.reg);
    let mut regs =
        setup.reserved.iter().chain(&setup.pinned).chain(&setup.callee_saved).chain(scratch);
    exists(regs.all(|reg| reg.index() < target.regs.len()), Entity::Register)?;
    let mut banks = (setup.occupancy.iter().map(|step| step.bank))
        .chain(setup.spill_lanes.iter().flat_map(|lanes| [lanes.from, lanes.to]));
    exists(banks.all(|bank| bank.index() < target.banks.len()), Entity::Bank)?;

    let fits = |step: &OccupancyStep| {
        step.waves > 0 && (1..=target.banks[step.bank].len).contains(&step.registers)
    };
    let rise = setup.occupancy.is_sorted_by(|a, b| a.bank != b.bank || a.registers < b.registers);
    if !rise || !setup.occupancy.iter().all(fits) {
        return Err(Malformed::Setup(
            "occupancy steps must rise within their bank, and each allow a wave".to_owned(),
        ));
    }
    if !setup.pinned.iter().all(|reg| setup.reserved.contains(reg)) {
        return Err(Malformed::Setup("a pinned register must be reserved".to_owned()));
    }
    if setup.stack_align.is_some_and(|align| !align.is_power_of_two()) {
        return Err(Malformed::Setup("the stack's alignment must be a power of two".to_owned()));
    }
    if setup.spill_lanes.is_some_and(|lanes| lanes.bytes_per_unit == 0 || lanes.from == lanes.to) {
        return Err(Malformed::Setup("spill lanes need room in another bank".to_owned()));
    }
    Ok(())
}
