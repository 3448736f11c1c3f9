//! The short stretches for which a tuple that lives outside its bank would have to be there.

use core::ops::Range;

use super::groups::{has_room_around, instructions};
use crate::engine::analyse::cfg::Node;
use crate::engine::analyse::patterns::{Access, Kind};
use crate::engine::analyse::{Context, ordinals};
use crate::ir::{InstId, VReg};
use crate::prelude::*;

/// A tuple is cut into *pieces* of so many lanes, each with a slot of its own.
pub(super) const PIECE: usize = 4;
/// The most instructions between two accesses that one reload and one store serve.
const GAP: usize = 12;

/// Some accesses to one piece, in one node.
#[derive(Clone)]
pub(super) struct Region {
    pub vreg: VReg,
    pub lanes: Range<usize>,
    pub node: Node,
    /// The first instruction, with the position there of an operand that names the piece.
    pub first: (InstId, usize),
    /// Likewise for the last that writes it.
    pub last_def: Option<(InstId, usize)>,
    /// No code can go beside one of the accesses.
    pub is_confined: bool,
    last: InstId,
    /// A bit for each lane that is written, and for each that is read before that.
    written: u8,
    exposed: u8,
}

impl Region {
    /// Whether it reads what the slot holds, or must put some of that back.
    pub fn needs_reload(&self) -> bool {
        self.exposed != 0
            || self.last_def.is_some() && self.written.count_ones() as usize != self.lanes.len()
    }

    /// The points from ahead of its first instruction to the end of its last.
    pub fn points(&self, cx: &Context) -> (u32, u32) {
        let steps = cx.ssa.steps.range(self.node.index());
        let [first, last] = [self.first.0, self.last].map(|inst| {
            steps.start
                + cx.ssa.steps.items[steps.clone()]
                    .partition_point(|it| it.insts.range().end <= inst.index())
        });
        (2 * first as u32, 2 * steps.end.min(last + 1) as u32)
    }

    fn add(&mut self, cx: &Context, inst: InstId, access: &Access) {
        let named = self.lanes.clone().filter(|it| access.named(0).contains(it));
        let bits = named.fold(0, |bits, lane| bits | 1 << (lane % PIECE));
        self.exposed |= if access.reads { bits & !self.written } else { 0 };
        if access.is_def {
            self.written |= bits;
            self.last_def = Some((inst, access.position()));
        }
        self.is_confined |= !has_room_around(cx, self.node, inst);
        self.last = inst;
    }
}

/// Those of all tuples in masked banks.
pub(super) fn find(cx: &Context) -> Vec<Region> {
    let (mut regions, mut latest) = (Vec::<Region>::new(), FxHashMap::default());
    let ordinals = ordinals(cx.function);
    let does_something =
        |&(_, inst): &_| !matches!(cx.pattern(inst).kind, Kind::Nothing | Kind::Undefine);
    for (node, inst) in instructions(cx).filter(does_something) {
        for access in
            cx.pattern(inst).accesses.iter().filter(|it| it.masked && (it.reads || it.is_def))
        {
            let vreg = access.vreg(cx.function.operands_of(inst));
            let (named, all) = (
                access.named(0),
                usize::from(cx.machine.shapes[cx.function.vregs[vreg].class].lanes),
            );
            for start in (named.start / PIECE * PIECE..named.end).step_by(PIECE).filter(|_| all > 1)
            {
                let position = latest.entry((vreg, start)).or_insert(usize::MAX);
                let is_near =
                    |it: &Region| it.node == node && ordinals[inst] - ordinals[it.last] <= GAP;
                if !regions.get(*position).is_some_and(is_near) {
                    *position = regions.len();
                    regions.push(Region {
                        vreg,
                        lanes: start..all.min(start + PIECE),
                        node,
                        first: (inst, access.position()),
                        last_def: None,
                        is_confined: false,
                        last: inst,
                        written: 0,
                        exposed: 0,
                    });
                }
                regions[*position].add(cx, inst, access);
            }
        }
    }
    regions
}
