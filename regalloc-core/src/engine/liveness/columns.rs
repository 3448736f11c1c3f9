//! Sets of columns, 64 to a word.

use core::ops::{Index, IndexMut, Range};

use crate::entity::entity;
use crate::prelude::*;

entity! {
    /// A value's place in the rows that describe the ends of nodes.
    pub(crate) struct Column(u32);
}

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
    mut planes: Range<Plane>,
    word: impl Fn(Plane) -> u64 + Clone,
) -> impl Iterator<Item = Column> + Clone {
    let (mut first, mut bits) = (0, 0u64);
    core::iter::from_fn(move || {
        while bits == 0 {
            let plane = planes.next()?;
            (first, bits) = (64 * plane, word(plane));
        }
        let column = Column::new(first + bits.trailing_zeros() as usize);
        bits &= bits - 1;
        Some(column)
    })
}

/// The columns whose bits are set in one word.
#[inline]
pub(crate) fn columns_in(plane: Plane, word: u64) -> impl Iterator<Item = Column> {
    columns(plane..plane + 1, move |_| word)
}
