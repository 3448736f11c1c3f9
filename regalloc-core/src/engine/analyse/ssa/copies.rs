//! Copies and undefined values, which need no instruction of their own.
//!
//! Between virtual registers a copy only gives a value another name. A run of copies to or from
//! physical registers becomes one step, so that it is done as one parallel move, with reloads and
//! constants going straight to their place.
//!
//! A copy into part of a tuple does make new values, on a machine with masks. Its source is
//! mostly needed in another tuple too, and the input has put the copy where it is made least often.
//! In a scalable bank it does so only where the tuple would have one value twice.

use smallvec::SmallVec;

use super::builder::Builder;
use super::records::{Port, StepFlags, StepKind, Value, ValueFlags};
use crate::engine::analyse::patterns::{Access, Kind, Pattern, PatternFlags};
use crate::engine::machine::ConstraintId;
use crate::ir::{InstId, Span, VReg};
use crate::tables::RegId;

/// Returns whether the instruction has been dealt with.
#[inline]
pub(super) fn absorb(out: &mut Builder, id: InstId, pattern: &Pattern) -> bool {
    let operands = out.env.function.operands_of(id);
    match (pattern.kind, &pattern.accesses[..]) {
        (Kind::Rename, [source, def])
            if pattern.notes.contains(PatternFlags::GATHERS) && gather(out, id, source, def) => {}
        (Kind::Rename, [source, def]) => {
            let to = def.vreg(operands);
            match out.current[source.named(out.mentions.first_of(source.vreg(operands)))] {
                [value] => out.assign(to, def, core::iter::once(value)),
                ref values => {
                    out.assign(to, def, SmallVec::<[_; 8]>::from_slice(values).into_iter())
                }
            }
        }
        (Kind::Deliver(to, constraint), [source]) => {
            return deliver(out, id, (to, constraint), (source.vreg(operands), source));
        }
        (Kind::Receive(from), [def]) => receive(out, id, (def.vreg(operands), def), from),
        (Kind::Undefine, [.., def]) => {
            out.current[def.touched(out.mentions.first_of(def.vreg(operands)))]
                .fill(Value::UNDEFINED);
        }
        (Kind::Nothing, _) => {}
        _ => return false,
    }
    true
}

/// Adds a step with no instruction, which ties a new value to each lane of the source. Returns false,
/// having added nothing, if the copy must stay a mere renaming.
#[inline(never)]
fn gather(out: &mut Builder, id: InstId, source: &Access, def: &Access) -> bool {
    let operands = out.env.function.operands_of(id);
    let (from, to) = (source.vreg(operands), def.vreg(operands));
    let values = &out.current[source.named(out.mentions.first_of(from))];
    if !out.gathers || !out.awake.ahead_of(id) || !values.iter().all(|it| it.is_defined()) {
        return false;
    }
    let is_repeated = |it| out.current[out.mentions.all_of(to)].contains(it);
    if !out.machine.has_masks() && !values.iter().any(is_repeated) {
        return false;
    }
    if let [constant] = *values
        && out.ssa.values[constant].has_recipe()
    {
        repeat(out, id, (to, def), constant);
        return true;
    }
    out.start_step(StepKind::Execute, Span::new(id.index(), id.index()));
    let (reads, writes) =
        (out.read_values(from, source), out.new_values(to, def, ValueFlags::GATHERED));
    for (read, written) in reads.zip(writes.clone()) {
        let port = Port { bytes: source.bytes, updates: true, ..Port::new(def) };
        out.push_port(port.reading(read..read + 1).writing(written..written + 1));
    }
    out.assign_lanes(to, def, writes.start);
    true
}

/// Adds a step that makes a constant again in place of a copy of it.
fn repeat(out: &mut Builder, id: InstId, (to, def): (VReg, &Access), constant: Value) {
    out.add_to_step(StepKind::Execute, id, false);
    let (recipe, writes) = (out.ssa.recipe(constant), out.new_values(to, def, ValueFlags::RECIPE));
    out.ssa.borrowed_recipes.push((out.ssa.lanes[writes.start].value, recipe));
    out.push_port(Port::new(def).writing(writes.clone()));
    out.assign_lanes(to, def, writes.start);
    let step = out.open_step_id();
    out.close_step();
    out.ssa.steps.items[step].flags |= StepFlags::RECOMPUTED;
}

#[inline(never)]
fn receive(out: &mut Builder, id: InstId, (to, def): (VReg, &Access), from: RegId) {
    // Each further result of a run must free a register, or the run could need more than any of
    // its copies.
    let (pinned, from) =
        (out.points.pinned(out.point_before(id.index() + 1)), &out.machine.target.regs[from]);
    let is_last_read = from.units().all(|unit| !pinned.contains(unit));
    out.add_to_step(StepKind::Receive, id, is_last_read);
    let lanes = out.new_values(to, def, ValueFlags::empty());
    for (lane, source) in lanes.clone().zip(from.units()) {
        out.push_port(Port { source: Some(source), ..Port::new(def) }.writing(lane..lane + 1));
    }
    out.assign_lanes(to, def, lanes.start);
}

#[inline(never)]
fn deliver(
    out: &mut Builder,
    id: InstId,
    (to, constraint): (RegId, ConstraintId),
    (from, source): (VReg, &Access),
) -> bool {
    // A move may be wider than `to`, so the rest of its units must not be in use.
    let (pinned, to) = (out.points.pinned(out.before[id]), &out.machine.target.regs[to]);
    if to.units().any(|unit| pinned.contains(unit)) {
        return false;
    }
    let overwrites = |port: &Port| {
        let base = out.machine.constraints[port.constraint].lowest;
        base < to.unit.plus(to.lanes.into()) && to.unit < base.plus(port.lane_count())
    };
    let may_join = out.open.kind == Some(StepKind::Deliver)
        && !out.ssa.ports[out.open.first_port..].iter().any(overwrites);
    out.add_to_step(StepKind::Deliver, id, may_join);
    let reads = out.read_values(from, source);
    out.ssa.max_lanes = out.ssa.max_lanes.max(reads.len());
    out.push_port(Port { constraint, bytes: source.bytes, ..Port::new(source) }.reading(reads));
    true
}
