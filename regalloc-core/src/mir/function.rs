//! One function of a file, together with the text that it came from.

use super::diagnostic::{Diagnostic, Parsed};
use super::module::Module;
use super::spelling::Spelling;
use super::variables::{self, Variables};
use super::yaml::Document;
use super::{facts, read, write};
use crate::Error;
use crate::bridge::Outline;
use crate::ir::{Allocation, Function};
use crate::tables::Target;

/// A function that was read from a [`Module`], and can be written back once it is allocated.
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
    file: &'a str,
}

impl<'a> MirFunction<'a> {
    pub(super) fn read(module: &Module<'a>, text: &'a str) -> Parsed<'a, Self> {
        let header = Document::parse(text)?;
        let (function, spelling, outline) = read::function(module, &header)?;
        let amendments = match module.target.policy.amendments {
            [] => Vec::new(),
            _ => facts::ask(module, header.root(), Target::amendments)?,
        };
        let variables = variables::find(module, header.root(), &function, &spelling);
        let (target, file) = (module.target, module.text);
        Ok(Self { target, function, spelling, outline, variables, header, amendments, text, file })
    }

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

    /// The function's document as it is after `allocation`.
    pub fn write(&self, allocation: &Allocation) -> String {
        let mut text = String::new();
        self.append_to(&mut text, allocation);
        text
    }

    pub(crate) fn append_to(&self, text: &mut String, allocation: &Allocation) {
        write::document(self, allocation, text);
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
