//! Memory operands, of which the allocator wants to know one thing: may the load be repeated?

use super::Cursor;
use crate::mir::diagnostic::Parsed;
use crate::mir::yaml::Node;
use rustc_hash::FxHashSet;

/// The numbers of the fixed stack objects that never change.
///
/// A tail call puts its arguments where the function's own were, through objects of its own that
/// overlap theirs. So, as in LLVM, no mark counts in a function that has one. Nor does any beside a
/// store to a fixed object, since the header may not mention the call.
pub(super) fn immutable_objects<'a>(header: Node<'_, 'a>) -> Parsed<'a, FxHashSet<u32>> {
    let marked = header.list("fixedStack")?.filter(|object| object.is_true("isImmutable"));
    let ids = marked.map(|object| object.require("id")?.number());
    let mut ids: FxHashSet<_> = ids.collect::<Parsed<_>>()?;
    if !ids.is_empty() && may_write_fixed_objects(header) {
        ids.clear();
    }
    Ok(ids)
}

fn may_write_fixed_objects(header: Node<'_, '_>) -> bool {
    let body = header.get("body").map_or("", Node::text);
    let stores = |(at, _)| ["into", "on"].iter().any(|word| body[..at].trim_end().ends_with(word));
    header.get("frameInfo").is_some_and(|frame| frame.is_true("hasTailCall"))
        || body.match_indices("%fixed-stack.").any(stores)
}

/// Whether every operand of the list is a plain load of memory that is always readable and never
/// changes. `immutable_objects` are the numbers of such fixed stack objects.
pub(super) fn is_invariant(list: &str, immutable_objects: &FxHashSet<u32>) -> bool {
    let mut cursor = Cursor::new(list);
    loop {
        if !is_invariant_load(cursor, immutable_objects) || cursor.opaque().is_err() {
            return false;
        }
        if !cursor.eat_token(",") {
            return true;
        }
    }
}

/// Looks at `(flags load (type) from source, ...)`.
fn is_invariant_load(mut cursor: Cursor<'_>, immutable_objects: &FxHashSet<u32>) -> bool {
    let (mut dereferenceable, mut invariant) = (false, false);
    cursor.eat_token("(");
    loop {
        match cursor.word() {
            "dereferenceable" => dereferenceable = true,
            "invariant" => invariant = true,
            "non-temporal" => {}
            "load" => break,
            _ => return false,
        }
        cursor.skip_blanks();
    }
    // An atomic load has its ordering here, before the type.
    if !cursor.eat_token("(") {
        return false;
    }
    let after_type = cursor.rest().split_once(')').map_or("", |(_, rest)| rest);
    let mut source = Cursor::new(after_type);
    let has_source = source.eat_token("from");
    if has_source && source.eat("%fixed-stack.") {
        // The object decides, since a load's own flags take no account of tail calls.
        return source.number().is_ok_and(|id| immutable_objects.contains(&id));
    }
    dereferenceable && invariant
        || has_source && matches!(source.word(), "constant-pool" | "got" | "jump-table")
}
