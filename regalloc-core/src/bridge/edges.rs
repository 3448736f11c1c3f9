//! On which edges a new block may be put.
//!
//! An edge can be split if every way of taking it can be redirected: a block operand of a
//! terminator, falling through, or an entry of a jump table that only this jump uses.

use crate::ir::{BlockId, Function, InstId, Operand, Successor};
use crate::tables::Traits;
use smallvec::SmallVec;

/// A block's last instruction, debug information aside.
pub fn last_inst(function: &Function, block: BlockId) -> Option<InstId> {
    function.insts_of(block).rfind(|&inst| !function.insts[inst].traits.contains(Traits::DEBUG))
}

fn blocks_named_by(function: &Function, inst: InstId) -> impl Iterator<Item = BlockId> {
    function.operands_of(inst).iter().filter_map(|operand| match operand {
        Operand::Block(block) => Some(*block),
        _ => None,
    })
}

/// The blocks that a block's terminators name, in order.
pub fn branch_targets(function: &Function, block: BlockId) -> SmallVec<[BlockId; 2]> {
    let insts = function.insts_of(block).filter(|&inst| function.insts[inst].is_terminator());
    insts.flat_map(|inst| blocks_named_by(function, inst)).collect()
}

/// The next block in the layout, unless control cannot run on into it.
pub fn fall_through(function: &Function, block: BlockId) -> Option<BlockId> {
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

/// Marks the edges of a block that can be split without the help of a jump table.
pub(super) fn mark_direct(
    function: &mut Function,
    block: BlockId,
    is_pad: impl Fn(BlockId) -> bool,
) {
    let named = branch_targets(function, block);
    let next = fall_through(function, block);
    let is_direct = |edge: &Successor| named.contains(&edge.block) || next == Some(edge.block);

    // If nothing else accounts for an edge, an undescribed last instruction is a jump.
    if let Some(last) = last_inst(function, block)
        && function.insts[last].opcode.is_none()
        && !function.blocks[block].successors.iter().all(|it| is_direct(it) || is_pad(it.block))
    {
        function.insts[last].traits |= Traits::TERMINATOR;
    }
    let is_indirect = indirect_jump(function, block).is_some();
    // A second return goes to the address of a block, whatever the instruction is made to name.
    let last = function
        .insts_of(block)
        .rev()
        .take_while(|&it| function.insts[it].traits.intersects(Traits::TERMINATOR | Traits::DEBUG));
    let landings: SmallVec<[BlockId; 1]> = last
        .filter(|&inst| function.insts[inst].traits.contains(Traits::RETURNS_TWICE))
        .flat_map(|inst| blocks_named_by(function, inst))
        .collect();
    for edge in &mut function.blocks[block].successors {
        let is_addressed = is_pad(edge.block) || landings.contains(&edge.block);
        edge.splittable = !is_indirect && is_direct(edge) && !is_addressed;
    }
}

/// Keeps the first edge to each block, with the weight of them all. `positions` has room to note
/// where each block was last put in a list.
pub(super) fn merge_duplicates(successors: &mut Vec<Successor>, positions: &mut [usize]) {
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
