//! Runs the analyses in order.

use super::cfg::{CfgBuilder, flatten};
use super::context::{Analysis, Context};
use super::exclusive::Exclusive;
use super::liveness::{Layout, Uses};
use super::memo::Memo;
use super::physical::Environment;
use super::scan::Scanner;
use super::ssa::{Importer, TupleSteps, store_hot_loads};
use crate::Error;
use crate::engine::machine::Machine;
use crate::engine::techniques::Technique;
use crate::engine::threads::Divergence;
use crate::ir::Function;
use crate::tables::Traits;

#[derive(Debug, Default)]
pub(crate) struct Analyser {
    pub scanner: Scanner,
    cfg: CfgBuilder,
    importer: Importer,
    layout: Layout,
    uses: Uses,
    analysis: Analysis,
    /// The last function may read a variable before it has been written.
    pub reads_unwritten: bool,
}

impl Analyser {
    /// For the function that was scanned last.
    pub fn analyse(
        &mut self,
        machine: &mut Machine,
        memo: &mut Memo,
        function: &Function,
        steps: TupleSteps,
    ) -> Result<(), Error> {
        let Analysis { cfg, exclusive, frame, physical, ssa, liveness } = &mut self.analysis;
        let (scan, divergence) = (&self.scanner, Divergence::new(function, machine.target)?);
        // The threads of a wave take both ways of a branch, so what is known of branches does not hold.
        let revises = machine.techniques.has(Technique::BranchOdds) && !machine.has_masks();
        self.cfg.build(function, &divergence, revises.then_some(&scan.calls), cfg);
        if machine.setup.for_size {
            flatten(cfg);
        }
        divergence.refuse_side_entries(|header, end| {
            cfg.node_of[header]
                .zip(cfg.node_of[end])
                .is_some_and(|(header, end)| !cfg.dominates(header, end))
        })?;
        let env = Environment { function, patterns: &scan.patterns, clobbers: &memo.clobbers };
        physical.analyse(machine, (env, &memo.patterns.table), &mut memo.points, cfg);
        self.importer.import((machine, memo), (function, scan), (cfg, physical), steps, ssa)?;
        if cfg.has_loops
            && scan.traits.contains(Traits::INVARIANT)
            && machine.techniques.has(Technique::Folding)
        {
            store_hot_loads(machine.target, function, cfg, ssa);
        }
        ssa.give_located_values_a_place(machine.target, function);
        self.reads_unwritten = self.importer.reads_unwritten();
        self.layout.lay_out(machine, cfg, ssa, liveness)?;
        self.uses.link(machine, cfg, (physical, &memo.points), ssa, liveness);
        frame.find(machine, cfg, ssa, liveness);
        *exclusive = match scan.traits.contains(Traits::OPENS_EXCLUSIVE) {
            true => Exclusive::new(function, cfg, ssa),
            false => Exclusive::default(),
        };
        Ok(())
    }

    /// Gives back all memory but that of the results.
    pub fn shed(&mut self) {
        (self.cfg, self.importer, self.layout, self.uses, self.scanner.mentions) =
            Default::default();
    }

    /// Lends the results to `work`, which may use fewer registers than they were found with.
    pub fn lend<T>(
        &mut self,
        machine: &Machine,
        memo: &Memo,
        function: &Function,
        work: impl FnOnce(&Context) -> T,
    ) -> T {
        let (patterns, analysis) =
            (&self.scanner.patterns[..], core::mem::take(&mut self.analysis));
        let cx =
            Context { function, machine, traits: self.scanner.traits, memo, patterns, analysis };
        let result = work(&cx);
        self.analysis = cx.analysis;
        result
    }
}
