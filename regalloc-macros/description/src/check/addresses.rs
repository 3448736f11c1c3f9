//! The groups that name an address, and the instructions whose result is a sum.

use super::context::Context;
use super::templates;
use crate::expand::{self, Clause, Declaration};
use crate::model::{Address, Arg, Group, Holds, Opcode, Operand, Role, Sum};
use crate::names::Names;
use crate::source::{Diagnostics, Span, Word};

/// The widest offset that the engine can hold.
const MAX_BITS: u8 = 32;

/// Resolves the `address` clause of a group with these operands.
pub fn address(
    written: &expand::Address,
    operands: &[Operand],
    span: Span,
    context: Context,
) -> Option<Address> {
    // The holes only mark their places, and stand for arguments that no other word can spell.
    let (base, offset) = (Arg::Slot, Arg::Operand(0));
    let holes = [("base", vec![base]), ("offset", vec![offset])];
    let args = templates::group_arguments(&written.arguments, &holes, operands, span, context)?;
    let place = |hole: Arg, holds: Holds| {
        let mut places = (0..args.len()).filter(|&at| args[at] == hole);
        places.next().filter(|&at| places.next().is_none() && operands[at].holds == holds)
    };
    let places = place(base, Holds::OptionalRegister).zip(place(offset, Holds::Immediate));
    let Some((base, offset)) = places else {
        let message = "an address has one `base`, a use with `?`, and one `offset`, an `imm`";
        return context.errors.fail(
            span,
            message,
            "write it like `address (base, offset) bits 12 symbol_bits 12`",
        );
    };
    let bits = width(&written.bits, MAX_BITS, context.errors)?;
    let symbol_bits = width(&written.symbol_bits, bits, context.errors)?;
    let blanks = args.into_iter().enumerate().filter(|&(at, _)| at != base && at != offset);
    Some(Address { base, offset, bits, symbol_bits, blanks: blanks.collect() })
}

fn width(word: &Word, most: u8, errors: &Diagnostics) -> Option<u8> {
    let bits = Some(word.number(errors)?).filter(|bits| (1..=most).contains(bits));
    bits.or_else(|| {
        errors.fail(
            word.span,
            format!("this offset has 1 to {most} bits"),
            "a narrower offset is always safe, and `symbol_bits` is at most `bits`",
        )
    })
}

/// The first address among an instruction's groups.
pub fn first_in(opcode: &Opcode, groups: &Names<Group>) -> Option<Address> {
    opcode.fields.iter().find_map(|field| {
        let (address, start) = (groups[field.group?].address.as_ref()?, field.operands.start);
        let blanks = address.blanks.iter().map(|&(at, blank)| (start + at, blank)).collect();
        Some(Address {
            base: start + address.base,
            offset: start + address.offset,
            blanks,
            ..*address
        })
    })
}

/// The `value` clause of an instruction that already has its address.
pub fn sum(declaration: &Declaration, opcode: &Opcode, context: Context) -> Option<Sum> {
    let errors = context.errors;
    let (span, written) = declaration.single("`value`", errors, |clause| match clause {
        Clause::Value(value) => Some(value),
        _ => None,
    })?;
    let def = opcode.operand(&written.def, errors)?;
    let is_whole = |at: usize| context.all_regs(&opcode.operands[at], |it| context.is_whole(it));
    if def != 0 || !opcode.defs().eq([0]) || !is_whole(def) {
        let message = "a `value` is the first operand and the only def, and fills a whole unit";
        return errors.fail(
            written.def.span,
            message,
            "remove the clause if the result is only a part of a register",
        );
    }
    let Some(offset) = &written.offset else {
        let field = opcode.fields.iter().find(|field| field.name == written.base.text);
        let named =
            |address: &&Address| field.is_some_and(|it| it.operands.contains(&address.base));
        let Some(address) = opcode.address.as_ref().filter(named) else {
            let message = format!("`{}` is not the instruction's address", written.base);
            return errors.fail(
                written.base.span,
                message,
                "name a group that has an `address`, or write a sum such as `a + k`",
            );
        };
        return Some(Sum { base: address.base, offset: address.offset, subtracts: false });
    };
    let (base, offset) = (opcode.operand(&written.base, errors)?, opcode.operand(offset, errors)?);
    let is_number = opcode.operands[offset].holds == Holds::Immediate;
    if opcode.operands[base].role != Role::Use || !is_whole(base) || !is_number {
        return errors.fail(
            span,
            "a sum is a use that fills a whole unit, and then an `imm`",
            "write it like `value d = a + k`",
        );
    }
    Some(Sum { base, offset, subtracts: written.subtracts })
}
