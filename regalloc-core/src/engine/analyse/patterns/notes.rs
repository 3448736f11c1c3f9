//! Finds what is remarkable about a pattern.

use super::pattern::{Access, Kind, Pattern, PatternFlags};
use super::sample::Sample;
use crate::engine::techniques::Technique;
use crate::ir::{Flags, Function, InstId, Operand, RegOperand, Register};
use crate::tables::{RegId, Target, Traits};

pub(super) fn notes(sample: &Sample, pattern: &Pattern) -> PatternFlags {
    let mut notes =
        sample.operands.iter().map(|it| physical_notes(sample, it)).collect::<PatternFlags>();
    let leaves = sample.function.insts[sample.inst].is_terminator();
    notes.set(PatternFlags::LEAVES, leaves);
    notes.set(PatternFlags::CONTINUES_STEP, leaves || sample.is_in_whole_wave);
    notes.set(PatternFlags::CALLS, !leaves && notes.contains(PatternFlags::HAS_CALL_MASK));
    if let (Kind::Rename, [_, def]) = (pattern.kind, &pattern.accesses[..]) {
        let lanes = usize::from(sample.whole_shape(def.vreg(sample.operands)).lanes);
        let gathers = sample.machine.has_masks() || sample.machine.is_scalable(def.bank);
        notes.set(PatternFlags::GATHERS, def.named(0).len() < lanes && gathers);
    }
    if !matches!(pattern.kind, Kind::Execute | Kind::Deliver(..)) {
        return notes;
    }
    let is_easy = |it: &Access| {
        sample.machine.constraints[it.constraint].whole_bank && !it.early && !it.is_located
    };
    let is_demanding = !pattern.accesses.iter().all(is_easy);
    notes.set(PatternFlags::DEMANDING, is_demanding);
    if pattern.accesses.iter().any(|it| it.is_located) {
        return notes;
    }
    let is_narrow = |it: &Access| {
        sample.machine.constraints[it.constraint].shape.bytes
            < sample.machine.target.banks[it.bank].lane_bytes
    };
    // One that works on whole units is taken to be long anyway, and a lone one to be an address.
    let is_lone =
        pattern.accesses.iter().filter(|it| !(it.is_def && it.tie.is_some())).count() == 1;
    let may_be_short = is_lone || pattern.accesses.iter().any(is_narrow);
    notes.set(PatternFlags::LIKES_COMPACT, may_be_short && sample.machine.guesses_lengths);
    let extends = sample.traits & (Traits::EXTENDS | Traits::UNIQUE) == Traits::EXTENDS;
    notes.set(PatternFlags::EXTENDS, extends && sample.operands.len() == 2);

    let Some(opcode) = sample.opcode else { return notes };
    notes.set(PatternFlags::FOLDS, !opcode.folds.is_empty());
    notes.set(PatternFlags::SHORTER, opcode.shorter.is_some());
    notes.set(PatternFlags::SUM, opcode.sum.is_some());
    match opcode.address.map(|address| sample.operands[usize::from(address.base)]) {
        Some(Operand::Symbol(_)) => notes |= PatternFlags::NAMES_OBJECT,
        Some(Operand::Reg(RegOperand { reg: Register::Virtual(_), .. })) => {
            notes |= PatternFlags::ADDRESSES;
        }
        _ => {}
    }
    match (pattern.uses(), pattern.defs()) {
        _ if !is_repeatable(sample) => {}
        (_, [def]) if def.reads => {}
        ([], [def]) => notes.set(PatternFlags::CONSTANT, is_constant(sample, def)),
        ([_, ..], [def]) if !def.masked && opcode.implicit_defs.is_empty() => {
            let is_alone =
                has_only_own_operands(sample.function, sample.machine.target, sample.inst);
            notes.set(PatternFlags::DERIVES, is_alone && !is_demanding);
        }
        _ => {}
    }
    notes
}

fn physical_notes(sample: &Sample, operand: &Operand) -> PatternFlags {
    let (reg, flags) = match *operand {
        Operand::Mask(_) => {
            return PatternFlags::HAS_CALL_MASK
                | PatternFlags::WRITES_PHYSICAL
                | PatternFlags::OVERWRITES;
        }
        Operand::Reg(RegOperand { reg: Register::Physical(reg), flags, .. }) => (reg, flags),
        _ => return PatternFlags::empty(),
    };
    let (registers, reg) = (&sample.machine.registers, &sample.machine.target.regs[reg]);
    let is_allocatable = reg.units().any(|unit| registers.allocatable.contains(unit));
    let is_tracked = is_allocatable || reg.units().any(|unit| registers.flags.contains(unit));
    match flags.contains(Flags::DEF) {
        true if is_allocatable => PatternFlags::WRITES_PHYSICAL | PatternFlags::OVERWRITES,
        true if is_tracked => PatternFlags::WRITES_PHYSICAL,
        false if is_tracked && !flags.contains(Flags::UNDEF) => PatternFlags::READS_PHYSICAL,
        _ => PatternFlags::empty(),
    }
}

/// The description only permits this. What an instance depends on is read off its operands.
fn is_repeatable(sample: &Sample) -> bool {
    sample.traits.contains(Traits::REMAT)
        && !sample.traits.intersects(Traits::UNIQUE | Traits::TERMINATOR)
        && (!sample.traits.contains(Traits::LOADS) || sample.traits.contains(Traits::INVARIANT))
}

fn is_constant(sample: &Sample, def: &Access) -> bool {
    let (regs, mask) = (sample.machine.target.regs, sample.machine.target.banks[def.bank].mask);
    let is_own_mask = |reg: RegId| mask.is_some_and(|mask| regs[mask].overlaps(&regs[reg]));
    let can_spare = |reg: &RegId| {
        sample.opcode.is_some_and(|it| it.flagless.is_some() && it.implicit_defs.contains(reg))
    };
    let depends_on_nothing = |operand: &Operand| match operand {
        Operand::Reg(operand @ RegOperand { reg: Register::Physical(reg), .. }) => {
            match operand.is_def() {
                true => can_spare(reg),
                false => {
                    sample.machine.setup.is_constant(sample.machine.target, *reg)
                        || operand.is_implicit() && is_own_mask(*reg)
                }
            }
        }
        other => !matches!(other, Operand::Mask(_)),
    };
    (sample.machine.techniques.has(Technique::Constants)
        || sample.traits.contains(Traits::NEVER_STORED))
        && (sample.machine.constraints[def.constraint].whole_bank || is_made_by_lanes(sample))
        && sample.operands.iter().all(depends_on_nothing)
}

/// Whether it puts a number in a tuple, each lane of which can be made again anywhere on its own.
fn is_made_by_lanes(sample: &Sample) -> bool {
    let (machine, lanewise) = (&*sample.machine, sample.opcode.and_then(|it| it.lanewise));
    let class =
        lanewise.and_then(|it| machine.target.opcodes[it].operands[0].class(machine.setup.mode));
    let Some(Operand::Reg(def @ RegOperand { reg: Register::Virtual(vreg), .. })) =
        sample.operands.first()
    else {
        return false;
    };
    let first = class.map(|it| machine.shapes[it].bank);
    class.is_some_and(|it| machine.spans_bank(it))
        && first == Some(sample.shape(*vreg, def).bank)
        && matches!(sample.operands.get(1), Some(Operand::Imm(_)))
}

/// Whether its physical operands are all clobbers of its opcode, and no virtual one is implicit or
/// located.
pub(crate) fn has_only_own_operands(function: &Function, target: &Target, inst: InstId) -> bool {
    let opcode = function.insts[inst].opcode;
    let clobbers = opcode.map_or(&[][..], |opcode| target.opcodes[opcode].implicit_defs);
    function.operands_of(inst).iter().filter_map(Operand::as_reg).all(|operand| match operand.reg {
        Register::Physical(reg) => operand.is_def() && clobbers.contains(&reg),
        Register::Virtual(_) => !operand.flags.intersects(Flags::IMPLICIT | Flags::LOCATED),
    })
}
