//! What holds for every function of a file: the target, the options, the names and the LLVM IR.

use super::attributes::IrIndex;
use super::diagnostic::{Parsed, fail};
use super::names::Names;
use crate::tables::{ClassId, RegId, Target};
use std::num::NonZeroU16;
use std::sync::Arc;

/// How to read a file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The processor to assume, in place of each function's own.
    pub cpu: Option<String>,
    /// Admit what llc could not finish from the output, such as landing pads.
    pub replay: bool,
    /// The most registers to allocate in each bank: see [`Function::limit_registers`](crate::ir::Function::limit_registers).
    pub max_registers: Option<NonZeroU16>,
}

#[derive(Clone)]
pub(super) struct Context<'a> {
    pub target: &'a Target,
    pub options: Options,
    pub names: Arc<Names>,
    pub ir: Option<Arc<IrIndex<'a>>>,
    pub is_from_llc: bool,
    pub text: &'a str,
}

impl<'a> Context<'a> {
    /// The end of a message about MIR from the wrong stage of LLVM.
    pub fn advice(&self) -> String {
        self.target.llvm.as_ref().map_or_else(String::new, |llvm| {
            let flags = [llvm.llc_flags, llvm.text_flags, &[llvm.cut]].concat().join(" ");
            format!("; make the MIR with `llc-22 {flags}`")
        })
    }

    /// The register that is written `text`, with its `$`.
    #[inline]
    pub fn physical(&self, text: &'a str) -> Parsed<'a, RegId> {
        match text.strip_prefix('$').and_then(|name| self.names.regs.get(name)) {
            Some(&reg) => Ok(reg),
            None => fail!(text, "{}", self.target.lacks("register", text)),
        }
    }

    #[inline]
    pub fn class(&self, name: &'a str) -> Parsed<'a, ClassId> {
        match self.names.classes.get(name) {
            Some(&class) => Ok(class),
            None if name == "_" => {
                fail!(name, "instructions have not been selected yet{}", self.advice())
            }
            None => fail!(name, "{}", self.target.lacks("register class", name)),
        }
    }
}
