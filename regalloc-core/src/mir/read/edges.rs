//! Each block's successors, and on which of those edges a new block may be put.
//!
//! An edge can be split if every way of taking it can be redirected: a block operand of a
//! terminator, falling through, or an entry of a jump table that only this jump uses.

use super::Reader;
use crate::ir::{BlockId, Function, InstId, Operand, Successor};
use crate::mir::diagnostic::{Parsed, fail};
use crate::tables::Traits;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// A block's last instruction, debug information aside.
fn last_inst(function: &Function, block: BlockId) -> Option<InstId> {
    function.insts_of(block).rfind(|&inst| !function.insts[inst].traits.contains(Traits::DEBUG))
}

fn blocks_named_by(function: &Function, inst: InstId) -> impl Iterator<Item = BlockId> {
    function.operands_of(inst).iter().filter_map(|operand| match operand {
        Operand::Block(block) => Some(*block),
        _ => None,
    })
}

/// The blocks that a block's terminators name, in order.
pub(super) fn branch_targets(function: &Function, block: BlockId) -> SmallVec<[BlockId; 2]> {
    let insts = function.insts_of(block).filter(|&inst| function.insts[inst].is_terminator());
    insts.flat_map(|inst| blocks_named_by(function, inst)).collect()
}

/// The next block in the layout, unless control cannot run on into it.
fn fall_through(function: &Function, block: BlockId) -> Option<BlockId> {
    let last = last_inst(function, block);
    let barred = last.is_some_and(|inst| function.insts[inst].traits.contains(Traits::BARRIER));
    let next = block.index() + 1;
    (!barred && next < function.blocks.len()).then(|| BlockId::new(next))
}

/// The terminator by which a block goes to a successor that it does not name.
pub(super) fn indirect_jump(function: &Function, block: BlockId) -> Option<InstId> {
    last_inst(function, block).filter(|&last| {
        let inst = &function.insts[last];
        let may_jump = inst.traits.contains(Traits::BARRIER) || inst.opcode.is_none();
        inst.is_terminator()
            && may_jump
            && !function.blocks[block].successors.is_empty()
            && blocks_named_by(function, last).next().is_none()
    })
}

impl<'a> Reader<'_, 'a> {
    pub(super) fn connect_blocks(&mut self) -> Parsed<'a, ()> {
        // For each block, where it was last put in a list of successors.
        let mut positions = vec![0; self.notes.len()];
        let mut inherited = None;
        for block in (0..self.notes.len()).map(BlockId::new) {
            let listed =
                inherited.take().map_or_else(|| self.listed(block), |rest| Ok(Some(rest)))?;
            let is_continued = self.notes.get(block.index() + 1).is_some_and(|n| n.is_continuation);
            let mut successors = match listed {
                Some(listed) if is_continued => {
                    let (own, rest) = self.divide(block, listed);
                    inherited = Some(rest);
                    own
                }
                Some(listed) => listed,
                None => self.implied(block)?,
            };
            merge_duplicates(&mut successors, &mut positions);
            self.function.blocks[block].successors = successors;
        }
        Ok(())
    }

    fn listed(&self, block: BlockId) -> Parsed<'a, Option<Vec<Successor>>> {
        let notes = &self.notes[block];
        let Some(listed) = &notes.successors else { return Ok(None) };
        let unsplittable: FxHashSet<_> = notes.unsplittable.iter().map(|edge| edge.label).collect();
        let successors = listed.iter().map(|edge| {
            let (weight, splittable) = (edge.weight, !unsplittable.contains(&edge.label));
            Ok(Successor { block: self.labelled(edge.label, edge.text)?, weight, splittable })
        });
        successors.collect::<Result<_, _>>().map(Some)
    }

    fn implied(&self, block: BlockId) -> Parsed<'a, Vec<Successor>> {
        let function = &self.function;
        let next = fall_through(function, block);
        if let Some(last) = last_inst(function, block).filter(|_| next.is_some())
            && function.insts[last].opcode.is_none()
            && function.insts[last].is_terminator()
        {
            let opcode = self.spelling.insts[last].opcode;
            fail!(opcode, "the description lacks `{opcode}`, so its block must list `successors:`");
        }
        Ok(branch_targets(function, block).into_iter().chain(next).map(Successor::new).collect())
    }

    /// Divides the successors of a block that was ended early between it and its continuation.
    fn divide(&self, block: BlockId, listed: Vec<Successor>) -> (Vec<Successor>, Vec<Successor>) {
        let function = &self.function;
        let continuation = BlockId::new(block.index() + 1);
        let labels = branch_targets(function, block);
        let parts = self.notes[continuation.index()..].iter().take_while(|n| n.is_continuation);
        let last = BlockId::new(block.index() + parts.count());
        let mut later: Vec<_> = fall_through(function, last).into_iter().collect();
        for part in continuation.index()..=last.index() {
            later.extend(branch_targets(function, BlockId::new(part)));
        }

        let mut own: Vec<_> =
            listed.iter().filter(|s| labels.contains(&s.block)).copied().collect();
        let mut rest = listed;
        rest.retain(|edge| !labels.contains(&edge.block) || later.contains(&edge.block));
        let weight =
            rest.iter().try_fold(0, |sum: u32, edge| Some(sum.saturating_add(edge.weight?)));
        own.insert(0, Successor { weight, ..Successor::new(continuation) });
        (own, rest)
    }

    pub(super) fn mark_splittable_edges(&mut self) {
        for block in (0..self.notes.len()).map(BlockId::new) {
            self.mark_direct_edges(block);
        }
        self.mark_jump_table_edges();
    }

    fn mark_direct_edges(&mut self, block: BlockId) {
        let named = branch_targets(&self.function, block);
        let next = fall_through(&self.function, block);
        let is_direct = |edge: &Successor| named.contains(&edge.block) || next == Some(edge.block);
        let is_unwind = |edge: &Successor| self.notes[edge.block].is_landing_pad;

        // If nothing else accounts for an edge, an undescribed last instruction is a jump.
        if let Some(last) = last_inst(&self.function, block)
            && self.function.insts[last].opcode.is_none()
            && !self.function.blocks[block].successors.iter().all(|s| is_direct(s) || is_unwind(s))
        {
            self.function.insts[last].traits |= Traits::TERMINATOR;
        }
        let is_indirect = indirect_jump(&self.function, block).is_some();
        for edge in &mut self.function.blocks[block].successors {
            edge.splittable = !is_indirect && is_direct(edge) && !is_unwind(edge);
        }
    }
}

/// Keeps the first edge to each block, with the weight of them all.
fn merge_duplicates(successors: &mut Vec<Successor>, positions: &mut [usize]) {
    let mut kept = 0;
    for index in 0..successors.len() {
        let edge = successors[index];
        match successors[..kept].get_mut(positions[edge.block]) {
            Some(first) if first.block == edge.block => {
                first.weight = first.weight.zip(edge.weight).map(|(a, b)| a.saturating_add(b));
            }
            _ => {
                (successors[kept], positions[edge.block]) = (edge, kept);
                kept += 1;
            }
        }
    }
    successors.truncate(kept);
}
