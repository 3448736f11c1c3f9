//! Makes the moves of an edge ahead of the branch, where the edge would need a block and a jump.
//!
//! The moves are completed to a permutation of units. That can be made at any point of the block,
//! if the rest of the block is renamed to suit, and costs a move for each of its units that is live
//! there. The other edge undoes as much of it as it has to.
//!
//! ```text
//!     loop:  t = load                  loop:  b = copy a
//!            use a, t                         a = load
//!            branch out           =>          use b, a
//!            b = copy a                       branch loop
//!            a = copy t
//!            jump loop
//! ```

use super::list::{Change, Edit, Edits, Transfer};
use super::permutation::Permutation;
use super::sequencer::{Sequencer, Surroundings};
use crate::Error;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{Cfg, EdgeId, Node};
use crate::engine::analyse::ssa::{StepFlags, StepId};
use crate::engine::assign::{Move, Source};
use crate::engine::collections::UnitSet;
use crate::engine::spill::Plan;
use crate::prelude::*;

/// How many steps back from the branch a place is sought. The bound keeps the search linear.
const LOOK_BACK: usize = 64;
/// An edge that has less than this share of its node cannot pay for what the other would get.
const COLD_SHARE: f32 = 0.25;
/// The most moves that are hoisted from one edge, likewise.
const MOST_MOVES: usize = 32;

#[derive(Debug, Default)]
pub(super) struct Hoister {
    /// The edges whose moves have changed, and those moves.
    changed: Vec<EdgeId>,
    moves: Vec<(EdgeId, Move)>,
    /// The edits to add, each with its node and the position among all edits that it goes ahead of.
    added: Vec<(Node, usize, Edit)>,
}

/// Ahead of a step's instruction, and of the edits from `position` on.
struct Point {
    step: StepId,
    position: usize,
    permutation: Permutation,
    /// In moves.
    cost: usize,
    /// The first of those edits is a copy that the permutation makes needless.
    spares_copy: bool,
}

impl Hoister {
    /// Works on `edits.moves_on_edges`, which have yet to be put in sequence.
    pub fn hoist(
        &mut self,
        cx: &Context,
        plan: &Plan,
        sequencer: &mut Sequencer,
        edits: &mut Edits,
    ) -> Result<(), Error> {
        self.changed.clear();
        self.moves.clear();
        self.added.clear();
        let mut last = Cfg::ROOT;
        for (id, edge) in cx.cfg.edges.iter().enumerate() {
            if !edits.moves_on_edges.range(id).is_empty()
                && core::mem::replace(&mut last, edge.from) != edge.from
                && let Some(edge) = candidate(cx, edits, edge.from)
            {
                self.try_edge(cx, plan, sequencer, edits, edge)?;
            }
        }
        if !self.changed.is_empty() {
            self.apply(cx, edits);
        }
        Ok(())
    }

    #[inline(never)]
    fn try_edge(
        &mut self,
        cx: &Context,
        plan: &Plan,
        sequencer: &mut Sequencer,
        edits: &mut Edits,
        edge: EdgeId,
    ) -> Result<(), Error> {
        let node = cx.cfg.edges[edge].from;
        let Some(mut permutation) = Permutation::of_edge(cx, plan, edits, edge) else {
            return Ok(());
        };
        let (first, mut busy) = (self.moves.len(), UnitSet::EMPTY);
        let mut gain = cx.cfg.edges[edge].frequency * permutation.excess_on(cx, edits, edge);
        for edge in cx.cfg.succs(node) {
            for (unit, bytes) in edits.at_start(cx, plan, edge) {
                permutation.read(unit, bytes);
                busy.insert(unit);
            }
            let start = self.moves.len();
            permutation.moves_left(cx, plan, edits, edge, |it| self.moves.push((edge, it)));
            gain += cost_on(cx, edge, edits.moves_on_edges.of(edge.index()).iter())
                - cost_on(cx, edge, self.moves[start..].iter().map(|it| &it.1));
        }
        let point =
            (gain > 0.0).then(|| best_point(cx, edits, node, permutation, &mut busy)).flatten();
        let pays = |it: &Point| cx.cfg.nodes[node].frequency * (it.cost as f32) < gain;
        let Some(point) = point.filter(pays) else {
            self.moves.truncate(first);
            return Ok(());
        };
        self.changed.extend(cx.cfg.succs(node));
        point.rename(cx, edits, node);
        self.add_moves(cx, sequencer, (edits, node), &point, busy)
    }

    fn add_moves(
        &mut self,
        cx: &Context,
        sequencer: &mut Sequencer,
        (edits, node): (&mut Edits, Node),
        Point { step, position, permutation, spares_copy, .. }: &Point,
        mut busy: UnitSet,
    ) -> Result<(), Error> {
        busy.extend(permutation.units());
        let flags_live = cx.ssa.step(*step).is(StepFlags::FLAGS_LIVE);
        sequencer.sequence(cx, &permutation.moves(cx), || Surroundings {
            busy,
            pinned: &UnitSet::EMPTY,
            flags_live,
        })?;
        if let Some(last) = sequencer.out.pop_if(|_| *spares_copy) {
            edits.in_nodes.items[*position].change = Change::Insert(last);
        }
        let edit = |&it| (node, *position, Edit { step: *step, change: Change::Insert(it) });
        self.added.extend(sequencer.out.iter().map(edit));
        Ok(())
    }

    fn apply(&mut self, cx: &Context, edits: &mut Edits) {
        let mut changed = self.changed.iter().copied().peekable();
        for edge in cx.cfg.edge_ids().filter(|it| changed.next_if_eq(it).is_none()) {
            edits
                .moves_on_edges
                .of(edge.index())
                .iter()
                .for_each(|&it| self.moves.push((edge, it)));
        }
        let moves = self.moves.iter().map(|&(edge, it)| (edge.index(), it));
        edits.moves_on_edges.group(cx.cfg.edges.len(), moves);
        edits.in_nodes.insert(self.added.iter().map(|&(node, at, it)| (node.index(), at, it)));
    }
}

/// The hottest of a node's edges that have moves, if there might be a better place for those.
#[inline]
fn candidate(cx: &Context, edits: &Edits, node: Node) -> Option<EdgeId> {
    let count = |edge: EdgeId| edits.moves_on_edges.range(edge.index()).len();
    let frequency = |&edge: &EdgeId| cx.cfg.edges[edge].frequency.to_bits();
    let edge = cx.cfg.succs(node).filter(|&it| count(it) > 0).max_by_key(frequency)?;
    let info = &cx.cfg.nodes[node];
    let is_warm = cx.cfg.edges[edge].frequency >= COLD_SHARE * info.frequency;
    (is_warm
        && (cx.cfg.is_critical(edge) || cx.cfg.succs(node).len() == 1 && count(edge) > 1)
        && cx.cfg.succs(node).len() <= 2
        && count(edge) <= MOST_MOVES
        && info.block.is_some()
        && info.rigid_exit.is_none()
        && cx.ssa.step(cx.ssa.leaving_step(node)).is(StepFlags::PLAIN)
        && cx.ssa.step(cx.ssa.leaving_step(node)).write_count == 0
        && (!cx.is_frameless(node) || cx.is_frameless(cx.cfg.edges[edge].to)))
    .then_some(edge)
}

/// What these moves cost on an edge.
fn cost_on<'a>(cx: &Context, edge: EdgeId, moves: impl Iterator<Item = &'a Move>) -> f32 {
    let (mut count, mut writes_register) = (0.0, false);
    for next in moves.filter(|it| it.from != Source::Undefined) {
        count += 1.0;
        writes_register |= next.to.register().is_some();
    }
    let jumps = writes_register && cx.cfg.is_critical(edge);
    cx.cfg.edges[edge].frequency * (count + if jumps { cx.machine.prices.jump } else { 0.0 })
}

/// The cheapest point behind which any unit would do for any operand. Of equal ones it is the
/// earliest, which keeps a comparison next to its branch. Adds the units on the way to `busy`.
fn best_point(
    cx: &Context,
    edits: &Edits,
    node: Node,
    mut permutation: Permutation,
    busy: &mut UnitSet,
) -> Option<Point> {
    let (range, mut best) = (edits.in_nodes.range(node.index()), None::<Point>);
    let mut position = range.end;
    let mut offer = |permutation: &Permutation, step, position, spares_copy| {
        let cost = permutation.cost(cx) - usize::from(spares_copy);
        if best.as_ref().is_none_or(|it| cost <= it.cost) {
            best =
                Some(Point { step, position, permutation: permutation.clone(), cost, spares_copy });
        }
    };
    let steps = cx.ssa.steps_of(node).rev().take(LOOK_BACK);
    'steps: for (step, _) in steps.take_while(|(_, step)| step.is(StepFlags::PLAIN)) {
        let earlier = &edits.in_nodes.items[range.start..position];
        let own = &earlier[earlier.partition_point(|it| it.step < step)..];
        permutation.pass_step(cx, &edits.units, step, own, busy);
        offer(&permutation, step, position, false);
        for edit in own.iter().rev() {
            if !permutation.pass_edit(edit.change, busy) {
                break 'steps;
            }
            position -= 1;
            offer(&permutation, step, position, permutation.does(edit.change));
        }
    }
    best
}

impl Point {
    /// Renames what follows it in `node`.
    fn rename(&self, cx: &Context, edits: &mut Edits, node: Node) {
        let lanes = cx.ssa.step(self.step).lanes().start..cx.ssa.lanes_in(node).end;
        edits.units[lanes].iter_mut().for_each(|unit| *unit = self.permutation.of(*unit));
        let end = edits.in_nodes.range(node.index()).end;
        for edit in &mut edits.in_nodes.items[self.position..end] {
            if let Change::Insert(Transfer::Move(it)) = &mut edit.change {
                *it = it.map(|unit| self.permutation.of(unit));
            }
        }
    }
}
