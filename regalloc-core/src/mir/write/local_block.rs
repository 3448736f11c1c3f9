//! Keeps a function's local objects at the distances that its code assumes.
//!
//! On machines with short offsets, LLVM lays the locals out early as one block, and may reach one
//! from the address of another. Text has their `local-offset`s but not that they are binding, so a
//! resumed llc lays them out again. It arrives at the same distances if it meets them in order,
//! starts from the block's alignment, and tucks none into a gap among the saved registers. The last
//! two hold when the frame has a stack protector of that alignment, which by now is only the object
//! that is placed first. Where the stack grows up, the block begins where its first object does, so
//! that object takes the block's alignment and is the protector itself.

use super::document::Editor;
use crate::mir::diagnostic::range_in;
use crate::mir::yaml::Node;

/// The stack object that is placed just ahead of the block.
pub(super) struct Anchor {
    pub id: u64,
    /// Its entry in `stack`, unless the block's own first object serves.
    pub new_object: Option<String>,
}

impl Editor<'_, '_> {
    /// Lists the block's objects in their order, if there are several.
    pub(super) fn order_local_block(&mut self, free_id: u64) -> Option<Anchor> {
        let objects = self.header.get("stack")?.children();
        let listed: Vec<_> = objects.filter(|&object| offset(object).is_some()).collect();
        let mut ordered = listed.clone();
        ordered.sort_by_key(|&object| offset(object).map(i64::unsigned_abs));
        let [first, _, ..] = ordered[..] else { return None };
        let align = listed.iter().filter_map(|&object| number(object, "alignment")).max();
        let grows_up = offset(first) == Some(0);

        let mut texts: Vec<_> = ordered.iter().map(|object| object.text().to_owned()).collect();
        if let (true, Some(align), Some(own)) = (grows_up, align, first.get("alignment")) {
            texts[0].replace_range(range_in(first.text(), own.text()), &align.to_string());
        }
        for (old, new) in listed.iter().zip(texts) {
            self.edits.push((self.range(old.text()), new.into()));
        }

        if grows_up || number(first, "alignment") == align {
            return Some(Anchor { id: number(first, "id")?.into(), new_object: None });
        }
        let object = format!("{{ id: {free_id}, size: 1, alignment: {} }}", align?);
        Some(Anchor { id: free_id, new_object: Some(object) })
    }
}

/// Where an object starts, from the end of the block that is placed first.
fn offset(object: Node<'_, '_>) -> Option<i64> {
    object.get("local-offset")?.value().parse().ok()
}

fn number(object: Node<'_, '_>, key: &str) -> Option<u32> {
    object.get(key)?.number().ok()
}
