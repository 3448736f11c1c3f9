//! Keeps whole tuples outside their bank, fetched ahead of their uses and put back behind their defs.
//!
//! This is *spilling everywhere*. The spiller proper evicts as little as it can, and so leaves a bank
//! full, where wide tuples find no row of units without much moving.

use super::groups::owners;
use super::load::Load;
use super::regions::{self, PIECE, Region};
use super::rewritten::{Parent, Rewritten, Role};
use crate::engine::analyse::Context;
use crate::engine::machine::{Crossing, FormKind, Shape};
use crate::engine::threads::{MASKED_ACCESS, Peak};
use crate::ir::{Flags, InstId, RegOperand, Slot, SlotId, VReg};
use crate::prelude::*;
use crate::tables::{Form, SubRegId};

/// The share of the widest tuple's lanes to leave free, for the gaps between tuples.
const SLACK_SHARE: usize = 4;

/// Where a piece is kept.
#[derive(Clone, Copy)]
enum Refuge {
    /// In a slot, with the index that names the piece and the forms that spill and reload it.
    Memory(Option<SubRegId>, [&'static Form; 2]),
    /// Lane by lane in the ordinary bank, for a tuple of the overflow bank.
    Bank(Crossing),
}

/// A piece is fetched ahead of an instruction, or put back behind it.
#[derive(Clone, Copy)]
struct Trip<'a> {
    inst: InstId,
    puts_back: bool,
    /// That of an operand of the instruction that names the piece.
    position: usize,
    region: &'a Region,
    refuge: Refuge,
}

/// The function with so many tuples sent away that the others have room, and what their trips cost.
pub(crate) fn spill_everywhere(cx: &Context, peaks: &[Peak]) -> Option<(Rewritten, f32)> {
    let is_short =
        |&bank: &_| cx.spills_tuples_whole(bank) && peaks[bank].least() > cx.machine.bank(bank).len;
    let banks = Vec::from_iter(cx.machine.registers.bank_ids().filter(is_short));
    let widest = if banks.is_empty() { 0 } else { cx.widest_masked_tuple() };
    let is_called_for = widest > PIECE && Load::is_affordable(cx, peaks);
    let regions = is_called_for.then(|| regions::find(cx))?;
    let (costs, mut trips) = plan_trips(cx, peaks, &regions);
    let (owners, mut is_chosen) = (owners(cx, |vreg| vreg), vec![false; costs.len()]);
    for bank in banks {
        let mut load = Load::new(cx, (bank, None), &owners, widest / SLACK_SHARE);
        let visits =
            |it: &Region| core::iter::repeat_n((it.vreg.index(), it.points(cx)), it.lanes.len());
        load.visits.group(costs.len(), regions.iter().flat_map(visits));
        is_chosen.iter_mut().zip(load.relieve(&costs)).for_each(|(all, here)| *all |= here);
    }
    let cost = costs.iter().zip(&is_chosen).filter(|it| *it.1).map(|it| it.0).sum();
    trips.retain(|it| is_chosen[it.region.vreg]);
    trips.sort_by_key(|it| (it.inst, it.puts_back));
    (!trips.is_empty()).then(|| (rewrite(cx, &trips), cost))
}

/// The trips of all tuples, and what they cost each virtual register.
fn plan_trips<'a>(
    cx: &Context,
    peaks: &[Peak],
    regions: &'a [Region],
) -> (Vec<f32>, Vec<Trip<'a>>) {
    let (mut costs, mut trips) = (vec![f32::INFINITY; cx.function.vregs.len()], Vec::new());
    regions.iter().for_each(|it| costs[it.vreg] = 0.0);
    for region in regions {
        let Some(refuge) = refuge(cx, peaks, region).filter(|_| !region.is_confined) else {
            costs[region.vreg] = f32::INFINITY;
            continue;
        };
        let each = match refuge {
            Refuge::Memory(_, [spill, _]) => MASKED_ACCESS * f32::from(spill.cost),
            Refuge::Bank(crossing) => region.lanes.len() as f32 * f32::from(crossing.form.cost),
        };
        for (puts_back, operand) in
            [(false, region.needs_reload().then_some(region.first)), (true, region.last_def)]
        {
            let Some((inst, position)) = operand else { continue };
            costs[region.vreg] += each * cx.cfg.nodes[region.node].frequency;
            trips.push(Trip { inst, puts_back, position, region, refuge });
        }
    }
    (costs, trips)
}

fn shape_of(cx: &Context, region: &Region) -> Shape {
    cx.machine.shapes[cx.function.vregs[region.vreg].class]
}

fn refuge(cx: &Context, peaks: &[Peak], region: &Region) -> Option<Refuge> {
    let (machine, shape) = (cx.machine, shape_of(cx, region));
    // The ordinary bank serves if it has room, or if a spill would go by way of it anyway.
    let is_nearer = |&Crossing { from, to, form }: &Crossing| {
        let has_room =
            peaks[from].all + peaks[to].all <= machine.bank(from).len + machine.bank(to).len;
        to == shape.bank
            && (has_room
                || machine.forms.spill_of(to, shape.bytes).is_some_and(|it| it.cost > form.cost))
    };
    if let Some(crossing) = machine.forms.crossing.filter(is_nearer) {
        let has_names =
            region.lanes.clone().all(|lane| machine.index_of(shape, lane..lane + 1).is_some());
        return has_names.then_some(Refuge::Bank(crossing));
    }
    let [spill, reload] = [FormKind::Spill, FormKind::Reload].map(|kind| {
        let mut forms =
            machine.forms.carrying(kind, shape.bank, region.lanes.len() as u8, shape.bytes);
        let form = forms.next().map(|it| it.form);
        form.filter(|it| machine.target.opcodes[it.code[0].opcode].implicit_defs.is_empty())
    });
    Some(Refuge::Memory(machine.index_of(shape, region.lanes.clone())?, [spill?, reload?]))
}

/// Where each piece or lane is kept, under its virtual register and its first lane.
#[derive(Default)]
struct Places {
    slots: FxHashMap<(VReg, usize), SlotId>,
    keepers: FxHashMap<(VReg, usize), VReg>,
}

/// The trips are in order.
fn rewrite(cx: &Context, trips: &[Trip]) -> Rewritten {
    let mut places = Places::default();
    Rewritten::new(cx.function, |out, inst| {
        let own = &trips[trips.partition_point(|it| it.inst < inst)..];
        let own = &own[..own.partition_point(|it| it.inst == inst)];
        let (ahead, behind) = own.split_at(own.partition_point(|it| !it.puts_back));
        ahead.iter().for_each(|trip| places.add(cx, out, trip));
        out.keep(cx.function, cx.function.insts[inst], Parent { inst, role: Role::Same });
        behind.iter().for_each(|trip| places.add(cx, out, trip));
    })
}

impl Places {
    fn add(&mut self, cx: &Context, out: &mut Rewritten, trip: &Trip) {
        let (Trip { inst, puts_back, region, .. }, shape) = (*trip, shape_of(cx, trip.region));
        let position = cx.function.insts[inst].operands.range().start + trip.position;
        let part = |vreg, sub| RegOperand { sub, ..RegOperand::whole(vreg, Flags::empty()) };
        match trip.refuge {
            Refuge::Memory(sub, [spill, reload]) => {
                let slot =
                    *self.slots.entry((region.vreg, region.lanes.start)).or_insert_with(|| {
                        let bytes = u16::from(spill.bytes) * region.lanes.len() as u16;
                        let align =
                            cx.machine.setup.slot_align(spill.align.max(reload.align)).into();
                        out.slots.push(Slot { bytes, align, bank: shape.bank });
                        SlotId::new(out.slots.len() - 1)
                    });
                let template = if puts_back { spill } else { reload }.code[0];
                let parent =
                    Parent { inst, role: Role::Access { template, slot, is_spill: puts_back } };
                out.generate(
                    cx.machine.target,
                    (template, [part(region.vreg, sub); 2]),
                    (parent, position),
                );
            }
            Refuge::Bank(Crossing { form, .. }) => {
                for lane in region.lanes.clone() {
                    let keeper = self
                        .keepers
                        .entry((region.vreg, lane))
                        .or_insert_with(|| out.function.add_vreg(form.class));
                    let [kept, own] = [
                        part(*keeper, None),
                        part(region.vreg, cx.machine.index_of(shape, lane..lane + 1).flatten()),
                    ];
                    let ends = if puts_back { [kept, own] } else { [own, kept] };
                    out.generate(
                        cx.machine.target,
                        (form.code[0], ends),
                        (Parent { inst, role: Role::Crossing }, position),
                    );
                }
            }
        }
    }
}
