//! The one walk over a function's operands.

use core::ops::Range;

use super::declarations::{self, exists};
use super::mentions::Mentions;
use super::operands;
use crate::engine::analyse::memo::Memo;
use crate::engine::analyse::patterns::{Key, PatternFlags, PatternId};
use crate::engine::collections::Refill;
use crate::engine::machine::Machine;
use crate::ir::{BlockId, Flags, Function, InstId, Mask, Operand, virtual_operands};
use crate::prelude::*;
use crate::tables::Traits;
use crate::{Entity, Error, ErrorKind, Limit, Malformed};

#[derive(Debug, Default)]
pub(crate) struct Scanner {
    /// The pattern of each instruction.
    pub patterns: Vec<PatternId>,
    pub mentions: Mentions,
    /// The traits that any instruction has.
    pub traits: Traits,
    /// For each block, whether it has a call.
    pub calls: Vec<bool>,
    /// The machine's number for each of the function's call masks.
    masks: Vec<u32>,
    /// For each block, the latest to have it as a successor.
    listed_by: Vec<Option<BlockId>>,
    key: Vec<u64>,
}

impl Scanner {
    /// The machine must be that of the function's setup.
    pub fn scan(
        &mut self,
        machine: &mut Machine,
        memo: &mut Memo,
        function: &Function,
    ) -> Result<(), Error> {
        Limit::Instructions.admit(function.insts.len())?;
        declarations::validate(machine.target, function)?;
        self.masks.clear();
        for mask in &function.masks {
            self.masks.push(number_of(machine, memo, mask)?);
        }
        self.mentions.start(machine, function)?;
        self.patterns.clear();
        self.calls.refill(function.blocks.len(), false);
        self.traits = Traits::empty();
        self.listed_by.refill(function.blocks.len(), None);
        for block in (0..function.blocks.len()).map(BlockId::new) {
            self.successors(function, block).map_err(|fault| fault.in_block(block))?;
            self.block(machine, memo, function, block)?;
        }
        let blocks = function.blocks.iter().map(|block| block.insts.range());
        let insts = function.insts.iter().map(|inst| inst.operands.range());
        if !cover(blocks, function.insts.len()) || !cover(insts, function.operands.len()) {
            return Err(Malformed::BadSpan.into());
        }
        Ok(())
    }

    fn successors(&mut self, function: &Function, block: BlockId) -> Result<(), Malformed> {
        for successor in &function.blocks[block].successors {
            let listed = self.listed_by.get_mut(successor.block.index());
            if listed.ok_or(Malformed::Unknown(Entity::Block))?.replace(block) == Some(block) {
                return Err(Malformed::RepeatedSuccessor(successor.block));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn block(
        &mut self,
        machine: &mut Machine,
        memo: &mut Memo,
        function: &Function,
        block: BlockId,
    ) -> Result<(), Error> {
        let range = function.blocks[block].insts.range();
        let insts = function.insts.get(range.clone());
        let insts = insts.ok_or_else(|| Malformed::BadSpan.in_block(block))?;
        let (mut terminated, mut in_whole_wave, mut notes) = (false, false, PatternFlags::empty());
        for (id, inst) in range.map(InstId::new).zip(insts) {
            if terminated && !inst.is_terminator() && !inst.traits.contains(Traits::DEBUG) {
                return Err(Malformed::AfterTerminator.at(id));
            }
            terminated |= inst.is_terminator();
            let operands = function.operands.get(inst.operands.range());
            let operands = operands.ok_or_else(|| Malformed::BadSpan.at(id))?;
            if operands.len() > Limit::Operands.most() {
                admit(operands).map_err(|error| error.kind.at(id))?;
            }
            let may_lead_to =
                |to: BlockId| !inst.is_terminator() || self.listed_by[to] == Some(block);
            let key = Key::new(
                &mut self.key,
                (function, &self.masks),
                (inst, operands),
                in_whole_wave,
                may_lead_to,
            );
            let pattern = match memo.patterns.find(key) {
                Some(pattern) => pattern,
                None => {
                    operands::validate(machine.target, function, id, may_lead_to)?;
                    memo.patterns.add(machine, function, id, key)
                }
            };
            self.patterns.push(pattern);
            notes |= memo.patterns.table[pattern].notes;
            for access in &memo.patterns.table[pattern].accesses {
                self.mentions.note(block, access.vreg(operands), access);
            }
            if inst.traits.intersects(Traits::WHOLE_WAVE_BEGIN | Traits::WHOLE_WAVE_END) {
                core::hint::cold_path();
                if !machine.has_masks() {
                    let cause = "whole-wave code on a machine without masks".to_owned();
                    return Err(ErrorKind::Unsupported(cause).at(id));
                }
                in_whole_wave = !inst.traits.contains(Traits::WHOLE_WAVE_END);
            }
            self.traits |= inst.traits;
        }
        self.calls[block] = notes.contains(PatternFlags::CALLS);
        Ok(())
    }
}

#[cold]
fn admit(operands: &[Operand]) -> Result<(), Error> {
    let count = |flags: Flags, wanted: Flags| {
        virtual_operands(operands).filter(|(.., it)| it.flags & flags == wanted).count()
    };
    Limit::Operands.admit(count(Flags::LOCATED, Flags::empty()))?;
    let located = [Flags::LOCATED, Flags::LOCATED | Flags::DEF];
    located
        .into_iter()
        .try_for_each(|it| Limit::Located.admit(count(Flags::LOCATED | Flags::DEF, it)))
}

fn number_of(machine: &Machine, memo: &mut Memo, mask: &Mask) -> Result<u32, Malformed> {
    if let Some(number) = memo.clobbers.number(mask) {
        return Ok(number);
    }
    let count = machine.target.regs.len();
    exists(mask.preserved.iter().all(|reg| reg.index() < count), Entity::Register)?;
    Ok(memo.clobbers.add(machine, mask))
}

/// Whether each range starts where the last ended, from 0 to `end`.
fn cover(mut ranges: impl Iterator<Item = Range<usize>>, end: usize) -> bool {
    ranges.try_fold(0, |reached, range| (range.start == reached).then_some(range.end)) == Some(end)
}
