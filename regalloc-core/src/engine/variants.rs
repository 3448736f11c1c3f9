//! Which of an opcode's other forms one step can take.

use super::context::Context;
use super::liveness::NextUse;
use super::patterns::has_only_own_operands;
use super::ssa::{Port, PortId, StepId, Value};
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
        let slot = self.machine.slot_for(info.bank, bytes)?;
        let suits = |fold: &Fold| {
            (fold.load, fold.store) == (None, Some(0))
                && (bytes.into()..=slot.bytes).contains(&fold.bytes.into())
                && u16::from(fold.align) <= slot.align
                && self.satisfies(recipe.inst, fold.when)
        };
        self.opcode(recipe.inst)?.folds.iter().position(suits).map(|form| form as u8)
    }

    /// A variant in which another port takes over the tie from `tied`, with that port, and a
    /// variant that has no tie. The best port is one whose value dies there.
    #[inline]
    pub fn untied_variants(
        &self,
        step: StepId,
        tied: PortId,
    ) -> (Option<(u8, PortId)>, Option<u8>) {
        let inst = self.inst(step);
        let dies = |id: PortId| {
            let (heir, tied) = (&self.ssa.ports[id], &self.ssa.ports[tied]);
            self.ssa.reads(heir) != self.ssa.reads(tied)
                && self.liveness.next_use[heir.reads.range().start] == NextUse::NEVER
        };
        let (mut commuted, mut three_address) = (None, None);
        let variants = self.opcode(inst).map_or(&[][..], |opcode| opcode.variants);
        for (position, variant) in
            (0..).zip(variants).filter(|(_, it)| self.satisfies(inst, it.when))
        {
            match variant.tie {
                None if three_address.is_none() => {
                    three_address = self.can_do_without_tie(step, variant).then_some(position);
                }
                None => {}
                Some(operand) => {
                    let is_better =
                        |&id: &PortId| commuted.is_none_or(|(_, old)| dies(id) && !dies(old));
                    let heir = self.heir(step, tied, operand).filter(is_better);
                    commuted = heir.map(|id| (position, id)).or(commuted);
                }
            }
        }
        (commuted, three_address)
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
            && theirs.shape == ours.shape
            && (self.ssa.step(step).is_plain || ours.whole_bank && self.is_plain(heir)))
        .then_some(id)
    }

    /// A variant without a tie does not set the flags, so nothing may read them.
    fn can_do_without_tie(&self, step: StepId, variant: &Variant) -> bool {
        let (inst, ports) = (self.inst(step), self.ssa.ports_of(step));
        self.uses(Technique::ThreeAddress)
            && !self.ssa.step(step.next()).flags_live
            && has_only_own_operands(self.function, self.machine.target, inst)
            && (self.ssa.step(step).is_plain || ports.iter().all(|port| self.is_plain(port)))
            && self.suits_any_unit(&variant.form, inst)
    }

    /// Whether a port may go anywhere in its bank, and reads nothing undefined.
    fn is_plain(&self, port: &Port) -> bool {
        self.constraint(port).whole_bank && self.ssa.reads(port).iter().all(|it| it.is_defined())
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
