//! The allocation's blocks and edges are the input's, but for new blocks on splittable edges.

use crate::check::error::{
    CheckErrorKind::{ControlFlow, LiveIn},
    Checked,
};
use crate::check::model::subject::Subject;
use crate::ir::{Allocation, BlockId, Function, InstId, Operand, Origin};
use crate::prelude::*;
use crate::tables::{RegId, Traits};
use fixedbitset::FixedBitSet;

/// Returns the blocks that can be reached, in layout order.
pub(crate) fn check(subject: &Subject) -> Checked<Vec<BlockId>> {
    let Subject { function, allocation, .. } = *subject;
    let mut reached = reachable(function);
    reached.grow(allocation.blocks.len());
    for block in (0..function.blocks.len()).map(BlockId::new) {
        if reached[block.index()] {
            check_edges(subject, block, &mut reached)?;
            check_landing(subject, block)?;
            check_cleared(subject, block)?;
        }
    }
    for id in reached.zeroes().map(BlockId::new) {
        let block = &allocation.blocks[id];
        if !block.insts.is_empty() || !block.successors.is_empty() {
            return fault(id, "it cannot be reached, but is not empty".into());
        }
    }
    check_layout(subject, &reached)?;
    Ok(allocation.layout.iter().copied().filter(|block| reached[block.index()]).collect())
}

/// Where the output must go when the input goes from `from` to `to`.
pub(crate) fn redirected(subject: &Subject, from: BlockId, to: BlockId) -> Option<BlockId> {
    let edge = subject.function.blocks[from].successors.iter().position(|e| e.block == to)?;
    Some(subject.allocation.blocks[from].successors[edge].block)
}

/// The allocation's blocks that can be reached. Each but the entry comes after a predecessor.
pub(crate) fn reverse_postorder(allocation: &Allocation) -> Vec<BlockId> {
    let mut seen = FixedBitSet::with_capacity(allocation.blocks.len());
    let enter = |block: BlockId| (block, allocation.blocks[block].successors.iter());
    let (mut path, mut order) = (vec![enter(BlockId::new(0))], Vec::new());
    seen.insert(0);
    while let Some((block, edges)) = path.last_mut() {
        if let Some(edge) = edges.find(|edge| !seen.put(edge.block.index())) {
            path.push(enter(edge.block));
        } else {
            order.push(*block);
            path.pop();
        }
    }
    order.reverse();
    order
}

fn fault<T>(block: BlockId, message: String) -> Checked<T> {
    Err(ControlFlow.at(block, None, message))
}

fn reachable(function: &Function) -> FixedBitSet {
    let mut reached = FixedBitSet::with_capacity(function.blocks.len());
    let mut open = Vec::new();
    if !function.blocks.is_empty() {
        reached.insert(0);
        open.push(BlockId::new(0));
    }
    while let Some(block) = open.pop() {
        let successors = function.blocks[block].successors.iter().map(|edge| edge.block);
        open.extend(successors.filter(|next| !reached.put(next.index())));
    }
    reached
}

/// Compares the edges that leave `block`, and adds the new blocks on them to `reached`.
fn check_edges(subject: &Subject, block: BlockId, reached: &mut FixedBitSet) -> Checked {
    let Subject { function, allocation, .. } = *subject;
    let (before, after) =
        (&function.blocks[block].successors, &allocation.blocks[block].successors);
    if before.len() != after.len() {
        return fault(
            block,
            format!("expected {} successors, found {}", before.len(), after.len()),
        );
    }
    for (old, new) in before.iter().zip(after).filter(|(old, new)| old.block != new.block) {
        let (to, via) = (old.block.index(), new.block.index());
        let split = &allocation.blocks[new.block];
        let on_edge = via >= function.blocks.len()
            && split
                .split_edge
                .is_some_and(|edge| serves(subject, edge, new.block, (block, old.block)))
            && split.successors.iter().map(|edge| edge.block).eq([old.block]);
        if !on_edge {
            return fault(block, format!("expected an edge to block {to}, found one to {via}"));
        }
        if !old.splittable || landing(function, old.block).is_some() {
            return fault(block, format!("the edge to block {to} cannot be split, but is"));
        }
        if is_indirect(function, block) && knows_its_address(function, old.block) {
            return fault(
                block,
                format!("block {to} can tell that the jump went to {via} instead"),
            );
        }
        reached.insert(via);
    }
    Ok(())
}

/// Whether the new block `via`, which was made for the edge `own`, may be on `edge`. Other edges to the
/// same end may share it, unless a front door or the rules for parked threads must know whose it is.
fn serves(
    subject: &Subject,
    own: (BlockId, BlockId),
    via: BlockId,
    edge: (BlockId, BlockId),
) -> bool {
    let Subject { function, target, .. } = *subject;
    let is_plain = |from: BlockId| {
        let leaves = |it: InstId| function.insts[it].traits.contains(Traits::LEAVES);
        let successors = subject.allocation.blocks[from].successors.iter();
        successors.clone().any(|it| it.block == via)
            && !is_indirect(function, from)
            && !function.insts_of(from).any(leaves)
    };
    own == edge
        || own.1 == edge.1
            && own.0.index() < function.blocks.len()
            && [own.0, edge.0].into_iter().all(is_plain)
            && target.banks.iter().all(|bank| bank.mask.is_none())
}

/// Whether a block takes its own address, as one does that checks the target of the jump to it.
fn knows_its_address(function: &Function, block: BlockId) -> bool {
    let mut insts = function.insts_of(block).filter(|&it| !function.insts[it].is_terminator());
    insts.any(|inst| function.operands_of(inst).contains(&Operand::Block(block)))
}

/// Whether a block ends in a jump that names no target.
fn is_indirect(function: &Function, block: BlockId) -> bool {
    let last = function.insts_of(block).rfind(|&it| function.insts[it].is_terminator());
    let jump = last.filter(|&it| function.insts[it].traits.contains(Traits::BARRIER));
    jump.is_some_and(|it| {
        !function.operands_of(it).iter().any(|it| matches!(it, Operand::Block(_)))
    })
}

/// The label at which control enters `block`, if it does not simply come to its start.
pub(crate) fn landing(function: &Function, block: BlockId) -> Option<InstId> {
    let first = function.blocks.get(block.index())?.insts.range().next().map(InstId::new);
    first.filter(|&first| function.insts[first].traits.contains(Traits::LANDS))
}

fn check_landing(subject: &Subject, block: BlockId) -> Checked {
    match (landing(subject.function, block), subject.allocation.insts_of(block).first()) {
        (Some(label), Some(first)) if first.origin != Origin::Kept(label) => {
            let message = format!("control arrives here, past {}", subject.show_inst(first));
            Err(ControlFlow.at(block, Some(label), message))
        }
        _ => Ok(()),
    }
}

/// A unit that is not listed holds nothing at the start of a block, so it is enough to list none.
fn check_cleared(subject: &Subject, block: BlockId) -> Checked {
    let (input, output) = (&subject.function.blocks[block], &subject.allocation.blocks[block]);
    let is_added = |reg: &&RegId| !input.live_ins.contains(reg) && subject.is_allocatable(**reg);
    match input.is_cleared.then(|| output.live_ins.iter().find(is_added)).flatten() {
        Some(&reg) => {
            let message = format!(
                "{} is listed, but no register lasts into this block",
                subject.show_reg(reg)
            );
            Err(LiveIn.at(block, None, message))
        }
        None => Ok(()),
    }
}

fn check_layout(subject: &Subject, reached: &FixedBitSet) -> Checked {
    let layout = &subject.allocation.layout;
    let mut placed = FixedBitSet::with_capacity(reached.len());
    if let Some(&block) = layout.iter().find(|block| placed.put(block.index())) {
        return fault(block, "it is laid out twice".into());
    }
    if let Some(block) = reached.difference(&placed).next() {
        return fault(BlockId::new(block), "it is not laid out".into());
    }
    if let Some(&first) = layout.first().filter(|first| first.index() != 0) {
        return fault(first, "it is laid out before the entry".into());
    }
    for (position, &block) in layout.iter().enumerate().filter(|(_, b)| reached[b.index()]) {
        if let Some(next) = fall_through(subject, block)
            && layout.get(position + 1) != Some(&next)
        {
            let next = next.index();
            return fault(
                block,
                format!("it falls through to block {next}, which does not follow"),
            );
        }
    }
    Ok(())
}

/// The block that control must reach by running off the end of `block`.
fn fall_through(subject: &Subject, block: BlockId) -> Option<BlockId> {
    let Subject { function, allocation, .. } = *subject;
    if block.index() >= function.blocks.len() {
        let jumps = allocation.insts_of(block).last().is_some_and(|i| i.origin == Origin::Jump);
        return (!jumps).then(|| allocation.blocks[block].successors[0].block);
    }
    let mut traits = function.insts_of(block).map(|inst| function.insts[inst].traits);
    let last = traits.rfind(|traits| !traits.contains(Traits::DEBUG));
    if last.is_some_and(|last| last.contains(Traits::BARRIER)) {
        return None;
    }
    redirected(subject, block, BlockId::new(block.index() + 1))
}
