//! The registers of a wave.

use std::cell::Cell;
use std::iter;

use crate::code::{
    EXEC, File, Function, Input, PHYSICAL_SCALARS, PHYSICAL_VECTORS, Part, Place, Start,
};
use crate::word::{Word, mix};

pub const MOST_THREADS: usize = 64;
const LOW_HALF: u32 = 0xffff;

/// A set of threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Threads(pub u64);

impl Threads {
    /// Stands for the wave in a scalar instruction.
    pub const ONCE: Threads = Threads(1);

    pub fn contains(self, thread: usize) -> bool {
        self.0 >> thread & 1 == 1
    }

    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        iter::from_fn(move || {
            let thread = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
            self.0 &= self.0 - 1;
            Some(thread)
        })
    }
}

pub struct Wave {
    pub size: usize,
    seed: u64,
    scalars: Vec<Word>,
    /// A lane takes room once it is written, since a run touches few of a long function's.
    vectors: Vec<Option<Box<[Word; MOST_THREADS]>>>,
    /// The vector lanes that whole-wave code has written.
    whole_wave: Vec<bool>,
    /// In whole-wave code, the threads that were enabled before it.
    pub outer_exec: Option<Threads>,
    garbage: Cell<u64>,
}

impl Wave {
    /// Every physical register starts with a value of its own. Every other seed enables all threads,
    /// and the rest a few, which agree on a branch more often.
    pub fn new(function: &Function, seed: u64) -> Self {
        let mut wave = Self {
            size: function.threads,
            seed: mix(seed, 0),
            scalars: Vec::new(),
            vectors: vec![None; function.vector_lanes],
            whole_wave: vec![false; function.vector_lanes],
            outer_exec: None,
            garbage: Cell::new(0),
        };
        let initial = |lane| Word::new(mix(!wave.seed, lane as u64) as u32);
        let scalar = |lane| initial(lane).known_if(lane < PHYSICAL_SCALARS);
        wave.scalars = (0..function.scalar_lanes).map(scalar).collect();
        let few = mix(seed, 1) & mix(seed, 2) & mix(seed, 3) | 0b110;
        let is_whole = seed.is_multiple_of(2) || function.start == Start::WholeWave;
        wave.set_exec(Threads(wave.all().0 & if is_whole { !0 } else { few }));
        wave
    }

    pub fn all(&self) -> Threads {
        Threads(u64::MAX >> (MOST_THREADS - self.size))
    }

    pub fn exec(&self) -> Threads {
        let [low, high] = [EXEC, EXEC + 1].map(|lane| u64::from(self.scalars[lane].bits));
        Threads((high << 32 | low) & self.all().0)
    }

    pub fn set_exec(&mut self, threads: Threads) {
        self.scalars[EXEC] = Word::new(threads.0 as u32);
        self.scalars[EXEC + 1] = Word::new((threads.0 >> 32) as u32);
    }

    /// The lanes of the lane mask that begins at `first`.
    pub fn mask_at(&self, first: usize) -> Place {
        Place::new(File::Scalar, first, self.size / 32)
    }

    pub fn garbage(&self) -> Word {
        self.garbage.set(self.garbage.get() + 1);
        Word::new(mix(self.garbage.get(), self.seed) as u32).known_if(false)
    }

    /// One lane of an input, as `thread` sees it. A half is extended with zeros.
    pub fn read(&self, input: Input, lane: usize, thread: usize) -> Word {
        match input {
            Input::Register(place) if lane < place.lanes => {
                let word = self.lane(place.file, place.first + lane, thread);
                match place.part {
                    Part::Whole => word,
                    Part::Low => Word::ZERO.with(LOW_HALF, word),
                    Part::High => Word::ZERO.with(LOW_HALF, word.rotate_left(16)),
                }
            }
            Input::Constant(value) => Word::new((value >> (32 * lane).min(63)) as u32),
            _ => self.garbage(),
        }
    }

    fn lane(&self, file: File, lane: usize, thread: usize) -> Word {
        if file == File::Scalar {
            return self.scalars[lane];
        }
        // Ordinary registers promise nothing to someone who looks into a parked thread.
        let enabled = self.outer_exec.unwrap_or_else(|| self.exec()).contains(thread);
        let word = match &self.vectors[lane] {
            Some(words) => words[thread],
            None => self.initial(lane, thread),
        };
        word.known_if(enabled || self.whole_wave[lane])
    }

    fn initial(&self, lane: usize, thread: usize) -> Word {
        let bits = mix(self.seed, (lane * MOST_THREADS + thread) as u64) as u32;
        Word::new(bits).known_if(lane < PHYSICAL_VECTORS)
    }

    pub fn write(&mut self, place: Place, lane: usize, thread: usize, word: Word) {
        let lane = place.first + lane;
        let old = if place.file == File::Scalar {
            &mut self.scalars[lane]
        } else {
            if self.vectors[lane].is_none() {
                let words = std::array::from_fn(|thread| self.initial(lane, thread));
                self.vectors[lane] = Some(Box::new(words));
            }
            self.whole_wave[lane] |= self.outer_exec.is_some();
            &mut self.vectors[lane].as_mut().expect("it was just made")[thread]
        };
        *old = match place.part {
            Part::Whole => word,
            Part::Low => old.with(LOW_HALF, word),
            Part::High => old.with(!LOW_HALF, word.rotate_left(16)),
        };
    }

    /// The threads in which a write to `place` happens.
    pub fn writers(&self, place: Place) -> Threads {
        if place.file == File::Scalar { Threads::ONCE } else { self.exec() }
    }

    pub fn undefine(&mut self, place: Place) {
        let threads = self.writers(place);
        for lane in 0..place.lanes {
            threads.iter().for_each(|thread| self.write(place, lane, thread, self.garbage()));
        }
    }
}
