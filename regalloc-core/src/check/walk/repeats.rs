//! What an instruction of the input does when it is run again, somewhere else.

use super::block::Walk;
use crate::check::error::{CheckError, CheckErrorKind::Form, Checked};
use crate::check::model::bytes::WHOLE;
use crate::check::model::recipes::{Recipe, lanes_of_number};
use crate::check::model::subject::physical;
use crate::check::model::template::ends_harmlessly;
use crate::check::operands::pairing::{self, Pair, Pairing, Place};
use crate::check::operands::{constraints, replaced, rewrites};
use crate::check::prove::contents::At;
use crate::check::prove::sources::{Cell, Piece, Pieces, Source};
use crate::ir::{AllocatedInst, Flags, InstId, Operand, Origin};
use crate::prelude::*;
use crate::tables::{RegId, Template};
use smallvec::{SmallVec, smallvec};

impl Walk<'_> {
    pub fn repeat(&mut self, id: InstId, inst: &AllocatedInst) -> Checked {
        self.inst = Some(id);
        let (result, mut recipe) = self.recipes.of(id).ok_or_else(|| self.not_repeatable(inst))?;
        self.residents.check_names_no_resident(&self.site(), id, "repeated")?;
        if let Some(opcode) = self.subject.opcode(self.subject.function.insts[id].opcode)
            && opcode.lanewise.is_some_and(|it| inst.opcode == Some(it))
        {
            return self.repeat_lane(id, inst, recipe);
        }
        let mut pairing =
            Pairing::new(self.subject, id, inst, replaced::replaced_base(&self.site(), id, inst)?);
        let form = self.pair_repeat(&mut pairing, result, &mut recipe)?;
        constraints::check(&self.site(), &pairing.pairs, inst.opcode.is_some())?;
        self.residents.check_residence(&self.site(), &pairing.pairs)?;
        let read = self.read_by_repeat(&pairing);
        for def in pairing.defs() {
            let Some(reg) = def.reg() else { continue };
            if self.subject.names_reserved(&def.input) && !def.flags.contains(Flags::DEAD) {
                constraints::check_allocatable(&self.site(), reg)?;
            }
            self.clobber(reg);
        }
        let is_read = |def: &&Pair| def.reg().is_none() || !def.flags.contains(Flags::DEAD);
        if let Some(def) = pairing.defs().filter(is_read).find(|def| def.position == Some(result)) {
            self.yield_result(&pairing, def, recipe, read);
        }
        form.iter().for_each(|form| self.side_effects(form, inst));
        Ok(())
    }

    /// The number in the repeat tells which lane of a wide constant it makes.
    fn repeat_lane(&mut self, id: InstId, inst: &AllocatedInst, recipe: Recipe) -> Checked {
        let (subject, operands) = (self.subject, self.subject.allocation.operands_of(inst));
        let ([dest, Operand::Imm(number), ..], Origin::Remat(_), Recipe::Constant(first)) =
            (operands, inst.origin, recipe)
        else {
            return Err(self.not_repeatable(inst));
        };
        let class = subject
            .opcode(inst.opcode)
            .and_then(|it| it.operands[0].class(subject.function.setup.mode));
        let suits = |&(reg, flags): &(RegId, Flags)| {
            flags & (Flags::DEF | Flags::DEAD | Flags::IMPLICIT) == Flags::DEF
                && class.is_some_and(|class| subject.machine.in_class(reg, class))
        };
        let dest = physical(dest).filter(suits).filter(|_| ends_harmlessly(subject, inst, 2));
        let Some(((dest, _), lane)) =
            dest.zip(lanes_of_number(subject, id).position(|it| it == *number))
        else {
            let inst = subject.show_inst(inst);
            return Err(self.fault(Form, format!("{inst} makes no lane of its number")));
        };
        constraints::check_allocatable(&self.site(), dest)?;
        self.clobber(dest);
        let held = Piece { bytes: WHOLE, source: Source::Constant(first, lane as u8), via: None };
        let cell = Cell::register(subject.reg(dest).unit);
        self.contents.write(cell, &[held], Source::NotCarried(self.position));
        Ok(())
    }

    fn not_repeatable(&self, inst: &AllocatedInst) -> CheckError {
        let inst = self.subject.show_inst(inst);
        self.fault(Form, format!("{inst} repeats it, which is not allowed"))
    }

    /// Returns the form that the repeat takes, if it is not the original's. Another offset makes
    /// another recipe.
    fn pair_repeat(
        &self,
        pairing: &mut Pairing,
        result: usize,
        recipe: &mut Recipe,
    ) -> Checked<Option<Template>> {
        let (subject, inst) = (self.subject, pairing.inst);
        match (inst.origin, *recipe) {
            (Origin::Displaced(_), Recipe::Root(root)) => {
                let replaced = replaced::displaced_root(&self.site(), root, inst)?;
                (pairing.replaced, *recipe) = (Some(replaced), Recipe::Root(replaced.known));
            }
            (Origin::RematToSlot(_, number), Recipe::Constant(_) | Recipe::Root(_)) => {
                return self.pair_store(pairing, result, number).map(Some);
            }
            (Origin::Remat(id), Recipe::Constant(_) | Recipe::Root(_)) => {
                let opcode = subject.opcode(subject.function.insts[id].opcode);
                let flagless = opcode.and_then(|opcode| opcode.flagless);
                if let Some(form) = flagless.filter(|form| inst.opcode == Some(form.opcode)) {
                    return rewrites::pair_alone(&self.site(), pairing, &form).map(|()| Some(form));
                }
            }
            (Origin::Remat(_), Recipe::Derived { repeatable: true, .. }) => {}
            _ => return Err(self.not_repeatable(inst)),
        }
        pairing::pair_in_place(&self.site(), pairing).map(|()| None)
    }

    /// The store writes none of the original's implicit defs, so it may leave them out.
    fn pair_store(&self, pairing: &mut Pairing, result: usize, number: u8) -> Checked<Template> {
        let fold = rewrites::fold(&self.site(), pairing, number)?;
        if fold.load.is_some() || fold.store.map(usize::from) != Some(result) {
            return Err(self.fault(Form, format!("fold {number} does not just store its result")));
        }
        rewrites::pair_fold(&self.site(), pairing, fold)?;
        if !ends_harmlessly(self.subject, pairing.inst, fold.form.args.len()) {
            rewrites::pair_implicit(&self.site(), pairing, &fold.form)?;
        }
        Ok(fold.form)
    }

    /// What the repeat finds in place of each lane of the original's virtual inputs.
    fn read_by_repeat(&mut self, pairing: &Pairing) -> SmallVec<[Pieces; 2]> {
        let mut lanes = SmallVec::new();
        for pair in pairing.uses().filter(|pair| pair.is_virtual()) {
            let (place, bytes) = (self.place_of(pairing, pair), pair.view.read);
            lanes.extend((0..pair.view.lanes).map(|lane| match place {
                Source::Entry(cell) => self.contents.read(At::Now, cell.lane(lane), bytes),
                source => smallvec![Piece { bytes, source, via: None }],
            }));
        }
        lanes
    }

    fn yield_result(
        &mut self,
        pairing: &Pairing,
        def: &Pair,
        recipe: Recipe,
        read: SmallVec<[Pieces; 2]>,
    ) {
        let (id, position) = (pairing.id, self.position);
        let (first, stored) = match def.place {
            Place::Reg(reg) => (Cell::register(self.subject.reg(reg).unit), WHOLE),
            Place::Slot(slot, stored) => (self.contents.slot(slot), stored),
            Place::Replaced | Place::Constant(_) => return,
        };
        if self.subject.extension(id).is_some() && !self.recipes.is_kept(id) {
            // Its result is another name for its source, so to repeat it is to move that.
            let source = read.first().map_or(&[][..], |source| source);
            self.contents.write(first, source, Source::NotCarried(position));
        } else {
            for lane in 0..def.view.lanes {
                let source = match recipe {
                    Recipe::Derived { .. } => Source::Repeat(position, lane),
                    _ => self.result_of(id, recipe, lane),
                };
                let held = Piece { bytes: stored, source, via: None };
                self.contents.write(first.lane(lane), &[held], Source::NotCarried(position));
            }
            if !read.is_empty() {
                self.demands.derivations.note_repeat(position, id, read.into_iter());
            }
        }
        self.contents.clear(first, self.subject.zeros(pairing, def) & stored);
    }
}
