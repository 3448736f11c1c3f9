//! Counts the values that are live at each step.

use super::cfg::{Cfg, Node};
use super::context::Context;
use super::ssa::{Def, Step, StepFlags, Value, ValueFlags, ValueInfo};
use crate::engine::threads::Peak;
use crate::prelude::*;
use crate::tables::BankId;

/// What a [`walk`] tells.
pub(crate) trait Counter {
    /// A value comes to life (1) or dies (-1).
    fn count(&mut self, value: Value, change: isize);
    /// The values that live through a step have been counted, and no others.
    fn within(&mut self, _step: &Step) {}
    /// What is live ahead of a step has been counted.
    fn before(&mut self, _step: &Step) {}
}

#[inline]
pub(crate) fn walk(cx: &Context, node: Node, counter: &mut impl Counter) {
    cx.liveness.for_values(
        node,
        |plane| cx.liveness.words[(node.index(), plane)].live_in,
        |value| counter.count(value, 1),
    );
    walk_steps(cx, node, counter);
}

#[inline]
fn walk_steps(cx: &Context, node: Node, counter: &mut impl Counter) {
    for (_, step) in cx.ssa.steps_of(node) {
        counter.before(step);
        let (reads, writes) = cx.ssa.lanes[step.lanes()].split_at(step.read_count.into());
        reads
            .iter()
            .filter(|it| it.is_last() & !it.is_idle)
            .for_each(|it| counter.count(it.value, -1));
        counter.within(step);
        writes.iter().filter(|it| !it.is_last()).for_each(|it| counter.count(it.value, 1));
    }
}

/// For each bank, the most units that values and pinned registers need at once.
pub(crate) fn peaks(cx: &Context) -> Vec<Peak> {
    let (liveness, mut at_entry) =
        (&cx.liveness, vec![Peak::default(); cx.machine.target.banks.len()]);
    let (mut counter, mut last) =
        (Peaks { cx, now: at_entry.clone(), peaks: at_entry.clone() }, Cfg::ROOT);
    for node in cx.cfg.node_ids() {
        let may_raise = |&bank: &BankId| liveness.demand(node, bank) > counter.peaks[bank].least();
        if node == Cfg::ROOT || liveness.banks.iter().any(may_raise) {
            for plane in 0..liveness.plane_count() {
                let [before, after] =
                    [last, node].map(|it| (it, liveness.words[(it.index(), plane)].live_in));
                liveness.for_changes(plane, before, after, |value, comes| {
                    counter.count(value, if comes { 1 } else { -1 })
                });
            }
            at_entry.copy_from_slice(&counter.now);
            walk_steps(cx, node, &mut counter);
            counter.now.copy_from_slice(&at_entry);
            last = node;
        }
    }
    counter.peaks
}

struct Peaks<'a> {
    cx: &'a Context<'a>,
    now: Vec<Peak>,
    peaks: Vec<Peak>,
}

impl Counter for Peaks<'_> {
    #[inline]
    fn count(&mut self, value: Value, change: isize) {
        let info = &self.cx.ssa.values[value];
        let now = &mut self.now[info.bank];
        if !info.is(ValueFlags::GATHERED) || takes_over(self.cx, info) {
            now.without_copies = now.without_copies.wrapping_add_signed(change);
        }
        now.all = now.all.wrapping_add_signed(change);
        now.without_constants =
            now.without_constants.wrapping_add_signed(if info.has_recipe() { 0 } else { change });
    }

    #[inline]
    fn before(&mut self, step: &Step) {
        for &bank in &self.cx.liveness.banks {
            // What a call clobbers need not be among the registers allowed.
            let pinned = self.cx.machine.bank(bank).len - self.cx.fixed(step).banks[bank].room;
            let pinned = if step.is(StepFlags::CALL) { 0 } else { pinned };
            let (peak, now) = (&mut self.peaks[bank], self.now[bank]);
            peak.all = peak.all.max(now.all + pinned);
            peak.without_copies = peak.without_copies.max(now.without_copies + pinned);
            peak.without_constants = peak.without_constants.max(now.without_constants + pinned);
        }
    }
}

/// Whether a gathered value's source ends with the copy.
fn takes_over(cx: &Context, copy: &ValueInfo) -> bool {
    matches!(copy.def(), Def::Step(step) if cx.ssa.lanes[cx.ssa.steps.items[step].lanes().start].is_last())
}

/// For each step, the most values and pinned units of `bank` that are live before or after it.
#[cfg(feature = "cli")]
pub(crate) fn at_each_step(cx: &Context, bank: BankId) -> Vec<u32> {
    struct Counts<'a>(&'a Context<'a>, BankId, usize, Vec<u32>);
    impl Counter for Counts<'_> {
        fn count(&mut self, value: Value, change: isize) {
            let Self(cx, bank, live, counts) = self;
            *live = live.wrapping_add_signed(if cx.ssa.values[value].bank == *bank {
                change
            } else {
                0
            });
            counts.last_mut().into_iter().for_each(|last| *last = (*live as u32).max(*last));
        }

        fn before(&mut self, step: &Step) {
            let Self(cx, bank, live, counts) = self;
            counts.push(
                (*live + cx.machine.bank(*bank).count(&cx.fixed(step).units.closed_before)) as u32,
            );
        }
    }
    let in_node = |node| {
        let mut counts = Counts(cx, bank, 0, Vec::new());
        walk(cx, node, &mut counts);
        counts.3
    };
    cx.cfg.node_ids().flat_map(in_node).collect()
}
