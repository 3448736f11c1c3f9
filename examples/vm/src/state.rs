//! All that the interpreter, the runtime and compiled code share.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::mem::offset_of;

use crate::bytecode::{Function, MAX_LOCALS};
use crate::heap::{Heap, Word};
use crate::native::{Native, Site};

/// The most locals that all frames together may have.
const STACK_WORDS: usize = 4096;

#[derive(Clone, Copy)]
pub struct Options {
    /// After how many calls and turns of loops a function gets the fast tier, and the default one.
    pub thresholds: [u64; 2],
    /// How many pairs can be made between two collections.
    pub room: usize,
    /// For tests: every call collects.
    pub collects_at_calls: bool,
    /// For tests: of the guards that are run, counting from 1, this one fails in any case.
    pub failing_guard: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            thresholds: [10, 1000],
            room: 1 << 14,
            collects_at_calls: false,
            failing_guard: None,
        }
    }
}

/// A function's compiled code, in the fast tier and in the default one.
#[derive(Default)]
pub struct Tiers {
    pub heat: Cell<u64>,
    pub code: [OnceCell<Native>; 2],
}

/// Compiled code that waits for the runtime to return.
#[derive(Clone, Copy)]
pub struct Waiting {
    pub site: *const Site,
    pub spill_area: *const Cell<Word>,
}

pub type Call = fn(&Vm, usize, &[Cell<Word>]) -> Word;

pub struct Vm {
    pub program: Vec<Function>,
    pub options: Options,
    /// Runs the function of a number on some arguments.
    pub call: Call,
    pub tiers: Vec<Tiers>,
    pub heap: Heap,
    /// The interpreter's frames, up to `top`.
    pub stack: Box<[Cell<Word>]>,
    pub top: Cell<usize>,
    /// Where compiled code puts the arguments of a call. The address never changes.
    pub arguments: Box<[Cell<Word>; MAX_LOCALS]>,
    pub waiting: RefCell<Vec<Waiting>>,
    /// Where the interpreter takes over from code that has just returned, if a guard failed.
    pub resumption: Cell<Option<usize>>,
    pub guards_to_go: Cell<u64>,
    /// The sites at which the collector has run or a guard has failed.
    pub stopped_at: RefCell<BTreeSet<*const Site>>,
    /// Compiled code cannot return an error, so the first waits here and the program runs out.
    pub error: RefCell<Option<anyhow::Error>>,
}

impl Vm {
    pub const NEXT: i64 = offset_of!(Self, heap.next) as i64;
    pub const LIMIT: i64 = offset_of!(Self, heap.limit) as i64;
    pub const ARGUMENTS: i64 = offset_of!(Self, arguments) as i64;
    pub const GUARDS_TO_GO: i32 = offset_of!(Self, guards_to_go) as i32;

    pub fn new(program: Vec<Function>, options: Options, call: Call) -> Self {
        Self {
            tiers: program.iter().map(|_| Tiers::default()).collect(),
            program,
            options,
            call,
            heap: Heap::default(),
            stack: vec![Cell::new(Word::NIL); STACK_WORDS].into(),
            top: Cell::new(0),
            arguments: Box::new([Word::NIL; _].map(Cell::new)),
            waiting: RefCell::default(),
            resumption: Cell::new(None),
            guards_to_go: Cell::new(options.failing_guard.unwrap_or(0)),
            stopped_at: RefCell::default(),
            error: RefCell::default(),
        }
    }

    /// The roots are the interpreter's frames, and the slots that compiled code has reported.
    pub fn collect(&self, room: usize) {
        let waiting = self.waiting.borrow();
        self.stopped_at.borrow_mut().extend(waiting.iter().map(|it| it.site));
        // SAFETY: code is never freed, and its frame lasts while it waits.
        let slots = waiting.iter().flat_map(|it| unsafe { (*it.site).roots(it.spill_area) });
        self.heap.collect(self.stack[..self.top.get()].iter().chain(slots), room);
    }
}
