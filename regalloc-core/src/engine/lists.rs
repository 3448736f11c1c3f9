//! Many short lists in one allocation.

use core::ops::Range;

use crate::prelude::*;

/// A list for each index from 0 up, stored end to end.
#[derive(Debug)]
pub(crate) struct Lists<T> {
    pub items: Vec<T>,
    starts: Vec<u32>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { items: Vec::new(), starts: vec![0] }
    }
}

impl<T> Lists<T> {
    pub fn with_capacity(lists: usize, items: usize) -> Self {
        let mut starts = Vec::with_capacity(lists + 1);
        starts.push(0);
        Self { items: Vec::with_capacity(items), starts }
    }

    /// So many lists, all empty.
    pub fn empty(lists: usize) -> Self {
        Self { items: Vec::new(), starts: vec![0; lists + 1] }
    }

    /// Adds to the list being built.
    #[inline]
    pub fn push(&mut self, item: T) {
        self.items.push(item);
    }

    /// Ends the list being built and starts the next.
    #[inline]
    pub fn close(&mut self) {
        self.starts.push(self.items.len() as u32);
    }

    /// How many lists have been closed.
    #[inline]
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where a list lies in `items`, and in any table that runs parallel to it.
    #[inline]
    pub fn range(&self, list: usize) -> Range<usize> {
        self.starts[list] as usize..self.starts[list + 1] as usize
    }

    #[inline]
    pub fn of(&self, list: usize) -> &[T] {
        &self.items[self.range(list)]
    }
}

impl<T: Copy + Default> Lists<T> {
    /// Sorts `(list, item)` pairs into `count` lists, keeping their order within each.
    pub fn group(count: usize, pairs: &[(u32, T)]) -> Self {
        Self::grouped(count, pairs.iter().copied())
    }

    /// The same for pairs that are cheap to go through twice.
    #[inline]
    pub fn grouped(count: usize, pairs: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let mut starts = vec![0u32; count + 2];
        pairs.clone().for_each(|(list, _)| starts[list as usize + 2] += 1);
        let mut lists = Self::sized(starts);
        pairs.for_each(|(list, item)| lists.fill(list as usize, item));
        lists
    }

    /// Turns lengths, stored two places late, into starts that are one place late. Filling every
    /// list then moves each start to where it belongs.
    fn sized(mut starts: Vec<u32>) -> Self {
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        starts.pop();
        Self { items: vec![T::default(); total as usize], starts }
    }

    #[inline]
    fn fill(&mut self, list: usize, item: T) {
        let next = &mut self.starts[list + 1];
        self.items[*next as usize] = item;
        *next += 1;
    }
}
