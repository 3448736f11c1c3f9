//! Gives a vector new contents in the memory that it has.

use crate::prelude::*;

pub(crate) trait Refill<T> {
    fn refill(&mut self, len: usize, item: T);
    fn refill_from(&mut self, items: impl IntoIterator<Item = T>);
}

impl<T: Clone> Refill<T> for Vec<T> {
    #[inline]
    fn refill(&mut self, len: usize, item: T) {
        self.clear();
        self.resize(len, item);
    }

    #[inline]
    fn refill_from(&mut self, items: impl IntoIterator<Item = T>) {
        self.clear();
        self.extend(items);
    }
}
