//! The instructions of a random target, for the generator to draw on.

use fastrand::Rng;
use regalloc_core::ir::{BlockId, Flags, MaskId, Operand, RegOperand, Register, VReg};
use regalloc_core::tables::{OpcodeId, RegId, Role};
use regalloc_random::{Draw, Exit, Vocabulary};

use super::{Machine, Operation, Shape};

pub type Program = regalloc_random::Program<Shape, Code>;

/// An instruction. Its block operands name regions.
type Inst = (OpcodeId, Vec<Operand>);

#[derive(Clone)]
pub enum Code {
    Insts(Vec<Inst>),
    /// Some threads run its body.
    Branch,
    /// Each thread leaves this loop when it likes.
    Loop,
}

struct Writer {
    machine: &'static Machine,
    draw: Draw<Shape>,
    /// A function draws on a few operations, so that each gets to dominate some.
    operations: Vec<&'static Operation>,
    next_number: i64,
}

impl Machine {
    pub fn program(&'static self, seed: u64) -> Program {
        let mut rng = Rng::with_seed(seed);
        let kinds = self.registers.shapes.iter().map(|it| it.0).filter(|shape| shape.offset == 0);
        let most = rng.usize(1..=8);
        let shapes = kinds
            .flat_map(|shape| vec![shape; rng.usize(1..=most.div_ceil(shape.lanes.into()) + 1)])
            .collect();
        let (mut draw, all) = (Draw::new(rng, shapes), &self.opcodes.operations);
        let operations = (0..draw.rng.usize(2..12)).map(|_| draw.pick(all)).collect();
        Writer { machine: self, draw, operations, next_number: 0 }.program()
    }
}

impl Vocabulary for Writer {
    type Kind = Shape;
    type Code = Code;

    fn draw(&mut self) -> &mut Draw<Shape> {
        &mut self.draw
    }

    fn opening(&mut self, is_entry: bool) -> Vec<Code> {
        let count = if is_entry { self.draw.kinds.len() } else { 0 };
        (0..count).filter_map(|vreg| self.first_def(VReg::new(vreg))).collect()
    }

    fn item(&mut self) -> Code {
        let (opcodes, spare) = (&self.machine.opcodes, self.machine.registers.spare);
        let inst = match (self.draw.rng.u8(..24), spare) {
            (0 | 1, _) if opcodes.threads.is_some() => return Code::Branch,
            (2, _) if opcodes.threads.is_some() => return Code::Loop,
            (3 | 4, _) => {
                let constant = self.draw.pick(&opcodes.constants);
                self.constant(constant)
            }
            (5 | 6, _) => {
                let &(opcode, shape) = self.draw.pick(&opcodes.derivations);
                (opcode, vec![self.def(shape, true), self.read(shape), self.number()])
            }
            (7, _) => {
                let shape = self.any_shape();
                (opcodes.undefine, vec![self.def(shape, true)])
            }
            (8..=12, _) => self.copy(),
            (13, Some(spare)) if self.draw.rng.bool() => self.deliver(spare),
            (13, Some(spare)) => self.receive(spare),
            _ => {
                let operation = *self.draw.pick(&self.operations);
                return Code::Insts(self.instance(operation, None));
            }
        };
        Code::Insts(vec![inst])
    }

    fn ending(&mut self, exit: Exit) -> Option<Code> {
        let opcodes = &self.machine.opcodes;
        let (operations, target) = match exit {
            Exit::Return => (&opcodes.returns, None),
            Exit::Dispatch => (&opcodes.dispatches, None),
            Exit::Branch(to) => (&opcodes.branches, Some(to)),
            Exit::Next => return Some(Code::Insts(Vec::new())),
            Exit::Jump(to) => {
                return Some(Code::Insts(vec![(
                    opcodes.jump,
                    vec![Operand::Block(BlockId::new(to))],
                )]));
            }
        };
        let operation = self.draw.pick(operations);
        Some(Code::Insts(self.instance(operation, target)))
    }

    fn bodies(code: &Code) -> usize {
        usize::from(!matches!(code, Code::Insts(_)))
    }
}

impl Writer {
    /// Most registers start with a value: a constant, or the result of an operation.
    fn first_def(&mut self, vreg: VReg) -> Option<Code> {
        let (shape, opcodes) = (self.draw.kinds[vreg], &self.machine.opcodes);
        let is_its_def = |it: &&Operation| it.may_update.len() == 1 && it.shapes[0] == shape;
        let operations: Vec<_> = opcodes.operations.iter().filter(is_its_def).collect();
        let operation = self.draw.rng.choice(operations).filter(|_| !self.draw.one_in(6));
        let mut code = match operation {
            Some(operation) => self.instance(operation, None),
            None => vec![self.constant(opcodes.constants.iter().find(|it| it.1 == shape)?)],
        };
        let (_, operands) = code.iter_mut().find(|inst| inst.0 != opcodes.copy)?;
        operands[0] = Operand::Reg(RegOperand::new(Register::Virtual(vreg), Flags::DEF));
        Some(Code::Insts(code))
    }

    fn constant(&mut self, &(opcode, shape): &(OpcodeId, Shape)) -> Inst {
        (opcode, vec![self.def(shape, true), self.number()])
    }

    /// Within a bank, or between two but never out of a masked one.
    fn copy(&mut self) -> Inst {
        let registers = &self.machine.registers;
        let from = self.any_shape();
        let is_alike = |to: &Shape| {
            (to.lanes, to.bytes, to.offset) == (from.lanes, from.bytes, 0)
                && (to.bank == from.bank || from.lanes == 1 && !registers.is_masked(from.bank))
        };
        let alike: Vec<_> = registers.shapes.iter().map(|it| it.0).filter(is_alike).collect();
        let to = self.draw.rng.choice(alike).filter(|_| self.draw.one_in(3)).unwrap_or(from);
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
                Role::Use => match info.operands[position].tied_to.filter(|_| self.draw.rng.bool())
                {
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
        let results: Vec<_> = fixed(info.implicit_defs).filter(|_| self.draw.rng.bool()).collect();
        code.extend(results.into_iter().map(|reg| self.receive(reg)));
        code
    }

    fn any_shape(&mut self) -> Shape {
        let value = self.draw.any_value();
        self.draw.kinds[value]
    }

    fn number(&mut self) -> Operand {
        self.next_number += 1;
        Operand::Imm(self.next_number)
    }

    fn read(&mut self, shape: Shape) -> Operand {
        let flags = if self.draw.one_in(30) { Flags::UNDEF } else { Flags::empty() };
        Operand::Reg(self.operand(shape, flags))
    }

    /// A def of a part gives up the rest sometimes, and always if it is not to update its lane.
    fn def(&mut self, shape: Shape, may_update: bool) -> Operand {
        let mut def = self.operand(shape, Flags::DEF);
        let is_half = shape.bytes < self.machine.registers.whole_shape(shape.bank).bytes;
        if def.sub.is_some() && (is_half && !may_update || self.draw.one_in(4)) {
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
            let whole = self.machine.registers.whole_shape(shape.bank);
            let another = self.draw.declare(if shape.offset == 0 { shape } else { whole });
            self.draw.define(another);
        }
    }

    /// A virtual register that has the shape, or a part of one.
    fn operand(&mut self, shape: Shape, flags: Flags) -> RegOperand {
        let parts: Vec<_> =
            self.machine.registers.parts.iter().filter(|part| part.2 == shape).collect();
        let part = self.draw.rng.choice(parts).filter(|_| shape.offset > 0 || self.draw.one_in(3));
        let whole = part.map_or(shape, |part| part.0);
        let vreg = VReg::new(self.draw.value(whole, &[]));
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
