//! Sets of registers, and the classes and masks that name them.
//!
//! Named sets may refer to each other in any order, so each is evaluated when it is first needed.

use std::collections::HashMap;

use indexmap::IndexSet;
use wildmatch::WildMatch;

use crate::model::{Class, Part, Reg, Registers};
use crate::names::{Names, spell_out, unknown};
use crate::nesting::Nesting;
use crate::parse::manifest::Manifest;
use crate::parse::{Node, Rule, parse};
use crate::source::{Diagnostics, Span, Word};

/// Registers in the order in which they were named.
#[derive(Clone, Default)]
struct Set {
    regs: IndexSet<usize>,
    /// How much of a register its values fill, if that was said or inherited.
    bytes: Option<u8>,
}

#[derive(Clone, Copy)]
enum Definition<'a> {
    Class(&'a Word),
    Mask(&'a Word),
    /// A class that its name defines.
    Inferred,
}

enum State {
    Waiting,
    Evaluating,
    /// `None` if the definition is at fault.
    Done(Option<Set>),
}

pub struct Sets<'a> {
    registers: &'a Registers,
    by_part: HashMap<Part, usize>,
    named: Names<(Definition<'a>, State)>,
    /// The meanings of the pieces of inferred names.
    readings: HashMap<String, Vec<Set>>,
    nesting: Nesting,
    errors: &'a Diagnostics,
}

impl<'a> Sets<'a> {
    pub fn new(manifest: &'a Manifest, registers: &'a Registers, errors: &'a Diagnostics) -> Self {
        let classes =
            manifest.classes.iter().map(|(names, set)| (&names.0, Definition::Class(set)));
        let masks = manifest.masks.iter().map(|(names, set)| (&names.0, Definition::Mask(set)));
        let inferred = (&manifest.inferred.classes, Definition::Inferred);
        let mut named = Names::new("class or mask");
        for (names, definition) in classes.chain([inferred]).chain(masks) {
            for name in spell_out(names, errors) {
                named.declare(&name, (definition, State::Waiting), errors);
            }
        }
        let by_part = registers.regs.values().map(|reg| reg.part).zip(0..).collect();
        Self {
            registers,
            by_part,
            named,
            readings: HashMap::new(),
            nesting: Nesting::default(),
            errors,
        }
    }

    /// The members of a set that is written in the manifest.
    pub fn members(&mut self, text: &Word) -> Vec<usize> {
        self.evaluate(text).map(|set| set.regs.into_iter().collect()).unwrap_or_default()
    }

    /// The classes and the masks.
    pub fn finish(mut self) -> (Names<Class>, Names<Vec<usize>>) {
        let (mut classes, mut masks) = (Names::new("class"), Names::new("mask"));
        for index in 0..self.named.len() {
            let name = Word::new(self.named.name(index), self.named.span(index));
            let set = self.named_set(index, name.span);
            if let Definition::Mask(_) = self.named[index].0 {
                masks.declare(&name, Vec::from_iter(set.unwrap_or_default().regs), self.errors);
            } else {
                let class = set.and_then(|set| self.class(&name, set));
                classes.declare(&name, class.unwrap_or_default(), self.errors);
            }
        }
        (classes, masks)
    }

    fn class(&self, name: &Word, set: Set) -> Option<Class> {
        let Some(&first) = set.regs.first() else {
            return self.errors.fail(name.span, format!("the class `{name}` is empty"), "`-` and `&` apply from left to right, and `tuples` finds only those that a bank declares");
        };
        let room = self.registers.regs[first].part.bytes;
        let bytes = set.bytes.unwrap_or(room);
        if !(1..=room).contains(&bytes) {
            let message =
                format!("`{name}` cannot fill {bytes} bytes of a register that has {room}");
            return self.errors.fail(
                name.span,
                message,
                "correct `as N bytes`, or start the set with a wider register",
            );
        }
        Some(Class { regs: set.regs.into_iter().collect(), bytes })
    }

    /// The class or mask that is named at `used`.
    fn named_set(&mut self, index: usize, used: Span) -> Option<Set> {
        let name = Word::new(self.named.name(index), self.named.span(index));
        match &self.named[index].1 {
            State::Done(set) => return set.clone(),
            State::Evaluating => {
                let message = format!("`{name}` is defined by itself");
                let hint = "sets may use each other, but not in a circle";
                self.errors.conflict(
                    used,
                    message,
                    hint,
                    (name.span, "its definition starts here"),
                );
                return None;
            }
            State::Waiting => self.named[index].1 = State::Evaluating,
        }
        let set = match self.named[index].0 {
            Definition::Class(text) | Definition::Mask(text) => self.evaluate(text),
            Definition::Inferred => self.infer(&name),
        };
        self.named[index].1 = State::Done(set.clone());
        set
    }

    fn evaluate(&mut self, text: &Word) -> Option<Set> {
        let node = parse(Rule::sized_set, text, self.errors)?;
        let mut set = node.find(Rule::set).map_or(Some(Set::default()), |set| self.set(&set))?;
        if let Some(bytes) = node.find(Rule::integer) {
            set.bytes = Some(bytes.word().number(self.errors)?);
        }
        Some(set)
    }

    fn set(&mut self, node: &Node) -> Option<Set> {
        let _level = self.nesting.enter(node.span(), self.errors)?;
        match node.rule() {
            Rule::set | Rule::union => self.combine(node),
            Rule::with => {
                let sub = self.registers.sub_regs.find(&node.child(0).word(), self.errors)?;
                let within = match node.find(Rule::set) {
                    Some(set) => Some(self.set(&set)?),
                    None => None,
                };
                let regs = 0..self.registers.regs.len();
                let regs = regs.filter(|&reg| self.has_part(reg, sub, within.as_ref())).collect();
                Some(Set { regs, bytes: None })
            }
            Rule::tuples => self.tuples(node),
            _ => {
                let names = spell_out(&node.word(), self.errors);
                unite(names.iter().map(|name| self.name(name)).collect())
            }
        }
    }

    fn combine(&mut self, node: &Node) -> Option<Set> {
        // All operands are evaluated before any may fail, so that each reports its mistakes.
        let operands = node.children().filter(|child| child.rule() != Rule::set_op);
        let operands: Vec<_> = operands.map(|operand| self.set(&operand)).collect();
        if node.rule() == Rule::union {
            return unite(operands);
        }
        let mut operands = operands.into_iter();
        let mut result = operands.next()??;
        for (operator, operand) in node.all(Rule::set_op).zip(operands) {
            let operand = operand?.regs;
            match operator.text() {
                "-" => result.regs.retain(|reg| !operand.contains(reg)),
                "&" => result.regs.retain(|reg| operand.contains(reg)),
                _ => result.regs.extend(operand),
            }
        }
        Some(result)
    }

    fn name(&mut self, name: &Word) -> Option<Set> {
        let regs = &self.registers.regs;
        let of = |regs| Some(Set { regs, bytes: None });
        if name.text.contains('*') {
            let pattern = WildMatch::new(&name.text);
            let single = (0..regs.len()).filter(|&reg| regs[reg].part.lanes == 1);
            let found: IndexSet<_> =
                single.filter(|&reg| pattern.matches(regs.name(reg))).collect();
            if found.is_empty() {
                return self.errors.fail(
                    name.span,
                    format!("no register matches `{name}`"),
                    "`*` stands for any letters in the name of a register that is not a tuple",
                );
            }
            of(found)
        } else if let Some(reg) = regs.position(&name.text) {
            of([reg].into())
        } else if let Some(index) = self.named.position(&name.text) {
            self.named_set(index, name.span)
        } else {
            unknown("register or class", name, regs.names().chain(self.named.names()), self.errors)
        }
    }

    fn tuples(&mut self, node: &Node) -> Option<Set> {
        let Registers { regs, banks, .. } = self.registers;
        let over = self.set(&node.child(0))?;
        let lanes_of = |reg: &Reg| {
            let bytes = reg.part.bytes;
            reg.units().map(move |unit| (unit, bytes))
        };
        let allowed: IndexSet<_> = over.regs.iter().flat_map(|&reg| lanes_of(&regs[reg])).collect();
        // A tuple of groups has as many of those as it says.
        let group = over.regs.first().map_or(1, |&reg| regs[reg].group);
        let lanes = node.child(1).word().number::<u8>(self.errors)?.saturating_mul(group);
        let align = node.children().nth(2).map_or(Some(1), |it| it.word().number(self.errors))?;
        let tuples = (0..regs.len()).filter(|&index| {
            let (reg, bank) = (&regs[index], &banks[regs[index].bank]);
            (reg.part.lanes, reg.group) == (lanes, group)
                && (reg.part.lane - bank.units.start).is_multiple_of(align)
                && lanes_of(reg).all(|lane| allowed.contains(&lane))
        });
        Some(Set { regs: tuples.collect(), bytes: None })
    }

    /// Whether `sub` names a register that is a proper part of `reg`, and is in `within`.
    fn has_part(&self, reg: usize, sub: usize, within: Option<&Set>) -> bool {
        let (whole, sub) = (self.registers.regs[reg].part, self.registers.sub_regs[sub]);
        let inside = sub.lane + usize::from(sub.lanes) <= whole.lanes.into()
            && sub.offset.saturating_add(sub.bytes) <= whole.bytes;
        let offset = whole.offset.saturating_add(sub.offset);
        let part = self.by_part.get(&Part { lane: whole.lane + sub.lane, offset, ..sub });
        inside
            && part.is_some_and(|&it| it != reg && within.is_none_or(|set| set.regs.contains(&it)))
    }

    /// The one set that a name such as `a_with_sub_in_b_and_c` can mean.
    fn infer(&mut self, name: &Word) -> Option<Set> {
        let readings = self.compounds(&name.text);
        let mut faulty = self
            .named
            .iter()
            .filter(|(_, it)| matches!(it, (Definition::Class(_), State::Done(None))));
        match &readings[..] {
            [set] => Some(set.clone()),
            [] if faulty.any(|(class, _)| name.text.contains(class)) => None,
            [] => self.errors.fail(
                name.span,
                format!(
                    "`{name}` is empty, or is not `A_and_B`, `A_with_SUB` or `A_with_SUB_in_B`"
                ),
                "check each part of the name, or define it in `[classes]`",
            ),
            _ => self.errors.fail(
                name.span,
                format!("`{name}` is ambiguous; define it as a class"),
                "move it to `[classes]`, with the set that is meant",
            ),
        }
    }

    /// The distinct non-empty sets that a piece of an inferred name can mean.
    fn readings(&mut self, name: &str) -> Vec<Set> {
        match self.named.position(name) {
            Some(index) if matches!(self.named[index].0, Definition::Class(_)) => {
                Vec::from_iter(self.named_set(index, self.named.span(index)))
            }
            _ => self.compounds(name),
        }
    }

    fn compounds(&mut self, name: &str) -> Vec<Set> {
        if let Some(known) = self.readings.get(name) {
            return known.clone();
        }
        let mut found = Vec::new();
        for (left, right) in splits(name, "_and_") {
            let others = self.readings(right);
            for set in self.readings(left) {
                for other in &others {
                    add_reading(&mut found, &set, |reg| other.regs.contains(&reg));
                }
            }
        }
        for (left, right) in splits(name, "_with_") {
            let (sub, parts) = match right.split_once("_in_") {
                Some((sub, class)) => (sub, self.readings(class).into_iter().map(Some).collect()),
                None => (right, vec![None]),
            };
            let Some(sub) = self.registers.sub_regs.position(sub) else { continue };
            for set in self.readings(left) {
                for within in &parts {
                    add_reading(&mut found, &set, |reg| self.has_part(reg, sub, within.as_ref()));
                }
            }
        }
        self.readings.insert(name.to_owned(), found.clone());
        found
    }
}

fn unite(sets: Vec<Option<Set>>) -> Option<Set> {
    let mut sets = sets.into_iter();
    let mut union = sets.next()??;
    for set in sets {
        union.regs.extend(set?.regs);
    }
    Some(union)
}

fn add_reading(found: &mut Vec<Set>, set: &Set, keep: impl Fn(usize) -> bool) {
    let regs: IndexSet<_> = set.regs.iter().copied().filter(|&reg| keep(reg)).collect();
    if !regs.is_empty() && found.iter().all(|known| known.regs != regs) {
        found.push(Set { regs, bytes: set.bytes });
    }
}

/// Every way to cut `name` at a `separator`.
fn splits<'n>(name: &'n str, separator: &'n str) -> impl Iterator<Item = (&'n str, &'n str)> {
    name.match_indices(separator).map(|(at, _)| (&name[..at], &name[at + separator.len()..]))
}
