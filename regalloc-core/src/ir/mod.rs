//! Functions before and after allocation.

mod allocation;
mod function;
mod operand;

pub use crate::entity::Span;
pub use allocation::*;
pub use function::*;
pub use operand::*;
