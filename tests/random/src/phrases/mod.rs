//! The vocabulary of a described target, which is written as phrases of MIR.
//!
//! A phrase has `;` between its lines. In it `%q1` stands for some virtual register of the class
//! with the letter `q`, the same one each time, and `%Q2` for one that no earlier hole has. `%bb.1`
//! stands for some block.
//!
//! A phrase may have blocks and registers of its own, for which `#1` stands for an unused number,
//! and may enclose other phrases at each `*`. That is how structured control flow is written.

mod text;

use std::collections::HashMap;

use fastrand::Rng;

use crate::{Draw, Exit, Program, Vocabulary};

/// All that a target's functions are made of.
pub struct Phrases {
    /// Each class with its letter, the most registers that it gets, and a phrase to define one.
    pub classes: &'static [(char, &'static str, usize, &'static str)],
    /// The phrase that takes what registers hold on entry.
    pub arguments: &'static str,
    /// Phrases that only the start of a block can have.
    pub openings: &'static [&'static str],
    /// Phrases by topic. A function draws on a few topics, so that each gets to dominate some.
    pub topics: &'static [&'static [&'static str]],
    /// Ways to leave for other blocks. `@next` falls through, and `@any` goes to unnamed blocks.
    pub branches: &'static [&'static str],
    /// Ways to leave the function.
    pub returns: &'static [&'static str],
}

impl Phrases {
    /// A program whose kinds are the names of classes, and whose code is MIR.
    pub fn program(&'static self, mut rng: Rng) -> Program<&'static str, String> {
        let classes = self.classes.iter();
        let kinds =
            classes.flat_map(|&(_, class, most, _)| vec![class; rng.usize(3..=most)]).collect();
        let mut draw = Draw::new(rng, kinds);
        let topics = (0..draw.rng.u8(1..6)).map(|_| *draw.pick(self.topics)).collect();
        Writer { phrases: self, draw, topics, phrase_count: 0 }.program()
    }
}

struct Writer {
    phrases: &'static Phrases,
    draw: Draw<&'static str>,
    topics: Vec<&'static [&'static str]>,
    phrase_count: usize,
}

impl Vocabulary for Writer {
    type Kind = &'static str;
    type Code = String;

    const MOST_REGIONS: usize = 16;
    const MOST_ITEMS: usize = 11;
    const ENCLOSED_PERCENT: usize = 50;

    fn draw(&mut self) -> &mut Draw<Self::Kind> {
        &mut self.draw
    }

    fn opening(&mut self, is_entry: bool) -> Vec<String> {
        if !is_entry {
            let phrase =
                self.draw.rng.choice(self.phrases.openings).filter(|_| self.draw.one_in(5));
            return Vec::from_iter(phrase.map(|phrase| self.fill(phrase, None)));
        }
        let mut code = vec![self.fill(self.phrases.arguments, None)];
        for (vreg, class) in self.draw.kinds.clone().into_iter().enumerate() {
            let own = self.phrases.classes.iter().find(|it| it.1 == class);
            let def = own.filter(|_| !self.draw.one_in(5));
            code.extend(def.map(|(.., phrase)| format!("%{vreg}:{class} = {phrase}")));
        }
        code
    }

    fn item(&mut self) -> String {
        let topic = *self.draw.pick(&self.topics);
        let phrase = self.draw.pick(topic);
        self.fill(phrase, None)
    }

    fn ending(&mut self, exit: Exit) -> Option<String> {
        let (mark, to) = match exit {
            Exit::Return => {
                return self.draw.rng.choice(self.phrases.returns).map(|it| self.fill(it, None));
            }
            Exit::Next => ("next", None),
            Exit::Jump(to) => ("", Some(to)),
            Exit::Branch(to) => ("next", Some(to)),
            Exit::Dispatch => ("any", None),
        };
        let all = self.phrases.branches.iter().map(|it| it.split_once('@').unwrap_or((it, "")));
        let apt = all.filter(|it| it.1 == mark && it.0.contains("%bb.1") == to.is_some());
        let (phrase, _) = self.draw.rng.choice(Vec::from_iter(apt))?;
        Some(self.fill(phrase, to))
    }

    fn bodies(code: &String) -> usize {
        code.matches('*').count()
    }
}

impl Writer {
    /// `%bb.1` becomes the `target`.
    fn fill(&mut self, phrase: &str, target: Option<usize>) -> String {
        let (mut parts, mut vregs) = (phrase.split('%'), HashMap::new());
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            text += &match part.as_bytes() {
                [b'b', b'b', b'.', digit @ b'1'..=b'9', ..] => {
                    let to = target.filter(|_| *digit == b'1');
                    format!(
                        "%bb.{}{}",
                        to.unwrap_or_else(|| self.draw.another_target()),
                        &part[4..]
                    )
                }
                [letter, b'0'..=b'9', ..] if letter.is_ascii_alphabetic() => {
                    format!("%{}{}", self.vreg(&part[..2], &mut vregs), &part[2..])
                }
                _ => format!("%{part}"),
            };
        }
        self.phrase_count += 1;
        // Numbers with three digits or more are free for blocks and registers alike.
        text.replace(';', "\n").replace('#', &(self.phrase_count + 10).to_string())
    }

    fn vreg<'a>(&mut self, hole: &'a str, filled: &mut HashMap<&'a str, usize>) -> usize {
        let class = self.phrases.classes.iter().find(|it| hole.to_lowercase().starts_with(it.0));
        let class = class.expect("a class has this letter").1;
        let taken = filled.values().copied().filter(|_| hole.starts_with(char::is_uppercase));
        let taken = Vec::from_iter(taken);
        *filled.entry(hole).or_insert_with(|| self.draw.value(class, &taken))
    }
}
