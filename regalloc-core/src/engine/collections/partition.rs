//! Disjoint sets of numbers: union-find with path halving.

use super::refill::Refill;
use crate::prelude::*;

#[derive(Debug, Default)]
pub(crate) struct Partition {
    parents: Vec<u32>,
}

impl Partition {
    /// Puts each number below `count` in a set of its own.
    pub fn reset(&mut self, count: usize) {
        self.parents.refill_from(0..count as u32);
    }

    /// The member that stands for the set of `member`.
    #[inline]
    pub fn leader(&mut self, mut member: usize) -> usize {
        while self.parents[member] as usize != member {
            self.parents[member] = self.parents[self.parents[member] as usize];
            member = self.parents[member] as usize;
        }
        member
    }

    /// Adds the set of `joining` to that of `kept`, whose leader stays.
    #[inline]
    pub fn unite(&mut self, kept: usize, joining: usize) {
        let (kept, joining) = (self.leader(kept), self.leader(joining));
        self.parents[joining] = kept as u32;
    }
}
