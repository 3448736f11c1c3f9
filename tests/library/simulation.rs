//! Describes a random program and its code to the interpreter. Writing a callee-saved register that
//! the frame does not list is a failure, and so is a slot outside the frame.

use regalloc_core::typed::{self, Allocated, Code, Imm, Optional};
use regalloc_random::interpreter::{Block, Control, Inst as Step, Observed, Place, compare};
use regalloc_random::{Edge, Flow};

use crate::riscv64::{Inst, Machine, Reg, group, mask};
use crate::vocabulary::{Op, Program, entries, ops};

const CALLEE_SAVED: &[Reg] = mask::csr_ilp32d_lp64d;
const PATHS: u64 = 6;
/// The number of every observed instruction but a store, which goes by its address.
const UNNUMBERED: i64 = -1;

pub fn run(program: &Program, labels: &[typed::Block], code: &Code<Machine>) -> Result<(), String> {
    let output = Output { program, labels, code };
    compare(|at| source(program, at), |at| output.block(at), Flow::Parameters, 0..PATHS)
}

/// Each value is one byte to the interpreter.
fn cell(address: usize) -> Place {
    Place::at(address, 1)
}

fn reading(number: i64, reads: impl Into<Vec<Place>>, control: Control) -> Step {
    Step::Observed(Observed { number, reads: reads.into(), control, ..Observed::default() })
}

fn branch(inputs: [Place; 2], target: usize) -> Step {
    let (reads, control) = (inputs.into(), Control::Branches);
    Step::Observed(Observed { number: UNNUMBERED, reads, control, target, ..Observed::default() })
}

fn call(result: Place, arguments: [Place; 2], spoils: Vec<Place>) -> Step {
    let (reads, writes) = (arguments.into(), vec![result]);
    Step::Observed(Observed { number: UNNUMBERED, reads, spoils, writes, ..Observed::default() })
}

/// The program itself, with no register and no builder.
fn source(program: &Program, at: usize) -> Block {
    let (region, argument) = (&program.regions[at], cell(program.kinds.len()));
    let steps = ops(region).filter_map(|op| {
        Some(match op {
            Op::Start(d) => Step::Sum(cell(d), vec![argument.clone()], d as i64),
            Op::Add(d, a, b) => Step::Sum(cell(d), vec![cell(a), cell(b)], 0),
            Op::Set(d, k) => Step::Sum(cell(d), Vec::new(), k),
            Op::Call(d, a, b) => call(cell(d), [a, b].map(cell), Vec::new()),
            Op::Show(s, k) => reading(k, [cell(s)], Control::Continues),
            Op::Next => return None,
            Op::Jump(to) => Step::Jump(to),
            Op::Branch(a, b, to) => branch([a, b].map(cell), to),
            Op::Indirect(index, _) => reading(UNNUMBERED, [cell(index)], Control::Dispatches),
            Op::Return => reading(UNNUMBERED, [], Control::Returns),
        })
    });
    let edge = |edge: &Edge| {
        let pairs = program.regions[edge.to].params.iter().zip(&edge.args);
        (edge.to, vec![Step::Copy(pairs.map(|(&to, &from)| (cell(to), cell(from))).collect())])
    };
    let entry = (at == 0).then(|| Step::Pure(argument.clone(), Vec::new(), 0));
    let (insts, edges) = (entry.into_iter().chain(steps).collect(), entries(region).map(edge));
    Block { insts, edges: edges.collect(), next: Some(at + 1) }
}

struct Output<'a> {
    program: &'a Program,
    labels: &'a [typed::Block],
    code: &'a Code<Machine>,
}

impl Output<'_> {
    fn block(&self, at: usize) -> Block {
        let block = self.code.blocks().nth(at).expect("control stays within the code");
        let entry = [Step::Sum(reg(Reg::x0), vec![], 0), Step::Pure(reg(Reg::x10), vec![], 0)];
        let steps = block.insts.iter().map(|placed| self.step(placed.inst));
        let insts = entry.into_iter().filter(|_| at == 0).chain(steps).collect();
        let targets = match block.insts.last().map(|placed| placed.inst) {
            Some(Inst::PseudoRET {}) => Vec::new(),
            Some(Inst::PseudoBRIND { offset: Imm::Int(region), .. }) if block.table.is_empty() => {
                let entries = entries(&self.program.regions[region as usize]);
                entries.map(|edge| self.position(self.labels[edge.to])).collect()
            }
            Some(Inst::PseudoBRIND { .. }) => {
                block.table.iter().map(|&it| self.position(it)).collect()
            }
            // Typed code does not list its edges, so a branch may go anywhere.
            _ => (0..self.code.blocks().len()).collect(),
        };
        let edges = targets.into_iter().map(|to| (to, Vec::new())).collect();
        Block { insts, edges, next: Some(at + 1) }
    }

    fn step(&self, inst: Inst<Allocated>) -> Step {
        match inst {
            Inst::COPY { d, s } => Step::Copy(vec![(self.def(d), reg(s))]),
            Inst::ADD { d, a, b } => Step::Sum(self.def(d), vec![reg(a), reg(b)], 0),
            Inst::XOR { d, a, b } => Step::ExclusiveOr(self.def(d), reg(a), reg(b)),
            Inst::ADDI { d, sum: group::addr { base: Optional::Reg(a), offset: Imm::Int(k) } } => {
                Step::Sum(self.def(d), vec![reg(a)], k)
            }
            Inst::LD { d, mem } => Step::Copy(vec![(self.def(d), self.slot(mem))]),
            Inst::SD { s, mem } => Step::Copy(vec![(self.slot(mem), reg(s))]),
            Inst::SW { s, mem: group::addr { offset: Imm::Int(k), .. } } => {
                reading(k, [reg(s)], Control::Continues)
            }
            Inst::PseudoCALL { .. } => {
                let lost =
                    Reg::ALL.iter().filter(|it| **it != Reg::x0 && !CALLEE_SAVED.contains(it));
                let spoils = lost.map(|&it| reg(it)).chain([self.def(Reg::x1)]).collect();
                call(reg(Reg::x10), [Reg::x10, Reg::x11].map(reg), spoils)
            }
            Inst::BLT { a, b, target } => branch([a, b].map(reg), self.position(target)),
            Inst::PseudoBR { target } => Step::Jump(self.position(target)),
            Inst::PseudoBRIND { target, .. } => {
                reading(UNNUMBERED, [reg(target)], Control::Dispatches)
            }
            Inst::PseudoRET {} => reading(UNNUMBERED, [], Control::Returns),
            _ => panic!("{inst:?} was not expected"),
        }
    }

    fn position(&self, label: typed::Block) -> usize {
        self.code.blocks().position(|block| block.label == label).expect("a label of the code")
    }

    fn def(&self, it: Reg) -> Place {
        assert!(!CALLEE_SAVED.contains(&it) || self.code.frame().saved().contains(&it), "{it:?}");
        reg(it)
    }

    /// The stack follows the registers in memory.
    fn slot(&self, address: group::addr<Allocated>) -> Place {
        let Optional::Slot(slot) = address.base else { panic!("{address:?} is not a slot") };
        let (frame, offset) = (self.code.frame(), self.code.frame().offset(slot));
        assert!(offset % 8 == 0 && offset + 8 <= frame.size(), "{offset} in {frame:?}");
        cell(Reg::ALL.len() + offset as usize)
    }
}

fn reg(reg: Reg) -> Place {
    cell(reg as usize)
}
