//! Has the simplifications made, and works out each value's width.

use super::addresses::Addresses;
use super::extensions::Extensions;
use super::flows::Flows;
use super::form::Ssa;
use super::phis::{remove_trivial, resolve};
use super::records::{MAX_INGREDIENTS, StepFlags, StepId, Value, ValueFlags};
use crate::engine::analyse::cfg::Cfg;
use crate::engine::analyse::patterns::PatternFlags;
use crate::engine::collections::{Partition, Refill};
use crate::engine::machine::Machine;
use crate::engine::techniques::Technique;
use crate::ir::Function;
use crate::prelude::*;

#[derive(Debug, Default)]
pub(super) struct Simplifier {
    phis: Vec<Value>,
    /// A value that is only another name, as a phi or as an extension, is led by what it names.
    aliases: Partition,
    flows: Flows,
    extensions: Extensions,
    addresses: Addresses,
}

impl Simplifier {
    /// `notable` has the steps that may be simplified, with their notes.
    pub fn simplify(
        &mut self,
        input: (&Function, &Machine, &Cfg),
        ssa: &mut Ssa,
        phis: impl Iterator<Item = Value>,
        notable: &[(StepId, PatternFlags)],
    ) {
        let (_, machine, cfg) = input;
        let steps = |technique, note| {
            let steps = if machine.techniques.has(technique) { notable } else { &[] };
            steps.iter().filter(move |(_, notes)| notes.contains(note)).map(|&(step, _)| step)
        };
        self.phis.refill_from(phis);
        self.aliases.reset(ssa.values.len());
        remove_trivial(ssa, cfg, &mut self.aliases, &mut self.phis);
        let extensions = steps(Technique::Extensions, PatternFlags::EXTENDS);
        if self.extensions.drop_needless(input, ssa, extensions, &mut self.aliases, &mut self.flows)
        {
            remove_trivial(ssa, cfg, &mut self.aliases, &mut self.phis);
        }
        self.measure_widths(ssa, cfg);
        let [sums, users] =
            [PatternFlags::SUM, PatternFlags::ADDRESSES].map(|it| steps(Technique::Addresses, it));
        if self.addresses.propagate(input, ssa, (sums, users), &self.phis, &mut self.flows) {
            ssa.values.iter_mut().for_each(|value| value.width = 0);
            self.measure_widths(ssa, cfg);
        }
        ssa.has_derivable = false;
        steps(Technique::Derivation, PatternFlags::DERIVES)
            .for_each(|step| mark_derivable(ssa, step));
        self.finish(machine, cfg, ssa);
    }

    /// Also replaces the aliases in the lanes. What is read of a phi, or shows through an update,
    /// is read of its inputs too.
    fn measure_widths(&mut self, ssa: &mut Ssa, cfg: &Cfg) {
        for lane in ssa.lanes.iter_mut().filter(|lane| lane.bytes != 0) {
            lane.value = resolve(&mut self.aliases, lane.value);
            let width = &mut ssa.values[lane.value].width;
            *width = lane.bytes.max(*width);
        }
        for &phi in self.phis.iter().rev() {
            ssa.inputs(cfg, phi).iter().for_each(|&input| self.flows.add(phi, input));
        }
        for port in ssa.ports.iter().filter(|port| port.updates) {
            (0..port.write_count.into())
                .for_each(|it| self.flows.add(ssa.written(port, it), ssa.read(port, it)));
        }
        let values = &mut ssa.values[..];
        self.flows.settle(values.len(), |flow| {
            let (needed, width) = (values[flow.from].width, &mut values[flow.to].width);
            core::mem::replace(width, needed.max(*width)) < needed
        });
    }

    /// Drops the phis that nothing reads, and lists the others.
    fn finish(&mut self, machine: &Machine, cfg: &Cfg, ssa: &mut Ssa) {
        ssa.widest.refill(machine.target.banks.len(), 0);
        for value in &ssa.values[1..] {
            ssa.widest[value.bank] = ssa.widest[value.bank].max(value.width);
        }
        let mut phis =
            self.phis.iter().copied().filter(|&phi| ssa.values[phi].width > 0).peekable();
        ssa.phis.reset(0);
        for ((node, info), facts) in cfg.node_ids().zip(&cfg.nodes).zip(&mut ssa.nodes) {
            facts.continues = cfg.preds(node).len() == 1 && !info.is_hub;
            while let Some(phi) = phis.next_if(|&phi| ssa.values[phi].node == node) {
                ssa.phis.push(phi);
                facts.continues = false;
            }
            ssa.phis.close();
        }
    }
}

/// An instruction that can be repeated, and depends on values, makes its result derivable.
#[inline]
fn mark_derivable(ssa: &mut Ssa, id: StepId) {
    let step = ssa.step(id);
    let [inputs @ .., result] = ssa.ports_of(step) else { return };
    let value = ssa.written(result, 0);
    if step.sole_instruction().is_some()
        && (1..=MAX_INGREDIENTS).contains(&inputs.len())
        && (result.read_count, result.write_count) == (0, 1)
        && !step.is(StepFlags::EXTENDED | StepFlags::KNOWN_BASE)
        && !ssa.values[value].has_recipe()
        && inputs.iter().all(|port| port.bank == result.bank && ssa.read(port, 0).is_defined())
    {
        ssa.values[value].flags |= ValueFlags::DERIVABLE | ValueFlags::COVERED;
        ssa.has_derivable = true;
    }
}
