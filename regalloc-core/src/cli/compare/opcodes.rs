//! Operands, implicit registers and traits.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::tables::{ClassId, OpcodeInfo, OperandInfo, Role, Traits};

use super::{Comparison, Differences, Names};
use crate::cli::probe::{Opcode, Operand};

/// The members of each class that a value can be given. Thousands of operands share a few classes.
struct Choices<'a> {
    ours: Vec<Names<'a>>,
    llvm: BTreeMap<&'a str, Names<'a>>,
    /// The pairs that were found to be equal.
    equal: BTreeSet<(ClassId, &'a str)>,
}

/// How many of LLVM's opcodes a description has.
#[derive(Debug, PartialEq, Eq)]
pub struct Coverage {
    /// Without those that it only refuses.
    pub described: usize,
    /// With the many that LLVM makes only after allocation, or for other processors.
    pub in_llvm: usize,
}

impl fmt::Display for Coverage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [described, all] = [self.described, self.in_llvm].map(with_commas);
        write!(formatter, "{described} of LLVM's {all} are described")
    }
}

fn with_commas(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", with_commas(thousands), number % 1000),
    }
}

impl<'a> Comparison<'a> {
    /// Counts the opcodes on both sides.
    pub fn coverage(&self) -> Coverage {
        let accepted = self.target.opcodes.iter().filter(|it| it.refusal.is_none());
        let described = accepted.filter(|it| self.llvm.opcodes.contains_key(it.name)).count();
        Coverage { described, in_llvm: self.llvm.opcode_count }
    }

    /// Every opcode must be declared as LLVM declares it, with the widest classes that it allows.
    /// Only a jump may take fewer, since later passes put code ahead of it. Those that the subtarget
    /// lacks can be `left_out`.
    pub fn opcodes(&self, left_out: impl Fn(&str) -> bool) -> Differences {
        let mut found = Differences::default();
        let mut choices = self.choices();
        for opcode in self.target.opcodes.iter().filter(|opcode| !left_out(opcode.name)) {
            let llvm = found.known(opcode.name, self.llvm.opcodes.get(opcode.name));
            let Some(llvm) = llvm.filter(|_| reaches_the_engine(opcode)) else { continue };
            let counts = (opcode.operands.len(), llvm.operands.len());
            found.equal(opcode.name, "the number of operands", counts.0, counts.1);
            let is_generic = llvm.generic;
            for (operand, llvm) in opcode.operands.iter().zip(&llvm.operands) {
                let subject = format!("{} {}", opcode.name, operand.name);
                compare_roles(&subject, operand, llvm, &mut found);
                let class = operand.class(self.mode);
                let is_wary = opcode.traits.contains(Traits::BARRIER) && choices.nest(class, llvm);
                if !(is_generic && operand.classes.is_empty() || is_wary) {
                    choices.compare(&subject, class, llvm, &mut found);
                }
            }
            for (what, ours, llvm) in [
                ("clobbers", opcode.implicit_defs, &llvm.implicit_defs),
                ("reads", opcode.implicit_uses, &llvm.implicit_uses),
            ] {
                let llvm = llvm.iter().map(String::as_str).collect();
                found.same_names(opcode.name, what, &self.names(ours), &llvm);
            }
            compare_traits(opcode, llvm, &mut found);
        }
        found
    }

    fn choices(&self) -> Choices<'a> {
        let lacking = self.target.modes[self.mode].reserved.iter();
        let lacking: BTreeSet<_> = lacking.flat_map(|&reg| self.target.regs[reg].units()).collect();
        let allocated = |mut names: Names<'a>| {
            let units = |name: &str| self.target.regs[self.regs[name].0].units();
            names.retain(|name| {
                self.is_allocated(name) && !units(name).any(|it| lacking.contains(&it))
            });
            names
        };
        let ours = self.target.classes.iter().map(|class| allocated(self.names(class.regs)));
        let llvm = (self.llvm.classes.iter())
            .map(|(name, class)| (name.as_str(), allocated(self.described(&class.members))));
        Choices { ours: ours.collect(), llvm: llvm.collect(), equal: BTreeSet::new() }
    }
}

impl<'a> Choices<'a> {
    fn nest(&self, ours: Option<ClassId>, llvm: &Operand) -> bool {
        let classes = ours.zip(llvm.class.as_deref());
        classes.is_some_and(|(ours, llvm)| self.ours[ours].is_subset(&self.llvm[llvm]))
    }

    fn compare(
        &mut self,
        subject: &str,
        ours: Option<ClassId>,
        llvm: &'a Operand,
        found: &mut Differences,
    ) {
        match (ours, llvm.class.as_deref()) {
            (Some(ours), Some(llvm)) if self.equal.contains(&(ours, llvm)) => {}
            (Some(ours), Some(llvm)) if self.ours[ours] == self.llvm[llvm] => {
                self.equal.insert((ours, llvm));
            }
            (Some(ours), Some(llvm)) => {
                found.same_names(subject, "class", &self.ours[ours], &self.llvm[llvm]);
            }
            (ours, llvm) => found.equal(subject, "having a class", ours.is_some(), llvm.is_some()),
        }
    }
}

fn compare_roles(subject: &str, ours: &OperandInfo, llvm: &Operand, found: &mut Differences) {
    found.equal(subject, "being a def", matches!(ours.role, Role::Def | Role::EarlyDef), llvm.def);
    found.equal(subject, "being early", ours.role == Role::EarlyDef, llvm.early);
    found.equal(subject, "the tie", ours.tied_to, llvm.tied_to);
}

fn compare_traits(opcode: &OpcodeInfo, llvm: &Opcode, found: &mut Differences) {
    let has = |wanted| opcode.traits.contains(wanted);
    found.equal(opcode.name, "terminator", has(Traits::TERMINATOR), llvm.terminator);
    // LLVM gives the flag to some calls that do return.
    if llvm.terminator || has(Traits::BARRIER) {
        found.equal(opcode.name, "barrier", has(Traits::BARRIER), llvm.barrier);
    }
    found.equal(opcode.name, "variadic", has(Traits::VARIADIC), llvm.variadic);
    // LLVM's flag is a permission, which a description need not use. It is seldom given to an
    // instruction that needs its inputs in registers, such as a load with a base.
    if has(Traits::REMAT) {
        let has_inputs = opcode.operands.iter().any(|it| it.role == Role::Use);
        found.equal(opcode.name, "remat", true, llvm.rematerializable || has_inputs && llvm.pure);
        // What is never stored is repeated whatever it reads.
        if !has(Traits::NEVER_STORED) {
            found.equal(opcode.name, "loads", has(Traits::LOADS), llvm.loads);
        }
    }
}

/// The MIR reader takes those of SSA form apart by their traits, so they describe no operands.
fn reaches_the_engine(opcode: &OpcodeInfo) -> bool {
    opcode.refusal.is_none()
        && !opcode
            .traits
            .intersects(Traits::PHI | Traits::SEQUENCE | Traits::INSERTS | Traits::EXTRACTS)
}
