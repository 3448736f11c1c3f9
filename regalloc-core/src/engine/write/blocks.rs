//! Writes out the blocks: their code, successors, live-in registers and layout.

use core::ops::Range;

use super::output::Output;
use super::parked::Queue;
use super::splits::{Split, Splits};
use super::{inserted, instructions};
use crate::Error;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Node;
use crate::engine::edits::{Edits, Event, Site};
use crate::engine::spill::Plan;
use crate::engine::threads::Awake;
use crate::ir::{AllocatedBlock, Allocation, BlockId, InstId, Origin, Span, Successor};
use crate::prelude::*;
use crate::tables::{RegId, Traits, Unit};

pub(crate) fn write(cx: &Context, plan: &Plan, edits: &Edits) -> Result<Allocation, Error> {
    let (function, inserted) = (cx.function, edits.len());
    let splits = Splits::new(cx, edits);
    let allocation = Allocation {
        blocks: Vec::with_capacity(function.blocks.len() + splits.list.len()),
        insts: Vec::with_capacity(function.insts.len() + inserted),
        operands: Vec::with_capacity(function.operands.len() * 5 / 4 + 6 * inserted),
        slots: edits.slots.clone(),
        ..Allocation::default()
    };
    let slot_places = &edits.slot_places;
    let out = Output { allocation, assigned: Vec::new(), enclosing: Vec::new(), plan, slot_places };
    let mut writer = Writer { out, queue: Queue::default(), unwritten: 0..0 };
    inserted::claim_frame_scratch(cx, &mut writer.out);
    let mut start = 0;
    for block in (0..function.blocks.len()).map(BlockId::new) {
        let mut allocated = AllocatedBlock::default();
        if let Some(node) = cx.cfg.node_of[block] {
            allocated = writer.block(cx, (plan, edits), (block, node), start)?;
            if !splits.list.is_empty() {
                splits.redirect(cx, edits, node, (&mut allocated, &mut writer.out.allocation));
            }
            start = allocated.insts.range().end;
        }
        writer.out.allocation.blocks.push(allocated);
    }
    for &split in &splits.list {
        let allocated = writer.split_block(cx, (plan, edits), split)?;
        writer.out.allocation.blocks.push(allocated);
    }
    let mut allocation = writer.out.allocation;
    allocation.layout = splits.layout(function.blocks.len());
    Ok(allocation)
}

fn is_debug(cx: &Context, inst: InstId) -> bool {
    cx.function.insts[inst].traits.contains(Traits::DEBUG)
}

struct Writer<'a> {
    out: Output<'a>,
    queue: Queue,
    /// The instructions of the block at hand that have not been passed.
    unwritten: Range<usize>,
}

impl Writer<'_> {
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
        let successors = cx.function.blocks[block].successors.clone();
        (self.queue.awake, self.unwritten) =
            (cx.cfg.nodes[node].awake, cx.function.blocks[block].insts.range());
        edits.walk(
            cx,
            node,
            #[inline(always)]
            |event| self.event(cx, &edits.units, event),
        )?;
        self.debug_up_to(cx, self.unwritten.end);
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

    fn split_block(
        &mut self,
        cx: &Context,
        (plan, edits): (&Plan, &Edits),
        split @ Split { edge, from, to }: Split,
    ) -> Result<AllocatedBlock, Error> {
        let start = self.out.allocation.insts.len();
        self.queue.awake = Awake::Throughout;
        edits.walk_edge(cx, edge, &mut |event| self.event(cx, &edits.units, event))?;
        self.queue.flush(cx, &mut self.out)?;
        if !split.falls_through() {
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
