//! Loops over any number of words and pairs: what they compute, and their code for Wren.

use regalloc_core::typed::{Builder, Function, Setup, Value};
use regalloc_wren::{Inst, Machine, Reg, SubReg, class};

const PAIRS: usize = 3;

/// One statement of the loop, on words and pairs by their numbers.
#[derive(Clone, Copy)]
enum Step {
    Add { word: usize, other: usize },
    Subtract { word: usize, other: usize },
    XorHighHalf { word: usize, pair: usize },
    AddProduct { pair: usize, factors: [usize; 2] },
}

/// Runs its steps as often as its argument says, and returns a sum that every value goes into.
pub struct Program {
    words: Vec<u16>,
    steps: Vec<Step>,
}

impl Program {
    /// A program that keeps this many words live, besides its pairs and its counter.
    pub fn new(words: usize, seed: u32) -> Self {
        let mut state = seed;
        let mut below = |limit: usize| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 16) as usize % limit
        };
        let step = |_| {
            let (word, other, pair) = (below(words), below(words), below(PAIRS));
            match below(4) {
                0 => Step::Add { word, other },
                1 => Step::Subtract { word, other },
                2 => Step::XorHighHalf { word, pair },
                _ => Step::AddProduct { pair, factors: [word, other] },
            }
        };
        let steps = (0..16).map(step).collect();
        Self { words: (0..words).map(|_| below(1 << 16) as u16).collect(), steps }
    }

    /// The result, worked out with no register and no allocator.
    pub fn evaluate(&self, rounds: u16) -> u32 {
        let product = |x: u16, y: u16| u32::from(x) * u32::from(y);
        let mut words = self.words.clone();
        let mut pairs = [product(rounds, rounds); PAIRS];
        for &step in (0..rounds).flat_map(|_| &self.steps) {
            match step {
                Step::Add { word, other } => words[word] = words[word].wrapping_add(words[other]),
                Step::Subtract { word, other } => {
                    words[word] = words[word].wrapping_sub(words[other]);
                }
                Step::XorHighHalf { word, pair } => words[word] ^= (pairs[pair] >> 16) as u16,
                Step::AddProduct { pair, factors: [x, y] } => {
                    pairs[pair] = pairs[pair].wrapping_add(product(words[x], words[y]));
                }
            }
        }
        words.iter().map(|&word| product(word, word)).chain(pairs).fold(0, u32::wrapping_add)
    }

    /// The same computation over virtual registers.
    pub fn function(&self) -> Function<Machine> {
        let mut code = Code::enter(&self.words);
        let [body, exit] = [code.builder.block(), code.builder.block()];
        let (rounds, one) = (code.rounds, code.builder.value());
        code.builder.push(Inst::SET { d: one, k: 1.into() });
        code.builder.begin(body);
        self.steps.iter().for_each(|&step| code.step(step));
        code.builder.push(Inst::SUB { d: rounds, x: rounds, y: one });
        code.builder.push(Inst::JNZ { x: rounds, to: body });
        code.builder.begin(exit);
        code.leave()
    }
}

struct Code {
    builder: Builder<Machine>,
    rounds: Value<class::word>,
    words: Vec<Value<class::word>>,
    pairs: [Value<class::pair>; PAIRS],
}

impl Code {
    fn enter(numbers: &[u16]) -> Self {
        let mut builder = Builder::new("program", &Setup::baseline().unwrap());
        let rounds = builder.argument(Reg::r0);
        let words: Vec<_> = numbers.iter().map(|_| builder.value()).collect();
        for (&word, &number) in words.iter().zip(numbers) {
            builder.push(Inst::SET { d: word, k: i64::from(number).into() });
        }
        let pairs = [(); PAIRS].map(|()| builder.value());
        for pair in pairs {
            builder.push(Inst::MUL { d: pair, x: rounds, y: rounds });
        }
        Self { builder, rounds, words, pairs }
    }

    fn step(&mut self, step: Step) {
        let Self { builder, words, pairs, .. } = self;
        match step {
            Step::Add { word, other } => {
                builder.push(Inst::ADD { d: words[word], x: words[word], y: words[other] });
            }
            Step::Subtract { word, other } => {
                builder.push(Inst::SUB { d: words[word], x: words[word], y: words[other] });
            }
            Step::XorHighHalf { word, pair } => {
                let high = pairs[pair].part(SubReg::half1);
                builder.push(Inst::XOR { d: words[word], x: words[word], y: high });
            }
            Step::AddProduct { pair, factors: [x, y] } => {
                let product = builder.value();
                builder.push(Inst::MUL { d: product, x: words[x], y: words[y] });
                builder.push(Inst::ADDW { d: pairs[pair], x: pairs[pair], y: product });
            }
        }
    }

    fn leave(mut self) -> Function<Machine> {
        for word in 0..self.words.len() {
            self.step(Step::AddProduct { pair: 0, factors: [word; 2] });
        }
        let [sum, others @ ..] = self.pairs;
        for other in others {
            self.builder.push(Inst::ADDW { d: sum, x: sum, y: other });
        }
        self.builder.push(Inst::RET {}).input(Reg::r0_r1, sum);
        self.builder.finish().unwrap()
    }
}
