//! The engine's entry points.

use core::borrow::BorrowMut;

use super::analyse::{Context, every_use_is_defined};
use super::attempts::Finish;
use super::banks::Restate;
use super::edits::Edits;
use super::events::Events;
use super::pipeline::Pipeline;
use super::rewrites;
use super::spill::Plan;
use super::techniques::{Technique, Techniques};
use super::write::write;
use crate::Error;
use crate::ir::{Allocation, Function};
use crate::tables::Target;

/// Allocates functions for one target. Reusing it saves memory, and working out the target's tables
/// again.
#[derive(Debug)]
pub struct Allocator {
    pipeline: Pipeline,
}

impl Allocator {
    /// An allocator for `target`.
    pub fn new(target: &'static Target) -> Self {
        Self { pipeline: Pipeline::new(target, Techniques::default()) }
    }

    /// The same allocator, but for one technique.
    #[doc(hidden)]
    #[must_use]
    pub fn without(self, technique: Technique) -> Self {
        let Pipeline { target, techniques, .. } = self.pipeline;
        Self { pipeline: Pipeline::new(target, techniques.without(technique)) }
    }

    /// Gives every virtual register of `function` a physical register wherever it is used.
    ///
    /// The result depends on the function alone, not on what was allocated before.
    ///
    /// # Errors
    ///
    /// If the function is malformed, asks for the impossible, or needs something unsupported.
    pub fn allocate(&mut self, function: &Function) -> Result<Allocation, Error> {
        self.fit_frame(function, write)
    }

    /// The same, with the reasons.
    #[cfg(feature = "cli")]
    pub(crate) fn explain(
        &mut self,
        function: &Function,
    ) -> Result<super::explain::Explanation, Error> {
        self.fit_frame(function, super::explain::explain)
    }

    /// Gives the result to `read` as [`Events`]. A use with no def is a mistake here.
    pub(crate) fn allocate_strictly(
        &mut self,
        function: &Function,
        mut read: impl FnMut(&Events),
    ) -> Result<(), Error> {
        self.pipeline.prepare(function)?;
        if self.pipeline.reads_unwritten() {
            every_use_is_defined(function)?;
        }
        let finish = |cx: &Context, plan: &Plan, edits: &Edits| {
            read(&Events { cx, plan, edits });
            Ok(())
        };
        self.pipeline.decide(function, finish).map(drop)
    }

    /// Only the result tells whether the frame is so large that its prologue takes registers.
    fn fit_frame<T: BorrowMut<Allocation> + Restate>(
        &mut self,
        function: &Function,
        finish: impl Finish<T> + Copy,
    ) -> Result<T, Error> {
        let (result, setup) =
            (rewrites::run(&mut self.pipeline, function, finish)?, &function.setup);
        if setup.scratch_for(result.borrow().slot_bytes()).all(|it| setup.reserved.contains(&it)) {
            return Ok(result);
        }
        let mut function = function.clone();
        function.setup.reserved.extend(setup.frame_scratch.iter().map(|scratch| scratch.reg));
        rewrites::run(&mut self.pipeline, &function, finish)
    }
}
