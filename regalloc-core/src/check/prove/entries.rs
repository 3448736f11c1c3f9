//! The ways into each block, and the registers that may carry something along them.

use crate::check::model::machine::Standing;
use crate::check::model::subject::Subject;
use crate::check::rules::parking::Waterfalls;
use crate::ir::BlockId;
use crate::prelude::*;
use crate::tables::{RegId, Unit};
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

/// Some of 64 consecutive blocks. Taking blocks a group at a time makes light of the n² edges of a
/// threaded interpreter, and of the many blocks that a demand only passes through.
#[derive(Clone, Copy)]
pub(crate) struct BlockGroup {
    pub group: u32,
    pub members: u64,
}

/// For each block, the blocks that lead to it.
#[derive(Default)]
struct Predecessors(Vec<SmallVec<[BlockGroup; 1]>>);

/// What is known about the start of each block.
#[derive(Default)]
pub(crate) struct Entries {
    units: usize,
    of_wave: Predecessors,
    /// A thread's edges, if they are not the wave's.
    of_thread: Option<Predecessors>,
    /// For each group and unit, the blocks into which the unit may carry something.
    listing: Vec<u64>,
    /// The units that hold the function's arguments.
    arguments: FixedBitSet,
}

impl BlockGroup {
    /// How many groups there are among so many blocks.
    pub fn count(blocks: usize) -> usize {
        blocks.div_ceil(u64::BITS as usize)
    }

    pub fn of(block: BlockId) -> Self {
        let number = block.index() as u32;
        Self { group: number / u64::BITS, members: 1 << (number % u64::BITS) }
    }

    /// Takes in the members of `other`, if it is of the same group.
    pub fn absorb(&mut self, other: Self) -> bool {
        let is_same = self.group == other.group;
        self.members |= if is_same { other.members } else { 0 };
        is_same
    }

    /// Takes out the first member.
    pub fn pop(&mut self) -> Option<BlockId> {
        let member = (self.members != 0).then(|| self.members.trailing_zeros())?;
        self.members &= self.members - 1;
        Some(BlockId::new((self.group * u64::BITS + member) as usize))
    }

    pub fn blocks(mut self) -> impl Iterator<Item = BlockId> {
        core::iter::from_fn(move || self.pop())
    }
}

impl Predecessors {
    /// The allocation's edges, as a thread takes them through these loops.
    fn reset(&mut self, subject: &Subject, waterfalls: &Waterfalls) {
        let blocks = &subject.allocation.blocks;
        self.0.clear();
        self.0.resize_with(blocks.len(), SmallVec::new);
        for (from, block) in (0..).map(BlockId::new).zip(blocks) {
            let split_edge =
                block.split_edge.filter(|_| from.index() >= subject.function.blocks.len());
            for to in block.successors.iter().map(|edge| edge.block) {
                if !waterfalls.is_back_edge(split_edge.unwrap_or((from, to))) {
                    self.add(from, to);
                }
            }
        }
        waterfalls.heads.iter().for_each(|&head| self.add(head, head));
    }

    fn add(&mut self, from: BlockId, to: BlockId) {
        let (from, groups) = (BlockGroup::of(from), &mut self.0[to]);
        if !groups.last_mut().is_some_and(|last| last.absorb(from)) {
            groups.push(from);
        }
    }
}

impl Entries {
    pub fn reset(&mut self, subject: &Subject, waterfalls: &Waterfalls) {
        self.units = subject.target.unit_count();
        self.of_wave.reset(subject, &Waterfalls::default());
        self.of_thread = None;
        if !waterfalls.heads.is_empty() {
            self.of_thread.insert(Predecessors::default()).reset(subject, waterfalls);
        }
        self.note_live_ins(subject);
        let declared = subject.function.blocks.first().map_or(&[][..], |entry| &entry.live_ins);
        self.arguments.clear();
        self.arguments.grow(self.units);
        units_of(subject, declared).for_each(|unit| self.arguments.insert(unit.index()));
    }

    /// Of the registers that are never allocated, the input knows which need listing: flags do,
    /// and a stack pointer does not.
    fn note_live_ins(&mut self, subject: &Subject) {
        let blocks = &subject.allocation.blocks;
        self.listing.clear();
        let unasked = |&standing| if standing == Standing::Allocatable { 0 } else { u64::MAX };
        for _ in 0..BlockGroup::count(blocks.len()) {
            self.listing.extend(subject.machine.standings.iter().map(unasked));
        }
        for (number, block) in blocks.iter().enumerate() {
            let BlockGroup { group, members } = BlockGroup::of(BlockId::new(number));
            let row = &mut self.listing[group as usize * self.units..][..self.units];
            let original = block.split_edge.map_or(number, |(_, to)| to.index());
            if let Some(original) = subject.function.blocks.get(original) {
                units_of(subject, &original.live_ins).for_each(|unit| row[unit] &= !members);
            }
            units_of(subject, &block.live_ins).for_each(|unit| row[unit] |= members);
        }
    }

    /// The predecessors of `block`, for one thread or for the wave.
    #[inline]
    pub fn groups(&self, block: BlockId, per_thread: bool) -> &[BlockGroup] {
        &self.of_thread.as_ref().filter(|_| per_thread).unwrap_or(&self.of_wave).0[block]
    }

    pub fn predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.groups(block, false).iter().flat_map(|group| group.blocks())
    }

    /// The blocks of a group into which `unit` may carry something.
    pub fn listers(&self, group: u32, unit: Unit) -> u64 {
        self.listing[group as usize * self.units + unit.index()]
    }

    pub fn lists(&self, block: BlockId, unit: Unit) -> bool {
        let BlockGroup { group, members } = BlockGroup::of(block);
        self.listers(group, unit) & members != 0
    }

    pub fn is_argument(&self, unit: Unit) -> bool {
        self.arguments[unit.index()]
    }

    /// An argument that is never read is declared nowhere, and yet has a value.
    pub fn take_all_as_arguments(&mut self) {
        self.arguments.insert_range(..);
        let entry = BlockGroup::of(BlockId::new(0)).members;
        self.listing[..self.units].iter_mut().for_each(|listers| *listers |= entry);
    }
}

fn units_of(subject: &Subject, regs: &[RegId]) -> impl Iterator<Item = Unit> {
    regs.iter().flat_map(|&reg| subject.reg(reg).units())
}
