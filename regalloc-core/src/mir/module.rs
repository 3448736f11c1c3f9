//! A file, split into its documents.

use super::attributes::IrIndex;
use super::diagnostic::{Diagnostic, Parsed, fail};
use super::facts;
use super::function::MirFunction;
use super::names::Names;
use super::yaml::is_marker;
use crate::tables::{ClassId, Facts, RegId, Target};
use std::num::NonZeroU16;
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

/// How to read a file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The processor to assume, in place of each function's own.
    pub cpu: Option<String>,
    /// Admit what llc could not finish from the output, such as landing pads.
    pub replay: bool,
    /// The most registers to allocate in each bank: see [`Setup::limit_registers`](crate::tables::Setup::limit_registers).
    pub max_registers: Option<NonZeroU16>,
}

/// A file whose functions can be read in any order, on any thread.
pub struct Module<'a> {
    pub(super) target: &'a Target,
    pub(super) options: Options,
    pub(super) names: Arc<Names>,
    pub(super) ir: Option<Arc<IrIndex<'a>>>,
    pub(super) is_from_llc: bool,
    pub(super) text: &'a str,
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
        let (text, names, starts) =
            (source.0.as_str(), Arc::new(Names::new(target, &source.0)), Vec::new());
        let mut module =
            Self { target, options, names, ir: None, is_from_llc: false, text, starts };
        module.find_documents(true).map_err(|fault| fault.locate(text))?;
        Ok(module)
    }

    /// Later documents of the same file. Messages count lines from the first of those.
    #[cfg(feature = "cli")]
    pub(crate) fn sequel(&self, source: &'a Source) -> Result<Self, Diagnostic> {
        let (options, names, ir) = (self.options.clone(), self.names.clone(), self.ir.clone());
        let mut module = Self { options, names, ir, text: &source.0, starts: Vec::new(), ..*self };
        module.find_documents(false).map_err(|fault| fault.locate(module.text))?;
        Ok(module)
    }

    /// Checks the last documents of a file. People may leave out the last `...`, but not llc.
    pub(crate) fn check_end(&self) -> Result<(), Diagnostic> {
        let lines = self.text.lines().rev().map(str::trim_ascii).filter(|line| !is_blank(line));
        let last_opened =
            lines.clone().find(|&line| first_content(line).is_some() || line.starts_with("---"));
        let (place, message) = match (last_opened, { lines }.next()) {
            (Some(marker), _) if first_content(marker).is_none() => {
                (marker, "the file is cut short: it ends in an empty document")
            }
            (_, Some(last)) if self.is_from_llc && !is_marker(last) => {
                (&last[last.len()..], "the file is cut short: llc ends it with `...`")
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::new(self.text, place, message.into()))
    }

    /// Whether the file has neither IR nor a function, if this is its first part.
    #[cfg(feature = "cli")]
    pub(crate) fn is_empty(&self) -> bool {
        self.ir.is_none() && self.starts.is_empty()
    }

    /// Whether llc did not print the file.
    #[cfg(feature = "cli")]
    pub(crate) fn is_by_hand(&self) -> bool {
        !self.is_from_llc
    }

    /// A warning, if the IR defines functions that are not among those that were `allocated`.
    #[cfg(feature = "cli")]
    pub(crate) fn bodiless(&self, allocated: &[String]) -> Option<Diagnostic> {
        let missing = self.ir.as_ref()?.defined_besides(allocated);
        let first = missing.iter().min_by_key(|name| name.as_ptr())?;
        let message = match missing.len() - 1 {
            0 => format!("`{first}` has no body in the MIR, so it is not allocated"),
            others => format!(
                "`{first}` and {others} more have no body in the MIR, so they are not allocated"
            ),
        };
        Some(Diagnostic::new(self.text, first, message))
    }

    /// The whole file.
    #[cfg(feature = "cli")]
    pub(crate) fn text(&self) -> &'a str {
        self.text
    }

    /// All that precedes the first function, which allocation leaves as it is.
    pub fn preamble(&self) -> &'a str {
        &self.text[..self.starts.first().copied().unwrap_or(self.text.len())]
    }

    /// How many functions there are.
    pub fn function_count(&self) -> usize {
        self.starts.len()
    }

    /// The text of a function's document.
    fn document(&self, index: usize) -> &'a str {
        &self.text
            [self.starts[index]..self.starts.get(index + 1).copied().unwrap_or(self.text.len())]
    }

    /// The name of the function at this position, whose body is not read.
    #[cfg(feature = "cli")]
    pub(crate) fn name(&self, index: usize) -> Result<String, Diagnostic> {
        let document = super::yaml::Document::parse(self.document(index));
        let name = document.and_then(|it| Ok(it.root().require("name")?.decoded().into()));
        name.map_err(|fault| fault.locate(self.text))
    }

    /// Reads the function at this position of the file.
    ///
    /// # Panics
    ///
    /// If `index` is not below [`Self::function_count`].
    pub fn read(&self, index: usize) -> Result<MirFunction<'a>, Diagnostic> {
        MirFunction::read(self, self.document(index)).map_err(|fault| fault.locate(self.text))
    }

    /// How many waves of a function can run at once if it uses the first `used[bank]` units of
    /// each bank, on a target that has such a notion.
    pub fn occupancy(&self, function: &MirFunction<'a>, used: &[u16]) -> Option<u16> {
        self.target.policy.occupancy.as_ref()?;
        let waves = |target: &Target, facts: &dyn Facts| target.occupancy(facts, used);
        facts::ask(self, function.header.root(), waves).ok()?
    }

    fn find_documents(&mut self, may_have_ir: bool) -> Parsed<'a, ()> {
        let text = self.text;
        let markers = memchr::memmem::find_iter(text.as_bytes(), "\n---").map(|at| at + 1);
        let mut start = 0;
        for end in markers.filter(|&at| is_marker(&text[at..])).chain([text.len()]) {
            match first_content(&text[start..end]) {
                None => {}
                Some(line) if line.starts_with('|') => {
                    if !may_have_ir || self.ir.is_some() || !self.starts.is_empty() {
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
        let ir = self.ir.insert(Arc::new(IrIndex::new(document)));
        if let (Some(triple), Some(llvm)) = (ir.triple, &self.target.llvm) {
            let architecture = triple.split('-').next().unwrap_or_default();
            if !triple.is_empty() && !llvm.architectures.contains(&architecture) {
                fail!(triple, "this file is for {architecture}, not for {}", self.target.name);
            }
        }
        self.is_from_llc = document.starts_with("--- |\n  ; ModuleID");
        Ok(())
    }

    /// The end of a message about MIR from the wrong stage of LLVM.
    pub(super) fn advice(&self) -> String {
        self.target.llvm.as_ref().map_or_else(String::new, |llvm| {
            let flags = [llvm.llc_flags, llvm.text_flags, &[llvm.cut]].concat().join(" ");
            format!("; make the MIR with `llc-22 {flags}`")
        })
    }

    /// The register that is written `text`, with its `$`.
    #[inline]
    pub(super) fn physical(&self, text: &'a str) -> Parsed<'a, RegId> {
        match text.strip_prefix('$').and_then(|name| self.names.regs.get(name)) {
            Some(&reg) => Ok(reg),
            None => fail!(text, "{}", self.target.lacks("register", text)),
        }
    }

    #[inline]
    pub(super) fn class(&self, name: &'a str) -> Parsed<'a, ClassId> {
        match self.names.classes.get(name) {
            Some(&class) => Ok(class),
            None if name == "_" => {
                fail!(name, "instructions have not been selected yet{}", self.advice())
            }
            None => fail!(name, "{}", self.target.lacks("register class", name)),
        }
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
