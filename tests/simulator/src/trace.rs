//! What the original showed and chose, and how the allocated code is held to it.
//!
//! An *event* is the execution of an instruction that allocation may neither drop, repeat nor
//! reorder: a memory access, a call, a return, a comparison, a branch or a change of exec.

use anyhow::{Result, bail};

use crate::code::Inst;
use crate::word::Word;

/// Why a run ends early.
pub enum Halt {
    OutOfFuel,
    /// The original's control depends on something undefined, so anything may follow.
    Undefined,
    /// The allocated code has come as far as the original did.
    EndOfTrace,
    Differs(String),
}

pub trait Trace<'a> {
    fn begin(&mut self, inst: &'a Inst<'a>) -> Result<(), Halt>;

    /// Shows a word to the world. `what` names it.
    fn show(&mut self, word: Word, what: impl FnOnce() -> String) -> Result<(), Halt>;

    /// Shows a word on which control depends.
    fn rely_on(&mut self, word: Word, what: &str) -> Result<(), Halt>;

    /// The original's proposal at this point.
    fn choose(&mut self, proposal: u32) -> Result<u32, Halt>;
}

#[derive(Default)]
pub struct Recorder<'a> {
    events: Vec<&'a Inst<'a>>,
    words: Vec<Word>,
    pub shown: usize,
    pub defined: usize,
}

impl<'a> Trace<'a> for Recorder<'a> {
    fn begin(&mut self, inst: &'a Inst<'a>) -> Result<(), Halt> {
        self.events.push(inst);
        Ok(())
    }

    fn show(&mut self, word: Word, _: impl FnOnce() -> String) -> Result<(), Halt> {
        self.words.push(word);
        self.shown += 1;
        self.defined += usize::from(word.known.count_ones() >= 16);
        Ok(())
    }

    fn rely_on(&mut self, word: Word, _: &str) -> Result<(), Halt> {
        self.words.push(word);
        if word.is_known() { Ok(()) } else { Err(Halt::Undefined) }
    }

    fn choose(&mut self, proposal: u32) -> Result<u32, Halt> {
        self.words.push(Word::new(proposal));
        Ok(proposal)
    }
}

pub struct Replayer<'a> {
    /// What is still to come.
    events: &'a [&'a Inst<'a>],
    words: &'a [Word],
    /// The current event's instruction in the original and in the allocated code.
    current: Option<[&'a Inst<'a>; 2]>,
}

impl<'a> Replayer<'a> {
    pub fn new(recorded: &'a Recorder<'a>) -> Self {
        Self { events: &recorded.events, words: &recorded.words, current: None }
    }

    /// Fails unless the run that came to `end` did all that the original did.
    pub fn verdict(&self, end: Result<(), Halt>) -> Result<()> {
        if let (Err(Halt::Differs(how)), Some([original, allocated])) = (end, self.current) {
            bail!(
                "{how}\n  original, line {}: {}\n  allocated, line {}: {}",
                original.line,
                original.text,
                allocated.line,
                allocated.text
            );
        }
        if let Some(missing) = self.events.first() {
            bail!("it never comes to line {} of the original: {}", missing.line, missing.text);
        }
        Ok(())
    }

    fn next_word(&mut self) -> Result<Word, Halt> {
        match self.words.split_off_first() {
            Some(&word) => Ok(word),
            None => Err(Halt::EndOfTrace),
        }
    }
}

impl<'a> Trace<'a> for Replayer<'a> {
    fn begin(&mut self, inst: &'a Inst<'a>) -> Result<(), Halt> {
        let &original = self.events.split_off_first().ok_or(Halt::EndOfTrace)?;
        self.current = Some([original, inst]);
        let widths = |inst: &'a Inst| inst.inputs.iter().map(|input| input.lanes());
        if original.opcode != inst.opcode || !widths(original).eq(widths(inst)) {
            return Err(Halt::Differs("another instruction runs".into()));
        }
        Ok(())
    }

    fn show(&mut self, word: Word, what: impl FnOnce() -> String) -> Result<(), Halt> {
        let wanted = self.next_word()?;
        if (word.bits ^ wanted.bits) & wanted.known == 0 {
            return Ok(());
        }
        Err(Halt::Differs(format!("{} is {:#x} and not {:#x}", what(), word.bits, wanted.bits)))
    }

    fn rely_on(&mut self, word: Word, what: &str) -> Result<(), Halt> {
        self.show(word, || what.into())
    }

    fn choose(&mut self, _: u32) -> Result<u32, Halt> {
        Ok(self.next_word()?.bits)
    }
}
