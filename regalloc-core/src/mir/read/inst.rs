//! One instruction: `defs = flags OPCODE operands, trailer :: memory`.

use super::{Reader, memory};
use crate::ir::{Flags, Inst, Operand, RegOperand, Register, Span};
use crate::mir::diagnostic::{Parsed, fail};
use crate::mir::spelling::{InstText, TRAIT_PREFIX};
use crate::tables::{OpcodeId, OpcodeInfo, RegId, Traits};

/// The words that may stand before an opcode.
const INST_FLAGS: &[&str] = &[
    "nsw",
    "nuw",
    "nofpexcept",
    "exact",
    "disjoint",
    "nneg",
    "nusw",
    "inbounds",
    "samesign",
    "nnan",
    "ninf",
    "nsz",
    "arcp",
    "contract",
    "afn",
    "reassoc",
    "frame-setup",
    "frame-destroy",
    "nomerge",
    "unpredictable",
    "noconvergent",
];

/// The words that begin an item of the trailer, and whether it makes the instruction unique.
const TRAILER_KEYWORDS: [(&str, bool); 9] = [
    ("debug-location", false),
    ("debug-instr-number", false),
    ("pcsections", false),
    ("mmra", false),
    ("pre-instr-symbol", true),
    ("post-instr-symbol", true),
    ("heap-alloc-marker", true),
    ("cfi-type", true),
    ("deactivation-symbol", true),
];

pub(super) fn begins_trailer(word: &str) -> bool {
    TRAILER_KEYWORDS.iter().any(|&(keyword, _)| word == keyword)
}

impl<'a> Reader<'_, 'a> {
    pub(super) fn read_inst(&mut self) -> Parsed<'a, ()> {
        let first = self.function.operands.len();
        self.read_defs()?;
        let mut text = InstText::default();
        let mut traits = Traits::empty();
        let opcode = self.read_opcode(&mut text, &mut traits)?;
        if self.read_operands()? {
            text.trailer = self.cursor.opaque_list()?;
            let marks =
                |&(keyword, unique): &(&str, bool)| unique && text.trailer.contains(keyword);
            if TRAILER_KEYWORDS.iter().any(marks) {
                traits |= Traits::UNIQUE;
            }
        }
        if self.cursor.eat_token("::") {
            text.memory = self.cursor.opaque_list()?;
            if memory::is_invariant(text.memory, &self.immutable_objects) {
                traits |= Traits::INVARIANT;
            }
        }
        if self.cursor.peek() == b'{' {
            fail!(text.opcode, "bundles are not supported");
        }
        traits |= match opcode {
            Some(opcode) => self.described(&self.module.target.opcodes[opcode], first, &text)?,
            None => self.undescribed(first, &text)?,
        };
        let operands = Span::new(first, self.function.operands.len());
        self.push_inst(Inst { opcode, traits, operands });
        self.spelling.insts.push(text);
        Ok(())
    }

    fn push_inst(&mut self, inst: Inst) {
        self.function.insts.push(inst);
        let block = &mut self.function.blocks[self.notes.len() - 1];
        block.insts = Span::new(block.insts.range().start, self.function.insts.len());
    }

    fn read_opcode(
        &mut self,
        text: &mut InstText<'a>,
        traits: &mut Traits,
    ) -> Parsed<'a, Option<OpcodeId>> {
        let start = self.cursor;
        loop {
            if !self.cursor.peek().is_ascii_alphabetic() {
                return Err(self.cursor.expected("an opcode"));
            }
            text.opcode = self.cursor.word();
            if let Some(&opcode) = self.module.names.opcodes.get(text.opcode) {
                return Ok(Some(opcode));
            } else if let Some(stated) = self.stated_trait(text.opcode) {
                *traits |= stated;
            } else if INST_FLAGS.contains(&text.opcode) {
                text.flags = self.cursor.since(start);
            } else {
                return Ok(None);
            }
            self.cursor.skip_blanks();
        }
    }

    fn stated_trait(&self, word: &str) -> Option<Traits> {
        let name = word.strip_prefix(TRAIT_PREFIX).filter(|_| self.is_dump)?;
        Traits::from_name(&name.to_ascii_uppercase())
    }

    /// Adds the implicit operands that the text leaves out, and returns the opcode's traits.
    fn described(
        &mut self,
        opcode: &OpcodeInfo,
        first: usize,
        text: &InstText<'a>,
    ) -> Parsed<'a, Traits> {
        if let Some(reason) = opcode.refusal {
            fail!(text.opcode, "`{}` is not supported: {reason}", opcode.name);
        }
        let defs = opcode.implicit_defs.iter().map(|&reg| (reg, Flags::IMPLICIT | Flags::DEF));
        let uses = opcode.implicit_uses.iter().map(|&reg| (reg, Flags::IMPLICIT));
        for (reg, flags) in defs.chain(uses) {
            if !self.finds_implicit(first, reg, flags) {
                self.push_operand(Operand::physical(reg, flags), text.opcode);
            }
        }
        Ok(opcode.traits)
    }

    /// Whether the instruction has this implicit operand. LLVM may have narrowed it to its first
    /// lanes, as it does a lane mask for a small wave, but reads back only the whole.
    fn finds_implicit(&mut self, first: usize, reg: RegId, flags: Flags) -> bool {
        let regs = self.module.target.regs;
        let mut narrowed = None;
        for operand in &mut self.function.operands[first..] {
            if let Operand::Reg(RegOperand { reg: Register::Physical(it), flags: has, .. }) =
                operand
                && *has & (Flags::IMPLICIT | Flags::DEF) == flags
            {
                if *it == reg {
                    return true;
                } else if regs[*it].unit == regs[reg].unit && regs[*it].lanes < regs[reg].lanes {
                    narrowed.get_or_insert(it);
                }
            }
        }
        narrowed.map(|part| *part = reg).is_some()
    }

    /// Nothing can be assumed of an instruction that may act on parked threads, or wake them.
    pub(super) fn refuse_undescribed_under_masks(&self) -> Parsed<'a, ()> {
        let (target, function) = (self.module.target, &self.function);
        let insts = function.insts.iter().zip(&self.spelling.insts);
        for (inst, &InstText { opcode, .. }) in insts.filter(|(inst, _)| inst.opcode.is_none()) {
            if function.operands[inst.operands.range()]
                .iter()
                .filter_map(Operand::as_reg)
                .any(|operand| function.is_under_mask(target, operand))
            {
                fail!(
                    opcode,
                    "the description of {} lacks `{opcode}`, and what it does under the execution \
                     mask cannot be guessed",
                    target.name
                );
            }
        }
        Ok(())
    }

    /// The traits that the text shows for an opcode that the description lacks.
    fn undescribed(&mut self, first: usize, text: &InstText<'a>) -> Parsed<'a, Traits> {
        if self.is_ssa {
            fail!(
                text.opcode,
                "the description of {} lacks `{}`, and SSA form does not show which of its \
                 operands are tied",
                self.module.target.name,
                text.opcode
            );
        }
        self.spelling.undescribed.push(text.opcode);
        let block = &self.function.blocks[self.notes.len() - 1];
        let mut earlier = self.function.insts[block.insts.range()].iter();
        let previous = earlier.rfind(|inst| !inst.traits.contains(Traits::DEBUG));
        let follows_terminator = previous.is_some_and(Inst::is_terminator);
        let branches = self.block_operands.last().is_some_and(|&position| position >= first);
        let is_terminator = !self.is_dump && (follows_terminator || branches);
        Ok(if is_terminator { Traits::TERMINATOR } else { Traits::empty() })
    }
}
