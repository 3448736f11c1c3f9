//! Turns the checker's statements of where variables are into ranges of instructions.

use alloc::collections::BTreeMap;

use super::function::{Lowered, Source};
use super::{Machine, Place, Variable};
use crate::check::rules::cfg::reverse_postorder;
use crate::debug::{self, Location, Statement};
use crate::ir::{Allocation, BlockId, InstId};
use crate::prelude::*;
use crate::{CheckError, Checker};

/// The place of each variable that has one, and the position in the code from which it has.
type Stays<M> = BTreeMap<u32, (Place<M>, usize)>;

/// `position` tells how much of the code lies ahead of a point among a block's allocated instructions.
pub(super) fn find<M: Machine>(
    lowered: &Lowered,
    allocation: &Allocation,
    position: impl Fn(BlockId, usize) -> usize,
) -> Result<Vec<Variable<M>>, CheckError> {
    let number = |inst: InstId| match lowered.sources[inst] {
        Source::Description(_, number) => Some(number),
        _ => None,
    };
    let variable = |inst| number(inst).map(debug::Variable::new);
    let statements = Checker::new(M::TARGET).locate(&lowered.ir, allocation, variable)?;
    let (mut found, mut entries) = (Vec::new(), vec![None::<Stays<M>>; allocation.blocks.len()]);
    // The statements allow for back edges, so one pass will do.
    for block in reverse_postorder(allocation) {
        let mut stays = entries[block].take().unwrap_or_default();
        stays.values_mut().for_each(|stay| stay.1 = position(block, 0));
        let own = &statements[statements.partition_point(|it| it.block < block)..];
        for statement in own.iter().take_while(|it| it.block == block) {
            let (Some(number), at) = (number(statement.inst), position(block, statement.position))
            else {
                continue;
            };
            found.extend(stays.remove(&number).map(|(place, start)| Variable {
                number,
                insts: start..at,
                place,
            }));
            stays.extend(place(statement).map(|place| (number, (place, at))));
        }
        let end = position(block, allocation.insts_of(block).len());
        found.extend(stays.iter().map(|(&number, &(place, start))| Variable {
            number,
            insts: start..end,
            place,
        }));
        for edge in &allocation.blocks[block].successors {
            let agrees = |number: &u32, stay: &mut (Place<M>, usize)| {
                stays.get(number).is_some_and(|it| it.0 == stay.0)
            };
            entries[edge.block].get_or_insert_with(|| stays.clone()).retain(agrees);
        }
    }
    Ok(joined(found))
}

fn place<M: Machine>(statement: &Statement) -> Option<Place<M>> {
    match *statement.locations().first()? {
        Location::Register(reg) => reg.try_into().ok().map(Place::Reg),
        Location::Slot { slot, offset: 0, .. } => Some(Place::Slot(slot)),
        _ => None,
    }
}

fn joined<M: Machine>(mut ranges: Vec<Variable<M>>) -> Vec<Variable<M>> {
    ranges.retain(|it| !it.insts.is_empty());
    ranges.sort_unstable_by_key(|it| (it.number, it.insts.start));
    ranges.dedup_by(|next, last| {
        let continues = (next.number, next.place, next.insts.start)
            == (last.number, last.place, last.insts.end);
        last.insts.end = if continues { next.insts.end } else { last.insts.end };
        continues
    });
    ranges
}
