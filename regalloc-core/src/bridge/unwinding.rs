//! The edges from calls to landing pads.
//!
//! LLVM hangs such an edge on the end of a block, but it leaves from the block's last call. That
//! call becomes an instruction that [leaves](Traits::LEAVES), and gains a def of each register that
//! is live into the pad, since the unwinder writes those. The unwinder enters the pad at its label,
//! so that is marked as where control [lands](Traits::LANDS).

use super::edges::last_inst;
use crate::ir::{BlockId, Flags, Function, InstId, Operand, Span};
use crate::tables::{RegId, Traits};

/// Among the flags that follow the text of inline assembly, the one for `unwind`.
const ASSEMBLY_UNWINDS: i64 = 1 << 6;

/// Returns the calls that unwind and the positions of their new operands, both in order.
pub(super) fn mark_calls(
    function: &mut Function,
    is_pad: impl Fn(BlockId) -> bool,
) -> (Vec<InstId>, Vec<usize>) {
    let (mut calls, mut defs) = (Vec::new(), Vec::new());
    for block in (0..function.blocks.len()).map(BlockId::new) {
        let successors = function.blocks[block].successors.iter().map(|edge| edge.block);
        let mut pads = successors.filter(|&to| is_pad(to)).peekable();
        if pads.peek().is_some()
            && let Some(call) = function.insts_of(block).rfind(|&inst| may_unwind(function, inst))
        {
            let written = pads.flat_map(|pad| &function.blocks[pad].live_ins);
            defs.extend(written.map(|&reg| (call, reg)));
            calls.push(call);
            function.insts[call].traits |= Traits::LEAVES;
        }
    }
    (calls, add_defs(function, &defs))
}

fn may_unwind(function: &Function, inst: InstId) -> bool {
    let (traits, operands) = (function.insts[inst].traits, function.operands_of(inst));
    let is_assembly = traits & (Traits::VARIADIC | Traits::DEBUG) == Traits::VARIADIC;
    match operands {
        [Operand::Symbol(_), Operand::Imm(flags), ..] if is_assembly => {
            flags & ASSEMBLY_UNWINDS != 0
        }
        _ => operands.iter().any(|operand| matches!(operand, Operand::Mask(_))),
    }
}

/// `defs` are in the order of their instructions. Returns the positions of those that were missing.
fn add_defs(function: &mut Function, defs: &[(InstId, RegId)]) -> Vec<usize> {
    let old = core::mem::take(&mut function.operands);
    let (new, mut added) = (&mut function.operands, Vec::new());
    new.reserve(old.len() + defs.len());
    let mut defs = defs.iter().peekable();
    for (index, inst) in function.insts.iter_mut().enumerate() {
        let start = new.len();
        new.extend_from_slice(&old[inst.operands.range()]);
        while let Some(&(_, reg)) = defs.next_if(|(call, _)| call.index() == index) {
            let def = Operand::physical(reg, Flags::IMPLICIT | Flags::DEF);
            if !new[start..].contains(&def) {
                added.push(new.len());
                new.push(def);
            }
        }
        inst.operands = Span::new(start, new.len());
    }
    added
}

pub(super) fn mark_label(function: &mut Function, pad: BlockId) {
    let is_label = |&inst: &InstId| matches!(function.operands_of(inst), [Operand::Symbol(_)]);
    if let Some(label) = function.insts_of(pad).next().filter(is_label) {
        function.insts[label].traits |= Traits::LANDS;
    }
}

/// A funclet's return, which is the one branch that has a mask, goes to the address of its target.
pub(super) fn pin_returns(function: &mut Function) {
    for block in (0..function.blocks.len()).map(BlockId::new) {
        let returns = |last: InstId| {
            function.insts[last].traits.contains(Traits::BARRIER) && may_unwind(function, last)
        };
        if !function.blocks[block].successors.is_empty()
            && last_inst(function, block).is_some_and(returns)
        {
            function.blocks[block].successors.iter_mut().for_each(|edge| edge.splittable = false);
        }
    }
}
