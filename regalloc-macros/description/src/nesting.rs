//! A bound on recursion, since an overflow of the stack would take the compiler down.

use std::cell::Cell;
use std::rc::Rc;

use crate::source::{Diagnostics, Span};

/// How deeply brackets, families and definitions that use each other may nest.
pub const MAX_DEPTH: usize = 64;

/// How deep a recursive walk is.
#[derive(Default)]
pub struct Nesting(Rc<Cell<usize>>);

/// One level of a walk, which ends when this is dropped.
pub struct Level(Rc<Cell<usize>>);

impl Nesting {
    /// Goes one level down, at `span`, unless that is too deep.
    pub fn enter(&self, span: Span, errors: &Diagnostics) -> Option<Level> {
        if self.0.get() == MAX_DEPTH {
            return too_deep(span, errors);
        }
        self.0.set(self.0.get() + 1);
        Some(Level(Rc::clone(&self.0)))
    }
}

impl Drop for Level {
    fn drop(&mut self) {
        self.0.set(self.0.get() - 1);
    }
}

pub fn too_deep<T>(span: Span, errors: &Diagnostics) -> Option<T> {
    let hint = "use fewer brackets, or fewer definitions that lead to one another";
    errors.fail(span, format!("this nests more than {MAX_DEPTH} deep"), hint)
}
