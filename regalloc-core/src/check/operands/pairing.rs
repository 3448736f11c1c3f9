//! Pairs each register operand of an input instruction with its place in the output, and sees that
//! nothing else about the instruction has changed.

use super::replaced::Replaced;
use super::site::Site;
use crate::check::error::{CheckErrorKind::*, Checked};
use crate::check::model::bytes::Bytes;
use crate::check::model::subject::{Subject, physical};
use crate::check::model::template::ends_harmlessly;
use crate::check::model::view::View;
use crate::check::rules::cfg::redirected;
use crate::ir::{AllocatedInst, Flags, InstId, Operand, RegOperand, Register, SlotId};
use crate::prelude::*;
use crate::tables::{OperandInfo, RegId};
use smallvec::SmallVec;

/// An instruction of the input, the one that is made of it, and their operands so far.
pub(crate) struct Pairing<'a> {
    pub id: InstId,
    pub inst: &'a AllocatedInst,
    /// The operands of each.
    old: &'a [Operand],
    new: &'a [Operand],
    /// What the output's opcode says about its operands.
    described: &'static [OperandInfo],
    pub pairs: SmallVec<[Pair; 8]>,
    pub replaced: Option<Replaced>,
    pub wider: Wider,
}

/// The explicit operands that the output may name by a wider register of the same unit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wider {
    Nothing,
    Uses,
    Defs,
}

/// A register operand of the input, and where the output has it.
#[derive(Clone, Copy)]
pub(crate) struct Pair {
    pub input: RegOperand,
    pub view: View,
    pub place: Place,
    /// The flags in the output.
    pub flags: Flags,
    /// The register is wider than the operand, as the form allows.
    pub widened: bool,
    /// The position in the input, unless only the description mentions the operand.
    pub position: Option<usize>,
    /// The position in the output, and what the output's opcode says about it.
    pub described: Option<(usize, &'static OperandInfo)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Reg(RegId),
    /// A folded or located operand, with the bytes of each lane that the instruction accesses.
    Slot(SlotId, Bytes),
    /// A located use that is said to be what this instruction makes.
    Constant(InstId),
    /// A base for which the output has the address in [`Pairing::replaced`].
    Replaced,
}

impl<'a> Pairing<'a> {
    #[inline]
    pub fn new(
        subject: &Subject<'a>,
        id: InstId,
        inst: &'a AllocatedInst,
        replaced: Option<Replaced>,
    ) -> Self {
        Self {
            id,
            inst,
            old: subject.function.operands_of(id),
            new: subject.allocation.operands_of(inst),
            described: subject.opcode(inst.opcode).map_or(&[], |opcode| opcode.operands),
            pairs: SmallVec::new(),
            replaced,
            wider: Wider::Nothing,
        }
    }

    pub fn defs(&self) -> impl Iterator<Item = &Pair> {
        self.pairs.iter().filter(|pair| pair.input.is_def())
    }

    pub fn uses(&self) -> impl Iterator<Item = &Pair> {
        self.pairs.iter().filter(|pair| !pair.input.is_def())
    }
}

impl Pair {
    #[inline]
    pub fn new(subject: &Subject, input: RegOperand, place: Place) -> Self {
        let (view, flags) = (subject.view(&input), input.flags);
        Self { input, view, place, flags, widened: false, position: None, described: None }
    }

    pub fn reg(&self) -> Option<RegId> {
        if let Place::Reg(reg) = self.place { Some(reg) } else { None }
    }

    pub fn is_virtual(&self) -> bool {
        matches!(self.input.reg, Register::Virtual(_))
    }
}

/// Pairs the operands of an instruction that has them all at their old positions.
pub(crate) fn pair_in_place(site: &Site, pairing: &mut Pairing) -> Checked {
    site.same_opcode(pairing.id, pairing.inst)?;
    pair_tail(site, pairing, 0, 0)
}

/// Pairs the input's operands from position `from` on with the output's from `to` on.
pub(crate) fn pair_tail(site: &Site, pairing: &mut Pairing, from: usize, to: usize) -> Checked {
    let (subject, inst) = (site.subject, pairing.inst);
    let count = pairing.old.len().saturating_sub(from);
    let extra = pairing.new.len().checked_sub(to + count);
    if extra.is_none_or(|extra| extra > 0 && !ends_harmlessly(subject, inst, to + count)) {
        let (expected, found) = (to + count, subject.show_inst(inst));
        return Err(site.fault(Stream, format!("expected {expected} operands, found {found}")));
    }
    let (old, new) = (&pairing.old[pairing.old.len() - count..], &pairing.new[to..]);
    for (step, (expected, found)) in old.iter().zip(new).enumerate() {
        match (expected, found) {
            (Operand::NoReg, Operand::NoReg) => {}
            (Operand::Imm(expected), Operand::Imm(found)) if expected == found => {}
            _ => pair(site, pairing, from + step, to + step)?,
        }
    }
    if let Some(opcode) = subject.opcode(subject.function.insts[pairing.id].opcode) {
        pair_unlisted(site, pairing, opcode.implicit_defs, opcode.implicit_uses);
    }
    Ok(())
}

/// An opcode's implicit operands count even if the input leaves them out.
pub(crate) fn pair_unlisted(site: &Site, pairing: &mut Pairing, defs: &[RegId], uses: &[RegId]) {
    let mut add = |reg, flags| {
        let input = RegOperand::new(Register::Physical(reg), flags);
        let same =
            |pair: &Pair| pair.input.reg == input.reg && pair.input.is_def() == input.is_def();
        if !pairing.pairs.iter().any(same) {
            pairing.pairs.push(Pair::new(site.subject, input, Place::Reg(reg)));
        }
    };
    defs.iter().for_each(|&reg| add(reg, Flags::IMPLICIT | Flags::DEF));
    uses.iter().for_each(|&reg| add(reg, Flags::IMPLICIT));
}

/// Compares operand `from` of the input with operand `to` of the output.
#[inline(always)]
pub(crate) fn pair(site: &Site, pairing: &mut Pairing, from: usize, to: usize) -> Checked {
    if let Operand::Reg(input) = pairing.old[from]
        && let Some(pair) = pair_register(site, pairing, input, (from, to))
    {
        // Later passes rename registers, and only the flag keeps them from making it overlap.
        if (input.flags - pair.flags).contains(Flags::EARLY_CLOBBER) {
            let inst = site.subject.show_inst(pairing.inst);
            let message = format!("operand {to} of {inst} has lost its `early-clobber`");
            return Err(site.fault(Overlap, message));
        }
        pairing.pairs.push(pair);
        return Ok(());
    }
    check_unchanged(site, pairing, from, to)
}

fn check_unchanged(site: &Site, pairing: &Pairing, from: usize, to: usize) -> Checked {
    let (subject, Pairing { id, inst, .. }) = (site.subject, pairing);
    let (mut expected, found) = (pairing.old[from], &pairing.new[to]);
    match expected {
        Operand::Reg(_) => {}
        Operand::Block(block) if subject.function.insts[*id].is_terminator() => {
            expected = Operand::Block(redirected(subject, site.block, block).unwrap_or(block));
        }
        _ if pairing.replaced.as_ref().is_some_and(|it| it.offset == (from, to)) => {
            return Ok(());
        }
        _ => {}
    }
    if expected == *found {
        return Ok(());
    }
    let kind = if matches!(expected, Operand::Block(_)) { ControlFlow } else { Stream };
    let (expected, found) = (subject.show_operand(&expected), subject.show_inst(inst));
    Err(site.fault(kind, format!("operand {to} of {found} does not stand for {expected}")))
}

/// The pair, if the operand of the output can be the allocated form of `input`.
#[inline(always)]
fn pair_register(
    site: &Site,
    pairing: &Pairing,
    input: RegOperand,
    (from, to): (usize, usize),
) -> Option<Pair> {
    let subject = site.subject;
    let pair = Pair { position: Some(from), ..Pair::new(subject, input, Place::Replaced) };
    if pair.is_virtual() && pairing.replaced.as_ref().is_some_and(|it| it.base == (from, to)) {
        return Some(pair);
    }
    if let Operand::Slot(slot) = pairing.new[to] {
        let place = Place::Slot(slot, pair.view.read);
        return (input.is_located() && pair.is_virtual()).then_some(Pair { place, ..pair });
    }
    if let Operand::Constant(inst) = pairing.new[to] {
        let is_allowed =
            input.flags.contains(Flags::LOCATED | Flags::OR_CONSTANT) && !input.is_def();
        return is_allowed.then_some(Pair { place: Place::Constant(inst), ..pair });
    }
    let (reg, flags) = physical(&pairing.new[to])?;
    let described = pairing.described.get(to);
    let widened = pairing.wider == (if input.is_def() { Wider::Defs } else { Wider::Uses })
        && described.is_some()
        && is_wider(site, reg, pair.view);
    let changed = input.flags ^ flags;
    let same_register = match input.reg {
        Register::Virtual(_) => true,
        Register::Physical(fixed) => {
            (fixed == reg || widened && subject.reg(fixed).unit == subject.reg(reg).unit)
                && !(changed & flags).contains(Flags::RENAMABLE)
        }
    };
    let (place, described) = (Place::Reg(reg), described.map(|info| (to, info)));
    (same_register && !changed.intersects(Flags::DEF | Flags::IMPLICIT)).then_some(Pair {
        place,
        flags,
        widened,
        described,
        ..pair
    })
}

fn is_wider(site: &Site, reg: RegId, view: View) -> bool {
    let reg = site.subject.reg(reg);
    (reg.lanes, reg.offset, view.lanes, view.offset) == (1, 0, 1, 0) && reg.bytes > view.width
}
