//! The classes that are moved and spilled, with the instructions that LLVM's own allocator uses.

use std::collections::BTreeSet;

use regalloc_core::cli::probe::{Class, Code};

use crate::layout::{Layout, Place};
use crate::subject::Subject;

pub struct Form<'a> {
    pub class: &'a str,
    pub align: usize,
    /// The spill and the reload.
    pub code: [&'a Code; 2],
}

/// What spills and reloads a class, if each is one instruction that a template can spell. A back end
/// that is asked about another subtarget's class may answer anything, so little is taken on trust.
pub fn slot_code<'a>(subject: &Subject, class: &'a Class) -> Option<[&'a Code; 2]> {
    let [spill, reload] = class.slot_code.as_ref()?;
    let ([spill], [reload]) = (&spill[..], &reload[..]) else { return None };
    let is_sound = |code: &Code, hole: &str| {
        let (opcode, count) = (&subject.llvm.opcodes[&code.opcode], |it| {
            code.arguments.iter().filter(|&word| word == it).count()
        });
        let operand =
            code.arguments.iter().position(|it| it == hole).and_then(|it| opcode.operands.get(it));
        let admitted = operand.and_then(|it| subject.llvm.classes.get(it.class.as_ref()?));
        let takes = |reg: &String| admitted.is_some_and(|it| it.members.contains(reg));
        [count(hole), count("slot"), count("?")] == [1, 1, 0]
            && code.arguments.len() == opcode.operands.len()
            && opcode.implicit_defs.iter().all(|it| {
                subject
                    .llvm
                    .classes
                    .values()
                    .all(|class| !class.legal || !class.members.contains(it))
            })
            && class.members.iter().all(takes)
    };
    (is_sound(spill, "source") && is_sound(reload, "dest")).then_some([spill, reload])
}

/// Enough classes that each register which LLVM can spill is in one, unless it starts inside its unit.
pub fn choose<'a>(subject: &'a Subject, layout: &Layout<'a>) -> Vec<Form<'a>> {
    let (mut forms, mut covered) = (Vec::new(), BTreeSet::new());
    for (name, class) in subject.classes() {
        let places =
            layout.members(subject, name).into_iter().map(|it| layout.places.get(it).copied());
        let places = places.collect::<Option<Vec<_>>>().unwrap_or_default();
        let (Some(code), Some(&first)) = (slot_code(subject, class), places.first()) else {
            continue;
        };
        let is_uniform = places.iter().all(|&it| Place { unit: first.unit, ..it } == first);
        let is_whole = first.lanes == 1 || first.bytes == layout.banks[first.bank].bytes;
        let mut implicit = code
            .iter()
            .map(|it| &subject.llvm.opcodes[&it.opcode])
            .flat_map(|it| it.implicit_defs.iter().chain(&it.implicit_uses));
        let fits = first.offset == 0 && class.spill_bytes == first.lanes * first.bytes;
        if is_uniform
            && is_whole
            && fits
            && implicit.all(|it| layout.has(it))
            && !places.iter().all(|it| covered.contains(it))
        {
            covered.extend(places);
            forms.push((first, Form { class: name, align: class.spill_align, code }));
        }
    }
    forms.sort_by_key(|it| Place { unit: 0, ..it.0 });
    forms.into_iter().map(|it| it.1).collect()
}

pub fn template(code: &Code) -> String {
    format!("{}({})", code.opcode, code.arguments.join(", "))
}
