//! Chooses the virtual registers that share lanes, by a linear scan, and renames them.

use core::ops::Range;

use super::classes::{Halving, halving};
use super::extents::{self, Extent};
use crate::engine::analyse::ssa::StepFlags;
use crate::engine::analyse::{Context, ordinals};
use crate::engine::techniques::Technique;
use crate::engine::threads::{Peak, excess};
use crate::ir::{Flags, Function, Operand, Register, VReg};
use crate::prelude::*;
use crate::tables::{ClassId, RegId};

/// A register that is live at fewer points keeps its own lane, since its copies may then be free.
const SHORTEST: usize = 8;

pub(crate) struct Shared {
    pub function: Function,
    /// As [`Allocation::halves`](crate::ir::Allocation::halves).
    pub halves: Vec<(VReg, RegId)>,
}

/// A wide virtual register, and the narrow ones that have each of its halves in turn.
struct Lane {
    class: ClassId,
    tenants: [Vec<(VReg, Range<usize>)>; 2],
}

/// The function with shared lanes, if there are enough narrow values to make a difference.
pub(crate) fn share(cx: &Context, peaks: &[Peak]) -> Option<Shared> {
    let mut tiers = cx.machine.setup.occupancy.iter();
    tiers.find(|tier| peaks[tier.bank].all > tier.registers.into())?;
    share_if(cx, |class, most_spared| {
        let (bank, mut hoped) = (cx.machine.shapes[class].bank, peaks.to_vec());
        hoped[bank].all = hoped[bank].all.saturating_sub(most_spared);
        excess(&cx.machine.setup, &hoped) < excess(&cx.machine.setup, peaks)
    })
}

/// The same where no budget counts: if the narrow values would not all have units of their class, or
/// in a function that calls, callee-saved ones.
pub(crate) fn share_if_crowded(cx: &Context) -> Option<Shared> {
    share_if(cx, |class, most_spared| {
        let machine = cx.machine;
        let calls = cx.ssa.steps.items.iter().any(|it| it.is(StepFlags::CALL));
        let regs = machine.target.classes[class].regs.iter().map(|&it| &machine.target.regs[it]);
        let has_room = |unit| !calls || machine.registers.callee_saved.contains(unit);
        2 * most_spared > regs.filter(|it| it.offset == 0 && has_room(it.unit)).count()
    })
}

/// `pays` is told the narrow class, and the most lanes that sharing spares at once.
fn share_if(cx: &Context, pays: impl FnOnce(ClassId, usize) -> bool) -> Option<Shared> {
    // After a second return from `setjmp`, a value that has left its half may be read again.
    if !cx.uses(Technique::Halves) || cx.function.returns_twice {
        return None;
    }
    let (mut halvings, vregs) = (FxHashMap::default(), &cx.function.vregs);
    let narrow = (0..vregs.len()).map(VReg::new).filter(|&it| {
        let (class, shape) = (vregs[it].class, cx.machine.shapes[vregs[it].class]);
        cx.machine.forms.is_halved[shape.bank]
            && shape.bytes < cx.machine.target.banks[shape.bank].lane_bytes
            && halvings.entry(class).or_insert_with(|| halving(cx.machine, class)).is_some()
    });
    let narrow = Some(Vec::from_iter(narrow)).filter(|it| it.len() > 1)?;
    let ordinals = ordinals(cx.function);
    let (lanes, most_spared) = scan(cx, &extents::find(cx, &ordinals, &narrow));
    pays(lanes.first()?.class, most_spared)
        .then(|| rename(cx.function, &ordinals, &lanes, &halvings))
}

/// Returns the lanes that are shared, and the most that are full at once.
fn scan(cx: &Context, extents: &[Extent]) -> (Vec<Lane>, usize) {
    let (mut open, mut closed, mut most_full) = (Vec::<Lane>::new(), Vec::new(), 0);
    for Extent { vreg, points, .. } in extents.iter().filter(|it| it.points.len() >= SHORTEST) {
        let class = cx.function.vregs[*vreg].class;
        let is_over = |end: &usize| *end <= points.start;
        closed.extend(open.extract_if(.., |lane| lane.ends().iter().all(is_over)));
        // The best neighbour is the one that leaves at about the same time.
        let vacancies = open.iter().enumerate().filter(|(_, lane)| lane.class == class).filter_map(
            |(position, lane)| {
                let half = lane.ends().iter().position(is_over)?;
                Some((lane.ends()[1 - half].abs_diff(points.end), position, half))
            },
        );
        let (_, position, half) = vacancies.min().unwrap_or((0, open.len(), 0));
        if position == open.len() {
            open.push(Lane { class, tenants: Default::default() });
        }
        open[position].tenants[half].push((*vreg, points.clone()));
        most_full = most_full.max(open.iter().filter(|it| !it.ends().iter().any(is_over)).count());
    }
    closed.append(&mut open);
    closed.retain(|lane| !lane.tenants[1].is_empty());
    (closed, most_full)
}

impl Lane {
    /// The point from which on each half is vacant.
    fn ends(&self) -> [usize; 2] {
        self.tenants.each_ref().map(|it| it.last().map_or(0, |(_, points)| points.end))
    }

    fn is_taken(&self, half: usize, point: usize) -> bool {
        let tenants = &self.tenants[half];
        let next = tenants.partition_point(|(_, points)| points.end <= point);
        tenants.get(next).is_some_and(|(_, points)| points.contains(&point))
    }
}

fn rename(
    input: &Function,
    ordinals: &[usize],
    lanes: &[Lane],
    halvings: &FxHashMap<ClassId, Option<Halving>>,
) -> Shared {
    let (mut function, mut halves) = (input.clone(), Vec::new());
    let mut places = vec![None; input.vregs.len()];
    for (lane, halving) in lanes.iter().filter_map(|it| Some((it, halvings[&it.class]?))) {
        let whole = function.add_vreg(halving.whole);
        for (half, (sub, like)) in halving.halves.into_iter().enumerate() {
            for &(vreg, _) in &lane.tenants[half] {
                places[vreg] = Some((whole, sub, lane, half));
                halves.push((vreg, like));
            }
        }
    }
    for (inst, ordinal) in input.insts.iter().zip(ordinals) {
        for operand in &mut function.operands[inst.operands.range()] {
            if let Operand::Reg(operand) = operand
                && let Register::Virtual(vreg) = operand.reg
                && let Some((whole, sub, lane, half)) = places[vreg]
            {
                (operand.reg, operand.sub) = (Register::Virtual(whole), Some(sub));
                if operand.is_def() {
                    operand.flags.set(Flags::UNDEF, !lane.is_taken(1 - half, 2 * ordinal + 1));
                }
            }
        }
    }
    Shared { function, halves }
}
