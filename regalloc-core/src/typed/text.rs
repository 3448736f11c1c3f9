//! Instructions, functions and code as text, for people.

use core::fmt::{self, Display, Formatter};

use super::fields::Owner;
use super::streams::Writer;
use super::{Code, Function, Machine, Origin, Phase, Place};
use crate::ir::{Operand, RegOperand, Register, SlotId};
use crate::tables::{OpcodeId, Target};

/// Writes `ADD64rr { d: rax, a: rax, b: rcx }`. A group's operands are spelled out.
pub fn debug<M: Machine, P: Phase>(inst: &M::Inst<P>, out: &mut Formatter) -> fmt::Result {
    let (opcode, writer) = taken_apart::<M, P>(inst);
    let (opcode, mut fields) =
        (&M::TARGET.opcodes[opcode], out.debug_struct(M::TARGET.opcodes[opcode].name));
    for (described, it) in opcode.operands.iter().zip(&writer.operands) {
        fields.field(described.name, &format_args!("{}", operand(M::TARGET, it)));
    }
    fields.finish()
}

/// Writes `ADD64rr rax, rax, rcx`.
pub fn display<M: Machine, P: Phase>(inst: &M::Inst<P>, out: &mut Formatter) -> fmt::Result {
    let (opcode, writer) = taken_apart::<M, P>(inst);
    out.write_str(M::TARGET.opcodes[opcode].name)?;
    list(out, writer.operands.iter().map(|it| operand(M::TARGET, it)))
}

fn taken_apart<M: Machine, P: Phase>(inst: &M::Inst<P>) -> (OpcodeId, Writer) {
    let mut writer = Writer::new(Owner::ANYONE);
    (M::encode(inst, &mut writer), writer)
}

fn list(out: &mut Formatter, items: impl Iterator<Item = impl Display>) -> fmt::Result {
    items
        .enumerate()
        .try_for_each(|(nth, it)| write!(out, "{} {it}", if nth > 0 { "," } else { "" }))
}

fn operand(target: &Target, operand: &Operand) -> impl Display {
    fmt::from_fn(move |out| match *operand {
        Operand::Reg(RegOperand { reg: Register::Physical(reg), .. }) => {
            out.write_str(target.regs[reg].name)
        }
        Operand::Reg(RegOperand { reg: Register::Virtual(vreg), sub, .. }) => {
            write!(out, "%{}", vreg.index())?;
            sub.map_or(Ok(()), |sub| write!(out, ".{}", target.sub_regs[sub].name))
        }
        Operand::NoReg => out.write_str("_"),
        Operand::Imm(number) => write!(out, "{number}"),
        Operand::Block(block) => write!(out, "block {}", block.index()),
        Operand::Mask(mask) => write!(out, "mask {}", mask.index()),
        Operand::Slot(slot) => write!(out, "slot {}", slot.index()),
        Operand::Symbol(symbol) => write!(out, "symbol {}", symbol.index()),
        Operand::Displaced(symbol, by) => write!(out, "symbol {} {by:+}", symbol.index()),
        Operand::Constant(inst) => write!(out, "constant {}", inst.index()),
    })
}

impl<M: Machine> Display for Place<M> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match *self {
            Self::Reg(reg) => write!(out, "{reg:?}"),
            Self::Slot(slot) => operand(M::TARGET, &Operand::Slot(slot)).fmt(out),
            Self::Constant(inst) => operand(M::TARGET, &Operand::Constant(inst)).fmt(out),
        }
    }
}

/// The function as the engine gets it, with copies in place of parameters, inputs and outputs.
impl<M: Machine> Display for Function<M> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (ir, labels) = (&self.lowered.ir, &self.lowered.labels);
        let labelled = |it: &Operand| {
            if let Operand::Block(to) = *it { Operand::Block(labels[to].id) } else { *it }
        };
        for (block, label) in ir.blocks.iter().zip(labels).skip(self.lowered.forks.into()) {
            writeln!(out, "{label:?}:")?;
            for inst in &ir.insts[block.insts.range()] {
                let Some(opcode) = inst.opcode else { continue };
                let operands = ir.operands[inst.operands.range()].iter().map(labelled);
                write!(out, "    {}", M::TARGET.opcodes[opcode].name)?;
                list(
                    out,
                    operands.map(|it| fmt::from_fn(move |out| operand(M::TARGET, &it).fmt(out))),
                )?;
                writeln!(out)?;
            }
        }
        Ok(())
    }
}

/// The frame, and then each instruction with why it is there and what it locates.
impl<M: Machine> Display for Code<M> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let frame = self.frame();
        writeln!(out, "frame of {} bytes, saving {:?}", frame.size(), frame.saved())?;
        for slot in (0..frame.slot_count()).map(SlotId::new) {
            match frame.home(slot) {
                Some(home) => writeln!(out, "    slot {} is home {home}", slot.index())?,
                None => writeln!(out, "    slot {} is at {}", slot.index(), frame.offset(slot))?,
            }
        }
        for block in self.blocks() {
            writeln!(out, "{:?}:", block.label)?;
            for placed in block.insts {
                write!(out, "    {}", placed.inst)?;
                self.comment(out, placed.origin)?;
                writeln!(out)?;
            }
            block
                .landing
                .map_or(Ok(()), |landing| writeln!(out, "    ; unwinds to {landing:?}"))?;
        }
        Ok(())
    }
}

impl<M: Machine> Code<M> {
    fn comment(&self, out: &mut Formatter, origin: Origin) -> fmt::Result {
        match origin {
            Origin::Kept(inst) if !self.located(inst).is_empty() => {
                out.write_str("  ; locates")?;
                list(out, self.located(inst).iter())
            }
            Origin::Kept(_) | Origin::Jump => Ok(()),
            Origin::Folded(_) => out.write_str("  ; folded"),
            Origin::Remat(_) => out.write_str("  ; repeated"),
            Origin::Move => out.write_str("  ; move"),
            Origin::Spill => out.write_str("  ; spill"),
            Origin::Reload => out.write_str("  ; reload"),
        }
    }
}
