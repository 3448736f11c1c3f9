//! The kinds of immediate, and the proof that the allocator writes only numbers that they hold.

use std::rc::Rc;

use crate::expand::{self, Run};
use crate::model::{Arg, Guard, Numbers, Opcode, Template};
use crate::names::Names;
use crate::source::Diagnostics;

/// The most numbers in a run that has a step, each of which becomes a range of its own.
const MAX_STEPS: i128 = 4096;

type Range = (i64, i64);

const EVERY_NUMBER: Range = (i64::MIN, i64::MAX);

pub fn declare(written: &[expand::Numbers], errors: &Diagnostics) -> Names<Rc<Numbers>> {
    let mut kinds = Names::new("operand kind");
    for expand::Numbers { name, runs, exceptions } in written {
        let resolve = |runs: &[Run]| -> Option<Vec<Range>> {
            let runs = Vec::from_iter(runs.iter().map(|run| ranges(run, errors)));
            Some(merged(runs.into_iter().collect::<Option<Vec<_>>>()?.concat()))
        };
        // A kind that is at fault holds everything, which keeps its uses quiet.
        let ranges = resolve(runs).zip(resolve(exceptions));
        let ranges = ranges.map_or(vec![EVERY_NUMBER], |(all, except)| without(&all, &except));
        if ranges.is_empty() {
            errors.report(name.span, format!("`{name}` holds no number"), "make fewer exceptions");
        }
        let text = match &exceptions[..] {
            [] => spelled(runs),
            _ => format!("{} except {}", spelled(runs), spelled(exceptions)),
        };
        kinds.declare(name, Rc::new(Numbers { text, ranges }), errors);
    }
    kinds
}

/// The kind that a name such as `simm12`, `uimm6` or `imm8` stands for.
pub fn of_width(name: &str) -> Option<Rc<Numbers>> {
    let (sign, bits) = name.split_once("imm")?;
    let half = 1i64 << (bits.parse::<u8>().ok().filter(|bits| (1..64).contains(bits))? - 1);
    let (min, max) = match sign {
        "s" => (-half, half - 1),
        "u" => (0, half - 1 + half),
        "" => (-half, half - 1 + half),
        _ => return None,
    };
    Some(Rc::new(Numbers { text: format!("{min}..{max}"), ranges: vec![(min, max)] }))
}

fn ranges(run: &Run, errors: &Diagnostics) -> Option<Vec<Range>> {
    let first: i64 = run.first.number(errors)?;
    let last = run.last.as_ref().map_or(Some(first), |last| last.number(errors))?;
    if first > last {
        return errors.fail(run.first.span, "this range is empty", "the lower end comes first");
    }
    let Some(written) = &run.step else { return Some(vec![(first, last)]) };
    let step: u32 = written.number(errors)?;
    if i128::from(last) - i128::from(first) >= MAX_STEPS * i128::from(step) {
        let message = format!("a range with a step has 1 to {MAX_STEPS} numbers");
        return errors.fail(written.span, message, "take a larger step, or a shorter range");
    }
    Some((first..=last).step_by(step as usize).map(|number| (number, number)).collect())
}

fn merged(mut ranges: Vec<Range>) -> Vec<Range> {
    ranges.sort_unstable();
    ranges.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1.saturating_add(1);
        if touches {
            kept.1 = kept.1.max(next.1);
        }
        touches
    });
    ranges
}

fn without(all: &[Range], exceptions: &[Range]) -> Vec<Range> {
    let mut left = Vec::new();
    for &(min, max) in all {
        let later = &exceptions[exceptions.partition_point(|it| it.1 < min)..];
        let mut start = Some(min);
        for &(first, last) in later.iter().take_while(|it| it.0 <= max) {
            left.extend(start.filter(|&start| start < first).map(|start| (start, first - 1)));
            start = last.checked_add(1);
        }
        left.extend(start.filter(|&start| start <= max).map(|start| (start, max)));
    }
    left
}

fn spelled(runs: &[Run]) -> String {
    let run = |Run { first, last, step }: &Run| match (last, step) {
        (Some(last), Some(step)) => format!("{first}..{last} by {step}"),
        (Some(last), None) => format!("{first}..{last}"),
        (None, _) => first.to_string(),
    };
    Vec::from_iter(runs.iter().map(run)).join(", ")
}

impl Numbers {
    pub(super) fn holds(&self, (min, max): Range) -> bool {
        let first = self.ranges.partition_point(|range| range.1 < max);
        self.ranges.get(first).is_some_and(|range| range.0 <= min)
    }
}

/// Every other form of an instruction must hold the numbers that it takes over.
pub fn check_forms(opcodes: &Names<Opcode>, errors: &Diagnostics) {
    for (index, (name, old)) in opcodes.iter().enumerate() {
        let folds = old.folds.iter().map(|it| (&it.form, it.when));
        let variants = old.variants.iter().map(|it| (&it.form, it.when));
        let others = old.flagless.iter().chain(&old.extended).map(|form| (form, None));
        for (form, when) in folds.chain(variants).chain(others) {
            let Some(operand) = overflowing(old, form, when, &opcodes[form.opcode]) else {
                continue;
            };
            let other = opcodes.name(form.opcode);
            errors.conflict(
                opcodes.span(index),
                format!("`{other}` cannot hold every number that `{operand}` of `{name}` may be"),
                "give both one kind, or limit the form with `when`",
                (opcodes.span(form.opcode), "declared here"),
            );
        }
    }
}

/// The operand of `old` that may be a number for which `new` has no room.
fn overflowing<'a>(
    old: &'a Opcode,
    form: &Template,
    when: Option<Guard>,
    new: &Opcode,
) -> Option<&'a str> {
    form.args.iter().zip(&new.operands).find_map(|(arg, room)| {
        let (position, flipped) = match *arg {
            Arg::Operand(position) => (position, 0),
            Arg::Flipped(position, bits) => (position, bits),
            _ => return None,
        };
        let (operand, room) = (&old.operands[position], room.numbers.as_ref()?);
        let guard = when.filter(|it| it.operand == position);
        let (least, most) = guard.map_or(EVERY_NUMBER, |it| (it.min, it.max));
        // Flipping keeps a number within its aligned block.
        let block = (1i64 << (u8::BITS - flipped.leading_zeros())) - 1;
        let fits = |&(min, max): &Range| {
            let (min, max) = (min.max(least), max.min(most));
            min > max || room.holds((min & !block, max | block))
        };
        let ranges = operand.numbers.as_ref().map_or(&[EVERY_NUMBER][..], |it| &it.ranges);
        (!ranges.iter().all(fits)).then_some(&*operand.name)
    })
}
