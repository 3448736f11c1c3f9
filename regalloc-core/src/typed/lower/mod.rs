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
//! Cold blocks move to the end, so the blocks are numbered anew. With several entries, a block
//! that only leads to them comes first.

mod blocks;
mod edges;
mod fixed;
mod flags;
mod located;
mod numbers;
mod parts;
mod saved;

use core::mem;

use super::Block;
use super::draft::Draft;
use super::function::Lowered;
use crate::Error;
use crate::engine::every_use_is_defined;
use crate::ir::BlockId;
use crate::prelude::*;
use crate::tables::{OpcodeId, Target};
use blocks::Lowering;

pub(super) fn lower(
    target: &'static Target,
    copy: Option<OpcodeId>,
    mut draft: Draft,
) -> Result<Lowered, Error> {
    if let Some(mistake) = draft.mistake.take() {
        return Err(named(target, &draft, mistake));
    }
    draft.supply_masks(target);
    let fork = (!draft.entries.is_empty()).then(|| draft.add_block());
    let layout = Vec::from_iter(fork.map(|it| (it, None)).into_iter().chain(layout(&draft)));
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
        landings: Vec::new(),
        forks: fork.is_some(),
    };
    let mut lowering = Lowering::new(target, copy, &draft, places, out);
    for (block, next) in layout {
        let lowered =
            if Some(block) == fork { lowering.fork() } else { lowering.block(block, next) };
        lowered.map_err(|error| named(target, &draft, error))?;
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
    layout.extend(draft.landings.iter().map(|&(landing, handler)| (landing, Some(handler))));
    layout.sort_by_key(|&(block, _)| draft.blocks[block].is_cold);
    layout
}

/// Adds names to an error that has the caller's numbers.
fn named(target: &Target, draft: &Draft, mut error: Error) -> Error {
    // The caller knows nothing of the blocks that follow a call which may throw.
    if let Some(call) = error.block.and_then(|block| draft.blocks[block].follows) {
        (error.block, error.inst) = (None, error.inst.or(Some(call)));
    }
    if let Some(inst) = error.inst {
        let opcode = &target.opcodes[draft.insts[inst].opcode];
        let described = error
            .operand
            .filter(|_| !error.is_of_located())
            .and_then(|position| opcode.operands.get(position));
        error.opcode_name = Some(opcode.name);
        error.operand_name = described.map(|operand| operand.name).or(error.operand_name);
    }
    error
}
