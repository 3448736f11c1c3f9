//! The places that may hold a name, going by one of its bytes and one path from the entry.

use crate::check::contents::{At, Contents};
use crate::check::entries::Entries;
use crate::check::machine::Bytes;
use crate::check::sources::{Cell, Source};
use crate::check::walk::Walk;
use crate::ir::{Allocation, BlockId};
use crate::prelude::*;
use smallvec::{SmallVec, smallvec};

/// Sources that are all the same thing, in terms of the start of one block.
type Aliases = SmallVec<[Source; 2]>;

pub(super) type Places = SmallVec<[Cell; 4]>;

pub(super) struct Guesses {
    /// For each block, the one before it on the path.
    parents: Vec<Option<BlockId>>,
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
        Self { parents, at_entry: FxHashMap::default() }
    }

    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.parents[block]
    }

    /// The places that now hold `byte` of `name`, registers first, or `None` if it is undefined.
    pub fn places(&mut self, walk: &Walk, name: Cell, byte: Bytes) -> Option<Places> {
        let source_of = |cell| walk.contents.read(At::Now, cell, byte)[0].source;
        let aliases = match source_of(name) {
            Source::Entry(name) => self.at_entry(walk, name, byte),
            source => smallvec![source],
        };
        let is_defined = !aliases.contains(&Source::Undefined);
        is_defined.then(|| holders(walk.contents, walk.block, &aliases, source_of))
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
            match contents.read(At::Exit(parent), name, byte)[0].source {
                Source::Entry(earlier) => (block, name) = (parent, earlier),
                source => break smallvec![source],
            }
        };
        for (parent, block, name) in path.into_iter().rev() {
            aliases = across(contents, &walk.demands.entries, (parent, block), &aliases, byte);
            self.at_entry.insert((block, name, byte), aliases.clone());
        }
        aliases
    }
}

/// Restates `aliases` in terms of the start of the block that an edge leads to.
fn across(
    contents: &Contents,
    entries: &Entries,
    (from, to): (BlockId, BlockId),
    aliases: &[Source],
    byte: Bytes,
) -> Aliases {
    if aliases.contains(&Source::Undefined) {
        return smallvec![Source::Undefined];
    }
    let source_of = |cell| contents.read(At::Exit(from), cell, byte)[0].source;
    let arrives = |&cell: &Cell| contents.as_register(cell).is_none_or(|it| entries.lists(to, it));
    let places = holders(contents, from, aliases, source_of).into_iter().filter(arrives);
    places.map(Source::Entry).chain(aliases.iter().copied().filter(|it| it.is_constant())).collect()
}

/// The places that hold one of `aliases` at some point in `block`.
fn holders(
    contents: &Contents,
    block: BlockId,
    aliases: &[Source],
    source_of: impl Fn(Cell) -> Source,
) -> Places {
    let as_place = |&alias| if let Source::Entry(place) = alias { Some(place) } else { None };
    let candidates = aliases.iter().filter_map(as_place).chain(contents.places_written_by(block));
    let mut places: Places = candidates.filter(|&it| aliases.contains(&source_of(it))).collect();
    places.sort_unstable();
    places.dedup();
    places
}
