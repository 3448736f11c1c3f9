//! The opcodes, in families of those that are declared alike.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use regalloc_core::cli::probe::{Opcode, Operand};

use crate::layout::Layout;
use crate::names::wrap;
use crate::package::Files;
use crate::subject::Subject;

/// The name of each file, and what it opens with.
const FILES: [(&str, &str); 3] = [
    ("compute.rules", "Opcodes that access no memory."),
    ("control.rules", "Branches, calls and returns."),
    ("memory.rules", "Opcodes that may load or store."),
];

/// The start of a use of the shape, and its declaration.
const PREDICATE: (&str, &str) = (
    "only_if(",
    "# An instruction runs only if its condition holds of the flags. One that always runs names no flags.\n\
     shape only_if(c) = condition: imm, use flags: {c}?\n",
);

pub struct Family<'a> {
    file: usize,
    clauses: Vec<String>,
    opcodes: Vec<&'a str>,
    /// The classes and the registers that its clauses name.
    pub classes: BTreeSet<&'a str>,
    pub regs: BTreeSet<&'a str>,
}

/// Every opcode whose classes and registers the layout has.
pub fn families<'a>(subject: &'a Subject, layout: &Layout<'a>) -> Vec<Family<'a>> {
    let classes = subject.llvm.classes.keys().map(String::as_str);
    let usable = BTreeSet::from_iter(classes.filter(|it| !layout.members(subject, it).is_empty()));
    let mut families = BTreeMap::<_, Family>::new();
    for (name, opcode) in subject.llvm.opcodes.iter().filter(|(_, it)| !it.generic) {
        let classes =
            BTreeSet::from_iter(opcode.operands.iter().filter_map(|it| it.class.as_deref()));
        let regs = opcode.implicit_defs.iter().chain(&opcode.implicit_uses).map(String::as_str);
        let regs = BTreeSet::from_iter(regs);
        if classes.is_subset(&usable) && regs.iter().all(|it| layout.has(it)) {
            let (file, clauses) = (file_of(opcode), [operands(opcode), effects(opcode)].concat());
            let family =
                Family { file, clauses: clauses.clone(), opcodes: Vec::new(), classes, regs };
            families.entry((file, clauses)).or_insert(family).opcodes.push(name);
        }
    }
    let mut families = Vec::from_iter(families.into_values());
    families.sort_by_key(|it| (it.file, it.opcodes[0]));
    families
}

fn file_of(opcode: &Opcode) -> usize {
    if opcode.terminator || opcode.call {
        1
    } else {
        2 * usize::from(opcode.loads || opcode.stores)
    }
}

fn operands(opcode: &Opcode) -> Vec<String> {
    let (names, mut clauses) = (operand_names(&opcode.operands), Vec::new());
    let is_predicate = |[a, b]: &[Operand; 2]| {
        a.predicate && b.predicate && a.class.is_none() && b.class.is_some()
    };
    let pair = opcode
        .operands
        .array_windows()
        .position(is_predicate)
        .filter(|_| opcode.operands.iter().filter(|it| it.predicate).count() == 2);
    let is_plain =
        !(opcode.loads || opcode.stores || opcode.terminator || opcode.call || opcode.variadic);
    for (position, (operand, name)) in opcode.operands.iter().zip(&names).enumerate() {
        if pair == Some(position) {
            clauses.push(format!(
                "{}{})",
                PREDICATE.0,
                opcode.operands[position + 1].class.as_deref().unwrap_or_default()
            ));
        } else if pair.is_none_or(|it| it + 1 != position) {
            let tie = operand.tied_to.map(|def| format!(" = {}", names[usize::from(def)]));
            // An address may be a frame object, or lack a part.
            let may_lack = operand.optional
                || !operand.def && tie.is_none() && (opcode.loads || opcode.stores);
            let class = operand
                .class
                .as_ref()
                .map(|it| format!(": {it}{}", if may_lack { "?" } else { "" }));
            clauses.push(match (operand.def, class, tie) {
                (true, class, _) => format!(
                    "{}def {name}{}",
                    if operand.early { "early " } else { "" },
                    class.unwrap_or_default()
                ),
                (false, None, None) => {
                    format!("{name}: {}", if operand.immediate || is_plain { "imm" } else { "any" })
                }
                (false, class, tie) => {
                    format!("use {name}{}{}", class.unwrap_or_default(), tie.unwrap_or_default())
                }
            });
        }
    }
    clauses
}

/// Results are `d`, `d2` and so on, inputs `a`, and the rest `k`.
fn operand_names(operands: &[Operand]) -> Vec<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    let name = |operand: &Operand| {
        let letter = match operand {
            Operand { optional: true, .. } => "sets",
            Operand { predicate: true, .. } => "p",
            Operand { def: true, .. } => "d",
            Operand { class: None, tied_to: None, .. } => "k",
            _ => "a",
        };
        match *counts.entry(letter).and_modify(|it| *it += 1).or_insert(1) {
            1 => letter.to_owned(),
            count => format!("{letter}{count}"),
        }
    };
    operands.iter().map(name).collect()
}

fn effects(opcode: &Opcode) -> Vec<String> {
    let lists = [("clobbers", &opcode.implicit_defs), ("reads", &opcode.implicit_uses)];
    let lists = lists
        .into_iter()
        .filter(|it| !it.1.is_empty())
        .map(|(key, regs)| format!("{key} {}", regs.join(" ")));
    let traits = [
        ("remat", is_constant(opcode)),
        ("calls", opcode.call && !opcode.terminator),
        ("terminator", opcode.terminator),
        ("barrier", opcode.terminator && opcode.barrier),
        ("tail_call", opcode.call && opcode.returns && opcode.terminator && opcode.barrier),
        ("variadic", opcode.variadic),
    ];
    lists.chain(traits.into_iter().filter(|it| it.1).map(|it| it.0.to_owned())).collect()
}

/// LLVM repeats more, but some of those only by code of its own, such as for a new label.
fn is_constant(opcode: &Opcode) -> bool {
    let registers =
        opcode.operands.iter().filter(|it| it.class.is_some() && !it.optional && !it.predicate);
    let has_effects =
        !opcode.pure || opcode.loads || opcode.terminator || opcode.variadic || opcode.unique;
    opcode.rematerializable && opcode.cheap && !has_effects && registers.map(|it| it.def).eq([true])
}

/// The files, and the family that each of their lines belongs to.
pub fn write(families: &[Family]) -> (Files, BTreeMap<(PathBuf, usize), usize>) {
    let (mut files, mut lines) = (Files::new(), BTreeMap::new());
    for (file, (name, heading)) in FILES.into_iter().enumerate() {
        let mut text = format!("# {heading} A family has those that LLVM declares alike.\n\n");
        if file == 0
            && families.iter().any(|it| it.clauses.iter().any(|it| it.starts_with(PREDICATE.0)))
        {
            text += &format!("{}\n", PREDICATE.1);
        }
        let mut line = text.lines().count();
        for (number, family) in families.iter().enumerate().filter(|(_, it)| it.file == file) {
            let declaration = family.to_text();
            for _ in declaration.lines() {
                line += 1;
                lines.insert((name.into(), line), number);
            }
            text += &declaration;
        }
        files.insert(name.into(), text);
    }
    (files, lines)
}

impl Family<'_> {
    fn to_text(&self) -> String {
        let mut clauses = Vec::from_iter(self.clauses.iter().map(|it| format!("{it},")));
        clauses.last_mut().map(String::pop);
        let declare = |name: &str| {
            format!("{name}  {}", wrap(&clauses, "    ").trim_start()).trim_end().to_owned()
        };
        match &self.opcodes[..] {
            [only] => format!("{}\n", declare(only)),
            few if few.join(" ").len() + declare("").len() < 95 => {
                format!("family op in {} {{ {} }}\n", few.join(" "), declare("{op}"))
            }
            few if few.join(" ").len() < 100 => {
                format!("family op in {} {{\n  {} }}\n", few.join(" "), declare("{op}"))
            }
            many => format!("family op in [\n{}\n] {{ {} }}\n", wrap(many, "  "), declare("{op}")),
        }
    }
}
