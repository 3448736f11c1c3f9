//! Lowers what an instruction only locates, and the values that are found in their homes.

use super::lowered::{Lowered, Site};
use crate::bare::opcodes::FIND;
use crate::bare::{Function, InstId, VReg};
use crate::ir::{Flags, Operand, RegOperand};
use crate::prelude::*;

fn operand(vreg: VReg, flags: Flags) -> Operand {
    Operand::Reg(RegOperand::whole(vreg.into(), flags | Flags::LOCATED))
}

/// The different roots of an instruction.
pub(super) fn roots(input: &Function, inst: InstId) -> Vec<VReg> {
    let mut roots = Vec::from_iter(input.roots_of(inst));
    roots.sort_unstable();
    roots.dedup();
    roots
}

/// A def for each root and then a use for each value, so that the uses end the instruction.
pub(super) fn operands<'a>(
    input: &'a Function,
    inst: InstId,
    roots: &'a [VReg],
) -> impl Iterator<Item = Operand> {
    let uses = input.located[input.located_by(inst)].iter();
    let defs = roots.iter().map(|&root| operand(root, Flags::DEF));
    defs.chain(uses.map(|it| operand(it.vreg, Flags::OR_CONSTANT)))
}

/// To the engine, a value at home is a root that reads nothing.
pub(super) fn find(out: &mut Lowered, site: Site, vreg: VReg, offset: Operand) {
    out.emit(site, FIND, [operand(vreg, Flags::DEF), operand(vreg, Flags::UNDEF), offset]);
}
