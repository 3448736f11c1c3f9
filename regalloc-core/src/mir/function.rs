//! One function of a file, together with the text that it came from.

use super::diagnostic::Diagnostic;
use super::spelling::Spelling;
use super::variables::Variables;
use super::yaml::Document;
use crate::Error;
use crate::bridge::Outline;
use crate::ir::Function;
use crate::tables::Target;

/// A function that was read from a [`Module`](super::Module), and can be written back once it is allocated.
pub struct MirFunction<'a> {
    pub(super) target: &'a Target,
    pub(super) function: Function,
    pub(super) spelling: Spelling<'a>,
    pub(super) outline: Outline,
    pub(super) variables: Variables,
    pub(super) header: Document<'a>,
    /// The header fields that the target's policy sets in the output.
    pub(super) amendments: Vec<(&'static str, String)>,
    /// Its whole document.
    pub(super) text: &'a str,
    pub(super) file: &'a str,
}

impl<'a> MirFunction<'a> {
    /// What the allocator works on.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// Gives up the text.
    pub fn into_function(self) -> Function {
        self.function
    }

    /// The opcode of each instruction that the description lacks.
    pub fn undescribed_opcodes(&self) -> &[&'a str] {
        &self.spelling.undescribed
    }

    /// Finds the place in the file that an error of the allocator is about.
    pub fn locate(&self, error: &Error) -> Diagnostic {
        let (function, spelling) = (&self.function, &self.spelling);
        let operand = error.inst.zip(error.operand).and_then(|(inst, position)| {
            spelling.operands[function.insts.get(inst.index())?.operands.range()].get(position)
        });
        let place = operand
            .copied()
            .or_else(|| Some(spelling.insts.get(error.inst?.index())?.opcode))
            .or_else(|| Some(spelling.blocks.get(error.block?.index())?.place))
            .or_else(|| Some(self.header.root().get("name")?.text()));
        Diagnostic::new(self.file, place.unwrap_or(self.text), error.kind.to_string())
    }
}
