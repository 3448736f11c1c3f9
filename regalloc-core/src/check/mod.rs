//! Proves that an allocation computes what its input does. It shares the tables and the IR with
//! the engine, and no analysis.
//!
//! A *name* is what the input reads and writes: a lane of a virtual register, or a unit of a
//! physical one. A *place* is what the output reads and writes: a unit, or a lane of a slot.
//! Bytes never change their position in a lane, so each byte is followed on its own.
//!
//! # The lattice
//!
//! A *demand* `n ~ p` says that at some point, on every path, some bytes of the name `n` are
//! undefined or equal to those of the place `p`. Either side may also be a constant: what a
//! rematerialisable instruction makes from nothing, a known address, or zero. And `p` may be
//! nothing at all, which demands that `n` is undefined.
//!
//! An element of the lattice is a set of demands, ordered by inclusion. Demands flow backwards from
//! the reads, and where control flow forks their sets are united.
//!
//! # The transfer rules
//!
//! | Instruction                     | Names                         | Places                       |
//! |---------------------------------|-------------------------------|------------------------------|
//! | reads `n` from `p`              | demands `n ~ p`               |                              |
//! | writes `n` in `p`               | `n` := a new result           | `p` := that result           |
//! | the same, from nothing          | `n` := its constant           | `p` := its constant          |
//! | the same, if it clears          | the rest of `n` := zero       | the rest of `p` := zero      |
//! | has an address `a` for `n`      | demands `n ~ a`               |                              |
//! | a call mask                     | physical names := undefined   | units := nothing             |
//! | dropped copy `a = b`            | `a` := `b`                    |                              |
//! | dropped undefined value         | `n` := undefined              |                              |
//! | dropped extension `a = b`       | `a` := `b`, then zero         |                              |
//! | dropped constant                | `n` := its constant           |                              |
//! | dropped sum or rematerialisable | `n` := a new result           |                              |
//! | move, spill or reload `p = q`   |                               | `p` := `q`, then nothing     |
//! | swap                            |                               | two such moves at once       |
//! | repeat of a constant            |                               | `p` := its constant          |
//! | repeat of `i` that reads `q`    |                               | `p` := `i(q)`                |
//! | start of a block                |                               | unlisted units := nothing    |
//! | start of the function           | arguments := their own units, |                              |
//! |                                 | all else := undefined         |                              |
//!
//! A demand passes backwards through `x := y` by putting `y` for `x`. It is met when its sides
//! become the same or its name becomes undefined, and broken when they become different things.
//! The allocation is right if the least fixed point holds no broken demand.
//!
//! A commuted, three-address, extended or folded form only changes which place goes with which
//! name ([`rewrites`]). An implicit def that the form lacks writes the name and not the place.
//!
//! # Results that are made from other values
//!
//! Two kinds of demand are not settled where they reach a def, but go on as demands on what the def
//! read ([`derived`]):
//!
//! - `n ~ i(q)` becomes "`i` made `n`, and read what `q` holds". This follows `n` and `q` back
//!   until `n` reaches its def, which must be `i` with some input `b`, and is then `b ~ q`. So it
//!   compares values and not names: `b` may have been written since, or be of another turn of a
//!   loop.
//! - `n ~ a`, where `a` is an address and `n` reaches `n = b + k`, becomes `b ~ a - k`. Each sum
//!   may be asked for one address only, so `p = phi(a, p + 4)` is none. No analysis looks for known
//!   addresses: the allocation says which it relies on.
//!
//! # Threads
//!
//! A demand on a masked bank speaks of one thread, and follows that thread's edges. The rules above
//! hold for it as long as it runs the inserted code that it passes ([`parking`]), and nothing
//! writes its registers while it is parked ([`whole_wave`]). A scalar is the wave's and changes
//! while a thread is parked, so it never stands in for a masked name.
//!
//! # The method
//!
//! Each block is run once, forwards, in terms of what names and places held at its start. That
//! checks the constraints on each instruction, settles most demands on the spot, and leaves a
//! summary of the block. The open demands are then taken backwards through the summaries, each
//! through each block at most once ([`sweeps`]). So only what is read costs anything, no liveness is needed,
//! and no instruction is visited twice.
//!
//! A demand can also be put as a question, which is how [`debug`] finds where a value is.

mod addresses;
mod bounds;
mod cfg;
mod constraints;
mod contents;
pub mod debug;
mod demands;
mod derived;
mod dropped;
mod entries;
mod error;
mod exclusive;
mod inserted;
mod kept;
mod machine;
mod pairing;
mod parking;
mod recipes;
mod repeats;
mod report;
mod rewrites;
mod scratch;
mod sharing;
mod sources;
mod spill_lanes;
mod subject;
mod summaries;
mod sweeps;
mod template;
mod view;
mod walk;
mod whole_wave;
mod zeros;

pub use error::{CheckError, CheckErrorKind};

use crate::ir::{Allocation, BlockId, Function};
use crate::prelude::*;
use crate::tables::Target;
use contents::Contents;
use demands::Demands;
use error::Checked;
use machine::Machine;
use recipes::Recipes;
use subject::Subject;
use walk::Walk;
use whole_wave::Residents;

/// Checks one allocation. For many, a [`Checker`] is faster.
pub fn check(
    target: &Target,
    function: &Function,
    allocation: &Allocation,
) -> Result<(), CheckError> {
    Checker::new(target).check(function, allocation)
}

/// Checks allocations for one target, reusing its tables and buffers.
pub struct Checker<'t> {
    machine: Machine<'t>,
    state: State,
}

impl<'t> Checker<'t> {
    /// A checker for `target`.
    pub fn new(target: &'t Target) -> Self {
        Self { machine: Machine::new(target), state: State::default() }
    }

    /// Proves that `allocation` is right for `function`, or reports the first fault found.
    ///
    /// The function itself is trusted: it must be one that the allocator accepts.
    pub fn check(
        &mut self,
        function: &Function,
        allocation: &Allocation,
    ) -> Result<(), CheckError> {
        let subject = &Subject::new(&self.machine, function, allocation);
        let blocks = self.state.reset(subject, 0)?;
        for &block in &blocks {
            Walk::new(subject, &mut self.state, block).finish()?;
        }
        let State { contents, demands, .. } = &mut self.state;
        contents.finish_function(subject);
        demands.prove(subject, contents).map_err(|broken| demands.explain(subject, broken))?;
        spill_lanes::check(subject, &blocks)?;
        exclusive::check(subject, &blocks)?;
        scratch::check(subject)?;
        sharing::check(subject, contents, demands.slot_reads())
    }
}

/// What is known of the function in hand.
#[derive(Default)]
struct State {
    recipes: Recipes,
    residents: Residents,
    contents: Contents,
    demands: Demands,
}

impl State {
    /// Applies the rules that a walk relies on, and returns the blocks that can be reached.
    fn reset(&mut self, subject: &Subject, spare_names: usize) -> Checked<Vec<BlockId>> {
        bounds::check(subject)?;
        let blocks = cfg::check(subject)?;
        let waterfalls = parking::check(subject, &blocks)?;
        self.residents = Residents::find(subject, &blocks)?;
        self.recipes.reset(subject, &blocks);
        self.contents.reset(subject, spare_names);
        self.demands.reset(subject, &waterfalls);
        Ok(blocks)
    }
}
