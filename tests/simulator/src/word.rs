//! Thirty-two bits, each of which may be undefined.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::{BitAnd, BitOr, BitXor, Not};

/// What one lane of a register holds. Undefined bits are there too, as garbage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    pub bits: u32,
    pub known: u32,
}

impl Word {
    pub const ZERO: Word = Word::new(0);

    pub const fn new(bits: u32) -> Self {
        Self { bits, known: !0 }
    }

    pub fn known_if(self, condition: bool) -> Self {
        Self { known: if condition { self.known } else { 0 }, ..self }
    }

    pub fn is_known(self) -> bool {
        self.known == !0
    }

    /// Bit `index`, as zero or one.
    pub fn bit(self, index: usize) -> Self {
        Self::new(self.bits >> index & 1).known_if(self.known >> index & 1 == 1)
    }

    /// The bits of `mask` from `other`, and the rest from `self`.
    pub fn with(self, mask: u32, other: Word) -> Self {
        let merge = |old: u32, new: u32| old & !mask | new & mask;
        Self { bits: merge(self.bits, other.bits), known: merge(self.known, other.known) }
    }

    pub fn rotate_left(self, count: u32) -> Self {
        Self { bits: self.bits.rotate_left(count), known: self.known.rotate_left(count) }
    }

    /// One if any bit is set. A single known one settles that.
    pub fn any(words: impl IntoIterator<Item = Word>) -> Self {
        let all = words.into_iter().fold(Word::ZERO, BitOr::bitor);
        Self::new(u32::from(all.bits != 0)).known_if(all.is_known() || all.bits & all.known != 0)
    }

    pub fn select(self, if_zero: Word, otherwise: Word) -> Self {
        if self.bits == 0 { if_zero } else { otherwise }.known_if(self.is_known())
    }
}

impl Not for Word {
    type Output = Word;

    fn not(self) -> Word {
        Word { bits: !self.bits, ..self }
    }
}

/// A known zero on either side gives a known zero, which is how lane masks are merged into
/// undefined ones.
impl BitAnd for Word {
    type Output = Word;

    fn bitand(self, other: Word) -> Word {
        let zeros = self.known & !self.bits | other.known & !other.bits;
        Word { bits: self.bits & other.bits, known: self.known & other.known | zeros }
    }
}

impl BitOr for Word {
    type Output = Word;

    fn bitor(self, other: Word) -> Word {
        !(!self & !other)
    }
}

impl BitXor for Word {
    type Output = Word;

    fn bitxor(self, other: Word) -> Word {
        Word { bits: self.bits ^ other.bits, known: self.known & other.known }
    }
}

/// A running hash of words, which is undefined if any of their bits is.
#[derive(Clone, Copy)]
pub struct Digest {
    pub hash: u64,
    pub known: bool,
}

impl Digest {
    pub fn new(hash: u64) -> Self {
        Self { hash, known: true }
    }

    pub fn add(&mut self, word: Word) {
        self.hash = mix(self.hash, word.bits.into());
        self.known &= word.is_known();
    }

    /// One of any number of unrelated results.
    pub fn word(self, index: usize) -> Word {
        Word::new(mix(self.hash, index as u64) as u32).known_if(self.known)
    }
}

/// A hash that is cheap enough to take for every operand of every thread.
pub fn mix(state: u64, input: u64) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let round = |value: u64| (value ^ value >> 32).wrapping_mul(GOLDEN_RATIO);
    let mixed = round(round(state.wrapping_add(GOLDEN_RATIO)) ^ input);
    mixed ^ mixed >> 29
}

pub fn hash_text(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNDEFINED: Word = Word { bits: 0x1234_5678, known: 0 };

    #[test]
    fn merging_into_an_undefined_mask_defines_the_enabled_bits() {
        let (exec, condition) = (Word::new(0x0f), Word::new(0x05));
        let merged = UNDEFINED & !exec | condition & exec;
        assert_eq!(merged.known, 0x0f);
        assert_eq!(merged & exec, condition);
    }

    #[test]
    fn only_a_known_one_settles_whether_a_partly_undefined_mask_is_empty() {
        assert_eq!(Word::any([UNDEFINED, Word::new(4)]), Word::new(1));
        assert!(!Word::any([UNDEFINED, Word::ZERO]).is_known());
    }
}
