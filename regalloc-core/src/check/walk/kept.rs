//! What an instruction of the input does where it stands, in whatever form.

use super::block::Walk;
use crate::check::error::Checked;
use crate::check::model::bytes::{Bytes, WHOLE, byte_range};
use crate::check::model::recipes::{Recipe, inputs, lanes_of_number};
use crate::check::model::view::View;
use crate::check::operands::pairing::{self, Pair, Pairing, Place};
use crate::check::operands::site::Site;
use crate::check::operands::{constraints, located, replaced, rewrites};
use crate::check::prove::contents::At;
use crate::check::prove::demands::Reader;
use crate::check::prove::sources::{Cell, Source};
use crate::ir::{AllocatedInst, Flags, InstId, Operand, Origin, RegOperand};
use crate::tables::{Template, Traits};

impl Walk<'_> {
    pub fn kept(&mut self, id: InstId, inst: &AllocatedInst) -> Checked {
        let site = &self.site();
        let mut pairing =
            Pairing::new(self.subject, id, inst, replaced::replaced_base(site, id, inst)?);
        let untied = pair_kept(site, &mut pairing)?;
        self.join_enclosed_defs(&mut pairing);
        if self.verifies {
            constraints::check(site, &pairing.pairs, inst.opcode.is_some())?;
            located::check(site, id, &pairing.pairs)?;
            self.follow_saved_mask(id, &mut pairing.pairs);
            self.residents.check_residence(site, &pairing.pairs)?;
            pairing.uses().try_for_each(|pair| self.read(&pairing, pair))?;
        }
        self.note_inputs(id);
        for operand in self.subject.function.operands_of(id) {
            match operand {
                Operand::Mask(mask) => self.contents.call(*mask, self.position),
                Operand::Reg(operand) => self.end_other_lanes(operand),
                _ => {}
            }
        }
        if untied.is_some() {
            self.lose_defs(id, |def| def.is_implicit())?;
        }
        let subject = self.subject;
        let defs = || pairing.defs().filter(|def| !subject.is_wholly_reserved(def.input.reg));
        defs().for_each(|def| self.write(id, def));
        // Last, since an implicit def of the whole register may follow the def that clears it.
        defs().for_each(|def| self.clear(def, subject.zeros(&pairing, def)));
        match untied {
            Some(form) => self.side_effects(&form, inst),
            None => self.clobber_unshared_defs(id, inst),
        }
        Ok(())
    }

    /// Whole-wave code tells the parked threads by the saved mask, and so reads it even where the
    /// operand is marked as undefined.
    fn follow_saved_mask(&mut self, id: InstId, pairs: &mut [Pair]) {
        let traits = self.subject.function.insts[id].traits;
        let is_saved = |pair: &&mut Pair| Some(pair.input.reg) == self.saved_mask;
        let affected = if self.saved_mask.is_some() { pairs.len() } else { 0 };
        for pair in
            pairs[..affected].iter_mut().filter(is_saved).filter(|pair| !pair.input.is_def())
        {
            pair.input.flags -= Flags::UNDEF;
            pair.flags -= Flags::UNDEF;
        }
        if traits.intersects(Traits::WHOLE_WAVE_BEGIN | Traits::WHOLE_WAVE_END) {
            let saves = |pair: &&Pair| pair.input.is_def() && pair.is_virtual();
            let saved = pairs.iter().find(saves).map(|pair| pair.input.reg);
            self.saved_mask = saved.filter(|_| traits.contains(Traits::WHOLE_WAVE_BEGIN));
        }
    }

    /// A def of part of a lane keeps nothing of the rest if an implicit def names the whole.
    fn join_enclosed_defs(&self, pairing: &mut Pairing) {
        let operands = self.subject.function.operands_of(pairing.id);
        let is_update =
            |it: &&mut Pair| it.input.is_def() && it.is_virtual() && it.view.written != WHOLE;
        for part in pairing.pairs.iter_mut().filter(is_update) {
            let encloses = |whole: &RegOperand| {
                whole.flags.contains(Flags::DEF | Flags::IMPLICIT)
                    && (whole.reg, whole.sub) == (part.input.reg, None)
            };
            if operands.iter().filter_map(Operand::as_reg).any(encloses) {
                part.view.written = WHOLE;
            }
        }
    }

    /// What only one of the two opcodes writes is not what the input's name holds.
    fn clobber_unshared_defs(&mut self, id: InstId, inst: &AllocatedInst) {
        let opcodes = [self.subject.function.insts[id].opcode, inst.opcode];
        if opcodes[0] != opcodes[1]
            && let [Some(old), Some(new)] = opcodes.map(|opcode| self.subject.opcode(opcode))
        {
            let (old, new) = (old.implicit_defs, new.implicit_defs);
            let unshared = old.iter().chain(new).filter(|r| !old.contains(r) || !new.contains(r));
            unshared.for_each(|&reg| self.clobber(reg));
        }
    }

    /// The first lane that an operand names.
    #[inline]
    pub fn name(&self, operand: &RegOperand, view: View) -> Cell {
        self.contents.name(self.subject, operand.reg).lane(view.lane)
    }

    /// Where the output finds the first lane of a use.
    pub fn place_of(&mut self, pairing: &Pairing, pair: &Pair) -> Source {
        match (pair.place, &pairing.replaced) {
            _ if pair.flags.contains(Flags::UNDEF) => Source::Undefined,
            (Place::Reg(reg), _) => Source::Entry(Cell::register(self.subject.reg(reg).unit)),
            (Place::Slot(slot, _), _) => Source::Entry(self.contents.slot(slot)),
            (Place::Constant(inst), _) => match self.recipes.of(inst) {
                Some((_, recipe @ Recipe::Constant(_))) => self.result_of(inst, recipe, 0),
                _ => Source::Undefined,
            },
            (Place::Replaced, Some(replaced)) => self.demands.derivations.address(replaced.known),
            (Place::Replaced, None) => Source::Undefined,
        }
    }

    fn read(&mut self, pairing: &Pairing, pair: &Pair) -> Checked {
        let Pair { input, view, .. } = pair;
        if self.subject.is_wholly_reserved(input.reg) || self.is_plainly_there(pair) {
            return Ok(());
        }
        let (shown, bytes) = match (pair.place, &pairing.replaced) {
            _ if pair.flags.contains(Flags::UNDEF) => (Operand::NoReg, WHOLE),
            (Place::Reg(reg), _) => (Operand::physical(reg, pair.flags), WHOLE),
            (Place::Slot(slot, bytes), _) => (Operand::Slot(slot), bytes),
            (Place::Constant(inst), _) => (Operand::Constant(inst), WHOLE),
            (Place::Replaced, replaced) => {
                (replaced.map_or(Operand::NoReg, |it| Operand::Symbol(it.known.symbol)), WHOLE)
            }
        };
        let place = self.place_of(pairing, pair);
        self.demand(pairing.id, (input, *view), (place, shown), bytes)
    }

    /// Whether a use reads a register into which this block has put its very value. Most do.
    #[inline]
    fn is_plainly_there(&self, pair: &Pair) -> bool {
        let (Place::Reg(reg), view) = (pair.place, pair.view) else { return false };
        let (name, place) =
            (self.name(&pair.input, view), Cell::register(self.subject.reg(reg).unit));
        let source = |cell| self.contents.sole_piece(At::Now, cell, view.read).map(|it| it.source);
        let agree = |lane| match source(name.lane(lane)) {
            made @ Some(Source::Result(..) | Source::Constant(..)) => {
                made == source(place.lane(lane))
            }
            _ => false,
        };
        // Only a demand notes the slots that a value came through.
        !pair.flags.contains(Flags::UNDEF)
            && !self.subject.follows_slots
            && (0..view.lanes).all(agree)
    }

    /// Demands that what `operand` reads, as far as it is among `bytes`, is in `place`.
    pub fn demand(
        &mut self,
        inst: InstId,
        (operand, view): (&RegOperand, View),
        (place, shown): (Source, Operand),
        bytes: Bytes,
    ) -> Checked {
        if operand.flags.contains(Flags::UNDEF) || !self.verifies {
            return Ok(());
        }
        let (subject, reader) = (self.subject, self.reader(inst, operand, shown));
        let name = self.name(operand, view);
        for lane in (0..view.lanes).filter(|&lane| !subject.is_reserved_lane(operand.reg, lane)) {
            let place = match place {
                Source::Entry(first) => Source::Entry(first.lane(lane)),
                _ => place,
            };
            let sides = (name.lane(lane), place);
            let verdict =
                self.demands.demand(subject, self.contents, reader, sides, view.read & bytes);
            verdict.map_err(|broken| self.demands.explain(subject, broken))?;
        }
        Ok(())
    }

    pub fn reader(&self, inst: InstId, operand: &RegOperand, place: Operand) -> Reader {
        let per_thread =
            self.subject.is_masked(operand.reg) && !self.residents.contains(operand.reg);
        Reader { block: self.block, inst, name: Operand::Reg(*operand), place, per_thread }
    }

    /// Keeps what an instruction reads, if a demand on its result may turn into one on that.
    pub fn note_inputs(&mut self, id: InstId) {
        let Some((_, Recipe::Derived { addend, .. })) = self.recipes.of(id) else { return };
        if addend.is_none() && !self.recipes.is_repeated(id) {
            return;
        }
        let (subject, contents) = (self.subject, &*self.contents);
        let lanes = inputs(subject, id).flat_map(|(_, input)| {
            let view = subject.view(input);
            let name = contents.name(subject, input.reg).lane(view.lane);
            let bytes = if input.flags.contains(Flags::UNDEF) { 0 } else { view.read };
            (0..view.lanes).map(move |lane| contents.read(At::Now, name.lane(lane), bytes))
        });
        self.demands.derivations.note_original(id, addend, lanes);
    }

    /// A lane of the result of an instruction that has a recipe.
    pub fn result_of(&mut self, id: InstId, recipe: Recipe, lane: u8) -> Source {
        match recipe {
            Recipe::Constant(first) if lane == 0 => Source::Constant(first, 0),
            Recipe::Constant(first) => {
                // Lanes that hold the same number are the same constant.
                let mut numbers = lanes_of_number(self.subject, id);
                let own = numbers.clone().nth(lane.into());
                Source::Constant(
                    first,
                    numbers.position(|it| Some(it) == own).map_or(lane, |it| it as u8),
                )
            }
            Recipe::Root(known) => self.demands.derivations.address(known),
            Recipe::Derived { .. } => Source::derived(id, lane),
        }
    }

    /// The first cell that a def writes, the bytes of each lane that get its result, and the
    /// number that tells that from the instruction's other results.
    fn destination(&self, def: &Pair) -> (Cell, Bytes, u16) {
        match def.place {
            Place::Reg(reg) => {
                let unit = self.subject.reg(reg).unit;
                (Cell::register(unit), WHOLE, unit.index() as u16)
            }
            Place::Slot(slot, stored) => {
                // Several roots are several results.
                let root = def.position.filter(|_| def.input.is_located()).unwrap_or(0);
                (self.contents.slot(slot), stored, Source::IN_SLOT + root as u16)
            }
            Place::Replaced | Place::Constant(_) => unreachable!("these stand only for a use"),
        }
    }

    fn write(&mut self, id: InstId, def: &Pair) {
        let Pair { input, view, .. } = *def;
        let undefined = self.subject.function.insts[id].traits.contains(Traits::UNDEFINED);
        let recipe = self.recipes.of(id).filter(|_| def.is_virtual()).map(|(_, recipe)| recipe);
        let (place, mut carried, first_result) = self.destination(def);
        if def.widened {
            carried = view.written;
        } else if def.reg().is_none() && !matches!(recipe, Some(Recipe::Constant(_))) {
            carried &= byte_range(0, view.width);
        }
        let name = self.name(&input, view);
        for lane in 0..view.lanes {
            let result = match recipe {
                _ if undefined => Source::Undefined,
                Some(recipe) => self.result_of(id, recipe, lane),
                None => Source::Result(id, first_result + u16::from(lane)),
            };
            self.contents.define(name.lane(lane), view.written, result);
            let held = if is_made_dead(def) { Source::Clobbered(self.position) } else { result };
            self.contents.define(place.lane(lane), view.written, held);
            if carried != WHOLE {
                self.contents.define(place.lane(lane), !carried, Source::NotCarried(self.position));
            }
        }
    }

    fn clear(&mut self, def: &Pair, zeros: Bytes) {
        if zeros != 0 {
            self.contents.clear(self.name(&def.input, def.view), zeros);
            let (place, stored, _) = self.destination(def);
            self.contents.clear(place, if is_made_dead(def) { 0 } else { zeros & stored });
        }
    }

    /// A def of some lanes of a tuple may give up the others.
    #[inline]
    pub fn end_other_lanes(&mut self, operand: &RegOperand) {
        if operand.sub.is_some() && operand.flags.contains(Flags::DEF | Flags::UNDEF) {
            let whole = self.subject.whole(operand.reg);
            let name = self.name(operand, whole);
            for lane in (0..whole.lanes).filter(|_| whole.lanes > 1) {
                self.contents.write(name.lane(lane), &[], Source::Undefined);
            }
        }
    }
}

/// Returns the form, if it is one that leaves out the implicit operands.
fn pair_kept(site: &Site, pairing: &mut Pairing) -> Checked<Option<Template>> {
    match pairing.inst.origin {
        Origin::Folded(_, number) => {
            let fold = rewrites::fold(site, pairing, number)?;
            rewrites::pair_fold(site, pairing, fold)?;
            rewrites::pair_implicit(site, pairing, &fold.form)?;
        }
        Origin::Variant(_, number) => {
            let variant = rewrites::variant(site, pairing, number)?;
            if variant.tie.is_none() {
                return rewrites::pair_untied(site, pairing, &variant.form)
                    .map(|()| Some(variant.form));
            }
            rewrites::pair_rearranged(site, pairing, &variant.form)?;
        }
        Origin::Extended(_) => rewrites::pair_extended(site, pairing)?,
        Origin::Rebanked(_) => rewrites::pair_rebanked(site, pairing)?,
        _ => pairing::pair_in_place(site, pairing)?,
    }
    Ok(None)
}

/// Later passes believe the flag, and may delete the def.
fn is_made_dead(def: &Pair) -> bool {
    (def.flags - def.input.flags).contains(Flags::DEAD)
}
