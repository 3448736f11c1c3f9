//! From a function's document to a [`MirFunction`].
//!
//! The body is read in one pass over its bytes. Blocks and named registers may be mentioned before
//! they are defined, so their operands are put right afterwards. The edges come last, since they
//! depend on the instructions: the text need not list them, and never says which can be split.

mod blocks;
mod cursor;
mod edges;
mod inst;
mod memory;
mod notes;
mod operand;
mod reader;
mod ssa;
mod vregs;

pub(super) use cursor::Cursor;

use super::context::Context;
use super::diagnostic::{Parsed, fail};
use super::function::MirFunction;
use super::yaml::{Document, Node};
use super::{facts, variables};
use crate::tables::Target;
use reader::Reader;

/// Reads the function whose document is `text`.
pub(super) fn function<'a>(context: &Context<'a>, text: &'a str) -> Parsed<'a, MirFunction<'a>> {
    let document = Document::parse(text)?;
    let header = document.root();
    refuse_other_stages(context, header)?;
    let mut reader = Reader::new(context, header)?;
    reader.vregs.declare(context, &document)?;
    reader.read_frame(header)?;
    reader.read_blocks()?;
    reader.resolve_labels()?;
    reader.vregs.finish(&mut reader.function)?;
    crate::bridge::resolve_parts(reader.context.target, &mut reader.function);
    reader.refuse_undescribed_mask_writes()?;
    let tables = reader.read_jump_tables(header)?;
    reader.connect_blocks()?;
    if !document.closed {
        reader.check_ending()?;
    }
    reader.leave_ssa()?;
    let outline = reader.outline(tables);
    let Reader { mut function, spelling, .. } = reader;
    if let Some(most) = context.options.max_registers {
        function.limit_registers(context.target, most);
    }
    let amendments = match context.target.policy.amendments {
        [] => Vec::new(),
        _ => facts::ask(context, header, Target::amendments)?,
    };
    let variables = variables::find(context, header, &function, &spelling);
    let (target, header, file) = (context.target, document, context.text);
    Ok(MirFunction {
        target,
        function,
        spelling,
        outline,
        variables,
        header,
        amendments,
        text,
        file,
    })
}

fn refuse_other_stages<'a>(context: &Context<'a>, header: Node<'_, 'a>) -> Parsed<'a, ()> {
    let set = |map: Node<'_, 'a>, key| map.get(key).filter(|_| map.is_true(key)).map(Node::key);
    if let Some(key) = set(header, "legalized").filter(|_| !header.is_true("selected")) {
        fail!(key, "instructions have not been selected yet{}", context.advice());
    }
    if let Some(key) = header.get("frameInfo").and_then(|it| set(it, "isCalleeSavedInfoValid")) {
        fail!(key, "the function has its registers and its frame already{}", context.advice());
    }
    Ok(())
}
