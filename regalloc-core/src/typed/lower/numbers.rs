//! Refuses a number that its operand cannot encode.
//!
//! The allocator's own numbers need no check. A description compiles only if each fold and variant
//! holds what it takes over, and no offset is merged, since a builder's symbols are not addresses.

use crate::Malformed;
use crate::tables::{ModeId, OperandInfo, RegInfo, Target};

pub(super) fn check(
    target: &Target,
    operand: &OperandInfo,
    mode: ModeId,
    number: i64,
) -> Result<(), Malformed> {
    let (fits, takes) = match (operand.numbers, operand.class(mode)) {
        (Some(numbers), _) => (numbers.contains(number), numbers.text),
        (None, Some(class)) => {
            let mut regs = target.classes[class].regs.iter();
            (regs.any(|&reg| holds(&target.regs[reg], number)), "no more bits than its registers")
        }
        (None, None) => return Ok(()),
    };
    if fits { Ok(()) } else { Err(Malformed::NotEncodable { number, takes }) }
}

/// Whether the number, signed or not, is no wider than the register.
fn holds(reg: &RegInfo, number: i64) -> bool {
    let bits = u8::BITS * u32::from(reg.lanes) * u32::from(reg.bytes);
    bits >= i64::BITS || matches!(number >> (bits - 1), -1..=1)
}
