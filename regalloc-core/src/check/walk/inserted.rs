//! What inserted code does. Its origin only says where to look: it must be one of the target's
//! forms, and then carries what that form carries.

use super::block::Walk;
use crate::check::error::{CheckError, CheckErrorKind, Checked};
use crate::check::model::bytes::byte_range;
use crate::check::model::machine::share_unit;
use crate::check::model::subject::physical;
use crate::check::model::template::{Holes, ends_harmlessly};
use crate::check::operands::constraints;
use crate::check::prove::contents::At;
use crate::check::prove::sources::{Cell, Pieces, Source};
use crate::check::rules::scratch;
use crate::ir::{AllocatedInst, Flags, Origin};
use crate::prelude::*;
use crate::tables::{Arg, Form, RegId, Template};
use smallvec::SmallVec;

type Lanes = SmallVec<[Pieces; 1]>;

impl Walk<'_> {
    /// Runs the inserted code at the head of `code`, and returns how many instructions it has.
    pub fn inserted(&mut self, code: &[AllocatedInst]) -> Checked<usize> {
        let (mode, inst) = (self.subject.mode, &code[0]);
        match inst.origin {
            Origin::Move => self.transfer(mode.moves, code),
            Origin::Swap => self.transfer(mode.swaps, code),
            Origin::Spill(_) => self.transfer(mode.spills, code),
            Origin::Reload(_) => self.transfer(mode.reloads, code),
            Origin::Remat(id) | Origin::RematToSlot(id, _) | Origin::Displaced(id) => {
                self.repeat(id, inst).map(|()| 1)
            }
            Origin::Undefined => self.mark_undefined(inst).map(|()| 1),
            Origin::Jump => self.jump(code).map(|()| 1),
            _ => Err(self.unknown_form(inst)),
        }
    }

    fn unknown_form(&self, inst: &AllocatedInst) -> CheckError {
        let job = match inst.origin {
            Origin::Move => "move".to_owned(),
            Origin::Swap => "swap".to_owned(),
            Origin::Spill(bytes) => format!("spill {bytes} bytes"),
            Origin::Reload(bytes) => format!("reload {bytes} bytes"),
            Origin::Undefined => "mark a register as undefined".to_owned(),
            Origin::Jump => "jump".to_owned(),
            _ => "do that".to_owned(),
        };
        let inst = self.subject.show_inst(inst);
        self.fault(CheckErrorKind::Form, format!("{inst} is not how the target would {job}"))
    }

    /// The holes with which `code` begins with `templates`.
    fn recognise(&self, templates: &[Template], code: &[AllocatedInst]) -> Option<Holes> {
        let mut holes = Holes::default();
        let fits = templates.iter().zip(code.get(..templates.len())?).all(|(template, inst)| {
            holes.fit(self.subject, template, inst)
                && inst.origin == code[0].origin
                && ends_harmlessly(self.subject, inst, template.args.len())
        });
        fits.then_some(holes)
    }

    /// The holes with which `code` begins with `form`, and how many lanes it carries.
    fn recognise_form(&self, form: &Form, code: &[AllocatedInst]) -> Option<(Holes, u8)> {
        let subject = self.subject;
        let holes = self.recognise(form.code, code)?;
        let lanes = subject.reg(holes.dest.or(holes.source)?).lanes;
        let in_class =
            |reg| subject.machine.in_class(reg, form.class) && subject.reg(reg).offset == 0;
        let as_claimed = match code[0].origin {
            Origin::Spill(bytes) | Origin::Reload(bytes) => {
                bytes == u16::from(lanes) * u16::from(form.bytes)
            }
            // A swap by exclusive or would wipe a register that is on both sides.
            Origin::Swap => !share_unit(subject.reg(holes.dest?), subject.reg(holes.source?)),
            _ => true,
        };
        let fits = as_claimed && holes.dest.into_iter().chain(holes.source).all(in_class);
        fits.then_some((holes, lanes))
    }

    /// A move, swap, spill or reload.
    fn transfer(&mut self, forms: &[Form], code: &[AllocatedInst]) -> Checked<usize> {
        let found =
            forms.iter().rev().find_map(|form| Some((form, self.recognise_form(form, code)?)));
        let (form, (holes, lanes)) = found.ok_or_else(|| self.unknown_form(&code[0]))?;
        let code = &code[..form.code.len()];
        for reg in holes.dest.into_iter().chain(holes.source) {
            constraints::check_allocatable(&self.site(), reg)?;
            self.residents.check_not_set_aside(&self.site(), reg)?;
            if let Some(slot) = holes.slot {
                let align = self.subject.function.setup.slot_align(form.align);
                constraints::slot_fits(
                    &self.site(),
                    slot,
                    self.subject.reg(reg).bank,
                    (lanes, form.bytes),
                    align,
                )?;
            }
        }
        let slot = holes.slot.map(|slot| self.contents.slot(slot));
        let end = |reg: Option<RegId>| {
            let cell = reg.map(|reg| Cell::register(self.subject.reg(reg).unit)).or(slot);
            cell.ok_or_else(|| self.unknown_form(&code[0]))
        };
        let (dest, source) = (end(holes.dest)?, end(holes.source)?);
        let load = |cell: Cell, reg: Option<RegId>| -> Lanes {
            let disowned = reg.is_some_and(|reg| self.reads_as_undefined(code, reg));
            let bytes = if disowned { 0 } else { byte_range(0, form.bytes) };
            (0..lanes).map(|lane| self.contents.read(At::Now, cell.lane(lane), bytes)).collect()
        };
        let back = (code[0].origin == Origin::Swap).then(|| load(dest, holes.dest));
        self.store(dest, &load(source, holes.source));
        self.store(source, back.as_deref().unwrap_or_default());
        form.code.iter().zip(code).for_each(|(template, inst)| self.side_effects(template, inst));
        Ok(code.len())
    }

    fn store(&mut self, first: Cell, lanes: &[Pieces]) {
        for (lane, pieces) in (0..).zip(lanes) {
            self.contents.write(first.lane(lane), pieces, Source::NotCarried(self.position));
        }
    }

    /// Whether `code` tells later passes that the contents of `reg` do not matter.
    fn reads_as_undefined(&self, code: &[AllocatedInst], reg: RegId) -> bool {
        let operands = code.iter().flat_map(|inst| self.subject.allocation.operands_of(inst));
        let flagged = |flags: Flags| flags & (Flags::UNDEF | Flags::DEF) == Flags::UNDEF;
        operands.filter_map(physical).any(|(found, flags)| found == reg && flagged(flags))
    }

    /// Clobbers what an instance of a template writes besides its result, and a result that it
    /// calls dead.
    pub fn side_effects(&mut self, template: &Template, inst: &AllocatedInst) {
        for (arg, operand) in template.args.iter().zip(self.subject.allocation.operands_of(inst)) {
            if let Some((reg, flags)) = physical(operand)
                && flags.contains(Flags::DEF)
                && (flags.contains(Flags::DEAD) || matches!(arg, Arg::Reg(_)))
            {
                self.clobber(reg);
            }
        }
        let opcode = &self.subject.target.opcodes[template.opcode];
        opcode.implicit_defs.iter().for_each(|&reg| self.clobber(reg));
    }

    pub fn clobber(&mut self, reg: RegId) {
        for unit in self.subject.reg(reg).units() {
            self.contents.write(Cell::register(unit), &[], Source::Clobbered(self.position));
        }
    }

    fn mark_undefined(&mut self, inst: &AllocatedInst) -> Checked {
        let template = self.subject.target.undefined;
        let holes = template.and_then(|t| self.recognise(&[t], core::slice::from_ref(inst)));
        let reg = holes.and_then(|holes| holes.dest).ok_or_else(|| self.unknown_form(inst))?;
        if self.subject.is_reserved(reg) && !scratch::needs_saving(self.subject).any(|it| it == reg)
        {
            constraints::check_allocatable(&self.site(), reg)?;
        }
        self.clobber(reg);
        Ok(())
    }

    fn jump(&mut self, code: &[AllocatedInst]) -> Checked {
        let subject = self.subject;
        let template = subject.target.jump_in(subject.function.setup.mode);
        let holes = self.recognise(&[template], code).ok_or_else(|| self.unknown_form(&code[0]))?;
        let is_new = self.block.index() >= subject.function.blocks.len();
        let successor = subject.allocation.blocks[self.block].successors.first();
        if !is_new || code.len() > 1 || holes.block != successor.map(|edge| edge.block) {
            let jump = subject.show_inst(&code[0]);
            let message = format!("{jump} is not the jump from a new block to its successor");
            return Err(self.fault(CheckErrorKind::ControlFlow, message));
        }
        self.side_effects(&template, &code[0]);
        Ok(())
    }
}
