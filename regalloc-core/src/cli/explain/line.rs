//! One line of a block, which the listing and the chart both show.

use super::legend::SourceLine;
use crate::ir::InstId;

/// A dropped instruction has no row, and an inserted one no input. A line of source has neither.
#[derive(Clone, Copy, Default)]
pub(super) struct Line<'a> {
    pub source: Option<SourceLine<'a>>,
    pub input: Option<InstId>,
    pub row: Option<usize>,
}
