//! Functions before and after allocation.

mod allocation;
mod carrier;
mod function;
mod ids;
mod operand;
mod scarcity;

pub use crate::entity::Span;
pub use allocation::*;
pub(crate) use carrier::Carrier;
pub(crate) use function::USUAL_ENTRY_WEIGHT;
pub use function::*;
pub use ids::*;
pub use operand::*;
