//! Which values are live into each node, and when each is next read within it.
//!
//! A value that leaves its node has one *column* for life, and values that meet in a node have
//! different ones. A set of values at the end of a node is therefore a row of bits, mostly one
//! word, and whatever merely passes through a node or agrees at a join costs next to nothing.
//!
//! ```text
//!                          column   0    1    2    3
//!     entry of the loop             v1   v5   .    v3       v5 is a phi
//!     its exit                      v1   v5   v8   v3       the body defines v8
//!     the back edge                 v1   v8   .    v3       under the columns of its end
//! ```

mod layout;
mod rows;
mod uses;

pub(crate) use layout::Layout;
pub(crate) use rows::{CHUNK, Crossing, Liveness};
pub(crate) use uses::{Uses, overwrites};
