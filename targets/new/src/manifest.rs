//! Writes `target.toml`.

use std::collections::{BTreeMap, BTreeSet};

use regalloc_core::cli::failure::{Blame, Failure};

use crate::forms::{self, Form, template};
use crate::layout::{Index, Layout, Place};
use crate::names::{is_inferred, natural, quoted, ranges};
use crate::package::Files;
use crate::rules::Family;
use crate::subject::Subject;

struct Manifest<'a> {
    subject: &'a Subject,
    layout: &'a Layout<'a>,
    forms: Vec<Form<'a>>,
    /// The members of each class that is written.
    classes: BTreeMap<&'a str, Vec<&'a str>>,
    /// Those special registers that anything names.
    special: Vec<&'a str>,
}

pub fn write(
    name: &str,
    subject: &Subject,
    layout: &Layout,
    families: &[Family],
    rules: &Files,
) -> Result<String, Failure> {
    let forms = forms::choose(subject, layout);
    let named =
        families.iter().flat_map(|it| &it.classes).copied().chain(forms.iter().map(|it| it.class));
    // LLVM infers many more, which the plug-in learns from it.
    let plain = subject.classes().into_iter().map(|it| it.0).filter(|it| !is_inferred(it));
    let classes = named
        .chain(plain)
        .map(|it| (it, layout.members(subject, it)))
        .filter(|it| !it.1.is_empty());
    let classes = BTreeMap::from_iter(classes);
    let named = classes.values().flatten().chain(families.iter().flat_map(|it| &it.regs)).copied();
    let mut special =
        Vec::from_iter(BTreeSet::from_iter(named.filter(|it| layout.special.contains(it))));
    special.sort_by_key(|it| natural(it));

    let manifest = Manifest { subject, layout, forms, classes, special };
    let files = String::from_iter(rules.keys().map(|it| format!(", \"{}\"", it.display())));
    let (triple, cpu) = (&subject.probe.triple, &subject.probe.cpu);
    let head = format!(
        "# A draft for {triple} and the processor `{cpu}`, from LLVM's tables.\n\nversion = 1\nname = \"{name}\"\nrules = [\"<llvm>\"{files}]\n"
    );
    let banks = (0..layout.banks.len()).map(|it| manifest.bank(it));
    let others = [
        manifest.special(),
        manifest.indices(),
        manifest.classes(),
        manifest.masks(),
        manifest.forms()?,
        manifest.policy(),
        manifest.hand_off(),
    ];
    Ok(Vec::from_iter([head].into_iter().chain(banks).chain(others).filter(|it| !it.is_empty()))
        .join("\n"))
}

/// `key = [...]` with an entry on each line, or nothing.
fn array(key: &str, entries: impl Iterator<Item = String>) -> String {
    let lines = String::from_iter(entries.map(|it| format!("  {it},\n")));
    if lines.is_empty() { lines } else { format!("{key} = [\n{lines}]\n") }
}

/// A table in which keys with one value share a line.
fn table<'a>(heading: &str, entries: impl Iterator<Item = (&'a str, String)>) -> String {
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    entries.for_each(|(key, value)| keys.entry(value).or_default().push(key));
    let line = |(value, keys): (String, Vec<&str>)| match &keys[..] {
        [key] => format!("{key} = {value}\n"),
        _ => format!("\"{}\" = {value}\n", keys.join(" ")),
    };
    let mut lines = Vec::from_iter(keys.into_iter().map(line));
    lines.sort_by(|a, b| a.trim_start_matches('"').cmp(b.trim_start_matches('"')));
    format!("{heading}\n{}", lines.concat())
}

impl Manifest<'_> {
    fn bank(&self, number: usize) -> String {
        let bank = &self.layout.banks[number];
        // The registers of each shape, by their first units.
        let mut rows = BTreeMap::<Place, BTreeMap<usize, &str>>::new();
        for (name, place) in self.layout.places.iter().filter(|(_, it)| it.bank == number) {
            rows.entry(Place { unit: 0, ..*place }).or_default().insert(place.unit, name);
        }
        let names = |row: &BTreeMap<usize, &str>, step| {
            let units = (0..=row.keys().copied().max().unwrap_or(0)).step_by(step);
            format!("names = {}", quoted(units.map(|it| row.get(&it).copied().unwrap_or("_"))))
        };
        let mut views =
            Vec::from_iter(rows.iter().filter(|(it, _)| it.lanes == 1 && it.bytes < bank.bytes));
        views.sort_by_key(|(it, _)| bank.bytes - it.bytes);
        let views = views.into_iter().map(|(it, row)| {
            format!(
                "{{ bytes = {}, {}{} }}",
                it.bytes,
                optional("offset", it.offset, 0),
                names(row, 1)
            )
        });
        let tuples = rows.iter().filter(|(it, _)| it.lanes > 1).map(|(it, row)| {
            let align =
                (1..=it.lanes).rfind(|step| row.keys().all(|it| it % step == 0)).unwrap_or(1);
            let keys = optional("align", align, 1) + &optional("bytes", it.bytes, bank.bytes);
            let runs = bank.units.windows(it.lanes).step_by(align).map(|it| it.join("_"));
            match runs.eq(row.values().copied()) {
                true => format!("{{ {keys}widths = [{}] }}", it.lanes),
                false => format!("{{ {keys}widths = [{}], {} }}", it.lanes, names(row, align)),
            }
        });
        let (units, order) =
            (quoted(bank.units.iter().copied()), quoted(self.layout.order(self.subject, number)));
        let (views, tuples) = (array("views", views), array("tuples", tuples));
        format!(
            "[[bank]]\nname = \"{}\"\nbytes = {}\nunits = {units}\norder = {order}\n{views}{tuples}",
            bank.name, bank.bytes
        )
    }

    fn special(&self) -> String {
        if self.special.is_empty() {
            return String::new();
        }
        let constant =
            self.special.iter().copied().filter(|&it| self.subject.llvm.registers[it].constant);
        let (units, constant) = (quoted(self.special.iter().copied()), quoted(constant));
        let constant =
            if constant == "\"\"" { String::new() } else { format!("constant = {constant}\n") };
        format!(
            "# With no `order`, nothing is allocated here.\n[[bank]]\nname = \"special\"\nbytes = 8\nunits = {units}\n{constant}"
        )
    }

    fn indices(&self) -> String {
        let line = |(name, Index { place: it, except }): (&&str, &Index)| {
            let except = except.map(|(bank, other)| {
                format!(
                    ", except = {{ bank = \"{}\", means = \"{other}\" }}",
                    self.layout.banks[bank].name
                )
            });
            let keys = optional("lane", it.unit, 0)
                + &optional("lanes", it.lanes, 1)
                + &optional("offset", it.offset, 0);
            format!("{name} = {{ {keys}bytes = {}{} }}\n", it.bytes, except.unwrap_or_default())
        };
        format!("[sub_registers]\n{}", String::from_iter(self.layout.indices.iter().map(line)))
    }

    fn classes(&self) -> String {
        table(
            "[classes]",
            self.classes.iter().map(|(&name, members)| (name, quoted(members.iter().copied()))),
        )
    }

    fn masks(&self) -> String {
        let masks = self
            .subject
            .llvm
            .masks
            .iter()
            .map(|(name, regs)| (&**name, quoted(self.outermost(regs))));
        table("# What a call preserves.\n[masks]", masks)
    }

    /// Those of the registers that are described, but for tuples and for the parts of others among them.
    fn outermost<'r>(&self, regs: &'r [String]) -> Vec<&'r str> {
        let is_single = |it: &&str| {
            self.layout.places.get(it).map_or(self.special.contains(it), |it| it.lanes == 1)
        };
        let singles = Vec::from_iter(regs.iter().map(String::as_str).filter(is_single));
        let wholes = singles.iter().filter(|it| self.layout.places.contains_key(*it));
        let parts =
            BTreeSet::from_iter(wholes.flat_map(|&it| {
                self.subject.llvm.registers[it].parts.values().map(String::as_str)
            }));
        let mut outermost = Vec::from_iter(singles.into_iter().filter(|it| !parts.contains(it)));
        outermost.sort_by_key(|it| (natural(it).0, natural(it).2, natural(it).1));
        outermost
    }

    fn forms(&self) -> Result<String, Failure> {
        let jump = self.subject.llvm.jump.as_ref().and_then(|it| it.first());
        let jump = jump
            .ok_or_else(|| Failure::new(Blame::Input, "LLVM has no plain jump for this machine"))?;
        let moves = self
            .forms
            .iter()
            .map(|it| format!("{{ class = \"{}\", code = \"COPY(dest, source)\" }}", it.class));
        let slots = self.forms.iter().map(|Form { class, align, code }| {
            let [spill, reload] = code.map(template);
            format!("{{ class = \"{class}\", align = {align}, spill = \"{spill}\", reload = \"{reload}\" }}")
        });
        Ok(format!(
            "[[mode]]\nname = \"default\"\n\n[forms]\njump = \"{}\"\nundefined = \"IMPLICIT_DEF(dest)\"\n{}{}\
             # Remove this only if a narrow reload finds its value at the start of what a wider spill wrote.\n\
             whole_slots = true\n",
            template(jump),
            array("moves", moves),
            array("slots", slots)
        ))
    }

    fn policy(&self) -> String {
        let functions = &self.subject.functions;
        let units = |regs: &[String]| {
            let units = self.layout.banks.iter().flat_map(|it| &it.units).copied();
            Vec::from_iter(units.filter(|unit| regs.iter().any(|it| it == unit)))
        };
        let mut reserved = BTreeSet::new();
        let conditions =
            ["", ", when = \"frame_pointer\"", ", when = \"dynamic_frame and realigned\""];
        let reserve = functions.iter().zip(conditions).filter_map(|(function, when)| {
            let more =
                ranges(units(&function.reserved).into_iter().filter(|&it| reserved.insert(it)));
            (!more.is_empty()).then(|| format!("{{ regs = \"{}\"{when} }}", more.join(" ")))
        });
        let saved = functions[0].callee_saved.iter().map(String::as_str);
        let saved =
            saved.filter(|it| self.layout.places.contains_key(it) || self.special.contains(it));
        format!(
            "# For text and the typed API. The plug-in and `compile` also ask LLVM about each function.\n\
             [policy]\ndefault_cpu = \"{}\"\n{}callee_saved = [{{ regs = \"{}\" }}]\n\n{FACTS}",
            self.subject.probe.cpu,
            array("reserve", reserve),
            ranges(saved).join(" ")
        )
    }

    fn hand_off(&self) -> String {
        let Subject { probe, clang_flags, cpu_flag, prologue_writes, .. } = self.subject;
        let features =
            Some(format!("-mattr={}", probe.features)).filter(|_| !probe.features.is_empty());
        let is_relocated =
            clang_flags.iter().any(|it| it == "-fPIC").then(|| "-relocation-model=pic".into());
        let llc_flags =
            Vec::from_iter(["-O2".to_owned()].into_iter().chain(is_relocated).chain(features));
        let is_allocated =
            |it: &&str| self.layout.places.contains_key(it) && !self.subject.is_reserved(it);
        let written =
            ranges(prologue_writes.iter().map(String::as_str).filter(is_allocated)).join(" ");
        let (triple, architecture) =
            (&probe.triple, probe.triple.split('-').next().unwrap_or_default());
        format!(
            "[llvm]\ntriple = \"{triple}\"\narchitectures = [\"{architecture}\"]\nclang_flags = {clang_flags:?}\n\
             clang_cpu_flag = \"{cpu_flag}\"\nllc_flags = {llc_flags:?}\n\
             cut = \"-stop-before=greedy\"\nresume = \"-start-after=virtregrewriter\"\n\
             # A prologue may overwrite registers without asking. These flags keep it at the entry, ahead of all values.\n\
             # To do without them, put its registers in the policy's `frame_scratch`. For a large frame it wrote: {}\n\
             plugin_flags = [\"{AT_ENTRY}\"]\ntext_flags = [\"{AT_ENTRY}\"]\n",
            if written.is_empty() { "none" } else { &written }
        )
    }
}

const AT_ENTRY: &str = "-enable-shrink-wrap=false";

const FACTS: &str = r#"[policy.facts]
dynamic_frame = '"variable-sized" in fields("stack.type")'
realigned = 'number(field("frameInfo.maxAlignment"), 0) > 16'
frame_pointer = '''attribute("frame-pointer") in ["all", "non-leaf", "reserved"] or dynamic_frame or realigned
  or field("frameInfo.isFrameAddressTaken") == "true"'''
"#;

/// `key = value, `, unless that is the `usual` value.
fn optional(key: &str, value: usize, usual: usize) -> String {
    if value == usual { String::new() } else { format!("{key} = {value}, ") }
}
