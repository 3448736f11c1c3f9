//! Which bytes of its lane a def leaves zero.

use super::pairing::{Pair, Pairing, Place};
use crate::check::model::bytes::{Bytes, byte_range};
use crate::check::model::subject::Subject;
use crate::check::model::view::View;
use crate::ir::{InstId, Operand, Origin, RegOperand};
use crate::tables::{OpcodeId, Traits};

impl<'a> Subject<'a> {
    /// The zeros of a def as the output has it.
    pub fn zeros(&self, pairing: &Pairing, def: &Pair) -> Bytes {
        let Some(position) = def.position else { return 0 };
        let Place::Reg(reg) = def.place else {
            return self.zeros_in_input(pairing.id, position, def.view);
        };
        let (reg, mode) = (self.reg(reg), self.function.setup.mode);
        let clears = reg.clears
            && def.described.is_some_and(|(_, info)| info.class(mode).is_some())
            && self.always_writes(pairing.inst.opcode)
            && self.always_writes(self.function.insts[pairing.id].opcode);
        let extended = matches!(pairing.inst.origin, Origin::Extended(_)) && def.widened;
        let own = if clears || extended { above(def.view.width, def.view) } else { 0 };
        own | self.extension_zeros(pairing.id, position, def.view)
    }

    /// The zeros of a virtual def that is given no register.
    pub fn zeros_in_input(&self, id: InstId, position: usize, view: View) -> Bytes {
        let opcode = self.function.insts[id].opcode;
        let info = self.opcode(opcode).and_then(|opcode| opcode.operands.get(position));
        let class = info.and_then(|info| info.class(self.function.setup.mode));
        let clears = class.is_some_and(|class| self.machine.clears(class, view.width))
            && self.always_writes(opcode);
        let own = if clears { above(view.width, view) } else { 0 };
        own | self.extension_zeros(id, position, view)
    }

    /// The result, the source and the other operands of an extension that leaves its source's
    /// bytes where they are, and so is a copy as far as they go.
    pub fn extension(&self, id: InstId) -> Option<(&'a RegOperand, &'a RegOperand, &'a [Operand])> {
        let is_low = |operand| matches!(self.view(operand), View { lanes: 1, offset: 0, .. });
        match self.function.operands_of(id) {
            [Operand::Reg(dest), Operand::Reg(source), rest @ ..]
                if self.extends(id) && is_low(dest) && is_low(source) =>
            {
                Some((dest, source, rest))
            }
            _ => None,
        }
    }

    fn extension_zeros(&self, id: InstId, position: usize, view: View) -> Bytes {
        if position != 0 || !self.extends(id) {
            return 0;
        }
        let source = self.function.operands_of(id).get(1).and_then(Operand::as_reg);
        source.map_or(0, |source| above(self.view(source).width, view))
    }

    fn extends(&self, id: InstId) -> bool {
        self.function.insts[id].traits.contains(Traits::EXTENDS)
    }

    fn always_writes(&self, opcode: Option<OpcodeId>) -> bool {
        self.opcode(opcode).is_some_and(|opcode| !opcode.traits.contains(Traits::MAY_NOT_WRITE))
    }
}

/// What a def replaces beyond the first `bytes` of its lane. An update of a part has none of that.
fn above(bytes: u8, def: View) -> Bytes {
    if (def.lanes, def.offset) == (1, 0) { def.written & !byte_range(0, bytes) } else { 0 }
}
