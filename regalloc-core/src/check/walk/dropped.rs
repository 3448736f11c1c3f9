//! What an instruction of the input does to names when the output lacks it.

use super::block::Walk;
use crate::check::error::{CheckError, CheckErrorKind::Stream, Checked};
use crate::check::model::bytes::{WHOLE, byte_range};
use crate::check::model::recipes::Recipe;
use crate::check::model::subject::physical;
use crate::check::model::view::View;
use crate::check::prove::contents::At;
use crate::check::prove::sources::{Pieces, Source};
use crate::ir::{Flags, InstId, Operand, RegOperand, Register};
use crate::prelude::*;
use crate::tables::Traits;
use smallvec::SmallVec;

impl Walk<'_> {
    pub fn dropped(&mut self, id: InstId) -> Checked {
        let inst = self.subject.function.insts[id];
        let operands = self.subject.function.operands_of(id);
        let is = |traits| inst.traits.contains(traits);
        // A copy of a constant register makes a value, as any constant does.
        let is_a_renaming =
            is(Traits::COPY) && !matches!(self.recipes.of(id), Some((_, Recipe::Constant(_))));
        let locates = || operands.iter().filter_map(Operand::as_reg).any(RegOperand::is_located);
        match operands {
            _ if is(Traits::DEBUG) => Ok(()),
            _ if is(Traits::UNIQUE) || inst.is_terminator() || locates() => Err(self.missing(id)),
            [Operand::Reg(dest), ..] if is(Traits::UNDEFINED) => {
                self.define_name(dest, Source::Undefined);
                Ok(())
            }
            [Operand::Reg(dest), Operand::Reg(source), extra @ ..] if is_a_renaming => {
                self.check_copy_may_go(id, (dest, source), extra)?;
                self.dropped_copy(id, dest, source)
            }
            _ => match (self.subject.extension(id), self.recipes.of(id)) {
                (Some((dest, source, extra)), _) => {
                    self.check_copy_may_go(id, (dest, source), extra)?;
                    self.dropped_extension(id, dest, source)
                }
                (_, Some((result, recipe))) => self.dropped_recipe(id, result, recipe),
                _ => Err(self.missing(id)),
            },
        }
    }

    /// Whether an operand is an implicit use of something that is never allocated, such as a mask.
    fn only_orders(&self, operand: &Operand) -> bool {
        physical(operand).is_some_and(|(reg, flags)| {
            flags & (Flags::IMPLICIT | Flags::DEF) == Flags::IMPLICIT
                && !self.subject.is_allocatable(reg)
        })
    }

    fn missing(&self, id: InstId) -> CheckError {
        let opcode = self.subject.show_opcode(self.subject.function.insts[id].opcode);
        self.fault(Stream, format!("{opcode} is missing or out of order, and may not be dropped"))
    }

    fn define_name(&mut self, def: &RegOperand, source: Source) {
        self.end_other_lanes(def);
        let view = self.subject.view(def);
        let name = self.name(def, view);
        for lane in 0..view.lanes {
            self.contents.define(name.lane(lane), view.written, source);
        }
    }

    /// The `lost` defs, and the opcode's implicit ones, get contents that no place has. So any
    /// read of them fails.
    pub fn lose_defs(&mut self, id: InstId, lost: impl Fn(&RegOperand) -> bool) -> Checked {
        let subject = self.subject;
        let opcode = subject.opcode(subject.function.insts[id].opcode);
        for &reg in opcode.map_or(&[][..], |opcode| opcode.implicit_defs) {
            let def = RegOperand::new(Register::Physical(reg), Flags::DEF);
            self.define_name(&def, Source::dropped(id));
        }
        let operands = subject.function.operands_of(id).iter().filter_map(Operand::as_reg);
        for def in operands.filter(|operand| operand.is_def() && lost(operand)) {
            // Reads of a reserved register are not followed.
            if subject.names_reserved(def) && !def.flags.contains(Flags::DEAD) {
                return Err(self.missing(id));
            }
            self.define_name(def, Source::dropped(id));
        }
        Ok(())
    }

    fn dropped_recipe(&mut self, id: InstId, result: usize, recipe: Recipe) -> Checked {
        let subject = self.subject;
        self.residents.check_names_no_resident(&self.site(), id, "dropped")?;
        self.note_inputs(id);
        self.lose_defs(id, |def| matches!(def.reg, Register::Physical(_)))?;
        let def = subject.function.operands_of(id)[result].as_reg();
        let def = def.ok_or_else(|| self.missing(id))?;
        let view = subject.view(def);
        let name = self.name(def, view);
        self.end_other_lanes(def);
        for lane in 0..view.lanes {
            let source = self.result_of(id, recipe, lane);
            self.contents.write(name.lane(lane), &[], source);
        }
        self.contents.clear(name, subject.zeros_in_input(id, result, view));
        Ok(())
    }

    fn check_copy_may_go(
        &self,
        id: InstId,
        (dest, source): (&RegOperand, &RegOperand),
        extra: &[Operand],
    ) -> Checked {
        // What is not allocated, such as a stack pointer, may be used in ways that do not show.
        let is_special = |operand: &RegOperand| match operand.reg {
            Register::Physical(reg) => !self.subject.is_allocatable(reg),
            Register::Virtual(_) => false,
        };
        let does_nothing = source.flags.contains(Flags::UNDEF)
            && self.subject.function.insts[id].traits.contains(Traits::COPY);
        if !extra.iter().all(|operand| self.only_orders(operand)) {
            Err(self.missing(id))
        } else if does_nothing {
            Ok(())
        } else if is_special(dest) || is_special(source) {
            Err(self.missing(id))
        } else {
            self.residents.check_names_no_resident(&self.site(), id, "dropped")
        }
    }

    fn dropped_extension(&mut self, id: InstId, dest: &RegOperand, source: &RegOperand) -> Checked {
        self.dropped_copy(id, dest, source)?;
        let (to, from) = (self.subject.view(dest), self.subject.view(source));
        self.contents.clear(self.name(dest, to), to.written & !byte_range(0, from.width));
        Ok(())
    }

    fn dropped_copy(&mut self, id: InstId, dest: &RegOperand, source: &RegOperand) -> Checked {
        let subject = self.subject;
        let (to, from) = (subject.view(dest), subject.view(source));
        let undefined = source.flags.contains(Flags::UNDEF);
        if !undefined && subject.is_masked(dest.reg) != subject.is_masked(source.reg) {
            // A thread keeps what the scalar was when it last came by, which no place has.
            self.define_name(dest, Source::dropped(id));
            return Ok(());
        }
        if undefined || (to.lanes, to.offset) != (from.lanes, from.offset) {
            // Bytes would have to change position, which is only free if there are none.
            self.demand(id, (source, from), (Source::Undefined, Operand::NoReg), WHOLE)?;
            self.define_name(dest, Source::Undefined);
            return Ok(());
        }
        self.copy_name((dest, to), (source, from));
        Ok(())
    }

    fn copy_name(&mut self, (dest, to): (&RegOperand, View), (source, from): (&RegOperand, View)) {
        let carried = to.written
            & match (dest.reg, source.reg) {
                (Register::Physical(_), _) => from.read,
                (_, Register::Physical(_)) => from.written,
                _ => WHOLE,
            };
        let (old, new) = (self.name(source, from), self.name(dest, to));
        let lanes: SmallVec<[Pieces; 1]> = (0..to.lanes)
            .map(|lane| {
                let mut pieces = self.contents.read(At::Now, old.lane(lane), carried);
                if to.written != WHOLE {
                    pieces.extend(self.contents.read(At::Now, new.lane(lane), !to.written));
                }
                pieces
            })
            .collect();
        self.end_other_lanes(dest);
        for (lane, pieces) in (0..).zip(&lanes) {
            self.contents.write(new.lane(lane), pieces, Source::Undefined);
        }
    }
}
