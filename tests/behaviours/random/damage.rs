//! Random functions with random damage to any public field: each must be allocated or refused, and
//! never crash the engine, whatever it has allocated before. One that is allocated must also dump as
//! text that reads back.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use regalloc_core::ir::{
    BlockId, Flags, Function, MaskId, Operand, RegOperand, Register, SlotId, Span, Successor,
    SymbolId, VReg,
};
use regalloc_core::tables::{
    BankId, ClassId, ModeId, OccupancyStep, OpcodeId, RegId, SpillLanes, SubRegId, Target, Traits,
};
use regalloc_core::{Allocator, ErrorKind, mir};

use super::{MOST_REPORTS, Vocabulary, amdgpu, seeds, tuples, x86};

/// How often each function is damaged afresh.
const ROUNDS: u64 = 25;

#[test]
fn damaged_x86_functions_are_allocated_or_refused() {
    try_seeds(&x86::VOCABULARY, 40, &[560, 1637, 4380]);
}

#[test]
fn damaged_functions_with_tuples_are_allocated_or_refused() {
    // The rare seed makes a copy begin whole-wave code.
    try_seeds(&tuples::VOCABULARY, 30, &[826]);
}

#[test]
fn damaged_divergent_functions_are_allocated_or_refused() {
    try_seeds(&amdgpu::VOCABULARY, 8, &[]);
}

fn try_seeds(vocabulary: &'static Vocabulary, usual: u64, rare: &[u64]) {
    let target = vocabulary.target;
    let mut allocator = Allocator::new(target);
    let (mut failed, mut allocated, mut refused) = (Vec::new(), 0, 0);
    for seed in seeds(usual).chain(rare.iter().copied()) {
        let sound = vocabulary.case(seed).function;
        for round in 0..ROUNDS {
            let mut function = sound.clone();
            let mut vandal = Vandal { rng: Rng::with_seed(seed * ROUNDS + round), target };
            let damage = Vec::from_iter((0..1 + round % 3).map(|_| vandal.strike(&mut function)));
            match catch_unwind(AssertUnwindSafe(|| attempt(&mut allocator, target, &function))) {
                Ok(true) => allocated += 1,
                Ok(false) => refused += 1,
                Err(_) => {
                    failed.push(seed);
                    println!("seed {seed}, round {round}: {damage:?}");
                    // Only a function whose numbers are in range can be dumped.
                    _ = catch_unwind(|| println!("{}", mir::dump(target, &function)));
                }
            }
        }
        assert!(failed.len() < MOST_REPORTS, "these seeds fail, and perhaps more: {failed:?}");
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    assert!(allocated > usual && refused > usual, "{allocated} allocated, {refused} refused");
}

/// Whether the function is allocated.
fn attempt(allocator: &mut Allocator, target: &'static Target, function: &Function) -> bool {
    let (outcome, afresh) =
        (allocator.allocate(function), Allocator::new(target).allocate(function));
    assert_eq!(format!("{outcome:?}"), format!("{afresh:?}"), "the past has had a say");
    if let Err(error) = outcome {
        assert!(!matches!(error.kind, ErrorKind::Internal(_)), "{error}");
        return false;
    }
    if let Err(error) = mir::parse(target, &mir::dump(target, function)) {
        panic!("the dump does not read back: {error}");
    }
    true
}

struct Vandal {
    rng: Rng,
    target: &'static Target,
}

impl Vandal {
    /// Changes one thing, and says which.
    fn strike(&mut self, function: &mut Function) -> String {
        if function.insts.is_empty() || function.operands.is_empty() || function.blocks.is_empty() {
            return String::new();
        }
        match self.rng.u8(..10) {
            0 => self.declarations(function),
            1 => self.setup(function),
            2 | 3 => self.block(function),
            4 | 5 => self.inst(function),
            _ => self.operand(function),
        }
    }

    /// A position in a table of this length, or now and then one past it.
    fn index(&mut self, length: usize) -> usize {
        match self.rng.u8(..16) {
            0 => length,
            1 => usize::MAX,
            _ => self.rng.usize(..length.max(1)),
        }
    }

    fn reg(&mut self) -> RegId {
        RegId::new(self.index(self.target.regs.len()))
    }

    fn bank(&mut self) -> BankId {
        BankId::new(self.index(self.target.banks.len()))
    }

    fn span(&mut self, length: usize) -> Span {
        Span::new(self.index(length), self.index(length))
    }

    fn declarations(&mut self, function: &mut Function) -> String {
        let (vreg, mask) = (self.index(function.vregs.len()), self.index(function.masks.len()));
        match (self.rng.u8(..8), function.vregs.get_mut(vreg), function.masks.get_mut(mask)) {
            (0..3, Some(vreg), _) => {
                vreg.class = ClassId::new(self.index(self.target.classes.len()))
            }
            (3, Some(vreg), _) => vreg.preferred = Some(self.reg()),
            (4, _, Some(mask)) => mask.preserved.push(self.reg()),
            (5, ..) => function.vregs.truncate(vreg),
            (6, ..) => function.masks.truncate(mask),
            _ => function.returns_twice ^= true,
        }
        format!("%{vreg} is {:?}, or a mask is changed", function.vregs.get(vreg))
    }

    fn setup(&mut self, function: &mut Function) -> String {
        let (setup, number) = (&mut function.setup, self.rng.u16(..) >> self.rng.u8(..16));
        match self.rng.u8(..6) {
            0 => setup.mode = ModeId::new(self.index(self.target.modes.len())),
            1 => setup.reserved.extend((0..number % 64).map(|_| self.reg())),
            2 => setup.reserved.clear(),
            3 => setup.callee_saved.push(self.reg()),
            4 => {
                let (bank, waves) = (self.bank(), self.rng.u8(..3));
                setup.occupancy.push(OccupancyStep { bank, registers: number, waves });
            }
            _ => {
                let (from, to) = (self.bank(), self.bank());
                setup.spill_lanes = Some(SpillLanes { from, to, bytes_per_unit: number });
            }
        }
        format!("{:?}, {:?}, {:?}", setup.mode, setup.occupancy.last(), setup.spill_lanes)
    }

    fn block(&mut self, function: &mut Function) -> String {
        let count = function.blocks.len();
        let (at, other) = (self.rng.usize(..count), self.index(count));
        let block = &mut function.blocks[at];
        let edge = self.index(block.successors.len());
        match (self.rng.u8(..9), block.successors.get_mut(edge)) {
            (0, Some(edge)) => edge.block = BlockId::new(other),
            (1, Some(edge)) => edge.splittable ^= true,
            (2, Some(edge)) => edge.weight = *self.rng.choice(&[None, Some(0), Some(!0)]).unwrap(),
            (3, _) => block.successors.truncate(edge),
            (4, _) => block.live_ins.push(self.reg()),
            (5, _) => block.live_ins.clear(),
            (6, _) => block.insts = self.span(function.insts.len()),
            (7, _) => function.blocks.truncate(other),
            _ => block.successors.push(Successor::new(BlockId::new(other))),
        }
        format!("block {at} is {:?}", function.blocks.get(at))
    }

    fn inst(&mut self, function: &mut Function) -> String {
        let count = function.insts.len();
        let (at, other) = (self.rng.usize(..count), self.rng.usize(..count));
        let (donor, inst) = (function.insts[other], &mut function.insts[at]);
        match self.rng.u8(..10) {
            0 => inst.opcode = None,
            1 => inst.opcode = Some(OpcodeId::new(self.index(self.target.opcodes.len()))),
            2 | 3 => (inst.opcode, inst.traits) = (donor.opcode, donor.traits),
            4 => inst.operands = self.span(function.operands.len()),
            5 => function.insts.swap(at, other),
            6 => (inst.opcode, inst.traits) = (None, donor.traits),
            _ => inst.traits ^= Traits::from_bits_retain(1 << self.rng.u8(..20)),
        }
        let inst = function.insts[at];
        let opcode = inst.opcode.and_then(|opcode| self.target.opcodes.get(opcode.index()));
        format!("instruction {at} is {:?}, {inst:?}", opcode.map(|opcode| opcode.name))
    }

    fn operand(&mut self, function: &mut Function) -> String {
        let count = function.operands.len();
        let (at, donor) = (self.rng.usize(..count), function.operands[self.rng.usize(..count)]);
        let old = function.operands[at];
        function.operands[at] = match (self.rng.u8(..24), old) {
            (0, _) => Operand::NoReg,
            (1, _) => Operand::Imm(*self.rng.choice(&[i64::MIN, -1, i64::MAX]).unwrap()),
            (2, _) => Operand::Block(BlockId::new(self.index(function.blocks.len()))),
            (3, _) => Operand::Mask(MaskId::new(self.index(function.masks.len()))),
            (4, _) => Operand::Symbol(SymbolId::new(self.index(2))),
            (5, _) => Operand::Slot(SlotId::new(0)),
            (8.., Operand::Reg(operand)) => Operand::Reg(self.register(operand, function)),
            _ => donor,
        };
        let owner = function.insts.iter().find(|inst| inst.operands.range().contains(&at));
        let opcode = owner.and_then(|inst| self.target.opcodes.get(inst.opcode?.index()));
        let (name, new) = (opcode.map(|opcode| opcode.name), function.operands[at]);
        format!("operand {at}, of {name:?}, was {old:?} and is {new:?}")
    }

    fn register(&mut self, mut operand: RegOperand, function: &Function) -> RegOperand {
        match self.rng.u8(..8) {
            0 | 1 => operand.reg = Register::Virtual(VReg::new(self.index(function.vregs.len()))),
            2 => operand.reg = Register::Physical(self.reg()),
            3 => operand.sub = Some(SubRegId::new(self.index(self.target.sub_regs.len()))),
            4 => operand.sub = None,
            5 => operand.tied_to = Some(self.index(2) as u8),
            _ => operand.flags ^= Flags::from_bits_retain(1 << self.rng.u8(..7)),
        }
        operand
    }
}
