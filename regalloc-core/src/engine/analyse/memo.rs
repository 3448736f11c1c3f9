//! What has been worked out for earlier functions on one machine.

use super::patterns::Patterns;
use super::physical::{CallClobbers, Points};
use crate::tables::Target;

/// Far more patterns and points than any program has.
const MAX_REMEMBERED: usize = 1 << 16;

#[derive(Debug)]
pub(crate) struct Memo {
    pub patterns: Patterns,
    pub points: Points,
    pub clobbers: CallClobbers,
}

impl Memo {
    pub fn new(target: &Target) -> Self {
        Self {
            patterns: Patterns::new(target),
            points: Points::default(),
            clobbers: CallClobbers::default(),
        }
    }

    /// Whether it is time to start afresh, so that a long-lived allocator does not grow for ever.
    pub fn is_overgrown(&self) -> bool {
        self.patterns.table.len() + self.points.len() > MAX_REMEMBERED
    }
}
