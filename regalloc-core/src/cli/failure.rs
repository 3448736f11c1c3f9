//! What went wrong, whose fault it is, and how it is shown.

use crate::mir::Diagnostic;
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::io::{IsTerminal, Write, stderr};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// A file, or what is installed.
    Input = 1,
    /// The arguments.
    Usage = 2,
    /// The allocator.
    Ours = 3,
}

/// Where the text that a [`Diagnostic`] is about begins.
#[derive(Clone, Copy)]
pub(super) struct Place<'n> {
    /// What messages call the file.
    pub file: &'n str,
    pub lines_before: usize,
}

/// Why a command ends.
#[derive(Debug)]
pub struct Failure {
    blame: Blame,
    /// Ready to print.
    text: String,
}

impl Failure {
    /// One that has no place in a file.
    pub fn new(blame: Blame, message: impl AsRef<str>) -> Self {
        let group =
            annotate_snippets::Group::with_title(Level::ERROR.primary_title(message.as_ref()));
        Self { blame, text: renderer().render(&[group]) }
    }

    pub(super) fn at(blame: Blame, place: Place<'_>, diagnostic: &Diagnostic) -> Self {
        Self { blame, text: render(Level::ERROR, place, diagnostic) }
    }

    pub(super) fn with_note(self, note: &str) -> Self {
        Self { text: format!("{}\n{note}", self.text), ..self }
    }

    /// Prints it, and returns the exit status.
    pub fn report(self) -> ExitCode {
        say(&self.text);
        if self.blame == Blame::Ours {
            say("This is a bug in the allocator. Please report it, with the input.");
        }
        ExitCode::from(self.blame as u8)
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.text.trim_start_matches("error: "))
    }
}

pub(super) fn warn(place: Place<'_>, diagnostic: &Diagnostic) {
    say(&render(Level::WARNING, place, diagnostic));
}

/// Turns a panic, whose message the panic hook has printed, into a failure.
pub(super) fn catch_panic<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    let panicked = |_| Err(Failure::new(Blame::Ours, "internal error: the allocator panicked"));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked)
}

pub(super) fn say(text: &str) {
    // If standard error is closed there is nobody to tell.
    let _ = writeln!(stderr(), "{text}");
}

fn render(level: Level<'_>, place: Place<'_>, diagnostic: &Diagnostic) -> String {
    let snippet = Snippet::source(&diagnostic.excerpt)
        .path(place.file)
        .line_start(place.lines_before + diagnostic.line)
        .annotation(AnnotationKind::Primary.span(diagnostic.span.clone()));
    renderer().render(&[level.primary_title(&diagnostic.message).element(snippet)])
}

fn renderer() -> Renderer {
    let colour = stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    if colour { Renderer::styled() } else { Renderer::plain() }
}
