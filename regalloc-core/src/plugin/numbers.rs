//! LLVM's numbers and the description's, matched by name once for each pipeline.

use std::cell::Cell;

use crate::prelude::FxHashMap;
use crate::tables::{ClassId, OpcodeId, RegId, SubRegId, Target};

use crate::bridge;
use regalloc_shim::{Mask, NONE, Names};

pub struct Numbers {
    pub target: &'static Target,
    /// Set when a register, a class or an index is asked for that the target lacks.
    pub has_missed: Cell<bool>,
    pub opcodes: Matching,
    pub regs: Matching,
    pub classes: Matching,
    pub sub_regs: Matching,
    /// For each unit that may be allocated, the register that is all of it.
    whole_units: Vec<RegId>,
}

/// One kind of thing.
pub struct Matching {
    /// What messages call it.
    kind: &'static str,
    ours: Vec<u32>,
    theirs: Vec<u32>,
}

impl Matching {
    /// MIR, and so the description, spells all but opcodes and sub-register indices in lower case.
    fn new(kind: &'static str, ours: impl Iterator<Item = &'static str>, theirs: &str) -> Self {
        let positions: FxHashMap<_, _> = ours.map(str::as_bytes).zip(0..).collect();
        let mut matching = Self { kind, ours: Vec::new(), theirs: vec![NONE; positions.len()] };
        let mut spelling = Vec::new();
        for (number, name) in theirs.split_terminator('\n').enumerate() {
            name.as_bytes().clone_into(&mut spelling);
            if !matches!(kind, "opcode" | "sub-register index") {
                spelling.make_ascii_lowercase();
            }
            let position = positions.get(&spelling[..]).copied();
            matching.ours.push(position.unwrap_or(NONE));
            if let Some(position) = position {
                matching.theirs[position as usize] = number as u32;
            }
        }
        matching
    }

    #[inline]
    fn ours(&self, number: usize) -> Option<usize> {
        Some(self.ours[number]).filter(|&position| position != NONE).map(|it| it as usize)
    }

    /// LLVM's numbers and names that match none of ours.
    pub fn lacking<'n>(&self, names: &'n str) -> impl Iterator<Item = (usize, &'n str)> {
        names.lines().enumerate().filter(|&(number, _)| self.ours[number] == NONE)
    }

    #[cold]
    fn llvm_lacks(&self, name: &str) -> String {
        format!("LLVM has no {} `{name}`", self.kind)
    }
}

impl Numbers {
    pub fn new(target: &'static Target, names: &Names) -> Self {
        let is_whole_unit = |&reg: &RegId| {
            let (reg, bank) = (&target.regs[reg], &target.banks[target.regs[reg].bank]);
            reg.lanes == 1 && reg.bytes == bank.lane_bytes && bank.order.contains(&reg.unit)
        };
        let opcodes = target.opcodes.iter().map(|it| it.name);
        let classes = target.classes.iter().map(|it| it.name);
        let sub_regs = target.sub_regs.iter().map(|it| it.name);
        Self {
            target,
            has_missed: Cell::new(false),
            opcodes: Matching::new("opcode", opcodes, &names.opcodes),
            regs: Matching::new("register", target.regs.iter().map(|it| it.name), &names.regs),
            classes: Matching::new("register class", classes, &names.classes),
            sub_regs: Matching::new("sub-register index", sub_regs, &names.sub_regs),
            whole_units: (0..target.regs.len()).map(RegId::new).filter(is_whole_unit).collect(),
        }
    }

    #[inline]
    fn find(&self, matching: &Matching, names: &str, number: usize) -> Result<usize, String> {
        let lacks = || {
            self.has_missed.set(true);
            self.target.lacks(matching.kind, &name_at(names, number).to_lowercase())
        };
        matching.ours(number).ok_or_else(lacks)
    }

    #[inline]
    pub fn opcode(&self, number: u32) -> Option<OpcodeId> {
        self.opcodes.ours(number as usize).map(OpcodeId::new)
    }

    #[inline]
    pub fn reg(&self, names: &Names, number: usize) -> Result<RegId, String> {
        self.find(&self.regs, &names.regs, number).map(RegId::new)
    }

    pub fn described_reg(&self, number: usize) -> Option<RegId> {
        self.regs.ours(number).map(RegId::new)
    }

    #[inline]
    pub fn class(&self, names: &Names, number: usize) -> Result<ClassId, String> {
        self.find(&self.classes, &names.classes, number).map(ClassId::new)
    }

    #[inline]
    pub fn sub_reg(&self, names: &Names, number: usize) -> Result<SubRegId, String> {
        self.find(&self.sub_regs, &names.sub_regs, number).map(SubRegId::new)
    }

    #[inline]
    pub fn llvm_opcode(&self, opcode: OpcodeId) -> Result<u32, String> {
        match self.opcodes.theirs[opcode.index()] {
            NONE => Err(self.opcodes.llvm_lacks(self.target.opcodes[opcode].name)),
            number => Ok(number),
        }
    }

    #[inline]
    pub fn llvm_reg(&self, reg: RegId) -> Result<u32, String> {
        match self.regs.theirs[reg.index()] {
            NONE => Err(self.regs.llvm_lacks(self.target.regs[reg].name)),
            number => Ok(number),
        }
    }

    /// Those of `regs` whose LLVM number passes a test.
    fn select(
        &self,
        regs: impl Iterator<Item = RegId>,
        test: impl Fn(usize) -> bool,
    ) -> impl Iterator<Item = RegId> {
        regs.filter(move |reg| match self.regs.theirs[reg.index()] {
            NONE => false,
            number => test(number as usize),
        })
    }

    /// What LLVM's bits reserve of the registers that could be allocated.
    pub fn reserved(&self, bits: &[usize]) -> impl Iterator<Item = RegId> {
        let width = usize::BITS as usize;
        self.select(self.whole_units.iter().copied(), move |at| {
            bits[at / width] >> (at % width) & 1 != 0
        })
    }

    /// The description's mask of the same name, or else the registers that the bits preserve.
    pub fn mask(&self, mask: &Mask) -> (&'static str, Vec<RegId>) {
        let mut named = self.target.masks.iter();
        if let Some(named) = named.find(|it| it.name.eq_ignore_ascii_case(mask.name)) {
            return (named.name, named.preserved.to_vec());
        }
        let regs = (0..self.target.regs.len()).map(RegId::new);
        let lanes = regs.filter(|&reg| self.target.regs[reg].lanes == 1);
        let listed = self.select(lanes, |at| mask.bits[at / 32] >> (at % 32) & 1 != 0);
        ("", bridge::preserved_by(self.target, listed))
    }
}

/// One of the lines of [`Names`], for a message.
#[cold]
pub fn name_at(names: &str, number: usize) -> &str {
    names.split('\n').nth(number).unwrap_or_default()
}
