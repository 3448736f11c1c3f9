//! Sets fields anywhere in a header, adding the maps on their paths where those are missing.

use super::document::Editor;
use crate::mir::yaml::{Kind, Node};

/// A dotted path, and the value to give it.
type Field<'f> = (&'f str, &'f str);

impl Editor<'_, '_> {
    /// Sets what the target's hand-off and policy ask for, and the object to place first.
    pub(super) fn set_target_fields(&mut self, anchor: Option<u64>) {
        let (input, output) = (self.input, self.output);
        if input.target.llvm.is_none() {
            return;
        }
        let mut fields: Vec<Field> =
            input.amendments.iter().map(|(path, value)| (*path, value.as_str())).collect();
        fields.extend(output.slot_flags().map(|flag| (flag, "true")));
        let anchor = anchor.map(|id| format!("'%stack.{id}'"));
        fields.extend(anchor.as_deref().map(|object| ("frameInfo.stackProtector", object)));
        let whole_wave = output.whole_wave_field(|path| {
            let known = path.split('.').try_fold(self.header, Node::get);
            known.into_iter().flat_map(Node::children).map(|reg| reg.text().to_owned()).collect()
        });
        fields.extend(whole_wave.as_ref().map(|(path, list)| (*path, list.as_str())));
        fields.sort_unstable();
        fields.dedup_by_key(|(path, _)| *path);
        self.set_fields(self.header, &fields);
    }

    fn set_fields(&mut self, map: Node<'_, '_>, fields: &[Field]) {
        for (key, inner) in by_key(fields) {
            let entry = format!("{key}: {}", flow(&inner));
            match map.get(key) {
                Some(child) if !inner[0].0.is_empty() && has_entries(child) => {
                    self.set_fields(child, &inner);
                }
                Some(child) => self.edits.push((self.entry(child), entry.into())),
                None => {
                    let first = map.children().next().expect("only a map with entries is entered");
                    let in_flow = map.text().starts_with('{');
                    let separator =
                        if in_flow { ", ".into() } else { self.new_line_at(first.key()) };
                    let start = self.entry(first).start;
                    self.edits.push((start..start, (entry + &separator).into()));
                }
            }
        }
    }
}

fn has_entries(node: Node<'_, '_>) -> bool {
    node.kind() == Kind::Map && node.children().next().is_some()
}

/// Groups sorted fields by the first key of their paths, which it takes off.
fn by_key<'f>(fields: &[Field<'f>]) -> Vec<(&'f str, Vec<Field<'f>>)> {
    let split = |path: &'f str| path.split_once('.').unwrap_or((path, ""));
    let groups = fields.chunk_by(|a, b| split(a.0).0 == split(b.0).0);
    let inner = |&(path, value): &Field<'f>| (split(path).1, value);
    groups.map(|group| (split(group[0].0).0, group.iter().map(inner).collect())).collect()
}

/// A value that holds these fields and nothing else.
fn flow(fields: &[Field]) -> String {
    if let [("", value), ..] = fields {
        return (*value).to_owned();
    }
    let entries = by_key(fields).into_iter().map(|(key, inner)| format!("{key}: {}", flow(&inner)));
    format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
}
