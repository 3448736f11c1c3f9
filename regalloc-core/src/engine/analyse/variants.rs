//! Which of an opcode's other forms one step can take.

use super::context::Context;
use super::patterns::has_only_own_operands;
use super::ssa::{Port, PortId, Step, StepFlags, StepId, Value};
use crate::engine::techniques::Technique;
use crate::ir::{Function, InstId, Operand};
use crate::tables::{Arg, Fold, Guard, Target, Template, Variant};

pub(crate) fn satisfies(cx: &Context, inst: InstId, guard: Option<Guard>) -> bool {
    guard.is_none_or(|Guard { operand, min, max }| {
        let operand = cx.function.operands_of(inst).get(usize::from(operand));
        matches!(operand, Some(Operand::Imm(number)) if (min..=max).contains(number))
    })
}

/// Whether the uses that `fold` reads from its slot are exactly those of a port.
#[inline]
pub(crate) fn loads_port(cx: &Context, inst: InstId, fold: &Fold, id: PortId) -> bool {
    let port = &cx.ssa.ports[id];
    let reads_port = match (fold.load, fold.twin) {
        (Some(load), Some(twin)) => {
            let operands = 0..cx.function.operands_of(inst).len() as u8;
            let ours = operands.filter(|&it| cx.ssa.port_at(cx.function, inst, it) == Some(id));
            ours.eq([load.min(twin), load.max(twin)]) && cx.constraint(port).shape.offset == 0
        }
        (load, _) => load.is_some() && load == port.sole_use,
    };
    reads_port && satisfies(cx, inst, fold.when)
}

/// The fold by which a value's recipe writes `bytes` of it to a slot.
pub(crate) fn direct_store(cx: &Context, value: Value, bytes: u8) -> Option<u8> {
    let info =
        Some(&cx.ssa.values[value]).filter(|it| it.has_recipe() && cx.uses(Technique::Folding))?;
    let recipe = Some(cx.ssa.recipe(value))
        .filter(|it| it.offset == 0 && cx.machine.constraints[it.constraint].shape.lanes == 1)?;
    let slot = cx.machine.slot_for(info.bank, bytes)?;
    let suits = |fold: &Fold| {
        (fold.load, fold.store) == (None, Some(0))
            && (bytes.into()..=slot.bytes).contains(&fold.bytes.into())
            && u16::from(fold.align) <= slot.align
            && satisfies(cx, recipe.inst, fold.when)
    };
    cx.opcode(recipe.inst)?.folds.iter().position(suits).map(|form| form as u8)
}

/// The ways to do without the tie at a port, by their positions among the opcode's variants.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Untied {
    /// Another port takes over the tie. The best is one whose value dies there.
    pub commuted: Option<(u8, PortId)>,
    pub three_address: Option<u8>,
}

#[inline]
pub(crate) fn untied(cx: &Context, step: StepId, tied: PortId) -> Untied {
    let (inst, mut found) = (cx.ssa.step(step).inst(), Untied::default());
    let dies = |id: PortId| {
        let lane = &cx.ssa.lanes[cx.ssa.ports[id].reads().start];
        lane.is_last() && lane.value != cx.ssa.read(&cx.ssa.ports[tied], 0)
    };
    let variants = cx.opcode(inst).map_or(&[][..], |opcode| opcode.variants);
    for (position, variant) in (0..).zip(variants).filter(|(_, it)| satisfies(cx, inst, it.when)) {
        if let Some(operand) = variant.tie {
            let is_better =
                |&id: &PortId| found.commuted.is_none_or(|(_, old)| dies(id) && !dies(old));
            let heir = heir(cx, step, tied, operand).filter(is_better);
            found.commuted = heir.map(|id| (position, id)).or(found.commuted);
        } else if found.three_address.is_none() && can_do_without_tie(cx, step, variant) {
            found.three_address = Some(position);
        }
    }
    found
}

/// The port of the use at `operand`, if it can change places with `tied`.
fn heir(cx: &Context, step: StepId, tied: PortId, operand: u8) -> Option<PortId> {
    let step = Some(cx.ssa.step(step)).filter(|_| cx.uses(Technique::Commuting))?;
    let id = cx.ssa.port_at(cx.function, step.inst(), operand)?;
    let (heir, tied) = (&cx.ssa.ports[id], &cx.ssa.ports[tied]);
    let (theirs, ours) = (cx.constraint(heir), cx.constraint(tied));
    (heir.sole_use == Some(operand)
        && !heir.is_written()
        && tied.sole_use.is_some()
        && theirs.shape == ours.shape
        && (step.is(StepFlags::PLAIN) || ours.whole_bank && is_plain(cx, heir)))
    .then_some(id)
}

/// A variant without a tie does not set the flags, so nothing may read them.
fn can_do_without_tie(cx: &Context, id: StepId, variant: &Variant) -> bool {
    let step = cx.ssa.step(id);
    cx.uses(Technique::ThreeAddress)
        && !cx.ssa.step(id.next()).is(StepFlags::FLAGS_LIVE)
        && has_only_own_operands(cx.function, cx.machine.target, step.inst())
        && (step.is(StepFlags::PLAIN)
            || cx.ssa.ports_of(step).iter().all(|port| is_plain(cx, port)))
        && suits_any_unit(cx, &variant.form, step.inst())
}

/// Whether a port may go anywhere in its bank, and reads nothing undefined.
fn is_plain(cx: &Context, port: &Port) -> bool {
    cx.constraint(port).whole_bank && cx.ssa.values_in(port.reads()).all(Value::is_defined)
}

/// Whether the template can name the instruction's registers wherever they are put.
fn suits_any_unit(cx: &Context, form: &Template, inst: InstId) -> bool {
    let described = cx.machine.target.opcodes[form.opcode].operands;
    form.args.iter().zip(described).all(|(arg, operand)| match *arg {
        Arg::Operand(position) if cx.ssa.port_at(cx.function, inst, position).is_some() => {
            operand.class(cx.machine.setup.mode).is_some_and(|class| cx.machine.spans_bank(class))
        }
        _ => true,
    })
}

/// Whether some form of a step would read a port from a slot and take no further instruction, the
/// slot's size aside. It must not depend on liveness.
#[inline]
pub(crate) fn has_load_fold(
    target: &Target,
    function: &Function,
    step: &Step,
    port: &Port,
) -> bool {
    let opcode = step.sole_instruction().and_then(|inst| function.insts[inst].opcode);
    let suits = |fold: &Fold| (fold.load, fold.store, fold.twin) == (port.sole_use, None, None);
    port.sole_use.is_some() && opcode.is_some_and(|it| target.opcodes[it].folds.iter().any(suits))
}
