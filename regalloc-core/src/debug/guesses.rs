//! The places that may hold a name, going by one of its bytes and one path from the entry.

use crate::check::model::bytes::{Bytes, WHOLE};
use crate::check::prove::contents::{At, Contents};
use crate::check::prove::sources::{Cell, Source};
use crate::check::walk::Walk;
use crate::ir::{Allocation, BlockId, SlotId};
use crate::prelude::*;
use smallvec::{SmallVec, smallvec};

/// Sources that are all the same thing, in terms of the start of one block.
type Aliases = SmallVec<[Source; 2]>;

pub(super) type Places = SmallVec<[Cell; 4]>;

pub(super) struct Guesses {
    /// For each block, the one before it on the path.
    parents: Vec<Option<BlockId>>,
    /// For each block, the units that it writes.
    registers: Vec<Places>,
    /// The lanes of slots that hold some bytes from a source at some point in a block.
    slots: FxHashMap<(BlockId, Source), Places>,
    /// The places and the constant that a byte of a name equals at the start of a block.
    at_entry: FxHashMap<(BlockId, Cell, Bytes), Aliases>,
}

impl Guesses {
    /// Each block's parent is its first predecessor in `order`, which makes for short paths.
    pub fn new(allocation: &Allocation, order: &[BlockId]) -> Self {
        let mut parents = vec![None; allocation.blocks.len()];
        for &block in order {
            let successors = allocation.blocks[block].successors.iter().map(|edge| edge.block);
            for next in successors.filter(|next| next.index() != 0) {
                parents[next].get_or_insert(block);
            }
        }
        let registers = vec![Places::new(); parents.len()];
        Self { parents, registers, slots: FxHashMap::default(), at_entry: FxHashMap::default() }
    }

    /// Notes what `slot` holds now, on the first walk.
    pub fn note_slot(&mut self, walk: &Walk, slot: SlotId) {
        for lane in walk.contents.lanes_of(slot) {
            for piece in walk.contents.read(At::Now, lane, WHOLE) {
                let known = self.slots.entry((walk.block, piece.source)).or_default();
                if known.last() != Some(&lane) {
                    known.push(lane);
                }
            }
        }
    }

    /// Notes what the block has written, at the end of the first walk.
    pub fn note_registers(&mut self, walk: &Walk) {
        self.registers[walk.block] = walk.contents.written_registers().collect();
    }

    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.parents[block]
    }

    /// The places that now hold `byte` of `name`, registers first, or `None` if it is undefined.
    pub fn places(&mut self, walk: &Walk, name: Cell, byte: Bytes) -> Option<Places> {
        let source_of = |cell| source_of(walk.contents, At::Now, cell, byte);
        let aliases = match source_of(name) {
            Source::Entry(name) => self.at_entry(walk, name, byte),
            source => smallvec![source],
        };
        let is_defined = !aliases.contains(&Source::Undefined);
        is_defined.then(|| self.holders(walk.block, &aliases, source_of))
    }

    /// Goes up the path to where the byte is made, or to an earlier answer, and then down again.
    fn at_entry(&mut self, walk: &Walk, mut name: Cell, byte: Bytes) -> Aliases {
        let (contents, mut block, mut path) = (&*walk.contents, walk.block, Vec::new());
        let mut aliases = loop {
            if let Some(known) = self.at_entry.get(&(block, name, byte)) {
                break known.clone();
            }
            let Some(parent) = self.parents[block] else {
                let argument = contents.as_physical_name(name).map(Cell::register);
                break smallvec![argument.map_or(Source::Undefined, Source::Entry)];
            };
            path.push((parent, block, name));
            match source_of(contents, At::Exit(parent), name, byte) {
                Source::Entry(earlier) => (block, name) = (parent, earlier),
                source => break smallvec![source],
            }
        };
        for (parent, block, name) in path.into_iter().rev() {
            aliases = self.across(walk, (parent, block), &aliases, byte);
            self.at_entry.insert((block, name, byte), aliases.clone());
        }
        aliases
    }

    /// Restates `aliases` in terms of the start of the block that an edge leads to.
    fn across(
        &self,
        walk: &Walk,
        (from, to): (BlockId, BlockId),
        aliases: &[Source],
        byte: Bytes,
    ) -> Aliases {
        if aliases.contains(&Source::Undefined) {
            return smallvec![Source::Undefined];
        }
        let (contents, entries) = (&*walk.contents, &walk.demands.entries);
        let mut places =
            self.holders(from, aliases, |cell| source_of(contents, At::Exit(from), cell, byte));
        places.retain(|place| {
            contents.as_register(*place).is_none_or(|unit| entries.lists(to, unit))
        });
        let constant = aliases.iter().copied().find(|alias| alias.is_constant());
        places.into_iter().map(Source::Entry).chain(constant).collect()
    }

    /// The places that hold one of `aliases` at some point in `block`.
    fn holders(
        &self,
        block: BlockId,
        aliases: &[Source],
        source_of: impl Fn(Cell) -> Source,
    ) -> Places {
        let as_place = |&alias| if let Source::Entry(place) = alias { Some(place) } else { None };
        let slots = aliases.iter().filter_map(|&alias| self.slots.get(&(block, alias))).flatten();
        let written = self.registers[block].iter().chain(slots).copied();
        let candidates = aliases.iter().filter_map(as_place).chain(written);
        let mut places: Places =
            candidates.filter(|&it| aliases.contains(&source_of(it))).collect();
        places.sort_unstable();
        places.dedup();
        places
    }
}

/// One byte is in one piece, unless a call has clobbered it.
fn source_of(contents: &Contents, at: At, cell: Cell, byte: Bytes) -> Source {
    contents.sole_piece(at, cell, byte).map_or(Source::Undefined, |piece| piece.source)
}
