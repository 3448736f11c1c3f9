//! The differences between a description and LLVM, as sentences. None of this names a machine.

mod folds;
mod functions;
mod opcodes;
mod registers;

use std::collections::BTreeSet;
use std::fmt::Debug;

use regalloc_core::tables::{ModeId, RegId, Target};

use crate::probe::Machine;

/// A description in one mode, beside LLVM's view of a subtarget that has this mode.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub target: &'a Target,
    pub mode: ModeId,
    pub llvm: &'a Machine,
    /// The bytes that a line of assembly accesses, if its syntax tells.
    pub access_bytes: fn(&str) -> Option<u8>,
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
            let (extra, missing) = (ours - llvm, llvm - ours);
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
    fn names(&self, regs: &[RegId]) -> Names<'a> {
        regs.iter().map(|&reg| self.target.regs[reg].name).collect()
    }

    /// Those of LLVM's registers that the description has.
    fn described(&self, names: &'a [String]) -> Names<'a> {
        let names = names.iter().map(String::as_str);
        names.filter(|name| self.target.reg_named(name).is_some()).collect()
    }

    /// Whether a value can ever be given this register.
    fn is_allocated(&self, name: &str) -> bool {
        self.target.reg_named(name).is_some_and(|reg| {
            let reg = &self.target.regs[reg];
            reg.units().all(|unit| self.target.banks[reg.bank].order.contains(&unit))
        })
    }
}
