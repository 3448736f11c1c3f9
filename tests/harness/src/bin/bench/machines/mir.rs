//! As much of MIR as counting needs. It shares nothing with the allocator's reader.

use std::collections::HashMap;

/// What a branch probability of 1 is in MIR.
const CERTAIN: f64 = 0x8000_0000_u32 as f64;

pub struct Function<'a> {
    pub name: &'a str,
    pub slots: HashMap<&'a str, Slot>,
    pub blocks: Vec<Block<'a>>,
}

/// What a stack object of type `spill-slot` holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Value,
    CalleeSaved,
}

pub struct Block<'a> {
    pub number: usize,
    /// The IR block that it came from, or nothing.
    pub origin: &'a str,
    /// Their numbers and probabilities.
    pub successors: Vec<(usize, f64)>,
    pub instructions: Vec<&'a str>,
}

pub fn functions(text: &str) -> Vec<Function<'_>> {
    text.split("\nname:").skip(1).map(function).collect()
}

fn function(document: &str) -> Function<'_> {
    let (header, body) = document.split_once("\nbody:").unwrap_or((document, ""));
    let mut blocks: Vec<Block> = Vec::new();
    let lines = body.lines().skip(1).take_while(|&line| line != "...").map(str::trim);
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with("liveins:")) {
        if let Some(label) = line.strip_prefix("bb.") {
            let (number, rest) = leading_number(label);
            let origin = rest.split([' ', ':']).next().unwrap_or_default();
            blocks.push(Block { number, origin, successors: Vec::new(), instructions: Vec::new() });
        } else if let Some(block) = blocks.last_mut() {
            match line.strip_prefix("successors:") {
                Some(list) => block.successors = successors(list),
                None => block.instructions.push(line),
            }
        }
    }
    Function {
        name: header.lines().next().unwrap_or_default().trim(),
        slots: slots(header),
        blocks,
    }
}

fn slots(header: &str) -> HashMap<&str, Slot> {
    let stack = header.split_once("\nstack:").map_or("", |(_, rest)| rest);
    let objects = stack.split("- { id: ").filter(|object| object.contains("type: spill-slot"));
    let slot = |object: &str| match object.contains("callee-saved-register: '$") {
        true => Slot::CalleeSaved,
        false => Slot::Value,
    };
    objects.filter_map(|object| Some((object.split_once(',')?.0, slot(object)))).collect()
}

/// Reads `%bb.2(0x50000000), %bb.1(0x30000000)`.
fn successors(list: &str) -> Vec<(usize, f64)> {
    let successor = |entry| {
        let (number, rest) = leading_number(entry);
        let digits = rest.split_once("(0x")?.1.split_once(')')?.0;
        Some((number, f64::from(u32::from_str_radix(digits, 16).ok()?) / CERTAIN))
    };
    list.split("%bb.").filter_map(successor).collect()
}

fn leading_number(text: &str) -> (usize, &str) {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    (text[..text.len() - rest.len()].parse().unwrap_or_default(), rest)
}
