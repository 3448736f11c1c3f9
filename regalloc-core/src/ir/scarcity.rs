//! Taking registers away from a function, so that ordinary code reaches the allocator's rare paths.

use super::Function;
use crate::prelude::*;
use crate::tables::{BankId, ClassInfo, RegId, RegInfo, Setup, Target, Unit};
use core::num::NonZeroU16;

/// An instruction seldom names more registers of one class.
const ENOUGH: usize = 4;

/// The classes of a function's virtual registers, and those that its opcodes name.
fn classes_in<'a>(target: &'a Target, function: &Function) -> Vec<&'a ClassInfo> {
    let mut is_named = vec![false; target.classes.len()];
    let opcodes = function.insts.iter().filter_map(|it| it.opcode);
    let operands = opcodes.flat_map(|it| target.opcodes[it].operands);
    operands.flat_map(|it| it.classes).for_each(|&class| is_named[class] = true);
    function.vregs.iter().for_each(|it| is_named[it.class] = true);
    target.classes.iter().zip(is_named).filter(|it| it.1).map(|it| it.0).collect()
}

/// Takes units out of `surplus` until each class has `wanted` members that do not overlap, or all that it had.
fn spare_classes(
    target: &Target,
    mut classes: Vec<&ClassInfo>,
    reserved: &FxHashSet<Unit>,
    surplus: &mut FxHashSet<Unit>,
    wanted: usize,
) {
    // What a narrow class gets back serves the wider ones too.
    classes.sort_by_key(|class| class.regs.len());
    for class in classes {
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

impl Function {
    /// Leaves each bank at most `most` registers to allocate.
    ///
    /// A bank with a budget keeps its first ones. Any other keeps its best, with as large a share
    /// of callee-saved registers as it had, and gets back those without which one of the function's classes would starve.
    ///
    /// # Panics
    ///
    /// If the setup names a mode or a register that `target` lacks.
    pub fn limit_registers(&mut self, target: &Target, most: NonZeroU16) {
        let (classes, setup) = (classes_in(target, self), &mut self.setup);
        let units = |regs: &[RegId]| -> FxHashSet<Unit> {
            regs.iter().flat_map(|&reg| target.regs[reg].units()).collect()
        };
        let mut reserved = units(&setup.reserved);
        reserved.extend(units(target.modes[setup.mode].reserved));
        let (saved, most) = (units(&setup.callee_saved), usize::from(most.get()));

        let mut surplus = FxHashSet::default();
        for (bank, info) in (0..).map(BankId::new).zip(target.banks) {
            let usable = info.order.iter().copied().filter(|unit| !reserved.contains(unit));
            if setup.occupancy.iter().any(|step| step.bank == bank) {
                surplus.extend(cut_budget(setup, bank, info.first, usable.collect(), most));
                continue;
            }
            let (dear, cheap): (Vec<_>, Vec<_>) = usable.partition(|unit| saved.contains(unit));
            let share = most * dear.len() / (dear.len() + cheap.len()).max(most);
            let kept = (most - share).min(cheap.len());
            surplus.extend(cheap.into_iter().skip(kept).chain(dear.into_iter().skip(most - kept)));
        }
        if setup.occupancy.is_empty() {
            spare_classes(target, classes, &reserved, &mut surplus, most.min(ENOUGH));
        }
        let regs = (0..).map(RegId::new).zip(target.regs);
        setup.reserved.extend(
            regs.filter(|(_, it)| it.lanes == 1 && surplus.remove(&it.unit)).map(|it| it.0),
        );
    }
}

/// Ends the bank's budget after `most` of its `usable` units, and returns the others in it.
fn cut_budget(
    setup: &mut Setup,
    bank: BankId,
    first: Unit,
    mut usable: Vec<Unit>,
    most: usize,
) -> Vec<Unit> {
    let end_of = |unit: &Unit| (unit.index() + 1 - first.index()) as u16;
    let budget = setup.occupancy.iter().rfind(|step| step.bank == bank).map(|it| it.registers);
    usable.retain(|unit| Some(end_of(unit)) <= budget);
    usable.sort_unstable();
    let Some(end) = usable.get(most - 1).map(end_of) else { return Vec::new() };
    for step in setup.occupancy.iter_mut().filter(|step| step.bank == bank) {
        step.registers = step.registers.min(end);
    }
    setup.occupancy.dedup_by_key(|step| (step.bank, step.registers));
    usable.split_off(most)
}
