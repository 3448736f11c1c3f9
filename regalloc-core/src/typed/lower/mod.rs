//! Makes the engine's input of what a builder recorded, and finds what is wrong with it.
//!
//! Block parameters, inputs and outputs all become copies, which the engine takes for new names:
//!
//! ```text
//! head(x):                           head:
//!                                      x = x'
//!   call f, rdi <- x, rax -> y         $rdi = x;  call f;  y = $rax
//!                                      x' = y
//!   branch head(y)                     branch head
//! ```
//!
//! Cold blocks move to the end, so the blocks are numbered anew.

mod edges;
mod fixed;
mod flags;
mod insts;
mod numbers;
mod parts;
mod saved;

use core::mem;

use super::Block;
use super::draft::Draft;
use super::function::Lowered;
use crate::engine::validate::every_use_is_defined;
use crate::ir::BlockId;
use crate::prelude::*;
use crate::tables::{OpcodeId, Target};
use crate::{Error, Malformed};

struct Lowering<'a> {
    target: &'static Target,
    copy: Option<OpcodeId>,
    draft: &'a Draft,
    /// The place in the layout of each of the caller's blocks, if it was begun.
    places: Vec<Option<BlockId>>,
    edges: edges::Scratch,
    fixed: fixed::Fixed,
    out: Lowered,
}

pub(super) fn lower(
    target: &'static Target,
    copy: Option<OpcodeId>,
    mut draft: Draft,
) -> Result<Lowered, Error> {
    if let Some(mistake) = draft.mistake.take() {
        return Err(named(target, &draft, mistake));
    }
    draft.supply_masks(target);
    let layout = layout(&draft);
    let mut places = vec![None; draft.blocks.len()];
    for (place, &(block, _)) in layout.iter().enumerate() {
        places[block] = Some(BlockId::new(place));
    }
    let out = Lowered {
        savable: saved::savable(target, &draft),
        ir: mem::take(&mut draft.function),
        sources: Vec::new(),
        labels: layout.iter().map(|&(id, _)| Block { owner: draft.owner(), id }).collect(),
        label_count: draft.blocks.len(),
        tables: Vec::new(),
    };
    let edges = edges::Scratch::new(draft.blocks.len());
    let fixed = fixed::Fixed::new(target, &out.ir);
    let mut lowering = Lowering { target, copy, draft: &draft, places, edges, fixed, out };
    lowering.reserve();
    for (block, next) in layout {
        lowering.block(block, next).map_err(|error| named(target, &draft, error))?;
    }
    let out = lowering.out;
    every_use_is_defined(&out.ir)
        .and_then(|()| flags::check(target, &out))
        .and_then(|()| parts::check(target, &out.ir))
        .map_err(|error| out.explain(target, error))?;
    saved::check_tail_calls(target, &draft, &out).map_err(|error| named(target, &draft, error))?;
    Ok(out)
}

/// The blocks in their final order, each with the one that was begun after it.
fn layout(draft: &Draft) -> Vec<(BlockId, Option<BlockId>)> {
    let nexts = draft.order[1..].iter().copied().map(Some).chain([None]);
    let mut layout = Vec::from_iter(draft.order.iter().copied().zip(nexts));
    layout.sort_by_key(|&(block, _)| draft.blocks[block].is_cold);
    layout
}

/// Adds names to an error that has the caller's numbers.
fn named(target: &Target, draft: &Draft, mut error: Error) -> Error {
    if let Some(inst) = error.inst {
        let opcode = &target.opcodes[draft.insts[inst].opcode];
        let described = error.operand.and_then(|position| opcode.operands.get(position));
        error.opcode_name = Some(opcode.name);
        error.operand_name = described.map(|operand| operand.name).or(error.operand_name);
    }
    error
}

impl Lowering<'_> {
    /// Makes room for the usual case, in which an instruction has about one implicit operand.
    fn reserve(&mut self) {
        let draft = self.draft;
        let in_blocks: usize =
            draft.blocks.iter().map(|it| it.params.len() + it.passes.len()).sum();
        let copies = draft.arguments.len() + draft.bindings.len() + in_blocks;
        let insts = draft.insts.len() + copies;
        self.out.sources.reserve(insts);
        self.out.ir.insts.reserve(insts);
        self.out.ir.operands.reserve(draft.writer.operands.len() + insts + 2 * copies);
        self.out.ir.blocks.reserve(draft.order.len());
    }

    fn block(&mut self, block: BlockId, next: Option<BlockId>) -> Result<(), Error> {
        let place = self.out.ir.add_block();
        self.fixed.forget_all();
        self.receive(block)?;
        self.body(block)?;
        let falls_into = self.fall_through(block, next)?;
        let next_place = BlockId::new(place.index() + 1);
        if let Some(to) = falls_into.and_then(|to| self.places[to]).filter(|&to| to != next_place) {
            self.jump(block, to);
        }
        self.connect(block, place, falls_into)
    }

    fn place_of(&self, block: BlockId) -> Result<BlockId, Malformed> {
        self.places[block].ok_or(Malformed::NeverBegun(block))
    }
}
