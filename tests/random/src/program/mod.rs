//! A random function, in a form from which parts can be taken out again.
//!
//! It is an arbitrary graph of *regions*, so loops may be irreducible. Within a region, control is
//! structured, as divergent code must be. Nothing makes a register defined before it is read.

mod layout;
mod writer;

use regalloc_core::ir::{Function, Operand};
use regalloc_core::tables::{ClassId, OpcodeId};

use crate::machine::Machine;

#[derive(Clone)]
pub struct Program {
    machine: &'static Machine,
    vregs: Vec<ClassId>,
    returns_twice: bool,
    regions: Vec<Region>,
}

/// An instruction. Its block operands name regions.
type Inst = (OpcodeId, Vec<Operand>);

#[derive(Clone, Default)]
struct Region {
    items: Vec<Item>,
    ending: Vec<Inst>,
    /// Each with its weight.
    successors: Vec<(usize, Option<u32>)>,
    is_splittable: bool,
}

#[derive(Clone)]
enum Item {
    Code(Vec<Inst>),
    /// Some threads run these.
    Branch(Vec<Item>),
    /// Each thread leaves this loop when it likes.
    Loop(Vec<Item>),
}

impl Program {
    pub fn new(machine: &'static Machine, seed: u64) -> Self {
        writer::write(machine, seed)
    }

    pub fn function(&self) -> Function {
        layout::lay_out(self)
    }

    /// Takes out items and edges for as long as the function still `fails`.
    pub fn shrink(mut self, mut fails: impl FnMut(&Self) -> bool) -> Self {
        let mut has_shrunk = true;
        while std::mem::take(&mut has_shrunk) {
            let mut position = 0;
            while let Some(smaller) = self.without(position) {
                if fails(&smaller) {
                    (self, has_shrunk) = (smaller, true);
                } else {
                    position += 1;
                }
            }
        }
        self
    }

    /// Without the part at this position among all its parts, if it has so many.
    fn without(&self, mut position: usize) -> Option<Self> {
        let mut smaller = self.clone();
        let is_removed = smaller.regions.iter_mut().any(|region| {
            let has_ending = !region.ending.is_empty() || !region.successors.is_empty();
            if has_ending && is_reached(&mut position) {
                (region.ending, region.successors) = Default::default();
                return true;
            }
            remove(&mut region.items, &mut position)
        });
        is_removed.then_some(smaller)
    }
}

fn is_reached(position: &mut usize) -> bool {
    position.checked_sub(1).map(|left| *position = left).is_none()
}

fn remove(items: &mut Vec<Item>, position: &mut usize) -> bool {
    for at in 0..items.len() {
        if is_reached(position) {
            items.remove(at);
            return true;
        }
        if let Item::Branch(inner) | Item::Loop(inner) = &mut items[at] {
            if is_reached(position) {
                let inner = std::mem::take(inner);
                items.splice(at..=at, inner);
                return true;
            }
            if remove(inner, position) {
                return true;
            }
        }
    }
    false
}
