//! Draws a program from a seed.

use fastrand::Rng;
use regalloc_core::ir::{BlockId, Flags, MaskId, Operand, RegOperand, Register, VReg};
use regalloc_core::tables::{OpcodeId, RegId, Role};

use super::{Inst, Item, Program, Region};
use crate::machine::{Machine, Operation, Shape};

struct Writer {
    machine: &'static Machine,
    rng: Rng,
    /// That of each virtual register.
    shapes: Vec<Shape>,
    /// A function draws on a few operations, so that each gets to dominate some.
    operations: Vec<&'static Operation>,
    region_count: usize,
    is_weighted: bool,
    next_number: i64,
}

pub(super) fn write(machine: &'static Machine, seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let kinds = machine.registers.shapes.iter().map(|it| it.0).filter(|shape| shape.offset == 0);
    let most = rng.usize(1..=8);
    let shapes = kinds
        .flat_map(|shape| vec![shape; rng.usize(1..=most.div_ceil(shape.lanes.into()) + 1)])
        .collect();
    let all = &machine.opcodes.operations;
    let operations = (0..rng.usize(2..12)).map(|_| &all[rng.usize(..all.len())]).collect();
    let (size, length) = (rng.usize(1..=12), rng.usize(1..10));
    let (region_count, is_weighted, returns_twice) =
        (rng.usize(1..=size), rng.bool(), rng.u8(..16) == 0);
    let mut writer =
        Writer { machine, rng, shapes, operations, region_count, is_weighted, next_number: 0 };
    let regions = (0..region_count).map(|number| writer.region(number, length)).collect();
    let vregs = writer.shapes.iter().map(|&shape| machine.registers.class_of(shape)).collect();
    Program { machine, vregs, returns_twice, regions }
}

impl Writer {
    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn pick<T>(&mut self, choices: &'static [T]) -> &'static T {
        &choices[self.rng.usize(..choices.len())]
    }

    fn region(&mut self, number: usize, length: usize) -> Region {
        let mut region = Region { is_splittable: true, ..Region::default() };
        if number == 0 {
            region
                .items
                .extend((0..self.shapes.len()).filter_map(|vreg| self.first_def(VReg::new(vreg))));
        }
        region.items.extend(self.items(length));
        let opcodes = &self.machine.opcodes;
        let mut successors = Vec::new();
        match self.rng.u8(..10) {
            kind if number + 1 == self.region_count || number > 0 && kind == 0 => {
                let operation = self.pick(&opcodes.returns);
                region.ending = self.instance(operation, None);
            }
            0 | 1 => {
                let operation = self.pick(&opcodes.dispatches);
                (region.ending, region.is_splittable) = (self.instance(operation, None), false);
                successors.extend((0..self.rng.u8(1..5)).map(|_| self.some_region()));
            }
            2 => successors.push(number + 1),
            3 => {
                successors.push(self.some_region());
                region.ending =
                    vec![(opcodes.jump, vec![Operand::Block(BlockId::new(successors[0]))])];
            }
            _ => {
                successors.extend([self.some_region(), number + 1]);
                let operation = self.pick(&opcodes.branches);
                region.ending = self.instance(operation, Some(successors[0]));
            }
        }
        successors.sort_unstable();
        successors.dedup();
        self.rng.shuffle(&mut successors);
        let weigh = |to| (to, self.is_weighted.then(|| *self.pick(&[0, 1, 10, 10, 100, 10_000])));
        Region { successors: successors.into_iter().map(weigh).collect(), ..region }
    }

    fn some_region(&mut self) -> usize {
        self.rng.usize(1..self.region_count)
    }

    /// Most registers start with a value: a constant, or the result of an operation.
    fn first_def(&mut self, vreg: VReg) -> Option<Item> {
        let (shape, opcodes) = (self.shapes[vreg], &self.machine.opcodes);
        let is_its_def = |it: &&Operation| it.may_update.len() == 1 && it.shapes[0] == shape;
        let operations: Vec<_> = opcodes.operations.iter().filter(is_its_def).collect();
        let operation = self.rng.choice(operations).filter(|_| !self.one_in(6));
        let mut code = match operation {
            Some(operation) => self.instance(operation, None),
            None => vec![self.constant(opcodes.constants.iter().find(|it| it.1 == shape)?)],
        };
        let (_, operands) = code.iter_mut().find(|inst| inst.0 != opcodes.copy)?;
        operands[0] = Operand::Reg(RegOperand::new(Register::Virtual(vreg), Flags::DEF));
        Some(Item::Code(code))
    }

    fn items(&mut self, most: usize) -> Vec<Item> {
        (0..self.rng.usize(..=most)).map(|_| self.item(most)).collect()
    }

    fn item(&mut self, most: usize) -> Item {
        let (opcodes, spare) = (&self.machine.opcodes, self.machine.registers.spare);
        let inst = match (self.rng.u8(..24), spare) {
            (0 | 1, _) if opcodes.threads.is_some() => {
                return Item::Branch(self.items(most * 2 / 3));
            }
            (2, _) if opcodes.threads.is_some() => return Item::Loop(self.items(most * 2 / 3)),
            (3 | 4, _) => {
                let constant = self.pick(&opcodes.constants);
                self.constant(constant)
            }
            (5 | 6, _) => {
                let &(opcode, shape) = self.pick(&opcodes.derivations);
                (opcode, vec![self.def(shape, true), self.read(shape), self.number()])
            }
            (7, _) => {
                let shape = self.shapes[self.rng.usize(..self.shapes.len())];
                (opcodes.undefine, vec![self.def(shape, true)])
            }
            (8..=12, _) => self.copy(),
            (13, Some(spare)) if self.rng.bool() => self.deliver(spare),
            (13, Some(spare)) => self.receive(spare),
            _ => {
                let operation = self.operations[self.rng.usize(..self.operations.len())];
                return Item::Code(self.instance(operation, None));
            }
        };
        Item::Code(vec![inst])
    }

    fn constant(&mut self, &(opcode, shape): &(OpcodeId, Shape)) -> Inst {
        (opcode, vec![self.def(shape, true), self.number()])
    }

    /// Within a bank, or between two but never out of a masked one.
    fn copy(&mut self) -> Inst {
        let registers = &self.machine.registers;
        let from = self.shapes[self.rng.usize(..self.shapes.len())];
        let is_alike = |to: &Shape| {
            (to.lanes, to.bytes, to.offset) == (from.lanes, from.bytes, 0)
                && (to.bank == from.bank || from.lanes == 1 && !registers.is_masked(from.bank))
        };
        let alike: Vec<_> = registers.shapes.iter().map(|it| it.0).filter(is_alike).collect();
        let to = self.rng.choice(alike).filter(|_| self.one_in(3)).unwrap_or(from);
        (self.machine.opcodes.copy, vec![self.def(to, true), self.read(from)])
    }

    fn deliver(&mut self, reg: RegId) -> Inst {
        let source = self.read(self.machine.registers.shape_of(reg));
        (self.machine.opcodes.copy, vec![Operand::physical(reg, Flags::DEF), source])
    }

    fn receive(&mut self, reg: RegId) -> Inst {
        let result = self.def(self.machine.registers.shape_of(reg), false);
        (self.machine.opcodes.copy, vec![result, Operand::physical(reg, Flags::empty())])
    }

    /// With the copies to and from its fixed registers.
    fn instance(&mut self, operation: &Operation, target: Option<usize>) -> Vec<Inst> {
        let (info, flags) =
            (&self.machine.target.opcodes[operation.opcode], self.machine.registers.flags);
        let mut operands: Vec<Operand> = Vec::new();
        for (position, &shape) in operation.shapes.iter().enumerate() {
            let next = match info.operands[position].role {
                Role::Use => match info.operands[position].tied_to.filter(|_| self.rng.bool()) {
                    Some(def) => in_place(&mut operands[usize::from(def)]),
                    None => self.read(shape),
                },
                _ => self.new_def(shape, operation.may_update[position], &operands),
            };
            operands.push(next);
        }
        operands.extend(target.map(|region| Operand::Block(BlockId::new(region))));
        operands.push(self.number());
        operands.extend(operation.mask.map(|mask| Operand::Mask(MaskId::new(mask))));

        let fixed = |regs: &'static [RegId]| regs.iter().copied().filter(move |&reg| reg != flags);
        let mut code: Vec<_> = fixed(info.implicit_uses).map(|reg| self.deliver(reg)).collect();
        code.push((operation.opcode, operands));
        let results: Vec<_> = fixed(info.implicit_defs).filter(|_| self.rng.bool()).collect();
        code.extend(results.into_iter().map(|reg| self.receive(reg)));
        code
    }

    fn number(&mut self) -> Operand {
        self.next_number += 1;
        Operand::Imm(self.next_number)
    }

    fn read(&mut self, shape: Shape) -> Operand {
        let flags = if self.one_in(30) { Flags::UNDEF } else { Flags::empty() };
        Operand::Reg(self.operand(shape, flags))
    }

    /// A def of a part gives up the rest sometimes, and always if it is not to update its lane.
    fn def(&mut self, shape: Shape, may_update: bool) -> Operand {
        let mut def = self.operand(shape, Flags::DEF);
        let is_half = shape.bytes < self.machine.registers.whole_shape(shape.bank).bytes;
        if def.sub.is_some() && (is_half && !may_update || self.one_in(4)) {
            def.flags |= Flags::UNDEF;
        }
        Operand::Reg(def)
    }

    /// One of another virtual register than the `earlier` defs, if need be a new one.
    fn new_def(&mut self, shape: Shape, may_update: bool, earlier: &[Operand]) -> Operand {
        let reg = |operand: &Operand| operand.as_reg().map(|it| it.reg);
        loop {
            let def = self.def(shape, may_update);
            if earlier.iter().all(|other| reg(other) != reg(&def)) {
                return def;
            }
            self.shapes.push(if shape.offset == 0 {
                shape
            } else {
                self.machine.registers.whole_shape(shape.bank)
            });
        }
    }

    /// A virtual register that has the shape, or a part of one.
    fn operand(&mut self, shape: Shape, flags: Flags) -> RegOperand {
        let parts: Vec<_> =
            self.machine.registers.parts.iter().filter(|part| part.2 == shape).collect();
        let part = self.rng.choice(parts).filter(|_| shape.offset > 0 || self.one_in(3));
        let whole = part.map_or(shape, |part| part.0);
        let vregs: Vec<_> =
            (0..self.shapes.len()).filter(|&vreg| self.shapes[vreg] == whole).collect();
        let vreg = VReg::new(vregs[self.rng.usize(..vregs.len())]);
        let mut operand = RegOperand::new(Register::Virtual(vreg), flags);
        operand.sub = part.map(|part| part.1);
        operand
    }
}

/// Makes a def keep the rest of its register, and returns the use of what it overwrites.
fn in_place(def: &mut Operand) -> Operand {
    let Operand::Reg(def) = def else { unreachable!("a def is a register") };
    def.flags.remove(Flags::UNDEF);
    let mut used = *def;
    used.flags = Flags::empty();
    Operand::Reg(used)
}
