//! A function's [`Setup`]: derived by the target's policy from the header and the IR attributes,
//! or stated outright under the `regalloc` key of a dump.

use super::attributes::Definition;
use super::context::Context;
use super::diagnostic::{Fault, Parsed, fail};
use super::yaml::{Kind, Node};
use crate::bridge::{Features, FunctionFacts};
use crate::tables::{
    BankId, Facts, FrameScratch, ModeId, OccupancyStep, RegId, Setup, SpillLanes, Target,
};

/// The header key under which a dump says what LLVM's own keys cannot.
pub(super) const DUMP_KEY: &str = "regalloc";
pub(super) const DUMP_VERSION: u32 = 1;

pub(super) fn setup<'a>(context: &Context<'a>, header: Node<'_, 'a>) -> Parsed<'a, Setup> {
    match header.get(DUMP_KEY) {
        Some(stated) => stated_setup(context, stated),
        None => ask(context, header, |target, facts| {
            let setup = target.setup(facts)?;
            match target.lost_in_text(facts)?.filter(|_| !context.options.replay) {
                None => Ok(setup),
                Some(lost) => Err(format!(
                    "MIR text loses {lost}, so llc would compile this function wrongly. Use \
                     `compile` or the plug-in, or `--replay` only to study it"
                )),
            }
        }),
    }
}

/// Puts a question about a function to the target's policy.
pub(super) fn ask<'a, T>(
    context: &Context<'a>,
    header: Node<'_, 'a>,
    question: impl FnOnce(&Target, &dyn Facts) -> Result<T, String>,
) -> Parsed<'a, T> {
    let name = header.require("name")?;
    let definition = match context.ir.as_ref().map(|ir| ir.definition(&name.decoded())) {
        Some(None) if name.decoded().is_empty() || name.decoded().contains('\u{fffd}') => {
            fail!(
                name.text(),
                "MIR text cannot carry a function whose name is missing or not UTF-8"
            )
        }
        Some(None) => fail!(name.text(), "the LLVM IR above does not define `{}`", name.value()),
        Some(Some(definition)) => definition,
        None => Definition::default(),
    };
    let triple = context.ir.as_ref().and_then(|ir| ir.triple).unwrap_or_default();
    let fields = |path: &str| {
        let mut values = Vec::new();
        match path {
            "ir.parameters" => values.push(definition.parameters),
            "ir.globals" => values.extend(context.ir.as_ref().map(|ir| ir.globals)),
            _ => collect_field(header, path, &mut values),
        }
        values
    };
    let Definition { keywords, attributes, .. } = &definition;
    let cpu = context.options.cpu.as_deref();
    let features = Features::Mentioned(&context.target.policy);
    let facts = FunctionFacts { cpu, features, triple, keywords, attributes, fields: &fields };
    question(context.target, &facts).map_err(|message| Fault::new(name.text(), message))
}

fn stated_setup<'a>(context: &Context<'a>, stated: Node<'_, 'a>) -> Parsed<'a, Setup> {
    let version = stated.require("version")?;
    if version.number()? != DUMP_VERSION {
        fail!(version.text(), "only version {DUMP_VERSION} of `{DUMP_KEY}` can be read");
    }
    let name = stated.require("mode")?;
    let Some(mode) = context.target.modes.iter().position(|mode| mode.name == name.value()) else {
        fail!(name.text(), "{} has no mode `{}`", context.target.name, name.value());
    };
    let regs = |key| -> Parsed<'a, Vec<RegId>> {
        stated.list(key)?.map(|reg| context.physical(reg.value())).collect()
    };
    let (reserved, callee_saved) = (regs("reserved")?, regs("calleeSaved")?);
    let step = |node: Node<'_, 'a>| {
        let (registers, waves) = (count(node, "registers")?, count(node, "waves")?);
        Ok(OccupancyStep { bank: bank(context, node, "bank")?, registers, waves })
    };
    let occupancy = stated.list("occupancy")?.map(step).collect::<Parsed<_>>()?;
    let lanes = |node: Node<'_, 'a>| {
        let (from, to) = (bank(context, node, "from")?, bank(context, node, "to")?);
        Ok(SpillLanes { from, to, bytes_per_unit: count(node, "bytesPerUnit")? })
    };
    let spill_lanes = stated.get("spillLanes").map(lanes).transpose()?;
    let scratch = |node: Node<'_, 'a>| {
        let reg = context.physical(node.require("register")?.value())?;
        Ok(FrameScratch { reg, slots_over: node.require("slotsOver")?.number()? })
    };
    Ok(Setup {
        mode: ModeId::new(mode),
        reserved,
        pinned: regs("pinned")?,
        callee_saved,
        occupancy,
        spill_lanes,
        frame_scratch: stated.list("frameScratch")?.map(scratch).collect::<Parsed<_>>()?,
        for_size: stated.get("forSize").is_some_and(|it| it.value() == "true"),
        is_hurried: stated.get("hurried").is_some_and(|it| it.value() == "true"),
        stack_align: stated.get("stackAlign").map(|_| count(stated, "stackAlign")).transpose()?,
    })
}

fn bank<'a>(context: &Context<'a>, map: Node<'_, 'a>, key: &str) -> Parsed<'a, BankId> {
    let name = map.require(key)?;
    match context.target.bank_named(name.value()) {
        Some(bank) => Ok(bank),
        None => fail!(name.text(), "{} has no bank `{}`", context.target.name, name.value()),
    }
}

fn count<'a, T: TryFrom<u32>>(map: Node<'_, 'a>, key: &str) -> Parsed<'a, T> {
    let node = map.require(key)?;
    let count = Some(node.number()?).filter(|&count| count > 0);
    match count.and_then(|count| count.try_into().ok()) {
        Some(count) => Ok(count),
        None => fail!(node.text(), "`{key}` is out of range"),
    }
}

fn collect_field<'a>(node: Node<'_, 'a>, path: &str, values: &mut Vec<&'a str>) {
    if node.kind() == Kind::List {
        node.children().for_each(|item| collect_field(item, path, values));
    } else if path.is_empty() {
        values.push(node.value());
    } else if node.kind() == Kind::Literal && path == "instructions" {
        values.extend(node.text().lines().map(str::trim).filter(|line| is_instruction(line)));
    } else if node.kind() == Kind::Literal && path == "callFrames" {
        values.extend(node.text().lines().filter_map(call_frame));
    } else {
        let (key, rest) = path.split_once('.').unwrap_or((path, ""));
        if let Some(child) = node.get(key) {
            collect_field(child, rest, values);
        }
    }
}

/// The size of the arguments' space that an instruction opens or closes, under LLVM's usual name.
fn call_frame(line: &str) -> Option<&str> {
    line.split_once("ADJCALLSTACK")?.1.split([' ', ',']).nth(1)
}

/// Debug values are left out, so that `-g` changes no decision.
fn is_instruction(line: &str) -> bool {
    let others = ["|", ";", "bb.", "successors:", "liveins:", "DBG_"];
    !line.is_empty() && !others.iter().any(|start| line.starts_with(start))
}
