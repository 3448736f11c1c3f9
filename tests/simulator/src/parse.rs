//! Reads as much of MIR as running it takes. The allocator's own reader would hide its mistakes.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

use crate::code::{Block, File, Function, Input, Inst, Output, Part, Place, Start};
use crate::code::{EXEC, FIRST_AGPR, M0, PHYSICAL_SCALARS, PHYSICAL_VECTORS, SCC, SINK, VCC};
use crate::meaning::Meaning;
use crate::word::hash_text;

/// The lanes of the widest tuple, which every spill slot is given.
const SLOT_LANES: usize = 32;

/// Reads the functions of a MIR file whose waves have `threads` threads.
pub fn parse(mir: &str, threads: usize) -> Result<Vec<Function<'_>>> {
    let lines: Vec<_> = (1..).zip(mir.lines()).collect();
    let documents = lines.split(|(_, line)| line.starts_with("---") || *line == "...");
    let functions = documents.filter_map(|lines| {
        let name = lines.iter().find_map(|(_, line)| line.strip_prefix("name:"))?;
        Some(function(name.trim(), lines, threads))
    });
    functions.collect()
}

fn function<'a>(name: &'a str, lines: &[(usize, &'a str)], threads: usize) -> Result<Function<'a>> {
    let body = lines.iter().position(|(_, line)| line.starts_with("body:"));
    let (header, body) = lines.split_at(body.with_context(|| format!("{name} has no body"))?);
    let label = |line: &'a str| Some(digits(line.trim_start().strip_prefix("bb.")?));
    let mut reader = Reader {
        threads,
        classes: header.iter().filter_map(|(_, line)| declaration(line)).collect(),
        blocks: body.iter().filter_map(|(_, line)| label(line)).zip(0..).collect(),
        places: HashMap::new(),
        scalar_lanes: PHYSICAL_SCALARS,
        vector_lanes: PHYSICAL_VECTORS,
    };
    let mut blocks = Vec::new();
    for &(line, text) in &body[1..] {
        let text = text.trim();
        let is_inst = !["successors:", "liveins:", ";", "}"].iter().any(|s| text.starts_with(s));
        if label(text).is_some() {
            blocks.push(Block { insts: Vec::new() });
        } else if is_inst && !text.is_empty() {
            let inst = reader.inst(line, text).with_context(|| format!("line {line}: {text}"))?;
            blocks.last_mut().context("an instruction precedes the first block")?.insts.push(inst);
        }
    }
    let Reader { scalar_lanes, vector_lanes, places, .. } = reader;
    let has_virtual_registers = places.keys().any(|name| !digits(name).is_empty());
    Ok(Function {
        name,
        threads,
        start: Start::AnyThreads,
        blocks,
        has_virtual_registers,
        scalar_lanes,
        vector_lanes,
    })
}

/// Reads `- { id: 7, class: vgpr_32, ... }`.
fn declaration(line: &str) -> Option<(&str, &str)> {
    let (id, rest) = line.trim_start().strip_prefix("- { id: ")?.split_once(", class: ")?;
    Some((id, rest.split([',', ' ']).next()?))
}

fn digits(text: &str) -> &str {
    text.split(|character: char| !character.is_ascii_digit()).next().unwrap_or(text)
}

/// An operand, split into its flags and the rest.
struct Written<'a> {
    text: &'a str,
    is_def: bool,
    implicit: bool,
    undef: bool,
    early: bool,
}

impl<'a> Written<'a> {
    fn new(text: &'a str, is_def: bool) -> Self {
        let text = text.trim();
        let mut operand = Self { text, is_def, implicit: false, undef: false, early: false };
        while let Some((flag, rest)) = operand.text.split_once(' ') {
            match flag {
                "implicit" => operand.implicit = true,
                "implicit-def" => (operand.implicit, operand.is_def) = (true, true),
                "def" => operand.is_def = true,
                "undef" => operand.undef = true,
                "early-clobber" => operand.early = true,
                "dead" | "killed" | "renamable" | "internal" | "debug-use" => {}
                _ => break,
            }
            operand.text = rest;
        }
        operand
    }

    /// Most implicit operands only keep a tuple alive, or name what the meaning already implies.
    fn matters(&self, opcode: &str, meaning: Meaning) -> bool {
        if !self.implicit {
            return !self.text.is_empty() && !self.text.starts_with("debug-");
        }
        let any_of = |names: &[&str]| names.iter().any(|name| opcode.contains(name));
        match self.text {
            "$exec" | "$exec_lo" => false,
            "$scc" | "$m0" => true,
            "$vcc" | "$vcc_lo" if self.is_def => opcode.starts_with("V_") || opcode == "INLINEASM",
            "$vcc" | "$vcc_lo" => any_of(&["CNDMASK", "V_ADDC", "V_SUBB", "DIV_FMAS"]),
            _ => {
                matches!(meaning, Meaning::Call | Meaning::Return)
                    || opcode == "INLINEASM"
                    || !self.is_def && any_of(&["MOVREL", "_indirect"])
            }
        }
    }
}

struct Reader<'a> {
    threads: usize,
    classes: HashMap<&'a str, &'a str>,
    blocks: HashMap<&'a str, usize>,
    /// The lanes given to virtual registers and spill slots.
    places: HashMap<&'a str, Place>,
    scalar_lanes: usize,
    vector_lanes: usize,
}

impl<'a> Reader<'a> {
    fn inst(&mut self, line: usize, text: &'a str) -> Result<Inst<'a>> {
        let (code, memory) = text.split_once(" :: ").map_or((text, None), |(c, m)| (c, Some(m)));
        let is_opcode = |word: &&str| word.starts_with(|first: char| first.is_ascii_uppercase());
        let opcode = code.split(' ').find(is_opcode).context("no opcode")?;
        let (left, right) = code.split_once(opcode).context("no opcode")?;
        let defs = left.split_once(" = ").map_or("", |(defs, _)| defs);
        let mut operands: Vec<_> = (defs.split(", ").map(|text| Written::new(text, true)))
            .chain(right.split(", ").map(|text| Written::new(text, false)))
            .collect();
        let meaning = Meaning::of(opcode, !defs.is_empty(), memory);
        operands.retain(|operand| operand.matters(opcode, meaning));

        // A matrix product is the same whether its sum is in VGPRs or in AGPRs.
        let opcode_hash = hash_text(&opcode.replace("_vgprcd", ""));
        let (outputs, inputs) = (Vec::new(), Vec::new());
        let mut inst = Inst { line, text, opcode, opcode_hash, meaning, outputs, inputs };
        if opcode.starts_with("SI_SPILL") && !opcode.ends_with("TO_VGPR") {
            self.spill(&mut inst, &operands)?;
        } else if !matches!(meaning, Meaning::Nothing) {
            operands.iter().try_for_each(|operand| self.operand(&mut inst, operand))?;
        }
        Ok(inst)
    }

    /// Makes a spill or a reload a move between the register and the lanes of its slot.
    fn spill(&mut self, inst: &mut Inst, operands: &[Written<'a>]) -> Result<()> {
        let [register, slot, rest @ ..] = operands else { bail!("too few operands") };
        let (place, _) = self.register(register.text)?.context("no register")?;
        let offset: usize = rest.get(1).map_or(Ok(0), |offset| offset.text.parse())?;
        let is_scalar = place.file == File::Scalar;
        let slot =
            self.lanes_of(slot.text, if is_scalar { place.file } else { File::Vector }, SLOT_LANES);
        ensure!(is_scalar == (slot.file == File::Scalar), "the slot serves another bank");
        ensure!(offset / 4 + place.lanes <= SLOT_LANES, "the offset lies outside the slot");
        let part = if place.part == Part::Whole { Part::Whole } else { Part::Low };
        let slot = Place { first: slot.first + offset / 4, lanes: place.lanes, part, ..slot };
        let (from, to) = if register.is_def { (slot, place) } else { (place, slot) };
        inst.inputs.push(if register.undef {
            Input::Undefined(from)
        } else {
            Input::Register(from)
        });
        inst.outputs.push(Output { place: to, ends: None, early: false });
        Ok(())
    }

    fn operand(&mut self, inst: &mut Inst, operand: &Written<'a>) -> Result<()> {
        let Some((mut place, whole)) = self.register(operand.text)? else {
            if operand.is_def {
                let place = Place::new(File::Scalar, SINK, 1);
                inst.outputs.push(Output { place, ends: None, early: false });
            } else {
                inst.inputs.push(self.constant(operand.text)?);
            }
            return Ok(());
        };
        if operand.implicit && operand.text == "$vcc" {
            // LLVM reads only this spelling, even where half of the register is meant.
            place.lanes = self.threads / 32;
        }
        if !operand.is_def {
            // These are marked `undef`, but their registers are read.
            let is_read = matches!(inst.meaning, Meaning::SetInactive) && inst.inputs.len() == 4;
            let is_read = is_read || inst.opcode.contains("MOVRELS") || !operand.undef;
            inst.inputs.push(if is_read {
                Input::Register(place)
            } else {
                Input::Undefined(place)
            });
        } else if !operand.implicit || !inst.outputs.iter().any(|def| def.place.overlaps(place)) {
            let is_lone_half =
                place == whole && place.part != Part::Whole && operand.text.starts_with('%');
            let ends = (operand.undef && place != whole || is_lone_half).then_some(whole);
            inst.outputs.push(Output { place, ends, early: operand.early });
        }
        Ok(())
    }

    fn constant(&self, text: &str) -> Result<Input> {
        if let Some(block) = text.strip_prefix("%bb.") {
            return Ok(Input::Block(*self.blocks.get(digits(block)).context("no such block")?));
        }
        // llc numbers metadata anew whenever it prints a function.
        let text = if text.starts_with('!') { "!" } else { text };
        // A comment may follow an immediate.
        let number = text.split(' ').next().and_then(|word| word.parse().ok());
        Ok(Input::Constant(number.unwrap_or_else(|| hash_text(text) as i64)))
    }

    /// The lanes that an operand names, and those of its whole register. Special registers that
    /// nothing allocates, such as `$mode`, count as constants.
    fn register(&mut self, text: &'a str) -> Result<Option<(Place, Place)>> {
        // A type or a tie may follow, in parentheses.
        let text = text.split('(').next().unwrap_or(text);
        if let Some(name) = text.strip_prefix('$') {
            return Ok(physical(name).map(|place| (place, place)));
        }
        let Some(text) = text.strip_prefix('%').filter(|text| !digits(text).is_empty()) else {
            return Ok(None);
        };
        let (text, class) = text.split_once(':').map_or((text, None), |(t, c)| (t, Some(c)));
        let (id, index) = text.split_once('.').unwrap_or((text, ""));
        if let Some(class) = class {
            self.classes.insert(id, class);
        }
        let class = *self.classes.get(id).with_context(|| format!("%{id} has no class"))?;
        let bits = class.split('_').find_map(|word| word.parse::<usize>().ok());
        let bits = bits.with_context(|| format!("class {class} has no width"))?;
        let file = match class.split('_').next() {
            Some("vgpr" | "vreg" | "av") => File::Vector,
            Some("agpr" | "areg") => File::Accumulator,
            _ => File::Scalar,
        };
        let mut whole = self.lanes_of(id, file, bits.div_ceil(32));
        whole.part = if bits == 16 { Part::Low } else { Part::Whole };
        Ok(Some((sub_register(whole, index).context("no such sub-register")?, whole)))
    }

    fn lanes_of(&mut self, name: &'a str, file: File, lanes: usize) -> Place {
        let is_scalar = file == File::Scalar;
        let count = if is_scalar { &mut self.scalar_lanes } else { &mut self.vector_lanes };
        *self.places.entry(name).or_insert_with(|| {
            *count += lanes;
            Place::new(file, *count - lanes, lanes)
        })
    }
}

/// Splits `sub1_lo16` or `vgpr3_hi16`.
fn half(name: &str) -> (&str, Part) {
    let halves = [("lo16", Part::Low), ("hi16", Part::High)];
    let split = |(suffix, part)| Some((name.strip_suffix(suffix)?.trim_end_matches('_'), part));
    halves.into_iter().find_map(split).unwrap_or((name, Part::Whole))
}

/// The first number and the length of a run such as `sub2_sub3` or `vgpr4_vgpr5`.
fn run(name: &str, prefix: &str) -> Option<(usize, usize)> {
    let first = name.split('_').next()?.strip_prefix(prefix)?.parse().ok()?;
    Some((first, name.split('_').count()))
}

fn sub_register(whole: Place, index: &str) -> Option<Place> {
    if index.is_empty() {
        return Some(whole);
    }
    let (lanes, part) = half(index);
    let (first, lanes) = if lanes.is_empty() { (0, 1) } else { run(lanes, "sub")? };
    let place = Place { first: whole.first + first, lanes, part, ..whole };
    (first + lanes <= whole.lanes).then_some(place)
}

fn physical(name: &str) -> Option<Place> {
    let (name, part) = half(name);
    let scalar = |first, lanes| Some(Place::new(File::Scalar, first, lanes));
    let tuple = |prefix, file, base| {
        run(name, prefix).map(|(first, lanes)| Place::new(file, base + first, lanes))
    };
    let place = match name {
        "vcc" => scalar(VCC, 2),
        "vcc_lo" => scalar(VCC, 1),
        "vcc_hi" => scalar(VCC + 1, 1),
        "exec" => scalar(EXEC, 2),
        "exec_lo" => scalar(EXEC, 1),
        "exec_hi" => scalar(EXEC + 1, 1),
        "scc" => scalar(SCC, 1),
        "m0" => scalar(M0, 1),
        _ => tuple("sgpr", File::Scalar, 0)
            .or_else(|| tuple("vgpr", File::Vector, 0))
            .or_else(|| tuple("agpr", File::Accumulator, FIRST_AGPR)),
    };
    place.map(|place| Place { part, ..place })
}
