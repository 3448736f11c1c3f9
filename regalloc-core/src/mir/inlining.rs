//! Finds the calls that debug locations were inlined at.

use super::spelling::Spelling;
use crate::ir::InstId;
use crate::prelude::FxHashMap;
use std::sync::OnceLock;

const INLINED_AT: &str = "inlinedAt: ";

/// For each numbered location in inlined code, the location of the call. The IR is searched for
/// them only if a function has debug values.
#[derive(Default)]
pub(super) struct InlinedCalls<'a> {
    ir: &'a str,
    /// Where the IR names each call. Borrowed text in a lock would make a module invariant.
    calls: OnceLock<FxHashMap<String, usize>>,
}

impl<'a> InlinedCalls<'a> {
    pub fn new(ir: &'a str) -> Self {
        Self { ir, calls: OnceLock::new() }
    }

    /// The call that the code at this numbered location was inlined at.
    pub fn around(&self, location: &str) -> Option<&'a str> {
        let ir = self.ir;
        let entry = |at: usize| {
            let line = &ir[memchr::memrchr(b'\n', &ir.as_bytes()[..at])?..];
            Some((first_word(line.trim_start()).to_owned(), at + INLINED_AT.len()))
        };
        let find =
            || memchr::memmem::find_iter(ir.as_bytes(), INLINED_AT).filter_map(entry).collect();
        self.calls.get_or_init(find).get(location).map(|&at| first_word(&ir[at..]))
    }

    /// The call that an instruction was inlined at. Its location may be spelt out, or a number.
    pub fn of(&self, spelling: &Spelling<'a>, inst: InstId) -> Option<&'a str> {
        let (_, location) = spelling.insts[inst].trailer.split_once("debug-location ")?;
        match location.split_once(INLINED_AT) {
            Some((_, call)) => Some(first_word(call)),
            None => self.around(first_word(location)),
        }
    }
}

fn first_word(text: &str) -> &str {
    text.split([' ', ',', ')']).next().unwrap_or(text)
}
