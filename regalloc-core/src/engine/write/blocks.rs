//! Writes out the blocks: their code, successors, live-in registers and layout.

use core::ops::Range;

use super::output::Output;
use super::parked::Queue;
use super::{inserted, instructions};
use crate::Error;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{EdgeId, Node};
use crate::engine::edits::{Edits, Event, Site};
use crate::engine::spill::Plan;
use crate::engine::threads::Awake;
use crate::ir::{AllocatedBlock, Allocation, BlockId, InstId, Operand, Origin, Span, Successor};
use crate::prelude::*;
use crate::tables::{RegId, Traits, Unit};

pub(crate) fn write(cx: &Context, plan: &Plan, edits: &Edits) -> Result<Allocation, Error> {
    let (function, inserted) = (cx.function, edits.len());
    let splits = edits.sites.iter().filter(|&&site| site == Site::Split).count();
    let allocation = Allocation {
        blocks: Vec::with_capacity(function.blocks.len() + splits),
        insts: Vec::with_capacity(function.insts.len() + inserted),
        operands: Vec::with_capacity(function.operands.len() * 5 / 4 + 6 * inserted),
        slots: edits.slots.clone(),
        ..Allocation::default()
    };
    let slot_places = edits.slot_places.clone();
    let out = Output { allocation, assigned: Vec::new(), enclosing: Vec::new(), slot_places };
    let mut writer = Writer {
        out,
        queue: Queue::default(),
        splits: Vec::with_capacity(splits),
        unwritten: 0..0,
    };
    inserted::claim_frame_scratch(cx, &mut writer.out);
    let mut start = 0;
    for block in (0..function.blocks.len()).map(BlockId::new) {
        let mut allocated = AllocatedBlock::default();
        if let Some(node) = cx.cfg.node_of[block] {
            allocated = writer.block(cx, (plan, edits), (block, node), start)?;
            start = allocated.insts.range().end;
        }
        writer.out.allocation.blocks.push(allocated);
    }
    for position in 0..splits {
        let allocated = writer.split_block(cx, (plan, edits), writer.splits[position])?;
        writer.out.allocation.blocks.push(allocated);
    }
    let mut allocation = writer.out.allocation;
    allocation.layout = layout(&allocation.blocks, function.blocks.len());
    Ok(allocation)
}

fn is_debug(cx: &Context, inst: InstId) -> bool {
    cx.function.insts[inst].traits.contains(Traits::DEBUG)
}

/// A block to be made on an edge.
#[derive(Clone, Copy)]
struct Split {
    edge: EdgeId,
    from: BlockId,
    to: BlockId,
}

/// A new block goes between its ends if they are neighbours, since the edge may be a fall-through.
fn falls_through((from, to): (BlockId, BlockId)) -> bool {
    from.index() + 1 == to.index()
}

/// The new blocks, from `first_new` on, are in the order of the blocks that their edges leave.
fn layout(blocks: &[AllocatedBlock], first_new: usize) -> Vec<BlockId> {
    let new = (first_new..)
        .zip(&blocks[first_new..])
        .filter_map(|(id, it)| Some((BlockId::new(id), it.split_edge?)));
    let (mut layout, mut next) = (Vec::with_capacity(blocks.len()), 0);
    for (block, (_, to)) in new.clone().filter(|&(_, ends)| falls_through(ends)) {
        layout.extend(
            (core::mem::replace(&mut next, to.index())..to.index())
                .map(BlockId::new)
                .chain([block]),
        );
    }
    layout.extend((next..first_new).map(BlockId::new));
    layout.extend(new.filter(|&(_, ends)| !falls_through(ends)).map(|(block, _)| block));
    layout
}

struct Writer {
    out: Output,
    queue: Queue,
    splits: Vec<Split>,
    /// The instructions of the block at hand that have not been passed.
    unwritten: Range<usize>,
}

impl Writer {
    /// The block's instructions are those from `start` on.
    #[inline(always)]
    fn block(
        &mut self,
        cx: &Context,
        (plan, edits): (&Plan, &Edits),
        (block, node): (BlockId, Node),
        start: usize,
    ) -> Result<AllocatedBlock, Error> {
        let live_ins = match *cx.cfg.preds(node) {
            [edge] if edits.sites[edge] == Site::Entry => {
                live_ins(cx, (block, node), edits.at_start(cx, plan, edge), true)
            }
            _ => live_ins(
                cx,
                (block, node),
                edits.at_entry(plan, node).map(|(it, unit)| (unit, cx.ssa.values[it].width)),
                false,
            ),
        };
        let first_split = self.splits.len();
        let successors = self.successors(cx, edits, block, node);
        (self.queue.awake, self.unwritten) =
            (cx.cfg.nodes[node].awake, cx.function.blocks[block].insts.range());
        edits.walk(
            cx,
            node,
            #[inline(always)]
            |event| self.event(cx, &edits.units, event),
        )?;
        self.debug_up_to(cx, self.unwritten.end);
        if self.splits.len() > first_split {
            self.redirect_branches(cx, start, first_split);
        }
        if cx.traits.contains(Traits::LANDS) {
            self.put_label_first(cx, block, start);
        }
        Ok(AllocatedBlock {
            insts: Span::new(start, self.out.allocation.insts.len()),
            successors,
            live_ins,
            split_edge: None,
        })
    }

    #[inline(always)]
    fn event(&mut self, cx: &Context, units: &[Unit], event: Event) -> Result<(), Error> {
        let (id, step, form) = match event {
            Event::Transfer(transfer, flags_live, _) => {
                return self.queue.push(cx, &mut self.out, transfer, flags_live);
            }
            Event::Step(id, step, form) => (id, step, form),
        };
        self.queue.flush_ahead_of(cx, step, &mut self.out)?;
        if !step.kind.executes() {
            self.debug_up_to(cx, step.insts.range().end);
            return Ok(());
        }
        for inst in step.insts.range().map(InstId::new) {
            self.debug_up_to(cx, inst.index() + 1);
            if !(cx.traits.contains(Traits::DEBUG) && is_debug(cx, inst)) {
                instructions::write(cx, &mut self.out, units, (id, step), inst, form);
            }
        }
        Ok(())
    }

    /// Writes the debug instructions that the input has ahead of position `end`.
    #[inline(always)]
    fn debug_up_to(&mut self, cx: &Context, end: usize) {
        if cx.traits.contains(Traits::DEBUG) {
            let passed = (core::mem::replace(&mut self.unwritten.start, end)..end).map(InstId::new);
            passed
                .filter(|&inst| is_debug(cx, inst))
                .for_each(|inst| instructions::debug(cx, &mut self.out, inst));
        }
    }

    /// The block's successors, with a new block in place of each split edge.
    fn successors(
        &mut self,
        cx: &Context,
        edits: &Edits,
        block: BlockId,
        node: Node,
    ) -> Vec<Successor> {
        let mut successors = cx.function.blocks[block].successors.clone();
        let mut position = 0;
        for edge in cx.cfg.succs(node).filter(|&edge| edits.sites[edge] == Site::Split) {
            // Edges that can be split are in the order of the successors.
            while Some(successors[position].block) != cx.cfg.edges[edge].target {
                position += 1;
            }
            let new = BlockId::new(cx.function.blocks.len() + self.splits.len());
            let to = core::mem::replace(&mut successors[position].block, new);
            self.splits.push(Split { edge, from: block, to });
        }
        successors
    }

    /// Control arrives at a landing pad's label, which has no effect, so inserted code goes behind
    /// it.
    fn put_label_first(&mut self, cx: &Context, block: BlockId, start: usize) {
        let (function, insts) = (cx.function, &mut self.out.allocation.insts[start..]);
        if let Some(label) = function.insts_of(block).next()
            && function.insts[label].traits.contains(Traits::LANDS)
            && let Some(position) = insts.iter().position(|inst| inst.origin == Origin::Kept(label))
        {
            insts[..=position].rotate_right(1);
        }
    }

    /// Makes the terminators among the instructions from `start` on lead to the new blocks.
    fn redirect_branches(&mut self, cx: &Context, start: usize, first_split: usize) {
        let (function, splits) = (cx.function, &self.splits[first_split..]);
        let Allocation { insts, operands, .. } = &mut self.out.allocation;
        for inst in &insts[start..] {
            if !matches!(inst.origin, Origin::Kept(it) if function.insts[it].is_terminator()) {
                continue;
            }
            for operand in &mut operands[inst.operands.range()] {
                if let Some(split) = splits.iter().position(|it| *operand == Operand::Block(it.to))
                {
                    *operand =
                        Operand::Block(BlockId::new(function.blocks.len() + first_split + split));
                }
            }
        }
    }

    fn split_block(
        &mut self,
        cx: &Context,
        (plan, edits): (&Plan, &Edits),
        Split { edge, from, to }: Split,
    ) -> Result<AllocatedBlock, Error> {
        let start = self.out.allocation.insts.len();
        self.queue.awake = Awake::Throughout;
        edits.walk_edge(cx, edge, &mut |event| self.event(cx, &edits.units, event))?;
        self.queue.flush(cx, &mut self.out)?;
        if !falls_through((from, to)) {
            inserted::jump(cx, &mut self.out, to);
        }
        Ok(AllocatedBlock {
            insts: Span::new(start, self.out.allocation.insts.len()),
            successors: vec![Successor::new(to)],
            live_ins: live_ins(
                cx,
                (to, cx.cfg.edges[edge].to),
                edits.at_start(cx, plan, edge),
                true,
            ),
            split_edge: Some((from, to)),
        })
    }
}

/// The physical registers that are live into a block, and those that cover so many bytes of
/// `units`.
#[inline]
fn live_ins(
    cx: &Context,
    (block, node): (BlockId, Node),
    units: impl Iterator<Item = (Unit, u8)>,
    may_repeat: bool,
) -> Vec<RegId> {
    let declared = &cx.function.blocks[block].live_ins;
    let mut live_ins = Vec::with_capacity(declared.len() + units.size_hint().1.unwrap_or(0));
    live_ins.extend_from_slice(declared);
    cx.complete_live_ins(node, &mut live_ins);
    let may_repeat = may_repeat || !live_ins.is_empty();
    for (unit, bytes) in units {
        if let Some(reg) = cx.machine.forms.enclosing(unit, bytes) {
            live_ins.push(reg);
        }
    }
    if may_repeat {
        live_ins.sort_unstable();
        live_ins.dedup();
    }
    live_ins
}
