//! Runs allocated code, as far as the random programs need. Writing a callee-saved register that
//! the frame does not list is a failure, and so is a slot outside the frame.

use std::collections::HashMap;

use regalloc_core::typed::{Allocated, Block, Code, CodeBlock, Imm, Optional};

use crate::program::{SHOWN, callee};
use crate::riscv64::{Inst, Machine, Reg, group, mask};

const CALLEE_SAVED: &[Reg] = mask::csr_ilp32d_lp64d;
/// What a register or slot holds before it is written, or after a call has destroyed it.
const JUNK: i64 = 0x5eed_dead_beef;

struct Processor<'a> {
    code: &'a Code<Machine>,
    computed: &'a [Vec<Block>],
    regs: HashMap<Reg, i64>,
    /// By offset.
    stack: HashMap<u32, i64>,
    shown: Vec<i64>,
}

enum Flow {
    Jump(Block),
    Return,
}

/// What the code shows, given the entries of its computed jumps.
pub fn run(code: &Code<Machine>, computed: &[Vec<Block>], argument: i64) -> Vec<i64> {
    let regs = [(Reg::x0, 0), (Reg::x10, argument)].into();
    let mut cpu = Processor { code, computed, regs, stack: HashMap::new(), shown: Vec::new() };
    let (blocks, mut at) = (Vec::from_iter(code.blocks()), 0);
    for _ in 0..4 * SHOWN {
        let block = blocks[at];
        at = match block.insts.iter().find_map(|placed| cpu.execute(placed.inst, block)) {
            _ if cpu.shown.len() == SHOWN => break,
            Some(Flow::Return) => break,
            Some(Flow::Jump(to)) => blocks.iter().position(|block| block.label == to).unwrap(),
            None => at + 1,
        };
    }
    cpu.shown
}

impl Processor<'_> {
    fn execute(&mut self, inst: Inst<Allocated>, block: CodeBlock<Machine>) -> Option<Flow> {
        match inst {
            Inst::COPY { d, s } => self.set(d, self.get(s)),
            Inst::ADD { d, a, b } => self.set(d, self.get(a).wrapping_add(self.get(b))),
            Inst::XOR { d, a, b } => self.set(d, self.get(a) ^ self.get(b)),
            Inst::ADDI { d, sum: group::addr { base: Optional::Reg(a), offset: Imm::Int(k) } } => {
                self.set(d, self.get(a).wrapping_add(k));
            }
            Inst::LD { d, mem } => self.set(d, *self.stack.get(&self.offset(mem)).unwrap_or(&JUNK)),
            Inst::SD { s, mem } => _ = self.stack.insert(self.offset(mem), self.get(s)),
            Inst::SW { s, .. } => self.shown.push(self.get(s)),
            Inst::PseudoCALL { .. } => {
                let result = callee(self.get(Reg::x10), self.get(Reg::x11));
                self.set(Reg::x1, 0);
                self.regs.retain(|reg, _| *reg == Reg::x0 || CALLEE_SAVED.contains(reg));
                self.set(Reg::x10, result);
            }
            Inst::BLT { a, b, .. } if self.get(a) >= self.get(b) => {}
            Inst::BLT { target, .. } | Inst::PseudoBR { target } => {
                return Some(Flow::Jump(target));
            }
            Inst::PseudoBRIND { target, offset: Imm::Int(jump) } => {
                let entries = [block.table, &self.computed[jump as usize]].concat();
                return Some(Flow::Jump(entries[self.get(target) as usize % entries.len()]));
            }
            Inst::PseudoRET {} => return Some(Flow::Return),
            _ => panic!("{inst:?} was not expected"),
        }
        None
    }

    fn get(&self, reg: Reg) -> i64 {
        *self.regs.get(&reg).unwrap_or(&JUNK)
    }

    fn set(&mut self, reg: Reg, value: i64) {
        assert!(
            !CALLEE_SAVED.contains(&reg) || self.code.frame().saved().contains(&reg),
            "{reg:?}"
        );
        self.regs.insert(reg, value);
    }

    fn offset(&self, address: group::addr<Allocated>) -> u32 {
        let Optional::Slot(slot) = address.base else { panic!("{address:?} is not a slot") };
        let (frame, offset) = (self.code.frame(), self.code.frame().offset(slot));
        assert!(offset % 8 == 0 && offset + 8 <= frame.size(), "{offset} in {frame:?}");
        offset
    }
}
