//! Sets registers aside for code that runs in every thread.
//!
//! Such code overwrites the parked threads' copies too, and they may hold anything. So what it
//! writes gets registers that no other value ever uses, ahead of allocation, and is never moved.

use core::ops::RangeInclusive;

use crate::engine::collections::UnitSet;
use crate::engine::machine::{Machine, Shape, Wanted};
use crate::ir::{
    BlockId, Flags, Function, InstId, Operand, RegOperand, Register, VReg, virtual_operands,
};
use crate::prelude::*;
use crate::tables::{RegId, Traits, Unit};
use crate::{Conflict, Error, ErrorKind};

/// A virtual register that whole-wave code writes.
struct Resident {
    vreg: VReg,
    written_by: InstId,
    /// The instructions over which it needs its register: all, unless it stays within a block.
    needed: RangeInclusive<usize>,
    is_local: bool,
}

/// The function with those registers assigned and reserved, and the registers, if there are any.
pub(crate) fn set_aside(
    function: &Function,
    machine: &mut Machine,
) -> Result<Option<(Function, Vec<RegId>)>, Error> {
    let residents = residents(function, machine)?;
    if residents.is_empty() {
        return Ok(None);
    }
    let free = untouched_units(function, machine);
    let mut rewritten = function.clone();
    let mut taken: Vec<(Unit, &Resident)> = Vec::new();
    let mut bases = vec![None; function.vregs.len()];
    for resident in &residents {
        let own = function.vregs[resident.vreg].class;
        let id = machine.constraint(Wanted::operand(machine.target, None, own, None));
        let constraint = &machine.constraints[id];
        let units =
            |base: Unit| (0..constraint.shape.lanes).map(move |lane| base.plus(lane.into()));
        let is_free = |unit| {
            free.contains(unit)
                && taken.iter().all(|&(u, other)| u != unit || !other.meets(resident))
        };
        let mut candidates =
            machine.bank(constraint.shape.bank).among(|word| constraint.bases.word(word));
        let Some(base) = candidates.find(|&base| units(base).all(is_free)) else {
            return Err(Conflict::WholeWave.at(resident.written_by));
        };
        drop(candidates);
        taken.extend(units(base).map(|unit| (unit, resident)));
        if !resident.is_local {
            rewritten
                .blocks
                .iter_mut()
                .for_each(|block| block.live_ins.push(constraint.reg_at(base)));
        }
        bases[resident.vreg] = Some(base);
    }
    assign(&mut rewritten, machine, &bases);
    let units: UnitSet = taken.iter().map(|&(unit, _)| unit).collect();
    let whole = |unit| {
        let bank = machine.registers.bank_of[unit];
        machine.forms.enclosing(unit, machine.target.banks[bank].lane_bytes)
    };
    let regs: Vec<RegId> = units.iter().filter_map(whole).collect();
    rewritten.setup.reserved.extend(&regs);
    Ok(Some((rewritten, regs)))
}

impl Resident {
    fn meets(&self, other: &Self) -> bool {
        self.needed.start() <= other.needed.end() && other.needed.start() <= self.needed.end()
    }
}

fn residents(function: &Function, machine: &Machine) -> Result<Vec<Resident>, Error> {
    let target = machine.target;
    let mut residents: Vec<Resident> = Vec::new();
    if target.banks.iter().all(|bank| bank.mask.is_none()) {
        return Ok(residents);
    }
    let mut spans = spans(function);
    for block in (0..function.blocks.len()).map(BlockId::new) {
        let mut begun = None;
        for inst in function.insts_of(block) {
            let traits = function.insts[inst].traits;
            if traits.intersects(Traits::WHOLE_WAVE_BEGIN | Traits::WHOLE_WAVE_END) {
                begun = traits.contains(Traits::WHOLE_WAVE_BEGIN).then_some(inst);
            }
            for (_, vreg, operand) in
                begun.iter().flat_map(|_| virtual_operands(function.operands_of(inst)))
            {
                let bank = Shape::of_operand(target, function.vregs[vreg].class, None).bank;
                if operand.is_def()
                    && target.banks[bank].mask.is_some()
                    && let Some(span) = spans[vreg].take()
                {
                    residents.push(resident(function, (vreg, span), block, inst));
                }
            }
        }
        if let Some(inst) = begun {
            return Err(
                ErrorKind::Unsupported("whole-wave code that spans blocks".to_owned()).at(inst)
            );
        }
    }
    Ok(residents)
}

/// The first and last instruction that names each virtual register.
fn spans(function: &Function) -> Vec<Option<[usize; 2]>> {
    let mut spans = vec![None; function.vregs.len()];
    let code =
        function.insts.iter().enumerate().filter(|(_, it)| !it.traits.contains(Traits::DEBUG));
    for (inst, _) in code {
        for (_, vreg, _) in virtual_operands(function.operands_of(InstId::new(inst))) {
            spans[vreg].get_or_insert([inst; 2])[1] = inst;
        }
    }
    spans
}

fn resident(
    function: &Function,
    (vreg, [first, last]): (VReg, [usize; 2]),
    block: BlockId,
    written_by: InstId,
) -> Resident {
    let starts_afresh = virtual_operands(function.operands_of(InstId::new(first)))
        .filter(|&(_, other, _)| other == vreg)
        .all(|(.., o)| o.flags.contains(Flags::UNDEF) || o.is_def() && o.sub.is_none());
    let within = function.blocks[block].insts.range();
    let is_local = starts_afresh && within.contains(&first) && within.contains(&last);
    Resident {
        vreg,
        written_by,
        needed: if is_local { first..=last } else { 0..=usize::MAX },
        is_local,
    }
}

/// The allocatable units that no instruction names and every call preserves.
fn untouched_units(function: &Function, machine: &Machine) -> UnitSet {
    let units = |reg: RegId| machine.target.regs[reg].units();
    let mut free = machine.registers.allocatable;
    for mask in &function.masks {
        free = free & mask.preserved.iter().flat_map(|&reg| units(reg)).collect();
    }
    free - function.physical_regs().flat_map(units).collect()
}

fn assign(function: &mut Function, machine: &mut Machine, bases: &[Option<Unit>]) {
    for operand in &mut function.operands {
        if let Operand::Reg(operand) = operand
            && let Register::Virtual(vreg) = operand.reg
            && let Some(base) = bases[vreg]
        {
            let own = function.vregs[vreg].class;
            let id = machine.constraint(Wanted::operand(machine.target, None, own, operand.sub));
            let lane = operand.sub.map_or(0, |sub| machine.target.sub_regs[sub].lane);
            let reg = Register::Physical(machine.constraints[id].reg_at(base.plus(lane.into())));
            let flags = if operand.is_def() { operand.flags - Flags::UNDEF } else { operand.flags };
            *operand = RegOperand { reg, sub: None, flags, ..*operand };
        }
    }
}
