//! An allocated function's document: the input's, with a new body and a few edits to its header.

use super::debug;
use super::printer::Printer;
use crate::bridge::Output;
use crate::ir::{Allocation, Slot};
use crate::mir::MirFunction;
use crate::mir::diagnostic::range_in;
use crate::mir::facts::DUMP_KEY;
use crate::mir::yaml::Node;
use std::borrow::Cow;
use std::ops::Range;

/// The header's keys whose values are no longer true, and what takes their place.
const OUTDATED: [(&str, &str); 7] = [
    ("noPhis", "noPhis:          true"),
    ("isSSA", "isSSA:           false"),
    ("noVRegs", "noVRegs:         true"),
    ("registers", "registers:       []"),
    // These two find calls by their positions, which have changed. Code is right without them.
    ("callSites", "callSites:       []"),
    ("calledGlobals", "calledGlobals:   []"),
    (DUMP_KEY, ""),
];

impl MirFunction<'_> {
    /// The function's document as it is after `allocation`.
    pub fn write(&self, allocation: &Allocation) -> String {
        let mut text = String::new();
        self.append_to(&mut text, allocation);
        text
    }

    pub(crate) fn append_to(&self, text: &mut String, allocation: &Allocation) {
        document(self, allocation, text);
    }
}

/// Appends the document to `out`.
fn document(input: &MirFunction<'_>, allocation: &Allocation, out: &mut String) {
    let header = input.header.root();
    let output = Output::new(input.target, &input.function, allocation);
    let mut editor = Editor { input, output, header, edits: Vec::new() };
    editor.replace_outdated();
    let after_slots = input.spelling.free_stack_id + allocation.slots.len() as u64;
    let anchor = editor.order_local_block(after_slots);
    editor.set_target_fields(anchor.as_ref().map(|anchor| anchor.id));
    editor.add_objects(allocation, anchor.and_then(|anchor| anchor.new_object));
    editor.redirect_jump_tables(allocation);
    editor.finish(allocation, out);
}

pub(super) struct Editor<'d, 'a> {
    pub input: &'d MirFunction<'a>,
    pub output: Output<'d>,
    pub header: Node<'d, 'a>,
    /// Parts of the document that do not overlap, and their new text.
    pub edits: Vec<(Range<usize>, Cow<'static, str>)>,
}

impl<'d, 'a> Editor<'d, 'a> {
    pub fn range(&self, text: &str) -> Range<usize> {
        range_in(self.input.text, text)
    }

    /// The extent of `key: value`.
    pub fn entry(&self, node: Node<'_, '_>) -> Range<usize> {
        self.range(node.key()).start..self.range(node.text()).end
    }

    /// A line end, and blanks up to the column of `text`.
    pub fn new_line_at(&self, text: &str) -> String {
        let before = &self.input.text[..self.range(text).start];
        let column = before.bytes().rev().take_while(|&byte| byte != b'\n').count();
        format!("\n{:column$}", "")
    }

    fn body(&self) -> Node<'d, 'a> {
        self.header.get("body").expect("the reader found a body")
    }

    fn replace_outdated(&mut self) {
        for (key, replacement) in OUTDATED {
            if let Some(node) = self.header.get(key) {
                self.edits.push((self.entry(node), replacement.into()));
            }
        }
        let live_ins = self.header.get("liveins").into_iter().flat_map(Node::children);
        for vreg in live_ins.filter_map(|live_in| live_in.get("virtual-reg")) {
            self.edits.push((self.entry(vreg), "virtual-reg: ''".into()));
        }
    }

    /// Adds the spill slots to `stack`, and then `extra`.
    fn add_objects(&mut self, allocation: &Allocation, extra: Option<String>) {
        if allocation.slots.is_empty() && extra.is_none() {
            return;
        }
        let objects = |separator: String| -> String {
            let slots = (self.input.spelling.free_stack_id..).zip(&allocation.slots);
            let object = |(id, slot): (u64, &Slot)| {
                let ((size, _), align) = (self.output.size_in(slot, slot.bytes), slot.align);
                let stack = self.output.slot_kind(slot).and_then(|kind| kind.stack_id);
                let stack = stack.map(|name| format!(", stack-id: {name}")).unwrap_or_default();
                let rest = format!("size: {size}, alignment: {align}{stack}");
                format!("{{ id: {id}, type: spill-slot, {rest} }}")
            };
            slots.map(object).chain(extra.clone()).map(|it| format!("{separator}{it}")).collect()
        };
        let margin = self.new_line_at(self.body().key());
        let stack = self.header.get("stack");
        let (range, text) = match (stack, stack.and_then(|stack| stack.children().last())) {
            (_, Some(last)) => {
                let end = self.range(last.text()).end;
                let in_flow = last.key().is_empty();
                let separator =
                    if in_flow { ", ".into() } else { self.new_line_at(last.key()) + "- " };
                (end..end, objects(separator))
            }
            (Some(empty), None) => {
                (self.entry(empty), format!("stack:{}", objects(margin + "  - ")))
            }
            (None, None) => {
                let start = self.entry(self.body()).start;
                (start..start, format!("stack:{}{margin}", objects(format!("{margin}  - "))))
            }
        };
        self.edits.push((range, text.into()));
    }

    fn redirect_jump_tables(&mut self, allocation: &Allocation) {
        let spelling = &self.input.spelling;
        for (table, entry, block) in self.input.outline.redirected_entries(allocation) {
            let label = format!("%bb.{}", spelling.label(block));
            self.edits.push((self.range(spelling.jump_tables[table][entry]), label.into()));
        }
    }

    fn print_body(&self, allocation: &Allocation, out: &mut String) {
        let MirFunction { target, function, spelling, .. } = self.input;
        let start = out.len();
        let mut printer = Printer { target, function, spelling, out: std::mem::take(out) };
        printer.text("body:             |\n");
        printer.allocated_body(allocation, debug::statements(self.input, allocation).as_deref());
        *out = printer.out;
        // The document has a line end of its own here.
        out.pop();
        let margin = self.new_line_at(self.body().key());
        if margin != "\n" {
            let indented = out.split_off(start).replace('\n', &margin);
            out.push_str(&indented);
        }
    }

    /// The body is nearly all of the result, so it is printed in place.
    fn finish(mut self, allocation: &Allocation, out: &mut String) {
        let (text, body) = (self.input.text, self.entry(self.body()));
        self.edits.push((body.clone(), "".into()));
        self.edits.sort_by_key(|(range, _)| (range.start, range.end));
        let mut done = 0;
        for (range, replacement) in &self.edits {
            out.extend([&text[done..range.start], replacement]);
            if *range == body {
                self.print_body(allocation, out);
            }
            done = range.end;
        }
        let rest = &text[done..];
        out.extend([rest, if rest.ends_with('\n') { "" } else { "\n" }]);
    }
}
