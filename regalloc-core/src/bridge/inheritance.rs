//! What an allocated instruction inherits from the one that it was made of.
//!
//! Every rewrite goes through [`Output::inheritance`], so that none can forget a debug location or
//! keep a claim that is no longer true.

use super::Output;
use crate::ir::{AllocatedInst, InstId, Operand, Origin};
use crate::tables::{Arg, Fold, OpcodeId, OpcodeInfo, Role, Template};

/// What a rewrite leaves true of the instruction that it started from. Its debug location and
/// other metadata always carry over.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inheritance {
    /// That instruction, unless this is one of the allocator's own.
    pub source: Option<InstId>,
    /// It may be one of several that were made of the source, which may be there too.
    pub is_repeat: bool,
    /// It is the one instruction that has the same results in the same places. Debug information
    /// finds a value by an instruction's number and an operand's position.
    pub number: bool,
    /// It does the same kind of thing, so its flags and its memory operands hold, but for the
    /// flags that [`Output::keeps_claims`] is about.
    pub operation: bool,
    /// The memory operand that it gains.
    pub slot_access: Option<SlotAccess>,
    /// Its form does the same arithmetic on the same numbers.
    claims: bool,
}

/// What an instruction does to the slot that it names.
#[derive(Clone, Copy, Debug)]
pub struct SlotAccess {
    /// It reads it.
    pub loads: bool,
    /// It writes it.
    pub stores: bool,
    /// How much of it.
    pub bytes: u16,
}

impl Output<'_> {
    /// What `inst` inherits.
    #[inline]
    pub fn inheritance(&self, inst: &AllocatedInst) -> Inheritance {
        let access = |loads, stores, bytes| Inheritance {
            slot_access: Some(SlotAccess { loads, stores, bytes }),
            ..Inheritance::default()
        };
        let source = match inst.origin {
            Origin::Kept(source) | Origin::Rebanked(source) => return Inheritance::all_of(source),
            Origin::Folded(source, _)
            | Origin::Variant(source, _)
            | Origin::Extended(source)
            | Origin::Remat(source)
            | Origin::RematToSlot(source, _)
            | Origin::Displaced(source) => source,
            Origin::Spill(bytes) => return access(false, true, bytes),
            Origin::Reload(bytes) => return access(true, false, bytes),
            Origin::Move | Origin::Swap | Origin::Undefined | Origin::Jump => {
                return Inheritance::default();
            }
        };
        match self.function.insts[source].opcode {
            Some(old) => Inheritance::of(inst, source, &self.target.opcodes[old], old),
            None => Inheritance::all_of(source).repeated(),
        }
    }

    /// Whether the flags that claim something about particular integer operands, such as `nsw`,
    /// still hold. `has_memory` says if the source has memory operands.
    pub fn keeps_claims(
        &self,
        inst: &AllocatedInst,
        inheritance: &Inheritance,
        has_memory: bool,
    ) -> bool {
        let Some(source) = inheritance.source.filter(|_| inheritance.claims) else { return false };
        let Some(opcode) = self.function.insts[source].opcode else { return true };
        // With a memory operand, the claims are about what is loaded and not about its address.
        has_memory && self.target.opcodes[opcode].sum.is_none()
            || !self.replaces_address(inst, source)
    }

    /// Whether `inst` has a symbol in its address where the input has a register and a number.
    fn replaces_address(&self, inst: &AllocatedInst, source: InstId) -> bool {
        let has_symbol = |opcode: Option<OpcodeId>, operands: &[Operand]| {
            let address = self.target.opcodes[opcode?].address?;
            let is_symbol = |at: u8| {
                matches!(
                    operands.get(usize::from(at)),
                    Some(Operand::Symbol(_) | Operand::Displaced(..))
                )
            };
            Some(is_symbol(address.base) || is_symbol(address.offset))
        };
        let function = self.function;
        has_symbol(function.insts[source].opcode, function.operands_of(source)) == Some(false)
            && has_symbol(inst.opcode, self.allocation.operands_of(inst)) == Some(true)
    }
}

impl Inheritance {
    fn all_of(source: InstId) -> Self {
        Self {
            source: Some(source),
            is_repeat: false,
            number: true,
            operation: true,
            claims: true,
            slot_access: None,
        }
    }

    fn repeated(self) -> Self {
        Self { is_repeat: true, number: false, ..self }
    }

    fn of(inst: &AllocatedInst, source: InstId, opcode: &OpcodeInfo, id: OpcodeId) -> Self {
        let slot_access = fold_of(inst.origin, opcode).map(|fold| SlotAccess {
            loads: fold.load.is_some(),
            stores: fold.store.is_some(),
            bytes: fold.bytes.into(),
        });
        let all = Self { slot_access, ..Self::all_of(source) };
        let repeat = all.repeated();
        let in_form =
            |form: &Template, claims| Self { number: keeps_results(opcode, form), claims, ..all };
        match inst.origin {
            Origin::Folded(_, fold) => in_form(&opcode.folds[usize::from(fold)].form, true),
            // Without its tie, a decrement may have become an addition of all ones, which wraps.
            Origin::Variant(_, variant) => {
                let variant = &opcode.variants[usize::from(variant)];
                in_form(&variant.form, variant.tie.is_some())
            }
            Origin::Extended(_) => opcode.extended.map_or(all, |form| in_form(&form, false)),
            Origin::Remat(_) => Self { operation: inst.opcode == Some(id), ..repeat },
            Origin::RematToSlot(..) => Self { operation: false, ..repeat },
            Origin::Displaced(_) => Self { claims: false, ..repeat },
            _ => all,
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

/// Whether the results are explicit operands that the form leaves where they are.
fn keeps_results(opcode: &OpcodeInfo, form: &Template) -> bool {
    let is_def = |&at: &usize| matches!(opcode.operands[at].role, Role::Def | Role::EarlyDef);
    let stays = |at: usize| {
        form.args.get(at).is_some_and(|&arg| arg == Arg::Operand(at as u8) || arg == Arg::Dest)
    };
    let mut defs = (0..opcode.operands.len()).filter(is_def).peekable();
    defs.peek().is_some() && defs.all(stays)
}
