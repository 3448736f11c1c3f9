//! LLVM's MIR text, in and out.
//!
//! A file is a series of YAML documents: optionally a module of LLVM IR, then one document for
//! each function, whose `body` holds the instructions. A [`Module`] only finds where the documents
//! begin, so that functions can be read, allocated and written one at a time on any thread.
//! Nothing is copied that can be borrowed, and whatever allocation does not change is written back
//! as it came.
//!
//! ```text
//! Source -> Module -> MirFunction -> ir::Function -> ir::Allocation
//!                          '------- write ----------------'
//! ```
//!
//! Where the file itself does not matter, [`parse`], [`listing`] and [`dump`] are enough.

mod attributes;
mod context;
mod diagnostic;
mod facts;
mod function;
mod inlining;
mod module;
mod names;
mod read;
mod spelling;
mod symbols;
mod variables;
mod write;
mod yaml;

pub use context::Options;
pub use diagnostic::Diagnostic;
pub use function::MirFunction;
#[cfg(feature = "cli")]
pub(crate) use module::is_ir;
pub use module::{Module, Source};
#[cfg(feature = "cli")]
pub(crate) use write::line;
pub use write::{dump, listing};

use crate::ir::Function;
use crate::tables::Target;

/// Reads every function of a file, with the default [`Options`].
pub fn parse(target: &Target, text: &str) -> Result<Vec<Function>, Diagnostic> {
    let source = Source::new(text.to_owned());
    let module = Module::new(target, &source, Options::default())?;
    (0..module.function_count()).map(|index| Ok(module.read(index)?.into_function())).collect()
}
