//! Random machines, and random functions that can be allocated on them.

use fastrand::Rng;
use regalloc_core::bare::{BankId, Constraint, Location, Operand, Reg, RegSet, Subset, VReg};

use crate::model::{Block, Edge, Inst, Program, Registers};

pub fn registers(random: &mut Rng) -> Registers {
    let mut numbers: Vec<Reg> = (0..=u8::MAX).map(Reg).collect();
    random.shuffle(&mut numbers);
    let mut registers = Registers::default();
    for _ in 0..random.usize(1..=2) {
        let regs = numbers.split_off(numbers.len() - random.usize(2..=7));
        registers.subsets.push(regs[..random.usize(1..regs.len())].iter().copied().collect());
        registers.callee_saved = registers.callee_saved | some_of(&regs, random);
        registers.banks.push((1 << random.u8(0..=6), regs));
    }
    registers
}

fn some_of(regs: &[Reg], random: &mut Rng) -> RegSet {
    regs.iter().copied().filter(|_| random.bool()).collect()
}

/// The blocks form a tree that every edge respects, so a block may read what its ancestors wrote.
/// Loops may have several entries, and some blocks cannot be reached.
pub fn program(registers: &Registers, random: &mut Rng) -> Program {
    let mut generator = Generator { registers, random, program: Program::default() };
    let count = generator.random.usize(1..10);
    let parents: Vec<usize> = (0..count).map(|it| generator.random.usize(..it.max(1))).collect();
    let mut known: Vec<Vec<VReg>> = Vec::new();
    for &parent in &parents {
        known.push(generator.block(known.get(parent).cloned()));
    }
    for (from, known) in known.iter().enumerate() {
        let ancestors = std::iter::successors(Some(from), |&it| (it > 0).then(|| parents[it]));
        for (to, &parent) in parents.iter().enumerate() {
            let edges = match generator.random.u8(..20) {
                0 => 2,
                1..5 => 1,
                chance => usize::from(parent == from && to > 0 && chance < 19),
            };
            if ancestors.clone().any(|it| it == parent) {
                (0..edges).for_each(|_| generator.edge(from, to, known));
            }
        }
    }
    generator.program
}

struct Generator<'a> {
    registers: &'a Registers,
    random: &'a mut Rng,
    program: Program,
}

impl Generator<'_> {
    /// Returns what is known at its end. The entry knows nothing, and has no parameters.
    fn block(&mut self, known: Option<Vec<VReg>>) -> Vec<VReg> {
        let mut block = Block { is_cold: self.random.u8(..6) == 0, ..Block::default() };
        let mut known = known.inspect(|_| block.params = self.params()).unwrap_or_else(|| {
            let banks = (0..self.registers.banks.len()).map(BankId::new);
            let firsts: Vec<VReg> = banks.map(|bank| self.vreg(bank)).collect();
            block.insts.extend(firsts.iter().map(|&vreg| constant(vreg)));
            firsts
        });
        known.extend(&block.params);
        for _ in 0..self.random.usize(1..10) {
            let inst = loop {
                let inst = self.inst(&known);
                if self.can_place(&inst, &mut Vec::new()) {
                    break inst;
                }
            };
            known.extend(inst.operands.iter().filter(|it| it.is_def).map(|it| it.vreg));
            block.insts.push(inst);
        }
        if self.random.bool() {
            block.insts.push(Inst::default());
        }
        self.program.blocks.push(block);
        known
    }

    fn params(&mut self) -> Vec<VReg> {
        (0..self.random.usize(..5)).map(|_| self.any_vreg()).collect()
    }

    fn edge(&mut self, from: usize, to: usize, known: &[VReg]) {
        let vregs = &self.program.vregs;
        let arg = |param: &VReg| {
            let alike: Vec<_> = known.iter().filter(|&&it| vregs[it] == vregs[*param]).collect();
            *self.random.choice(alike).unwrap()
        };
        let args = self.program.blocks[to].params.iter().map(arg).collect();
        let weight = self.random.bool().then(|| self.random.u32(..100));
        self.program.blocks[from].edges.push(Edge { to, args, weight });
    }

    fn vreg(&mut self, bank: BankId) -> VReg {
        self.program.vregs.push(bank);
        VReg::new(self.program.vregs.len() - 1)
    }

    fn any_vreg(&mut self) -> VReg {
        let bank = self.random.usize(..self.registers.banks.len());
        self.vreg(BankId::new(bank))
    }

    fn inst(&mut self, known: &[VReg]) -> Inst {
        let mut inst = match self.random.u8(..8) {
            0 => return constant(self.any_vreg()),
            1 => {
                let banks = self.registers.banks.iter().map(|(_, regs)| some_of(regs, self.random));
                Inst { clobbers: banks.fold(RegSet::EMPTY, |all, it| all | it), ..Inst::default() }
            }
            _ => Inst::default(),
        };
        for _ in 0..self.random.usize(..6) {
            let (is_def, old) = (self.random.u8(..5) < 2, *self.random.choice(known).unwrap());
            let is_written = inst.operands.iter().any(|it| it.is_def && it.vreg == old);
            let is_new = is_def && (is_written || self.random.u8(..5) > 0);
            let vreg = if is_new { self.any_vreg() } else { old };
            let mut operand = Operand::read(vreg, self.constraint(vreg));
            (operand.is_def, operand.is_exclusive) = (is_def, self.random.u8(..8) == 0);
            inst.operands.push(operand);
        }
        for def in 0..inst.operands.len() {
            let read = self.random.usize(..inst.operands.len());
            if inst.operands[def].is_def && !inst.operands[read].is_def && self.random.bool() {
                inst.operands[def].constraint = Constraint::Reuse(read as u16);
            }
        }
        inst
    }

    fn constraint(&mut self, vreg: VReg) -> Constraint {
        let bank = self.program.vregs[vreg];
        match self.random.u8(..12) {
            0 | 1 => Constraint::Fixed(*self.random.choice(&self.registers.banks[bank].1).unwrap()),
            2 => Constraint::Within(Subset::new(bank.index())),
            3 | 4 => Constraint::Anywhere,
            5 => Constraint::Stack,
            _ => Constraint::Register,
        }
    }

    /// By trying every placement in which only fixed uses share a register with each other.
    fn can_place(&self, inst: &Inst, at: &mut Vec<Location>) -> bool {
        let Some(own) = inst.operands.get(at.len()) else { return true };
        let regs = &self.registers.banks[self.program.vregs[own.vreg]].1;
        let stack = Location::Stack(64 * at.len() as u32);
        regs.iter().copied().map(Location::Reg).chain([stack]).any(|place| {
            let is_fixed = |it: &Operand| matches!(it.constraint, Constraint::Fixed(_));
            let is_shared = inst.operands.iter().zip(&*at).any(|(other, &theirs)| {
                let is_repeat = is_fixed(own) && is_fixed(other) && own.vreg == other.vreg;
                theirs == place && !(own.is_def || other.is_def || is_repeat)
            });
            at.push(place);
            let is_allowed = self.registers.allow(&self.program, inst, at, at.len() - 1);
            let found = !is_shared && is_allowed && self.can_place(inst, at);
            at.pop();
            found
        })
    }
}

pub fn constant(vreg: VReg) -> Inst {
    let operands = vec![Operand::write(vreg, Constraint::Register)];
    Inst { operands, constant: true, ..Inst::default() }
}
