//! What the input's instructions do, whether they are kept, folded or dropped.

use super::contents::{Cell, Pieces, Source};
use super::demands::Reader;
use super::error::{CheckError, CheckErrorKind::Stream, Checked};
use super::machine::{Bytes, WHOLE};
use super::pairing::{Pair, Pairs, Place};
use super::subject::{View, physical};
use super::walk::Walk;
use crate::ir::{AllocatedInst, Flags, InstId, Operand, Origin, RegOperand, Register};
use crate::tables::{MAX_UNITS, Traits};
use smallvec::SmallVec;

/// Results are told apart by the unit that they are written to. These two numbers are no unit's.
const RESULT_IN_SLOT: u16 = MAX_UNITS as u16;
const RESULT_DROPPED: u16 = u16::MAX;

impl Walk<'_> {
    pub fn kept(&mut self, id: InstId, inst: &AllocatedInst) -> Checked {
        let function = self.subject.function;
        let mut pairs = Pairs::new();
        match inst.origin {
            Origin::Folded(_, fold) => self.pair_folded(id, fold, inst, &mut pairs)?,
            _ => self.pair_in_place(id, inst, &mut pairs)?,
        }
        self.check_constraints(&pairs, inst.opcode.is_some())?;
        self.follow_saved_mask(id, &mut pairs);
        self.check_residence(&pairs)?;
        for pair in pairs.iter().filter(|pair| !pair.input.is_def()) {
            self.read(id, pair)?;
        }
        for operand in function.operands_of(id) {
            match operand {
                Operand::Mask(mask) => self.contents.call(*mask, self.position),
                Operand::Reg(operand) => self.end_other_lanes(operand),
                _ => {}
            }
        }
        let constant = self.subject.constant_def(id).is_some();
        for pair in pairs.iter().filter(|pair| pair.input.is_def()) {
            self.write(id, pair, constant && pair.is_virtual());
        }
        Ok(())
    }

    pub fn dropped(&mut self, id: InstId) -> Checked {
        let inst = self.subject.function.insts[id];
        let operands = self.subject.function.operands_of(id);
        let is = |traits| inst.traits.contains(traits);
        match operands {
            _ if is(Traits::DEBUG) => Ok(()),
            _ if is(Traits::UNIQUE) || inst.is_terminator() => Err(self.missing(id)),
            [Operand::Reg(dest), ..] if is(Traits::UNDEFINED) => {
                self.define_name(dest, |_| Source::Undefined);
                Ok(())
            }
            [Operand::Reg(dest), Operand::Reg(source), extra @ ..]
                if is(Traits::COPY) && extra.iter().all(|operand| self.only_orders(operand)) =>
            {
                self.dropped_copy(id, dest, source)
            }
            _ if self.subject.constant_def(id).is_some() => self.dropped_constant(id),
            _ => Err(self.missing(id)),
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

    /// The first lane that an operand names.
    fn name(&self, operand: &RegOperand, view: View) -> Cell {
        self.contents.name(self.subject, operand.reg).lane(view.lane)
    }

    fn read(&mut self, id: InstId, pair: &Pair) -> Checked {
        let (place, shown, bytes) = match pair.place {
            _ if pair.flags.contains(Flags::UNDEF) => (None, Operand::NoReg, WHOLE),
            Place::Reg(reg) => {
                let cell = Cell::register(self.subject.reg(reg).unit);
                (Some(cell), Operand::physical(reg, pair.flags), WHOLE)
            }
            Place::Slot(slot, bytes) => {
                (Some(self.contents.slot(slot)), Operand::Slot(slot), bytes)
            }
        };
        self.demand(id, (&pair.input, pair.view), (place, shown), bytes)
    }

    /// Demands that what `operand` reads, as far as it is among `bytes`, is in `place`.
    fn demand(
        &mut self,
        inst: InstId,
        (operand, view): (&RegOperand, View),
        (place, shown): (Option<Cell>, Operand),
        bytes: Bytes,
    ) -> Checked {
        if operand.flags.contains(Flags::UNDEF) {
            return Ok(());
        }
        let per_thread =
            self.subject.is_masked(operand.reg) && !self.residents.contains(operand.reg);
        let reader = Reader {
            block: self.block,
            inst,
            name: Operand::Reg(*operand),
            place: shown,
            per_thread,
        };
        let name = self.name(operand, view);
        let mut lanes =
            (0..view.lanes).filter(|&lane| !self.subject.is_reserved_lane(operand.reg, lane));
        lanes.try_for_each(|lane| {
            let cells = (name.lane(lane), place.map(|place| place.lane(lane)));
            self.demands.demand(self.subject, self.contents, reader, cells, view.read & bytes)
        })
    }

    fn write(&mut self, id: InstId, pair: &Pair, constant: bool) {
        let Pair { input, view, .. } = *pair;
        let undefined = self.subject.function.insts[id].traits.contains(Traits::UNDEFINED);
        // Later passes believe the flag, and may delete the def.
        let made_dead = (pair.flags - input.flags).contains(Flags::DEAD);
        let (place, first_result) = match pair.place {
            Place::Reg(reg) => {
                let unit = self.subject.reg(reg).unit;
                (Cell::register(unit), unit.index() as u16)
            }
            Place::Slot(slot, _) => (self.contents.slot(slot), RESULT_IN_SLOT),
        };
        let name = self.name(&input, view);
        for lane in 0..view.lanes {
            let result = match (undefined, constant) {
                (true, _) => Source::Undefined,
                (_, true) => Source::Constant(id, lane),
                _ => Source::Result(id, first_result + u16::from(lane)),
            };
            self.contents.define(name.lane(lane), view.written, result);
            let held = if made_dead { Source::Clobbered(self.position) } else { result };
            self.contents.define(place.lane(lane), view.written, held);
            if let Place::Slot(_, stored) = pair.place {
                self.contents.define(place.lane(lane), !stored, Source::NotCarried(self.position));
            }
        }
    }

    /// A def of some lanes of a tuple may give up the others.
    fn end_other_lanes(&mut self, operand: &RegOperand) {
        if operand.sub.is_some() && operand.flags.contains(Flags::DEF | Flags::UNDEF) {
            let whole = self.subject.view(&RegOperand { sub: None, ..*operand });
            let name = self.name(operand, whole);
            for lane in (0..whole.lanes).filter(|_| whole.lanes > 1) {
                self.contents.write(name.lane(lane), &[], Source::Undefined);
            }
        }
    }

    fn define_name(&mut self, def: &RegOperand, source: impl Fn(u8) -> Source) {
        self.end_other_lanes(def);
        let view = self.subject.view(def);
        let name = self.name(def, view);
        for lane in 0..view.lanes {
            self.contents.define(name.lane(lane), view.written, source(lane));
        }
    }

    /// The physical results get contents that no place has, so any read of them fails.
    fn dropped_constant(&mut self, id: InstId) -> Checked {
        let subject = self.subject;
        self.check_names_no_resident(id, "dropped")?;
        let opcode = subject.opcode(subject.function.insts[id].opcode);
        for &reg in opcode.map_or(&[][..], |opcode| opcode.implicit_defs) {
            let def = RegOperand::new(Register::Physical(reg), Flags::DEF);
            self.define_name(&def, |_| Source::Result(id, RESULT_DROPPED));
        }
        let operands = subject.function.operands_of(id).iter().filter_map(Operand::as_reg);
        for def in operands.filter(|operand| operand.is_def()) {
            if subject.names_reserved(def) && !def.flags.contains(Flags::DEAD) {
                return Err(self.missing(id));
            }
            self.define_name(def, |lane| match def.reg {
                Register::Virtual(_) => Source::Constant(id, lane),
                Register::Physical(_) => Source::Result(id, RESULT_DROPPED),
            });
        }
        Ok(())
    }

    fn dropped_copy(&mut self, id: InstId, dest: &RegOperand, source: &RegOperand) -> Checked {
        let subject = self.subject;
        let (to, from) = (subject.view(dest), subject.view(source));
        let undefined = source.flags.contains(Flags::UNDEF);
        // What is not allocated, such as a stack pointer, may be used in ways that do not show.
        let is_special = |operand: &RegOperand| match operand.reg {
            Register::Physical(reg) => !subject.is_allocatable(reg),
            Register::Virtual(_) => false,
        };
        if !undefined && (is_special(dest) || is_special(source)) {
            return Err(self.missing(id));
        }
        if !undefined {
            self.check_names_no_resident(id, "dropped")?;
            if subject.is_masked(dest.reg) != subject.is_masked(source.reg) {
                // A thread keeps what the scalar was when it last came by, which no place has.
                self.define_name(dest, |_| Source::Result(id, RESULT_DROPPED));
                return Ok(());
            }
        }
        if undefined || (to.lanes, to.offset) != (from.lanes, from.offset) {
            // Bytes would have to change position, which is only free if there are none.
            self.demand(id, (source, from), (None, Operand::NoReg), WHOLE)?;
            self.define_name(dest, |_| Source::Undefined);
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
                let mut pieces = self.contents.read(old.lane(lane), carried);
                if to.written != WHOLE {
                    pieces.extend(self.contents.read(new.lane(lane), !to.written));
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
