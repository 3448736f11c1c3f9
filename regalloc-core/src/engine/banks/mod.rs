//! Chooses the bank of each virtual register, where the values of one bank may live in another.
//!
//! The other phases take banks as given. So this rewrites the function: some registers get a class
//! of the *overflow* bank, the instructions that can only reach those in another form take that
//! form, and each other operand goes through a temporary. The result is then restated in terms of
//! the input, with the temporaries' copies as moves.
//!
//! ```text
//!     %1:v = MATRIX_V %0, %1            %1:a = MATRIX_A %0, %1
//!     %2:v = ADD %1, 1           =>     %3:v = COPY %1
//!     STORE %1                          %2:v = ADD %3, 1
//!                                       STORE %1
//! ```
//!
//! Tuples that still do not fit are sent away in the same way: to memory or, from the overflow bank,
//! back to the ordinary one.

mod choice;
mod crossings;
mod everywhere;
mod groups;
mod load;
mod overflow;
mod regions;
mod rewritten;

pub(super) use choice::choose;
pub(super) use everywhere::spill_everywhere;
pub(super) use rewritten::Restate;
#[cfg(feature = "cli")]
pub(super) use rewritten::{Rewritten, Role};
