//! The first instance of a pattern, which is studied for all of them.

use crate::engine::machine::{Machine, Shape};
use crate::ir::{Flags, Function, InstId, Operand, RegOperand, Register, VReg, virtual_operands};
use crate::tables::{OpcodeInfo, OperandInfo, Traits};

/// What is read of a sample must be part of its [`Key`](super::Key).
pub(super) struct Sample<'a> {
    pub machine: &'a mut Machine,
    pub function: &'a Function,
    pub inst: InstId,
    pub opcode: Option<&'static OpcodeInfo>,
    pub traits: Traits,
    pub operands: &'a [Operand],
    pub is_in_whole_wave: bool,
}

impl Sample<'_> {
    pub fn described(&self, position: usize) -> Option<&'static OperandInfo> {
        self.opcode?.operands.get(position)
    }

    pub fn shape(&self, vreg: VReg, operand: &RegOperand) -> Shape {
        Shape::of_operand(self.machine.target, self.function.vregs[vreg].class, operand.sub)
    }

    pub fn whole_shape(&self, vreg: VReg) -> Shape {
        self.machine.shapes[self.function.vregs[vreg].class]
    }

    /// Whether a def writes part of a lane and keeps the rest.
    pub fn updates(&self, vreg: VReg, def: &RegOperand) -> bool {
        !def.flags.contains(Flags::UNDEF)
            && self.shape(vreg, def).bytes < self.whole_shape(vreg).bytes
    }

    /// Whether the instruction says that it defines all of `vreg`, whichever part it writes.
    pub fn defines_whole(&self, vreg: VReg) -> bool {
        self.find(vreg, |it| it.is_def() && it.is_implicit() && it.sub.is_none()).is_some()
    }

    /// The position of the first such operand that names `vreg`.
    pub fn find(&self, vreg: VReg, suits: impl Fn(&RegOperand) -> bool) -> Option<usize> {
        let found = virtual_operands(self.operands).find(|&(_, v, it)| v == vreg && suits(it));
        found.map(|(position, ..)| position)
    }

    /// The position of the def that the use at `position` is tied to.
    pub fn tie(&self, position: usize, operand: &RegOperand) -> Option<usize> {
        if let Some(def) = operand.tied_to.or_else(|| self.described(position)?.tied_to) {
            return Some(usize::from(def));
        }
        let Register::Virtual(vreg) = operand.reg else { return None };
        if operand.is_located() {
            return self.root_of(vreg, operand);
        }
        let is_its_def = |it: &RegOperand| it.is_def() && !it.is_located() && it.sub == operand.sub;
        // Text prints no ties, so an undescribed opcode is taken to have one wherever it could.
        self.find(vreg, is_its_def).filter(|&def| self.opcode.is_none() && !self.is_spoken_for(def))
    }

    /// The root that a located use with no tie belongs to. Any other place would be stale afterwards.
    fn root_of(&self, vreg: VReg, operand: &RegOperand) -> Option<usize> {
        let is_alike = |it: &RegOperand| it.is_located() && it.sub == operand.sub;
        if let Some(tied) = self.find(vreg, |it| is_alike(it) && it.tied_to.is_some()) {
            return self.operands[tied].as_reg()?.tied_to.map(usize::from);
        }
        self.find(vreg, |it| is_alike(it) && it.is_def()).filter(|&it| !self.is_spoken_for(it))
    }

    fn is_spoken_for(&self, def: usize) -> bool {
        virtual_operands(self.operands).any(|(.., it)| it.tied_to.map(usize::from) == Some(def))
    }

    /// Whether a use is marked as undefined, and has its tie to itself. If it shares that with a
    /// real use, it stands for that one's value.
    pub fn is_undefined(&self, position: usize, operand: &RegOperand) -> bool {
        let is_read_by = |tie: usize| {
            let mut uses = virtual_operands(self.operands)
                .filter(|(.., it)| !it.flags.intersects(Flags::DEF | Flags::UNDEF));
            uses.any(|(at, _, it)| it.reg == operand.reg && self.tie(at, it) == Some(tie))
        };
        operand.flags.contains(Flags::UNDEF)
            && (operand.is_def() || !self.tie(position, operand).is_some_and(is_read_by))
    }

    /// Nothing says whether an undescribed opcode needs two such uses in one register, so it gets
    /// that.
    pub fn twin(&self, position: usize, vreg: VReg, operand: &RegOperand) -> Option<u16> {
        let manner =
            |it: &RegOperand| (it.sub, it.flags & (Flags::DEF | Flags::UNDEF | Flags::LOCATED));
        let first = self.find(vreg, |other| manner(other) == manner(operand))?;
        first
            .try_into()
            .ok()
            .filter(|_| self.opcode.is_none() && first < position && !operand.is_located())
    }

    /// The position of an implicit use of the whole tuple that `part` is part of. An instruction
    /// that indexes registers names its base this way, so the part cannot be a copy.
    pub fn enclosing_use(&self, vreg: VReg, part: &RegOperand) -> Option<usize> {
        if part.is_def() || self.shape(vreg, part).lanes == self.whole_shape(vreg).lanes {
            return None;
        }
        self.find(vreg, |other| other.is_implicit() && !other.is_def() && other.sub.is_none())
    }

    /// If `operand` is an implicit def of a whole lane, the explicit def of it or of a part.
    pub fn enclosed_def(&self, vreg: VReg, operand: &RegOperand) -> Option<usize> {
        let is_whole = operand.is_def() && operand.is_implicit() && operand.sub.is_none();
        if !is_whole || self.whole_shape(vreg).lanes > 1 {
            return None;
        }
        self.find(vreg, |other| other.is_def() && !other.is_implicit())
    }
}
