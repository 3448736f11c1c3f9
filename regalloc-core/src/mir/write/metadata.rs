//! What an allocated instruction inherits from the one that it was made of.
//!
//! Every rewrite goes through [`Metadata::of`], so that none can forget a debug location or keep
//! a claim that is no longer true.

use crate::ir::{AllocatedInst, Allocation, Function, InstId, Operand, Origin};
use crate::mir::read::Cursor;
use crate::mir::spelling::{InstText, Spelling};
use crate::tables::{Arg, Fold, OpcodeId, OpcodeInfo, Role, Target, Template};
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

#[derive(Clone, Copy)]
pub(super) struct SlotAccess {
    pub loads: bool,
    pub stores: bool,
    pub bytes: u16,
}

/// What a rewrite leaves true of the instruction that it started from.
#[derive(Clone, Copy)]
struct Survives {
    /// It is the one instruction that has the same results in the same places. Debug information
    /// finds a value by an instruction's number and an operand's position.
    number: bool,
    /// It does the same arithmetic on the same numbers.
    operand_claims: bool,
    /// It does the same kind of thing, so its other flags and its memory operands hold.
    operation: bool,
}

impl<'a> Metadata<'a> {
    pub fn of(
        inst: &AllocatedInst,
        allocation: &Allocation,
        target: &Target,
        function: &Function,
        spelling: &Spelling<'a>,
    ) -> Self {
        let access = |loads, stores, bytes| Self {
            slot_access: Some(SlotAccess { loads, stores, bytes }),
            ..Self::default()
        };
        let source = match inst.origin {
            Origin::Kept(source)
            | Origin::Folded(source, _)
            | Origin::Variant(source, _)
            | Origin::Extended(source)
            | Origin::Remat(source)
            | Origin::RematToSlot(source, _)
            | Origin::Displaced(source) => source,
            Origin::Spill(bytes) => return access(false, true, bytes),
            Origin::Reload(bytes) => return access(true, false, bytes),
            Origin::Move | Origin::Swap | Origin::Undefined | Origin::Jump => {
                return Self::default();
            }
        };
        let text = spelling.insts.get(source.index()).copied().unwrap_or_default();
        let Some(old) = function.insts[source].opcode else {
            return Self { name: text.opcode, ..Self::inherit(text, Survives::undescribed(inst)) };
        };
        let opcode = &target.opcodes[old];
        let mut survives = Survives::of(inst.origin, opcode, inst.opcode == Some(old));
        // With a memory operand, the claims are about what is loaded and not about its address.
        if !text.flags.is_empty() && (opcode.sum.is_some() || text.memory.is_empty()) {
            survives.operand_claims &=
                !replaces_address(inst, source, allocation, target, function);
        }
        let slot_access = fold_of(inst.origin, opcode).map(|fold| SlotAccess {
            loads: fold.load.is_some(),
            stores: fold.store.is_some(),
            bytes: fold.bytes.into(),
        });
        Self { slot_access, ..Self::inherit(text, survives) }
    }

    fn inherit(text: InstText<'a>, survives: Survives) -> Self {
        let Survives { number, operand_claims, operation } = survives;
        let (flags, memory) = if operation { (text.flags, text.memory) } else { ("", "") };
        Self {
            flags: if operand_claims { flags.into() } else { without_operand_claims(flags) },
            trailer: if number { text.trailer.into() } else { without_number(text.trailer) },
            memory: without_addresses(memory),
            ..Self::default()
        }
    }
}

impl Survives {
    const ALL: Self = Self { number: true, operand_claims: true, operation: true };
    const REPEAT: Self = Self { number: false, ..Self::ALL };

    fn undescribed(inst: &AllocatedInst) -> Self {
        if matches!(inst.origin, Origin::Kept(_)) { Self::ALL } else { Self::REPEAT }
    }

    fn of(origin: Origin, opcode: &OpcodeInfo, same_opcode: bool) -> Self {
        let in_form = |form: &Template, operand_claims| Self {
            number: keeps_results(opcode, form),
            operand_claims,
            operation: true,
        };
        match origin {
            Origin::Folded(_, fold) => in_form(&opcode.folds[usize::from(fold)].form, true),
            // Without its tie, a decrement may have become an addition of all ones, which wraps.
            Origin::Variant(_, variant) => {
                let variant = &opcode.variants[usize::from(variant)];
                in_form(&variant.form, variant.tie.is_some())
            }
            Origin::Extended(_) => opcode.extended.map_or(Self::ALL, |form| in_form(&form, false)),
            Origin::Remat(_) => Self { operation: same_opcode, ..Self::REPEAT },
            Origin::RematToSlot(..) => Self { operation: false, ..Self::REPEAT },
            Origin::Displaced(_) => Self { operand_claims: false, ..Self::REPEAT },
            _ => Self::ALL,
        }
    }
}

fn fold_of(origin: Origin, opcode: &OpcodeInfo) -> Option<&Fold> {
    match origin {
        Origin::Folded(_, fold) | Origin::RematToSlot(_, fold) => {
            opcode.folds.get(usize::from(fold))
        }
        _ => None,
    }
}

/// Whether `inst` has a symbol in its address where the input has a register and a number.
fn replaces_address(
    inst: &AllocatedInst,
    source: InstId,
    allocation: &Allocation,
    target: &Target,
    function: &Function,
) -> bool {
    let has_symbol = |opcode: Option<_>, operands: &[Operand]| {
        let address = opcode.and_then(|opcode: OpcodeId| target.opcodes[opcode].address)?;
        let parts = [address.base, address.offset].map(|at| operands.get(usize::from(at)));
        Some(parts.iter().any(|it| matches!(it, Some(Operand::Symbol(_) | Operand::Displaced(..)))))
    };
    has_symbol(function.insts[source].opcode, function.operands_of(source)) == Some(false)
        && has_symbol(inst.opcode, allocation.operands_of(inst)) == Some(true)
}

/// Whether the results are explicit operands that the form leaves where they are.
fn keeps_results(opcode: &OpcodeInfo, form: &Template) -> bool {
    let is_def = |&at: &usize| matches!(opcode.operands[at].role, Role::Def | Role::EarlyDef);
    let stays = |at: usize| {
        form.args.get(at).is_some_and(|&arg| arg == Arg::Operand(at as u8) || arg == Arg::Dest)
    };
    let mut defs = (0..opcode.operands.len()).filter(is_def).peekable();
    defs.peek().is_some() && defs.all(stays)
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
