//! Proves that an allocation computes what its input does. It shares the tables and the IR with
//! the engine, and no analysis.
//!
//! A *name* is what the input reads and writes: a lane of a virtual register, or a unit of a
//! physical one. A *place* is what the output reads and writes: a unit, or a lane of a slot.
//! Bytes never change their position in a lane, so each byte is followed on its own.
//!
//! # The lattice
//!
//! A *demand* `n ~ p` says that at some point, on every path, some bytes of the name `n` are
//! undefined or equal to those of the place `p`. Either side may also be a constant: what a
//! rematerialisable instruction makes from nothing, a known address, or zero. And `p` may be
//! nothing at all, which demands that `n` is undefined.
//!
//! An element of the lattice is a set of demands, ordered by inclusion. Demands flow backwards from
//! the reads, and where control flow forks their sets are united.
//!
//! # The transfer rules
//!
//! | Instruction                     | Names                         | Places                       |
//! |---------------------------------|-------------------------------|------------------------------|
//! | reads `n` from `p`              | demands `n ~ p`               |                              |
//! | writes `n` in `p`               | `n` := a new result           | `p` := that result           |
//! | the same, from nothing          | `n` := its constant           | `p` := its constant          |
//! | the same, if it clears          | the rest of `n` := zero       | the rest of `p` := zero      |
//! | has an address `a` for `n`      | demands `n ~ a`               |                              |
//! | a call mask                     | physical names := undefined   | units := nothing             |
//! | dropped copy `a = b`            | `a` := `b`                    |                              |
//! | dropped undefined value         | `n` := undefined              |                              |
//! | dropped extension `a = b`       | `a` := `b`, then zero         |                              |
//! | dropped constant                | `n` := its constant           |                              |
//! | dropped sum or rematerialisable | `n` := a new result           |                              |
//! | move, spill or reload `p = q`   |                               | `p` := `q`, then nothing     |
//! | swap                            |                               | two such moves at once       |
//! | repeat of a constant            |                               | `p` := its constant          |
//! | repeat of one lane of it        |                               | `p` := that lane             |
//! | repeat of `i` that reads `q`    |                               | `p` := `i(q)`                |
//! | start of a block                |                               | unlisted units := nothing    |
//! | start of the function           | arguments := their own units, |                              |
//! |                                 | all else := undefined         |                              |
//!
//! A demand passes backwards through `x := y` by putting `y` for `x`. It is met when its sides
//! become the same or its name becomes undefined, and broken when they become different things.
//! The allocation is right if the least fixed point holds no broken demand.
//!
//! A commuted, three-address, extended, rebanked or folded form only changes which place goes with which
//! name ([`operands::rewrites`]). An implicit def that the form lacks writes the name and not the place.
//!
//! A located operand is read like any other, and must outlast its instruction. A root is read from a
//! slot and written there ([`operands::located`]).
//!
//! # Results that are made from other values
//!
//! Two kinds of demand are not settled where they reach a def, but go on as demands on what the def
//! read ([`prove::derived`]):
//!
//! - `n ~ i(q)` becomes "`i` made `n`, and read what `q` holds". This follows `n` and `q` back
//!   until `n` reaches its def, which must be `i` with some input `b`, and is then `b ~ q`. So it
//!   compares values and not names: `b` may have been written since, or be of another turn of a
//!   loop.
//! - `n ~ a`, where `a` is an address and `n` reaches `n = b + k`, becomes `b ~ a - k`. Each sum
//!   may be asked for one address only, so `p = phi(a, p + 4)` is none. No analysis looks for known
//!   addresses: the allocation says which it relies on.
//!
//! # Threads
//!
//! A demand on a masked bank speaks of one thread, and follows that thread's edges. The rules above
//! hold for it as long as it runs the inserted code that it passes ([`rules::parking`]), and nothing
//! writes its registers while it is parked ([`walk::whole_wave`]). A scalar is the wave's and changes
//! while a thread is parked, so it never stands in for a masked name.
//!
//! # The method
//!
//! Each block is run once, forwards, in terms of what names and places held at its start. That
//! checks the constraints on each instruction, settles most demands on the spot, and leaves a
//! summary of the block. The open demands are then taken backwards through the summaries, each
//! through each block at most once ([`prove::sweeps`]). So only what is read costs anything, no liveness is needed,
//! and no instruction is visited twice.
//!
//! A demand can also be put as a question, which is how [`crate::debug`] finds where a value is.
//!
//! # The folders
//!
//! Each uses only those above it.
//!
//! | Folder       | Holds                                                                  |
//! |--------------|------------------------------------------------------------------------|
//! | [`model`]    | The machine, the function and the allocation, as the checker sees them |
//! | [`rules`]    | Rules on the whole function that follow no value                       |
//! | [`operands`] | Rules on one instruction that follow no value                          |
//! | [`prove`]    | The lattice, and the way of demands backwards through the blocks       |
//! | [`walk`]     | The transfer rules, applied to one block                               |

mod checker;
mod error;
pub(crate) mod model;
mod operands;
pub(crate) mod prove;
pub(crate) mod rules;
pub(crate) mod walk;

pub use checker::{Checker, check};
pub(crate) use error::Checked;
pub use error::{CheckError, CheckErrorKind};
