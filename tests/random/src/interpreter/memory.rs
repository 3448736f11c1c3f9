//! The contents of all places, byte by byte and thread by thread.

use super::Place;

pub type Token = u32;
/// Far from the small numbers that sums make.
pub const UNDEFINED: Token = 0x5eed_0000;
const THREADS: usize = 4;
pub const ALL_THREADS: u8 = (1 << THREADS) - 1;

/// A place without a mask uses only the first thread.
type Byte = [Token; THREADS];
const UNWRITTEN: Byte = [UNDEFINED; THREADS];

/// Odd, and so never [`UNDEFINED`].
pub fn mix(a: u64, b: u64) -> Token {
    let product = (a ^ a >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ b;
    ((product ^ product >> 31).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as Token | 1
}

pub struct Memory {
    bytes: Vec<Byte>,
    pub active: u8,
    pub has_read_undefined: bool,
}

impl Default for Memory {
    fn default() -> Self {
        Self { bytes: Vec::new(), active: ALL_THREADS, has_read_undefined: false }
    }
}

impl Memory {
    fn threads(&self, place: &Place) -> impl Iterator<Item = usize> + use<> {
        let threads = if place.is_masked { self.active } else { 1 };
        (0..THREADS).filter(move |thread| threads >> thread & 1 != 0)
    }

    /// A scalar is the same in every thread.
    fn contents(&mut self, place: &Place) -> Vec<Byte> {
        let byte = |&address: &usize| match self.bytes.get(address) {
            Some(&byte) if place.undefined.is_none() && place.is_masked => byte,
            Some(&byte) if place.undefined.is_none() => [byte[0]; THREADS],
            _ => UNWRITTEN,
        };
        let contents = Vec::from_iter(place.bytes.iter().map(byte));
        self.has_read_undefined |= contents.contains(&UNWRITTEN);
        contents
    }

    pub fn read(&mut self, places: &[Place]) -> Vec<Token> {
        let mut tokens = Vec::new();
        for place in places {
            let contents = self.contents(place);
            self.threads(place).for_each(|it| tokens.extend(contents.iter().map(|byte| byte[it])));
        }
        tokens
    }

    /// `token` is given a position among the place's bytes, and a thread.
    pub fn write(&mut self, place: &Place, token: impl Fn(usize, usize) -> Token) {
        let given_up = place.undefined.clone().unwrap_or_default();
        let end = place.bytes.iter().fold(given_up.end, |end, &address| end.max(address + 1));
        self.bytes.resize(end.max(self.bytes.len()), UNWRITTEN);
        for thread in self.threads(place) {
            self.bytes[given_up.clone()].iter_mut().for_each(|byte| byte[thread] = UNDEFINED);
            for (position, &address) in place.bytes.iter().enumerate() {
                self.bytes[address][thread] = token(position, thread);
            }
        }
    }

    /// Writes another token to each byte and thread.
    pub fn invent(&mut self, place: &Place, seed: u64) {
        self.write(place, |position, thread| mix(seed, (position * THREADS + thread) as u64));
    }

    pub fn copy(&mut self, pairs: &[(Place, Place)]) {
        let sources = Vec::from_iter(pairs.iter().map(|(_, from)| self.contents(from)));
        for ((to, _), source) in pairs.iter().zip(sources) {
            self.write(to, |position, thread| source[position][thread]);
        }
    }

    pub fn exclusive_or(&mut self, to: &Place, a: &Place, b: &Place) {
        let (a, b) = (self.contents(a), self.contents(b));
        self.write(to, |position, thread| a[position][thread] ^ b[position][thread]);
    }
}
