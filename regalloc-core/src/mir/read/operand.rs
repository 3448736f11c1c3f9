//! Operands. Registers, numbers, blocks and masks are understood; the rest are kept as symbols.

use super::blocks::block_reference;
use super::cursor::Cursor;
use super::inst::begins_trailer;
use super::reader::Reader;
use crate::ir::{BlockId, Flags, Operand, RegOperand, Register};
use crate::mir::diagnostic::{Parsed, fail};
use crate::mir::spelling::REGISTER_FLAGS;
use crate::mir::symbols::{stack_object, takes_offset};

/// What begins with `%` and yet is no register.
const OBJECT_PREFIXES: [&str; 7] =
    ["%stack.", "%fixed-stack.", "%const.", "%jump-table.", "%subreg.", "%ir.", "%ir-block."];

impl<'a> Reader<'_, 'a> {
    #[inline]
    pub(super) fn push_operand(&mut self, operand: Operand, text: &'a str) {
        self.function.operands.push(operand);
        self.spelling.operands.push(text);
    }

    /// Reads the registers before `=`, if the instruction has any.
    pub(super) fn read_defs(&mut self) -> Parsed<'a, ()> {
        let mut flags = register_flags(&mut self.cursor);
        if flags.is_none() && !matches!(self.cursor.peek(), b'%' | b'$') {
            return Ok(());
        }
        loop {
            self.read_register(flags.unwrap_or_default() | Flags::DEF)?;
            if !self.cursor.eat_token(",") {
                return self.cursor.expect("=");
            }
            flags = register_flags(&mut self.cursor);
        }
    }

    /// Reads the operands after the opcode, and says if a trailer comes next.
    pub(super) fn read_operands(&mut self) -> Parsed<'a, bool> {
        self.cursor.skip_blanks();
        if matches!(self.cursor.peek(), b'\n' | b':' | b'{') {
            return Ok(false);
        }
        loop {
            match self.cursor.peek() {
                b'$' | b'_' => self.read_register(Flags::empty())?,
                b'%' => self.read_percent()?,
                b'0'..=b'9' | b'-' => self.read_number()?,
                _ => match register_flags(&mut self.cursor) {
                    Some(flags) => self.read_register(flags)?,
                    None if begins_trailer({ self.cursor }.word()) => return Ok(true),
                    None => self.read_mask_or_symbol()?,
                },
            }
            if !self.cursor.eat_token(",") {
                return Ok(false);
            }
        }
    }

    fn read_percent(&mut self) -> Parsed<'a, ()> {
        let start = self.cursor;
        if start.peek_at(1).is_ascii_digit() {
            self.read_register(Flags::empty())
        } else if start.looking_at("%bb.") {
            let label = block_reference(&mut self.cursor)?;
            self.block_operands.push(self.function.operands.len());
            self.push_operand(
                Operand::Block(BlockId::new(label as usize)),
                self.cursor.since(start),
            );
            Ok(())
        } else if OBJECT_PREFIXES.iter().any(|prefix| start.looking_at(prefix)) {
            self.read_symbol()
        } else {
            self.read_register(Flags::empty())
        }
    }

    fn read_number(&mut self) -> Parsed<'a, ()> {
        let start = self.cursor;
        let sign = if self.cursor.eat("-") { -1 } else { 1 };
        let value = self.cursor.decimal().map(|magnitude| sign * i128::from(magnitude));
        match value.map(i64::try_from) {
            Some(Ok(value)) if !self.cursor.peek().is_ascii_alphabetic() => {
                self.push_operand(Operand::Imm(value), self.cursor.since(start));
                Ok(())
            }
            _ => fail!({ start }.word(), "expected a decimal number that fits in 64 bits"),
        }
    }

    fn read_mask_or_symbol(&mut self) -> Parsed<'a, ()> {
        let start = self.cursor;
        let word = self.cursor.word();
        let mask = if let Some(preserved) = self.context.names.masks.get(word) {
            self.function.add_mask(word, preserved)
        } else if word == "CustomRegMask" {
            self.cursor = start;
            let text = self.cursor.opaque()?;
            // LLVM lists every part of a register, even those that no instruction can name. To
            // leave one out is safe: it counts as clobbered.
            let names = text.split(['(', ',', ')', ' ']).filter_map(|name| name.strip_prefix('$'));
            let listed = names.filter_map(|name| self.context.names.regs.get(name).copied());
            // A dump lists what survives, and not the parts of that.
            let regs = match self.is_dump {
                true => listed.collect(),
                false => crate::bridge::preserved_by(self.context.target, listed),
            };
            self.function.add_mask(text, &regs)
        } else {
            self.cursor = start;
            if !word.is_empty() && { start }.opaque()? == word {
                fail!(word, "{} has no call mask `{word}`", self.context.target.name);
            }
            return self.read_symbol();
        };
        self.push_operand(Operand::Mask(mask), self.cursor.since(start));
        Ok(())
    }

    fn read_symbol(&mut self) -> Parsed<'a, ()> {
        let text = self.cursor.opaque()?;
        if text.is_empty() {
            return Err(self.cursor.expected("an operand"));
        }
        if let Some(register) = stray_register(text) {
            fail!(register, "unexpected register; is a comma missing, or a flag misspelt?");
        }
        let symbol = *self.symbols.entry(text).or_insert_with(|| {
            let varies = stack_object(text).is_some_and(|id| self.variable_objects.contains(&id));
            if takes_offset(text) && !varies && !self.opaque_symbols.iter().any(|it| it == text) {
                self.function.add_address(text)
            } else {
                self.function.add_symbol(text)
            }
        });
        self.push_operand(Operand::Symbol(symbol), text);
        Ok(())
    }

    /// Reads `$name` or `%name.sub:class`, and the tie after it.
    #[inline]
    fn read_register(&mut self, flags: Flags) -> Parsed<'a, ()> {
        let start = self.cursor;
        if !matches!(start.peek(), b'%' | b'$' | b'_') {
            return Err(start.expected("a register"));
        }
        let name = self.cursor.register_name();
        let mut operand = match name.as_bytes() {
            b"$noreg" | b"_" => return self.push_no_register(name, flags),
            b"%" => return Err(start.expected("a register")),
            [b'%', ..] => self.virtual_register(name, flags)?,
            _ => RegOperand::new(Register::Physical(self.context.physical(name)?), flags),
        };
        let text = self.cursor.since(start);
        if !matches!(self.cursor.peek(), b',' | b'\n') && !self.cursor.looking_at(" =") {
            self.skip_type()?;
            operand.tied_to = self.read_tie()?;
        }
        self.push_operand(Operand::Reg(operand), text);
        Ok(())
    }

    #[inline(never)]
    fn read_tie(&mut self) -> Parsed<'a, Option<u8>> {
        if !self.cursor.eat_token("(") {
            return Ok(None);
        }
        self.cursor.expect("tied-def")?;
        let def = self.cursor.number()?;
        self.cursor.expect(")").map(|()| Some(def))
    }

    /// A type such as `(s32)`, `(p4)` or `(<2 x s16>)` says nothing that the class does not.
    #[inline]
    fn skip_type(&mut self) -> Parsed<'a, ()> {
        if self.cursor.peek() == b'(' && matches!(self.cursor.peek_at(1), b's' | b'p' | b'<') {
            self.cursor.eat("(");
            while ["<", ">", " "].iter().any(|mark| self.cursor.eat(mark))
                || !self.cursor.word().is_empty()
            {}
            self.cursor.expect(")")?;
        }
        Ok(())
    }

    fn push_no_register(&mut self, text: &'a str, flags: Flags) -> Parsed<'a, ()> {
        if flags.contains(Flags::IMPLICIT) {
            return Ok(());
        } else if flags.contains(Flags::DEF) {
            fail!(text, "a def of `{text}` is not supported");
        }
        self.push_operand(Operand::NoReg, text);
        Ok(())
    }

    #[inline]
    fn virtual_register(&mut self, name: &'a str, flags: Flags) -> Parsed<'a, RegOperand> {
        let mut sub = None;
        if self.cursor.eat(".") {
            let index = self.cursor.word();
            sub = self.context.names.sub_regs.get(index).copied();
            if sub.is_none() {
                fail!(index, "{}", self.context.target.lacks("sub-register index", index));
            }
        }
        let has_class = !self.cursor.looking_at("::") && self.cursor.eat(":");
        let class = has_class.then(|| {
            self.cursor.skip_blanks();
            self.cursor.word()
        });
        let vreg = self.vregs.mention(self.context, name, class)?;
        Ok(RegOperand { sub, ..RegOperand::new(Register::Virtual(vreg), flags) })
    }
}

/// Takes the flags before a register, if there are any.
#[inline]
fn register_flags(cursor: &mut Cursor<'_>) -> Option<Flags> {
    let mut flags = None;
    while cursor.peek().is_ascii_lowercase() {
        let mut after = *cursor;
        let Some(flag) = register_flag(&mut after) else { break };
        *flags.get_or_insert_default() |= flag;
        after.skip_blanks();
        *cursor = after;
    }
    flags
}

#[inline]
fn register_flag(cursor: &mut Cursor<'_>) -> Option<Flags> {
    // The commonest are told by comparing whole words, which is quicker than finding their ends.
    if cursor.eat("implicit ") {
        return Some(Flags::IMPLICIT);
    } else if cursor.eat("implicit-def ") {
        return Some(Flags::IMPLICIT | Flags::DEF);
    }
    let word = cursor.word();
    match word {
        "implicit" => Some(Flags::IMPLICIT),
        "implicit-def" => Some(Flags::IMPLICIT | Flags::DEF),
        "def" => Some(Flags::DEF),
        // The allocator works out for itself where a value dies.
        "killed" | "debug-use" => Some(Flags::empty()),
        _ => REGISTER_FLAGS.iter().find(|(name, _)| *name == word).map(|&(_, flag)| flag),
    }
}

/// A register among the words of a symbol, where it would go unallocated without a sign.
fn stray_register(symbol: &str) -> Option<&str> {
    let plain = &symbol[..symbol.find(['(', '"', '<']).unwrap_or(symbol.len())];
    plain.split(' ').skip(1).find(|word| word.starts_with(['%', '$']))
}
