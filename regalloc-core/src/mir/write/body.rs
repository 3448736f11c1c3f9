//! The body of an allocated function.

use super::metadata::Metadata;
use super::printer::{Frame, Printer};
use crate::bridge::{Output, SlotAccess};
use crate::debug::Statement;
use crate::ir::{AllocatedInst, Allocation, BlockId, Function, Operand};
use crate::mir::spelling::Spelling;
use crate::tables::{Target, Traits};
use std::borrow::Cow;

/// The allocated code of `function`, as the body of a MIR document.
///
/// Blocks and slots go by their own numbers. To keep the labels, flags and metadata of a function
/// that was read from text, use [`MirFunction::write`](crate::mir::MirFunction::write).
pub fn listing(target: &Target, function: &Function, allocation: &Allocation) -> String {
    let spelling = &Spelling::default();
    let mut printer = Printer { target, function, spelling, out: String::new() };
    printer.allocated_body(allocation, None);
    printer.out
}

impl<'p> Printer<'p> {
    /// `statements` take the place of the debug instructions.
    pub(super) fn allocated_body(
        &mut self,
        allocation: &Allocation,
        statements: Option<&[Statement]>,
    ) {
        let output = &Output::new(self.target, self.function, allocation);
        for (position, &block) in allocation.layout.iter().enumerate() {
            if position > 0 {
                self.text("\n");
            }
            self.label(block, self.label_suffix(output, block));
            let successors = &allocation.blocks[block].successors;
            // Given no list, llc would take a block that ends in, say, `abort()` to fall through.
            if !successors.is_empty() || !self.plainly_exits(allocation, block) {
                self.successors(successors);
            }
            self.live_ins(&allocation.blocks[block].live_ins);
            let insts = allocation.insts_of(block);
            match statements {
                None => insts.iter().for_each(|inst| self.allocated_inst(allocation, inst, output)),
                Some(statements) => self.with_statements(block, insts, statements, |this, inst| {
                    this.allocated_inst(allocation, inst, output)
                }),
            }
        }
    }

    fn has_trait(&self, inst: &AllocatedInst, wanted: Traits) -> bool {
        inst.opcode.is_some_and(|opcode| self.target.opcodes[opcode].traits.contains(wanted))
    }

    /// Whether a block ends in a barrier and names no block.
    fn plainly_exits(&self, allocation: &Allocation, block: BlockId) -> bool {
        let insts = allocation.insts_of(block);
        let mut operands = insts.iter().flat_map(|inst| allocation.operands_of(inst));
        insts.last().is_some_and(|last| self.has_trait(last, Traits::BARRIER))
            && !operands.any(|operand| matches!(operand, Operand::Block(_)))
    }

    fn allocated_inst(
        &mut self,
        allocation: &Allocation,
        inst: &AllocatedInst,
        output: &Output<'_>,
    ) {
        let metadata = Metadata::of(inst, output, self.spelling);
        let mut operands = Cow::Borrowed(allocation.operands_of(inst));
        if output.changes_operands() {
            operands.to_mut().iter_mut().for_each(|operand| *operand = output.operand(*operand));
        }
        let operands = &*operands;
        let frame =
            Frame { flags: &metadata.flags, name: metadata.name, trailer: &metadata.trailer };
        self.inst(inst.opcode, operands, &frame);
        if !metadata.memory.is_empty() {
            self.text(" :: ");
            self.text(&metadata.memory);
        }
        if let Some(access) = metadata.slot_access {
            self.text(if metadata.memory.is_empty() { " :: " } else { ", " });
            self.slot_access(allocation, operands, access);
        }
        self.text("\n");
    }

    /// Memory operands such as `(load (s32) from %stack.3)`. Later passes recognise spills by them.
    fn slot_access(&mut self, allocation: &Allocation, operands: &[Operand], access: SlotAccess) {
        let slot = operands.iter().find_map(|operand| match *operand {
            Operand::Slot(slot) => Some(slot),
            _ => None,
        });
        let slot = slot.expect("a spill, reload or fold names its slot");
        let store = access.stores.then_some(("(store (", ") into "));
        let load = access.loads.then_some(("(load (", ") from "));
        let scaled = self.target.banks[allocation.slots[slot].bank].scaled(access.bytes);
        let bytes = scaled.unwrap_or(access.bytes);
        for (position, (verb, preposition)) in store.into_iter().chain(load).enumerate() {
            self.text_if(position > 0, ", ");
            self.text(verb);
            self.text(if scaled.is_some() { "<vscale x 1 x s" } else { "s" });
            self.number(u32::from(bytes) * 8);
            self.text_if(scaled.is_some(), ">");
            self.text(preposition);
            self.operand(&Operand::Slot(slot));
            if allocation.slots[slot].align != bytes {
                self.text(", align ");
                self.number(allocation.slots[slot].align);
            }
            let space = self.target.llvm.as_ref().map_or(0, |llvm| llvm.slot_address_space);
            if space != 0 {
                self.text(", addrspace ");
                self.number(space);
            }
            self.text(")");
        }
    }

    fn label_suffix(&self, output: &Output<'_>, block: BlockId) -> &'p str {
        if output.is_asm_label(block) {
            return " (inlineasm-br-indirect-target)";
        }
        self.spelling.blocks.get(block.index()).map_or("", |text| text.suffix)
    }
}
