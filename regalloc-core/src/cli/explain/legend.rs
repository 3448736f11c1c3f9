//! What a page calls the parts of a function, which only its front end knows.

use crate::ir::{AllocatedInst, Allocation, BlockId, Function, InstId};
use crate::mir::{self, MirFunction};
use crate::tables::Target;

pub(super) trait Legend {
    fn function(&self) -> &Function;

    /// The function's name as its author wrote it.
    fn title(&self) -> &str {
        &self.function().name
    }

    /// As in `bb.3`, also for a block that the allocator added.
    fn block_name(&self, block: BlockId) -> String {
        format!("bb.{}", block.index())
    }

    /// What follows that in the block's label.
    fn block_suffix(&self, _: BlockId) -> &str {
        ""
    }

    fn opcode_name(&self, inst: InstId) -> &str;

    /// The name of the register at a position among the function's operands.
    fn register_name(&self, operand: usize) -> String;

    fn input_line(&self, inst: InstId) -> String;

    fn allocated_line(
        &self,
        target: &Target,
        allocation: &Allocation,
        inst: &AllocatedInst,
    ) -> String {
        let name = inst.origin.in_place_of().map_or("", |source| self.opcode_name(source));
        mir::line(target, self.function(), (inst.opcode, name), allocation.operands_of(inst))
    }

    /// The line of source that an instruction comes from.
    fn source(&self, _: InstId) -> Option<SourceLine<'_>> {
        None
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct SourceLine<'a> {
    /// Without its folder.
    pub file: &'a str,
    pub number: u32,
    /// Empty if the file cannot be read.
    pub text: &'a str,
}

impl Legend for MirFunction<'_> {
    fn function(&self) -> &Function {
        self.function()
    }

    fn block_name(&self, block: BlockId) -> String {
        self.block_name(block)
    }

    fn block_suffix(&self, block: BlockId) -> &str {
        self.block_suffix(block)
    }

    fn opcode_name(&self, inst: InstId) -> &str {
        self.opcode_name(inst)
    }

    fn register_name(&self, operand: usize) -> String {
        self.register_name(operand).to_owned()
    }

    fn input_line(&self, inst: InstId) -> String {
        self.source_line(inst).to_owned()
    }

    fn allocated_line(&self, _: &Target, allocation: &Allocation, inst: &AllocatedInst) -> String {
        self.allocated_line(allocation, inst)
    }
}
