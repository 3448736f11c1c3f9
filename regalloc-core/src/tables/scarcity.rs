//! Taking registers away from a function, so that ordinary code reaches the allocator's rare paths.

use super::{BankId, RegId, RegInfo, Setup, Target, Unit};
use crate::prelude::*;
use core::num::NonZeroU16;

/// An instruction seldom names more registers of one class.
const ENOUGH: usize = 4;

/// Takes units out of `surplus` until each class that an opcode names has `wanted` members that do not
/// overlap, or all that it had.
fn spare_classes(
    target: &Target,
    reserved: &FxHashSet<Unit>,
    surplus: &mut FxHashSet<Unit>,
    wanted: usize,
) {
    let mut is_named = vec![false; target.classes.len()];
    let operands = target.opcodes.iter().flat_map(|it| it.operands);
    operands.flat_map(|it| it.classes).for_each(|&class| is_named[class] = true);
    let mut classes = Vec::from_iter(target.classes.iter().zip(is_named).filter(|it| it.1));
    // What a narrow class gets back serves the wider ones too.
    classes.sort_by_key(|(class, _)| class.regs.len());
    for (class, _) in classes {
        let is_usable = |reg: &&RegInfo| {
            reg.units()
                .all(|it| target.banks[reg.bank].order.contains(&it) && !reserved.contains(&it))
        };
        let mut members =
            Vec::from_iter(class.regs.iter().map(|&it| &target.regs[it]).filter(is_usable));
        members.sort_by_key(|reg| reg.units().filter(|it| surplus.contains(it)).count());
        let (mut taken, lanes) =
            (FxHashSet::default(), members.first().map_or(1, |it| it.lanes.into()));
        // One of a narrow class is enough to make progress, and more would fill the bank again.
        let count = if members.len() <= ENOUGH { 1 } else { wanted.min(2 * ENOUGH / lanes).max(1) };
        let is_apart = |reg: &&RegInfo| reg.units().all(|it| taken.insert(it));
        for reg in members.into_iter().filter(is_apart).take(count) {
            reg.units().for_each(|unit| _ = surplus.remove(&unit));
        }
    }
}

impl Setup {
    /// Leaves each bank at most `most` registers to allocate.
    ///
    /// A bank with a budget keeps its first ones. Any other keeps its best, with as large a share
    /// of callee-saved registers as it had, and gets back those without which a class would starve.
    ///
    /// # Panics
    ///
    /// If the setup names a mode or a register that `target` lacks.
    pub fn limit_registers(&mut self, target: &Target, most: NonZeroU16) {
        let units = |regs: &[RegId]| -> FxHashSet<Unit> {
            regs.iter().flat_map(|&reg| target.regs[reg].units()).collect()
        };
        let mut reserved = units(&self.reserved);
        reserved.extend(units(target.modes[self.mode].reserved));
        let (saved, most) = (units(&self.callee_saved), usize::from(most.get()));

        let mut surplus = FxHashSet::default();
        for (bank, info) in (0..).map(BankId::new).zip(target.banks) {
            let usable = info.order.iter().copied().filter(|unit| !reserved.contains(unit));
            if self.occupancy.iter().any(|step| step.bank == bank) {
                surplus.extend(self.cut_budget(bank, info.first, usable.collect(), most));
                continue;
            }
            let (dear, cheap): (Vec<_>, Vec<_>) = usable.partition(|unit| saved.contains(unit));
            let share = most * dear.len() / (dear.len() + cheap.len()).max(most);
            let kept = (most - share).min(cheap.len());
            surplus.extend(cheap.into_iter().skip(kept).chain(dear.into_iter().skip(most - kept)));
        }
        if self.occupancy.is_empty() {
            spare_classes(target, &reserved, &mut surplus, most.min(ENOUGH));
        }
        let regs = (0..).map(RegId::new).zip(target.regs);
        self.reserved.extend(
            regs.filter(|(_, it)| it.lanes == 1 && surplus.remove(&it.unit)).map(|it| it.0),
        );
    }

    /// Ends the bank's budget after `most` of its `usable` units, and returns the others in it.
    fn cut_budget(
        &mut self,
        bank: BankId,
        first: Unit,
        mut usable: Vec<Unit>,
        most: usize,
    ) -> Vec<Unit> {
        let end_of = |unit: &Unit| (unit.index() + 1 - first.index()) as u16;
        let budget = self.occupancy.iter().rfind(|step| step.bank == bank).map(|it| it.registers);
        usable.retain(|unit| Some(end_of(unit)) <= budget);
        usable.sort_unstable();
        let Some(end) = usable.get(most - 1).map(end_of) else { return Vec::new() };
        for step in self.occupancy.iter_mut().filter(|step| step.bank == bank) {
            step.registers = step.registers.min(end);
        }
        self.occupancy.dedup_by_key(|step| (step.bank, step.registers));
        usable.split_off(most)
    }
}
