//! Finds what is wrong with a function's edges, entries and homes, before anything is lowered.

use crate::bare::machine::Tables;
use crate::bare::{BlockId, Constraint, Function, InstId};
use crate::prelude::*;
use crate::{Error, Malformed};

/// `has_way_in` is memory to work in.
pub(super) fn check(
    machine: &Tables,
    input: &Function,
    has_way_in: &mut Vec<bool>,
) -> Result<(), Error> {
    if input.blocks.is_empty() {
        return Err(Malformed::NoBlocks.into());
    }
    if input.located.iter().any(|it| it.inst.is_none()) {
        return Err(Malformed::NothingToLocate.into());
    }
    let mut is_explicit = true;
    for (id, block) in input.blocks.iter().enumerate() {
        let last = block.insts.range().next_back().map(InstId::new);
        let last = last.ok_or_else(|| Malformed::EmptyBlock.in_block(BlockId::new(id)))?;
        let (ways, found) = (block.ways.map(|it| it as usize), block.edges.len());
        match ways {
            Some(ways) if ways != found => {
                return Err(Malformed::EdgeCount { ways, found }.at(last));
            }
            _ => is_explicit &= ways.is_some(),
        }
    }
    if !is_explicit || !input.entries.is_empty() {
        check_ways_in(input, is_explicit, has_way_in)?;
    }
    input.all_entries().try_for_each(|entry| check_homes(machine, input, entry))
}

/// A block with no way in cannot be told from a forgotten edge, unless every block counts its edges.
fn check_ways_in(
    input: &Function,
    is_explicit: bool,
    has_way_in: &mut Vec<bool>,
) -> Result<(), Error> {
    has_way_in.clear();
    has_way_in.resize(input.blocks.len(), false);
    for edge in &input.edges {
        // Lowering names the branch of an edge that leads nowhere.
        let Some(target) = has_way_in.get_mut(edge.to.index()) else { return Ok(()) };
        *target = true;
    }
    if let Some(&entry) = input.entries.iter().find(|&&it| has_way_in[it]) {
        return Err(Malformed::EdgeToEntry(entry).in_block(entry));
    }
    let mut blocks = (0..input.blocks.len()).map(BlockId::new);
    let orphan = blocks.find(|&it| !is_explicit && !has_way_in[it] && !input.is_entry(it));
    orphan.map_or(Ok(()), |block| Err(Malformed::NoWayIn.in_block(block)))
}

fn check_homes(machine: &Tables, input: &Function, entry: BlockId) -> Result<(), Error> {
    let inst = InstId::new(input.blocks[entry].insts.range().start);
    let homes = input.operands_of(inst).iter().enumerate().filter_map(|(position, operand)| {
        let Constraint::Home(offset) = operand.constraint else { return None };
        let bank = machine.target.banks.get(input.vregs.get(operand.vreg.index())?.index())?;
        Some((u32::from(offset), u32::from(bank.lane_bytes), position))
    });
    let (mut homes, mut end) = (Vec::from_iter(homes), 0);
    homes.sort_unstable();
    for (offset, bytes, position) in homes {
        let cause = if !offset.is_multiple_of(bytes) {
            "must be aligned to its value's size"
        } else if offset + bytes > input.reserved_bytes.into() {
            "must lie within the bytes of `reserve_stack`"
        } else if offset < core::mem::replace(&mut end, offset + bytes) {
            "must not overlap another"
        } else {
            continue;
        };
        return Err(Malformed::BadHome(cause).at_operand(inst, position));
    }
    Ok(())
}
