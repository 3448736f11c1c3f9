//! What each block leaves in the cells that it writes.
//!
//! Summaries are made block by block, but asked about cell by cell: which of these 64 blocks write
//! it, and what? So they are sorted by cell once all are there, in linear time.

use super::entries::BlockGroup;
use super::sources::{Cell, Source};
use crate::check::model::subject::Subject;
use crate::ir::{BlockId, MaskId, Span};
use crate::prelude::*;
use core::ops::Range;

#[derive(Clone, Copy, Default)]
pub(crate) struct Write {
    pub pieces: Span,
    /// The source of the bytes that no piece covers.
    pub rest: Source,
    pub time: u32,
}

/// The latest use of a mask in a block.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub mask: MaskId,
    pub position: u32,
    pub time: u32,
}

#[derive(Clone, Copy, Default)]
struct Summary {
    writes: Span,
    calls: Span,
}

/// The blocks of one group that write one cell.
#[derive(Clone, Copy)]
struct Run {
    writers: BlockGroup,
    /// Where their entries in [`Summaries::by_cell`] begin.
    first: u32,
}

#[derive(Default)]
pub(crate) struct Summaries {
    blocks: Vec<Summary>,
    writes: Vec<(Cell, Write)>,
    calls: Vec<Call>,
    masks: usize,
    /// For each group and mask, the blocks that use it.
    callers: Vec<u64>,
    /// Blocks and their positions in `writes`, by cell and then by block.
    by_cell: Vec<(BlockId, u32)>,
    runs: Vec<Run>,
    /// For each cell, where its runs end. They begin where those of the cell before end.
    ends: Vec<u32>,
}

impl Summaries {
    pub fn reset(&mut self, subject: &Subject) {
        let blocks = subject.allocation.blocks.len();
        self.blocks.clear();
        self.blocks.resize(blocks, Summary::default());
        self.writes.clear();
        self.calls.clear();
        self.masks = subject.function.masks.len();
        self.callers.clear();
        self.callers.resize(BlockGroup::count(blocks) * self.masks, 0);
    }

    pub fn add(
        &mut self,
        block: BlockId,
        writes: impl Iterator<Item = (Cell, Write)>,
        calls: &[Call],
    ) {
        let BlockGroup { group, members } = BlockGroup::of(block);
        for call in calls {
            self.callers[group as usize * self.masks + call.mask.index()] |= members;
        }
        self.blocks[block] = Summary {
            writes: Span::append(&mut self.writes, writes),
            calls: Span::append(&mut self.calls, calls.iter().copied()),
        };
    }

    /// Sorts the writes by counting. A block without successors is never asked about.
    pub fn index(&mut self, subject: &Subject, cells: usize) {
        let Self { blocks, writes, by_cell, runs, ends, .. } = self;
        let blocks = (0..).map(BlockId::new).zip(&*blocks);
        let asked = blocks.filter(|&(id, _)| !subject.allocation.blocks[id].successors.is_empty());
        ends.clear();
        ends.resize(cells, 0);
        for (_, summary) in asked.clone() {
            writes[summary.writes.range()].iter().for_each(|&(cell, _)| ends[cell] += 1);
        }
        let mut total = 0;
        for end in ends.iter_mut() {
            total += core::mem::replace(end, total);
        }
        by_cell.resize(total as usize, Default::default());
        for (block, summary) in asked {
            for position in summary.writes.range() {
                let end = &mut ends[writes[position].0];
                by_cell[*end as usize] = (block, position as u32);
                *end += 1;
            }
        }
        runs.clear();
        let mut start = 0;
        for end in ends.iter_mut() {
            add_runs(runs, by_cell, start..*end);
            start = core::mem::replace(end, runs.len() as u32);
        }
    }

    #[inline]
    fn run(&self, group: u32, cell: Cell) -> Option<&Run> {
        let start = cell.index().checked_sub(1).map_or(0, |before| self.ends[before]);
        let runs = &self.runs[start as usize..self.ends[cell] as usize];
        // A busy register has a run in every group, and a search through those misses the caches.
        let direct = runs.get(group as usize).filter(|run| run.writers.group == group);
        direct.or_else(|| runs.get(runs.binary_search_by_key(&group, |it| it.writers.group).ok()?))
    }

    /// The blocks of a group that write `cell`.
    pub fn writers(&self, group: u32, cell: Cell) -> u64 {
        self.run(group, cell).map_or(0, |run| run.writers.members)
    }

    /// The last write of `block` to `cell`.
    #[inline]
    pub fn write(&self, block: BlockId, cell: Cell) -> Option<Write> {
        let BlockGroup { group, members: own } = BlockGroup::of(block);
        let run = self.run(group, cell).filter(|run| run.writers.members & own != 0)?;
        let earlier = (run.writers.members & (own - 1)).count_ones();
        Some(self.writes[self.by_cell[(run.first + earlier) as usize].1 as usize].1)
    }

    pub fn calls(&self, block: BlockId) -> &[Call] {
        &self.calls[self.blocks[block].calls.range()]
    }

    /// Each mask, and the blocks of a group that use it.
    pub fn callers(&self, group: u32) -> impl Iterator<Item = (MaskId, u64)> {
        let row = &self.callers[group as usize * self.masks..][..self.masks];
        (0..).map(MaskId::new).zip(row.iter().copied())
    }
}

fn add_runs(runs: &mut Vec<Run>, by_cell: &[(BlockId, u32)], entries: Range<u32>) {
    let start = runs.len();
    for first in entries {
        let writers = BlockGroup::of(by_cell[first as usize].0);
        if !runs[start..].last_mut().is_some_and(|last| last.writers.absorb(writers)) {
            runs.push(Run { writers, first });
        }
    }
}
