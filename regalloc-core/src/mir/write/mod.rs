//! From functions and allocations to text.
//!
//! A [`printer::Printer`] knows the syntax of a body. With it, [`body`] prints allocated code and
//! [`mod@dump`] prints the allocator's input. [`document`] fits an allocated body into the document
//! that the function came from.

mod body;
mod debug;
mod document;
mod dump;
mod fields;
#[cfg(feature = "cli")]
mod lines;
mod local_block;
mod metadata;
mod printer;

pub use body::listing;
pub use dump::dump;
#[cfg(feature = "cli")]
pub(crate) use lines::line;
