//! Writes out the blocks: their code, successors, live-in registers and layout.

use super::Decisions;
use super::code::{Code, Op, flags_live_on};
use super::edges::{Site, transfers};
use super::prune::LiveUnits;
use super::queue::Queue;
use super::rewrite::Rewriter;
use crate::Error;
use crate::engine::cfg::{Awake, EdgeId, Node};
use crate::engine::context::Context;
use crate::engine::spill::Folded;
use crate::engine::ssa::{StepKind, Value};
use crate::engine::unit_set::UnitSet;
use crate::ir::{AllocatedBlock, Allocation, BlockId, InstId, SlotId, Span, Successor};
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
}

impl Writer<'_> {
    fn block(&mut self, block: BlockId, node: Node) -> Result<AllocatedBlock, Error> {
        let cx = self.cx;
        let start = self.out.allocation.insts.len();
        let mut live_ins = cx.physical.live_ins(cx.function, cx.machine, block, node);
        self.queue.awake = cx.cfg.nodes[node].awake;
        if let &[edge] = cx.cfg.preds(node)
            && self.sites[edge] == Site::Entry
        {
            self.add_live_at_edge_start(&mut live_ins, edge);
            self.edge_code(edge);
        } else {
            let entry = &self.decisions.colouring.entry;
            let values =
                cx.liveness.at_entry(node).map(|(position, value)| (value, entry[position]));
            self.add_live(&mut live_ins, values, &self.live.at_entry[node]);
        }
        let successors = self.successors(block, node);
        self.node_code(block, node, &successors)?;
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

    fn node_code(
        &mut self,
        block: BlockId,
        node: Node,
        successors: &[Successor],
    ) -> Result<(), Error> {
        let cx = self.cx;
        let old = &cx.function.blocks[block];
        let redirect = |to: BlockId| {
            let position = old.successors.iter().position(|successor| successor.block == to);
            position.map_or(to, |position| successors[position].block)
        };
        let mut next_inst = old.insts.range().start;
        let mut next_step = cx.ssa.first_step(node);
        for &op in self.code.nodes.of(node.index()) {
            match op {
                Op::Transfer(transfer) => {
                    self.queue.push(transfer, cx.ssa.step(next_step).flags_live)
                }
                Op::Step(id) | Op::Folded { step: id, .. } => {
                    let step = cx.ssa.step(id);
                    if step.kind == StepKind::Leave {
                        let hoisted =
                            cx.cfg.succs(node).find(|&edge| self.sites[edge] == Site::Exit);
                        hoisted.into_iter().for_each(|edge| self.edge_code(edge));
                    }
                    self.queue.flush_ahead_of(cx, id, &mut self.out)?;
                    let end = if step.kind == StepKind::Leave { old.insts } else { step.insts }
                        .range()
                        .end;
                    let is_code = matches!(step.kind, StepKind::Execute | StepKind::Leave);
                    for inst in (next_inst..end).map(InstId::new) {
                        if cx.function.insts[inst].traits.contains(Traits::DEBUG) {
                            self.out.debug(inst);
                        } else if is_code && step.insts.range().contains(&inst.index()) {
                            self.out.instruction(id, inst, self.fold_of(op), &redirect);
                        }
                    }
                    (next_inst, next_step) = (end, id.next());
                }
                Op::PrunedStep => next_step = next_step.next(),
                Op::Pruned => {}
            }
        }
        Ok(())
    }

    /// The position among its opcode's folds of the form that a step takes, and the slot.
    fn fold_of(&self, op: Op) -> Option<(u8, SlotId)> {
        let (ssa, Decisions { plan, slots, .. }) = (&self.cx.ssa, self.decisions);
        match op {
            Op::Folded { form, slot, .. } => Some((form, slot)),
            Op::Step(step) => plan.folds[step].map(|Folded { port, form }| {
                (form, slots.of(ssa.reads(&ssa.ports[port])[0]).expect("a folded value has a slot"))
            }),
            _ => None,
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
        live_ins.reserve(live.len());
        for (value, unit) in values {
            let Some(unit) = unit.filter(|&unit| live.contains(unit)) else { continue };
            let info = &self.cx.ssa.values[value];
            if let Some(reg) = self.cx.machine.forms.enclosing(info.bank, unit, info.width) {
                live_ins.push(reg);
            }
        }
        live_ins.sort_unstable();
        live_ins.dedup();
    }
}
