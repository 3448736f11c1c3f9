//! Improves a colouring with the whole function in view.
//!
//! The colourer chooses each unit knowing only what it has passed. This gives its webs other units
//! wherever that makes moves vanish. Every state of the search is a valid colouring, and each is
//! cheaper than the last.
//!
//! ```text
//!     rcx = copy rax                 rax and rcx change places from here on
//!     rax = load                =>   rcx = load
//!     rax, rcx = swap
//! ```
//!
//! A tie is one more affinity. Where it is not met, the instruction is commuted, takes its
//! three-address form, or has a move ahead of it.

mod cycles;
mod painter;
mod palette;
mod search;

pub(super) use search::Recolourer;
