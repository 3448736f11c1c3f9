//! A message is a run of arrays, each led by its size in bytes and padded to whole words. So the
//! reader uses them where they lie. `cpp/message.h` is the other side.

use bytemuck::NoUninit;
use bytemuck::checked::{CheckedBitPattern, cast_slice};

const WORD: usize = size_of::<u64>();

/// A message that is being written, or whole.
#[derive(Debug, Default)]
pub struct Message {
    /// All of it.
    pub words: Vec<u64>,
}

impl Message {
    pub(crate) fn array<T: NoUninit>(&mut self, items: &[T]) {
        let bytes: &[u8] = bytemuck::cast_slice(items);
        self.words.push(bytes.len() as u64);
        let start = self.words.len();
        self.words.resize(start + bytes.len().div_ceil(WORD), 0);
        bytemuck::cast_slice_mut(&mut self.words[start..])[..bytes.len()].copy_from_slice(bytes);
    }

    pub(crate) fn one<T: NoUninit>(&mut self, item: T) {
        self.array(&[item]);
    }

    pub(crate) fn text(&mut self, text: &str) {
        self.array(text.as_bytes());
    }

    pub(crate) fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.one(items.len() as u32);
        items.iter().for_each(|item| write(self, item));
    }
}

/// The rest of a message. Both sides are built from one source, so a wrong one is a bug, and panics.
pub(crate) struct Reader<'a>(pub &'a [u64]);

impl<'a> Reader<'a> {
    pub fn array<T: CheckedBitPattern>(&mut self) -> &'a [T] {
        let size = self.0[0] as usize;
        let (words, rest) = self.0[1..].split_at(size.div_ceil(WORD));
        self.0 = rest;
        cast_slice(&cast_slice::<u64, u8>(words)[..size])
    }

    pub fn one<T: CheckedBitPattern + 'a>(&mut self) -> T {
        self.array()[0]
    }

    /// Empty unless it is UTF-8, as is all that a description can ask about.
    pub fn text(&mut self) -> &'a str {
        str::from_utf8(self.array()).unwrap_or_default()
    }

    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.one::<u32>()).map(|_| read(self)).collect()
    }
}
