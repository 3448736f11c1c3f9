//! Rows of bits.

use core::ops::Range;

/// The positions of the bits that are set in what `word` gives for `words`.
#[inline]
pub(crate) fn ones(
    mut words: Range<usize>,
    word: impl Fn(usize) -> u64 + Clone,
) -> impl Iterator<Item = usize> + Clone {
    let (mut first, mut bits) = (0, 0);
    core::iter::from_fn(move || {
        while bits == 0 {
            let next = words.next()?;
            (first, bits) = (64 * next, word(next));
        }
        Some(first + take_lowest(&mut bits))
    })
}

/// The same for one word.
#[inline]
pub(crate) fn ones_in(mut bits: u64) -> impl Iterator<Item = usize> + Clone {
    core::iter::from_fn(move || (bits != 0).then(|| take_lowest(&mut bits)))
}

#[inline]
fn take_lowest(bits: &mut u64) -> usize {
    let lowest = bits.trailing_zeros() as usize;
    *bits &= *bits - 1;
    lowest
}
