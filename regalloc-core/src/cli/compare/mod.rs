//! The differences between a description and LLVM, as sentences.
//!
//! A slip in a description is one that the checker would share, so it is held against LLVM's own tables.

mod folds;
mod functions;
mod opcodes;
mod registers;
mod variants;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Debug;

use crate::tables::{Arg, ClassInfo, ModeId, OpcodeInfo, RegId, Role, Target, Template};

use crate::cli::probe::{Machine, Origin, Rewrite};

pub use folds::access_bytes;
pub use opcodes::Coverage;

const NAMES_SHOWN: usize = 8;

/// A description in one mode, beside LLVM's view of a subtarget that has this mode.
pub struct Comparison<'a> {
    target: &'a Target,
    mode: ModeId,
    llvm: &'a Machine,
    /// Each register of the description, and whether a value can ever be given it.
    regs: HashMap<&'a str, (RegId, bool)>,
}

/// What a comparison found.
#[derive(Debug, Default)]
#[must_use]
pub struct Differences(Vec<String>);

impl Differences {
    /// Fails the test, showing all of them, unless there are none.
    #[track_caller]
    pub fn assert_none(self) {
        assert!(self.0.is_empty(), "{} differences:\n{}", self.0.len(), self.0.join("\n"));
    }

    /// Each starts with the name of what differs.
    pub(super) fn lines(&self) -> &[String] {
        &self.0
    }

    /// Those that are not known to be meant.
    pub fn except(mut self, is_meant: impl Fn(&str) -> bool) -> Self {
        self.0.retain(|difference| !is_meant(difference));
        self
    }

    /// Whether one of them contains `text`.
    pub fn mention(&self, text: &str) -> bool {
        self.0.iter().any(|difference| difference.contains(text))
    }

    fn note(&mut self, subject: &str, problem: impl AsRef<str>) {
        self.0.push(format!("{subject}: {}", problem.as_ref()));
    }

    fn equal<T: Debug + PartialEq>(&mut self, subject: &str, what: &str, ours: T, llvm: T) {
        if ours != llvm {
            self.note(subject, format!("{what} is {ours:?} here, but {llvm:?} in LLVM"));
        }
    }

    fn same_names(&mut self, subject: &str, what: &str, ours: &Names, llvm: &Names) {
        if ours != llvm {
            let [extra, missing] = [ours.difference(llvm), llvm.difference(ours)]
                .map(|names| names.take(NAMES_SHOWN).collect::<Vec<_>>());
            self.note(subject, format!("{what}: {extra:?} only here, {missing:?} only in LLVM"));
        }
    }

    /// Passes on LLVM's entry for `subject`, noting if there is none.
    fn known<T>(&mut self, subject: &str, entry: Option<T>) -> Option<T> {
        if entry.is_none() {
            self.note(subject, "LLVM does not have it");
        }
        entry
    }
}

type Names<'a> = BTreeSet<&'a str>;

impl<'a> Comparison<'a> {
    /// For the target's first mode.
    pub fn new(target: &'a Target, llvm: &'a Machine) -> Self {
        let allocated: HashSet<_> = target.banks.iter().flat_map(|bank| bank.order).collect();
        let regs = target.regs.iter().enumerate().map(|(index, reg)| {
            (reg.name, (RegId::new(index), reg.units().all(|unit| allocated.contains(&unit))))
        });
        Self { target, mode: ModeId::default(), llvm, regs: regs.collect() }
    }

    /// The same for another mode.
    pub fn in_mode(self, mode: ModeId) -> Self {
        Self { mode, ..self }
    }

    /// What a template makes of the instance of `opcode` in which every number is `number`.
    fn rewrite(&self, opcode: &OpcodeInfo, template: &Template, number: i64) -> Rewrite {
        let origin = |&arg| match arg {
            Arg::Slot => Origin::Slot,
            Arg::Imm(number) => Origin::Number(number),
            Arg::Flipped(_, bits) => Origin::Number(number ^ i64::from(bits)),
            Arg::Operand(at) if opcode.operands[usize::from(at)].role == Role::Other => {
                Origin::Number(number)
            }
            Arg::Operand(at) => Origin::Operand(at),
            _ => Origin::Absent,
        };
        let opcode = self.target.opcodes[template.opcode].name.to_owned();
        Rewrite { opcode, operands: template.args.iter().map(origin).collect() }
    }

    /// What a rewritten instruction has in its first tied use.
    fn tied_use(&self, form: &Rewrite) -> Option<Origin> {
        let operands = &self.llvm.opcodes.get(&form.opcode)?.operands;
        Some(form.operands[operands.iter().position(|it| it.tied_to.is_some())?])
    }

    /// The size of a register of `class` with so many bytes of each lane, as LLVM counts it: that of
    /// the shortest vector, if it is scalable.
    fn real_bytes(&self, class: &ClassInfo, lane_bytes: u8) -> usize {
        let reg = &self.target.regs[class.regs[0]];
        let bytes = u16::from(lane_bytes);
        usize::from(self.target.banks[reg.bank].scaled(bytes).unwrap_or(bytes))
            * usize::from(reg.lanes)
    }

    /// The registers of one lane that share a unit with any of `regs`.
    fn sharing_a_unit(&self, regs: &[RegId]) -> Names<'a> {
        let units: HashSet<_> =
            regs.iter().flat_map(|&reg| self.target.regs[reg].units()).collect();
        let regs = self.target.regs.iter();
        regs.filter(|reg| reg.lanes == 1 && units.contains(&reg.unit)).map(|reg| reg.name).collect()
    }

    fn names(&self, regs: &[RegId]) -> Names<'a> {
        regs.iter().map(|&reg| self.target.regs[reg].name).collect()
    }

    /// Those of LLVM's registers that the description has.
    fn described(&self, names: &'a [String]) -> Names<'a> {
        let names = names.iter().map(String::as_str);
        names.filter(|name| self.regs.contains_key(name)).collect()
    }

    /// Whether a value can ever be given this register.
    fn is_allocated(&self, name: &str) -> bool {
        self.regs.get(name).is_some_and(|&(_, allocated)| allocated)
    }
}
