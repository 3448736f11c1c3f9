//! Lets two narrow values share a lane, where that gains a wave or spares spills.
//!
//! To the other phases a value always has a whole unit. So this rewrites the function, with narrow
//! virtual registers as the halves of wider ones. No instruction or operand changes its position.
//!
//! ```text
//!     %0:half = LOAD ...                 undef %2.low = LOAD ...
//!     %1:half = LOAD ...        =>       %2.high = LOAD ...
//!     STORE %0                           STORE %2.low
//! ```

mod classes;
mod extents;
mod sharing;

pub(super) use sharing::{share, share_if_crowded};
