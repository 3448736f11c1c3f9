//! Resolves names, and verifies everything that the engine will take on trust.
//!
//! Each step sees the results of the earlier ones. What is at fault stays declared where it can, so
//! that its uses do not add mistakes of their own.

mod addresses;
mod assignments;
mod banks;
mod coverage;
mod expressions;
mod features;
mod folds;
mod forms;
mod instructions;
mod numbers;
mod policy;
mod results;
mod sets;
mod templates;
mod variants;

use crate::expand::Declarations;
use crate::model::{HandOff, Machine, Mode, NeighbourRule, Opcode, Operand, Part, Reg, Registers};
use crate::names::Names;
use crate::parse::manifest::Manifest;
use crate::source::Diagnostics;

/// What instructions and forms are checked against.
#[derive(Clone, Copy)]
struct Context<'a> {
    registers: &'a Registers,
    modes: &'a Names<Mode>,
    errors: &'a Diagnostics,
}

/// The machine that is described. It is sound only if no mistake was reported.
pub fn check(manifest: &Manifest, rules: &Declarations, errors: &Diagnostics) -> Option<Machine> {
    let mut registers = banks::declare(manifest, errors);
    let mut sets = sets::Sets::new(manifest, &registers, errors);
    let allocation = banks::allocation(manifest, &registers, &mut sets, errors);
    let mut modes = policy::modes(manifest, &mut sets, errors);
    let policy = policy::check(manifest, &registers, &mut sets, errors);
    (registers.classes, registers.masks) = sets.finish();
    allocation.apply(&mut registers, errors);

    let context = Context { registers: &registers, modes: &modes, errors };
    let (groups, opcodes) = instructions::check(rules, context);
    let neighbour_rules = neighbour_rules(rules, context);
    assignments::check(&opcodes, &neighbour_rules, context);
    let templates = templates::Templates { context, groups: &groups, opcodes: &opcodes };
    let forms = forms::check(&manifest.forms, templates);
    let (jump, undefined) = forms.apply(&mut modes);

    let llvm = manifest.llvm.clone().map(|written| {
        let banks = written.slots.iter().filter_map(|it| registers.banks.find(&it.bank, errors));
        let scratch = written.cfi_scratch.iter().flat_map(crate::names::words);
        let cfi_scratch = scratch.filter_map(|name| registers.regs.find(&name, errors)).collect();
        HandOff { slot_banks: banks.collect(), cfi_scratch, written }
    });

    registers.banks.limit(1 << u8::BITS, errors);
    registers.regs.limit(1 << u16::BITS, errors);
    registers.sub_regs.limit(1 << u16::BITS, errors);
    registers.classes.limit(1 << u16::BITS, errors);
    modes.limit(1 << u8::BITS, errors);
    opcodes.limit(1 << u16::BITS, errors);
    Some(Machine {
        name: manifest.name.text.clone(),
        registers,
        modes,
        groups,
        opcodes,
        neighbour_rules,
        jump: jump?,
        undefined,
        policy,
        llvm,
    })
}

fn neighbour_rules(rules: &Declarations, context: Context) -> Names<NeighbourRule> {
    let mut checked = Names::<NeighbourRule>::new("rule");
    for rule in &rules.neighbour_rules {
        let class = |name| context.registers.classes.find(name, context.errors);
        if let (Some(when), Some(others)) = (class(&rule.when), class(&rule.others)) {
            if let Some(same) =
                checked.values().position(|it| (it.when, it.others) == (when, others))
            {
                let (message, same) =
                    ("this rule repeats another", (checked.span(same), "this one"));
                context.errors.conflict(rule.name.span, message, "remove one of them", same);
            }
            checked.declare(&rule.name, NeighbourRule { when, others }, context.errors);
        }
    }
    checked
}

impl Context<'_> {
    /// Whether two classes share a register.
    fn overlap(&self, a: usize, b: usize) -> bool {
        let [a_regs, b_regs] = [a, b].map(|class| &self.registers.classes[class].regs);
        a == b
            || a_regs.is_empty()
            || b_regs.is_empty()
            || a_regs.iter().any(|it| b_regs.contains(it))
    }

    /// Whether a register of the class `wide` starts where one of `narrow` does, and is no smaller.
    fn widens(&self, narrow: usize, wide: usize) -> bool {
        let parts = |class: usize| {
            self.registers.classes[class].regs.iter().map(|&reg| self.registers.regs[reg].part)
        };
        self.overlap(narrow, wide)
            || parts(narrow).any(|narrow| {
                parts(wide)
                    .any(|wide| Part { bytes: wide.bytes.max(narrow.bytes), ..narrow } == wide)
            })
    }

    /// Whether an operand has a class, and every register that it may be passes `test`.
    fn all_regs(&self, operand: &Operand, test: impl Fn(&Reg) -> bool) -> bool {
        let mut regs = operand.classes.iter().flat_map(|&it| &self.registers.classes[it].regs);
        (operand.faulty || !operand.classes.is_empty())
            && regs.all(|&reg| test(&self.registers.regs[reg]))
    }

    /// Whether a register is exactly one unit.
    fn is_whole(&self, reg: &Reg) -> bool {
        reg.part.lanes == 1 && reg.part.bytes == self.registers.banks[reg.bank].bytes
    }

    /// Whether a def leaves nothing of what its unit held.
    fn sets_whole_unit(&self, opcode: &Opcode, def: usize) -> bool {
        !opcode.traits.contains("may_not_write")
            && self.all_regs(&opcode.operands[def], |reg| reg.clears || self.is_whole(reg))
    }
}
