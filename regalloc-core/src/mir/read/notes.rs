//! The lists of blocks under a label, which wait until every label is known.

use smallvec::SmallVec;

/// Most blocks have one or two successors.
pub(super) type List<T> = SmallVec<[T; 2]>;

/// What the text says about a block's edges.
#[derive(Default)]
pub(super) struct BlockNotes<'a> {
    /// `None` if they are left to be inferred.
    pub successors: Option<List<Listed<'a>>>,
    /// The successors that a dump says cannot have a block put before them.
    pub unsplittable: Vec<Listed<'a>>,
}

/// A block in a list.
pub(super) struct Listed<'a> {
    pub text: &'a str,
    pub label: u32,
    pub weight: Option<u32>,
}
