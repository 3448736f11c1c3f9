//! Resolves names, and verifies everything that the engine will take on trust.
//!
//! Each step sees the results of the earlier ones. What is at fault stays declared where it can, so
//! that its uses do not add mistakes of their own.

mod addresses;
mod aliases;
mod assignments;
mod banks;
mod context;
mod costs;
mod coverage;
mod expressions;
mod features;
mod folds;
mod forms;
mod instructions;
mod lanewise;
mod numbers;
mod policy;
mod rebanked;
mod results;
mod scalable;
mod sets;
mod shorter;
mod templates;
mod variants;
mod within;

use crate::expand::Declarations;
use crate::model::{HandOff, Machine, NeighbourRule, Places};
use crate::names::Names;
use crate::parse::manifest::Manifest;
use crate::source::Diagnostics;
use context::Context;

/// The machine that is described. It is sound only if no mistake was reported.
pub fn check(manifest: &Manifest, rules: &Declarations, errors: &Diagnostics) -> Option<Machine> {
    let mut registers = banks::declare(manifest, errors);
    let mut sets = sets::Sets::new(manifest, &registers, errors);
    let allocation = banks::allocation(manifest, &registers, &mut sets, errors);
    let mut modes = policy::modes(manifest, &mut sets, errors);
    let policy = policy::check(manifest, &registers, &mut sets, errors);
    (registers.classes, registers.masks) = sets.finish();
    allocation.apply(&mut registers, errors);
    scalable::apply(manifest, &mut registers, errors);
    aliases::name_parts(manifest, &mut registers, errors);
    aliases::add_exceptions(manifest, &mut registers, errors);

    let context = Context { registers: &registers, modes: &modes, errors };
    let (groups, opcodes) = instructions::check(rules, context);
    let neighbour_rules = neighbour_rules(rules, context);
    assignments::check(&opcodes, &neighbour_rules, context);
    let templates = templates::Templates { context, groups: &groups, opcodes: &opcodes };
    let forms = forms::check(&manifest.forms, templates);
    let own_jumps =
        Vec::from_iter(manifest.modes.iter().map(|it| forms::jump(it.jump.as_ref()?, templates)));
    let (jump, undefined) = forms.apply(&mut modes);
    own_jumps
        .into_iter()
        .take(modes.len())
        .enumerate()
        .for_each(|(mode, it)| modes[mode].jump = it);

    if manifest.forms.whole_slots {
        folds::check_whole(&opcodes, &registers, errors);
    }

    let costs = costs::check(&manifest.costs, errors);
    let llvm = manifest.llvm.clone().map(|written| {
        let banks = written.slots.iter().filter_map(|it| registers.banks.find(&it.bank, errors));
        let scratch = written.cfi_scratch.iter().flat_map(crate::names::words);
        let cfi_scratch = scratch.filter_map(|name| registers.regs.find(&name, errors)).collect();
        let first_round = written.first_round.as_ref();
        let first_bank = first_round.and_then(|it| registers.banks.find(&it.bank, errors));
        HandOff {
            slot_banks: banks.collect(),
            cfi_scratch,
            first_bank,
            written,
            places: Places::default(),
        }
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
        whole_slots: manifest.forms.whole_slots,
        jump: jump?,
        undefined,
        costs,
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
