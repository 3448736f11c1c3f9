//! Writes the allocator's own instructions: moves, spills, reloads, repeats and jumps.

use smallvec::SmallVec;

use super::alternatives::name_address;
use super::output::{Holes, Output};
use crate::Error;
use crate::engine::analyse::ssa::{MAX_INGREDIENTS, Recipe, Value};
use crate::engine::analyse::{Context, variants};
use crate::engine::assign::{Move, Place, Source};
use crate::engine::edits::{SlotPlace, Transfer};
use crate::engine::machine::FormKind;
use crate::ir::{BlockId, Flags, Operand, Origin, RegOperand, Register, SlotId};
use crate::tables::{Arg, BankId, RegId, Template, Unit};

pub(super) fn jump(cx: &Context, out: &mut Output, block: BlockId) {
    out.generate(
        cx,
        cx.machine.target.jump_in(cx.machine.setup.mode),
        Holes { block, ..Holes::default() },
        Origin::Jump,
    );
}

pub(super) fn transfer(
    cx: &Context,
    out: &mut Output,
    transfer: Transfer,
    flags_live: bool,
) -> Result<(), Error> {
    let Move { to, from, bank, bytes } = match transfer {
        Transfer::Swap { units, bank, bytes } => {
            return form(cx, out, FormKind::Swap, bank, bytes, units, None);
        }
        Transfer::Move(next) => next,
    };
    match (to, from) {
        (Place::Register(to), Source::Place(Place::Register(from))) => {
            form(cx, out, FormKind::Move, bank, bytes, [to, from], None)?
        }
        (Place::Register(to), Source::Place(Place::Slot(slot))) => {
            form(cx, out, FormKind::Reload, bank, bytes, [to; 2], Some(slot))?
        }
        (Place::Slot(slot), Source::Place(Place::Register(from))) => {
            form(cx, out, FormKind::Spill, bank, bytes, [from; 2], Some(slot))?
        }
        (Place::Register(to), Source::Recipe(value)) => {
            rematerialise(cx, out, value, to, flags_live)
        }
        (Place::Register(to), Source::Derived(value, units)) => derive(cx, out, value, to, units),
        (Place::Slot(slot), Source::Recipe(value)) => store_constant(cx, out, value, slot, bytes),
        (Place::Register(to), Source::Undefined) => mark_undefined(cx, out, to, bytes),
        (Place::Slot(_), _) => unreachable!("the sequencer sends these through a register"),
    }
    Ok(())
}

/// Writes the first few of `transfers` as one, if they move neighbouring lanes and a form allows.
/// Returns how many, or 0.
pub(super) fn wide_move(
    cx: &Context,
    out: &mut Output,
    transfers: impl Iterator<Item = Transfer>,
) -> usize {
    let ends = |transfer| match transfer {
        Transfer::Move(Move {
            to: Place::Register(to),
            from: Source::Place(Place::Register(from)),
            bank,
            bytes,
        }) => Some((to, from, bank, bytes)),
        _ => None,
    };
    let mut run = SmallVec::<[(Unit, Unit, BankId, u8); 8]>::new();
    for next @ (to, from, bank, _) in transfers.map_while(ends).take(run.inline_size()) {
        let distance = |to: Unit, from: Unit| to.index().wrapping_sub(from.index());
        if run
            .iter()
            .any(|it| (distance(it.0, it.1), it.2) != (distance(to, from), bank) || it.0 == from)
        {
            break;
        }
        run.push(next);
    }
    for lanes in (2..=run.len()).rev() {
        let (run, (to, from, bank, _)) =
            (&run[..lanes], run[..lanes].iter().copied().min().unwrap_or(run[0]));
        let bytes = run.iter().map(|it| it.3).max().unwrap_or(0);
        let mut forms = cx.machine.forms.carrying(FormKind::Move, bank, lanes as u8, bytes);
        if (1..lanes).all(|lane| run.iter().any(|it| it.0 == to.plus(lane)))
            && let Some((form, dest, source)) =
                forms.find_map(|it| Some((it.form, it.reg_at(to)?, it.reg_at(from)?)))
        {
            out.generate(
                cx,
                form.code[0],
                Holes { dest, source, ..Holes::default() },
                Origin::Move,
            );
            return lanes;
        }
    }
    0
}

/// A later pass saves only the callee-saved registers that it sees written.
pub(super) fn claim_frame_scratch(cx: &Context, out: &mut Output) {
    let (setup, mark) = (&cx.machine.setup, cx.machine.target.undefined);
    let saved = setup.scratch_for(0).filter(|reg| setup.callee_saved.contains(reg));
    for (dest, mark) in saved.filter_map(|reg| Some((reg, mark?))) {
        let first = out.allocation.operands.len();
        out.generate(cx, mark, Holes { dest, ..Holes::default() }, Origin::Undefined);
        out.forbid_renaming(first);
    }
}

fn mark_undefined(cx: &Context, out: &mut Output, unit: Unit, bytes: u8) {
    let machine = cx.machine;
    if let (Some(mark), Some(dest)) =
        (machine.target.undefined, machine.forms.enclosing(unit, bytes))
    {
        out.generate(cx, mark, Holes { dest, ..Holes::default() }, Origin::Undefined);
    }
}

fn form(
    cx: &Context,
    out: &mut Output,
    kind: FormKind,
    bank: BankId,
    bytes: u8,
    units: [Unit; 2],
    slot: Option<SlotId>,
) -> Result<(), Error> {
    let place = slot.map(|it| SlotPlace::of(out.slot_places, it));
    let found = match place {
        // The access to the first lane of a slot carries the others.
        Some(SlotPlace { lane: 1.., .. }) => return Ok(()),
        Some(SlotPlace { lanes: lanes @ 2.., .. }) => cx
            .machine
            .forms
            .carrying(kind, bank, lanes, cx.machine.target.banks[bank].lane_bytes)
            .find(|it| it.reg_at(units[0]).is_some()),
        Some(_) if cx.machine.target.whole_slots => cx.machine.forms.find(
            kind,
            bank,
            cx.machine.whole_slot(bank, cx.ssa.widest[bank]),
            units,
        ),
        _ => cx.machine.forms.find(kind, bank, bytes, units),
    };
    let found = found.ok_or_else(|| cx.machine.cannot(kind.verb(), bank, bytes))?;
    let [dest, source] = units.map(|unit| found.reg_at(unit).unwrap_or_default());
    let (form, lanes) = (found.form, place.map_or(1, |it| u16::from(it.lanes)));
    if let Some(SlotPlace { slot, .. }) = place {
        let slot = &mut out.allocation.slots[slot];
        slot.bytes = slot.bytes.max(form.bytes.into());
        slot.align = slot.align.max(cx.machine.setup.slot_align(form.align).into());
    }
    let origin = match kind {
        FormKind::Move => Origin::Move,
        FormKind::Swap => Origin::Swap,
        FormKind::Spill => Origin::Spill(lanes * u16::from(form.bytes)),
        FormKind::Reload => Origin::Reload(lanes * u16::from(form.bytes)),
    };
    let holes = Holes { dest, source, slot: slot.unwrap_or_default(), ..Holes::default() };
    form.code.iter().for_each(|&template| out.generate(cx, template, holes, origin));
    Ok(())
}

pub(super) fn rematerialise(
    cx: &Context,
    out: &mut Output,
    value: Value,
    unit: Unit,
    flags_live: bool,
) {
    let recipe = cx.ssa.recipe(value);
    let constraint = &cx.machine.constraints[recipe.constraint];
    match constraint.shape.lanes {
        1 => repeat(cx, out, value, constraint.reg_at(unit), flags_live),
        _ => repeat_lane(cx, out, recipe, unit),
    }
}

/// Writes the two lanes of a wide constant as the instruction that made them, if they are to lie as
/// it can put them. Returns whether it did.
pub(super) fn paired_repeat(
    cx: &Context,
    out: &mut Output,
    first: Transfer,
    second: Transfer,
) -> bool {
    let lane = |transfer| match transfer {
        Transfer::Move(Move { to: Place::Register(to), from: Source::Recipe(value), .. }) => {
            Some((to, value))
        }
        _ => None,
    };
    let (Some(first), Some(second)) = (lane(first), lane(second)) else { return false };
    let ((unit, low), (next, high)) = (first.min(second), first.max(second));
    let (recipe, other) = (cx.ssa.recipe(low), cx.ssa.recipe(high));
    let constraint = &cx.machine.constraints[recipe.constraint];
    let is_pair = (recipe.lane, constraint.shape.lanes, next) == (0, 2, unit.plus(1))
        && other == Recipe { lane: 1, ..recipe }
        && constraint.bases.contains(unit);
    if is_pair {
        repeat(cx, out, low, constraint.reg_at(unit), true);
    }
    is_pair
}

fn repeat_lane(cx: &Context, out: &mut Output, recipe: Recipe, unit: Unit) {
    let (Some(opcode), Operand::Imm(number)) = (
        cx.opcode(recipe.inst).and_then(|it| it.lanewise),
        cx.function.operands_of(recipe.inst)[1],
    ) else {
        unreachable!("only such a tuple has a recipe");
    };
    let bytes = cx.machine.constraints[recipe.constraint].shape.bytes;
    // Numbers are signed, so the lane's bits go to the top and back.
    let (bits, lane) = (8 * u32::from(bytes), u32::from(recipe.lane));
    let number = number << (i64::BITS - bits * (lane + 1)) >> (i64::BITS - bits);
    out.assigned.clear();
    out.assigned.push(Operand::Imm(number));
    let dest = cx.machine.forms.enclosing(unit, bytes).unwrap_or_default();
    let template = Template { opcode, args: &[Arg::Dest, Arg::Operand(0)] };
    out.generate(cx, template, Holes { dest, ..Holes::default() }, Origin::Remat(recipe.inst));
}

fn repeat(cx: &Context, out: &mut Output, value: Value, dest: RegId, flags_live: bool) {
    let recipe = cx.ssa.recipe(value);
    out.assigned.clear();
    out.assigned.extend(cx.function.operands_of(recipe.inst).iter().map(
        |&operand| match operand {
            Operand::Reg(RegOperand { reg: Register::Virtual(_), .. }) => {
                Operand::physical(dest, Flags::DEF | Flags::RENAMABLE)
            }
            Operand::Reg(def) if def.is_def() => {
                Operand::Reg(RegOperand { flags: def.flags | Flags::DEAD, ..def })
            }
            other => other,
        },
    ));
    out.name_enclosing(cx, value, dest, false);
    if recipe.offset != 0 {
        name_address(cx, out, recipe.inst, recipe);
        return out.keep(cx, recipe.inst, Origin::Displaced(recipe.inst));
    }
    let origin = Origin::Remat(recipe.inst);
    match cx.opcode(recipe.inst).and_then(|opcode| opcode.flagless).filter(|_| flags_live) {
        Some(flagless) => out.generate(cx, flagless, Holes { dest, ..Holes::default() }, origin),
        None => out.keep(cx, recipe.inst, origin),
    }
}

fn store_constant(cx: &Context, out: &mut Output, value: Value, slot: SlotId, bytes: u8) {
    let inst = cx.ssa.recipe(value).inst;
    let position = variants::direct_store(cx, value, bytes).expect("the sequencer found a form");
    let folds = cx.opcode(inst).map_or(&[][..], |opcode| opcode.folds);
    out.assigned.clear();
    out.assigned.extend_from_slice(cx.function.operands_of(inst));
    let holes = Holes { slot, ..Holes::default() };
    out.generate(cx, folds[usize::from(position)].form, holes, Origin::RematToSlot(inst, position));
}

fn derive(
    cx: &Context,
    out: &mut Output,
    value: Value,
    dest: Unit,
    ingredients: [Unit; MAX_INGREDIENTS],
) {
    let step = cx.ssa.derivation(value);
    let (inst, first_port) = (step.inst(), step.ports().start);
    out.assigned.clear();
    for (position, &operand) in (0..).zip(cx.function.operands_of(inst)) {
        let assigned = cx.ssa.port_at(cx.function, inst, position).map_or(operand, |id| {
            let (port, constraint) = (&cx.ssa.ports[id], cx.constraint(&cx.ssa.ports[id]));
            if !port.is_written() {
                let reg = constraint.reg_at(ingredients[id.index() - first_port]);
                return Operand::physical(reg, Flags::RENAMABLE);
            }
            out.name_enclosing(cx, value, constraint.reg_at(dest), false);
            Operand::physical(constraint.reg_at(dest), Flags::DEF | Flags::RENAMABLE)
        });
        out.assigned.push(assigned);
    }
    out.keep(cx, inst, Origin::Remat(inst));
}
