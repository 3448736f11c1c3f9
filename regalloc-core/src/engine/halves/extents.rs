//! For some virtual registers, a stretch of the instructions outside which each is never live.
//!
//! The instruction with ordinal `i` reads at point `2i` and writes at `2i + 1`.

use core::ops::Range;

use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Node;
use crate::engine::analyse::patterns::PatternFlags;
use crate::ir::{Flags, InstId, VReg, virtual_operands};
use crate::prelude::*;
use crate::tables::Traits;

/// Each register may be followed through every node. No kernel comes near this.
const MAX_AREA: usize = 1 << 26;

#[derive(Clone)]
pub(super) struct Extent {
    pub vreg: VReg,
    pub points: Range<usize>,
    /// The nodes that write it, and those that read it before they do.
    defining: Vec<Node>,
    exposed: Vec<Node>,
    /// Some instruction names it in a way that only suits a whole register.
    is_tied_up: bool,
}

/// Those of the `wanted` registers that could be parts of others, in the order in which they start.
pub(super) fn find(cx: &Context, ordinals: &[usize], wanted: &[VReg]) -> Vec<Extent> {
    if wanted.len() * cx.cfg.nodes.len() > MAX_AREA {
        return Vec::new();
    }
    let mut positions = vec![usize::MAX; cx.function.vregs.len()];
    wanted.iter().enumerate().for_each(|(position, &vreg)| positions[vreg] = position);
    let mut extents = Vec::from_iter(wanted.iter().map(|&vreg| Extent::new(vreg)));
    for (node, info) in cx.cfg.node_ids().zip(&cx.cfg.nodes) {
        for inst in info.insts.range().map(InstId::new) {
            note_operands(cx, (node, inst, ordinals[inst]), |vreg| positions[vreg], &mut extents);
        }
    }
    extents.retain(|it| !it.is_tied_up && !it.points.is_empty());
    let mut live_into = vec![None; cx.cfg.nodes.len()];
    extents.iter_mut().for_each(|it| it.follow_back(cx, ordinals, &mut live_into));
    extents.sort_by_key(|it| it.points.start);
    extents
}

fn note_operands(
    cx: &Context,
    (node, inst, ordinal): (Node, InstId, usize),
    position_of: impl Fn(VReg) -> usize,
    extents: &mut [Extent],
) {
    let (info, operands) = (&cx.function.insts[inst], cx.function.operands_of(inst));
    let named = || virtual_operands(operands).filter(|it| position_of(it.1) != usize::MAX);
    if info.traits.contains(Traits::DEBUG) || named().next().is_none() {
        return;
    }
    let pattern = cx.pattern(inst);
    let is_unusual = pattern.notes.contains(PatternFlags::CONTINUES_STEP)
        || pattern.defs().iter().any(|it| it.early)
        || named().filter(|it| it.2.is_def()).count() > 1;
    for is_def in [false, true] {
        for (_, vreg, operand) in named().filter(|it| it.2.is_def() == is_def) {
            let extent = &mut extents[position_of(vreg)];
            extent.is_tied_up |= is_unusual || operand.is_implicit() || operand.sub.is_some();
            extent.cover(2 * ordinal + usize::from(is_def));
            if is_def {
                extent.defining.push(node);
            } else if extent.defining.last() != Some(&node) && !operand.flags.contains(Flags::UNDEF)
            {
                extent.exposed.push(node);
            }
        }
    }
}

impl Extent {
    fn new(vreg: VReg) -> Self {
        Self { vreg, points: 0..0, defining: Vec::new(), exposed: Vec::new(), is_tied_up: false }
    }

    fn cover(&mut self, point: usize) {
        let Range { start, end } =
            if self.points.is_empty() { point..point } else { self.points.clone() };
        self.points = start.min(point)..end.max(point + 1);
    }

    /// Covers the ends of the nodes that it is live at. `live_into` has a mark for each node.
    fn follow_back(&mut self, cx: &Context, ordinals: &[usize], live_into: &mut [Option<VReg>]) {
        let points = |node: Node| {
            let insts = cx.cfg.nodes[node].insts.range();
            ordinals[insts.start]..ordinals[insts.end]
        };
        while let Some(node) = self.exposed.pop() {
            if live_into[node].replace(self.vreg) == Some(self.vreg) {
                continue;
            }
            points(node).next().into_iter().for_each(|first| self.cover(2 * first));
            for &(source, _) in cx.cfg.sources(node) {
                points(source).next_back().into_iter().for_each(|last| self.cover(2 * last + 1));
                if self.defining.binary_search(&source).is_err() {
                    self.exposed.push(source);
                }
            }
        }
    }
}
