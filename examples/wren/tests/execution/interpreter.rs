//! Wren in software. It refuses what the hardware could not encode, and any read of a register or
//! slot that was never written.

use std::collections::HashMap;

use regalloc_core::ir::SlotId;
use regalloc_core::typed::{Allocated, Block, Code, Imm, Optional};
use regalloc_wren::{Inst, Machine, Reg, group};

/// A program that runs longer than this is taken to be stuck.
const MAX_BLOCKS: usize = 1000;

#[derive(Debug, PartialEq, Eq, Hash)]
enum Cell {
    Reg(Reg),
    Slot(SlotId),
}

enum Flow {
    Next,
    Jump(Block),
    Return,
}

struct Wren(HashMap<Cell, u16>);

/// Runs a function that takes a word in `r0` and returns a pair in `r0_r1`.
pub fn run(code: &Code<Machine>, argument: u16) -> u32 {
    let mut wren = Wren([(Cell::Reg(Reg::r0), argument)].into());
    let (blocks, mut position) = (Vec::from_iter(code.blocks()), 0);
    for _ in 0..MAX_BLOCKS {
        let mut flows = blocks[position].insts.iter().map(|placed| wren.execute(placed.inst));
        position = match flows.find(|flow| !matches!(flow, Flow::Next)) {
            Some(Flow::Return) => return wren.pair(Reg::r0_r1),
            Some(Flow::Jump(to)) => blocks.iter().position(|block| block.label == to).unwrap(),
            _ => position + 1,
        };
    }
    panic!("the program does not end");
}

impl Wren {
    fn execute(&mut self, inst: Inst<Allocated>) -> Flow {
        use Reg::a;
        match inst {
            Inst::MOV { d, s } => self.set(word(d), self.get(word(s))),
            Inst::SWAP { d, e, x, y } if (d, e) == (x, y) => self.swap(d, e),
            Inst::SET { d, k: Imm::Int(k) } => self.set(word(d), k.try_into().unwrap()),
            Inst::LOAD { d, from } => self.set(word(d), self.get(slot(from))),
            Inst::STORE { to, s } => self.set(slot(to), self.get(word(s))),
            Inst::ADD { d: a, x: a, y } => self.accumulate(u16::wrapping_add, word(y)),
            Inst::SUB { d: a, x: a, y } => self.accumulate(u16::wrapping_sub, word(y)),
            Inst::XOR { d: a, x: a, y } => self.accumulate(|x, y| x ^ y, word(y)),
            Inst::ADDM { d: a, x: a, mem } => self.accumulate(u16::wrapping_add, slot(mem)),
            Inst::SUBM { d: a, x: a, mem } => self.accumulate(u16::wrapping_sub, slot(mem)),
            Inst::XORM { d: a, x: a, mem } => self.accumulate(|x, y| x ^ y, slot(mem)),
            Inst::MUL { d, x: a, y } if y != a => {
                self.set_pair(d, u32::from(self.get(word(a))) * u32::from(self.get(word(y))));
            }
            Inst::ADDW { d, x, y } if d == x => {
                self.set_pair(d, self.pair(x).wrapping_add(self.pair(y)));
            }
            Inst::JNZ { x: a, .. } if self.get(word(a)) == 0 => {}
            Inst::JNZ { x: a, to } | Inst::JUMP { to } => return Flow::Jump(to),
            Inst::RET {} => return Flow::Return,
            _ => panic!("this {:?} cannot be encoded", inst.opcode()),
        }
        Flow::Next
    }

    fn get(&self, cell: Cell) -> u16 {
        *self.0.get(&cell).unwrap_or_else(|| panic!("{cell:?} was never written"))
    }

    fn set(&mut self, cell: Cell, value: u16) {
        self.0.insert(cell, value);
    }

    /// Either register may be unwritten.
    fn swap(&mut self, x: Reg, y: Reg) {
        let moved =
            [(x, y), (y, x)].map(|(from, to)| Some((word(to), self.0.remove(&word(from))?)));
        self.0.extend(moved.into_iter().flatten());
    }

    fn accumulate(&mut self, operation: fn(u16, u16) -> u16, operand: Cell) {
        self.set(word(Reg::a), operation(self.get(word(Reg::a)), self.get(operand)));
    }

    fn pair(&self, pair: Reg) -> u32 {
        let [low, high] = halves(pair).map(|half| u32::from(self.get(word(half))));
        high << 16 | low
    }

    fn set_pair(&mut self, pair: Reg, value: u32) {
        let [low, high] = halves(pair);
        self.set(word(low), value as u16);
        self.set(word(high), (value >> 16) as u16);
    }
}

fn word(reg: Reg) -> Cell {
    assert!(matches!(reg, Reg::a | Reg::r0 | Reg::r1 | Reg::r2 | Reg::r3 | Reg::r4), "{reg:?}");
    Cell::Reg(reg)
}

fn slot(place: group::place<Allocated>) -> Cell {
    match place {
        group::place { base: Optional::Slot(slot), offset: Imm::Int(0) } => Cell::Slot(slot),
        _ => panic!("{place:?} is not a spill slot"),
    }
}

fn halves(pair: Reg) -> [Reg; 2] {
    match pair {
        Reg::r0_r1 => [Reg::r0, Reg::r1],
        Reg::r1_r2 => [Reg::r1, Reg::r2],
        Reg::r2_r3 => [Reg::r2, Reg::r3],
        Reg::r3_r4 => [Reg::r3, Reg::r4],
        _ => panic!("{pair:?} is not a pair"),
    }
}
