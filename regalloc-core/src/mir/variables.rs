//! The source variables that debug instructions speak of.
//!
//! ```text
//! DBG_VALUE %0, $noreg, !7, !DIExpression(), debug-location !9
//! DBG_VALUE_LIST !7, !DIExpression(DW_OP_LLVM_arg, 0), %0, debug-location !9
//! ```
//!
//! The variable precedes the expression. Each inlined copy of it is another variable, and the
//! instruction's location says which call it was inlined at.

use super::context::Context;
use super::inlining::InlinedCalls;
use super::spelling::Spelling;
use super::yaml::Node;
use crate::debug::Variable;
use crate::ir::{BlockId, Function, InstId, Operand};
use crate::prelude::FxHashMap;
use crate::tables::Traits;
use std::ops::Range;

pub(super) const EXPRESSION: &str = "!DIExpression(";

pub(super) type Variables = FxHashMap<InstId, Variable>;

/// The position of the expression among a debug instruction's operands, and its text.
pub(super) fn expression(function: &Function, inst: InstId) -> Option<(usize, &str)> {
    function.operands_of(inst).iter().enumerate().find_map(|(position, operand)| {
        let Operand::Symbol(symbol) = *operand else { return None };
        Some((position, function.symbol(symbol).strip_prefix(EXPRESSION)?.strip_suffix(')')?))
    })
}

/// Empty where debug instructions refer to instructions, since LLVM then follows values itself.
pub(super) fn find<'a>(
    context: &Context<'a>,
    header: Node<'_, '_>,
    function: &Function,
    spelling: &Spelling<'a>,
) -> Variables {
    if header.get("debugInstrRef").is_some_and(|node| node.text() == "true") {
        return Variables::default();
    }
    let none = InlinedCalls::default();
    let calls = context.ir.as_ref().map_or(&none, |ir| &ir.inlined_calls);
    let (mut ids, mut scopes) = (FxHashMap::default(), None);
    let mut variable = |inst: InstId| {
        let (position, expression) = expression(function, inst)?;
        let name = *function.operands_of(inst).get(position.checked_sub(1)?)?;
        let Operand::Symbol(name) = name else { return None };
        let (call, unused) = (calls.of(spelling, inst), ids.len() as u32);
        let mut variable = Variable::new(*ids.entry((name, call)).or_insert(unused));
        variable.bits = fragment(expression).unwrap_or(variable.bits);
        if let Some(call) = call {
            let scopes = scopes.get_or_insert_with(|| inlined_blocks(function, spelling, calls));
            variable.scope = scopes.get(call).cloned().unwrap_or(variable.scope);
        }
        Some((inst, variable))
    };
    let insts = function.insts.iter().enumerate();
    let debug = insts.filter(|(_, inst)| inst.traits.contains(Traits::DEBUG));
    debug.filter_map(|(inst, _)| variable(InstId::new(inst))).collect()
}

/// For each inlined call, the blocks from the first to the last that has an instruction of it.
fn inlined_blocks<'a>(
    function: &Function,
    spelling: &Spelling<'a>,
    calls: &InlinedCalls<'a>,
) -> FxHashMap<&'a str, Range<usize>> {
    let mut scopes = FxHashMap::default();
    for block in 0..function.blocks.len() {
        for inst in function.insts_of(BlockId::new(block)) {
            let mut next = calls.of(spelling, inst);
            while let Some(call) = next {
                let scope = scopes.entry(call).or_insert(block..block);
                // The calls around one that has been seen in this block have been seen too.
                next = calls.around(call).filter(|_| scope.end <= block);
                scope.end = block + 1;
            }
        }
    }
    scopes
}

fn fragment(expression: &str) -> Option<Range<u32>> {
    let (start, bits) = expression.split_once("DW_OP_LLVM_fragment,")?.1.split_once(',')?;
    let (start, bits) = (start.trim().parse::<u32>().ok()?, bits.trim().parse().ok()?);
    Some(start..start.checked_add(bits)?)
}
