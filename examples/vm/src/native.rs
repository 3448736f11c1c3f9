//! Compiled code, and its maps of where the locals are wherever it calls the runtime.

use std::cell::Cell;
use std::collections::HashMap;

use dynasmrt::{AssemblyOffset, ExecutableBuffer};

use crate::bytecode::Local;
use crate::heap::Word;

pub struct Native {
    pub memory: ExecutableBuffer,
    /// By the position in the bytecode: at the start, and at each loop.
    pub entries: HashMap<usize, AssemblyOffset>,
    #[cfg_attr(not(test), expect(dead_code, reason = "the code has their addresses"))]
    pub sites: Box<[Site]>,
}

/// A safepoint, where the collector may run, or the exit of a guard.
#[derive(Debug)]
pub struct Site {
    /// The position in the bytecode.
    pub pc: usize,
    pub locals: Vec<(Local, Location)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Location {
    Register(usize),
    /// So many words into the spill area.
    Spilled(usize),
    /// Still in this local of the interpreter's frame.
    Home(Local),
    Constant(Word),
}

impl Site {
    /// # Safety
    ///
    /// `spill_area` must be that of code which waits at this safepoint.
    pub unsafe fn roots(&self, spill_area: *const Cell<Word>) -> impl Iterator<Item = &Cell<Word>> {
        self.locals.iter().map(move |&(_, location)| match location {
            // SAFETY: the slot is in that area.
            Location::Spilled(word) => unsafe { &*spill_area.add(word) },
            _ => unreachable!("a root is in a slot of its own"),
        })
    }
}
