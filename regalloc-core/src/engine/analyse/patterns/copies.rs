//! Tells the copies and undefined values that need no instruction from those that do.

use super::pattern::Kind;
use super::sample::Sample;
use crate::engine::machine::{Shape, Wanted};
use crate::ir::{Flags, Operand, RegOperand, Register};
use crate::tables::Traits;

pub(super) fn kind(sample: &mut Sample) -> Kind {
    match sample.operands {
        _ if sample.is_in_whole_wave || sample.traits.contains(Traits::WHOLE_WAVE_BEGIN) => {
            Kind::Execute
        }
        [Operand::Reg(def), Operand::Reg(source), rest @ ..]
            if sample.traits.contains(Traits::COPY)
                && rest.iter().all(|operand| reads_machine_state(sample, operand))
                && is_plain_copy(sample, def, source) =>
        {
            copy(sample, def, source)
        }
        [Operand::Reg(def @ RegOperand { reg: Register::Virtual(vreg), .. })]
            if sample.traits.contains(Traits::UNDEFINED) && def.is_def() =>
        {
            if sample.updates(*vreg, def) { Kind::Nothing } else { Kind::Undefine }
        }
        _ => Kind::Execute,
    }
}

fn reads_machine_state(sample: &Sample, operand: &Operand) -> bool {
    operand.as_reg().is_some_and(|operand| {
        matches!(operand.reg, Register::Physical(reg) if !sample.machine.is_allocatable(reg))
            && !operand.is_def()
    })
}

/// Whether it copies whole lanes, or their low ends, between allocatable places of one bank.
fn is_plain_copy(sample: &Sample, def: &RegOperand, source: &RegOperand) -> bool {
    let shape = |operand: &RegOperand| match operand.reg {
        Register::Virtual(vreg) => Some(sample.shape(vreg, operand)),
        Register::Physical(reg) => (sample.machine.is_allocatable(reg))
            .then(|| Shape::of_reg(&sample.machine.target.regs[reg])),
    };
    let (Some(to), Some(from)) = (shape(def), shape(source)) else { return false };
    let updates = matches!(def.reg, Register::Virtual(vreg) if sample.updates(vreg, def));
    (def.is_def(), source.is_def(), updates) == (true, false, false)
        && (to.bank, to.lanes, to.offset, from.offset) == (from.bank, from.lanes, 0, 0)
}

fn copy(sample: &mut Sample, def: &RegOperand, source: &RegOperand) -> Kind {
    match (def.reg, source.reg) {
        (Register::Virtual(_), _) if source.flags.contains(Flags::UNDEF) => Kind::Undefine,
        (Register::Virtual(_), Register::Virtual(_)) => Kind::Rename,
        (Register::Virtual(_), Register::Physical(from)) => Kind::Receive(from),
        (Register::Physical(to), Register::Virtual(_)) => {
            Kind::Deliver(to, sample.machine.constraint(Wanted::Exactly(to)))
        }
        (Register::Physical(_), Register::Physical(_)) => Kind::Execute,
    }
}
