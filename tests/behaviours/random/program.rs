//! Builds a function from a machine's phrases, over an arbitrary control-flow graph.
//!
//! A phrase is MIR with `;` between instructions. In it `%q1` stands for some virtual register of
//! the class with the letter `q`, and `%bb.1` for some block, the same one each time. Nothing makes
//! a register defined before it is read, so any phrase can be taken out again.
//!
//! A phrase may have blocks and registers of its own, for which `#1` stands for an unused number,
//! and may enclose other phrases at each `*`. That is how structured control flow is written.

use std::collections::HashMap;

use fastrand::Rng;
use regalloc_core::tables::Target;

use crate::case::Case;

pub struct Vocabulary {
    pub target: &'static Target,
    pub modes: &'static [&'static str],
    /// Each class with its letter, the most registers that it gets, and a phrase to define one.
    pub classes: &'static [(char, &'static str, usize, &'static str)],
    /// The registers that every phrase can make do with, and those that a function may get too.
    pub registers: (&'static str, &'static str),
    /// The registers that hold something on entry, and the phrase that takes them.
    pub arguments: (&'static str, &'static str),
    /// Phrases that only the start of a block can have, each with the register that it reads.
    pub openings: &'static [(&'static str, &'static str)],
    /// Phrases by topic. A function draws on a few topics, so that each gets to dominate some.
    pub topics: &'static [&'static [&'static str]],
    /// Ways to end a block. `@1` is a successor that the branch does not name; `@next` falls through.
    pub branches: &'static [&'static str],
    pub returns: &'static [&'static str],
}

#[derive(Clone)]
pub struct Program {
    vocabulary: &'static Vocabulary,
    mode: &'static str,
    registers: String,
    returns_twice: bool,
    declarations: String,
    blocks: Vec<Block>,
}

#[derive(Clone, Default)]
struct Block {
    successors: Vec<(usize, Option<u32>)>,
    live_ins: &'static str,
    /// The pieces of phrases, each with the number of its phrase.
    pieces: Vec<(usize, String)>,
    ending: String,
}

impl Program {
    pub fn new(vocabulary: &'static Vocabulary, seed: u64) -> Self {
        let mut writer = Writer::new(vocabulary, seed);
        let (needed, optional) = vocabulary.registers;
        let share = writer.rng.f32().powi(2);
        let extra = optional.split_whitespace().filter(|_| writer.rng.f32() < share);
        Self {
            vocabulary,
            registers: extra.chain([needed]).collect::<Vec<_>>().join(" "),
            mode: writer.pick(vocabulary.modes),
            returns_twice: writer.rng.u8(..16) == 0,
            declarations: writer.declarations(),
            blocks: (0..writer.block_count).map(|block| writer.block(block)).collect(),
        }
    }

    pub fn case(&self) -> Case {
        let body: String = self.blocks.iter().enumerate().map(Block::text).collect();
        let mut case = Case::on(self.vocabulary.target, &self.declarations, &body);
        case.function.returns_twice = self.returns_twice;
        case.mode(self.mode).only(&self.registers)
    }

    /// Takes out phrases and branches for as long as the function still `fails`.
    pub fn shrink(mut self, fails: impl Fn(&Self) -> bool) -> Self {
        let mut shrunk = true;
        while std::mem::take(&mut shrunk) {
            for block in 0..self.blocks.len() {
                let phrases = self.blocks[block].pieces.iter().map(|&(phrase, _)| Some(phrase));
                for part in phrases.chain([None]).rev().collect::<Vec<_>>() {
                    let mut smaller = self.clone();
                    if smaller.blocks[block].remove(part) && fails(&smaller) {
                        (self, shrunk) = (smaller, true);
                    }
                }
            }
        }
        self
    }
}

impl Block {
    fn text((number, block): (usize, &Self)) -> String {
        let edge = |&(to, weight): &(usize, Option<u32>)| match weight {
            Some(weight) => format!("%bb.{to}({weight})"),
            None => format!("%bb.{to}"),
        };
        let successors = block.successors.iter().map(edge).collect::<Vec<_>>().join(", ");
        let code =
            format!("\n{}", block.pieces.iter().map(|(_, text)| &**text).collect::<String>());
        // The ending belongs to the last block that a phrase began.
        let (earlier, last) = match code.rfind(":\n") {
            Some(label) => code.split_at(label + 1),
            None => ("", &*code),
        };
        let (live_ins, ending) = (block.live_ins, &block.ending);
        format!(
            "bb.{number}:\nliveins: {live_ins}{earlier}\nsuccessors: {successors}{last}{ending}\n"
        )
    }

    /// Removes a phrase, or else the ending. Returns whether it was still there.
    fn remove(&mut self, phrase: Option<usize>) -> bool {
        if let Some(phrase) = phrase {
            return self.pieces.extract_if(.., |piece| piece.0 == phrase).count() > 0;
        }
        let had_ending = !self.successors.is_empty() || !self.ending.is_empty();
        (self.successors, self.ending) = Default::default();
        had_ending
    }
}

struct Writer {
    vocabulary: &'static Vocabulary,
    rng: Rng,
    /// The virtual registers of each class.
    vregs: Vec<std::ops::Range<usize>>,
    topics: Vec<&'static [&'static str]>,
    branches: Vec<&'static str>,
    block_count: usize,
    block_length: usize,
    is_weighted: bool,
    /// What the holes of the current phrase stand for.
    holes: HashMap<String, usize>,
    phrase_count: usize,
}

impl Writer {
    fn new(vocabulary: &'static Vocabulary, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut end = 0;
        let vregs = (vocabulary.classes.iter())
            .map(|&(.., most, _)| {
                let start = end;
                end += rng.usize(3..=most);
                start..end
            })
            .collect();
        let (topics, branches) = (vocabulary.topics, vocabulary.branches);
        let size = rng.usize(1..=16);
        Self {
            vocabulary,
            vregs,
            topics: (0..rng.u8(1..6)).map(|_| topics[rng.usize(..topics.len())]).collect(),
            branches: (0..4).map(|_| branches[rng.usize(..branches.len())]).collect(),
            block_count: rng.usize(1..=size),
            block_length: rng.usize(1..12),
            is_weighted: rng.bool(),
            holes: HashMap::new(),
            phrase_count: 0,
            rng,
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn declarations(&self) -> String {
        let mut text = "stack:\n  - { id: 0, size: 64, alignment: 8 }\nregisters:\n".to_owned();
        for ((_, class, ..), vregs) in self.vocabulary.classes.iter().zip(&self.vregs) {
            text.extend(vregs.clone().map(|id| format!("  - {{ id: {id}, class: {class} }}\n")));
        }
        text
    }

    fn block(&mut self, number: usize) -> Block {
        let mut block = Block::default();
        if number == 0 {
            self.define_most_registers(&mut block);
        } else if self.rng.u8(..5) == 0 {
            let (live_ins, phrase) = self.pick(self.vocabulary.openings);
            block.live_ins = live_ins;
            self.add(&mut block, phrase, 0);
        }
        self.add_some(&mut block, self.block_length);
        self.end(number, &mut block);
        block
    }

    fn add_some(&mut self, block: &mut Block, most: usize) {
        for _ in 0..self.rng.usize(..=most) {
            let topic = self.topics[self.rng.usize(..self.topics.len())];
            let phrase = self.pick(topic);
            self.add(block, phrase, most / 2);
        }
    }

    fn add(&mut self, block: &mut Block, phrase: &str, most_enclosed: usize) {
        self.phrase_count += 1;
        let number = self.phrase_count;
        // Numbers with three digits or more are free for blocks and registers alike.
        let text = self.fill(phrase).replace('#', &(number + 10).to_string());
        for (position, piece) in text.split('*').enumerate() {
            if position > 0 {
                self.add_some(block, most_enclosed);
            }
            block.pieces.push((number, format!("{piece}\n")));
        }
    }

    fn define_most_registers(&mut self, entry: &mut Block) {
        let (live_ins, phrase) = self.vocabulary.arguments;
        entry.live_ins = live_ins;
        self.add(entry, phrase, 0);
        for (&(.., phrase), vregs) in self.vocabulary.classes.iter().zip(self.vregs.clone()) {
            for vreg in vregs {
                if self.rng.u8(..5) > 0 {
                    self.add(entry, &format!("%{vreg} = {phrase}"), 0);
                }
            }
        }
    }

    fn end(&mut self, number: usize, block: &mut Block) {
        let phrase = match number + 1 == self.block_count || number > 0 && self.rng.u8(..10) == 0 {
            true => self.pick(self.vocabulary.returns),
            false => self.branches[self.rng.usize(..self.branches.len())],
        };
        let (code, unnamed) = phrase.split_at(phrase.find('@').unwrap_or(phrase.len()));
        block.ending = self.fill(code);
        let named = self.holes.iter().filter(|(hole, _)| hole.starts_with("bb."));
        let mut successors: Vec<usize> = named.map(|(_, &to)| to).collect();
        for edge in unnamed.split_whitespace() {
            successors.push(if edge == "@next" { number + 1 } else { self.some_block() });
        }
        successors.sort_unstable();
        successors.dedup();
        self.rng.shuffle(&mut successors);
        for to in successors {
            let weight = self.is_weighted.then(|| self.pick(&[0, 1, 10, 10, 100, 10_000]));
            block.successors.push((to, weight));
        }
    }

    fn some_block(&mut self) -> usize {
        self.rng.usize(1..self.block_count)
    }

    fn fill(&mut self, phrase: &str) -> String {
        self.holes.clear();
        let mut parts = phrase.split('%');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            if part.trim_start_matches("bb.").starts_with('#')
                || part.starts_with(char::is_numeric)
                || part.starts_with("stack.")
            {
                text += &format!("%{part}");
                continue;
            }
            let is_block = part.starts_with("bb.");
            let (hole, rest) = part.split_at(if is_block { 4 } else { 2 });
            if !self.holes.contains_key(hole) {
                let number = if is_block { self.some_block() } else { self.some_vreg(hole) };
                self.holes.insert(hole.to_owned(), number);
            }
            text += &format!("%{}{}{rest}", if is_block { "bb." } else { "" }, self.holes[hole]);
        }
        text.replace(';', "\n")
    }

    /// Holes with a capital letter get a register that no earlier hole has.
    fn some_vreg(&mut self, hole: &str) -> usize {
        let mut classes = self.vocabulary.classes.iter();
        let class = classes.position(|&(letter, ..)| hole.to_lowercase().starts_with(letter));
        let is_taken = |vreg: &usize| {
            let mut vregs = self.holes.iter().filter(|(hole, _)| !hole.starts_with("bb."));
            hole.starts_with(char::is_uppercase) && vregs.any(|(_, other)| other == vreg)
        };
        let vregs = self.vregs[class.expect("a class has this letter")].clone();
        let free: Vec<usize> = vregs.filter(|vreg| !is_taken(vreg)).collect();
        self.pick(&free)
    }
}
