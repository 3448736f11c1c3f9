//! Chooses instructions for bytecode, on the guess that sums are of numbers and fields are of pairs.
//!
//! Each local is one value, written again and again. Nothing here knows where it is: an entry says
//! that it is at home in the interpreter's frame, a safepoint that it is a root, and the exit of a
//! guard only asks to have it located.

use std::collections::HashMap;
use std::ops::Range;

use regalloc_core::Error;
use regalloc_core::ir::{InstId, SymbolId};
use regalloc_core::typed::{Block, Builder, Function, Optional, Pushed, Setup, Value, Virtual};

use crate::bytecode::{self, Local, Op, members};
use crate::heap::{NUMBER_TAG, PAIR_BYTES, TAGS, Word};
use crate::state::Vm;
use crate::x86_64::class::gr64;
use crate::x86_64::{Inst, Machine, Reg, group};

/// These hold the addresses of the [`Vm`] and of the interpreter's frame.
pub const VM: Reg = Reg::r15;
pub const FRAME: Reg = Reg::r14;

// Condition codes.
pub const EQUAL: i64 = 4;
pub const UNEQUAL: i64 = 5;
pub const NOT_LESS: i64 = 13;

/// The numbers of the symbols that are called.
pub const COLLECT: usize = 0;
pub const CALL: usize = 1;

/// What the encoder must know of the instructions that were pushed.
#[derive(Default)]
pub struct Notes {
    /// The position in the bytecode of each entry, by the number of its label.
    pub entries: HashMap<usize, usize>,
    /// Each safepoint and exit, with its position in the bytecode and the locals that it locates.
    pub sites: Vec<(InstId, usize, u64)>,
    pub guards: Vec<InstId>,
    pub constants: HashMap<InstId, Word>,
}

pub fn select(
    function: &bytecode::Function,
    is_hurried: bool,
) -> Result<(Function<Machine>, Notes), Error> {
    let setup = Setup::baseline()?.pin(&[VM]).reserve(&[FRAME]);
    let mut builder = Builder::new(&function.name, &if is_hurried { setup.hurry() } else { setup });
    let locals = (0..function.locals).map(|_| builder.value()).collect();
    let targets = function.code.iter().filter_map(|op| op.target());
    let labels = targets.chain([0]).map(|pc| (pc, builder.block())).collect();
    let runtime = ["collect", "call"].map(|name| builder.symbol(name));
    let (live, notes) = (function.liveness(), Notes::default());
    let mut selector = Selector { builder, locals, labels, runtime, live, pc: 0, notes };
    selector.arrive(0);
    for (pc, &op) in function.code.iter().enumerate() {
        selector.pc = pc;
        selector.labels.get(&pc).into_iter().for_each(|&label| selector.builder.begin(label));
        selector.op(op);
    }
    for pc in (1..function.code.len()).filter(|&pc| matches!(function.code[pc], Op::Loop)) {
        let entry = selector.builder.entry();
        selector.builder.begin(entry);
        selector.pc = pc;
        selector.arrive(entry.id().index());
    }
    Ok((selector.builder.finish()?, selector.notes))
}

struct Selector {
    builder: Builder<Machine>,
    locals: Vec<Value<gr64>>,
    labels: HashMap<usize, Block>,
    runtime: [SymbolId; 2],
    live: Vec<u64>,
    pc: usize,
    notes: Notes,
}

fn at(base: Value<gr64>, offset: i64) -> group::addr<Virtual> {
    let (index, segment) = (Optional::Absent, Optional::Absent);
    group::addr { base: base.into(), scale: 1.into(), index, disp: offset.into(), segment }
}

impl Selector {
    /// Fills the entry whose label has this number. Nothing is loaded before it is needed.
    fn arrive(&mut self, label: usize) {
        self.notes.entries.insert(label, self.pc);
        for local in members(self.live[self.pc]) {
            let value = self.builder.home(local as u32);
            self.copy(local, value);
        }
        self.builder.push(Inst::JMP_1 { target: self.labels[&self.pc] });
    }

    fn op(&mut self, op: Op) {
        match op {
            Op::Number(to, number) => self.constant(self.locals[to], Word::number(number)),
            Op::Nil(to) => self.constant(self.locals[to], Word::NIL),
            Op::Move(to, from) => self.copy(to, self.locals[from]),
            Op::Add(to, sides) => {
                self.arithmetic(to, sides, -NUMBER_TAG, |d, a, b| Inst::ADD64rr { d, a, b })
            }
            Op::Subtract(to, sides) => {
                self.arithmetic(to, sides, NUMBER_TAG, |d, a, b| Inst::SUB64rr { d, a, b })
            }
            Op::Cons(to, fields) => self.cons(to, fields),
            Op::Field(to, pair, field) => {
                self.guard(pair, TAGS, UNEQUAL);
                self.builder.push(Inst::MOV64rm {
                    d: self.locals[to],
                    mem: at(self.locals[pair], 8 * field as i64),
                });
            }
            Op::Call { result, callee, first, count } => {
                self.call(result, callee, first..first + count)
            }
            Op::Loop => {}
            Op::Jump(target) => _ = self.builder.push(Inst::JMP_1 { target: self.labels[&target] }),
            Op::JumpUnlessLess(sides, target) => {
                let [a, b] = self.numbers(sides);
                self.builder.push(Inst::CMP64rr { a, b });
                self.branch(NOT_LESS, self.labels[&target]);
            }
            Op::JumpUnlessPair(local, target) => {
                self.builder.push(Inst::TEST64ri32 { a: self.locals[local], k: TAGS.into() });
                self.branch(UNEQUAL, self.labels[&target]);
            }
            Op::Return(local) => {
                _ = self.builder.push(Inst::RET64 {}).input(Reg::rax, self.locals[local])
            }
        }
    }

    fn constant(&mut self, d: Value<gr64>, word: Word) {
        let inst = self.builder.push(Inst::MOV64ri { d, k: word.0.into() }).id();
        self.notes.constants.insert(inst, word);
    }

    fn copy(&mut self, to: Local, value: Value<gr64>) {
        self.builder.push(Inst::COPY { d: self.locals[to].any(), s: value.any() });
    }

    fn branch(&mut self, condition: i64, target: Block) {
        let next = self.builder.block();
        self.builder.push(Inst::JCC_1 { target, condition: condition.into() });
        self.builder.begin(next);
    }

    /// Leaves to the interpreter if a test of `bits` meets `condition`.
    fn guard(&mut self, local: Local, bits: i64, condition: i64) {
        let (exit, next) = (self.builder.cold_block(), self.builder.block());
        self.builder.push(Inst::TEST64ri32 { a: self.locals[local], k: bits.into() });
        let branch = self.builder.push(Inst::JCC_1 { target: exit, condition: condition.into() });
        self.notes.guards.push(branch.id());
        self.builder.push(Inst::JMP_1 { target: next });

        // This instruction overwrites no register, so the locals can stay wherever they are.
        self.builder.begin(exit);
        let (trap, live) = (self.builder.push(Inst::TRAP {}), self.live[self.pc]);
        let trap = trap.locate_all(members(live).map(|local| self.locals[local]));
        self.notes.sites.push((trap.id(), self.pc, live));
        self.builder.unreachable();
        self.builder.begin(next);
    }

    fn numbers(&mut self, sides: [Local; 2]) -> [Value<gr64>; 2] {
        sides.into_iter().for_each(|local| self.guard(local, NUMBER_TAG, EQUAL));
        sides.map(|local| self.locals[local])
    }

    /// `correction` puts the tag of the result right.
    fn arithmetic(
        &mut self,
        to: Local,
        sides: [Local; 2],
        correction: i64,
        inst: fn(Value<gr64>, Value<gr64>, Value<gr64>) -> Inst<Virtual>,
    ) {
        let ([a, b], d) = (self.numbers(sides), self.locals[to]);
        self.builder.push(inst(d, a, b));
        self.builder.push(Inst::ADD64ri32 { d, a: d, k: correction.into() });
    }

    /// Calls the runtime, which may move whatever the `live` locals point to.
    fn safepoint(&mut self, symbol: usize, live: u64) -> Pushed<'_, Machine> {
        let call = self.builder.call(Inst::CALL64pcrel32 { callee: self.runtime[symbol].into() });
        self.notes.sites.push((call.id(), self.pc, live));
        call.roots(members(live).map(|local| self.locals[local]))
    }

    fn cons(&mut self, to: Local, fields: [Local; 2]) {
        let (vm, [pair, limit, next]) = (Value::fixed(VM), [(); 3].map(|()| self.builder.value()));
        let (full, fill) = (self.builder.cold_block(), self.builder.block());
        self.builder.push(Inst::MOV64rm { d: pair, mem: at(vm, Vm::NEXT) });
        self.builder.push(Inst::MOV64rm { d: limit, mem: at(vm, Vm::LIMIT) });
        self.builder.push(Inst::CMP64rr { a: pair, b: limit });
        self.builder.push(Inst::JCC_1 { target: fill, condition: UNEQUAL.into() });

        self.builder.begin(full);
        self.safepoint(COLLECT, self.live[self.pc]);
        self.builder.push(Inst::MOV64rm { d: pair, mem: at(vm, Vm::NEXT) });

        self.builder.begin(fill);
        for (offset, local) in [0, 8].into_iter().zip(fields) {
            self.builder.push(Inst::MOV64mr { mem: at(pair, offset), s: self.locals[local] });
        }
        self.builder.push(Inst::ADD64ri32 { d: next, a: pair, k: PAIR_BYTES.into() });
        self.builder.push(Inst::MOV64mr { mem: at(vm, Vm::NEXT), s: next });
        self.copy(to, pair);
    }

    fn call(&mut self, result: Local, callee: usize, arguments: Range<Local>) {
        let (buffer, number) = (self.builder.value(), self.builder.value());
        self.builder
            .push(Inst::MOV64rm { d: buffer, mem: at(Value::fixed(VM), Vm::ARGUMENTS) })
            .invariant();
        for (offset, local) in (0..).step_by(8).zip(arguments) {
            self.builder.push(Inst::MOV64mr { mem: at(buffer, offset), s: self.locals[local] });
        }
        self.builder.push(Inst::MOV64ri { d: number, k: (callee as i64).into() });
        let (live, result) = (self.live[self.pc + 1] & !(1 << result), self.locals[result]);
        self.safepoint(CALL, live).input(Reg::rcx, number).output(Reg::rax, result);
    }
}
