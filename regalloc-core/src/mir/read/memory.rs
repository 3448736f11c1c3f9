//! Memory operands, of which the allocator wants to know one thing: may the load be repeated?

use super::Cursor;
use rustc_hash::FxHashSet;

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
    if dereferenceable && invariant {
        return true;
    }
    let after_type = cursor.rest().split_once(')').map_or("", |(_, rest)| rest);
    let mut source = Cursor::new(after_type);
    if !source.eat_token("from") {
        false
    } else if source.eat("%fixed-stack.") {
        source.number().is_ok_and(|id| immutable_objects.contains(&id))
    } else {
        matches!(source.word(), "constant-pool" | "got" | "jump-table")
    }
}
