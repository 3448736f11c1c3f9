//! Where neighbouring lanes of a tuple are read or written one by one, adds a step that names them
//! together.
//!
//! Such a step has no instruction. It has the lanes reloaded by one access ahead of their reads, and
//! stored by one access behind their writes.
//!
//! ```text
//!                                        [v1 v2]
//!     %0.sub0 = NEG %0.sub0              [v1] [v3]
//!     %0.sub1 = NEG %0.sub1      =>      [v2] [v4]
//!                                        [v3 v4 -> v5 v6]
//! ```

use core::ops::Range;

use super::builder::Builder;
use super::records::{Port, StepKind, ValueFlags};
use crate::engine::analyse::cfg::Cfg;
use crate::engine::analyse::ordinals::ordinals;
use crate::engine::analyse::patterns::{Access, Kind, Pattern, PatternFlags};
use crate::engine::analyse::scan::Scanner;
use crate::engine::machine::Wanted;
use crate::ir::{Function, InstId, Span, VReg};
use crate::prelude::*;

/// The most lanes in a run. Wider accesses spare little more, and need more room.
pub(crate) const RUN_LANES: usize = 4;
/// The most instructions from the first of a run to its last.
const LENGTH: usize = 16;

#[derive(Clone, Debug)]
pub(super) struct Run {
    /// The step goes ahead of the instruction at this position, which may be the end of its node.
    position: usize,
    /// The run's first instruction.
    start: usize,
    vreg: VReg,
    lanes: Range<usize>,
    /// One of its operands.
    access: Access,
    /// The lanes are written elsewhere too, so they may not stay the constants that they are.
    is_variable: bool,
}

/// What has been seen of the lanes from one variable on.
#[derive(Clone, Copy, Default)]
struct Progress {
    /// For reads and for writes: the first instruction, and a bit for each lane so far.
    open: [(usize, u8); 2],
    defs: u8,
}

/// In the order of their positions.
pub(super) fn find(function: &Function, scan: &Scanner, table: &[Pattern], cfg: &Cfg) -> Vec<Run> {
    let mut finder = Finder {
        progress: vec![Progress::default(); scan.mentions.variable_count()],
        runs: Vec::new(),
        ordinals: ordinals(function),
    };
    for node in &cfg.nodes {
        for inst in node.insts.range().map(InstId::new) {
            let pattern = &table[scan.patterns[inst]];
            let has_room =
                node.awake.ahead_of(inst) && !pattern.notes.contains(PatternFlags::CONTINUES_STEP);
            let counts = has_room && matches!(pattern.kind, Kind::Execute | Kind::Rename);
            for access in pattern.accesses.iter().filter(|it| it.masked && (it.reads || it.is_def))
            {
                let vreg = access.vreg(function.operands_of(inst));
                let variables = scan.mentions.all_of(vreg);
                if !counts || access.is_undefined {
                    finder.progress[variables.clone()]
                        .iter_mut()
                        .for_each(|it| it.open = Default::default());
                }
                if counts {
                    finder.note((node.insts, inst.index()), (vreg, variables), access);
                }
            }
        }
    }
    let Finder { progress, mut runs, .. } = finder;
    for run in &mut runs {
        run.is_variable = progress[scan.mentions.first_of(run.vreg) + run.lanes.start].defs > 1;
    }
    runs.sort_by_key(|it| (it.position, it.start));
    runs
}

struct Finder {
    progress: Vec<Progress>,
    runs: Vec<Run>,
    ordinals: Vec<usize>,
}

impl Finder {
    fn note(
        &mut self,
        (node, inst): (Span, usize),
        (vreg, variables): (VReg, Range<usize>),
        access: &Access,
    ) {
        let named = access.named(0);
        for first in (named.start / RUN_LANES * RUN_LANES..named.end).step_by(RUN_LANES) {
            let lanes = first..variables.len().min(first + RUN_LANES);
            let bits = |of: &Range<usize>| {
                lanes
                    .clone()
                    .filter(|it| of.contains(it))
                    .fold(0, |bits, it| bits | 1 << (it - first))
            };
            let (progress, own, all) =
                (&mut self.progress[variables.start + first], bits(&named), bits(&lanes));
            progress.defs = progress.defs.saturating_add(u8::from(access.is_def && own & 1 != 0));
            if own == all || access.is_def && progress.open[0].1 & own != own {
                progress.open[0].1 = 0;
            }
            let (start, seen) = &mut progress.open[usize::from(access.is_def)];
            if *seen == 0
                || !node.range().contains(start)
                || self.ordinals[inst] - self.ordinals[*start] > LENGTH
            {
                (*start, *seen) = (inst, 0);
            }
            *seen |= own;
            if *seen == all && core::mem::take(seen) != own {
                let position = if access.is_def { inst + 1 } else { *start };
                self.runs.push(Run {
                    position,
                    start: *start,
                    vreg,
                    lanes,
                    access: *access,
                    is_variable: false,
                });
            }
        }
    }
}

/// The runs of the node that has these instructions.
pub(super) fn within<'a>(runs: &'a [Run], insts: &Range<usize>) -> &'a [Run] {
    let up_to = |inst: usize| runs.partition_point(|it| (it.position, it.start) < (inst, inst));
    &runs[up_to(insts.start)..up_to(insts.end)]
}

/// Adds the steps that go ahead of `position`, and takes their runs off the list.
#[inline(always)]
pub(super) fn add_steps(out: &mut Builder, runs: &mut &[Run], position: usize) {
    while let Some((run, rest)) = runs.split_first().filter(|(it, _)| it.position == position) {
        add_step(out, run);
        *runs = rest;
    }
}

#[inline(never)]
fn add_step(out: &mut Builder, run: &Run) {
    let (target, class) = (out.machine.target, out.env.function.vregs[run.vreg].class);
    let (shape, first) = (out.machine.shapes[class], out.mentions.first_of(run.vreg));
    let values = &out.current[first + run.lanes.start..first + run.lanes.end];
    let is_constant = !run.is_variable && values.iter().any(|&it| out.ssa.values[it].has_recipe());
    let sub = out.machine.index_of(shape, run.lanes.clone());
    let Some(sub) = sub.filter(|_| !is_constant && values.iter().all(|it| it.is_defined())) else {
        return;
    };
    let constraint = out.machine.constraint(Wanted::operand(target, None, class, sub));
    if out.machine.constraints[constraint].count == 0 {
        return;
    }
    let access = run.access.widened(run.lanes.clone(), constraint, shape.bytes);
    out.start_step(StepKind::Execute, Span::new(run.position, run.position));
    out.open.notes |= PatternFlags::DEMANDING;
    out.ssa.max_lanes = out.ssa.max_lanes.max(run.lanes.len());
    let mut port = Port { bytes: shape.bytes, ..Port::new(&access) }
        .reading(out.read_values(run.vreg, &access));
    if access.is_def {
        let writes = out.new_values(run.vreg, &access, ValueFlags::empty());
        out.assign_lanes(run.vreg, &access, writes.start);
        port = Port { updates: true, ..port.writing(writes) };
    }
    out.push_port(port);
}
