//! The phases that decide, with the memory that they keep from one function to the next.

use super::analyse::Context;
use super::assign::{Colourer, Colouring, Effort};
use super::edits::{Editor, Edits};
use super::spill::{Plan, Planner};
use crate::Error;
use crate::prelude::*;

#[derive(Debug, Default)]
pub(super) struct Phases {
    planner: Planner,
    pub plan: Plan,
    colourer: Colourer,
    colouring: Colouring,
    /// For each bank, how often the colourer has had a value leave its unit.
    pub displaced: Vec<f32>,
    editor: Editor,
    pub edits: Edits,
    /// Each phase gives its memory back as soon as it is done.
    pub is_frugal: bool,
}

impl Phases {
    /// Decides which values are in registers where, their slots and their stores.
    pub fn spill(&mut self, cx: &Context, reserves: &[usize]) -> Result<(), Error> {
        self.planner.plan(cx, reserves, &mut self.plan)?;
        release_if(self.is_frugal, &mut self.planner);
        Ok(())
    }

    /// Decides the units, and the edits that follow from them.
    pub fn assign_and_edit(&mut self, cx: &Context, effort: Effort) -> Result<(), Error> {
        self.colourer.colour(cx, &self.plan, effort, &mut self.colouring)?;
        self.displaced.clone_from(&self.colouring.displaced);
        release_if(self.is_frugal, &mut self.colourer);
        self.editor.edit(cx, &self.plan, &self.colouring, &mut self.edits)?;
        release_if(self.is_frugal, &mut self.editor);
        release_if(self.is_frugal, &mut self.colouring);
        Ok(())
    }
}

fn release_if<T: Default>(is_frugal: bool, memory: &mut T) {
    if is_frugal {
        *memory = T::default();
    }
}
