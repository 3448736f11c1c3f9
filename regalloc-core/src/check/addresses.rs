//! Known addresses: how operands spell one, and where one may replace a base and an offset.

use super::error::{CheckErrorKind::Form, Checked};
use super::subject::{Subject, physical};
use super::template::is_literally;
use super::walk::Walk;
use crate::ir::{AllocatedInst, InstId, Operand, RegOperand, Register, SymbolId};
use crate::prelude::*;
use crate::tables::{Address, RegId};

/// A symbol plus a number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Known {
    pub symbol: SymbolId,
    /// The constant register that is the base, unless the symbol is.
    pub anchor: Option<RegId>,
    pub offset: i64,
}

/// An address of the output that is not spelt as in the input.
#[derive(Clone, Copy)]
pub(super) struct Replaced {
    /// The position of the base in the input and in the output.
    pub base: (usize, usize),
    /// Likewise for the offset.
    pub offset: (usize, usize),
    /// What the input's base must hold, or for a root what it now yields.
    pub known: Known,
}

impl Known {
    /// What the base and the offset among `operands` add up to, if no register has a say.
    pub fn spelt(subject: &Subject, address: &Address, operands: &[Operand]) -> Option<Self> {
        let base = operands.get(usize::from(address.base))?;
        let anchor = || physical(base).map(|(reg, _)| reg).filter(|&reg| subject.reg(reg).constant);
        let (symbol, anchor, offset) = match (*base, *operands.get(usize::from(address.offset))?) {
            (Operand::Symbol(symbol), Operand::Imm(offset)) => (symbol, None, offset),
            (_, Operand::Symbol(symbol)) => (symbol, Some(anchor()?), 0),
            (_, Operand::Displaced(symbol, by)) => (symbol, Some(anchor()?), by.into()),
            _ => return None,
        };
        Some(Self { symbol, anchor, offset })
    }

    pub fn minus(self, number: i64) -> Self {
        Self { offset: self.offset.wrapping_sub(number), ..self }
    }
}

impl Replaced {
    fn new(old: &Address, new: &Address, known: Known) -> Self {
        let (base, offset) = ((old.base, new.base), (old.offset, new.offset));
        let [base, offset] = [base, offset].map(|(from, to)| (from.into(), to.into()));
        Self { base, offset, known }
    }
}

/// Whether the operands of an address, other than its base and offset, add nothing.
pub(super) fn rest_is_blank(address: &Address, operands: &[Operand]) -> bool {
    address.blanks.iter().all(|&(position, blank)| {
        operands.get(usize::from(position)).is_some_and(|operand| is_literally(blank, operand))
    })
}

impl Walk<'_> {
    /// The known address that `inst` has where the input has a virtual base and a number.
    pub fn replaced_base(&self, id: InstId, inst: &AllocatedInst) -> Checked<Option<Replaced>> {
        let subject = self.subject;
        let Some((new, known)) = self.spelt_by(inst) else { return Ok(None) };
        let Some(opcode) = subject.opcode(subject.function.insts[id].opcode) else {
            return Ok(None);
        };
        let Some(old) = opcode.address else { return Ok(None) };
        let operand = |position: u8| subject.function.operands_of(id)[usize::from(position)];
        let (Operand::Reg(base @ RegOperand { reg: Register::Virtual(_), .. }), Operand::Imm(by)) =
            (operand(old.base), operand(old.offset))
        else {
            return Ok(None);
        };
        let is_tied = base.tied_to.or(opcode.operands[usize::from(old.base)].tied_to).is_some();
        if is_tied || !subject.is_one_scalar_lane(&base) {
            let (base, inst) = (subject.show_operand(&Operand::Reg(base)), subject.show_inst(inst));
            return Err(self.fault(Form, format!("no address may replace {base}, as in {inst}")));
        }
        self.check_encodable(new, known, inst)?;
        Ok(Some(Replaced::new(old, new, known.minus(by))))
    }

    /// The address that `inst` takes, which must be `root` but for the offset.
    pub fn displaced_root(&self, root: Known, inst: &AllocatedInst) -> Checked<Replaced> {
        let same_but_for_offset =
            |&(_, known): &(_, Known)| Known { offset: root.offset, ..known } == root;
        let Some((address, known)) = self.spelt_by(inst).filter(same_but_for_offset) else {
            let inst = self.subject.show_inst(inst);
            return Err(self.fault(Form, format!("{inst} does not take its symbol's address")));
        };
        self.check_encodable(address, known, inst)?;
        Ok(Replaced::new(address, address, known))
    }

    fn spelt_by(&self, inst: &AllocatedInst) -> Option<(&'static Address, Known)> {
        let address = self.subject.opcode(inst.opcode)?.address?;
        let operands = self.subject.allocation.operands_of(inst);
        Some((address, Known::spelt(self.subject, address, operands)?))
    }

    fn check_encodable(&self, address: &Address, known: Known, inst: &AllocatedInst) -> Checked {
        let operands = self.subject.allocation.operands_of(inst);
        let bits = if known.anchor.is_some() { address.symbol_bits } else { address.bits };
        let problem = if !fits(known.offset, bits) {
            format!("an offset of more than {bits} bits")
        } else if known.anchor.is_some() && !rest_is_blank(address, operands) {
            "a symbol for an offset, but more than a base beside it".to_owned()
        } else if !address.has_index() && !rest_is_blank(address, operands) {
            "an offset that is scaled".to_owned()
        } else {
            return Ok(());
        };
        Err(self.fault(Form, format!("{} has {problem}", self.subject.show_inst(inst))))
    }
}

fn fits(number: i64, bits: u8) -> bool {
    let magnitude = i64::BITS - (number ^ (number >> 63)).leading_zeros();
    number == 0 || magnitude < bits.into()
}
