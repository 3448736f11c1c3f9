//! Banks, the registers that view their units, and sub-register indices.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexSet;

use super::sets::Sets;
use crate::model::{Bank, MAX_LANE_BYTES, MAX_UNITS, Part, Reg, Registers, View};
use crate::names::{Names, spell_out, unknown};
use crate::parse::manifest::{self, Manifest};
use crate::source::{Diagnostics, Span, Word};

/// Declares everything that needs no set of registers.
pub fn declare(manifest: &Manifest, errors: &Diagnostics) -> Registers {
    let registers = Registers {
        banks: Names::new("bank"),
        regs: Names::new("register"),
        sub_regs: Names::new("sub-register index"),
        sub_reg_classes: BTreeMap::new(),
        sub_reg_exceptions: BTreeMap::new(),
        classes: Names::new("class"),
        masks: Names::new("mask"),
    };
    let mut declarer = Declarer { registers, by_part: HashMap::new(), errors };
    for (name, sub) in &manifest.sub_registers {
        let (lane, lanes) = (sub.lane.into(), sub.lanes.unwrap_or(1));
        let part = Part { lane, lanes, offset: sub.offset, bytes: sub.bytes };
        if lanes == 0 || !fits(part, MAX_LANE_BYTES) {
            errors.report(
                name.0.span,
                format!("`{}` is empty or wider than any lane", name.0),
                "`lanes` and `bytes` are at least 1, and `offset + bytes` lies within a unit",
            );
        }
        declarer.registers.sub_regs.declare(&name.0, part, errors);
    }
    for bank in &manifest.banks {
        declarer.bank(bank);
    }
    check_indices_fit(&declarer.registers, errors);
    declarer.registers
}

fn check_indices_fit(Registers { regs, sub_regs, .. }: &Registers, errors: &Diagnostics) {
    let sizes: IndexSet<_> = regs.values().map(|reg| (reg.part.lanes, reg.part.bytes)).collect();
    for (index, (name, &sub)) in sub_regs.iter().enumerate() {
        let end = sub.lane + usize::from(sub.lanes);
        if !sizes.iter().any(|&(lanes, bytes)| end <= lanes.into() && fits(sub, bytes.into())) {
            let hint = "`offset + bytes` lies within a unit, and `lane + lanes` within a tuple";
            errors.report(sub_regs.span(index), format!("`{name}` fits no register"), hint);
        }
    }
}

fn fits(part: Part, lane_bytes: usize) -> bool {
    part.bytes > 0 && usize::from(part.offset) + usize::from(part.bytes) <= lane_bytes
}

fn view(written: &manifest::View, errors: &Diagnostics) -> View {
    const RESTS: [(&str, &str); 2] = [("lost", "Lost"), ("boxed", "Boxed")];
    let stated = written.rest.as_ref().and_then(|word| {
        let known = RESTS.iter().find(|(name, _)| *name == word.text).map(|it| it.1);
        known.or_else(|| unknown("`rest`", word, RESTS.map(|it| it.0), errors))
    });
    let rest = stated.unwrap_or(if written.clears { "Lost" } else { "Kept" });
    View { offset: written.offset, bytes: written.bytes, rest }
}

fn tuple_name(tuples: &manifest::Tuples, units: &[&str]) -> String {
    let piece = |run: &[&str]| match &tuples.name {
        Some(name) => name.replace("{first}", run[0]).replace("{last}", run[run.len() - 1]),
        None => run.join("_"),
    };
    let group = tuples.group.map_or(units.len(), |it| it.get().into());
    Vec::from_iter(units.chunks(group).map(piece)).join("_")
}

struct Declarer<'a> {
    registers: Registers,
    /// By its part and its group.
    by_part: HashMap<(Part, u8), usize>,
    errors: &'a Diagnostics,
}

impl Declarer<'_> {
    fn bank(&mut self, bank: &manifest::Bank) -> Option<()> {
        let errors = self.errors;
        let names = spell_out(&bank.units, errors);
        let first = self.registers.banks.values().last().map_or(0, |last| last.units.end);
        let units = first..first + names.len();
        let whole = Part { lane: first, lanes: 1, offset: 0, bytes: bank.bytes };
        if names.is_empty() {
            errors.report(
                bank.units.span,
                "a bank needs at least one unit",
                "list its registers, as in `units = \"r[0-15]\"`",
            );
        } else if units.end > MAX_UNITS {
            let message = format!("this makes {} units, but the limit is {MAX_UNITS}", units.end);
            return errors.fail(
                bank.units.span,
                message,
                "leave out registers that no instruction names",
            );
        } else if !fits(whole, MAX_LANE_BYTES) {
            errors.report(
                bank.name.span,
                format!("a unit has 1 to {MAX_LANE_BYTES} bytes"),
                "describe a wider register as a tuple of units",
            );
        }
        let views = bank.views.iter().map(|it| view(it, errors)).collect();
        let declared = Bank { units, bytes: bank.bytes, views, ..Bank::default() };
        self.registers.banks.declare(&bank.name, declared, errors)?;

        self.row(&names, whole);
        for view in &bank.views {
            let part = Part { offset: view.offset, bytes: view.bytes, ..whole };
            let parts = spell_out(&view.names, errors);
            if !fits(part, bank.bytes.into()) {
                let message = format!("this view does not fit a unit of {} bytes", bank.bytes);
                errors.report(
                    view.names.span,
                    message,
                    "`bytes` is at least 1, and `offset + bytes` is at most the bank's `bytes`",
                );
            }
            if let Some(extra) = parts.get(names.len()) {
                errors.report(
                    extra.span,
                    format!("`{}` has no unit left for `{extra}`", bank.name),
                    "a view names at most one part of each unit, in the order of `units`",
                );
            }
            if view.clears && view.offset != 0 {
                errors.report(
                    view.names.span,
                    "a view that `clears` starts its unit",
                    "remove `clears` or `offset`",
                );
            }
            let first = self.registers.regs.len();
            self.row(&parts[..parts.len().min(names.len())], part);
            for reg in first..self.registers.regs.len() {
                self.registers.regs[reg].clears = view.clears;
            }
            if let Some(index) = &view.index {
                self.index(index, Part { lane: 0, ..part });
            }
        }
        for tuples in &bank.tuples {
            let (span, tuples) = (Span::in_manifest(tuples.span()), tuples.get_ref());
            let lane = Part { bytes: tuples.bytes.unwrap_or(bank.bytes), ..whole };
            match self.row_names(lane, names.len()) {
                Some(lanes) => self.tuples(tuples, span, &lanes, lane),
                // With names of their own, they need no view of every unit.
                None if tuples.names.is_some()
                    && bank.views.iter().any(|it| it.bytes == lane.bytes) =>
                {
                    let units = Vec::from_iter(names.iter().map(|it| it.text.clone()));
                    self.tuples(tuples, span, &units, lane);
                }
                None if lane == whole => {} // A unit's name was refused.
                None => errors.report(
                    span,
                    format!("no view has the first {} bytes of every unit", lane.bytes),
                    "declare one in `views`, with no `offset`",
                ),
            }
        }
        self.lane_indices(bank)
    }

    /// The names of the same part of `count` consecutive units, if each has one.
    fn row_names(&self, first: Part, count: usize) -> Option<Vec<String>> {
        let regs = (first.lane..first.lane + count)
            .map(|lane| self.by_part.get(&(Part { lane, ..first }, 1)));
        regs.map(|reg| Some(self.registers.regs.name(*reg?).to_owned())).collect()
    }

    /// Declares the same part of consecutive units.
    fn row(&mut self, names: &[Word], first: Part) {
        for (lane, name) in (first.lane..).zip(names).filter(|(_, name)| name.text != "_") {
            self.register(name, Part { lane, ..first }, 1);
        }
    }

    fn register(&mut self, name: &Word, part: Part, group: u8) -> Option<()> {
        let Registers { banks, regs, .. } = &mut self.registers;
        let reg = Reg { bank: banks.len() - 1, part, group, constant: false, clears: false };
        let reg = regs.declare(name, reg, self.errors)?;
        let twin = self.by_part.insert((part, group), reg)?;
        let message = format!("`{name}` and `{}` are the same register", regs.name(twin));
        self.errors.conflict(
            name.span,
            message,
            "a part of a unit has one name; check the view's `offset` and `bytes`",
            (regs.span(twin), "declared here"),
        );
        None
    }

    fn tuples(&mut self, tuples: &manifest::Tuples, span: Span, units: &[String], lane: Part) {
        let (align, group) = (tuples.align.unwrap_or(1), tuples.group.map_or(1, u8::from));
        let mut units: Vec<_> = units.iter().map(String::as_str).collect();
        let mut first = lane.lane;
        if let Some(over) = &tuples.over {
            let run = spell_out(over, self.errors);
            let is_run = |it: &[&str]| it.iter().eq(run.iter().map(|unit| &unit.text));
            let Some(start) = units.windows(run.len().max(1)).position(is_run) else {
                return self.errors.report(
                    over.span,
                    "these are not consecutive units of the bank",
                    "list them as they stand in `units`",
                );
            };
            (units, first) = (units[start..start + run.len()].to_vec(), first + start);
        }
        for &lanes in &tuples.widths {
            if align == 0 || !(2..=units.len()).contains(&lanes.into()) {
                let message =
                    format!("a tuple has 2 to {} lanes, and `align` is not 0", units.len());
                return self.errors.report(span, message, "correct `widths` or `align`");
            }
            if !lanes.is_multiple_of(group) {
                let message = format!("{lanes} lanes do not make groups of {group}");
                return self.errors.report(span, message, "correct `widths` or `group`");
            }
            let runs = units.windows(lanes.into()).enumerate().step_by(align.into());
            let names = match &tuples.names {
                Some(names) => self.own_names(tuples, names, runs.len()),
                None => runs.clone().map(|it| Word::new(tuple_name(tuples, it.1), span)).collect(),
            };
            for ((start, _), name) in runs.zip(names).filter(|(_, name)| name.text != "_") {
                self.register(&name, Part { lane: first + start, lanes, ..lane }, group);
            }
        }
    }

    /// The names that are listed for a row of `count` tuples.
    fn own_names(&self, tuples: &manifest::Tuples, list: &Word, count: usize) -> Vec<Word> {
        let names = spell_out(list, self.errors);
        if tuples.widths.len() > 1 || tuples.name.is_some() {
            let hint = "give each width an entry of its own, without `name`";
            self.errors.report(list.span, "`names` is for tuples of one width", hint);
            return Vec::new();
        }
        if let Some(extra) = names.get(count) {
            let hint = "there is one name for each place that `align` allows, and `_` skips one";
            self.errors.report(extra.span, format!("no tuple is left for `{extra}`"), hint);
        }
        names
    }

    /// Declares an index for each lane of the widest tuple, and for each narrower tuple inside it.
    fn lane_indices(&mut self, bank: &manifest::Bank) -> Option<()> {
        let pattern = bank.lane_index.as_ref()?;
        let indexed =
            bank.tuples.iter().map(|it| it.get_ref()).filter(|it| it.indexed != Some(false));
        let widths = || indexed.clone().flat_map(|tuples| tuples.widths.iter().copied());
        let widest = widths().max().or_else(|| {
            self.errors.fail(
                pattern.span,
                "this bank has no tuples",
                "add `tuples`, or remove `lane_index`",
            )
        })?;
        let names: Vec<_> =
            (0..widest).map(|n| pattern.text.replace("{n}", &n.to_string())).collect();
        for lanes in [1].into_iter().chain(widths()).filter(|lanes| (1..widest).contains(lanes)) {
            for (lane, run) in names.windows(lanes.into()).enumerate() {
                let name = Word::new(run.join("_"), pattern.span);
                self.index(&name, Part { lane, lanes, offset: 0, bytes: bank.bytes });
            }
        }
        for &manifest::View { ref index, offset, bytes, .. } in &bank.views {
            let Some(index) = index else { continue };
            for (lane, name) in names.iter().enumerate().skip(1) {
                let name = Word::new(format!("{name}_{index}"), index.span);
                self.index(&name, Part { lane, lanes: 1, offset, bytes });
            }
        }
        Some(())
    }

    /// Declares a sub-register index, which banks share where they mean the same by it.
    fn index(&mut self, name: &Word, part: Part) {
        let sub_regs = &mut self.registers.sub_regs;
        if sub_regs.position(&name.text).is_none_or(|known| sub_regs[known] != part) {
            sub_regs.declare(name, part, self.errors);
        }
    }
}

/// What the banks say with sets, which can only be evaluated once all registers are declared.
#[derive(Default)]
pub struct Allocation {
    orders: Vec<(usize, IndexSet<usize>)>,
    compact: Vec<(usize, Vec<usize>)>,
    constants: Vec<usize>,
    flags: Vec<usize>,
    masks: Vec<(usize, Word)>,
}

pub fn allocation(
    manifest: &Manifest,
    registers: &Registers,
    sets: &mut Sets,
    errors: &Diagnostics,
) -> Allocation {
    let mut allocation = Allocation::default();
    let Registers { banks, regs, .. } = registers;
    for bank in &manifest.banks {
        let Some(index) = banks.position(&bank.name.text) else { continue };
        let mut own = |set: &Option<Word>| {
            let Some(set) = set else { return Vec::new() };
            let members = sets.members(set);
            if let Some(&stray) = members.iter().find(|&&reg| regs[reg].bank != index) {
                errors.report(
                    set.span,
                    format!("`{}` is not in `{}`", regs.name(stray), bank.name),
                    "a bank's `order`, `compact`, `constant` and `flags` name its own registers",
                );
            }
            members
        };
        let order: IndexSet<_> =
            own(&bank.order).iter().flat_map(|&reg| regs[reg].units()).collect();
        let compact = own(&bank.compact).iter().flat_map(|&reg| regs[reg].units()).collect();
        allocation.compact.push((index, compact));
        let mut unallocated = |set: &Option<Word>, key: &str| {
            let members = own(set);
            let is_allocated = |reg: &&usize| regs[**reg].units().any(|it| order.contains(&it));
            if let Some((set, &reg)) = set.as_ref().zip(members.iter().find(is_allocated)) {
                errors.report(
                    set.span,
                    format!("`{}` is allocated, so it is not {key}", regs.name(reg)),
                    format!("leave it out of `order` or of `{key}`"),
                );
            }
            members
        };
        allocation.constants.extend(unallocated(&bank.constant, "constant"));
        allocation.flags.extend(unallocated(&bank.flags, "flags"));
        allocation.orders.push((index, order));
        allocation.masks.extend(bank.mask.clone().map(|mask| (index, mask)));
    }
    allocation
}

impl Allocation {
    pub fn apply(self, registers: &mut Registers, errors: &Diagnostics) {
        for (bank, order) in self.orders {
            registers.banks[bank].order = order.into_iter().collect();
        }
        for (bank, compact) in self.compact {
            registers.banks[bank].compact = compact;
        }
        for reg in self.constants {
            registers.regs[reg].constant = true;
        }
        for reg in self.flags {
            registers.banks[registers.regs[reg].bank].flags.push(reg);
        }
        for (bank, name) in self.masks {
            let mask = registers.regs.find(&name, errors);
            if mask.is_some_and(|reg| registers.is_allocated(reg)) {
                errors.report(
                    name.span,
                    format!("`{name}` is allocated, so it cannot be a mask"),
                    "leave it out of its bank's `order`",
                );
            }
            registers.banks[bank].mask = mask;
        }
    }
}
