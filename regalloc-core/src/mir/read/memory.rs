//! Memory operands, of which the allocator wants to know one thing: may the load be repeated?

use super::Cursor;
use crate::bridge::{Access, Place};
use crate::mir::diagnostic::Parsed;
use crate::mir::yaml::Node;
use crate::prelude::FxHashSet;

#[derive(Default)]
pub(super) struct FixedObjects {
    /// The numbers of those that are marked as never changing.
    immutable: FxHashSet<u32>,
    may_be_written: bool,
}

impl FixedObjects {
    pub fn read<'a>(header: Node<'_, 'a>) -> Parsed<'a, Self> {
        let marked = header.list("fixedStack")?.filter(|object| object.is_true("isImmutable"));
        let ids = marked.map(|object| object.require("id")?.number());
        let immutable: FxHashSet<_> = ids.collect::<Parsed<_>>()?;
        let may_be_written = !immutable.is_empty() && may_write_fixed_objects(header);
        Ok(Self { immutable, may_be_written })
    }
}

fn may_write_fixed_objects(header: Node<'_, '_>) -> bool {
    let body = header.get("body").map_or("", Node::text);
    let stores = |(at, _)| ["into", "on"].iter().any(|word| body[..at].trim_end().ends_with(word));
    header.get("frameInfo").is_some_and(|frame| frame.is_true("hasTailCall"))
        || body.match_indices("%fixed-stack.").any(stores)
}

/// Whether every operand of the list is a plain load of memory that is always readable and never
/// changes.
pub(super) fn is_invariant(list: &str, objects: &FixedObjects) -> bool {
    let mut cursor = Cursor::new(list);
    loop {
        let load = plain_load(cursor, objects);
        if !load.is_some_and(|load| load.is_invariant(objects.may_be_written))
            || cursor.opaque().is_err()
        {
            return false;
        }
        if !cursor.eat_token(",") {
            return true;
        }
    }
}

/// Looks at `(flags load (type) from source, ...)`.
fn plain_load(mut cursor: Cursor<'_>, objects: &FixedObjects) -> Option<Access> {
    let (mut dereferenceable, mut invariant) = (false, false);
    cursor.eat_token("(");
    loop {
        match cursor.word() {
            "dereferenceable" => dereferenceable = true,
            "invariant" => invariant = true,
            "non-temporal" => {}
            "load" => break,
            _ => return None,
        }
        cursor.skip_blanks();
    }
    // An atomic load has its ordering here, before the type.
    if !cursor.eat_token("(") {
        return None;
    }
    let after_type = cursor.rest().split_once(')').map_or("", |(_, rest)| rest);
    let mut source = Cursor::new(after_type);
    let has_source = source.eat_token("from");
    let place = if has_source && source.eat("%fixed-stack.") {
        Place::FixedObject {
            is_immutable: objects.immutable.contains(&source.number::<u32>().ok()?),
        }
    } else if has_source && matches!(source.word(), "constant-pool" | "got" | "jump-table") {
        Place::Constants
    } else {
        Place::Other
    };
    Some(Access { is_marked: dereferenceable && invariant, place })
}
