//! Known addresses, and how operands spell one.

use super::subject::{Subject, physical};
use super::template::is_literally;
use crate::ir::{Operand, SymbolId};
use crate::tables::{Address, RegId};

/// A symbol plus a number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Known {
    pub symbol: SymbolId,
    /// The constant register that is the base, unless the symbol is.
    pub anchor: Option<RegId>,
    pub offset: i64,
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

/// Whether the operands of an address, other than its base and offset, add nothing.
pub(crate) fn rest_is_blank(address: &Address, operands: &[Operand]) -> bool {
    address.blanks.iter().all(|&(position, blank)| {
        operands.get(usize::from(position)).is_some_and(|operand| is_literally(blank, operand))
    })
}
