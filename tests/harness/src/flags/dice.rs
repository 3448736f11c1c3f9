//! The random choices of one seed.

use std::ops::RangeInclusive;

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.0.usize(..100) < chance
    }

    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        self.0.usize(range)
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.0.usize(..items.len())].clone()
    }

    /// Picks an item with a chance in proportion to the number beside it.
    pub fn weighted<T: Clone>(&mut self, items: &[(usize, T)]) -> T {
        let tickets: Vec<_> =
            items.iter().flat_map(|(weight, item)| std::iter::repeat_n(item, *weight)).collect();
        self.pick(&tickets).clone()
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        self.0.shuffle(items);
    }
}
