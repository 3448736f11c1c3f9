//! The plain data.

use core::borrow::{Borrow, BorrowMut};
use core::ops::Range;

use crate::engine::banks::{Restate, Rewritten, Role};
use crate::ir::{Allocation, BlockId, InstId, Origin};
use crate::prelude::*;
use crate::tables::{BankId, Unit};

/// An allocation with its reasons. A *row* is a position in [`Allocation::insts`].
pub(crate) struct Explanation {
    pub allocation: Allocation,
    /// For each block of the allocation, how often it runs in one call.
    pub frequencies: Vec<f32>,
    /// For each bank that has values.
    pub pressures: Vec<Pressure>,
    /// Block after block.
    pub tenancies: Vec<Tenancy>,
    /// One for each transfer that became code, and for each fold.
    pub reasons: Vec<Reason>,
}

/// A value, as the position of an operand that names it among those of the function.
pub(crate) type Name = Option<usize>;

pub(crate) struct Pressure {
    pub bank: BankId,
    /// How many units the function may use.
    pub limit: usize,
    /// At each row, the live values and the input's live physical registers.
    pub live: Vec<u32>,
}

/// A value's stay in one unit, within one block.
pub(crate) struct Tenancy {
    pub block: BlockId,
    pub unit: Unit,
    pub value: Name,
    pub rows: Range<usize>,
}

pub(crate) struct Reason {
    pub block: BlockId,
    pub rows: Range<usize>,
    pub value: Name,
    pub why: Why,
    /// Where the value lost its register, if that is what led to this.
    pub eviction: Option<Eviction>,
}

/// What an inserted instruction is for. An instruction here is the one that follows it.
#[derive(Clone, Copy)]
pub(crate) enum Why {
    /// The value is about to lose its register, here or further on.
    Saved,
    /// It goes into a phi that is in memory on entry to the block.
    FillsPhi(BlockId),
    /// A parallel move has no free register.
    MakesWay,
    Read(InstId),
    /// The block expects it in this register.
    Expected(BlockId),
    /// It came in a physical register, and is better off in another.
    Received,
    /// The input copies it to this physical register.
    Delivered,
    /// The instruction overwrites the operand.
    Tied(InstId),
    /// The instruction cannot read it where it is.
    Constrained(InstId),
    /// The instruction needs the register that it is in.
    Displaced(InstId),
    /// It lives in another bank than the one in which the instruction has it.
    InOtherBank(InstId),
    /// It lives in memory between its accesses, of which the instruction is one.
    InMemory(InstId),
    /// The instruction works on the slot itself.
    Folded,
    /// An address that is known takes the place of its computation.
    Recomputed,
}

#[derive(Clone, Copy)]
pub(crate) struct Eviction {
    pub block: BlockId,
    pub cause: Cause,
    /// How many other places evict the value.
    pub others: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Cause {
    Call(InstId),
    /// So many values were live at the instruction, for so many units.
    Crowding {
        inst: InstId,
        live: u32,
        limit: usize,
    },
    /// It was loaded straight into a physical register, and not kept.
    Delivery,
    /// The block was decided to start without it.
    Join,
}

impl Restate for Explanation {
    fn restate(&mut self, rewritten: &Rewritten) {
        let rename = |name: &mut Name| *name = name.map(|it| rewritten.input_operand(it));
        let renumber = |inst: &mut InstId| *inst = rewritten.input_instruction(*inst);
        self.tenancies.iter_mut().for_each(|it| rename(&mut it.value));
        self.add_inserted(rewritten);
        for Reason { value, why, eviction, .. } in &mut self.reasons {
            rename(value);
            if let Why::Read(it)
            | Why::Tied(it)
            | Why::Constrained(it)
            | Why::Displaced(it)
            | Why::InOtherBank(it)
            | Why::InMemory(it) = why
            {
                renumber(it);
            }
            if let Some(Eviction {
                cause: Cause::Call(inst) | Cause::Crowding { inst, .. }, ..
            }) = eviction
            {
                renumber(inst);
            }
        }
        self.allocation.restate(rewritten);
    }
}

impl Explanation {
    /// What was inserted beforehand was part of the input to the phases, and so has no reason yet.
    fn add_inserted(&mut self, rewritten: &Rewritten) {
        for (block, info) in (0..).map(BlockId::new).zip(&self.allocation.blocks) {
            for row in info.insts.range() {
                let Origin::Kept(inst) = self.allocation.insts[row].origin else { continue };
                let why = match rewritten.role(inst) {
                    Role::Same | Role::Rebanked => continue,
                    Role::Crossing => Why::InOtherBank(inst),
                    Role::Access { .. } => Why::InMemory(inst),
                };
                let value = Some(rewritten.function.insts[inst].operands.range().start);
                self.reasons.push(Reason { block, rows: row..row + 1, value, why, eviction: None });
            }
        }
    }
}

impl Borrow<Allocation> for Explanation {
    fn borrow(&self) -> &Allocation {
        &self.allocation
    }
}

impl BorrowMut<Allocation> for Explanation {
    fn borrow_mut(&mut self) -> &mut Allocation {
        &mut self.allocation
    }
}
