//! One instruction: `defs = flags OPCODE operands, trailer :: memory`.

use super::memory;
use super::reader::Reader;
use crate::Limit;
use crate::bridge;
use crate::ir::InstId;
use crate::mir::diagnostic::{Fault, Parsed, fail};
use crate::mir::spelling::{InstText, TRAIT_PREFIX};
use crate::tables::{OpcodeId, Traits};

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
            traits |= Traits::LOADS;
            if memory::is_invariant(text.memory, &self.fixed_objects) {
                traits |= Traits::INVARIANT;
            }
        }
        if self.cursor.peek() == b'{' {
            fail!(text.opcode, "bundles are not supported");
        }
        if opcode.is_none() {
            traits |= self.undescribed(first, &text)?;
        }
        bridge::complete_inst(self.context.target, &mut self.function, opcode, first, traits)
            .map_err(|refusal| Fault::new(text.opcode, refusal))?;
        self.spelling.operands.resize(self.function.operands.len(), text.opcode);
        self.spelling.insts.push(text);
        let admitted = Limit::Instructions.admit(self.function.insts.len());
        admitted.map_err(|error| Fault::new(text.opcode, error.to_string()))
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
            if let Some(opcode) = self.context.names.opcode(self.context.target, text.opcode) {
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

    pub(super) fn refuse_undescribed_mask_writes(&self) -> Parsed<'a, ()> {
        if self.spelling.undescribed.is_empty() {
            return Ok(());
        }
        let name_of = |inst: InstId| self.spelling.insts[inst].opcode;
        bridge::refuse_undescribed_mask_writes(self.context.target, &self.function, name_of)
            .map_err(|(inst, refusal)| Fault::new(name_of(inst), refusal))
    }

    /// The traits that the text shows for an opcode that the description lacks.
    fn undescribed(&mut self, first: usize, text: &InstText<'a>) -> Parsed<'a, Traits> {
        if self.is_ssa {
            fail!(
                text.opcode,
                "the description of {} lacks `{}`, and SSA form does not show which of its \
                 operands are tied{}",
                self.context.target.name,
                text.opcode,
                self.context.advice()
            );
        }
        self.spelling.undescribed.push(text.opcode);
        let block = &self.function.blocks[self.notes.len() - 1];
        let mut earlier = self.function.insts[block.insts.range()].iter();
        let previous = earlier.rfind(|inst| !inst.traits.contains(Traits::DEBUG));
        let follows_terminator = previous.is_some_and(|it| it.traits.contains(Traits::TERMINATOR));
        let branches = self.block_operands.last().is_some_and(|&position| position >= first);
        let is_terminator = !self.is_dump && (follows_terminator || branches);
        Ok(if is_terminator { Traits::TERMINATOR } else { Traits::empty() })
    }
}
