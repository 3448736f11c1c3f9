//! Single lines and names of a function, for a report.

use super::printer::{Frame, Printer};
use crate::ir::{AllocatedInst, Allocation, BlockId, Flags, Function, InstId, Operand};
use crate::mir::MirFunction;
use crate::mir::diagnostic::range_in;
use crate::mir::spelling::Spelling;
use crate::tables::{OpcodeId, Target};

impl<'a> MirFunction<'a> {
    /// As in `bb.3`, also for a block that the allocator added.
    pub(crate) fn block_name(&self, block: BlockId) -> String {
        format!("bb.{}", self.spelling.label(block))
    }

    /// What follows that in the block's label.
    pub(crate) fn block_suffix(&self, block: BlockId) -> &'a str {
        self.spelling.blocks.get(block.index()).map_or("", |text| text.suffix)
    }

    pub(crate) fn opcode_name(&self, inst: InstId) -> &'a str {
        self.spelling.insts[inst].opcode
    }

    /// That of the register at a position among the function's operands, without its class.
    pub(crate) fn register_name(&self, operand: usize) -> &'a str {
        self.spelling.operands[operand].split(':').next().unwrap_or_default()
    }

    /// The instruction as it was written, up to its metadata and memory operands.
    pub(crate) fn source_line(&self, inst: InstId) -> &'a str {
        let text = self.spelling.insts[inst];
        let start =
            self.text[..range_in(self.text, text.opcode).start].rfind('\n').map_or(0, |it| it + 1);
        let line = self.text[start..].lines().next().unwrap_or_default();
        let tail = [text.trailer, text.memory].into_iter().find(|it| !it.is_empty());
        let end = tail.map_or(line.len(), |tail| range_in(line, tail).start);
        line[..end].trim_end_matches([' ', ',', ':']).trim()
    }

    /// An allocated instruction, likewise, and without `renamable`.
    pub(crate) fn allocated_line(&self, allocation: &Allocation, inst: &AllocatedInst) -> String {
        let Self { target, function, spelling, .. } = self;
        let name = inst.origin.in_place_of().map_or("", |source| self.opcode_name(source));
        let printer = Printer { target, function, spelling, out: String::new() };
        printer.line((inst.opcode, name), allocation.operands_of(inst))
    }
}

/// The same for a function that did not come from text. The name serves an undescribed opcode.
pub(crate) fn line(
    target: &Target,
    function: &Function,
    opcode: (Option<OpcodeId>, &str),
    operands: &[Operand],
) -> String {
    let spelling = &Spelling::default();
    Printer { target, function, spelling, out: String::new() }.line(opcode, operands)
}

impl Printer<'_> {
    fn line(mut self, (opcode, name): (Option<OpcodeId>, &str), operands: &[Operand]) -> String {
        let mut operands = operands.to_vec();
        for operand in &mut operands {
            if let Operand::Reg(reg) = operand {
                reg.flags.remove(Flags::RENAMABLE);
            }
        }
        self.inst(opcode, &operands, &Frame { name, ..Frame::default() });
        self.out.trim_start().to_owned()
    }
}
