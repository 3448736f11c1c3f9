//! Which of an opcode's other forms one step can take.

use super::context::Context;
use super::liveness::NextUse;
use super::patterns::has_only_own_operands;
use super::ssa::{PortId, StepId, Value};
use crate::Technique;
use crate::ir::{InstId, Operand, Register};
use crate::tables::{Arg, Fold, Guard, Template, Variant};

impl Context<'_> {
    pub fn satisfies(&self, inst: InstId, guard: Option<Guard>) -> bool {
        guard.is_none_or(|Guard { operand, min, max }| {
            let operand = self.function.operands_of(inst).get(usize::from(operand));
            matches!(operand, Some(Operand::Imm(number)) if (min..=max).contains(number))
        })
    }

    /// The port of an operand, if that is a virtual register.
    #[inline]
    pub fn port_at(&self, inst: InstId, operand: u8) -> Option<PortId> {
        let position = self.function.insts[inst].operands.range().start + usize::from(operand);
        let is_virtual =
            matches!(self.function.operands[position].as_reg()?.reg, Register::Virtual(_));
        is_virtual.then(|| self.ssa.port_of[position])
    }

    /// Whether the uses that `fold` reads from its slot are exactly those of a port.
    #[inline]
    pub fn loads_port(&self, inst: InstId, fold: &Fold, id: PortId) -> bool {
        let port = &self.ssa.ports[id];
        let is_ours = |operand: u8| self.port_at(inst, operand) == Some(id);
        let reads_port = match (fold.load, fold.twin) {
            (Some(load), Some(twin)) => {
                let operands = 0..self.function.operands_of(inst).len() as u8;
                operands.filter(|&at| is_ours(at)).eq([load.min(twin), load.max(twin)])
                    && self.constraint(port).shape.offset == 0
            }
            (load, _) => load.is_some() && load == port.sole_use,
        };
        reads_port && self.satisfies(inst, fold.when)
    }

    /// The fold by which a value's recipe writes `bytes` of it to a slot.
    pub fn direct_store(&self, value: Value, bytes: u8) -> Option<u8> {
        let info = &self.ssa.values[value];
        let recipe =
            info.recipe.filter(|recipe| recipe.offset == 0 && self.uses(Technique::Folding))?;
        let slot = self.machine.forms.spill_of(info.bank, bytes)?;
        let suits = |fold: &Fold| {
            (fold.load, fold.store) == (None, Some(0))
                && (bytes..=slot.bytes).contains(&fold.bytes)
                && fold.align <= slot.align
                && self.satisfies(recipe.inst, fold.when)
        };
        self.opcode(recipe.inst)?.folds.iter().position(suits).map(|form| form as u8)
    }

    /// A variant in which another port takes over the tie from `tied`, and that port. One whose
    /// value dies there is best.
    pub fn commuted(&self, step: StepId, tied: PortId) -> Option<(u8, PortId)> {
        let offers = self.variants(step).filter_map(|(position, variant)| {
            Some((position, self.heir(step, tied, variant.tie?)?))
        });
        offers.min_by_key(|&(_, id)| {
            let (heir, tied) = (&self.ssa.ports[id], &self.ssa.ports[tied]);
            self.ssa.reads(heir) == self.ssa.reads(tied)
                || self.liveness.next_use[heir.reads.range().start] != NextUse::NEVER
        })
    }

    /// The port of the use at `operand`, if it can change places with `tied`.
    fn heir(&self, step: StepId, tied: PortId, operand: u8) -> Option<PortId> {
        let id =
            self.port_at(self.inst(step), operand).filter(|_| self.uses(Technique::Commuting))?;
        let (heir, tied) = (&self.ssa.ports[id], &self.ssa.ports[tied]);
        let (theirs, ours) = (self.constraint(heir), self.constraint(tied));
        (heir.sole_use == Some(operand)
            && !heir.is_written()
            && tied.sole_use.is_some()
            && matches!(self.ssa.reads(heir), [value] if value.is_defined())
            && theirs.whole_bank
            && ours.whole_bank
            && theirs.shape == ours.shape)
            .then_some(id)
    }

    /// A variant without a tie. It does not set the flags, so nothing may read them.
    pub fn three_address(&self, step: StepId) -> Option<u8> {
        let (position, variant) = self.variants(step).find(|(_, variant)| variant.tie.is_none())?;
        let inst = self.inst(step);
        let is_plain = |id: PortId| {
            let port = &self.ssa.ports[id];
            self.constraint(port).whole_bank && self.ssa.reads(port).iter().all(|v| v.is_defined())
        };
        (!self.ssa.step(step.next()).flags_live
            && has_only_own_operands(self.function, self.machine.target, inst)
            && self.ssa.port_ids(step).all(is_plain)
            && self.suits_any_unit(&variant.form, inst))
        .then_some(position)
    }

    fn variants(&self, step: StepId) -> impl Iterator<Item = (u8, &'static Variant)> {
        let inst = self.inst(step);
        let variants = self.opcode(inst).map_or(&[][..], |opcode| opcode.variants);
        (0..).zip(variants).filter(move |(_, variant)| self.satisfies(inst, variant.when))
    }

    /// Whether the template can name the instruction's registers wherever they are put.
    fn suits_any_unit(&self, form: &Template, inst: InstId) -> bool {
        let described = self.machine.target.opcodes[form.opcode].operands;
        form.args.iter().zip(described).all(|(arg, operand)| match *arg {
            Arg::Operand(position) if self.port_at(inst, position).is_some() => operand
                .class(self.machine.setup.mode)
                .is_some_and(|class| self.machine.spans_bank[class]),
            _ => true,
        })
    }
}
