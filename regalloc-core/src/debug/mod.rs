//! Where the values that debug instructions name are, once the function is allocated.
//!
//! The allocator passes over debug instructions, so they cannot change the code.
//! [`Checker::locate`] then works out from the finished code what should stand in their place:
//!
//! ```text
//! %0 = LOAD ...          $rax = LOAD ...
//! VALUE %0, "x"          VALUE $rax, "x"        Input
//!                        STORE slot 0, $rax
//!                        VALUE slot 0, "x"      Moved, ahead of the call that overwrites $rax
//! CALL f                 CALL f
//! ...                    STORE slot 0, $rcx
//!                        VALUE nowhere, "x"     Lost
//! ```
//!
//! A variable has the value that its operand had at the instruction, whatever becomes of that
//! virtual register. A statement holds until the variable's next. At the start of a block, it
//! holds on if it is the same on every way in.

// To the checker, a debug instruction is a copy into names of its own (`assignments`). A place
// for those is guessed along one path (`guesses`) and then proved along all, like any read. So
// a bad guess can lose a location, but never give a wrong one.

mod assignments;
mod following;
mod guesses;
mod search;
mod statement;
mod tenants;

pub use statement::{Cause, Location, Statement, Variable};

use crate::check::model::subject::Subject;
use crate::ir::{Allocation, Function, InstId};
use crate::prelude::*;
use crate::tables::Traits;
use crate::{CheckError, Checker};
use assignments::Assignments;

impl Checker<'_> {
    /// The statements that take the place of all debug instructions of `allocation`, sorted by
    /// block and position.
    ///
    /// `variable` is asked once for each debug instruction. One that has none is stated once and
    /// not followed. This does not check the allocation, though it may come upon a fault.
    pub fn locate(
        &mut self,
        function: &Function,
        allocation: &Allocation,
        variable: impl FnMut(InstId) -> Option<Variable>,
    ) -> Result<Vec<Statement>, CheckError> {
        if !function.insts.iter().any(|inst| inst.traits.contains(Traits::DEBUG)) {
            return Ok(Vec::new());
        }
        let subject = &Subject::new(&self.machine, function, allocation);
        let assignments = Assignments::new(subject, variable);
        let mut statements = following::statements(subject, &mut self.state, &assignments)?;
        statements.sort_by_key(|statement| (statement.block, statement.position));
        Ok(statements)
    }
}
