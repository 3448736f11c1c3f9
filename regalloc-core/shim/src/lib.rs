//! The *shim* is the C++ in `cpp/`, which LLVM loads. It knows LLVM's objects and no machine. It sends
//! each machine function to an allocator as a message, and carries out the edits that come back.
//!
//! The allocator is in the same library for a plug-in, and at the other end of a socket for
//! `compile`. This crate has the shim's source, the flags to build it with, and the messages.
//!
//! This is no part of the stable interface.

mod message;
mod records;
mod requests;
mod source;

pub use message::Message;
pub use records::*;
pub use requests::*;
pub use source::*;
