//! Sends whole tuples to memory, with a reload ahead of their uses and a store behind their defs.
//!
//! This is *spilling everywhere*. The spiller proper evicts as little as it can, and so leaves a bank
//! full, where wide tuples find no row of units without much moving.

use super::groups::owners;
use super::load::Load;
use super::regions::{self, PIECE, Region};
use super::rewritten::{Parent, Rewritten, Role};
use crate::engine::analyse::Context;
use crate::engine::machine::FormKind;
use crate::engine::threads::{MASKED_ACCESS, Peak};
use crate::ir::{Flags, InstId, RegOperand, Slot, SlotId};
use crate::prelude::*;
use crate::tables::{Form, SubRegId};

/// The share of the widest tuple's lanes to leave free, for the gaps between tuples.
const SLACK_SHARE: usize = 4;

/// How a region's piece is named, spilled and reloaded.
#[derive(Clone, Copy)]
struct Means {
    sub: Option<SubRegId>,
    forms: [&'static Form; 2],
}

/// The function with so many tuples in memory that the others have room, and what
/// their accesses cost.
pub(crate) fn spill_everywhere(cx: &Context, peaks: &[Peak]) -> Option<(Rewritten, f32)> {
    let is_short =
        |&bank: &_| cx.spills_tuples_whole(bank) && peaks[bank].least() > cx.machine.bank(bank).len;
    let banks = Vec::from_iter(cx.machine.registers.bank_ids().filter(is_short));
    let widest = if banks.is_empty() { 0 } else { cx.widest_masked_tuple() };
    let is_called_for = widest > PIECE && Load::is_affordable(cx, peaks);
    let regions = is_called_for.then(|| regions::find(cx))?;
    let mut costs = vec![f32::INFINITY; cx.function.vregs.len()];
    regions.iter().for_each(|it| costs[it.vreg] = 0.0);
    for region in &regions {
        let accesses = u8::from(region.needs_reload()) + u8::from(region.last_def.is_some());
        let each = means(cx, region).filter(|_| !region.is_confined).map(|it| it.forms[0].cost);
        let times = MASKED_ACCESS * cx.cfg.nodes[region.node].frequency;
        costs[region.vreg] +=
            each.map_or(f32::INFINITY, |it| times * f32::from(accesses) * f32::from(it));
    }
    let (owners, mut is_chosen) = (owners(cx, |vreg| vreg), vec![false; costs.len()]);
    for bank in banks {
        let mut load = Load::new(cx, (bank, None), &owners, widest / SLACK_SHARE);
        let visits = regions
            .iter()
            .flat_map(|it| core::iter::repeat_n((it.vreg.index(), it.points(cx)), it.lanes.len()));
        load.visits.group(costs.len(), visits);
        let chosen = load.relieve(&costs);
        is_chosen.iter_mut().zip(chosen).for_each(|(all, here)| *all |= here);
    }
    let cost = costs.iter().zip(&is_chosen).filter(|it| *it.1).map(|it| it.0).sum();
    let chosen = Vec::from_iter(regions.iter().filter(|it| is_chosen[it.vreg]));
    (!chosen.is_empty()).then(|| (rewrite(cx, &chosen), cost))
}

fn means(cx: &Context, region: &Region) -> Option<Means> {
    let shape = cx.machine.shapes[cx.function.vregs[region.vreg].class];
    let [spill, reload] = [FormKind::Spill, FormKind::Reload].map(|kind| {
        let form = cx
            .machine
            .forms
            .carrying(kind, shape.bank, region.lanes.len() as u8, shape.bytes)
            .next();
        form.map(|it| it.form)
            .filter(|it| cx.machine.target.opcodes[it.code[0].opcode].implicit_defs.is_empty())
    });
    Some(Means { sub: cx.machine.index_of(shape, region.lanes.clone())?, forms: [spill?, reload?] })
}

fn rewrite(cx: &Context, regions: &[&Region]) -> Rewritten {
    let reloads = regions.iter().filter(|it| it.needs_reload()).map(|&it| (it.first, false, it));
    let spills = regions.iter().filter_map(|&it| Some((it.last_def?, true, it)));
    let mut accesses = Vec::from_iter(reloads.chain(spills));
    accesses.sort_by_key(|&((inst, _), is_spill, _)| (inst, is_spill));
    let mut slots = FxHashMap::default();
    Rewritten::new(cx.function, |out, inst| {
        let own = &accesses[accesses.partition_point(|it| it.0.0 < inst)..];
        let own = &own[..own.partition_point(|it| it.0.0 == inst)];
        let (reloads, spills) = own.split_at(own.partition_point(|it| !it.1));
        reloads.iter().for_each(|&it| add_access(cx, out, &mut slots, it));
        out.keep(cx.function, cx.function.insts[inst], Parent { inst, role: Role::Same });
        spills.iter().for_each(|&it| add_access(cx, out, &mut slots, it));
    })
}

/// `slots` has that of each piece so far.
fn add_access(
    cx: &Context,
    out: &mut Rewritten,
    slots: &mut FxHashMap<(usize, usize), SlotId>,
    ((inst, position), is_spill, region): ((InstId, usize), bool, &Region),
) {
    let Some(Means { sub, forms: [spill, reload] }) = means(cx, region) else { return };
    let slot = *slots.entry((region.vreg.index(), region.lanes.start)).or_insert_with(|| {
        let bank = cx.machine.shapes[cx.function.vregs[region.vreg].class].bank;
        let align = cx.machine.setup.slot_align(spill.align.max(reload.align)).into();
        out.slots.push(Slot {
            bytes: u16::from(spill.bytes) * region.lanes.len() as u16,
            align,
            bank,
        });
        SlotId::new(out.slots.len() - 1)
    });
    let template = if is_spill { spill } else { reload }.code[0];
    let piece = RegOperand { sub, ..RegOperand::whole(region.vreg, Flags::empty()) };
    let parent = Parent { inst, role: Role::Access { template, slot, is_spill } };
    let position = cx.function.insts[inst].operands.range().start + position;
    out.generate(cx.machine.target, (template, [piece; 2]), (parent, position));
}
