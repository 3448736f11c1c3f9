//! Runs bytecode, and hands over to compiled code at the start of a function or of a loop.

use std::cell::Cell;

use anyhow::{Result, anyhow};
use regalloc_core::typed::Allocator;

use crate::bytecode::Op;
use crate::heap::Word;
use crate::native::Native;
use crate::state::Vm;
use crate::{encode, select};

/// Calls the last function.
pub fn run(vm: &Vm, argument: Word) -> Result<Word> {
    let result = call(vm, vm.program.len() - 1, &[Cell::new(argument)]);
    vm.error.take().map_or(Ok(result), Err)
}

pub fn call(vm: &Vm, function: usize, arguments: &[Cell<Word>]) -> Word {
    let (base, locals) = (vm.top.get(), vm.program[function].locals);
    let Some(frame) = vm.stack.get(base..base + locals).filter(|_| vm.error.borrow().is_none())
    else {
        vm.error.borrow_mut().get_or_insert_with(|| anyhow!("the stack is full"));
        return Word::NIL;
    };
    for (local, place) in frame.iter().enumerate() {
        place.set(arguments.get(local).map_or(Word::NIL, Cell::get));
    }
    vm.top.set(base + locals);
    if vm.options.collects_at_calls {
        vm.collect(0);
    }
    let result = Activation { vm, function, frame }.run();
    vm.top.set(base);
    result
}

struct Activation<'a> {
    vm: &'a Vm,
    function: usize,
    frame: &'a [Cell<Word>],
}

impl Activation<'_> {
    fn run(&self) -> Word {
        let (code, mut pc) = (&self.vm.program[self.function].code, 0);
        loop {
            if let Some(native) =
                (pc == 0 || matches!(code[pc], Op::Loop)).then(|| self.warm_up()).flatten()
            {
                let result = self.enter(native, pc);
                let Some(resumption) = self.vm.resumption.take() else { return result };
                pc = resumption;
            }
            if let Op::Return(local) = code[pc] {
                return self.frame[local].get();
            }
            pc = self.step(code[pc]).unwrap_or(pc + 1);
        }
    }

    /// Returns where it jumps, if it does.
    fn step(&self, op: Op) -> Option<usize> {
        let (vm, heap, get) = (self.vm, &self.vm.heap, |local: usize| self.frame[local].get());
        let number = |local| heap.as_number(get(local));
        let (to, word) = match op {
            Op::Number(to, number) => (to, Word::number(number)),
            Op::Nil(to) => (to, Word::NIL),
            Op::Move(to, from) => (to, get(from)),
            Op::Add(to, [a, b]) => (to, Word::number(number(a) + number(b))),
            Op::Subtract(to, [a, b]) => (to, Word::number(number(a) - number(b))),
            Op::Cons(to, fields) => {
                heap.is_full().then(|| vm.collect(vm.options.room));
                (to, heap.cons(fields.map(get)))
            }
            Op::Field(to, pair, field) => (to, heap.field(get(pair), field)),
            Op::Call { result, callee, first, count } => {
                (result, call(vm, callee, &self.frame[first..first + count]))
            }
            Op::Loop | Op::Return(_) => return None,
            Op::Jump(target) => return Some(target),
            Op::JumpUnlessLess([a, b], target) => {
                return (number(a) >= number(b)).then_some(target);
            }
            Op::JumpUnlessPair(local, target) => return (!get(local).is_pair()).then_some(target),
        };
        self.frame[to].set(word);
        None
    }

    /// The code of the best tier that the function has earned by now.
    fn warm_up(&self) -> Option<&Native> {
        let (vm, tiers) = (self.vm, &self.vm.tiers[self.function]);
        let heat = tiers.heat.replace(tiers.heat.get() + 1);
        let tier = vm.options.thresholds.iter().rposition(|&it| it <= heat)?;
        if tiers.code[tier].get().is_none() {
            match self.compile(tier == 0) {
                Ok(native) => _ = tiers.code[tier].set(native),
                Err(error) => _ = vm.error.borrow_mut().get_or_insert(error),
            }
        }
        tiers.code[tier].get()
    }

    fn compile(&self, is_hurried: bool) -> Result<Native> {
        let (function, notes) = select::select(&self.vm.program[self.function], is_hurried)?;
        let code = Allocator::new().checked().allocate(&function)?;
        encode::encode(&code, &notes, self.vm.options.failing_guard.is_some())
    }

    fn enter(&self, native: &Native, pc: usize) -> Word {
        // SAFETY: this is an entry of code in the host's calling convention, which takes the locals
        // that are live at `pc` from the frame.
        let entry: extern "C" fn(&Vm, *const Cell<Word>) -> Word =
            unsafe { std::mem::transmute(native.memory.ptr(native.entries[&pc])) };
        entry(self.vm, self.frame.as_ptr())
    }
}
