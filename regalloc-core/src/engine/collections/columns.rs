//! Tables of bits with a row for each node or edge, 64 columns to a word.

use core::ops::{Index, IndexMut, Range};

use super::bits::{ones, ones_in};
use super::refill::Refill;
use crate::entity::entity;
use crate::prelude::*;

entity! {
    /// A value's place in the rows that describe the ends of nodes.
    pub(crate) struct Column(u32);
}

/// The number of a word within a row.
pub(crate) type Plane = usize;

impl Column {
    /// The column of a value that never leaves its node.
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
    pub fn reset(&mut self, rows: usize, planes: usize, word: T) {
        self.rows = rows;
        self.words.refill(rows * planes, word);
    }

    pub fn copy_from<U>(&mut self, other: &Planes<U>, part: impl Fn(&U) -> T) {
        self.rows = other.rows;
        self.words.refill_from(other.words.iter().map(part));
    }

    pub fn add_plane(&mut self, word: T) {
        self.words.resize(self.words.len() + self.rows, word);
    }

    #[inline]
    pub fn plane_mut(&mut self, plane: Plane) -> &mut [T] {
        &mut self.words[plane * self.rows..][..self.rows]
    }
}

impl Planes {
    #[inline]
    pub fn insert(&mut self, row: usize, column: Column) {
        self[(row, column.plane())] |= column.bit();
    }

    #[inline]
    pub fn contains(&self, row: usize, column: Column) -> bool {
        self[(row, column.plane())] & column.bit() != 0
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
