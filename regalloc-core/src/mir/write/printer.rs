//! The syntax of blocks, instructions and operands.
//!
//! Instructions make up most of the output, so they are put together without `format!`.

use crate::ir::{BlockId, Flags, Function, Operand, RegOperand, Register, Successor};
use crate::mir::spelling::{REGISTER_FLAGS, Spelling};
use crate::mir::symbols::split_offset;
use crate::tables::{OpcodeId, RegId, Target};

/// Stands for an undescribed opcode whose name is not known.
const UNDESCRIBED: &str = "UNDESCRIBED";

pub(super) struct Printer<'p> {
    pub target: &'p Target,
    pub function: &'p Function,
    pub spelling: &'p Spelling<'p>,
    pub out: String,
}

/// What stands around an instruction's operands.
#[derive(Default)]
pub(super) struct Frame<'t> {
    pub flags: &'t str,
    /// The opcode's name, in case the description lacks it.
    pub name: &'t str,
    pub trailer: &'t str,
}

impl Printer<'_> {
    #[inline]
    pub fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    /// Unlike a choice between two texts, this leaves the length a constant.
    #[inline]
    pub fn text_if(&mut self, condition: bool, text: &str) {
        if condition {
            self.text(text);
        }
    }

    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) {
        self.text(itoa::Buffer::new().format(number));
    }

    pub fn label(&mut self, block: BlockId, suffix: &str) {
        self.text("  bb.");
        self.number(self.spelling.label(block));
        self.text(suffix);
        self.text(":\n");
    }

    /// A line such as `liveins: a, b`.
    pub fn list<T: Copy>(&mut self, key: &str, items: &[T], print: impl Fn(&mut Self, T)) {
        self.text("    ");
        self.text(key);
        self.text(":");
        for (position, &item) in items.iter().enumerate() {
            self.text_if(position > 0, ",");
            self.text(" ");
            print(self, item);
        }
        self.text("\n");
    }

    pub fn successors(&mut self, successors: &[Successor]) {
        self.list("successors", successors, |printer, edge| {
            printer.block(edge.block);
            if let Some(weight) = edge.weight {
                printer.weight(weight);
            }
        });
    }

    fn weight(&mut self, weight: u32) {
        self.text("(0x");
        for place in (0..u32::BITS).step_by(4).rev() {
            self.out.extend(char::from_digit(weight >> place & 0xf, 16));
        }
        self.text(")");
    }

    pub fn live_ins(&mut self, regs: &[RegId]) {
        if !regs.is_empty() {
            self.list("liveins", regs, Self::physical);
        }
    }

    /// An instruction, up to where its memory operands would be.
    pub fn inst(&mut self, opcode: Option<OpcodeId>, operands: &[Operand], frame: &Frame<'_>) {
        self.text("    ");
        let is_result =
            |reg: &&RegOperand| reg.flags & (Flags::DEF | Flags::IMPLICIT) == Flags::DEF;
        let mut results = 0;
        for result in operands.iter().map_while(|operand| operand.as_reg().filter(is_result)) {
            self.text_if(results > 0, ", ");
            self.register(result);
            results += 1;
        }
        self.text_if(results > 0, " = ");
        if !frame.flags.is_empty() {
            self.text(frame.flags);
            self.text(" ");
        }
        self.text(match opcode {
            Some(opcode) => self.target.opcodes[opcode].name,
            None if frame.name.is_empty() => UNDESCRIBED,
            None => frame.name,
        });
        for (position, operand) in operands[results..].iter().enumerate() {
            self.text_if(position > 0, ",");
            self.text(" ");
            self.operand(operand);
        }
        if !frame.trailer.is_empty() {
            self.text(if results == operands.len() { " " } else { ", " });
            self.text(frame.trailer);
        }
    }

    pub fn operand(&mut self, operand: &Operand) {
        match *operand {
            Operand::Reg(ref reg) => {
                match (reg.flags.contains(Flags::IMPLICIT), reg.is_def()) {
                    (true, true) => self.text("implicit-def "),
                    (true, false) => self.text("implicit "),
                    (false, true) => self.text("def "),
                    (false, false) => {}
                }
                self.register(reg);
            }
            Operand::NoReg => self.text("$noreg"),
            Operand::Imm(value) => self.number(value),
            Operand::Block(block) => self.block(block),
            Operand::Mask(mask) => self.text(&self.function.masks[mask].text),
            Operand::Symbol(symbol) => self.text(self.function.symbol(symbol)),
            Operand::Displaced(symbol, by) => self.displaced(self.function.symbol(symbol), by),
            Operand::Constant(inst) => self.text(&format!("constant({})", inst.index())),
            Operand::Slot(slot) => {
                self.text("%stack.");
                self.number(self.spelling.free_stack_id + slot.index() as u64);
            }
        }
    }

    /// llc reads one offset after a symbol, so the one that it may have already is merged.
    fn displaced(&mut self, symbol: &str, by: i32) {
        let (name, own) = split_offset(symbol);
        let offset = own + i128::from(by);
        self.text(name);
        if offset != 0 {
            self.text(if offset < 0 { " - " } else { " + " });
            self.number(offset.unsigned_abs());
        }
    }

    pub fn block(&mut self, block: BlockId) {
        self.text("%bb.");
        self.number(self.spelling.label(block));
    }

    fn physical(&mut self, reg: RegId) {
        self.text("$");
        self.text(self.target.regs[reg].name);
    }

    fn register(&mut self, operand: &RegOperand) {
        for (name, flag) in REGISTER_FLAGS {
            if operand.flags.contains(flag) {
                self.text(name);
                self.text(" ");
            }
        }
        match operand.reg {
            Register::Physical(reg) => self.physical(reg),
            Register::Virtual(vreg) => {
                self.text("%");
                self.number(vreg.index());
            }
        }
        if let Some(sub) = operand.sub {
            self.text(".");
            self.text(self.target.sub_regs[sub].name);
        }
        if let Some(def) = operand.tied_to {
            self.text("(tied-def ");
            self.number(def);
            self.text(")");
        }
    }
}
