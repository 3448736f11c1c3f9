//! Runs one block of the input and of the allocation side by side.
//!
//! Kept instructions are the points where the two meet. In between, dropped instructions touch
//! only names and inserted ones only places, so their order among each other does not matter.

use super::contents::Contents;
use super::demands::Demands;
use super::error::{CheckError, CheckErrorKind, CheckErrorKind::Stream, Checked};
use super::recipes::Recipes;
use super::subject::{Subject, original_of};
use super::whole_wave::Residents;
use crate::ir::{AllocatedInst, BlockId, InstId, Origin, Register};
use crate::prelude::*;
use crate::tables::Traits;
use core::ops::Range;

pub(super) struct Walk<'a> {
    pub subject: &'a Subject<'a>,
    pub recipes: &'a Recipes,
    pub contents: &'a mut Contents,
    pub demands: &'a mut Demands,
    pub residents: &'a mut Residents,
    pub block: BlockId,
    /// The position in the allocation of the instruction in hand.
    pub position: u32,
    /// The instruction of the input that is in hand, if any.
    pub inst: Option<InstId>,
    /// In whole-wave code, the register in which its first instruction saved the mask.
    pub saved_mask: Option<Register>,
    /// The block's instructions of the input that have not taken effect yet.
    waiting: Range<usize>,
}

impl<'a> Walk<'a> {
    pub fn new(
        subject: &'a Subject<'a>,
        recipes: &'a Recipes,
        contents: &'a mut Contents,
        demands: &'a mut Demands,
        residents: &'a mut Residents,
        block: BlockId,
    ) -> Self {
        let input = subject.function.blocks.get(block.index());
        let waiting = input.map_or(0..0, |block| block.insts.range());
        Self {
            subject,
            recipes,
            contents,
            demands,
            residents,
            block,
            position: 0,
            inst: None,
            saved_mask: None,
            waiting,
        }
    }

    pub fn run(mut self) -> Checked {
        let Subject { function, allocation, .. } = *self.subject;
        let Range { start: mut position, end } = allocation.blocks[self.block].insts.range();
        let mut terminated = false;
        while position < end {
            let rest = &allocation.insts[position..end];
            let inst = &rest[0];
            (self.position, self.inst) = (position as u32, None);
            position += match (inst.origin, original_of(inst)) {
                (Origin::Kept(id), _) if function.insts[id].traits.contains(Traits::DEBUG) => {
                    self.inst = Some(id);
                    self.same_opcode(id, inst)?;
                    1
                }
                (_, Some(id)) => {
                    self.advance_to(id)?;
                    self.kept(id, inst)?;
                    terminated |= function.insts[id].is_terminator();
                    1
                }
                _ if terminated => {
                    let inst = self.subject.show_inst(inst);
                    return Err(self.fault(Stream, format!("{inst} follows a terminator")));
                }
                _ => self.inserted(rest)?,
            };
        }
        self.drop_up_to(self.waiting.end)?;
        self.contents.finish_block(self.block);
        Ok(())
    }

    #[cold]
    pub fn fault(&self, kind: CheckErrorKind, message: String) -> CheckError {
        kind.at(self.block, self.inst, message)
    }

    pub fn same_opcode(&self, id: InstId, inst: &AllocatedInst) -> Checked {
        let expected = self.subject.function.insts[id].opcode;
        if inst.opcode == expected {
            return Ok(());
        }
        let (expected, found) = (self.subject.show_opcode(expected), self.subject.show_inst(inst));
        Err(self.fault(Stream, format!("expected {expected}, found {found}")))
    }

    /// Takes `id` in hand. Whatever is still waiting before it was dropped.
    fn advance_to(&mut self, id: InstId) -> Checked {
        if !self.waiting.contains(&id.index()) {
            let message = "it is repeated, out of order or in the wrong block";
            return Err(Stream.at(self.block, Some(id), message.into()));
        }
        self.drop_up_to(id.index())?;
        self.waiting.start += 1;
        self.inst = Some(id);
        Ok(())
    }

    fn drop_up_to(&mut self, end: usize) -> Checked {
        for id in (self.waiting.start..end).map(InstId::new) {
            self.inst = Some(id);
            self.dropped(id)?;
        }
        self.waiting.start = end;
        Ok(())
    }
}
