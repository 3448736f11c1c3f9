//! What the description says about an instruction's virtual operands: their lanes, their ties and
//! their classes.

use smallvec::SmallVec;

use super::pattern::{Access, Kind, Part, Pattern};
use super::sample::Sample;
use crate::engine::machine::{ConstraintId, Shape, Wanted};
use crate::ir::{Flags, Operand, RegOperand, Register, VReg, virtual_operands};
use crate::prelude::*;
use crate::tables::{ClassId, Role, Traits};
use crate::{Conflict, ErrorKind};

/// The classes that neighbour rules impose, each with the operand that is exempt.
type Imposed = SmallVec<[(ClassId, usize); 2]>;

pub(super) fn add_accesses(sample: &mut Sample, triggers: &[Vec<Shape>], pattern: &mut Pattern) {
    let (operands, imposed) = (sample.operands, neighbour_rules(sample, triggers));
    for is_def in [false, true] {
        pattern.use_count = pattern.accesses.len();
        for is_located in [false, true] {
            let is_next = |it: &RegOperand| (it.is_def(), it.is_located()) == (is_def, is_located);
            for found in virtual_operands(operands).filter(|(.., it)| is_next(it)) {
                add_access(sample, pattern, &imposed, found);
            }
        }
    }
    // No other form of the instruction has a place for located operands.
    if let Some(position) = pattern.accesses.iter().find(|it| it.is_located).map(Access::position) {
        pattern.accesses.iter_mut().for_each(|it| it.sole_use = None);
        if sample.is_in_whole_wave || sample.traits.contains(Traits::WHOLE_WAVE_BEGIN) {
            let cause = ErrorKind::Unsupported("a located operand in whole-wave code".to_owned());
            pattern.fault.get_or_insert(Box::new((position, cause)));
        }
    }
}

fn add_access(
    sample: &mut Sample,
    pattern: &mut Pattern,
    imposed: &Imposed,
    (position, vreg, operand): (usize, VReg, &RegOperand),
) {
    let mut access = access(sample, position, vreg, operand);
    let class = sample.function.vregs[vreg].class;
    let enclosed = sample.enclosed_def(vreg, operand);
    access.constraint = match pattern.kind {
        Kind::Nothing | Kind::Undefine => return pattern.accesses.push(access),
        Kind::Rename | Kind::Receive(_) => sample
            .machine
            .constraint(Wanted::Like(Shape::of_unit(sample.machine.target, access.bank))),
        _ if enclosed.is_some() => {
            sample.machine.constraint(Wanted::Like(sample.whole_shape(vreg)))
        }
        _ if access.is_located => {
            sample.machine.constraint(Wanted::Like(sample.shape(vreg, operand)))
        }
        _ => constraint(sample, pattern, imposed, position, class, operand),
    };
    let tie = if operand.is_def() { Some(position) } else { sample.tie(position, operand) };
    if let Some(partner) = enclosed.or_else(|| sample.enclosing_use(vreg, operand)) {
        let Access { constraint, is_def, named: [lane, _], .. } = access;
        let (lane, is_tied) = (lane.into(), tie.is_some());
        return pattern.parts.push(Part { position, partner, constraint, lane, is_def, is_tied });
    }
    if tie.is_some() {
        let is_tied_to_it = |it: &&Access| {
            let operand = sample.operands[it.position()].as_reg();
            // Of thousands of located uses, only these few are worth asking.
            let may_be = |reg: &&RegOperand| {
                !it.is_located || reg.tied_to.is_some() || it.vreg(sample.operands) == vreg
            };
            !it.is_def
                && operand.filter(may_be).is_some_and(|reg| sample.tie(it.position(), reg) == tie)
        };
        let first = pattern.accesses.iter().chain([&access]).find(is_tied_to_it);
        access.tie = first.map(|first| first.position);
    }
    if access.is_def && is_defined_already(sample, pattern, vreg, &access) {
        let cause = "two defs of one virtual register, which overlap";
        pattern.fault.get_or_insert(Box::new((position, ErrorKind::Unsupported(cause.to_owned()))));
    }
    access.sole_use = access.sole_use.filter(|_| imposed.is_empty());
    pattern.accesses.push(access);
}

fn is_defined_already(sample: &Sample, pattern: &Pattern, vreg: VReg, def: &Access) -> bool {
    let overlaps = |[start, end]: [u8; 2]| start < def.named[1] && def.named[0] < end;
    pattern.defs().iter().any(|it| it.vreg(sample.operands) == vreg && overlaps(it.named))
}

/// All but its constraint and its tie.
fn access(sample: &Sample, position: usize, vreg: VReg, operand: &RegOperand) -> Access {
    let (target, class) = (sample.machine.target, sample.function.vregs[vreg].class);
    let whole = sample.whole_shape(vreg);
    let sub = operand.sub.map(|sub| &target.sub_regs[sub]);
    let named = sub.map_or([0, whole.lanes], |sub| [sub.lane, sub.lane + sub.lanes]);
    let (is_def, is_undefined) = (operand.is_def(), sample.is_undefined(position, operand));
    let updates = is_def && sample.updates(vreg, operand) && !sample.defines_whole(vreg);
    let early = operand.flags.contains(Flags::EARLY_CLOBBER)
        || sample.described(position).is_some_and(|operand| operand.role == Role::EarlyDef);
    Access {
        position: position as u32,
        constraint: ConstraintId::default(),
        tie: None,
        tied_use: None,
        twin: sample.twin(position, vreg, operand),
        bank: whole.bank,
        masked: target.banks[whole.bank].mask.is_some(),
        named,
        touched: if is_undefined { [0, if is_def { whole.lanes } else { 0 }] } else { named },
        bytes: sub.map_or(target.classes[class].bytes, |sub| sub.offset + sub.bytes),
        is_def,
        reads: updates || !is_def && !is_undefined,
        is_undefined,
        early: is_def && early,
        is_located: operand.is_located(),
        sole_use: u8::try_from(position).ok(),
    }
}

/// Whether the class of a virtual register may be all that keeps an operand encodable. It is so for
/// an undescribed opcode, and for inline assembly, which has numbers among its free operands.
fn is_encoded(sample: &Sample) -> bool {
    sample.opcode.is_none()
        || sample.operands.iter().any(|it| matches!(it, Operand::Imm(_) | Operand::NoReg))
}

/// `triggers` has the shapes of the virtual operands that set off each rule.
fn neighbour_rules(sample: &Sample, triggers: &[Vec<Shape>]) -> Imposed {
    let (target, mut imposed) = (sample.machine.target, Imposed::new());
    for (rule, triggers) in target.neighbour_rules.iter().zip(triggers) {
        for (position, operand) in sample.operands.iter().enumerate() {
            let operand = operand.as_reg().filter(|reg| !reg.is_implicit());
            let fires = operand.is_some_and(|operand| match operand.reg {
                Register::Physical(reg) => target.classes[rule.when].regs.contains(&reg),
                Register::Virtual(vreg) => triggers.contains(&sample.shape(vreg, operand)),
            });
            imposed.extend(fires.then_some((rule.others, position)));
        }
    }
    imposed
}

fn constraint(
    sample: &mut Sample,
    pattern: &mut Pattern,
    imposed: &Imposed,
    position: usize,
    own: ClassId,
    operand: &RegOperand,
) -> ConstraintId {
    let (target, mode) = (sample.machine.target, sample.machine.setup.mode);
    let described = sample.described(position).and_then(|operand| operand.class(mode));
    let mut id =
        sample.machine.constraint(match Wanted::operand(target, described, own, operand.sub) {
            Wanted::Parts(class, sub) if !is_encoded(sample) && target.sub_regs[sub].lanes == 1 => {
                Wanted::AnyLane(class, sub)
            }
            exact => exact,
        });
    for &(class, _) in imposed.iter().filter(|&&(_, exempt)| exempt != position) {
        let bank = sample.machine.constraints[id].shape.bank;
        if target.classes[class].regs.iter().any(|&reg| target.regs[reg].bank == bank) {
            id = sample.machine.constraint(Wanted::Within(id, class));
        }
    }
    if sample.traits.contains(Traits::TAIL_CALL) && sample.machine.constraints[id].count > 0 {
        id = sample.machine.constraint(Wanted::Unsaved(id));
        if sample.machine.constraints[id].count == 0 {
            let cause =
                "a tail call, where the epilogue restores every register that it could read";
            pattern
                .fault
                .get_or_insert(Box::new((position, ErrorKind::Unsupported(cause.to_owned()))));
        }
    }
    if sample.machine.constraints[id].count == 0 {
        let name = |class: ClassId| target.classes[class].name;
        let conflict = Conflict::NoRegister {
            class: name(described.unwrap_or(own)),
            value: operand.sub.map_or(name(own), |sub| target.sub_regs[sub].name),
            mode: target.modes[mode].name,
        };
        let shape = sample.machine.constraints[id].shape;
        let mut members = target.classes[described.unwrap_or(own)].regs.iter();
        let is_past_budget = !sample.machine.setup.occupancy.is_empty()
            && members.any(|&reg| Shape::of_reg(&target.regs[reg]) == shape);
        let conflict = if is_past_budget {
            Conflict::TooFewRegisters { budget: Vec::new() }
        } else {
            conflict
        };
        pattern.fault.get_or_insert(Box::new((position, conflict.into())));
    }
    id
}
