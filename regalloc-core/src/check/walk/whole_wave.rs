//! Whole-wave code writes parked threads too, whose values no liveness shows. So what it writes
//! lies in registers that are set aside for the whole function, and stays there.
//!
//! A virtual register of a masked bank that a region writes is a *resident* of those registers.
//! Residents that only regions write behave like scalars: one copy for the wave, whose life the
//! demands see in full. They alone may take turns in a register.

use crate::check::error::{CheckErrorKind::WholeWave, Checked};
use crate::check::model::subject::Subject;
use crate::check::operands::pairing::Pair;
use crate::check::operands::site::Site;
use crate::check::rules::parking::is_inserted_code;
use crate::ir::{BlockId, InstId, Operand, RegOperand, Register, VReg};
use crate::prelude::*;
use crate::tables::{RegId, Traits};
use fixedbitset::FixedBitSet;

#[derive(Default)]
pub(crate) struct Residents {
    /// The units that the allocation sets aside.
    set_aside: FixedBitSet,
    written_inside: FixedBitSet,
    written_outside: FixedBitSet,
    /// The unit in which each lane of a resident was first seen.
    homes: FxHashMap<(VReg, u8), usize>,
    /// The lane that was first seen in each unit.
    owners: FxHashMap<usize, (VReg, u8)>,
}

impl Residents {
    /// Finds the residents, and sees that nothing is inserted in a region.
    pub fn find(subject: &Subject, blocks: &[BlockId]) -> Checked<Self> {
        let mut residents = Self::default();
        if !subject.machine.has_masks() {
            return Ok(residents);
        }
        let units = subject.allocation.whole_wave.iter().flat_map(|&reg| subject.reg(reg).units());
        residents.set_aside = units.map(|unit| unit.index()).collect();
        for &block in blocks.iter().filter(|block| block.index() < subject.function.blocks.len()) {
            residents.add_block(subject, block)?;
            check_nothing_inserted(subject, block)?;
        }
        Ok(residents)
    }

    pub fn contains(&self, reg: Register) -> bool {
        matches!(reg, Register::Virtual(vreg) if self.written_inside.contains(vreg.index()))
    }

    fn add_block(&mut self, subject: &Subject, block: BlockId) -> Checked {
        let function = subject.function;
        let mut inside = false;
        for inst in function.insts_of(block) {
            let traits = function.insts[inst].traits;
            inside = is_inside_after(traits, inside);
            for operand in function.operands_of(inst) {
                match *operand {
                    Operand::Reg(def) if !def.is_def() || !subject.is_masked(def.reg) => {}
                    Operand::Reg(RegOperand { reg: Register::Virtual(vreg), .. }) => {
                        if inside {
                            self.written_inside.grow_and_insert(vreg.index());
                        } else if !traits.contains(Traits::UNDEFINED) {
                            self.written_outside.grow_and_insert(vreg.index());
                        }
                    }
                    Operand::Reg(def) if subject.names_reserved(&def) => {}
                    Operand::Reg(_) | Operand::Mask(_) if inside => {
                        let fixed = subject.show_operand(operand);
                        let message = format!("{fixed} may overwrite the values of parked threads");
                        return Err(WholeWave.at(block, Some(inst), message));
                    }
                    _ => {}
                }
            }
        }
        if inside {
            return Err(WholeWave.at(block, None, "it ends in whole-wave code".into()));
        }
        Ok(())
    }

    /// Notes that a lane of a resident is in `unit`, or says why it must not be.
    fn settle(&mut self, lane @ (vreg, _): (VReg, u8), unit: usize) -> Result<(), String> {
        if !self.set_aside.contains(unit) {
            return Err("it is not in a register that is set aside".into());
        }
        if *self.homes.entry(lane).or_insert(unit) != unit {
            return Err("it is not in the same register everywhere".into());
        }
        let first @ (other, _) = *self.owners.entry(unit).or_insert(lane);
        let masked_write = [vreg, other].iter().any(|v| self.written_outside.contains(v.index()));
        if first != lane && masked_write {
            return Err(format!("it shares its register with %{}", other.index()));
        }
        Ok(())
    }

    /// Residents are in the registers that are set aside, and no other operand is.
    pub fn check_residence(&mut self, site: &Site, pairs: &[Pair]) -> Checked {
        if self.set_aside.is_empty() && self.written_inside.is_empty() {
            return Ok(());
        }
        for pair in pairs {
            match pair.input.reg {
                Register::Virtual(vreg) if self.contains(pair.input.reg) => {
                    let reg = pair.reg().ok_or_else(|| "it is in a slot".to_owned());
                    let settled = reg.and_then(|reg| {
                        let mut lanes = (pair.view.lane..).zip(site.subject.reg(reg).units());
                        lanes.try_for_each(|(lane, u)| self.settle((vreg, lane), u.index()))
                    });
                    settled.or_else(|problem| misplaced(site, &pair.input, &problem))?;
                }
                _ => pair.reg().map_or(Ok(()), |reg| self.check_not_set_aside(site, reg))?,
            }
        }
        Ok(())
    }

    pub fn check_not_set_aside(&self, site: &Site, reg: RegId) -> Checked {
        if site.subject.reg(reg).units().any(|unit| self.set_aside.contains(unit.index())) {
            let reg = site.subject.show_reg(reg);
            return Err(site.fault(WholeWave, format!("{reg} is set aside for whole-wave code")));
        }
        Ok(())
    }

    /// An instruction that names a resident does something else under another mask, so it runs
    /// where the input has it. `fate` says what became of it otherwise.
    pub fn check_names_no_resident(&self, site: &Site, id: InstId, fate: &str) -> Checked {
        let mut operands = site.subject.function.operands_of(id).iter().filter_map(Operand::as_reg);
        match operands.find(|operand| self.contains(operand.reg)) {
            Some(operand) => misplaced(site, operand, &format!("this instruction is {fate}")),
            None => Ok(()),
        }
    }
}

fn misplaced(site: &Site, operand: &RegOperand, problem: &str) -> Checked {
    let name = site.subject.show_operand(&Operand::Reg(*operand));
    Err(site.fault(WholeWave, format!("whole-wave code writes {name}, but {problem}")))
}

fn is_inside_after(traits: Traits, inside: bool) -> bool {
    (inside || traits.contains(Traits::WHOLE_WAVE_BEGIN))
        && !traits.contains(Traits::WHOLE_WAVE_END)
}

fn check_nothing_inserted(subject: &Subject, block: BlockId) -> Checked {
    let mut inside = false;
    for inst in subject.allocation.insts_of(block) {
        if let Some(id) = inst.origin.in_place_of() {
            inside = is_inside_after(subject.function.insts[id].traits, inside);
        } else if inside && is_inserted_code(inst) {
            let message = format!("{} is inserted in whole-wave code", subject.show_inst(inst));
            return Err(WholeWave.at(block, None, message));
        }
    }
    Ok(())
}
