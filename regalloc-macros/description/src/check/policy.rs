//! Modes, and the rules that choose a function's mode and reserved registers.

use std::collections::HashMap;

use super::expressions::Expressions;
use super::features;
use super::sets::Sets;
use crate::model::{Expr, Mode, Policy, Registers};
use crate::names::{Names, unknown, words};
use crate::parse::manifest::{self, GuardedSet, Manifest};
use crate::source::{Diagnostics, Word};

/// The modes, as yet without forms.
pub fn modes(manifest: &Manifest, sets: &mut Sets, errors: &Diagnostics) -> Names<Mode> {
    let mut modes = Names::new("mode");
    for mode in &manifest.modes {
        let lacks = mode.lacks.as_ref().map(|set| sets.members(set)).unwrap_or_default();
        modes.declare(&mode.name, Mode { lacks, ..Mode::default() }, errors);
    }
    for (mode, model) in manifest.modes.iter().filter_map(|it| Some((&it.name, it.like.as_ref()?)))
    {
        if manifest.modes.iter().any(|it| it.name.text == model.text && it.like.is_some()) {
            let message = format!("`{model}` is itself like another mode");
            errors.report(model.span, message, "name one that has no `like`");
        } else if let Some(index) = modes.position(&mode.text) {
            modes[index].like = modes.find(model, errors);
        }
    }
    match manifest.modes.last() {
        None => errors.report(
            manifest.name.span,
            "a target needs at least one mode",
            "add a `[[mode]]` with a `name`",
        ),
        Some(manifest::Mode { when: Some(when), .. }) => {
            errors.report(
                when.span,
                "the last mode takes all other functions, so it has no `when`",
                "remove it, or add a mode after this one",
            );
        }
        Some(_) => {}
    }
    check_reachable(manifest.modes.iter().map(|it| (&it.name, &it.when)), errors);
    modes
}

pub fn check(
    manifest: &Manifest,
    registers: &Registers,
    sets: &mut Sets,
    errors: &Diagnostics,
) -> Policy {
    let written = &manifest.policy;
    let mut expressions = Expressions::new(written, &registers.banks, errors);
    let mut guarded = |rules: &[GuardedSet]| -> Vec<_> {
        let rules = rules.iter();
        rules.map(|it| (expressions.condition(it.when.as_ref()), sets.members(&it.regs))).collect()
    };
    let (reserved, callee_saved) = (guarded(&written.reserve), guarded(&written.callee_saved));
    check_reachable(written.callee_saved.iter().map(|it| (&it.regs, &it.when)), errors);

    let modes = manifest.modes.iter().map(|mode| expressions.condition(mode.when.as_ref()));
    let modes = modes.zip(0..).collect();
    let scratch = |it: &manifest::FrameScratch| {
        let slots_over = it.slots_over.as_ref().map(|it| expressions.integer(it));
        (expressions.condition(it.when.as_ref()), (sets.members(&it.regs), slots_over))
    };
    let frame_scratch = written.frame_scratch.iter().map(scratch).collect();
    let stack_align = written.stack_align.as_ref().map(|it| expressions.integer(it));
    let mut refusal = |it: &manifest::Refusal| -> (Expr, _) {
        (expressions.condition(Some(&it.when)), expressions.message(&it.because))
    };
    let refusals = written.refuse.iter().map(&mut refusal).collect();
    let lost_in_text = written.lost_in_text.iter().map(refusal).collect();
    let amendment = |it: &manifest::Amendment| {
        (expressions.condition(Some(&it.when)), (it.field.clone(), expressions.message(&it.value)))
    };
    let amendments = written.amend.iter().map(amendment).collect();
    let budgets = counted(&written.budgets, registers, sets, errors);
    let limits = written.budgets.iter().map(|it| expressions.integer(&it.at_most));
    let budgets = budgets.into_iter().zip(limits).collect();
    let occupancy = written.occupancy.as_ref().map(|it| expressions.integer(it));
    let spill_lanes = written.spill_lanes.as_ref().and_then(|it| {
        let [from, to] = [&it.from, &it.to].map(|name| registers.banks.find(name, errors));
        Some((from?, to?, expressions.integer(&it.bytes_per_unit)))
    });
    let (default_cpu, cpus) = cpus(written, errors);
    Policy {
        default_cpu,
        cpus,
        features: expressions.features.clone(),
        implications: features::implications(written, &expressions.features, errors),
        facts: expressions.finish(),
        refusals,
        lost_in_text,
        modes,
        reserved,
        frame_scratch,
        stack_align,
        reserving_fields: written.reserving_fields.clone(),
        callee_saved,
        budgets,
        occupancy,
        amendments,
        spill_lanes,
    }
}

/// The registers that each budget counts.
fn counted(
    budgets: &[manifest::Budget],
    registers: &Registers,
    sets: &mut Sets,
    errors: &Diagnostics,
) -> Vec<Vec<usize>> {
    let mut banks = HashMap::new();
    let count = |budget: &manifest::Budget| {
        let regs = sets.members(&budget.regs);
        let bank = regs.first().map(|&reg| registers.regs[reg].bank);
        let units = bank.map(|bank| registers.banks[bank].units.clone().take(regs.len()));
        if !units.is_some_and(|it| it.eq(regs.iter().flat_map(|&reg| registers.regs[reg].units())))
        {
            errors.report(
                budget.regs.span,
                "a budget counts the first units of a bank, in order",
                "write a range that starts at the bank's first unit",
            );
        } else if let Some(first) = banks.insert(bank, budget.regs.span) {
            let (message, hint) = ("this bank already has a budget", "join them with `min(a, b)`");
            errors.conflict(budget.regs.span, message, hint, (first, "it is here"));
        }
        regs
    };
    budgets.iter().map(count).collect()
}

/// The default processor, and all known ones.
fn cpus(policy: &manifest::Policy, errors: &Diagnostics) -> (String, Vec<String>) {
    let cpus: indexmap::IndexSet<_> =
        policy.cpus.values().flat_map(words).map(|it| it.text).collect();
    match (&policy.default_cpu, policy.cpus.keys().next()) {
        (None, Some(list)) => errors.report(
            list.0.span,
            "a policy that lists CPUs needs a `default_cpu`",
            "add it to `[policy]`, for functions that name no CPU",
        ),
        (Some(cpu), Some(_)) if !cpus.contains(&cpu.text) => {
            unknown::<()>("CPU", cpu, cpus.iter().map(String::as_str), errors);
        }
        _ => {}
    }
    (policy.default_cpu.clone().unwrap_or_default().text, cpus.into_iter().collect())
}

/// Where the first rule that holds wins, none may follow one with no condition, or with its own.
fn check_reachable<'a>(
    rules: impl Iterator<Item = (&'a Word, &'a Option<Word>)>,
    errors: &Diagnostics,
) {
    let mut earlier = HashMap::new();
    for (rule, when) in rules {
        let condition = when.as_ref().map(|it| Vec::from_iter(it.text.split_whitespace()));
        let always = earlier.get(&None).map(|&span| (span, "this has no `when`"));
        let same = earlier.get(&condition).map(|&span| (span, "this has the same `when`"));
        if let Some(winner) = always.or(same) {
            let hint = "the first entry that holds is taken, so put the general one last";
            errors.conflict(rule.span, "this is never chosen", hint, winner);
        }
        earlier.entry(condition).or_insert(rule.span);
    }
}
