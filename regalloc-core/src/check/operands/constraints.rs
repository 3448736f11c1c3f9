//! The rules on the registers of one instruction, whatever values they hold.

use super::pairing::Pair;
use super::site::Site;
use crate::check::error::{CheckError, CheckErrorKind::*, Checked};
use crate::check::model::machine::share_unit;
use crate::ir::{Flags, Operand, Register, SlotId, VReg};
use crate::prelude::*;
use crate::tables::{BankId, ClassId, RegId, Role, Traits};

/// `described` is whether the description has the instruction's opcode.
pub(crate) fn check(site: &Site, pairs: &[Pair], described: bool) -> Checked {
    if !pairs.iter().any(Pair::is_virtual) {
        return Ok(());
    }
    for (number, pair) in pairs.iter().enumerate() {
        let Some(reg) = pair.reg().filter(|_| !pair.input.is_located()) else { continue };
        if let Register::Virtual(vreg) = pair.input.reg {
            check_class(site, pair, vreg, reg)?;
            check_outlives_epilogue(site, pair, reg)?;
        }
        if pair.input.is_def() {
            check_def(site, pairs, number, reg, described)?;
        } else if !described {
            check_twins(site, &pairs[..number], pair)?;
        }
    }
    check_neighbours(site, pairs)
}

/// The input's physical registers suited their old positions, but need not suit new ones.
pub(crate) fn check_fixed(site: &Site, pairs: &[Pair]) -> Checked {
    let subject = site.subject;
    let fixed =
        || pairs.iter().filter(|it| !it.is_virtual()).filter_map(|it| Some((it, it.reg()?)));
    for (pair, reg) in fixed() {
        let class = pair.described.and_then(|(_, info)| info.class(subject.function.setup.mode));
        if let Some(class) = class.filter(|&class| !subject.machine.in_class(reg, class)) {
            return Err(outside_class(site, pair, class));
        }
        if let Some((def, _)) = fixed().find(|&(def, other)| is_tied(pair, def) && other != reg) {
            let (def, pair) = (show(site, def), show(site, pair));
            return Err(site.fault(Tie, format!("{def} is tied to {pair}")));
        }
    }
    Ok(())
}

#[inline]
pub(crate) fn check_allocatable(site: &Site, reg: RegId) -> Checked {
    if site.subject.is_allocatable(reg) {
        return Ok(());
    }
    let reg = site.subject.show_reg(reg);
    Err(site.fault(Reserved, format!("{reg} was chosen, but may not be allocated")))
}

/// Whether `slot` can take an access to so many lanes of so many bytes.
pub(crate) fn slot_fits(
    site: &Site,
    id: SlotId,
    bank: BankId,
    (lanes, bytes): (u8, u8),
    align: u8,
) -> Checked {
    let slot = site.subject.allocation.slots[id];
    let info = &site.subject.target.banks[bank];
    let total = u16::from(lanes) * u16::from(bytes);
    let stack_align = site.subject.function.setup.stack_align;
    let problem = if slot.bank != bank {
        format!("is not for the bank {}", info.name)
    } else if slot.bytes < total {
        format!("has {} bytes, but {total} are accessed", slot.bytes)
    } else if site.subject.target.whole_slots && slot.bytes > total {
        format!("has {} bytes and must be accessed as a whole, but {total} are", slot.bytes)
    } else if slot.align < align.into() {
        format!("is aligned to {}, but the access needs {align}", slot.align)
    } else if let Some(most) = stack_align.filter(|&most| slot.align > most.into()) {
        format!("is aligned to {}, but the stack only to {most}", slot.align)
    } else if lanes > 1 && bytes != info.lane_bytes {
        "is accessed in lanes that are not whole".to_owned()
    } else {
        return Ok(());
    };
    Err(site.fault(Slot, format!("slot {} {problem}", id.index())))
}

fn check_class(site: &Site, pair: &Pair, vreg: VReg, reg: RegId) -> Checked {
    let subject = site.subject;
    let (info, view) = (subject.reg(reg), pair.view);
    check_allocatable(site, reg)?;
    let shape = (view.lanes, view.offset, view.width);
    if !pair.widened && (info.lanes, info.offset, info.bytes) != shape {
        return Err(site.fault(Class, format!("{} has the wrong shape", show(site, pair))));
    }
    if view.masked != subject.is_masked(Register::Physical(reg)) {
        let message = format!("{} is in a bank that is not masked alike", show(site, pair));
        return Err(site.fault(Class, message));
    }
    let names = pair.input.sub.and_then(|sub| subject.target.sub_regs[sub].class);
    if let Some(class) = names.filter(|&class| !subject.machine.in_class(reg, class)) {
        return Err(outside_class(site, pair, class));
    }
    let own = subject.function.vregs[vreg].class;
    let described = pair.described.and_then(|(_, info)| info.class(subject.function.setup.mode));
    let fits = match described {
        Some(class) => subject.machine.in_class(reg, class),
        None if needs_no_alignment(site, pair) => (0..subject.shape(pair.input.reg).lanes)
            .any(|lane| subject.machine.is_lane_in_class(info.unit, lane, own)),
        None => subject.machine.is_lane_in_class(info.unit, view.lane, own),
    };
    if fits { Ok(()) } else { Err(outside_class(site, pair, described.unwrap_or(own))) }
}

fn check_outlives_epilogue(site: &Site, pair: &Pair, reg: RegId) -> Checked {
    let function = site.subject.function;
    if !site.inst.is_some_and(|id| function.insts[id].traits.contains(Traits::TAIL_CALL)) {
        return Ok(());
    }
    let is_restored = |&it: &RegId| share_unit(site.subject.reg(it), site.subject.reg(reg));
    let problem = if function.setup.callee_saved.iter().any(is_restored) {
        "the epilogue restores over"
    } else if pair.flags.contains(Flags::RENAMABLE) {
        "a later pass may choose a callee-saved register for"
    } else {
        return Ok(());
    };
    Err(site.fault(Class, format!("{problem} {} ahead of the tail call", show(site, pair))))
}

fn outside_class(site: &Site, pair: &Pair, class: ClassId) -> CheckError {
    let class = site.subject.target.classes[class].name;
    site.fault(Class, format!("{} is outside the class {class}", show(site, pair)))
}

/// The lanes of a tuple live apart, so a part of one need not lie as it would in the whole. It
/// must where the class may be what keeps it encodable: in an undescribed instruction, or beside
/// a number, as in inline assembly.
fn needs_no_alignment(site: &Site, pair: &Pair) -> bool {
    let function = site.subject.function;
    let Some(id) = site.inst else { return pair.input.sub.is_some() && pair.view.lanes == 1 };
    let inst = &function.insts[id];
    let has_number = || function.operands_of(id).iter().any(|it| matches!(it, Operand::Imm(_)));
    let is_loose = pair.view.lanes == 1 && inst.opcode.is_some() && !has_number();
    pair.input.sub.is_some()
        && (is_loose || inst.traits.intersects(Traits::COPY | Traits::UNDEFINED))
}

/// Compares one def with each of the other operands.
fn check_def(site: &Site, pairs: &[Pair], number: usize, reg: RegId, described: bool) -> Checked {
    let (def, written) = (&pairs[number], site.subject.reg(reg));
    let early = def.input.flags.contains(Flags::EARLY_CLOBBER)
        || def.described.is_some_and(|(_, info)| info.role == Role::EarlyDef);
    let may_hide_tie = !described && !pairs.iter().any(|it| is_tied(it, def));
    for (_, other) in
        pairs.iter().enumerate().filter(|&(at, it)| at != number && !it.input.is_located())
    {
        let Some(info) = other.reg().map(|reg| site.subject.reg(reg)) else {
            if other.input.is_def() && other.input.reg == def.input.reg {
                return Err(site.fault(Tie, format!("{} is also folded", show(site, def))));
            }
            continue;
        };
        if !def.is_virtual() && !other.is_virtual() {
            continue;
        }
        // Parts of one virtual register are in step if they imply the same first unit.
        let same_vreg = def.input.reg == other.input.reg;
        let in_step = written.unit.index() + usize::from(other.view.lane)
            == info.unit.index() + usize::from(def.view.lane);
        let (reads, same_part) = (!other.input.is_def(), def.input.sub == other.input.sub);
        let (kind, problem) = if reads && is_tied(other, def) {
            (Tie, (written.unit != info.unit).then_some("is tied to"))
        } else if same_vreg
            && if reads { may_hide_tie && same_part } else { share_lane(def, other) }
        {
            (Tie, (!in_step).then_some("is tied to"))
        } else if !share_unit(written, info) || (same_vreg && in_step) {
            continue;
        } else if reads {
            let matters = early && !other.flags.contains(Flags::UNDEF);
            (Overlap, matters.then_some("is written early, and overlaps"))
        } else {
            (Overlap, Some("overlaps the def of"))
        };
        if let Some(problem) = problem {
            let (def, other) = (show(site, def), show(site, other));
            return Err(site.fault(kind, format!("{def} {problem} {other}")));
        }
    }
    Ok(())
}

/// What an undescribed instruction reads twice is in one register.
fn check_twins(site: &Site, earlier: &[Pair], read: &Pair) -> Checked {
    let name = |it: &Pair| {
        (it.input.reg, it.input.sub, it.input.flags & (Flags::DEF | Flags::UNDEF | Flags::LOCATED))
    };
    match earlier.iter().find(|it| name(it) == name(read) && it.reg() != read.reg()) {
        Some(twin) => {
            Err(site.fault(Tie, format!("{} is tied to {}", show(site, read), show(site, twin))))
        }
        None => Ok(()),
    }
}

/// Only explicit operands are encoded, so only they are neighbours.
fn check_neighbours(site: &Site, pairs: &[Pair]) -> Checked {
    let (target, machine) = (site.subject.target, site.subject.machine);
    let explicit = || {
        let explicit =
            pairs.iter().filter(|pair| !pair.flags.intersects(Flags::IMPLICIT | Flags::LOCATED));
        explicit.filter_map(|pair| Some((pair, pair.reg()?)))
    };
    for rule in target.neighbour_rules {
        let others = &target.classes[rule.others];
        let touched =
            |reg: RegId| others.regs.iter().any(|&r| target.regs[r].bank == target.regs[reg].bank);
        for (cause, _) in explicit().filter(|&(_, reg)| machine.in_class(reg, rule.when)) {
            let breaks = |&(pair, reg): &(&Pair, RegId)| {
                pair.is_virtual()
                    && pair.position != cause.position
                    && !machine.in_class(reg, rule.others)
                    && touched(reg)
            };
            if let Some((pair, _)) = explicit().find(breaks) {
                let (pair, cause) = (show(site, pair), show(site, cause));
                let message = format!(
                    "{pair} is outside the class {}, which the rule {} asks for beside {cause}",
                    others.name, rule.name
                );
                return Err(site.fault(Class, message));
            }
        }
    }
    Ok(())
}

pub(super) fn show(site: &Site, pair: &Pair) -> String {
    let name = site.subject.show_operand(&Operand::Reg(pair.input));
    match pair.reg().filter(|_| pair.is_virtual()) {
        Some(reg) => format!("{name} in {}", site.subject.show_reg(reg)),
        None => name,
    }
}

fn share_lane(a: &Pair, b: &Pair) -> bool {
    a.view.lane < b.view.lane + b.view.lanes && b.view.lane < a.view.lane + a.view.lanes
}

/// Whether the input or the output's opcode ties the use `read` to `def`.
fn is_tied(read: &Pair, def: &Pair) -> bool {
    let names = |tie: Option<u8>, position| tie.is_some() && tie.map(usize::from) == position;
    names(read.input.tied_to, def.position)
        || names(read.described.and_then(|(_, info)| info.tied_to), def.described.map(|(to, _)| to))
}
