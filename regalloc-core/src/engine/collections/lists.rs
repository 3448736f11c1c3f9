//! Many short lists in one allocation.

use core::ops::Range;

use super::refill::Refill;
use crate::prelude::*;

/// A list for each index from 0 up, stored end to end. It must be reset or grouped before use.
#[derive(Debug)]
pub(crate) struct Lists<T> {
    pub items: Vec<T>,
    starts: Vec<u32>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { items: Vec::new(), starts: Vec::new() }
    }
}

impl<T> Lists<T> {
    /// Leaves so many lists, all empty.
    pub fn reset(&mut self, lists: usize) {
        self.items.clear();
        self.starts.refill(lists + 1, 0);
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
        let ends = &self.starts[list..list + 2];
        ends[0] as usize..ends[1] as usize
    }

    #[inline]
    pub fn of(&self, list: usize) -> &[T] {
        &self.items[self.range(list)]
    }
}

impl<T: Copy> Lists<T> {
    /// Adds each item to a list, ahead of a position in `items`. They must come in order.
    pub fn insert(&mut self, added: impl DoubleEndedIterator<Item = (usize, usize, T)> + Clone) {
        let (mut end, mut lists) = (self.items.len(), self.starts.len());
        self.items.extend(added.clone().map(|(.., item)| item));
        let mut shift = self.items.len() - end;
        for (list, position, item) in added.rev() {
            self.items.copy_within(position..end, position + shift);
            self.starts[list + 1..lists].iter_mut().for_each(|start| *start += shift as u32);
            (shift, end, lists) = (shift - 1, position, list + 1);
            self.items[position + shift] = item;
        }
    }

    /// Sorts `(list, item)` pairs into `count` lists, keeping their order within each.
    #[inline]
    pub fn group(&mut self, count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) {
        let Some((_, any)) = pairs.clone().next() else { return self.reset(count) };
        // Lengths are stored two places late, and so become starts that are one place late.
        // Filling every list then moves each start to where it belongs.
        self.starts.refill(count + 2, 0);
        let (starts, mut total) = (&mut self.starts[..], 0);
        pairs.clone().for_each(|(list, _)| starts[list + 2] += 1);
        for start in starts.iter_mut() {
            total += *start;
            *start = total;
        }
        self.items.refill(total as usize, any);
        for (list, item) in pairs {
            self.items[starts[list + 1] as usize] = item;
            starts[list + 1] += 1;
        }
        self.starts.pop();
    }
}
