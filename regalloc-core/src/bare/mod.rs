//! Allocation from bare operand constraints, for a compiler that keeps its own IR.
//!
//! It needs no target description. A [`Machine`] is a few banks of registers, and a [`Function`]
//! says only what each instruction reads, writes and clobbers. The [`Allocation`] has a
//! [`Location`] for each operand, and the [`Edit`]s to insert.
//!
//! ```
//! use regalloc_core::bare::Constraint::{Fixed, Register, Reuse};
//! use regalloc_core::bare::{Allocator, Description, Edit, Function, Location, Machine};
//! use regalloc_core::bare::{Operand, Point, Reg, RegSet};
//!
//! let [r0, r1] = [Reg(0), Reg(1)];
//! let mut description = Description::default();
//! let words = description.add_bank(8, [r0, r1]);
//! let mut allocator = Allocator::new(Machine::new(&description)?);
//!
//! // x + call(), where the call clobbers every register.
//! let mut function = Function::default();
//! let [x, y, sum] = [(); 3].map(|()| function.add_vreg(words));
//! function.add_inst([Operand::write(x, Fixed(r0))]);
//! function.add_clobbering_inst([Operand::write(y, Fixed(r0))], RegSet::from_iter([r0, r1]));
//! let add = function.add_inst([
//!     Operand::write(sum, Reuse(1)),
//!     Operand::read(y, Register),
//!     Operand::read(x, Register),
//! ]);
//! function.add_inst([Operand::read(sum, Fixed(r0))]);
//! function.mark_return();
//!
//! let allocation = allocator.allocate(&function)?;
//! assert_eq!(allocation.locations(add), Some(&[r0, r0, r1].map(Location::Reg)[..]));
//! let reload = Edit::Move { from: Location::Stack(0), to: Location::Reg(r1), bank: words };
//! assert_eq!(allocation.edits()[1..], [(Point::Before(add), reload)]);
//! assert_eq!(allocation.frame_bytes(), 8);
//! # Ok::<(), regalloc_core::Error>(())
//! ```
//!
//! The engine underneath is the one that every target uses. The function is lowered to its IR,
//! over a dozen opcodes that belong to no machine, and the result is read off its decisions.

mod allocation;
mod check;
mod conflicts;
mod function;
mod lift;
mod listing;
mod lower;
mod machine;
mod opcodes;
mod operand;
mod registers;
mod vreg;

pub use allocation::{Allocation, Edit, Location, Place, Point, Whereabouts};
#[doc(hidden)]
pub use check::check;
pub use function::Function;
pub use machine::{Description, Machine, Subset};
pub use operand::{Constraint, Operand};
pub use registers::{Reg, RegSet};
pub use vreg::VReg;

pub use crate::ir::{BlockId, InstId};
pub use crate::tables::BankId;

use crate::Error;
use lift::LiftBuffers;
use lower::{Lowered, Lowerer};

/// Allocates functions for one machine, reusing its memory from one to the next.
pub struct Allocator {
    machine: Machine,
    engine: crate::Allocator,
    is_checked: bool,
    lowerer: Lowerer,
    lowered: Lowered,
    lift_buffers: LiftBuffers,
    allocation: Allocation,
}

impl Allocator {
    /// An allocator for `machine`.
    pub fn new(machine: Machine) -> Self {
        Self {
            machine,
            engine: machine.engine(),
            is_checked: false,
            lowerer: Lowerer::default(),
            lowered: Lowered::new(machine.0),
            lift_buffers: LiftBuffers::default(),
            allocation: Allocation::default(),
        }
    }

    /// Proves each result before it is returned: its locations, its edits and the size of its frame,
    /// against the function as it was given. A fault is an
    /// [internal error](crate::ErrorKind::Internal).
    #[must_use]
    pub fn checked(self) -> Self {
        Self { is_checked: true, ..self }
    }

    /// Finds a location for every operand of `function`. The result depends on nothing else.
    ///
    /// # Errors
    ///
    /// If the function is malformed, or an instruction's constraints cannot be met.
    pub fn allocate(&mut self, function: &Function) -> Result<&Allocation, Error> {
        let Self { machine, engine, is_checked, lowerer, lowered, lift_buffers, allocation } = self;
        lowerer.lower(*machine, function, lowered)?;
        let outcome = engine.allocate_strictly(&lowered.function, |events| {
            lift::lift(machine.0, function, lowered, events, lift_buffers, allocation);
        });
        outcome.map_err(|error| lift::relocate(function, lowered, error))?;
        if *is_checked {
            check(*machine, function, allocation)?;
        }
        if !function.tracked.is_empty() {
            allocation.whereabouts = check::whereabouts(*machine, function, allocation)?;
        }
        Ok(allocation)
    }

    /// The function as the engine gets it, in text that [`mir::parse`](crate::mir::parse) reads
    /// back with [`Machine::target`]. [`Machine::engine`] then allocates it in the very same way.
    ///
    /// # Errors
    ///
    /// If the function is so malformed that it does not reach the engine.
    #[cfg(feature = "mir")]
    pub fn dump(&mut self, function: &Function) -> Result<alloc::string::String, Error> {
        self.lowerer.lower(self.machine, function, &mut self.lowered)?;
        Ok(crate::mir::dump(self.machine.target(), &self.lowered.function))
    }
}

impl core::fmt::Debug for Allocator {
    fn fmt(&self, out: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        out.debug_struct("Allocator").finish_non_exhaustive()
    }
}
