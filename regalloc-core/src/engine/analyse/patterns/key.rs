//! Sums up an instruction in a few words, which are equal for those that share a pattern.
//!
//! The instruction has not been validated yet. Whatever refers to nothing gets a word that no valid
//! operand has, so that the look-up fails and the full check runs.

use crate::ir::{BlockId, Flags, Function, Inst, Operand, RegOperand, Register, virtual_operands};
use crate::prelude::*;

/// What an operand is, in the top bits of its word.
#[derive(Clone, Copy)]
enum Tag {
    Constant,
    Virtual,
    Physical,
    Block,
    Symbol,
    Mask,
    Invalid,
}

const IN_WHOLE_WAVE: u64 = 1 << 63;
/// Odd, with well mixed bits.
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Key<'a> {
    pub(super) words: &'a [u64],
    pub(super) hash: u64,
}

impl<'a> Key<'a> {
    /// `masks` has the machine's number for each of the function's call masks.
    #[inline(always)]
    pub fn new(
        buffer: &'a mut Vec<u64>,
        (function, masks): (&Function, &[u32]),
        (inst, operands): (&Inst, &[Operand]),
        is_in_whole_wave: bool,
        may_lead_to: impl Fn(BlockId) -> bool,
    ) -> Self {
        if buffer.len() <= operands.len() {
            core::hint::cold_path();
            buffer.resize(1 + operands.len(), 0);
        }
        let mut hash = u64::from(inst.traits.bits())
            | inst.opcode.map_or(0, |opcode| opcode.index() as u64 + 1) << 32
            | if is_in_whole_wave { IN_WHOLE_WAVE } else { 0 };
        buffer[0] = hash;
        let (mut virtual_flags, mut repeated_flags) = (Flags::empty(), Flags::empty());
        for (word, operand) in buffer[1..].iter_mut().zip(operands) {
            *word = match operand {
                Operand::Reg(reg) => match reg.reg {
                    Register::Virtual(vreg) => {
                        repeated_flags |= virtual_flags & reg.flags;
                        virtual_flags |= reg.flags;
                        function.vregs.get(vreg.index()).map_or(tagged(Tag::Invalid, 0), |it| {
                            tagged(Tag::Virtual, it.class.index()) | manner(reg)
                        })
                    }
                    Register::Physical(id) => tagged(Tag::Physical, id.index()) | manner(reg),
                },
                Operand::Imm(_) => tagged(Tag::Constant, 0),
                Operand::NoReg => tagged(Tag::Constant, 1),
                other => reference(function, masks, other, &may_lead_to),
            };
            hash = hash.wrapping_mul(MULTIPLIER).wrapping_add(*word);
        }
        let mut len = 1 + operands.len();
        if inst.opcode.is_none()
            || virtual_flags.intersects(Flags::IMPLICIT | Flags::LOCATED)
            || repeated_flags.contains(Flags::DEF)
        {
            len = add_repetitions(buffer, operands);
        }
        let hash = (hash ^ hash >> 32).wrapping_mul(MULTIPLIER).rotate_left(26);
        Self { words: &buffer[..len], hash }
    }

    pub(super) fn is_in_whole_wave(self) -> bool {
        self.words[0] & IN_WHOLE_WAVE != 0
    }
}

/// It matters which operands name the same register if the opcode is undescribed, if one of them is
/// implicit or located, or if several are defs. Returns the key's length.
#[cold]
fn add_repetitions(words: &mut Vec<u64>, operands: &[Operand]) -> usize {
    words.truncate(1 + operands.len());
    for (_, vreg, _) in virtual_operands(operands) {
        let first = virtual_operands(operands).take_while(|&(_, it, _)| it != vreg).count();
        // No operand has such a word, so this cannot pass for a longer instruction.
        words.push(tagged(Tag::Invalid, first + 1));
    }
    words.len()
}

#[inline]
fn tagged(tag: Tag, number: usize) -> u64 {
    (tag as u64) << 61 | number as u64
}

/// All about a register operand but the register, clear of a 16-bit number and of the tag.
#[inline]
fn manner(operand: &RegOperand) -> u64 {
    let flags = operand.flags - Flags::DEAD - Flags::RENAMABLE;
    let sub = operand.sub.map_or(0, |sub| sub.index() as u64 + 1);
    let word = u64::from(flags.bits()) << 16 | sub << 24;
    let Some(def) = operand.tied_to else { return word };
    core::hint::cold_path();
    word | (u64::from(def) + 1) << 48
}

// Out of line, so that the loop over the operands fits in registers.
#[cold]
#[inline(never)]
fn reference(
    function: &Function,
    masks: &[u32],
    operand: &Operand,
    may_lead_to: impl Fn(BlockId) -> bool,
) -> u64 {
    match *operand {
        Operand::Block(to) if to.index() < function.blocks.len() && may_lead_to(to) => {
            tagged(Tag::Block, 0)
        }
        Operand::Symbol(symbol) if function.has_symbol(symbol) => tagged(Tag::Symbol, 0),
        Operand::Mask(mask) if mask.index() < masks.len() => {
            tagged(Tag::Mask, masks[mask] as usize)
        }
        _ => tagged(Tag::Invalid, 0),
    }
}
