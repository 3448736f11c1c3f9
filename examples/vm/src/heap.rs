//! Values, and a heap of pairs whose collector moves every one of them.

use std::cell::{Cell, RefCell};

/// A number with its lowest bit set, nil, or the address of a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Word(pub i64);

/// The bit that a number has, and the bits that a pair lacks.
pub const NUMBER_TAG: i64 = 1;
pub const TAGS: i64 = 7;
pub const PAIR_BYTES: i64 = 16;

impl Word {
    pub const NIL: Self = Self(2);
    /// In the car of a pair that has moved. Its cdr is the new address.
    const MOVED: Self = Self(4);
    /// What a space is filled with once it is left, so that a stale address gives a wrong result.
    const POISON: Self = Self(0x0bad_0bad);

    pub fn number(number: i64) -> Self {
        Self(number << 1 | NUMBER_TAG)
    }

    pub fn is_pair(self) -> bool {
        self.0 & TAGS == 0
    }
}

type Pair = [Cell<Word>; 2];

/// Compiled code takes pairs from between `next` and `limit` by itself.
#[derive(Default)]
pub struct Heap {
    pub next: Cell<i64>,
    pub limit: Cell<i64>,
    space: RefCell<Box<[Pair]>>,
    /// The last space is kept, so that the next cannot have its addresses.
    left: Cell<Box<[Pair]>>,
}

fn address(pair: *const Pair) -> i64 {
    pair.expose_provenance() as i64
}

/// Panics if the word is stale.
fn pair_in(space: &[Pair], word: Word) -> &Pair {
    &space[((word.0 - address(space.as_ptr())) / PAIR_BYTES) as usize]
}

impl Heap {
    pub fn is_full(&self) -> bool {
        self.next == self.limit
    }

    /// The heap must not be full.
    pub fn cons(&self, fields: [Word; 2]) -> Word {
        let pair = Word(self.next.replace(self.next.get() + PAIR_BYTES));
        pair_in(&self.space.borrow(), pair).iter().zip(fields).for_each(|(it, word)| it.set(word));
        pair
    }

    pub fn field(&self, word: Word, field: usize) -> Word {
        if word.is_pair() { pair_in(&self.space.borrow(), word)[field].get() } else { Word::NIL }
    }

    /// A list counts as its length.
    pub fn as_number(&self, word: Word) -> i64 {
        if word.0 & NUMBER_TAG != 0 {
            return word.0 >> 1;
        }
        let tails = std::iter::successors(Some(word), |&it| Some(self.field(it, 1)));
        tails.take_while(|it| it.is_pair()).count() as i64
    }

    /// Copies what `roots` lead to into a new space, which has `room` for so many more pairs.
    pub fn collect<'a>(&self, roots: impl Iterator<Item = &'a Cell<Word>>, room: usize) {
        let old = self.space.take();
        let used = (self.next.get() - address(old.as_ptr())).max(0) / PAIR_BYTES;
        let new = Box::from_iter((0..used as usize + room).map(|_| [Word::NIL; 2].map(Cell::new)));
        let count = Cell::new(0);
        let forward = |place: &Cell<Word>| {
            let Some([car, cdr]) = place.get().is_pair().then(|| pair_in(&old, place.get())) else {
                return;
            };
            if car.get() != Word::MOVED {
                let copy = &new[count.replace(count.get() + 1)];
                copy[0].set(car.replace(Word::MOVED));
                copy[1].set(cdr.replace(Word(address(copy))));
            }
            place.set(cdr.get());
        };
        roots.for_each(forward);
        (0..).take_while(|&it| it < count.get()).flat_map(|it| &new[it]).for_each(forward);
        old.as_flattened().iter().for_each(|it| it.set(Word::POISON));
        self.next.set(address(new.as_ptr()) + count.get() as i64 * PAIR_BYTES);
        self.limit.set(self.next.get() + room as i64 * PAIR_BYTES);
        self.space.replace(new);
        self.left.set(old);
    }
}
