//! The allocator as a library: typed instructions in, and typed instructions out.
//!
//! `target!` declares an enum `Inst<P>` with one variant for each opcode. Its [`Phase`] says what
//! the register operands hold, so that one enum serves on both sides of the allocator:
//!
//! ```text
//! Setup -> Builder -> Function -> Allocator -> Code
//!          Inst<Virtual>                       Inst<Allocated>
//! ```
//!
//! A [`Value`] is typed by its [`Kind`], not by its class. Classes belong to operands: the
//! allocator moves a value to wherever an instruction needs it, within its bank and width.
//!
//! ```
//! # use regalloc_no_std as regalloc_targets;
//! use regalloc_core::typed::{Allocator, Builder, Setup};
//! use regalloc_targets::riscv64::{Inst, Machine, Reg};
//!
//! let mut builder = Builder::new("square", &Setup::<Machine>::baseline()?);
//! let (x, square) = (builder.argument(Reg::x11), builder.value());
//! builder.push(Inst::MUL { d: square, a: x, b: x });
//! builder.push(Inst::PseudoRET {}).input(Reg::x10, square);
//!
//! let code = Allocator::new().allocate(&builder.finish()?)?;
//! let insts: Vec<_> = code.insts().iter().map(|placed| placed.inst).collect();
//! assert!(matches!(insts[..], [Inst::MUL { d: Reg::x10, a: Reg::x11, .. }, Inst::PseudoRET {}]));
//! # Ok::<(), regalloc_core::Error>(())
//! ```

mod allocator;
mod builder;
mod code;
#[doc(hidden)]
pub mod codec;
mod draft;
mod features;
mod fields;
mod frame;
mod function;
mod lower;
mod machine;
mod place;
mod pushed;
mod setup;
mod streams;
mod text;
mod value;
mod variables;

pub use allocator::Allocator;
pub use builder::Builder;
pub use code::{Code, CodeBlock, Origin, Placed};
pub use fields::{Block, Imm, Optional};
pub use frame::Frame;
pub use function::Function;
pub use machine::{Allocated, Kind, Machine, Phase, Virtual};
pub use place::{Place, Variable};
pub use pushed::Pushed;
pub use setup::Setup;
pub use value::Value;
