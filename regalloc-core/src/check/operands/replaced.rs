//! Where a known address may replace a base and an offset.

use super::site::Site;
use crate::check::error::{CheckErrorKind::Form, Checked};
use crate::check::model::addresses::{Known, rest_is_blank};
use crate::ir::{AllocatedInst, InstId, Operand, RegOperand, Register};
use crate::prelude::*;
use crate::tables::Address;

/// An address of the output that is not spelt as in the input.
#[derive(Clone, Copy)]
pub(crate) struct Replaced {
    /// The position of the base in the input and in the output.
    pub base: (usize, usize),
    /// Likewise for the offset.
    pub offset: (usize, usize),
    /// What the input's base must hold, or for a root what it now yields.
    pub known: Known,
}

impl Replaced {
    fn new(old: &Address, new: &Address, known: Known) -> Self {
        let (base, offset) = ((old.base, new.base), (old.offset, new.offset));
        let [base, offset] = [base, offset].map(|(from, to)| (from.into(), to.into()));
        Self { base, offset, known }
    }
}

/// The known address that `inst` has where the input has a virtual base and a number.
pub(crate) fn replaced_base(
    site: &Site,
    id: InstId,
    inst: &AllocatedInst,
) -> Checked<Option<Replaced>> {
    let subject = site.subject;
    let Some((new, known)) = spelt_by(site, inst) else { return Ok(None) };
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
        return Err(site.fault(Form, format!("no address may replace {base}, as in {inst}")));
    }
    check_encodable(site, new, known, inst)?;
    Ok(Some(Replaced::new(old, new, known.minus(by))))
}

/// The address that `inst` takes, which must be `root` but for the offset.
pub(crate) fn displaced_root(site: &Site, root: Known, inst: &AllocatedInst) -> Checked<Replaced> {
    let same_but_for_offset =
        |&(_, known): &(_, Known)| Known { offset: root.offset, ..known } == root;
    let Some((address, known)) = spelt_by(site, inst).filter(same_but_for_offset) else {
        let inst = site.subject.show_inst(inst);
        return Err(site.fault(Form, format!("{inst} does not take its symbol's address")));
    };
    check_encodable(site, address, known, inst)?;
    Ok(Replaced::new(address, address, known))
}

fn spelt_by(site: &Site, inst: &AllocatedInst) -> Option<(&'static Address, Known)> {
    let address = site.subject.opcode(inst.opcode)?.address?;
    let operands = site.subject.allocation.operands_of(inst);
    Some((address, Known::spelt(site.subject, address, operands)?))
}

fn check_encodable(site: &Site, address: &Address, known: Known, inst: &AllocatedInst) -> Checked {
    let operands = site.subject.allocation.operands_of(inst);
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
    Err(site.fault(Form, format!("{} has {problem}", site.subject.show_inst(inst))))
}

fn fits(number: i64, bits: u8) -> bool {
    let magnitude = i64::BITS - (number ^ (number >> 63)).leading_zeros();
    number == 0 || magnitude < bits.into()
}
