//! Runs one block of the input and of the allocation side by side.
//!
//! Kept instructions are the points where the two meet. In between, dropped instructions touch
//! only names and inserted ones only places, so their order among each other does not matter.

use super::state::State;
use super::whole_wave::Residents;
use crate::check::error::{CheckError, CheckErrorKind, CheckErrorKind::Stream, Checked};
use crate::check::model::recipes::Recipes;
use crate::check::model::subject::Subject;
use crate::check::operands::site::Site;
use crate::check::prove::contents::Contents;
use crate::check::prove::demands::Demands;
use crate::ir::{BlockId, InstId, Origin, Register};
use crate::prelude::*;
use crate::tables::Traits;
use core::ops::Range;

pub(crate) struct Walk<'a> {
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
    /// Whether operands are checked, or only the effects of instructions followed.
    pub verifies: bool,
    /// The block's instructions of the input that have not taken effect yet.
    waiting: Range<usize>,
    /// Likewise those of the allocation.
    ahead: Range<usize>,
    terminated: bool,
}

impl<'a> Walk<'a> {
    pub fn new(subject: &'a Subject<'a>, state: &'a mut State, block: BlockId) -> Self {
        let State { recipes, residents, contents, demands } = state;
        let input = subject.function.blocks.get(block.index());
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
            verifies: true,
            waiting: input.map_or(0..0, |block| block.insts.range()),
            ahead: subject.allocation.blocks[block].insts.range(),
            terminated: false,
        }
    }

    /// A walk that checks no operand.
    pub fn for_effects(subject: &'a Subject<'a>, state: &'a mut State, block: BlockId) -> Self {
        Self { verifies: false, ..Self::new(subject, state, block) }
    }

    /// How many of the block's allocated instructions have been run.
    pub fn progress(&self) -> usize {
        self.subject.allocation.blocks[self.block].insts.len() - self.ahead.len()
    }

    pub fn is_terminated(&self) -> bool {
        self.terminated
    }

    /// Runs the next instruction of the allocation, or all that make up one form.
    pub fn step(&mut self) -> Checked {
        let Subject { function, allocation, .. } = *self.subject;
        let rest = &allocation.insts[self.ahead.clone()];
        let inst = &rest[0];
        (self.position, self.inst) = (self.ahead.start as u32, None);
        self.ahead.start += match (inst.origin, inst.origin.in_place_of()) {
            (Origin::Kept(id), _) if function.insts[id].traits.contains(Traits::DEBUG) => {
                self.inst = Some(id);
                self.site().same_opcode(id, inst)?;
                1
            }
            (_, Some(id)) => {
                self.advance_to(id)?;
                self.kept(id, inst)?;
                self.terminated |= function.insts[id].is_terminator();
                1
            }
            _ if self.terminated => {
                let inst = self.subject.show_inst(inst);
                return Err(self.fault(Stream, format!("{inst} follows a terminator")));
            }
            _ => self.inserted(rest)?,
        };
        Ok(())
    }

    /// Runs the rest of the block, and leaves its summary.
    pub fn finish(mut self) -> Checked {
        while !self.ahead.is_empty() {
            self.step()?;
        }
        self.drop_up_to(self.waiting.end)?;
        self.contents.finish_block(self.block);
        Ok(())
    }

    /// Where the walk is, for the rules that need nothing else of it.
    #[inline]
    pub fn site(&self) -> Site<'a> {
        Site { subject: self.subject, recipes: self.recipes, block: self.block, inst: self.inst }
    }

    #[cold]
    pub fn fault(&self, kind: CheckErrorKind, message: String) -> CheckError {
        self.site().fault(kind, message)
    }

    /// Takes `id` in hand. Whatever is still waiting before it was dropped.
    pub fn advance_to(&mut self, id: InstId) -> Checked {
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
