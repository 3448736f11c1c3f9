//! What the shim asks, and what it is told. Fields are read and written in the order in which they
//! are declared, here and in the C++.

#![allow(missing_docs, reason = "only what a name leaves open is said")]

use crate::message::{Message, Reader};
use crate::records::*;

pub enum Request<'a> {
    /// LLVM builds a pipeline for this triple, and its command line gives us these options. The
    /// answer is a [`Plan`].
    Open(&'a str, Vec<(&'a str, &'a [u8])>),
    /// It comes ahead of a pipeline's first function. The answer is empty.
    Names(Names),
    /// It comes once an outcome [wants it](Outcome::wants_registers). The answer is empty.
    Registers(Registers<'a>),
    /// The answer is an [`Outcome`].
    Allocate(Box<Function<'a>>),
}

impl<'a> Request<'a> {
    pub fn read(words: &'a [u64]) -> Self {
        let from = &mut Reader(words);
        match from.one::<u8>() {
            0 => Self::Open(from.text(), from.list(|from| (from.text(), from.array()))),
            1 => Self::Names(Names::read(from)),
            2 => Self::Registers(Registers::read(from)),
            _ => Self::Allocate(Box::new(Function::read(from))),
        }
    }
}

/// A name and its value.
pub type Pair<'a> = (&'a str, &'a str);

/// A place in LLVM's pipeline: before or after one of the runs of a pass, counted from 0.
#[derive(Default)]
pub struct Boundary<'a> {
    pub pass: &'a str,
    pub instance: u32,
    pub is_after: bool,
}

/// How the shim is to set up one pipeline.
#[derive(Default)]
pub struct Plan<'a> {
    /// Why nothing can be compiled, or empty.
    pub error: &'a str,
    /// Why we cannot allocate for this triple, or empty.
    pub lacking: &'a str,
    /// The functions that we allocate skip the passes in between.
    pub cut: Boundary<'a>,
    pub resume: Boundary<'a>,
    /// A function that takes two rounds goes through the passes between these. Both name no pass if
    /// none does.
    pub interval: [Boundary<'a>; 2],
    /// The options of LLVM to set.
    pub flags: Vec<Pair<'a>>,
    /// The folder for the MIR of functions that fail, or empty.
    pub save_in: &'a [u8],
    /// What an object records of its allocator.
    pub version: &'a str,
    pub falls_back: bool,
    /// We allocate even without optimisation, and the user cannot ask to fall back.
    pub insists: bool,
    pub reports: bool,
    /// Whether [`Facts::target_info`] and its fields are worth the trouble.
    pub wants_target_info: bool,
    /// Likewise for [`Function::texts`].
    pub wants_texts: bool,
}

impl Plan<'_> {
    pub fn write(&self, to: &mut Message) {
        to.text(self.error);
        to.text(self.lacking);
        for boundary in [&self.cut, &self.resume].into_iter().chain(&self.interval) {
            to.text(boundary.pass);
            to.one(boundary.instance);
            to.one(boundary.is_after);
        }
        to.list(&self.flags, |to, &(name, value)| {
            [name, value].into_iter().for_each(|it| to.text(it))
        });
        to.array(self.save_in);
        to.text(self.version);
        let Self { falls_back, insists, reports, wants_target_info, wants_texts, .. } = *self;
        for switch in [falls_back, insists, reports, wants_target_info, wants_texts] {
            to.one(switch);
        }
    }
}

/// LLVM's names, a line for each of its numbers.
#[derive(Default)]
pub struct Names {
    pub opcodes: String,
    pub regs: String,
    pub classes: String,
    pub sub_regs: String,
    pub features: String,
}

impl Names {
    fn read(from: &mut Reader) -> Self {
        let [opcodes, regs, classes, sub_regs, features] = [(); 5].map(|()| from.text().to_owned());
        Self { opcodes, regs, classes, sub_regs, features }
    }
}

/// LLVM's registers.
pub struct Registers<'a> {
    /// The members of each class, and the bytes that it spills.
    pub classes: Vec<(&'a [u16], u32)>,
    pub parts: &'a [Part],
}

impl<'a> Registers<'a> {
    fn read(from: &mut Reader<'a>) -> Self {
        Self { classes: from.list(|from| (from.array(), from.one())), parts: from.array() }
    }
}

/// How a person would name the parts of a function.
pub struct Texts<'a> {
    /// Its name in the source language.
    pub name: &'a str,
    pub symbols: Vec<&'a str>,
    /// For each instruction.
    pub sources: Vec<Source<'a>>,
}

/// What debug information says of an instruction. What it does not say is empty, or 0.
pub struct Source<'a> {
    pub file: &'a str,
    pub line: u32,
    /// The variable that a debug instruction says its register is.
    pub variable: &'a str,
}

impl<'a> Texts<'a> {
    fn read(from: &mut Reader<'a>) -> Self {
        let source = |from: &mut Reader<'a>| Source {
            file: from.text(),
            line: from.one(),
            variable: from.text(),
        };
        Self { name: from.text(), symbols: from.list(Reader::text), sources: from.list(source) }
    }
}

pub struct Mask<'a> {
    /// Empty unless it is one of the target's named masks.
    pub name: &'a str,
    /// A bit for each register that it lists.
    pub bits: &'a [u32],
}

#[derive(Default)]
pub struct Facts<'a> {
    pub triple: &'a str,
    /// Words among which is its calling convention.
    pub keywords: &'a str,
    /// The YAML of what MIR has under `machineFunctionInfo`.
    pub target_info: &'a str,
    pub attributes: Vec<Pair<'a>>,
    /// The values of its MIR header, by their dotted paths.
    pub fields: Vec<Pair<'a>>,
    /// A bit for each feature that is on, whether the processor or another feature brings it.
    pub features: &'a [u64],
    /// A bit for each register that LLVM reserves.
    pub reserved: &'a [usize],
    pub callee_saved: &'a [u16],
    pub stack_align: u32,
    pub returns_twice: bool,
    pub has_tail_call: bool,
}

impl<'a> Facts<'a> {
    /// Every value at a dotted path of the header.
    pub fn values_at(&self, path: &str) -> impl Iterator<Item = &'a str> {
        self.fields.iter().filter(move |field| field.0 == path).map(|field| field.1)
    }

    fn read(from: &mut Reader<'a>) -> Self {
        Self {
            triple: from.text(),
            keywords: from.text(),
            target_info: from.text(),
            attributes: from.list(|from| (from.text(), from.text())),
            fields: from.list(|from| (from.text(), from.text())),
            features: from.array(),
            reserved: from.array(),
            callee_saved: from.array(),
            stack_align: from.one(),
            returns_twice: from.one(),
            has_tail_call: from.one(),
        }
    }
}

#[derive(Default)]
pub struct Function<'a> {
    pub name: &'a [u8],
    pub blocks: &'a [Block],
    pub insts: &'a [Inst],
    pub operands: &'a [Operand],
    pub memory: &'a [Memory],
    pub edges: &'a [Edge],
    pub live_ins: &'a [u32],
    pub vregs: &'a [VirtualReg],
    pub symbols: &'a [Symbol],
    pub masks: Vec<Mask<'a>>,
    pub jump_tables: &'a [Span],
    pub jump_table_entries: &'a [u32],
    /// In the order of their instructions.
    pub variables: &'a [Variable],
    pub facts: Facts<'a>,
    /// It has had its first round.
    pub is_half_done: bool,
    pub texts: Option<Texts<'a>>,
}

impl<'a> Function<'a> {
    fn read(from: &mut Reader<'a>) -> Self {
        Self {
            name: from.array(),
            blocks: from.array(),
            insts: from.array(),
            operands: from.array(),
            memory: from.array(),
            edges: from.array(),
            live_ins: from.array(),
            vregs: from.array(),
            symbols: from.array(),
            masks: from.list(|from| Mask { name: from.text(), bits: from.array() }),
            jump_tables: from.array(),
            jump_table_entries: from.array(),
            variables: from.array(),
            facts: Facts::read(from),
            is_half_done: from.one(),
            texts: from.one::<bool>().then(|| Texts::read(from)),
        }
    }
}

pub struct Slot {
    /// As MIR spells it, or empty.
    pub stack_id: &'static str,
    pub bytes: u32,
    pub alignment: u32,
}

/// What became of a function.
#[derive(Default)]
pub struct Outcome {
    /// Why it cannot be allocated, or empty.
    pub error: String,
    /// The instruction that the error is about.
    pub culprit: Option<u32>,
    /// The error is the allocator's own.
    pub is_fault: bool,
    /// The error is that the culprit's operands do not all get registers.
    pub is_crowded: bool,
    /// Nothing has become of it yet: the shim is to send the [`Registers`], and then ask again.
    pub wants_registers: bool,
    /// This was its first round, which leaves virtual registers.
    pub is_half_done: bool,
    /// In layout order.
    pub blocks: Vec<EditedBlock>,
    pub edits: Vec<Edit>,
    pub operands: Vec<Operand>,
    pub edges: Vec<Edge>,
    pub live_ins: Vec<u32>,
    /// The instructions that are gone, but for their repeats.
    pub dropped: Vec<u32>,
    pub slots: Vec<Slot>,
    pub redirections: Vec<Redirection>,
    /// What LLVM must read in place of [`Facts::target_info`], or empty.
    pub target_info: String,
}

impl Outcome {
    pub fn write(&self, to: &mut Message) {
        to.text(&self.error);
        to.one(self.culprit.unwrap_or(NONE));
        to.one(self.is_fault);
        to.one(self.is_crowded);
        to.one(self.wants_registers);
        to.one(self.is_half_done);
        to.array(&self.blocks);
        to.array(&self.edits);
        to.array(&self.operands);
        to.array(&self.edges);
        to.array(&self.live_ins);
        to.array(&self.dropped);
        to.list(&self.slots, |to, slot| {
            to.text(slot.stack_id);
            to.one(slot.bytes);
            to.one(slot.alignment);
        });
        to.array(&self.redirections);
        to.text(&self.target_info);
    }
}
