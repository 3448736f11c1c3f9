//! Takes a demand backwards through the blocks that leave it as it is.
//!
//! Most blocks touch neither side of a demand. One word says which of 64 blocks do, and another
//! which of them the demand has been put to already, so the others cost a few instructions each.

use super::entries::{BlockGroup, Entries};
use super::sources::{Cell, Source};
use crate::check::model::bytes::Bytes;
use crate::ir::BlockId;
use crate::prelude::*;
use alloc::collections::VecDeque;

/// What decides a demand's fate. The rest of it only serves messages.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key(pub Source, pub Source, pub Bytes, pub Option<Cell>);

#[derive(Default)]
pub(crate) struct Sweeps {
    /// For each group, the blocks whose end each demand has been put to. Many small tables stay in
    /// the caches where one large one would not.
    visited: Vec<FxHashMap<Key, u64>>,
    frontier: Frontier,
    /// Whether visits may have to be taken back, and those that would be.
    is_tentative: bool,
    trail: Vec<(Key, BlockGroup)>,
}

/// The blocks whose end the demand in hand is still to be put to.
#[derive(Default)]
struct Frontier {
    members: Vec<u64>,
    /// First come, first served: a group that waits gathers more members, and is visited less often.
    groups: VecDeque<u32>,
}

impl Sweeps {
    pub fn reset(&mut self, blocks: usize) {
        let groups = BlockGroup::count(blocks);
        self.visited.resize_with(groups.max(self.visited.len()), FxHashMap::default);
        self.visited[..groups].iter_mut().for_each(FxHashMap::clear);
        self.frontier.members.resize(groups, 0);
    }

    /// Goes back from the start of `block`, and adds to `stops` the blocks among `stopping` that
    /// `key` has not reached before.
    pub fn sweep(
        &mut self,
        (entries, per_thread): (&Entries, bool),
        (block, key): (BlockId, Key),
        stopping: impl Fn(u32) -> u64,
        stops: &mut Vec<BlockGroup>,
    ) {
        entries.groups(block, per_thread).iter().for_each(|&group| self.frontier.add(group));
        while let Some(BlockGroup { group, members }) = self.frontier.pop() {
            let visited = self.visited[group as usize].entry(key).or_default();
            let (before, mut reached) = (*visited, *visited | members);
            if reached == before {
                continue;
            }
            let stopping = stopping(group);
            let mut passing = BlockGroup { group, members: members & !before & !stopping };
            while let Some(block) = passing.pop() {
                for &predecessors in entries.groups(block, per_thread) {
                    if predecessors.group == group {
                        passing.members |= predecessors.members & !reached & !stopping;
                        reached |= predecessors.members;
                    } else {
                        self.frontier.add(predecessors);
                    }
                }
            }
            *visited = reached;
            let fresh = BlockGroup { group, members: reached & !before };
            if fresh.members & stopping != 0 {
                stops.push(BlockGroup { group, members: fresh.members & stopping });
            }
            if self.is_tentative {
                self.trail.push((key, fresh));
            }
        }
    }

    /// Visits from now on are tentative.
    pub fn begin_attempt(&mut self) {
        self.is_tentative = true;
    }

    pub fn end_attempt(&mut self, has_succeeded: bool) {
        self.is_tentative = false;
        for (key, BlockGroup { group, members }) in self.trail.drain(..).filter(|_| !has_succeeded)
        {
            self.visited[group as usize].entry(key).and_modify(|visited| *visited &= !members);
        }
    }
}

impl Frontier {
    #[inline]
    fn add(&mut self, BlockGroup { group, members }: BlockGroup) {
        let waiting = &mut self.members[group as usize];
        if *waiting == 0 {
            self.groups.push_back(group);
        }
        *waiting |= members;
    }

    #[inline]
    fn pop(&mut self) -> Option<BlockGroup> {
        let group = self.groups.pop_front()?;
        Some(BlockGroup { group, members: core::mem::take(&mut self.members[group as usize]) })
    }
}
