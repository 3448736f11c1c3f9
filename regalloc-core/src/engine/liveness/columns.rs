//! Sets of columns, 64 to a word.

use core::ops::{Index, IndexMut, Range};

use crate::engine::bits::{ones, ones_in};
use crate::engine::ssa::Value;
use crate::entity::entity;
use crate::prelude::*;
use crate::tables::Unit;

entity! {
    /// A value's place in the rows that describe the ends of nodes.
    pub(crate) struct Column(u32);
}

/// Rows are a multiple of this long, so that they can be worked on in chunks.
pub(crate) const CHUNK: usize = 4;

/// The number of a word within a row.
pub(crate) type Plane = usize;

impl Column {
    /// Of a value that never leaves its node.
    pub const NONE: Self = Self(u32::MAX);

    #[inline]
    pub fn plane(self) -> Plane {
        self.index() / 64
    }

    #[inline]
    pub fn bit(self) -> u64 {
        1 << (self.0 % 64)
    }
}

/// A word for each row in each plane. The planes lie one after another, so more can be added.
#[derive(Debug, Default)]
pub(crate) struct Planes<T = u64> {
    rows: usize,
    words: Vec<T>,
}

impl<T: Copy> Planes<T> {
    pub fn new(rows: usize, planes: usize, word: T) -> Self {
        Self { rows, words: vec![word; rows * planes] }
    }

    pub fn add_plane(&mut self, word: T) {
        self.words.resize(self.words.len() + self.rows, word);
    }

    #[inline]
    pub fn plane_mut(&mut self, plane: Plane) -> &mut [T] {
        &mut self.words[plane * self.rows..][..self.rows]
    }
}

impl<T> Index<(usize, Plane)> for Planes<T> {
    type Output = T;

    #[inline]
    fn index(&self, (row, plane): (usize, Plane)) -> &T {
        &self.words[plane * self.rows + row]
    }
}

impl<T> IndexMut<(usize, Plane)> for Planes<T> {
    #[inline]
    fn index_mut(&mut self, (row, plane): (usize, Plane)) -> &mut T {
        &mut self.words[plane * self.rows + row]
    }
}

/// The columns whose bits are set in the words that `word` gives for `planes`.
#[inline]
pub(crate) fn columns(
    planes: Range<Plane>,
    word: impl Fn(Plane) -> u64 + Clone,
) -> impl Iterator<Item = Column> + Clone {
    ones(planes, word).map(Column::new)
}

/// The columns whose bits are set in one word.
#[inline]
pub(crate) fn columns_in(plane: Plane, word: u64) -> impl Iterator<Item = Column> {
    ones_in(word).map(move |bit| Column::new(64 * plane + bit))
}

/// What a row can hold if it is to be compared a chunk at a time.
pub(crate) trait Packed: Copy + PartialEq {
    fn pack(chunk: &[Self; CHUNK]) -> u128;
}

impl Packed for Value {
    #[inline]
    fn pack(chunk: &[Self; CHUNK]) -> u128 {
        chunk.iter().rfold(0, |word, value| word << 32 | value.index() as u128)
    }
}

impl Packed for Option<Unit> {
    #[inline]
    fn pack(chunk: &[Self; CHUNK]) -> u128 {
        chunk
            .iter()
            .rfold(0, |word, &unit| word << 16 | unit.map_or(0, |unit| unit.index() as u64 + 1))
            .into()
    }
}

/// Calls `visit` for each column in which two rows differ, as far as both reach.
#[inline]
pub(crate) fn for_differences<T: Packed>(a: &[T], b: &[T], mut visit: impl FnMut(Column)) {
    let chunks = a.as_chunks::<CHUNK>().0.iter().zip(b.as_chunks::<CHUNK>().0);
    for (chunk, (a, b)) in chunks.enumerate() {
        if T::pack(a) != T::pack(b) {
            let bits = (0..CHUNK).fold(0, |bits, n| bits | u64::from(a[n] != b[n]) << n);
            ones_in(bits).for_each(|n| visit(Column::new(CHUNK * chunk + n)));
        }
    }
}
