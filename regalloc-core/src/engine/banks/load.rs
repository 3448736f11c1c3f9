//! How full a bank is at each point of the function, and which groups should leave it.

use core::ops::Range;

use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Node;
use crate::engine::collections::Lists;
use crate::engine::spill::RangeFinder;
use crate::engine::threads::Peak;
use crate::ir::VReg;
use crate::prelude::*;
use crate::tables::BankId;

/// What it is worth to free a unit of the slack.
const SLACK_COST: f32 = 0.3;
/// What a lane too many costs where it is: a spill and a reload, and mostly more than once.
const EXCESS_COST: f32 = 3.0;
/// The search takes time for each point at which each value is live. No kernel comes near this.
const MAX_AREA: usize = 1 << 27;

pub(super) struct Load {
    points: Vec<Point>,
    slack: i32,
    /// Under each leader, the intervals of its group's values.
    intervals: Lists<(u32, u32)>,
    /// Likewise, one for each lane that would be in the bank for a while even so.
    pub visits: Lists<(u32, u32)>,
    /// The stretches over which the group at hand would leave the same number of lanes free.
    stretches: Vec<(Range<usize>, i32)>,
}

#[derive(Clone, Copy, Default)]
struct Point {
    frequency: f32,
    /// The lanes for which the bank has no room but its slack, and the units that the other has left.
    excess: i32,
    room: i32,
}

fn span(&(start, end): &(u32, u32)) -> Range<usize> {
    start as usize..end as usize
}

impl Load {
    pub fn is_affordable(cx: &Context, peaks: &[Peak]) -> bool {
        peaks.iter().map(|it| it.all).sum::<usize>() * cx.ssa.steps.items.len() <= MAX_AREA
    }

    /// Groups may go from one bank to another, or to memory. `owners` has the leader for each value,
    /// and `slack` is how many units should stay free.
    pub fn new(
        cx: &Context,
        (from, to): (BankId, Option<BankId>),
        owners: &[Option<VReg>],
        slack: usize,
    ) -> Self {
        let (slack, mut finder) = (slack as i32, RangeFinder::default());
        finder.numbers.extend(0..cx.ssa.values.len() as u32);
        let present = |node: Node, plane| cx.liveness.words[(node.index(), plane)].live_in;
        finder
            .find(cx, cx.ssa.values.len() - 1, present, |lane| Some(cx.ssa.lanes[lane].is_last()));

        let units = |bank: BankId| cx.machine.bank(bank).len as i32;
        let (excess, room) = (slack - units(from), to.map_or(i32::MAX / 2, units));
        let mut points = Vec::new();
        for (node, info) in cx.cfg.node_ids().zip(&cx.cfg.nodes) {
            let point = Point { frequency: info.frequency, excess, room };
            points.resize(2 * cx.ssa.leaving_step(node).next().index(), point);
        }
        let (mut owned, mut changes) = (Vec::new(), vec![[0; 2]; points.len() + 1]);
        let values = cx.ssa.values.iter().zip(&finder.ranges).zip(owners).skip(1);
        for ((info, range), group) in
            values.filter(|((it, _), _)| it.bank == from || Some(it.bank) == to)
        {
            for interval in range.intervals() {
                changes[span(interval).start][usize::from(info.bank != from)] += 1;
                changes[span(interval).end][usize::from(info.bank != from)] -= 1;
                owned.extend(group.filter(|_| info.bank == from).map(|it| (it.index(), *interval)));
            }
        }
        let mut live = [0; 2];
        for (point, change) in points.iter_mut().zip(changes) {
            live = [live[0] + change[0], live[1] + change[1]];
            (point.excess, point.room) = (point.excess + live[0], point.room - live[1]);
        }
        let (mut intervals, mut visits) = (Lists::default(), Lists::default());
        visits.reset(cx.function.vregs.len());
        intervals.group(cx.function.vregs.len(), owned.into_iter());
        Self { points, slack, intervals, visits, stretches: Vec::new() }
    }

    /// Moves groups for as long as they spare more than their `costs`. Tells for each leader whether
    /// its group has moved.
    pub fn relieve(mut self, costs: &[f32]) -> Vec<bool> {
        let mut is_chosen = vec![false; costs.len()];
        let ranked = self.by_merit(costs);
        for &leader in &ranked {
            is_chosen[leader] = self.reconsider(leader, costs[leader], false);
        }
        // Those that went later may have made an earlier one's going needless.
        for &leader in ranked.iter().rev() {
            is_chosen[leader] = is_chosen[leader] && self.reconsider(leader, costs[leader], true);
        }
        is_chosen
    }

    /// The groups that may gain, those first that pay least for the crowded stretch that they leave.
    fn by_merit(&self, costs: &[f32]) -> Vec<VReg> {
        let mut crowding = vec![0.0];
        for point in &self.points {
            let here = if point.excess > 0 { f64::from(point.frequency) } else { 0.0 };
            crowding.push(crowding[crowding.len() - 1] + here);
        }
        let merit = |(leader, &cost): (usize, &f32)| {
            let relief = |it| crowding[span(it).end] - crowding[span(it).start];
            let [whole, kept]: [f64; 2] =
                [&self.intervals, &self.visits].map(|it| it.of(leader).iter().map(relief).sum());
            let relief = (whole - kept).max(0.0);
            // A little is added to each cost, so that of two that are free the larger goes first.
            let price = if cost < 0.0 { cost.into() } else { f64::from(cost + 1.0) / relief };
            price.is_finite().then_some((price, VReg::new(leader)))
        };
        let mut ranked = Vec::from_iter(costs.iter().enumerate().filter_map(merit));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.into_iter().map(|(_, leader)| leader).collect()
    }

    /// Has a group out of the bank if it fits elsewhere, and spares more than it costs. Returns
    /// whether it is.
    fn reconsider(&mut self, leader: VReg, cost: f32, is_out: bool) -> bool {
        self.find_stretches(leader);
        let (mut relief, mut fits) = (0.0_f32, true);
        for (points, own) in self.stretches.iter().cloned() {
            let back = own * i32::from(is_out);
            for point in &self.points[points] {
                let [lanes, pressing] =
                    [0, self.slack].map(|it| own.min(point.excess + back - it).max(0) as f32);
                let here = point.frequency * (SLACK_COST * lanes + EXCESS_COST * pressing);
                relief = if here > relief { here } else { relief };
                fits &= own <= point.room + back;
            }
        }
        let moves = fits && cost < relief;
        for (points, own) in self.stretches.iter().filter(|_| moves != is_out).cloned() {
            let gone = if moves { own } else { -own };
            for point in &mut self.points[points] {
                (point.excess, point.room) = (point.excess - gone, point.room - gone);
            }
        }
        moves
    }

    fn find_stretches(&mut self, leader: VReg) {
        let ends = |(lists, sign): (&Lists<(u32, u32)>, i32)| {
            let intervals = lists.of(leader.index()).iter().map(span);
            Vec::from_iter(intervals.flat_map(|it| [(it.start, sign), (it.end, -sign)]))
        };
        let (mut changes, mut own) =
            ([(&self.intervals, 1), (&self.visits, -1)].map(ends).concat(), 0);
        changes.sort_unstable();
        self.stretches.clear();
        for pair in changes.windows(2) {
            own += pair[0].1;
            self.stretches
                .extend((own > 0 && pair[0].0 < pair[1].0).then_some((pair[0].0..pair[1].0, own)));
        }
    }
}
