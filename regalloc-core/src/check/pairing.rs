//! Pairs each register operand of an input instruction with its place in the output, and sees that
//! nothing else about the instruction has changed.

use super::cfg::redirected;
use super::error::{CheckError, CheckErrorKind::*, Checked};
use super::machine::{Bytes, byte_range};
use super::subject::{View, physical};
use super::template::{Holes, ends_harmlessly};
use super::walk::Walk;
use crate::ir::{AllocatedInst, Flags, InstId, Operand, RegOperand, Register, SlotId};
use crate::tables::{Arg, Fold, OperandInfo, RegId, Template};
use smallvec::SmallVec;

/// A register operand of the input, and where the output has it.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub input: RegOperand,
    pub view: View,
    pub place: Place,
    /// The flags in the output.
    pub flags: Flags,
    /// The position in the input, unless only the description mentions the operand.
    pub position: Option<usize>,
    /// The position in the output, and what the output's opcode says about it.
    pub described: Option<(usize, &'static OperandInfo)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Reg(RegId),
    /// A folded operand, with the bytes of each lane that the instruction accesses.
    Slot(SlotId, Bytes),
}

pub(super) type Pairs = SmallVec<[Pair; 8]>;

impl Pair {
    pub fn reg(&self) -> Option<RegId> {
        match self.place {
            Place::Reg(reg) => Some(reg),
            Place::Slot(..) => None,
        }
    }

    pub fn is_virtual(&self) -> bool {
        matches!(self.input.reg, Register::Virtual(_))
    }
}

impl Walk<'_> {
    /// Pairs the operands of an instruction that has them all at their old positions.
    pub fn pair_in_place(&self, id: InstId, inst: &AllocatedInst, pairs: &mut Pairs) -> Checked {
        self.same_opcode(id, inst)?;
        self.pair_tail(id, 0, inst, 0, pairs)
    }

    /// Pairs the operands of an instruction that was rewritten by one of its opcode's folds.
    pub fn pair_folded(
        &self,
        id: InstId,
        number: u8,
        inst: &AllocatedInst,
        pairs: &mut Pairs,
    ) -> Checked {
        let opcode = self.subject.opcode(self.subject.function.insts[id].opcode);
        let fold = opcode.and_then(|opcode| Some((opcode, opcode.folds.get(usize::from(number))?)));
        let Some((opcode, fold)) = fold else {
            return Err(self.fault(Form, format!("its opcode has no fold {number}")));
        };
        let slot = self.pair_template(id, &fold.form, inst, pairs)?.slot;
        let slot = slot.ok_or_else(|| self.not_the_form(&fold.form, inst))?;
        for position in [fold.load, fold.store].into_iter().flatten() {
            pairs.push(self.pair_with_slot(id, position.into(), fold, slot)?);
        }
        self.pair_tail(id, opcode.operands.len(), inst, fold.form.args.len(), pairs)
    }

    /// Pairs the operands of the input that `template` takes over, and returns its other holes.
    pub fn pair_template(
        &self,
        id: InstId,
        template: &Template,
        inst: &AllocatedInst,
        pairs: &mut Pairs,
    ) -> Checked<Holes> {
        let mut holes = Holes::default();
        if !holes.fit(self.subject, template, inst) {
            return Err(self.not_the_form(template, inst));
        }
        for (to, arg) in template.args.iter().enumerate() {
            if let Arg::Operand(from) = *arg {
                self.pair(id, from.into(), inst, to, pairs)?;
            }
        }
        Ok(holes)
    }

    fn not_the_form(&self, template: &Template, inst: &AllocatedInst) -> CheckError {
        let expected = self.subject.show_opcode(Some(template.opcode));
        let found = self.subject.show_inst(inst);
        self.fault(Form, format!("expected the target's form with {expected}, found {found}"))
    }

    /// Pairs the input's operands from position `from` on with the output's from `to` on.
    fn pair_tail(
        &self,
        id: InstId,
        from: usize,
        inst: &AllocatedInst,
        to: usize,
        pairs: &mut Pairs,
    ) -> Checked {
        let count = self.subject.function.operands_of(id).len().saturating_sub(from);
        if inst.operands.len() < to + count || !ends_harmlessly(self.subject, inst, to + count) {
            let (expected, found) = (to + count, self.subject.show_inst(inst));
            return Err(self.fault(Stream, format!("expected {expected} operands, found {found}")));
        }
        (0..count).try_for_each(|step| self.pair(id, from + step, inst, to + step, pairs))?;
        self.pair_unlisted(inst, pairs);
        Ok(())
    }

    /// An opcode's implicit operands count even if the input leaves them out.
    fn pair_unlisted(&self, inst: &AllocatedInst, pairs: &mut Pairs) {
        let Some(opcode) = self.subject.opcode(inst.opcode) else { return };
        let defs = opcode.implicit_defs.iter().map(|&reg| (reg, Flags::IMPLICIT | Flags::DEF));
        let uses = opcode.implicit_uses.iter().map(|&reg| (reg, Flags::IMPLICIT));
        for (reg, flags) in defs.chain(uses) {
            let input = RegOperand::new(Register::Physical(reg), flags);
            let same =
                |pair: &Pair| pair.input.reg == input.reg && pair.input.is_def() == input.is_def();
            if !pairs.iter().any(same) {
                let (view, place) = (self.subject.view(&input), Place::Reg(reg));
                pairs.push(Pair { input, view, place, flags, position: None, described: None });
            }
        }
    }

    /// Compares operand `from` of the input with operand `to` of the output.
    pub fn pair(
        &self,
        id: InstId,
        from: usize,
        inst: &AllocatedInst,
        to: usize,
        pairs: &mut Pairs,
    ) -> Checked {
        let subject = self.subject;
        let found = &subject.allocation.operands_of(inst)[to];
        let mut expected = subject.function.operands_of(id)[from];
        match (expected, physical(found)) {
            (Operand::Reg(input), Some((reg, flags))) if stands_for(&input, reg, flags) => {
                let info = subject.opcode(inst.opcode).and_then(|opcode| opcode.operands.get(to));
                pairs.push(Pair {
                    input,
                    view: subject.view(&input),
                    place: Place::Reg(reg),
                    flags,
                    position: Some(from),
                    described: info.map(|info| (to, info)),
                });
                return Ok(());
            }
            (Operand::Block(block), _) if subject.function.insts[id].is_terminator() => {
                expected = Operand::Block(redirected(subject, self.block, block).unwrap_or(block));
            }
            _ => {}
        }
        if expected == *found {
            return Ok(());
        }
        let kind = if matches!(expected, Operand::Block(_)) { ControlFlow } else { Stream };
        let (expected, found) = (subject.show_operand(&expected), subject.show_inst(inst));
        Err(self.fault(kind, format!("operand {to} of {found} does not stand for {expected}")))
    }

    fn pair_with_slot(
        &self,
        id: InstId,
        position: usize,
        fold: &Fold,
        slot: SlotId,
    ) -> Checked<Pair> {
        let subject = self.subject;
        let operand = subject.function.operands_of(id)[position];
        let Operand::Reg(input @ RegOperand { reg: Register::Virtual(vreg), flags, .. }) = operand
        else {
            let operand = subject.show_operand(&operand);
            return Err(self.fault(Form, format!("{operand} is folded, but is not virtual")));
        };
        let view = subject.view(&input);
        let bank =
            subject.reg(subject.target.classes[subject.function.vregs[vreg].class].regs[0]).bank;
        let bytes = fold.bytes / view.lanes;
        if view.offset != 0 || bytes == 0 {
            let operand = subject.show_operand(&operand);
            return Err(self.fault(Form, format!("{operand} does not lie as the fold reads it")));
        }
        self.slot_fits(slot, bank, (view.lanes, bytes), fold.align)?;
        let place = Place::Slot(slot, byte_range(0, bytes));
        Ok(Pair { input, view, place, flags, position: Some(position), described: None })
    }
}

/// Whether an operand of the output can be the allocated form of `input`.
fn stands_for(input: &RegOperand, reg: RegId, flags: Flags) -> bool {
    let changed = input.flags ^ flags;
    !changed.intersects(Flags::DEF | Flags::IMPLICIT)
        && match input.reg {
            Register::Virtual(_) => true,
            Register::Physical(fixed) => {
                fixed == reg && !(changed & flags).contains(Flags::RENAMABLE)
            }
        }
}
