//! The counts behind `--stats`.

use crate::ir::{Allocation, Flags, Function, Operand, Origin, RegOperand, Register};
use crate::prelude::FxHashSet;
use crate::tables::{Target, Traits};
use serde::Serialize;
use std::collections::BTreeMap;

const VERSION: u32 = 1;

/// Static counts for one function, or their sums.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Counts {
    /// Of the input, debug information aside.
    instructions: u64,
    /// Those that were inserted, swaps included, and the input's copies that remain.
    undescribed: u64,
    moves: u64,
    spills: u64,
    reloads: u64,
    folds: u64,
    rematerialisations: u64,
    slot_bytes: u64,
    /// How many allocatable units are named. In the total, the most of any function.
    registers_used: u64,
    pub alloc_ns: u64,
    pub check_ns: u64,
}

#[derive(Serialize)]
pub(super) struct FunctionStats {
    pub name: String,
    #[serde(flatten)]
    pub counts: Counts,
    /// For each bank that has a budget, how much of it is taken.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub registers: BTreeMap<&'static str, u16>,
    /// The waves that can run at once with those registers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occupancy: Option<u16>,
}

impl Counts {
    pub fn of(target: &Target, function: &Function, allocation: &Allocation) -> Self {
        let real = function.insts.iter().filter(|inst| !inst.traits.contains(Traits::DEBUG));
        let mut counts = Self {
            instructions: real.count() as u64,
            undescribed: function.insts.iter().filter(|inst| inst.opcode.is_none()).count() as u64,
            slot_bytes: allocation.slots.iter().map(|slot| u64::from(slot.bytes)).sum(),
            registers_used: units_used(target, function, allocation) as u64,
            ..Self::default()
        };
        for inst in allocation.layout.iter().flat_map(|&block| allocation.insts_of(block)) {
            match inst.origin {
                Origin::Kept(source) if function.insts[source].traits.contains(Traits::COPY) => {
                    counts.moves += 1;
                }
                Origin::Move | Origin::Swap => counts.moves += 1,
                Origin::Spill(_) => counts.spills += 1,
                Origin::Reload(_) => counts.reloads += 1,
                Origin::Folded(..) => counts.folds += 1,
                Origin::Remat(_) | Origin::RematToSlot(..) | Origin::Displaced(_) => {
                    counts.rematerialisations += 1;
                }
                Origin::Variant(..) | Origin::Extended(_) | Origin::Rebanked(_) => {}
                Origin::Kept(_) | Origin::Undefined | Origin::Jump => {}
            }
        }
        counts
    }

    fn plus(self, other: Self) -> Self {
        Self {
            instructions: self.instructions + other.instructions,
            undescribed: self.undescribed + other.undescribed,
            moves: self.moves + other.moves,
            spills: self.spills + other.spills,
            reloads: self.reloads + other.reloads,
            folds: self.folds + other.folds,
            rematerialisations: self.rematerialisations + other.rematerialisations,
            slot_bytes: self.slot_bytes + other.slot_bytes,
            registers_used: self.registers_used.max(other.registers_used),
            alloc_ns: self.alloc_ns + other.alloc_ns,
            check_ns: self.check_ns + other.check_ns,
        }
    }
}

/// Registers that an instruction merely clobbers do not count.
fn units_used(target: &Target, function: &Function, allocation: &Allocation) -> usize {
    let mut used = FxHashSet::default();
    for operand in &allocation.operands {
        if let Operand::Reg(RegOperand { reg: Register::Physical(reg), flags, .. }) = *operand
            && !flags.contains(Flags::IMPLICIT | Flags::DEAD)
        {
            used.extend(target.regs[reg].units());
        }
    }
    for unit in function.setup.reserved.iter().flat_map(|&reg| target.regs[reg].units()) {
        used.remove(&unit);
    }
    target.banks.iter().flat_map(|bank| bank.order).filter(|&unit| used.contains(unit)).count()
}

/// For each bank, how far into its budget the allocation reaches.
pub(super) fn extents(target: &Target, allocation: &Allocation) -> Vec<u16> {
    let mut counted = vec![0; target.banks.len()];
    for budget in target.policy.budgets {
        counted[target.regs[budget.regs[0]].bank] = budget.regs.len();
    }
    let mut extents = vec![0; target.banks.len()];
    for inst in &allocation.insts {
        // These name the stack pointer, which a later pass drops unless the function needs it.
        let has_slot = matches!(inst.origin, Origin::Spill(_) | Origin::Reload(_));
        for operand in allocation.operands_of(inst).iter().filter_map(Operand::as_reg) {
            let Register::Physical(reg) = operand.reg else { continue };
            let reg = &target.regs[reg];
            let end =
                reg.unit.index() - target.banks[reg.bank].first.index() + usize::from(reg.lanes);
            if end <= counted[reg.bank] && (!has_slot || operand.flags.contains(Flags::RENAMABLE)) {
                extents[reg.bank] = (end as u16).max(extents[reg.bank]);
            }
        }
    }
    extents
}

/// The extents of the banks that have a budget, by name.
pub(super) fn by_bank(target: &Target, extents: &[u16]) -> BTreeMap<&'static str, u16> {
    let banks = target.policy.budgets.iter().map(|budget| target.regs[budget.regs[0]].bank);
    banks.map(|bank| (target.banks[bank].name, extents[bank])).collect()
}

pub(super) fn to_json(functions: &[FunctionStats]) -> String {
    #[derive(Serialize)]
    struct Report<'a> {
        version: u32,
        total: Counts,
        functions: &'a [FunctionStats],
    }
    let total =
        functions.iter().map(|function| function.counts).fold(Counts::default(), Counts::plus);
    let report = Report { version: VERSION, total, functions };
    serde_json::to_string_pretty(&report).expect("numbers and strings are valid JSON") + "\n"
}
