//! Where the values that Cranelift has labelled for debuggers are.

use std::ops::Range;

use regalloc_core::bare::{Location, Place, VReg, Whereabouts};
use regalloc2::Inst;

/// Each label has a virtual register over some of their instructions. `insts` has their name for
/// each of ours. The result is sorted, as Cranelift expects.
pub fn locations(
    labels: impl Iterator<Item = (VReg, Range<Inst>, u32)>,
    whereabouts: &[Whereabouts],
    insts: &[Inst],
) -> Vec<(u32, Range<Inst>, Location)> {
    let mut found = Vec::new();
    for (vreg, labelled, label) in labels {
        let [start, end] =
            [labelled.start, labelled.end].map(|at| insts.partition_point(|&it| it < at));
        let later = &whereabouts
            [whereabouts.partition_point(|it| (it.vreg, it.insts.end) <= (vreg, start))..];
        for stay in later.iter().take_while(|it| it.vreg == vreg && it.insts.start < end) {
            let Place::In(location) = stay.place else { continue };
            let both =
                insts.get(stay.insts.start.max(start)..stay.insts.end.min(end)).unwrap_or_default();
            // Nothing is known of the hidden blocks in between.
            let runs = both.chunk_by(|inst, next| inst.next() == *next);
            found.extend(runs.map(|run| (label, run[0]..run[run.len() - 1].next(), location)));
        }
    }
    found.sort_unstable_by_key(|(label, insts, _)| (*label, insts.start));
    found
}
