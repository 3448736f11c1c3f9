//! The terms in which each way into the allocator describes its code to the interpreter.

use std::ops::Range;

/// The block that it leads to, and the code that runs on the way.
pub type Edge = (usize, Vec<Inst>);

/// A block of the input or of the output.
pub struct Block {
    /// They run until one leaves the block.
    pub insts: Vec<Inst>,
    /// A block with none ends the run.
    pub edges: Vec<Edge>,
    /// The block that follows it in the layout.
    pub next: Option<usize>,
}

impl Block {
    pub(super) fn edge_to(&self, to: usize) -> Option<&Edge> {
        self.edges.iter().find(|edge| edge.0 == to)
    }
}

/// What an instruction does. A result comes before the inputs.
pub enum Inst {
    /// Copies that all happen at once.
    Copy(Vec<(Place, Place)>),
    /// Leaves these undefined.
    Spoil(Vec<Place>),
    /// A third of a swap.
    ExclusiveOr(Place, Place, Place),
    /// Adds single bytes and a number, so that the allocator may come by the result in another way.
    Sum(Place, Vec<Place>, i64),
    /// Its result depends on its inputs and its number alone, so it may be repeated or left out.
    Pure(Place, Vec<Place>, i64),
    /// Goes to this block.
    Jump(usize),
    /// Goes to this block if no thread is active.
    IfNone(usize),
    /// Goes to this block if some thread is active.
    IfAny(usize),
    /// Anything else.
    Observed(Observed),
}

/// The interpreter notes what it reads, and invents what it writes.
#[derive(Default)]
pub struct Observed {
    /// What tells it from other instructions.
    pub number: i64,
    /// Its inputs.
    pub reads: Vec<Place>,
    /// What it destroys before it writes.
    pub spoils: Vec<Place>,
    /// Its results.
    pub writes: Vec<Place>,
    /// What it does last.
    pub control: Control,
    /// The block that it may branch to.
    pub target: usize,
}

/// What an observed instruction does to the path, or to the set of active threads.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Control {
    /// Nothing.
    #[default]
    Continues,
    /// May go to its target.
    Branches,
    /// Leaves the function.
    Returns,
    /// Takes any edge of its block.
    Dispatches,
    /// Remembers which threads are active.
    Saves,
    /// Parks some threads.
    Narrows,
    /// Goes back to the threads of the last save.
    Wakes,
}

/// A register or a slot, or a part of one, by the addresses that the caller gives to its bytes.
#[derive(Clone, Default)]
pub struct Place {
    /// Those that are read or written.
    pub bytes: Vec<usize>,
    /// If it is marked undefined, all the bytes of its register. Reading it then gives nothing, and
    /// writing it gives up the rest.
    pub undefined: Option<Range<usize>>,
    /// Whether each thread has its own.
    pub is_masked: bool,
}

impl Place {
    /// So many adjacent bytes, which all threads share.
    pub fn at(start: usize, length: usize) -> Self {
        Self { bytes: (start..start + length).collect(), ..Self::default() }
    }
}
