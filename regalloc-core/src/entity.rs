//! Typed indices, so that a block number cannot be used as a value number.

use crate::prelude::*;

/// Declares an index type, and lets it index vectors and slices directly.
macro_rules! entity {
    ($(#[$doc:meta])* $vis:vis struct $name:ident($repr:ty);) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name($repr);

        impl $name {
            /// The entity at this position of its table.
            #[inline]
            pub const fn new(index: usize) -> Self {
                Self(index as $repr)
            }

            /// The position in its table.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        $crate::entity::entity!(@index $name, alloc::vec::Vec<T>);
        $crate::entity::entity!(@index $name, [T]);
    };
    (@index $name:ident, $table:ty) => {
        impl<T> core::ops::Index<$name> for $table {
            type Output = T;

            #[inline]
            fn index(&self, entity: $name) -> &T {
                &self[entity.index()]
            }
        }

        impl<T> core::ops::IndexMut<$name> for $table {
            #[inline]
            fn index_mut(&mut self, entity: $name) -> &mut T {
                &mut self[entity.index()]
            }
        }
    };
}
pub(crate) use entity;

/// A run of entries in a flat table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// The entries `start..end`.
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// Appends `items` to `table` and returns where they went.
    #[inline]
    pub fn append<T>(table: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = table.len();
        table.extend(items);
        Self::new(start, table.len())
    }

    /// The positions of the entries.
    #[inline]
    pub fn range(self) -> core::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    /// How many entries there are.
    #[inline]
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}
