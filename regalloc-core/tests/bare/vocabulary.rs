//! Random machines, and random instructions that can be allocated on them.

use fastrand::Rng;
use regalloc_core::bare::{BankId, Constraint, Location, Operand, Reg, RegSet, Subset, VReg};
use regalloc_random::{Draw, Exit, Flow, Region, Vocabulary};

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

pub fn program(registers: &Registers, random: &mut Rng) -> Program {
    let firsts = (0..registers.banks.len()).map(BankId::new).collect();
    let drawn = Writer { registers, draw: Draw::new(random.fork(), firsts) }.program();
    let blocks = drawn.regions.into_iter().map(|region| block(region, random)).collect();
    let tracked = (0..drawn.kinds.len()).filter(|_| random.u8(..8) == 0).map(VReg::new).collect();
    let is_hurried = random.u8(..3) == 0;
    let mut program =
        Program { vregs: drawn.kinds, blocks, tracked, is_hurried, reserved_bytes: 0 };
    if random.u8(..3) == 0 {
        add_entry(&mut program, random);
    }
    program
}

/// One where every virtual register is at home, and that leads to any block.
fn add_entry(program: &mut Program, random: &mut Rng) {
    let (to, count) = (random.usize(..program.blocks.len()), program.vregs.len());
    let args = program.blocks[to].params.clone();
    let found =
        (0..count).map(|it| Operand::write(VReg::new(it), Constraint::Home(64 * it as u16)));
    program.reserved_bytes = 64 * count as u16;
    program.block(&[]).is_entry = true;
    program.inst(&Vec::from_iter(found));
    if random.bool() {
        program.inst(&[]);
    }
    program.edge(to, &args);
}

/// Edges with a weight and without may leave one block.
fn block(region: Region<Inst>, random: &mut Rng) -> Block {
    let vregs = |values: Vec<usize>| values.into_iter().map(VReg::new).collect();
    let edges = region.edges.into_iter().map(|it| Edge {
        to: it.to,
        args: vregs(it.args),
        weight: it.weight.filter(|_| random.u8(..4) > 0),
    });
    let insts = region.items.into_iter().map(|it| it.0).chain(region.ending.map(|it| it.1));
    let (params, is_cold) = (vregs(region.params), region.is_cold);
    Block { params, insts: insts.collect(), edges: edges.collect(), is_cold, is_entry: false }
}

struct Writer<'a> {
    registers: &'a Registers,
    draw: Draw<BankId>,
}

impl Vocabulary for Writer<'_> {
    type Kind = BankId;
    type Code = Inst;

    const FLOW: Flow = Flow::ParametersAndAnyEdges;
    const MOST_REGIONS: usize = 16;
    const MOST_ITEMS: usize = 16;

    fn draw(&mut self) -> &mut Draw<BankId> {
        &mut self.draw
    }

    fn opening(&mut self, is_entry: bool) -> Vec<Inst> {
        (0..self.draw.kinds.len()).filter(|_| is_entry).map(VReg::new).map(constant).collect()
    }

    fn item(&mut self) -> Inst {
        loop {
            let inst = self.inst();
            if self.can_place(&inst, &mut Vec::new()) {
                let defs = inst.operands.iter().filter(|it| it.is_def);
                defs.for_each(|def| self.draw.define(def.vreg.index()));
                return inst;
            }
        }
    }

    /// Any instruction can end a block, with any number of edges.
    fn ending(&mut self, exit: Exit) -> Option<Inst> {
        while exit != Exit::Return && self.draw.one_in(5) {
            self.draw.another_target();
        }
        Some(if self.draw.rng.bool() { self.item() } else { Inst::default() })
    }
}

impl Writer<'_> {
    fn new_vreg(&mut self) -> VReg {
        let bank = self.draw.rng.usize(..self.registers.banks.len());
        VReg::new(self.draw.declare(BankId::new(bank)))
    }

    fn inst(&mut self) -> Inst {
        let mut inst = match self.draw.rng.u8(..8) {
            0 => return constant(self.new_vreg()),
            1 => {
                let banks =
                    self.registers.banks.iter().map(|it| some_of(&it.1, &mut self.draw.rng));
                Inst { clobbers: banks.fold(RegSet::EMPTY, |all, it| all | it), ..Inst::default() }
            }
            _ => Inst::default(),
        };
        for _ in 0..self.draw.rng.usize(..6) {
            let (is_def, old) = (self.draw.rng.u8(..5) < 2, VReg::new(self.draw.any_value()));
            let is_written = inst.operands.iter().any(|it| it.is_def && it.vreg == old);
            let is_new = is_def && (is_written || self.draw.rng.u8(..5) > 0);
            let vreg = if is_new { self.new_vreg() } else { old };
            let mut operand = Operand::read(vreg, self.constraint(vreg));
            (operand.is_def, operand.is_exclusive) = (is_def, self.draw.one_in(8));
            inst.operands.push(operand);
        }
        for def in 0..inst.operands.len() {
            let read = self.draw.rng.usize(..inst.operands.len());
            if inst.operands[def].is_def && !inst.operands[read].is_def && self.draw.rng.bool() {
                inst.operands[def].constraint = Constraint::Reuse(read as u16);
            }
        }
        if self.draw.one_in(4) {
            self.locate(&mut inst);
        }
        inst
    }

    fn locate(&mut self, inst: &mut Inst) {
        for _ in 0..self.draw.rng.usize(..10) {
            let vreg = VReg::new(self.draw.any_value());
            let is_written = inst.roots.contains(&vreg)
                || inst.operands.iter().any(|it| it.is_def && it.vreg == vreg);
            if !is_written && self.draw.one_in(3) {
                inst.roots.push(vreg)
            } else {
                inst.located.push(vreg)
            }
        }
    }

    fn constraint(&mut self, vreg: VReg) -> Constraint {
        let bank = self.draw.kinds[vreg];
        match self.draw.rng.u8(..12) {
            0 | 1 => Constraint::Fixed(*self.draw.pick(&self.registers.banks[bank].1)),
            2 => Constraint::Within(Subset::new(bank.index())),
            3 | 4 => Constraint::Anywhere,
            5 => Constraint::Stack,
            _ => Constraint::Register,
        }
    }

    /// By trying every placement in which only fixed uses share a register with each other.
    fn can_place(&self, inst: &Inst, at: &mut Vec<Location>) -> bool {
        let Some(own) = inst.operands.get(at.len()) else { return true };
        let regs = &self.registers.banks[self.draw.kinds[own.vreg]].1;
        let stack = Location::Stack(64 * at.len() as u32);
        regs.iter().copied().map(Location::Reg).chain([stack]).any(|place| {
            let is_fixed = |it: &Operand| matches!(it.constraint, Constraint::Fixed(_));
            let is_shared = inst.operands.iter().zip(&*at).any(|(other, &theirs)| {
                let is_repeat = is_fixed(own) && is_fixed(other) && own.vreg == other.vreg;
                theirs == place && !(own.is_def || other.is_def || is_repeat)
            });
            at.push(place);
            let is_allowed = self.registers.allow(&self.draw.kinds, inst, at, at.len() - 1);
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
