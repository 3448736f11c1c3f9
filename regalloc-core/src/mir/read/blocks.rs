//! The lines of a body: labels, their `successors:` and `liveins:`, and instructions.

use super::cursor::Cursor;
use super::notes::{BlockNotes, List, Listed};
use super::reader::Reader;
use crate::ir::{BlockId, Operand};
use crate::mir::diagnostic::{Parsed, fail};
use crate::mir::spelling::BlockText;
use crate::tables::RegId;

impl<'a> Reader<'_, 'a> {
    pub(super) fn read_blocks(&mut self) -> Parsed<'a, ()> {
        while self.cursor.next_line() {
            if self.cursor.looking_at("bb.") {
                self.read_label()?;
            } else if self.notes.is_empty() {
                break;
            } else if !self.read_block_list()? {
                self.read_inst()?;
            }
            self.cursor.skip_blanks();
            if !self.cursor.at_line_end() {
                return Err(self.cursor.expected("the end of the line"));
            }
        }
        if self.notes.is_empty() {
            return Err(self.cursor.expected("a block's label, such as `bb.0:`"));
        }
        Ok(())
    }

    fn read_label(&mut self) -> Parsed<'a, ()> {
        let start = self.cursor;
        self.cursor.eat("bb.");
        let label: u32 = self.cursor.number()?;
        let place = self.cursor.since(start);
        let suffix = self.cursor.opaque()?;
        self.cursor.expect(":")?;

        let attributes = suffix.split_once('(').map_or("", |(_, attributes)| attributes);
        let pad = attributes
            .split([',', ')', ' '])
            .find(|&word| word == "landing-pad" || word == "ehfunclet-entry");
        if let Some(pad) = pad.filter(|_| !self.context.options.replay) {
            fail!(
                pad,
                "landing pads are not supported: MIR text loses the exception table, so the \
                 program could not catch. Use the compiler plug-in, compile without exceptions, \
                 or use `alloc --replay` to allocate it for study only"
            );
        }
        let block = self.function.add_block();
        self.spelling.blocks.push(BlockText {
            label: label.into(),
            suffix: readable(suffix),
            place,
        });
        self.notes.push(BlockNotes::default());
        self.pads.extend(pad.map(|_| block));
        if self.labels.insert(label, block).is_some() {
            fail!(place, "`{place}` is defined twice");
        }
        self.spelling.free_label = self.spelling.free_label.max(u64::from(label) + 1);
        Ok(())
    }

    /// Reads one of the lists that may follow a label, if one comes next.
    fn read_block_list(&mut self) -> Parsed<'a, bool> {
        let block = BlockId::new(self.notes.len() - 1);
        let start = self.cursor;
        if self.cursor.eat("successors:") {
            let listed = self.list(Self::listed_block)?;
            self.notes[block].successors.get_or_insert_default().extend(listed);
        } else if self.cursor.eat("liveins:") {
            let regs = self.list(Self::live_in)?;
            self.function.blocks[block].live_ins.extend(regs);
        } else if self.is_dump && self.cursor.eat("unsplittable:") {
            self.notes[block].unsplittable = self.list(Self::listed_block)?.into_vec();
        } else if self.is_dump && self.cursor.eat("cleared:") {
            self.function.blocks[block].is_cleared = true;
        } else {
            return Ok(false);
        }
        if !self.function.blocks[block].insts.is_empty() {
            fail!(self.cursor.since(start), "this must come before the block's instructions");
        }
        Ok(true)
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Parsed<'a, T>) -> Parsed<'a, List<T>> {
        let mut items = List::new();
        self.cursor.skip_blanks();
        while !self.cursor.at_line_end() && (items.is_empty() || self.cursor.eat_token(",")) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn listed_block(&mut self) -> Parsed<'a, Listed<'a>> {
        let start = self.cursor;
        let label = block_reference(&mut self.cursor)?;
        let mut listed = Listed { text: self.cursor.since(start), label, weight: None };
        if self.cursor.eat_token("(") {
            let text = self.cursor.word();
            let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |hex| (hex, 16));
            let Ok(weight) = u32::from_str_radix(digits, radix) else {
                fail!(text, "expected a probability, such as `0x40000000`");
            };
            listed.weight = Some(weight);
            self.cursor.expect(")")?;
        }
        Ok(listed)
    }

    fn live_in(&mut self) -> Parsed<'a, RegId> {
        if self.cursor.peek() != b'$' {
            return Err(self.cursor.expected("a physical register"));
        }
        let reg = self.context.physical(self.cursor.register_name())?;
        // A lane mask may follow. Taking the whole register to be live is safe.
        if self.cursor.eat_token(":") {
            self.cursor.word();
        }
        Ok(reg)
    }

    /// The block with this label number, which is mentioned at `text`.
    pub(super) fn labelled(&self, label: u32, text: &'a str) -> Parsed<'a, BlockId> {
        match self.labels.get(&label) {
            Some(&block) => Ok(block),
            None => fail!(text, "`{}` has no block `bb.{label}`", self.function.name),
        }
    }

    /// Turns the label numbers in operands into blocks.
    pub(super) fn resolve_labels(&mut self) -> Parsed<'a, ()> {
        for &position in &self.block_operands {
            if let Operand::Block(label) = self.function.operands[position] {
                let block =
                    self.labelled(label.index() as u32, self.spelling.operands[position])?;
                self.function.operands[position] = Operand::Block(block);
            }
        }
        Ok(())
    }
}

/// Takes `%bb.N` or `%bb.N.name`, and returns the number.
pub(super) fn block_reference<'a>(cursor: &mut Cursor<'a>) -> Parsed<'a, u32> {
    if !cursor.eat("%bb.") {
        return Err(cursor.expected("a block, such as `%bb.1`"));
    }
    let label = cursor.number()?;
    if cursor.peek() == b'.' {
        cursor.word();
    }
    Ok(label)
}

/// What follows a label's number. llc prints a block's name as it is, and cannot read every one back.
fn readable(suffix: &str) -> &str {
    let (name, attributes) = suffix.split_at(suffix.find(" (").unwrap_or(suffix.len()));
    let is_plain =
        name.trim_end().bytes().all(|it| it.is_ascii_alphanumeric() || b"_-.$".contains(&it));
    if is_plain { suffix } else { attributes }
}
