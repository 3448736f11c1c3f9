//! What LLVM must be told about an allocation, besides its instructions.

use super::Outline;
use crate::ir::{Allocation, BlockId, Flags, Function, Operand, RegOperand, Register, Slot};
use crate::tables::{BankId, SlotKind, Target, Traits};
use rustc_hash::FxHashMap;

/// A function and its allocation, on their way back to LLVM.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    pub(super) target: &'a Target,
    pub(super) function: &'a Function,
    pub(super) allocation: &'a Allocation,
    /// The bank, if any, of which LLVM will reserve registers once it has this function back: for
    /// spill lanes or for whole-wave code.
    pinned: Option<BankId>,
}

impl<'a> Output<'a> {
    /// `allocation` is that of `function`.
    pub fn new(target: &'a Target, function: &'a Function, allocation: &'a Allocation) -> Self {
        let lanes = function.setup.spill_lanes;
        let lanes = lanes.filter(|lanes| allocation.slots.iter().any(|it| it.bank == lanes.from));
        let whole_wave = allocation.whole_wave.first().map(|&reg| target.regs[reg].bank);
        Self { target, function, allocation, pinned: lanes.map(|lanes| lanes.to).or(whole_wave) }
    }

    /// Whether [`Self::operand`] changes any operand at all.
    #[inline]
    pub fn changes_operands(&self) -> bool {
        self.pinned.is_some()
    }

    /// An operand as LLVM may have it: no register that it will reserve can be renamable.
    #[inline]
    pub fn operand(&self, mut operand: Operand) -> Operand {
        if let Some(bank) = self.pinned
            && let Operand::Reg(RegOperand { reg: Register::Physical(reg), flags, .. }) =
                &mut operand
            && self.target.regs[*reg].bank == bank
        {
            flags.remove(Flags::RENAMABLE);
        }
        operand
    }

    /// Whether a block was put on an edge that `asm goto` takes to one of its labels.
    pub fn is_asm_label(&self, block: BlockId) -> bool {
        let allocation = self.allocation;
        let Some((from, _)) = allocation.blocks[block].split_edge else { return false };
        allocation.insts_of(from).last().is_some_and(|last| {
            last.opcode.is_some_and(|it| self.target.opcodes[it].traits.contains(Traits::LEAVES))
                && allocation.operands_of(last).contains(&Operand::Block(block))
        })
    }

    /// What is special about a slot, if anything.
    pub fn slot_kind(&self, slot: &Slot) -> Option<&'static SlotKind> {
        let bank = &self.target.banks[slot.bank];
        let kind = self.target.llvm.as_ref()?.slots.iter().find(|kind| kind.bank == slot.bank);
        kind.filter(|_| bank.scalable.is_none() || bank.scaled(slot.bytes).is_some())
    }

    /// What LLVM takes for the size of `bytes` of a slot, and whether that is scalable.
    pub fn size_in(&self, slot: &Slot, bytes: u16) -> (u16, bool) {
        self.target.banks[slot.bank].scaled(bytes).map_or((bytes, false), |it| (it, true))
    }

    /// The paths of the header fields that must be `true`, some of them more than once.
    pub fn slot_flags(&self) -> impl Iterator<Item = &'static str> {
        self.allocation.slots.iter().filter_map(|slot| self.slot_kind(slot)?.flag)
    }

    /// The header field that lists the registers of whole-wave code, and its new value, if there
    /// are any. `known` gives the items that the field has already.
    pub fn whole_wave_field(
        &self,
        known: impl FnOnce(&str) -> Vec<String>,
    ) -> Option<(&'static str, String)> {
        let regs = &self.allocation.whole_wave;
        let path = self.target.llvm.as_ref()?.whole_wave_field.filter(|_| !regs.is_empty())?;
        let mut items = known(path);
        items.extend(regs.iter().map(|&reg| format!("'${}'", self.target.regs[reg].name)));
        Some((path, format!("[ {} ]", items.join(", "))))
    }
}

impl Outline {
    /// The entries that must lead to a new block: the position of the table, the position in it,
    /// and that block.
    pub fn redirected_entries(&self, allocation: &Allocation) -> Vec<(usize, usize, BlockId)> {
        let mut redirected = Vec::new();
        if self.jump_tables.is_empty() {
            return redirected;
        }
        let blocks = allocation.blocks.iter().enumerate();
        let on_edge: FxHashMap<_, _> = blocks
            .filter_map(|(index, block)| Some((block.split_edge?, BlockId::new(index))))
            .collect();
        for (index, table) in self.jump_tables.iter().enumerate() {
            let Some(from) = table.owner else { continue };
            let entries = table.entries.iter().enumerate();
            redirected.extend(
                entries.filter_map(|(entry, &to)| Some((index, entry, *on_edge.get(&(from, to))?))),
            );
        }
        redirected
    }
}
