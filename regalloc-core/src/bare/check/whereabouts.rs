//! Where the tracked virtual registers are. The proof of [`values`](super::values) knows: wherever a
//! later use demands a register in some place, it has been shown to be there.

use alloc::collections::BTreeSet;

use super::demands::{Demand, Demands, Term};
use super::subject::Subject;
use super::values::Walk;
use crate::CheckError;
use crate::bare::{BlockId, Place, Point, VReg, Whereabouts};
use crate::prelude::*;

/// `at_start` has the demands at the start of each block.
pub(super) fn find(
    subject: &Subject,
    at_start: &[BTreeSet<Demand>],
) -> Result<Vec<Whereabouts>, CheckError> {
    let mut finder = Finder {
        walk: Walk { subject, open: Demands::default() },
        tracked: subject.function.tracked.iter().copied().collect(),
        stays: FxHashMap::default(),
        found: Vec::new(),
    };
    subject.reached_blocks().try_for_each(|block| finder.block(block, at_start))?;
    let mut found = finder.found;
    found.sort_unstable_by_key(|it| (it.vreg, it.insts.start));
    found.dedup_by(|next, last| {
        let continues =
            (next.vreg, next.place, next.insts.start) == (last.vreg, last.place, last.insts.end);
        last.insts.end = if continues { next.insts.end } else { last.insts.end };
        continues
    });
    Ok(found)
}

struct Finder<'a> {
    walk: Walk<'a>,
    tracked: FxHashSet<VReg>,
    /// The place of each register at the point reached, and the instruction that ends its stay there.
    stays: FxHashMap<VReg, (Place, usize)>,
    found: Vec<Whereabouts>,
}

impl Finder<'_> {
    fn block(&mut self, block: BlockId, at_start: &[BTreeSet<Demand>]) -> Result<(), CheckError> {
        let (subject, mut at_end) = (self.walk.subject, Vec::new());
        for (position, edge) in subject.function.edges_of(block).iter().enumerate() {
            let at_target = Vec::from_iter(at_start[edge.to].iter().copied());
            at_end.extend(self.walk.edge(block, position, &at_target)?);
        }
        self.walk.open.changed = Some(Vec::new());
        at_end.into_iter().for_each(|demand| self.walk.open.insert(demand));
        for inst in subject.insts_of(block).rev() {
            self.walk.instruction(inst)?;
            self.note_changes(inst.index() + 1);
            self.walk.edits(Point::Before(inst))?;
        }
        self.walk.open = Demands::default();
        let start = subject.function.blocks[block].insts.range().start;
        let stay = |(vreg, (place, end))| Whereabouts { vreg, insts: start..end, place };
        self.found.extend(self.stays.drain().map(stay));
        Ok(())
    }

    /// The open demands are those of the instruction before `next`.
    fn note_changes(&mut self, next: usize) {
        for name in self.walk.open.changed.replace(Vec::new()).unwrap_or_default() {
            let Term::Value(vreg) = name else { continue };
            let now = self.walk.open.place_of(vreg).filter(|_| self.tracked.contains(&vreg));
            if now == self.stays.get(&vreg).map(|it| it.0) {
                continue;
            }
            if let Some((place, end)) = self.stays.remove(&vreg) {
                self.found.push(Whereabouts { vreg, insts: next..end, place });
            }
            self.stays.extend(now.map(|place| (vreg, (place, next))));
        }
    }
}
