//! Refuses a read of condition flags that, on some path, hold nothing of the caller's.
//!
//! Flags are stale on entry and after whatever destroys them, until an instruction writes them. A
//! block is visited at most twice: with fresh flags, and with stale ones.

use crate::ir::{BlockId, Flags, InstId, MaskId, Operand, RegOperand, Register};
use crate::prelude::*;
use crate::tables::{RegId, Target, Traits};
use crate::typed::function::{Lowered, Source};
use crate::{Error, Malformed};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Fresh,
    Unwritten,
    /// By this instruction, in the caller's numbers.
    Destroyed(InstId),
}

struct Search<'a> {
    target: &'a Target,
    lowered: &'a Lowered,
    flags: RegId,
}

pub(super) fn check(target: &Target, lowered: &Lowered) -> Result<(), Error> {
    let mut all = target.banks.iter().flat_map(|bank| bank.flags);
    all.try_for_each(|&flags| Search { target, lowered, flags }.run())
}

impl Search<'_> {
    fn run(&self) -> Result<(), Error> {
        let function = &self.lowered.ir;
        let mut visited = vec![[false; 2]; function.blocks.len()];
        let mut pending = vec![(BlockId::new(0), State::Unwritten)];
        while let Some((block, state)) = pending.pop() {
            if !core::mem::replace(&mut visited[block][usize::from(state == State::Fresh)], true) {
                self.block(block, state, &mut pending)?;
            }
        }
        Ok(())
    }

    /// An edge has the flags as they are at its branch, which a later terminator may still write.
    fn block(
        &self,
        block: BlockId,
        mut state: State,
        pending: &mut Vec<(BlockId, State)>,
    ) -> Result<(), Error> {
        let function = &self.lowered.ir;
        for inst in function.insts_of(block) {
            self.read(inst, state)?;
            state = self.after(inst).unwrap_or(state);
            if function.insts[inst].is_terminator() {
                pending.extend(function.operands_of(inst).iter().filter_map(|it| match *it {
                    Operand::Block(to) => Some((to, state)),
                    _ => None,
                }));
            }
        }
        pending.extend(function.blocks[block].successors.iter().map(|edge| (edge.block, state)));
        Ok(())
    }

    fn read(&self, inst: InstId, state: State) -> Result<(), Error> {
        let fault = match state {
            State::Fresh => return Ok(()),
            State::Unwritten => Malformed::UseWithoutDef,
            State::Destroyed(by) => {
                Malformed::FlagsDestroyed { reg: self.target.regs[self.flags].name, by }
            }
        };
        let reads = |it: &RegOperand| !it.flags.intersects(Flags::DEF | Flags::UNDEF);
        self.position(inst, reads).map_or(Ok(()), |position| Err(fault.at_operand(inst, position)))
    }

    /// What an instruction makes of the flags, if it touches them.
    fn after(&self, inst: InstId) -> Option<State> {
        let function = &self.lowered.ir;
        let is_written = self.position(inst, RegOperand::is_def).is_some();
        let spares = |mask: MaskId| function.masks[mask].preserved.contains(&self.flags);
        let mut operands = function.operands_of(inst).iter();
        let is_destroyed = operands.any(|it| matches!(*it, Operand::Mask(mask) if !spares(mask)))
            || is_written && function.insts[inst].traits.contains(Traits::SPOILS_FLAGS);
        match self.lowered.sources[inst] {
            Source::Pushed(by) if is_destroyed => Some(State::Destroyed(by)),
            _ => is_written.then_some(State::Fresh),
        }
    }

    /// The first operand that is the flags, and passes `test`.
    fn position(&self, inst: InstId, test: impl Fn(&RegOperand) -> bool) -> Option<usize> {
        let regs = self.target.regs;
        let is_flags = |it: &RegOperand| match it.reg {
            Register::Physical(reg) => regs[reg].overlaps(&regs[self.flags]),
            Register::Virtual(_) => false,
        };
        let mut operands = self.lowered.ir.operands_of(inst).iter();
        operands.position(|it| it.as_reg().is_some_and(|it| test(it) && is_flags(it)))
    }
}
