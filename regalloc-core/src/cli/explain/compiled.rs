//! The legend of a function that comes from inside LLVM, with what its debug information says.

use super::legend::{Legend, SourceLine};
use crate::cli::input;
use crate::ir::{Function, InstId, Operand, RegOperand, Register, VReg};
use crate::mir;
use crate::plugin::Sighting;
use crate::prelude::FxHashMap;
use crate::tables::Traits;
use regalloc_shim::Texts;
use std::cell::OnceCell;
use std::path::Path;

pub(super) struct Compiled<'a> {
    seen: &'a Sighting<'a>,
    texts: &'a Texts<'a>,
    /// Only a page needs these, and most functions get none.
    details: OnceCell<Details<'a>>,
}

struct Details<'a> {
    /// By LLVM's numbers.
    opcodes: Vec<&'a str>,
    /// The lines of each source file.
    files: FxHashMap<&'a str, Vec<String>>,
    /// The debug instructions that say which variable a register is, in order.
    variables: FxHashMap<VReg, Vec<(InstId, &'a str)>>,
}

impl<'a> Compiled<'a> {
    pub fn new(seen: &'a Sighting<'a>) -> Self {
        let texts = seen.input.texts.as_ref().expect("an observed session asks for them");
        Self { seen, texts, details: OnceCell::new() }
    }

    fn details(&self) -> &Details<'a> {
        self.details.get_or_init(|| {
            let (mut files, mut variables) =
                (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
            for (inst, source) in (0..).map(InstId::new).zip(&self.texts.sources) {
                files.entry(source.file).or_insert_with(|| lines_of(Path::new(source.file)));
                let vreg = self.seen.function.operands_of(inst).first().and_then(virtual_reg);
                if let Some(vreg) = vreg.filter(|_| !source.variable.is_empty()) {
                    variables.entry(vreg).or_default().push((inst, source.variable));
                }
            }
            Details { opcodes: self.seen.names.opcodes.lines().collect(), files, variables }
        })
    }

    /// One register may be several variables in turn. A def is named by what is said next, unless
    /// another def comes first, and a use by what was said last.
    fn variable(&self, vreg: VReg, operand: usize) -> Option<&'a str> {
        let function = self.seen.function;
        let here = function.insts.partition_point(|it| it.operands.range().end <= operand);
        let said = self.details().variables.get(&vreg)?;
        let (before, after) = said.split_at(said.partition_point(|it| it.0.index() <= here));
        let defines = |it: &Operand| {
            virtual_reg(it) == Some(vreg) && it.as_reg().is_some_and(RegOperand::is_def)
        };
        let is_redefined = |until: InstId| {
            (here + 1..until.index())
                .any(|it| function.operands_of(InstId::new(it)).iter().any(defines))
        };
        let next =
            after.first().filter(|it| defines(&function.operands[operand]) && !is_redefined(it.0));
        next.or(before.last()).or(after.first()).map(|it| it.1)
    }
}

impl Legend for Compiled<'_> {
    fn function(&self) -> &Function {
        self.seen.function
    }

    fn title(&self) -> &str {
        self.texts.name
    }

    fn opcode_name(&self, inst: InstId) -> &str {
        self.details().opcodes[self.seen.input.insts[inst].opcode as usize]
    }

    fn register_name(&self, operand: usize) -> String {
        let Some(vreg) = virtual_reg(&self.function().operands[operand]) else {
            return String::new();
        };
        match self.variable(vreg, operand) {
            Some(variable) => format!("{variable} (%{})", vreg.index()),
            None => format!("%{}", vreg.index()),
        }
    }

    fn input_line(&self, inst: InstId) -> String {
        let (function, name) = (self.function(), self.opcode_name(inst));
        let opcode = (function.insts[inst].opcode, name);
        mir::line(self.seen.target, function, opcode, function.operands_of(inst))
    }

    fn source(&self, inst: InstId) -> Option<SourceLine<'_>> {
        let source = &self.texts.sources[inst];
        if source.line == 0 || self.function().insts[inst].traits.contains(Traits::DEBUG) {
            return None;
        }
        let text = self.details().files[source.file].get(source.line as usize - 1);
        let file = source.file.rsplit('/').next()?;
        Some(SourceLine { file, number: source.line, text: text.map_or("", |it| it.trim()) })
    }
}

fn virtual_reg(operand: &Operand) -> Option<VReg> {
    match operand.as_reg()?.reg {
        Register::Virtual(vreg) => Some(vreg),
        Register::Physical(_) => None,
    }
}

/// IR may name a file that is gone, or that never was one.
fn lines_of(file: &Path) -> Vec<String> {
    let bytes = file.is_file().then(|| input::read(file).ok()).flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect()
}
