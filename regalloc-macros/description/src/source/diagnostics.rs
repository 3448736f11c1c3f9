//! The mistakes found in a description, and how they are shown.
//!
//! A compiler span cannot point into a file that is not Rust, so snippets are rendered here.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::iter::successors;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use indexmap::IndexMap;

use super::span::{Expansion, Span};

/// A place in a shape shows at most this many mistakes, each from another use of the shape.
const MAX_PER_PLACE: usize = 8;

/// One step by which a piece of text came to be expanded.
pub enum Step {
    /// A family's variables and their values, as in `w = 8`.
    Member(String),
    /// The use of a shape.
    Shape(Span),
}

struct Mistake {
    span: Span,
    message: String,
    hint: String,
    /// The other end of a conflict.
    related: Option<(Span, &'static str)>,
}

/// The mistakes found so far.
#[derive(Default)]
pub struct Diagnostics {
    by_place: RefCell<BTreeMap<Span, Vec<Mistake>>>,
    /// For each [`Expansion`] but the empty one: the chain that it continues, and its last step.
    expansions: RefCell<Vec<(Expansion, Step)>>,
}

impl Diagnostics {
    /// Reports what is wrong, and what might put it right.
    pub fn report(&self, span: Span, message: impl Into<String>, hint: impl Into<String>) {
        self.add(Mistake { span, message: message.into(), hint: hint.into(), related: None });
    }

    /// Reports a mistake that leaves no result.
    pub fn fail<T>(
        &self,
        span: Span,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Option<T> {
        self.report(span, message, hint);
        None
    }

    /// Reports a mistake that involves a second place, which gets a label.
    pub fn conflict(
        &self,
        span: Span,
        message: impl Into<String>,
        hint: impl Into<String>,
        other: (Span, &'static str),
    ) {
        let related = Some(other).filter(|&(other, _)| other != span && other != Span::default());
        self.add(Mistake { span, message: message.into(), hint: hint.into(), related });
    }

    fn add(&self, mistake: Mistake) {
        if !self.repeats(mistake.span, &mistake.message) {
            self.by_place.borrow_mut().entry(mistake.span.place()).or_default().push(mistake);
        }
    }

    /// Whether a report would tell nothing new. A family's later members repeat its first mistake,
    /// but each use of a shape may bring one of its own.
    pub fn repeats(&self, span: Span, message: &str) -> bool {
        let first_use = |span| self.shape_uses(span).last().map(|it| it.place());
        let is_alike =
            |it: &Mistake| it.message == message || first_use(it.span) == first_use(span);
        let by_place = self.by_place.borrow();
        let earlier = by_place.get(&span.place());
        earlier.is_some_and(|it| it.len() == MAX_PER_PLACE || it.iter().any(is_alike))
    }

    pub fn is_empty(&self) -> bool {
        self.by_place.borrow().is_empty()
    }

    /// Continues a chain, so that a mistake in it can say how it came about.
    pub fn expand(&self, outer: Expansion, step: Step) -> Expansion {
        let mut expansions = self.expansions.borrow_mut();
        expansions.push((outer, step));
        Expansion(expansions.len())
    }

    /// What `select` picks from the steps that led to `span`, innermost first.
    fn steps<T>(&self, span: Span, select: impl Fn(&Step) -> Option<T>) -> Vec<T> {
        let expansions = self.expansions.borrow();
        let last = |chain: Expansion| expansions.get(chain.0.checked_sub(1)?);
        let steps = successors(last(span.expansion), |(outer, _)| last(*outer));
        steps.filter_map(|(_, step)| select(step)).collect()
    }

    fn shape_uses(&self, span: Span) -> Vec<Span> {
        self.steps(span, |step| match step {
            Step::Shape(used) => Some(*used),
            Step::Member(_) => None,
        })
    }

    /// The values of the variables of all families around `span`, if there are any.
    fn member(&self, span: Span) -> Option<String> {
        let mut bindings = self.steps(span, |step| match step {
            Step::Member(binding) => Some(binding.clone()),
            Step::Shape(_) => None,
        });
        bindings.reverse();
        (!bindings.is_empty()).then(|| bindings.join(", "))
    }

    /// Every mistake in the order of the text, without the `error: ` that the compiler adds.
    pub(super) fn render(&self, files: &[(&Path, &str)]) -> Vec<String> {
        self.by_place.borrow().values().flatten().map(|it| self.show(it, files)).collect()
    }

    fn show(&self, mistake: &Mistake, files: &[(&Path, &str)]) -> String {
        let mut snippets = IndexMap::<_, Vec<_>>::new();
        let mut mark = |span: Span, kind: AnnotationKind, label: Option<String>| {
            let range = span.range(files[span.file].1);
            snippets.entry(span.file).or_default().push(kind.span(range).label(label));
        };
        mark(mistake.span, AnnotationKind::Primary, None);
        if let Some((span, label)) = mistake.related {
            let member = self.member(span).filter(|_| span.expansion != mistake.span.expansion);
            let label = member.map_or(label.to_owned(), |it| format!("{label}, with {it}"));
            mark(span, AnnotationKind::Context, Some(label));
        }
        for span in self.shape_uses(mistake.span) {
            mark(span, AnnotationKind::Context, Some("in this use of a shape".to_owned()));
        }
        let snippets = snippets.into_iter().map(|(file, annotations)| {
            let (path, contents) = files[file];
            Snippet::source(contents).path(path.to_string_lossy()).annotations(annotations)
        });
        let note = self.member(mistake.span).map(|it| format!("in the family member with {it}"));
        let group = (Level::ERROR.no_name().primary_title(&mistake.message))
            .elements(snippets)
            .elements(note.map(|note| Level::NOTE.message(note)))
            .element(Level::HELP.message(&mistake.hint));
        Renderer::plain().render(&[group])
    }
}
