//! Shows that each use finds its value.
//!
//! A use *demands* that its virtual register is in its location. Demands flow backwards, and pass
//! through `x := y` by putting `y` for `x`:
//!
//! | Code                  | Virtual registers       | Locations                |
//! |-----------------------|-------------------------|--------------------------|
//! | a def of `v` in `p`   | `v` := a new result     | `p` := that result       |
//! | a constant            | `v` := that constant    | `p` := it, if it is kept |
//! | a root `v` in `p`     | a use, then a def       | a use, then a def        |
//! | a clobber of `p`      |                         | `p` := nothing           |
//! | an edge               | parameters := arguments |                          |
//! | a move from `q`       |                         | `p` := `q`               |
//! | a repeat              |                         | `p` := its constant      |
//!
//! A demand is met when its sides become the same. It is broken when only one of them becomes a new
//! result or nothing, when a write covers just a part of its location, or when it reaches the entry.

use alloc::collections::BTreeSet;

use super::demands::{Demand, Demands, Term};
use super::subject::{Checked, Subject};
use crate::bare::{BlockId, Edit, InstId, Location, Point};
use crate::prelude::*;
use crate::{CheckError, CheckErrorKind};

/// Returns the demands at the start of each block.
pub(super) fn check(subject: &Subject) -> Result<Vec<BTreeSet<Demand>>, CheckError> {
    let count = subject.function.blocks.len();
    let mut entries = vec![Vec::new(); count];
    for from in subject.reached_blocks() {
        for (position, edge) in subject.function.edges_of(from).iter().enumerate() {
            entries[edge.to].push((from, position));
        }
    }
    let mut walk = Walk { subject, open: Demands::default() };
    // For each block, the demands that have reached its start, and the new ones at its end.
    let mut at_start = vec![BTreeSet::new(); count];
    let mut at_end = vec![Vec::new(); count];
    let mut stale = BTreeSet::from_iter(subject.reached_blocks());
    let mut block = BlockId::new(count);
    // Sweeping from last to first, round and round, lets demands gather before a block is walked.
    while let Some(&next) = stale.range(..block).next_back().or(stale.last()) {
        block = next;
        stale.remove(&block);
        let mut new = walk.block(block, core::mem::take(&mut at_end[block]))?;
        new.retain(|&demand| at_start[block].insert(demand));
        for &(from, position) in entries[block].iter().filter(|_| !new.is_empty()) {
            at_end[from].extend(walk.edge(from, position, &new)?);
            stale.insert(from);
        }
    }
    Ok(at_start)
}

/// Takes demands backwards through code.
pub(super) struct Walk<'a> {
    pub subject: &'a Subject<'a>,
    pub open: Demands,
}

impl Walk<'_> {
    fn block(&mut self, block: BlockId, at_end: Vec<Demand>) -> Result<Vec<Demand>, CheckError> {
        at_end.into_iter().for_each(|demand| self.open.insert(demand));
        for inst in self.subject.insts_of(block).rev() {
            self.instruction(inst)?;
            self.edits(Point::Before(inst))?;
        }
        let at_start = Vec::from_iter(self.open.take_all());
        if let Some(first) =
            self.subject.insts_of(block).next().filter(|_| self.subject.function.is_entry(block))
        {
            self.refuse(at_start.first(), Point::Before(first))?;
        }
        Ok(at_start)
    }

    pub fn edge(
        &mut self,
        from: BlockId,
        position: usize,
        at_target: &[Demand],
    ) -> Result<impl Iterator<Item = Demand> + use<>, CheckError> {
        let function = self.subject.function;
        let edge = function.edges_of(from)[position];
        let params = &function.params[function.blocks[edge.to].params.range()];
        let args = &function.args[edge.args.range()];
        let passed: FxHashMap<_, _> = params
            .iter()
            .zip(args)
            .map(|(&to, &arg)| (Term::Value(to), Term::Value(arg)))
            .collect();
        for &(name, place) in at_target {
            self.open.insert((passed.get(&name).copied().unwrap_or(name), place));
        }
        self.edits(Point::Edge(from, position))?;
        Ok(self.open.take_all())
    }

    pub fn instruction(&mut self, inst: InstId) -> Checked {
        let (subject, point) = (self.subject, Point::Before(inst));
        let operands = subject.function.operands_of(inst);
        let locations = subject.allocation.locations(inst).unwrap_or_default();
        let placed = operands.iter().zip(locations).map(|(operand, &at)| {
            (
                operand.is_def,
                (Term::Value(operand.vreg), Term::place(at, subject.bytes_of(operand.vreg))),
            )
        });
        if subject.function.insts[inst].is_constant {
            for (_, place) in self.open.take_named(Term::Value(operands[0].vreg)) {
                self.open.insert((Term::Constant(inst), place));
            }
            let mut places = placed.map(|(_, (_, place))| place);
            return places.try_for_each(|place| self.assign(place, Term::Constant(inst), point));
        }
        let located = subject.located(inst).map(|(it, place)| {
            (it.is_root, (Term::Value(it.vreg), Term::of_located(place, subject.bytes_of(it.vreg))))
        });
        for (_, def @ (name, place)) in
            placed.clone().chain(located.clone()).filter(|&(is_def, _)| is_def)
        {
            let touched = [self.open.take_named(name), self.open.take_overlapping(place)];
            self.refuse(touched.iter().flatten().find(|&&demand| demand != def), point)?;
        }
        if subject.function.insts[inst].clobbers.is_some() {
            for reg in subject.function.clobbers_of(inst).iter() {
                let lost = self.open.take_overlapping(Term::Reg(reg));
                self.refuse(lost.first(), point)?;
            }
        }
        placed
            .filter(|&(is_def, _)| !is_def)
            .chain(located)
            .for_each(|(_, demand)| self.open.insert(demand));
        Ok(())
    }

    pub fn edits(&mut self, point: Point) -> Checked {
        let subject = self.subject;
        subject.edits_at(point).rev().try_for_each(|edit| match edit {
            Edit::Repeat { inst, to } => self.assign(Term::Reg(to), Term::Constant(inst), point),
            Edit::Move { from, to, bank } => {
                let bytes = subject.machine.target().banks[bank].lane_bytes;
                let [from, to] = [from, to].map(|it: Location| Term::place(it, bytes));
                self.assign(to, from, point)
            }
        })
    }

    fn assign(&mut self, place: Term, source: Term, point: Point) -> Checked {
        let touched = self.open.take_overlapping(place);
        self.refuse(touched.iter().find(|demand| demand.1 != place), point)?;
        touched.into_iter().for_each(|(name, _)| self.open.insert((name, source)));
        Ok(())
    }

    fn refuse(&self, broken: Option<&Demand>, point: Point) -> Checked {
        broken.map_or(Ok(()), |(name, place)| {
            let message = format!("a later use needs {name:?} to be {place:?}, which it is not");
            Err(self.subject.fault(CheckErrorKind::Value, point, message))
        })
    }
}
