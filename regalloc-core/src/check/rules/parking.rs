//! Where threads are parked, and which way a single thread goes.
//!
//! Code for a masked bank reaches only the threads that are active, so it has to run where every
//! thread that passes is. A thread that a branch parks follows the *parking edge* without running
//! anything until the mask is restored: that stretch is *frozen*.
//!
//! ```text
//! head:  first = READ_FIRST v      <-+  <-+
//!        NARROW (v == first)       --+    |   the others retry: a thread's edge
//! body:  ...                              |
//!        BRANCH_IF_ANY head        -------+   no thread takes it: the wave's edge
//! ```
//!
//! In a waterfall loop the wave and its threads go different ways, as above. Everywhere else a
//! thread's path is a path of the graph, which the demands cover anyway.

use crate::check::error::{CheckErrorKind::Divergence, Checked};
use crate::check::model::subject::Subject;
use crate::ir::{AllocatedInst, BlockId, Function, InstId, Operand, Origin, Register};
use crate::prelude::*;
use crate::tables::Traits;
use fixedbitset::FixedBitSet;

/// The waterfall loops of a function.
#[derive(Default)]
pub(crate) struct Waterfalls {
    /// The blocks at whose end threads may go back to their start.
    pub heads: Vec<BlockId>,
    /// The input's edges that no thread's values follow.
    back_edges: Vec<(BlockId, BlockId)>,
}

impl Waterfalls {
    fn find(function: &Function, blocks: &[BlockId]) -> Self {
        let ends_with = |block, traits| {
            function.insts_of(block).any(|inst| function.insts[inst].traits.intersects(traits))
        };
        let blocks = || blocks.iter().copied().filter(|b| b.index() < function.blocks.len());
        let heads: Vec<_> = blocks().filter(|&block| ends_with(block, Traits::NARROWS)).collect();
        let mut back_edges = Vec::new();
        for &head in &heads {
            let outside = reached_without(function, head);
            let is_latch = |&block: &BlockId| {
                !outside[block.index()]
                    && function.blocks[block].successors.iter().any(|edge| edge.block == head)
                    && ends_with(block, Traits::PARKS_WHEN_TAKEN | Traits::PARKS_WHEN_NOT_TAKEN)
            };
            back_edges.extend(blocks().filter(is_latch).map(|latch| (latch, head)));
        }
        Self { heads, back_edges }
    }

    /// Whether the input's edge is one that only the wave takes.
    pub fn is_back_edge(&self, edge: (BlockId, BlockId)) -> bool {
        self.back_edges.contains(&edge)
    }
}

/// Sees that no code for a masked bank is inserted where it would miss a thread.
pub(crate) fn check(subject: &Subject, blocks: &[BlockId]) -> Checked<Waterfalls> {
    if !subject.machine.has_masks() {
        return Ok(Waterfalls::default());
    }
    let waterfalls = Waterfalls::find(subject.function, blocks);
    let frozen = Frozen::find(subject, blocks);
    for &block in blocks {
        let place = match subject.allocation.blocks[block].split_edge {
            _ if frozen.at_start.contains(block.index()) => "before parked threads are woken",
            Some(edge) if frozen.edges.contains(&edge) => "on an edge that parked threads take",
            Some(edge) if waterfalls.is_back_edge(edge) => "on the back edge of a waterfall loop",
            _ => continue,
        };
        let still_parked =
            |inst: &&AllocatedInst| inst.origin.in_place_of().is_none_or(|id| !wakes(subject, id));
        let mut stretch = subject.allocation.insts_of(block).iter().take_while(still_parked);
        if let Some(inst) = stretch.find(|inst| is_masked_code(subject, inst)) {
            let message = format!("{} is inserted {place}", subject.show_inst(inst));
            return Err(Divergence.at(block, None, message));
        }
    }
    Ok(waterfalls)
}

/// The parts of the input that parked threads pass through.
struct Frozen {
    edges: FxHashSet<(BlockId, BlockId)>,
    at_start: FixedBitSet,
}

impl Frozen {
    fn find(subject: &Subject, blocks: &[BlockId]) -> Self {
        let function = subject.function;
        let at_start = FixedBitSet::with_capacity(function.blocks.len());
        let mut frozen = Self { edges: Default::default(), at_start };
        let edges_of = |from: BlockId| {
            function.blocks[from].successors.iter().map(move |edge| (from, edge.block))
        };
        let blocks = blocks.iter().copied().filter(|block| block.index() < function.blocks.len());
        let mut open: Vec<_> = blocks.flat_map(edges_of).filter(|&e| parks(function, e)).collect();
        while let Some(edge @ (_, to)) = open.pop() {
            frozen.edges.insert(edge);
            let is_new = !frozen.at_start.put(to.index());
            if is_new && !function.insts_of(to).any(|inst| wakes(subject, inst)) {
                open.extend(edges_of(to));
            }
        }
        frozen
    }
}

fn parks(function: &Function, (from, to): (BlockId, BlockId)) -> bool {
    let only_way = function.blocks[from].successors.len() == 1;
    function.insts_of(from).any(|inst| {
        let is = |traits| function.insts[inst].traits.contains(traits);
        let taken = || function.operands_of(inst).contains(&Operand::Block(to));
        (is(Traits::PARKS_WHEN_TAKEN) && taken())
            || (is(Traits::PARKS_WHEN_NOT_TAKEN) && (only_way || !taken()))
    })
}

fn wakes(subject: &Subject, inst: InstId) -> bool {
    let traits = subject.function.insts[inst].traits;
    if !traits.contains(Traits::WAKES) {
        return false;
    }
    // A copy that saves the mask may claim to write it too, only to be kept in its place.
    let operands = subject.function.operands_of(inst).iter().filter_map(Operand::as_reg);
    let defs =
        operands.filter(|o| o.is_def() && !(traits.contains(Traits::COPY) && o.is_implicit()));
    let listed = defs.filter_map(|def| match def.reg {
        Register::Physical(reg) => Some(reg),
        Register::Virtual(_) => None,
    });
    let opcode = subject.opcode(subject.function.insts[inst].opcode);
    let always = opcode.into_iter().flat_map(|opcode| opcode.implicit_defs).copied();
    listed.chain(always).any(|reg| subject.machine.is_mask(reg))
}

fn is_masked_code(subject: &Subject, inst: &AllocatedInst) -> bool {
    let is_masked = |operand: &Operand| match *operand {
        Operand::Reg(operand) => subject.is_masked(operand.reg),
        Operand::Slot(slot) => {
            let bank = subject.target.banks.get(subject.allocation.slots[slot].bank.index());
            bank.is_some_and(|bank| bank.mask.is_some())
        }
        _ => false,
    };
    is_inserted_code(inst) && subject.allocation.operands_of(inst).iter().any(is_masked)
}

/// Whether the allocator added it, and it does something when it runs.
pub(crate) fn is_inserted_code(inst: &AllocatedInst) -> bool {
    inst.origin.in_place_of().is_none() && inst.origin != Origin::Undefined
}

/// The blocks that `avoided` does not dominate.
fn reached_without(function: &Function, avoided: BlockId) -> FixedBitSet {
    let mut reached = FixedBitSet::with_capacity(function.blocks.len());
    let mut open = vec![BlockId::new(0)];
    while let Some(block) = open.pop() {
        if block != avoided && !reached.put(block.index()) {
            open.extend(function.blocks[block].successors.iter().map(|edge| edge.block));
        }
    }
    reached
}
