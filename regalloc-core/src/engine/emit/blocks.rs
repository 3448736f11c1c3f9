//! Writes out the blocks: their code, successors, live-in registers and layout.

use core::ops::Range;

use super::Decisions;
use super::code::{Code, Op, flags_live_on};
use super::edges::{Site, transfers};
use super::prune::LiveUnits;
use super::queue::Queue;
use super::rewrite::Rewriter;
use crate::Error;
use crate::engine::cfg::{Awake, EdgeId, Node};
use crate::engine::context::Context;
use crate::engine::ssa::{StepId, StepKind, Value};
use crate::engine::unit_set::UnitSet;
use crate::ir::{
    AllocatedBlock, Allocation, BlockId, InstId, Operand, Origin, SlotId, Span, Successor,
};
use crate::prelude::*;
use crate::tables::{RegId, Traits, Unit};

pub(super) fn write(
    cx: &Context,
    decisions: &Decisions,
    code: &Code,
    live: &LiveUnits,
    sites: &[Site],
) -> Result<Allocation, Error> {
    let out = Rewriter::new(cx, decisions, code);
    let mut writer = Writer {
        cx,
        decisions,
        code,
        live,
        sites,
        out,
        queue: Queue::default(),
        splits: Vec::new(),
        unwritten: 0..0,
        whole: whole_registers(cx, &decisions.colouring.used).unwrap_or_default(),
        has_debug: cx.function.insts.iter().any(|inst| inst.traits.contains(Traits::DEBUG)),
    };
    for block in (0..cx.function.blocks.len()).map(BlockId::new) {
        let allocated = match cx.cfg.node_of[block] {
            Some(node) => writer.block(block, node)?,
            None => AllocatedBlock::default(),
        };
        writer.out.allocation.blocks.push(allocated);
    }
    for position in 0..writer.splits.len() {
        let allocated = writer.split_block(writer.splits[position])?;
        writer.out.allocation.blocks.push(allocated);
    }
    let mut allocation = writer.out.allocation;
    allocation.layout = layout(&allocation.blocks);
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

fn layout(blocks: &[AllocatedBlock]) -> Vec<BlockId> {
    let mut layout: Vec<BlockId> = (0..blocks.len()).map(BlockId::new).collect();
    layout.sort_by_key(|&block| match blocks[block].split_edge {
        None => 2 * block.index(),
        Some(ends) if falls_through(ends) => 2 * ends.0.index() + 1,
        Some(_) => usize::MAX,
    });
    layout
}

struct Writer<'a> {
    cx: &'a Context<'a>,
    decisions: &'a Decisions,
    code: &'a Code,
    live: &'a LiveUnits,
    sites: &'a [Site],
    out: Rewriter<'a>,
    queue: Queue,
    splits: Vec<Split>,
    whole: Vec<RegId>,
    has_debug: bool,
    /// The instructions of the block at hand that have not been passed.
    unwritten: Range<usize>,
}

impl Writer<'_> {
    fn block(&mut self, block: BlockId, node: Node) -> Result<AllocatedBlock, Error> {
        let cx = self.cx;
        let start = self.out.allocation.insts.len();
        let mut live_ins = cx.physical.live_ins(cx.function, cx.machine, block, node);
        self.queue.awake = cx.cfg.nodes[node].awake;
        if block.index() == 0 {
            self.out.claim_frame_scratch();
        }
        if let &[edge] = cx.cfg.preds(node)
            && self.sites[edge] == Site::Entry
        {
            self.add_live_at_edge_start(&mut live_ins, edge);
            self.edge_code(edge);
        } else {
            let (entry, plan) = (&self.decisions.colouring.entry, &self.decisions.plan);
            let seated = |plane| plan.entry[(node.index(), plane)].in_register;
            let values =
                cx.liveness.some_at_entry(node, seated).map(|(at, value)| (value, entry[at]));
            self.add_live(&mut live_ins, values, &self.live.at_entry[node]);
        }
        let first_split = self.splits.len();
        let successors = self.successors(block, node);
        self.node_code(block, node)?;
        self.redirect_branches(start, first_split);
        self.put_label_first(block, start);
        let insts = Span::new(start, self.out.allocation.insts.len());
        Ok(AllocatedBlock { insts, successors, live_ins, split_edge: None })
    }

    /// The block's successors, with a new block in place of each split edge.
    fn successors(&mut self, block: BlockId, node: Node) -> Vec<Successor> {
        let cx = self.cx;
        let mut successors = cx.function.blocks[block].successors.clone();
        let mut position = 0;
        for edge in cx.cfg.succs(node).filter(|&edge| self.sites[edge] == Site::Split) {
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

    /// Control arrives at a landing pad's label, which has no effect, so inserted code goes behind it.
    fn put_label_first(&mut self, block: BlockId, start: usize) {
        let (function, insts) = (self.cx.function, &mut self.out.allocation.insts[start..]);
        if let Some(label) = function.insts_of(block).next()
            && function.insts[label].traits.contains(Traits::LANDS)
            && let Some(position) = insts.iter().position(|inst| inst.origin == Origin::Kept(label))
        {
            insts[..=position].rotate_right(1);
        }
    }

    /// Makes the terminators among the instructions from `start` on lead to the new blocks.
    fn redirect_branches(&mut self, start: usize, first_split: usize) {
        let (function, splits) = (self.cx.function, &self.splits[first_split..]);
        let Allocation { insts, operands, .. } = &mut self.out.allocation;
        for inst in insts[start..].iter().filter(|_| !splits.is_empty()) {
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

    fn node_code(&mut self, block: BlockId, node: Node) -> Result<(), Error> {
        let cx = self.cx;
        self.unwritten = cx.function.blocks[block].insts.range();
        let mut next_step = cx.ssa.first_step(node);
        for op in self.code.nodes.of(node.index()) {
            match *op {
                Op::Transfer(transfer) => {
                    self.queue.push(transfer, cx.ssa.step(next_step).flags_live)
                }
                Op::Step(id) | Op::Folded { step: id, .. } => {
                    self.step(node, id, op.fold(cx, self.decisions))?;
                    next_step = id.next();
                }
                Op::PrunedStep => next_step = next_step.next(),
                Op::Pruned => {}
            }
        }
        self.debug_up_to(self.unwritten.end);
        Ok(())
    }

    #[inline]
    fn step(&mut self, node: Node, id: StepId, fold: Option<(u8, SlotId)>) -> Result<(), Error> {
        let (cx, step) = (self.cx, self.cx.ssa.step(id));
        if step.kind == StepKind::Leave {
            let hoisted = cx.cfg.succs(node).find(|&edge| self.sites[edge] == Site::Exit);
            hoisted.into_iter().for_each(|edge| self.edge_code(edge));
        }
        self.queue.flush_ahead_of(cx, id, &mut self.out)?;
        for inst in step.insts.range().map(InstId::new) {
            self.debug_up_to(inst.index() + 1);
            if step.kind.executes() && !(self.has_debug && is_debug(cx, inst)) {
                self.out.instruction(id, inst, fold);
            }
        }
        Ok(())
    }

    /// Writes the debug instructions that the input has ahead of position `end`.
    #[inline]
    fn debug_up_to(&mut self, end: usize) {
        if self.has_debug {
            let passed = (core::mem::replace(&mut self.unwritten.start, end)..end).map(InstId::new);
            passed.filter(|&inst| is_debug(self.cx, inst)).for_each(|inst| self.out.debug(inst));
        }
    }

    fn edge_code(&mut self, edge: EdgeId) {
        let cx = self.cx;
        let flags_live = match self.sites[edge] {
            Site::Exit => flags_live_on(cx, edge),
            _ => cx.physical.at_entry[cx.cfg.edges[edge].to].flags_live,
        };
        transfers(self.code.edges.of(edge.index()))
            .for_each(|transfer| self.queue.push(transfer, flags_live));
    }

    fn split_block(&mut self, Split { edge, from, to }: Split) -> Result<AllocatedBlock, Error> {
        let cx = self.cx;
        let start = self.out.allocation.insts.len();
        let mut live_ins = cx.physical.live_ins(cx.function, cx.machine, to, cx.cfg.edges[edge].to);
        self.add_live_at_edge_start(&mut live_ins, edge);
        self.queue.awake = Awake::Throughout;
        self.edge_code(edge);
        self.queue.flush(cx, &mut self.out)?;
        if !falls_through((from, to)) {
            self.out.jump(to);
        }
        Ok(AllocatedBlock {
            insts: Span::new(start, self.out.allocation.insts.len()),
            successors: vec![Successor::new(to)],
            live_ins,
            split_edge: Some((from, to)),
        })
    }

    fn add_live_at_edge_start(&self, live_ins: &mut Vec<RegId>, edge: EdgeId) {
        let exit = &self.decisions.colouring.exit;
        let values = self.cx.across(edge).map(|crossing| (crossing.source, exit[crossing.exit]));
        self.add_live(live_ins, values, &self.live.at_edge_start[edge]);
    }

    fn add_live(
        &self,
        live_ins: &mut Vec<RegId>,
        values: impl Iterator<Item = (Value, Option<Unit>)>,
        live: &UnitSet,
    ) {
        let (cx, declared) = (self.cx, live_ins.len());
        if self.whole.is_empty() {
            live_ins.reserve(16);
            for (value, unit) in values {
                let Some(unit) = unit.filter(|&unit| live.contains(unit)) else { continue };
                let info = &cx.ssa.values[value];
                live_ins.extend(cx.machine.forms.enclosing(info.bank, unit, info.width));
            }
        } else {
            (*live & self.decisions.colouring.used).look_up(&self.whole, live_ins);
        }
        if declared > 0 || self.whole.is_empty() {
            live_ins.sort_unstable();
            live_ins.dedup();
        }
    }
}

/// The register that names a value in each unit, if that never depends on the value's width.
fn whole_registers(cx: &Context, used: &UnitSet) -> Option<Vec<RegId>> {
    let mut whole = vec![RegId::default(); cx.machine.target.unit_count()];
    for unit in used.iter() {
        let (bank, forms) = (cx.machine.registers.bank_of[unit], &cx.machine.forms);
        let narrowest = forms.enclosing(bank, unit, 1);
        whole[unit] =
            forms.enclosing(bank, unit, cx.ssa.widest[bank]).filter(|&it| Some(it) == narrowest)?;
    }
    Some(whole)
}
