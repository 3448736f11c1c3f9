//! The text that an allocated instruction inherits from the one that it was made of.

use crate::bridge::{Output, SlotAccess};
use crate::ir::AllocatedInst;
use crate::mir::read::Cursor;
use crate::mir::spelling::Spelling;
use std::borrow::Cow;

/// The flags that claim something about particular integer operands.
const OPERAND_CLAIMS: [&str; 8] =
    ["nsw", "nuw", "nusw", "inbounds", "disjoint", "exact", "nneg", "samesign"];

#[derive(Default)]
pub(super) struct Metadata<'a> {
    /// The opcode's name, if the description lacks it.
    pub name: &'a str,
    pub flags: Cow<'a, str>,
    pub trailer: Cow<'a, str>,
    /// The memory operands that it had.
    pub memory: Cow<'a, str>,
    /// The one that it gains.
    pub slot_access: Option<SlotAccess>,
}

impl<'a> Metadata<'a> {
    pub fn of(inst: &AllocatedInst, output: &Output<'_>, spelling: &Spelling<'a>) -> Self {
        let inherited = output.inheritance(inst);
        let text = inherited.source.and_then(|source| spelling.insts.get(source.index()));
        let text = text.copied().unwrap_or_default();
        let (flags, memory) =
            if inherited.operation { (text.flags, text.memory) } else { ("", "") };
        let keeps_claims =
            flags.is_empty() || output.keeps_claims(inst, &inherited, !text.memory.is_empty());
        Self {
            name: text.opcode,
            flags: if keeps_claims { flags.into() } else { without_operand_claims(flags) },
            trailer: if inherited.number {
                text.trailer.into()
            } else {
                without_number(text.trailer)
            },
            memory: without_addresses(memory),
            slot_access: inherited.slot_access,
        }
    }
}

fn without_operand_claims(flags: &str) -> Cow<'_, str> {
    let others = flags.split_whitespace().filter(|flag| !OPERAND_CLAIMS.contains(flag));
    others.collect::<Vec<_>>().join(" ").into()
}

fn without_number(trailer: &str) -> Cow<'_, str> {
    const NUMBER: &str = "debug-instr-number";
    if !trailer.contains(NUMBER) {
        return trailer.into();
    }
    let mut cursor = Cursor::new(trailer);
    let items = std::iter::from_fn(|| {
        let item = cursor.opaque().ok().filter(|item| !item.is_empty());
        cursor.eat_token(",");
        item
    });
    items.filter(|item| !item.starts_with(NUMBER)).collect::<Vec<_>>().join(", ").into()
}

/// llc prints metadata that has no number by its address, as in `, !range <0x55d0c8>`, and cannot
/// read that back. It is only a hint.
fn without_addresses(memory: &str) -> Cow<'_, str> {
    const ADDRESS: &str = "<0x";
    let mut memory = Cow::Borrowed(memory);
    while memory.len() > ADDRESS.len()
        && let Some(address) = memchr::memchr_iter(b'<', memory.as_bytes())
            .find(|&at| memory[at..].starts_with(ADDRESS))
        && let Some(start) = memory[..address].rfind(", !")
        && let Some(length) = memory[address..].find('>')
    {
        memory.to_mut().replace_range(start..=address + length, "");
    }
    memory
}
