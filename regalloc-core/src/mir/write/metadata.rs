//! What an allocated instruction inherits from the one that it was made of.
//!
//! Every rewrite goes through [`Metadata::of`], so that none can forget a debug location or keep
//! a claim that is no longer true.

use crate::ir::{AllocatedInst, Function, InstId, Origin};
use crate::mir::read::Cursor;
use crate::mir::spelling::{InstText, Spelling};
use crate::tables::{Arg, Fold, OpcodeInfo, Role, Target};
use std::borrow::Cow;

#[derive(Default)]
pub(super) struct Metadata<'a> {
    pub name: &'a str,
    pub flags: &'a str,
    pub trailer: Cow<'a, str>,
    /// The memory operands that it had.
    pub memory: Cow<'a, str>,
    /// The one that it gains.
    pub slot_access: Option<SlotAccess>,
}

#[derive(Clone, Copy)]
pub(super) struct SlotAccess {
    pub loads: bool,
    pub stores: bool,
    pub bytes: u16,
}

impl<'a> Metadata<'a> {
    pub fn of(
        inst: &AllocatedInst,
        target: &Target,
        function: &Function,
        spelling: &Spelling<'a>,
    ) -> Self {
        let text = |source: InstId| spelling.insts.get(source.index()).copied().unwrap_or_default();
        let access = |loads, stores, bytes| Some(SlotAccess { loads, stores, bytes });
        match inst.origin {
            Origin::Kept(source) => Self::inherit(text(source), true),
            Origin::Folded(source, form) => {
                let opcode = function.insts[source].opcode.expect("only described opcodes fold");
                let opcode = &target.opcodes[opcode];
                let fold = &opcode.folds[usize::from(form)];
                let slot_access =
                    access(fold.load.is_some(), fold.store.is_some(), fold.bytes.into());
                Self { slot_access, ..Self::inherit(text(source), keeps_results(opcode, fold)) }
            }
            Origin::Variant(source, _) | Origin::Extended(source) => {
                Self::inherit(text(source), true)
            }
            Origin::RematToSlot(source, _) | Origin::Displaced(source) => {
                Self::inherit(InstText { flags: "", memory: "", ..text(source) }, false)
            }
            Origin::Remat(source) if inst.opcode == function.insts[source].opcode => {
                Self::inherit(text(source), false)
            }
            // The flags and memory operands were claims about another opcode.
            Origin::Remat(source) => {
                Self::inherit(InstText { flags: "", memory: "", ..text(source) }, false)
            }
            Origin::Spill(bytes) => {
                Self { slot_access: access(false, true, bytes), ..Self::default() }
            }
            Origin::Reload(bytes) => {
                Self { slot_access: access(true, false, bytes), ..Self::default() }
            }
            Origin::Move | Origin::Swap | Origin::Undefined | Origin::Jump => Self::default(),
        }
    }

    /// Debug information finds a value by an instruction's number and an operand's position, so
    /// the number stays only with the one instruction that has the same results in the same places.
    fn inherit(text: InstText<'a>, keeps_number: bool) -> Self {
        Self {
            name: text.opcode,
            flags: text.flags,
            trailer: if keeps_number { text.trailer.into() } else { without_number(text.trailer) },
            memory: without_addresses(text.memory),
            slot_access: None,
        }
    }
}

/// Whether the results are explicit operands that the fold leaves where they are.
fn keeps_results(opcode: &OpcodeInfo, fold: &Fold) -> bool {
    let is_def = |&at: &usize| matches!(opcode.operands[at].role, Role::Def | Role::EarlyDef);
    let mut defs = (0..opcode.operands.len()).filter(is_def).peekable();
    defs.peek().is_some() && defs.all(|at| fold.form.args.get(at) == Some(&Arg::Operand(at as u8)))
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
    let mut memory = Cow::Borrowed(memory);
    while let Some(address) =
        memchr::memchr_iter(b'<', memory.as_bytes()).find(|&at| memory[at..].starts_with("<0x"))
        && let Some(start) = memory[..address].rfind(", !")
        && let Some(length) = memory[address..].find('>')
    {
        memory.to_mut().replace_range(start..=address + length, "");
    }
    memory
}
