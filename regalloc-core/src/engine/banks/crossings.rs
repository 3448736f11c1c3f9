//! Writes the function anew with some registers in the overflow bank.

use smallvec::SmallVec;

use super::overflow::{Overflow, Reach};
use super::rewritten::{Parent, Rewritten, Role};
use crate::ir::{Flags, InstId, Operand, RegOperand, Register, VReg, virtual_operands};
use crate::prelude::*;
use crate::tables::Traits;

/// An operand that the instruction at hand finds in a temporary of the ordinary bank.
struct Detour {
    position: usize,
    vreg: VReg,
    operand: RegOperand,
    temporary: VReg,
}

/// `is_moved` tells for each virtual register whether it goes to the overflow bank.
pub(super) fn rewrite(overflow: &Overflow, is_moved: &[bool]) -> Rewritten {
    let mut out = Rewritten::new(overflow.cx.function, |out, id| add(overflow, is_moved, out, id));
    let mut twins = FxHashMap::default();
    for (info, _) in out.function.vregs.iter_mut().zip(is_moved).filter(|(_, it)| **it) {
        let twin = twins.entry(info.class).or_insert_with_key(|&it| overflow.twin(it));
        (info.class, info.preferred) = (twin.unwrap_or(info.class), None);
    }
    out
}

fn add(overflow: &Overflow, is_moved: &[bool], out: &mut Rewritten, id: InstId) {
    let (input, mut inst) = (overflow.cx.function, overflow.cx.function.insts[id]);
    let (mut detours, mut role) = (SmallVec::<[Detour; 4]>::new(), Role::Same);
    let named = virtual_operands(input.operands_of(id));
    for (position, vreg, &operand) in named.filter(|it| is_moved[it.1]) {
        match overflow.reach(id, (position, vreg)) {
            _ if inst.traits.contains(Traits::DEBUG) => {}
            Reach::Direct => {}
            Reach::Copy(it) if is_moved[it] || overflow.bank_of(it) == overflow.crossing.to => {}
            Reach::Rebanked => role = Role::Rebanked,
            Reach::Copy(_) | Reach::Temporary => {
                let shared = detours.iter().find(|it| it.vreg == vreg).map(|it| it.temporary);
                let temporary =
                    shared.unwrap_or_else(|| out.function.add_vreg(input.vregs[vreg].class));
                detours.push(Detour { position, vreg, operand, temporary });
            }
        }
    }
    if matches!(role, Role::Rebanked) {
        inst.opcode = overflow.cx.opcode(id).and_then(|it| it.rebanked);
    }
    cross_all(overflow, out, id, &detours, false);
    let first = out.keep(input, inst, Parent { inst: id, role });
    for it in &detours {
        let reg = Register::Virtual(it.temporary);
        out.function.operands[first + it.position] = Operand::Reg(RegOperand { reg, ..it.operand });
    }
    cross_all(overflow, out, id, &detours, true);
}

/// Copies the lanes that an instruction reads, or those that it has written, each once.
fn cross_all(
    overflow: &Overflow,
    out: &mut Rewritten,
    id: InstId,
    detours: &[Detour],
    are_defs: bool,
) {
    let (target, mut done) = (overflow.cx.machine.target, SmallVec::<[(VReg, u8); 8]>::new());
    let idle = if are_defs { Flags::DEAD } else { Flags::UNDEF };
    for it in detours.iter().filter(|it| it.operand.is_def() == are_defs) {
        let first = it.operand.sub.map_or(0, |sub| target.sub_regs[sub].lane);
        for lane in first..first + overflow.shape(it.vreg, &it.operand).lanes {
            if !it.operand.flags.contains(idle) && !done.contains(&(it.vreg, lane)) {
                let is_first = done.iter().all(|&(vreg, _)| vreg != it.vreg);
                // What ends the other lanes of a register must end them in either bank.
                let ends_the_rest = is_first
                    && (!are_defs
                        || it.operand.sub.is_none()
                        || it.operand.flags.contains(Flags::UNDEF));
                cross(overflow, out, (id, it), lane, ends_the_rest);
                done.push((it.vreg, lane));
            }
        }
    }
}

fn cross(
    overflow: &Overflow,
    out: &mut Rewritten,
    (id, it): (InstId, &Detour),
    lane: u8,
    ends_the_rest: bool,
) {
    let (machine, shape) = (overflow.cx.machine, overflow.whole_shape(it.vreg));
    let sub = machine.index_of(shape, lane.into()..usize::from(lane) + 1).flatten();
    let [to, from] =
        if it.operand.is_def() { [it.vreg, it.temporary] } else { [it.temporary, it.vreg] };
    let part = |vreg, flags| RegOperand { sub, ..RegOperand::whole(vreg, flags) };
    let dest = part(to, if ends_the_rest && sub.is_some() { Flags::UNDEF } else { Flags::empty() });
    let position = overflow.cx.function.insts[id].operands.range().start + it.position;
    let code = (overflow.crossing.form.code[0], [dest, part(from, Flags::empty())]);
    out.generate(machine.target, code, (Parent { inst: id, role: Role::Crossing }, position));
}
