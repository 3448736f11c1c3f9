//! Cuts a machine down to the opcodes that a user names, and those that the allocator may make of them.

use crate::model::{Machine, Opcode};
use crate::names::nearest;

/// Returns each name that is no opcode's, with a message.
pub fn keep_only<'a>(
    machine: &mut Machine,
    names: impl Iterator<Item = &'a str>,
) -> Vec<(&'a str, String)> {
    let (mut pending, mut unknown) = (Vec::new(), Vec::new());
    for name in names {
        match machine.opcodes.position(name) {
            Some(opcode) => pending.push(opcode),
            None => unknown.push((name, complaint(machine, name))),
        }
    }
    let is_copy = |opcode: &Opcode| opcode.traits.contains("copy") && opcode.operands.len() == 2;
    pending.extend(machine.opcodes.values().position(is_copy));
    pending.extend(named_by_forms(machine).map(|it| *it));
    let mut is_kept = vec![false; machine.opcodes.len()];
    while let Some(opcode) = pending.pop() {
        if !std::mem::replace(&mut is_kept[opcode], true) {
            pending.extend(named_by(&mut machine.opcodes[opcode]).map(|it| *it));
        }
    }
    renumber(machine, &is_kept);
    // The rest of LLVM's opcodes are missing, so no MIR could be read.
    machine.llvm = None;
    unknown
}

fn complaint(machine: &Machine, name: &str) -> String {
    let in_other_case = machine.opcodes.names().find(|it| it.eq_ignore_ascii_case(name));
    let hint = in_other_case
        .or_else(|| nearest(name, machine.opcodes.names()))
        .map(|it| format!("; did you mean `{it}`?"));
    format!("{} has no opcode `{name}`{}", machine.name, hint.unwrap_or_default())
}

fn renumber(machine: &mut Machine, is_kept: &[bool]) {
    let count = |kept: &mut usize, &it| Some(std::mem::replace(kept, *kept + usize::from(it)));
    let numbers = Vec::from_iter(is_kept.iter().scan(0, count));
    machine.opcodes.retain(is_kept);
    named_by_forms(machine).for_each(|it| *it = numbers[*it]);
    for opcode in 0..machine.opcodes.len() {
        named_by(&mut machine.opcodes[opcode]).for_each(|it| *it = numbers[*it]);
    }
}

/// The opcodes of moves, spills, reloads, jumps and marks.
fn named_by_forms(machine: &mut Machine) -> impl Iterator<Item = &mut usize> {
    let of_modes = machine.modes.values_mut().flat_map(|mode| {
        let forms = [&mut mode.moves, &mut mode.swaps, &mut mode.spills, &mut mode.reloads];
        forms.into_iter().flatten().flat_map(|form| &mut form.code).chain(&mut mode.jump)
    });
    of_modes.chain([&mut machine.jump]).chain(&mut machine.undefined).map(|it| &mut it.opcode)
}

/// Those of an opcode's other forms.
fn named_by(opcode: &mut Opcode) -> impl Iterator<Item = &mut usize> {
    let folds = opcode.folds.iter_mut().map(|it| &mut it.form);
    let variants = opcode.variants.iter_mut().map(|it| &mut it.form);
    let forms = folds.chain(variants).chain(&mut opcode.flagless).chain(&mut opcode.extended);
    forms.map(|it| &mut it.opcode).chain(&mut opcode.rebanked).chain(&mut opcode.lanewise)
}
