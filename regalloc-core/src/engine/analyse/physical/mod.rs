//! Liveness of the input's physical registers, which stay outside SSA.
//!
//! It is tracked by the byte, because writing `al` must not end the life of `ah`. A unit with any
//! live byte is *pinned*: it counts towards pressure and is never moved or spilled.
//!
//! The same few sets recur throughout a program. So they are numbered, and what each pattern
//! makes of each is remembered: stepping back over an instruction is at most a look-up.

mod clobbers;
mod live;
mod points;

pub(crate) use clobbers::CallClobbers;
pub(crate) use live::Physical;
pub(crate) use points::{Environment, Point, Points};
