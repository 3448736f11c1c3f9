//! A file, split into its documents.

use super::attributes::IrIndex;
use super::context::{Context, Options};
use super::diagnostic::{Diagnostic, Parsed, fail};
use super::function::MirFunction;
use super::names::Names;
use super::yaml::is_marker;
use super::{facts, read};
use crate::tables::{Facts, Target};
use std::sync::Arc;

/// The text of a file, without a byte-order mark or carriage returns.
#[derive(Clone, Debug)]
pub struct Source(String);

impl Source {
    /// Takes the text of a file as it was saved.
    pub fn new(mut text: String) -> Self {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Self(text)
    }

    /// Whether some lines of a file, as it was saved, have more than comments and markers.
    #[cfg(feature = "cli")]
    pub(crate) fn has_content(lines: &str) -> bool {
        first_content(lines.trim_start_matches('\u{feff}')).is_some()
    }
}

/// A file whose functions can be read in any order, on any thread.
pub struct Module<'a> {
    context: Context<'a>,
    /// Where each function's document starts. It runs up to the next.
    starts: Vec<usize>,
}

impl<'a> Module<'a> {
    /// Finds the documents, and checks that the file is whole and is meant for `target`.
    pub fn new(
        target: &'a Target,
        source: &'a Source,
        options: Options,
    ) -> Result<Self, Diagnostic> {
        let module = Self::opening(target, source, options)?;
        module.check_end()?;
        Ok(module)
    }

    /// The first documents of a file, the IR among them.
    pub(crate) fn opening(
        target: &'a Target,
        source: &'a Source,
        options: Options,
    ) -> Result<Self, Diagnostic> {
        let (text, names) = (source.0.as_str(), Arc::new(Names::new(target, &source.0)));
        let context = Context { target, options, names, ir: None, is_from_llc: false, text };
        let mut module = Self { context, starts: Vec::new() };
        module.find_documents(true).map_err(|fault| fault.locate(text))?;
        Ok(module)
    }

    /// Later documents of the same file. Messages count lines from the first of those.
    #[cfg(feature = "cli")]
    pub(crate) fn sequel(&self, source: &'a Source) -> Result<Self, Diagnostic> {
        let context = Context { text: &source.0, ..self.context.clone() };
        let mut module = Self { context, starts: Vec::new() };
        module.find_documents(false).map_err(|fault| fault.locate(&source.0))?;
        Ok(module)
    }

    /// Checks the last documents of a file. People may leave out the last `...`, but not llc.
    pub(crate) fn check_end(&self) -> Result<(), Diagnostic> {
        let lines =
            self.context.text.lines().rev().map(str::trim_ascii).filter(|line| !is_blank(line));
        let last_opened =
            lines.clone().find(|&line| first_content(line).is_some() || line.starts_with("---"));
        let (place, message) = match (last_opened, { lines }.next()) {
            (Some(marker), _) if first_content(marker).is_none() => {
                (marker, "the file is cut short: it ends in an empty document")
            }
            (_, Some(last)) if self.context.is_from_llc && !is_marker(last) => {
                (&last[last.len()..], "the file is cut short: llc ends it with `...`")
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::new(self.context.text, place, message.into()))
    }

    /// Whether the file has neither IR nor a function, if this is its first part.
    #[cfg(feature = "cli")]
    pub(crate) fn is_empty(&self) -> bool {
        self.context.ir.is_none() && self.starts.is_empty()
    }

    /// Whether llc did not print the file.
    #[cfg(feature = "cli")]
    pub(crate) fn is_by_hand(&self) -> bool {
        !self.context.is_from_llc
    }

    /// A warning, if the IR defines functions that are not among those that were `allocated`.
    #[cfg(feature = "cli")]
    pub(crate) fn bodiless(&self, allocated: &[String]) -> Option<Diagnostic> {
        let missing = self.context.ir.as_ref()?.defined_besides(allocated);
        let first = missing.iter().min_by_key(|name| name.as_ptr())?;
        let message = match missing.len() - 1 {
            0 => format!("`{first}` has no body in the MIR, so it is not allocated"),
            others => format!(
                "`{first}` and {others} more have no body in the MIR, so they are not allocated"
            ),
        };
        Some(Diagnostic::new(self.context.text, first, message))
    }

    /// The whole file.
    #[cfg(feature = "cli")]
    pub(crate) fn text(&self) -> &'a str {
        self.context.text
    }

    /// All that precedes the first function, which allocation leaves as it is.
    pub fn preamble(&self) -> &'a str {
        &self.context.text[..self.starts.first().copied().unwrap_or(self.context.text.len())]
    }

    /// How many functions there are.
    pub fn function_count(&self) -> usize {
        self.starts.len()
    }

    /// The text of a function's document.
    fn document(&self, index: usize) -> &'a str {
        &self.context.text[self.starts[index]
            ..self.starts.get(index + 1).copied().unwrap_or(self.context.text.len())]
    }

    /// The name of the function at this position, whose body is not read.
    #[cfg(feature = "cli")]
    pub(crate) fn name(&self, index: usize) -> Result<String, Diagnostic> {
        let document = super::yaml::Document::parse(self.document(index));
        let name = document.and_then(|it| Ok(it.root().require("name")?.decoded().into()));
        name.map_err(|fault| fault.locate(self.context.text))
    }

    /// Reads the function at this position of the file.
    ///
    /// # Panics
    ///
    /// If `index` is not below [`Self::function_count`].
    pub fn read(&self, index: usize) -> Result<MirFunction<'a>, Diagnostic> {
        read::function(&self.context, self.document(index))
            .map_err(|fault| fault.locate(self.context.text))
    }

    /// How many waves of a function can run at once if it uses the first `used[bank]` units of
    /// each bank, on a target that has such a notion.
    pub fn occupancy(&self, function: &MirFunction<'a>, used: &[u16]) -> Option<u16> {
        self.context.target.policy.occupancy.as_ref()?;
        let waves = |target: &Target, facts: &dyn Facts| target.occupancy(facts, used);
        facts::ask(&self.context, function.header.root(), waves).ok()?
    }

    fn find_documents(&mut self, may_have_ir: bool) -> Parsed<'a, ()> {
        let text = self.context.text;
        let markers = memchr::memmem::find_iter(text.as_bytes(), "\n---").map(|at| at + 1);
        let mut start = 0;
        for end in markers.filter(|&at| is_marker(&text[at..])).chain([text.len()]) {
            match first_content(&text[start..end]) {
                None => {}
                Some(line) if line.starts_with('|') => {
                    if !may_have_ir || self.context.ir.is_some() || !self.starts.is_empty() {
                        fail!(line, "only the first document may be LLVM IR");
                    }
                    self.read_ir(&text[start..end])?;
                }
                Some(line) if looks_like_ir(line) => {
                    fail!(line, "this is LLVM IR, not MIR; the `compile` command takes IR");
                }
                Some(_) => self.starts.push(start),
            }
            start = end;
        }
        Ok(())
    }

    fn read_ir(&mut self, document: &'a str) -> Parsed<'a, ()> {
        let ir = self.context.ir.insert(Arc::new(IrIndex::new(document)));
        if let (Some(triple), Some(llvm)) = (ir.triple, &self.context.target.llvm) {
            let architecture = triple.split('-').next().unwrap_or_default();
            if !triple.is_empty() && !llvm.has_architecture(architecture) {
                fail!(
                    triple,
                    "this file is for {architecture}, not for {}",
                    self.context.target.name
                );
            }
        }
        self.context.is_from_llc = document.starts_with("--- |\n  ; ModuleID");
        Ok(())
    }
}

fn is_blank(trimmed_line: &str) -> bool {
    trimmed_line.is_empty() || trimmed_line.starts_with('#')
}

/// The first text of a document that is neither a marker, a directive nor a comment.
fn first_content(document: &str) -> Option<&str> {
    let lines = document.lines().filter(|line| !line.starts_with("%YAML"));
    lines
        .map(|line| if is_marker(line) { &line[3..] } else { line }.trim_ascii())
        .find(|line| !is_blank(line))
}

/// Whether a file that starts so is LLVM IR.
#[cfg(feature = "cli")]
pub(crate) fn is_ir(start: &str) -> bool {
    first_content(start).is_some_and(looks_like_ir)
}

fn looks_like_ir(line: &str) -> bool {
    [";", "source_filename", "target ", "define ", "declare "].iter().any(|s| line.starts_with(s))
}
