//! The ways into each block, and the registers that may carry something along them.

use super::parking::Waterfalls;
use super::subject::Subject;
use crate::ir::BlockId;
use crate::prelude::*;
use crate::tables::Unit;
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

/// Some of 64 consecutive blocks. Taking predecessors a group at a time makes light of the n²
/// edges of a threaded interpreter, and keeps the record of visits small.
#[derive(Clone, Copy)]
pub(super) struct BlockGroup {
    pub group: u32,
    pub members: u64,
}

/// For each block, the blocks that lead to it.
#[derive(Default)]
struct Predecessors(Vec<SmallVec<[BlockGroup; 2]>>);

/// What is known about the start of each block.
#[derive(Default)]
pub(super) struct Entries {
    units: usize,
    of_wave: Predecessors,
    /// A thread's edges, if they are not the wave's.
    of_thread: Option<Predecessors>,
    /// For each block, the units that may carry something into it.
    listed: FixedBitSet,
    /// The units that hold the function's arguments.
    arguments: FixedBitSet,
}

impl BlockGroup {
    pub fn blocks(mut self) -> impl Iterator<Item = BlockId> {
        core::iter::from_fn(move || {
            let member = (self.members != 0).then(|| self.members.trailing_zeros())?;
            self.members &= self.members - 1;
            Some(BlockId::new((self.group * u64::BITS + member) as usize))
        })
    }
}

impl Predecessors {
    /// The allocation's edges, as a thread takes them through these loops.
    fn new(subject: &Subject, waterfalls: &Waterfalls) -> Self {
        let blocks = &subject.allocation.blocks;
        let mut predecessors = Self(vec![SmallVec::new(); blocks.len()]);
        for (from, block) in (0..).map(BlockId::new).zip(blocks) {
            let is_new = from.index() >= subject.function.blocks.len();
            for to in block.successors.iter().map(|edge| edge.block) {
                if !waterfalls
                    .is_back_edge(block.split_edge.filter(|_| is_new).unwrap_or((from, to)))
                {
                    predecessors.add(from, to);
                }
            }
        }
        waterfalls.heads.iter().for_each(|&head| predecessors.add(head, head));
        predecessors
    }

    fn add(&mut self, from: BlockId, to: BlockId) {
        let number = from.index() as u32;
        let (group, member) = (number / u64::BITS, 1 << (number % u64::BITS));
        match self.0[to].last_mut().filter(|last| last.group == group) {
            Some(last) => last.members |= member,
            None => self.0[to].push(BlockGroup { group, members: member }),
        }
    }
}

impl Entries {
    pub fn new(subject: &Subject, waterfalls: &Waterfalls) -> Self {
        let blocks = &subject.allocation.blocks;
        let units = subject.target.unit_count();
        let units_of = |&reg| subject.reg(reg).units().map(|unit| unit.index());
        let mut listed = FixedBitSet::with_capacity(blocks.len() * units);
        let special: Vec<_> = subject.machine.allocatable.zeroes().collect();
        for (number, block) in blocks.iter().enumerate() {
            // Of the registers that are never allocated, the input knows which need listing: flags
            // do, and a stack pointer does not.
            let original = block.split_edge.map_or(number, |(_, to)| to.index());
            let declared =
                subject.function.blocks.get(original).into_iter().flat_map(|b| &b.live_ins);
            listed.extend(special.iter().map(|unit| number * units + unit));
            declared.flat_map(units_of).for_each(|unit| listed.remove(number * units + unit));
            listed.extend(block.live_ins.iter().flat_map(units_of).map(|u| number * units + u));
        }
        let declared = subject.function.blocks.iter().take(1).flat_map(|entry| &entry.live_ins);
        Self {
            units,
            of_wave: Predecessors::new(subject, &Waterfalls::default()),
            of_thread: (!waterfalls.heads.is_empty())
                .then(|| Predecessors::new(subject, waterfalls)),
            listed,
            arguments: declared.flat_map(units_of).collect(),
        }
    }

    /// The predecessors of `block`, for one thread or for the wave.
    pub fn groups(&self, block: BlockId, per_thread: bool) -> &[BlockGroup] {
        &self.of_thread.as_ref().filter(|_| per_thread).unwrap_or(&self.of_wave).0[block]
    }

    pub fn predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.groups(block, false).iter().flat_map(|group| group.blocks())
    }

    /// Whether `unit` may carry something into `block`.
    pub fn lists(&self, block: BlockId, unit: Unit) -> bool {
        self.listed[block.index() * self.units + unit.index()]
    }

    pub fn is_argument(&self, unit: Unit) -> bool {
        self.arguments[unit.index()]
    }

    /// An argument that is never read is declared nowhere, and yet has a value.
    pub fn take_all_as_arguments(&mut self) {
        self.arguments.grow(self.units);
        self.arguments.insert_range(..);
        self.listed.insert_range(..self.units);
    }
}
