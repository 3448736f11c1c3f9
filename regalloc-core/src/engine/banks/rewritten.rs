//! A function that has been written anew with further instructions, and the way back from it.

use crate::ir::{
    Allocation, Flags, Function, Inst, InstId, Operand, Origin, RegOperand, Slot, SlotId, Span,
};
use crate::prelude::*;
use crate::tables::{Arg, Target, Template, Traits};

pub(crate) struct Rewritten {
    pub function: Function,
    /// For each of its instructions.
    parents: Vec<Parent>,
    /// For each of its operands, the position of the input's operand that it stands for.
    operands: Vec<u32>,
    /// Those that its accesses name.
    pub(super) slots: Vec<Slot>,
}

/// An instruction of the input, and what has been made of it.
#[derive(Clone, Copy)]
pub(super) struct Parent {
    pub inst: InstId,
    pub role: Role,
}

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Same,
    Rebanked,
    /// It copies a lane of one of that instruction's operands between the banks.
    Crossing,
    /// It spills or reloads some lanes of one. To the phases it is an instruction with no opcode.
    Access {
        template: Template,
        slot: SlotId,
        is_spill: bool,
    },
}

/// A result that can be put in terms of the function that was rewritten.
pub(crate) trait Restate {
    fn restate(&mut self, rewritten: &Rewritten);
}

impl Restate for Allocation {
    fn restate(&mut self, rewritten: &Rewritten) {
        let (first_slot, parent) = (self.slots.len(), |id: InstId| rewritten.parents[id]);
        self.slots.extend_from_slice(&rewritten.slots);
        for inst in &mut self.insts {
            let role = match inst.origin {
                Origin::Kept(id) | Origin::Remat(id) => parent(id).role,
                _ => Role::Same,
            };
            inst.origin = match (role, inst.origin.map(|id| parent(id).inst)) {
                (Role::Crossing, _) => Origin::Move,
                (Role::Rebanked, Origin::Kept(id)) => Origin::Rebanked(id),
                (Role::Access { template, slot, is_spill }, _) => {
                    let operands =
                        self.operands[inst.operands.range()].iter_mut().zip(template.args);
                    for (operand, _) in operands.filter(|(_, arg)| **arg == Arg::Slot) {
                        *operand = Operand::Slot(SlotId::new(first_slot + slot.index()));
                    }
                    inst.opcode = Some(template.opcode);
                    let bytes = rewritten.slots[slot].bytes;
                    if is_spill { Origin::Spill(bytes) } else { Origin::Reload(bytes) }
                }
                (_, origin) => origin,
            };
        }
    }
}

impl Rewritten {
    /// Has `add` write each instruction of `input` in turn.
    pub(super) fn new(input: &Function, mut add: impl FnMut(&mut Self, InstId)) -> Self {
        let mut function = input.clone();
        function.insts.clear();
        function.operands.clear();
        let mut out =
            Self { function, parents: Vec::new(), operands: Vec::new(), slots: Vec::new() };
        for (position, block) in input.blocks.iter().enumerate() {
            let start = out.function.insts.len();
            block.insts.range().for_each(|it| add(&mut out, InstId::new(it)));
            out.function.blocks[position].insts = Span::new(start, out.function.insts.len());
        }
        out
    }

    #[cfg(feature = "cli")]
    pub fn role(&self, inst: InstId) -> Role {
        self.parents[inst].role
    }

    #[cfg(feature = "cli")]
    pub fn input_instruction(&self, inst: InstId) -> InstId {
        self.parents[inst].inst
    }

    #[cfg(feature = "cli")]
    pub fn input_operand(&self, position: usize) -> usize {
        self.operands[position] as usize
    }

    /// Adds an instruction of the input, as `inst`. Returns where its operands start.
    pub(super) fn keep(&mut self, input: &Function, inst: Inst, parent: Parent) -> usize {
        let operands = input.operands_of(parent.inst).iter().copied();
        self.push(inst, parent, inst.operands.range().zip(operands))
    }

    /// Adds an instance of a template, which stands for the input's operand at `position`.
    pub(super) fn generate(
        &mut self,
        target: &Target,
        (template, [dest, source]): (Template, [RegOperand; 2]),
        (parent, position): (Parent, usize),
    ) {
        let opcode = &target.opcodes[template.opcode];
        let explicit = template.args.iter().map(|arg| match *arg {
            Arg::Dest => Operand::Reg(RegOperand { flags: dest.flags | Flags::DEF, ..dest }),
            Arg::Source => Operand::Reg(source),
            Arg::Imm(number) => Operand::Imm(number),
            Arg::Reg(reg) => Operand::physical(reg, Flags::empty()),
            _ => Operand::NoReg,
        });
        let implicit =
            opcode.implicit_uses.iter().map(|&it| Operand::physical(it, Flags::IMPLICIT));
        let (opcode, traits) = match parent.role {
            Role::Access { .. } => (None, Traits::empty()),
            _ => (Some(template.opcode), opcode.traits),
        };
        let operands = explicit.chain(implicit).map(|operand| (position, operand));
        self.push(Inst { opcode, traits, operands: Span::default() }, parent, operands);
    }

    fn push(
        &mut self,
        inst: Inst,
        parent: Parent,
        operands: impl Iterator<Item = (usize, Operand)>,
    ) -> usize {
        let start = self.operands.len();
        for (position, operand) in operands {
            self.operands.push(position as u32);
            self.function.operands.push(operand);
        }
        self.function.insts.push(Inst { operands: Span::new(start, self.operands.len()), ..inst });
        self.parents.push(parent);
        start
    }
}
