//! Whatever may be allocated can be moved and spilled.

use std::collections::HashMap;

use super::context::Context;
use crate::model::{Form, Mode};

/// For each unit, the most bytes of it that a form carries.
type Carried = HashMap<usize, u8>;

/// Checks the forms of each mode.
pub fn check(forms: &[Mode], context: Context) {
    let moves: Vec<_> = forms.iter().map(|mode| carried(&mode.moves, context)).collect();
    let slots: Vec<_> = forms.iter().map(|mode| carried(&mode.spills, context)).collect();
    for (kind, by_mode) in [("move", moves), ("slot", slots)] {
        by_mode.iter().enumerate().for_each(|(mode, it)| check_units(mode, it, kind, context));
        check_widths(&by_mode, kind, context);
    }
}

/// Forms for tuples are left out: they only save instructions, and cannot move a single lane.
fn carried(forms: &[Form], Context { registers, .. }: Context) -> Carried {
    let mut carried = Carried::new();
    for form in forms {
        let parts = registers.classes[form.class].regs.iter().map(|&reg| registers.regs[reg].part);
        for part in parts.filter(|part| part.lanes == 1) {
            let bytes = carried.entry(part.lane).or_default();
            *bytes = form.bytes.max(*bytes);
        }
    }
    carried
}

/// Each unit that may be allocated in a mode needs a form there.
fn check_units(mode: usize, carried: &Carried, kind: &str, context: Context) {
    let Context { registers, modes, errors } = context;
    let lacks =
        |unit| modes[mode].lacks.iter().any(|&it| registers.regs[it].units().contains(unit));
    for (index, bank) in registers.banks.values().enumerate() {
        let unit = bank.order.iter().find(|unit| !carried.contains_key(unit) && !lacks(unit));
        let reg = unit.and_then(|&unit| registers.regs.iter().find(|(_, it)| it.part.lane == unit));
        if let Some((reg, _)) = reg {
            let message = format!("the mode `{}` has no {kind} form for `{reg}`", modes.name(mode));
            let hint =
                format!("add one to `{kind}s` in `[forms]`, or leave `{reg}` out of `order`");
            let mode = (modes.span(mode), "this mode allocates it");
            errors.conflict(registers.banks.span(index), message, hint, mode);
        }
    }
}

/// Each class needs a form that is wide enough, though not in every mode.
fn check_widths(by_mode: &[Carried], kind: &str, Context { registers, errors, .. }: Context) {
    let mut widest = Carried::new();
    for unit in registers.banks.values().flat_map(|bank| &bank.order) {
        widest.extend(by_mode.iter().filter_map(|it| it.get(unit)).max().map(|&it| (*unit, it)));
    }
    for (index, (name, class)) in registers.classes.iter().enumerate() {
        let too_wide = |&reg: &usize| {
            let part = registers.regs[reg].part;
            widest.get(&part.lane).filter(|&&bytes| bytes < class.bytes.min(part.bytes))
        };
        if let Some(most) = class.regs.iter().find_map(too_wide) {
            let message = format!("no {kind} form carries the {} bytes of `{name}`", class.bytes);
            let hint = format!("the widest carries {most}; add one to `{kind}s` in `[forms]`");
            errors.report(registers.classes.span(index), message, hint);
        }
    }
}
