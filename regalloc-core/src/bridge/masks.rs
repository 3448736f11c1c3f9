//! What one of LLVM's call masks preserves.

use crate::tables::{RegId, RegInfo, Target};

/// Those of the `listed` registers whose parts are all listed too. To take a register that carries an
/// argument out of a mask, LLVM clears it and its parts, and leaves the wider ones in.
pub fn preserved_by(target: &Target, listed: impl IntoIterator<Item = RegId>) -> Vec<RegId> {
    let mut listed = Vec::from_iter(listed);
    let mut is_listed = vec![false; target.regs.len()];
    listed.iter().for_each(|&reg| is_listed[reg] = true);
    let mut missing = vec![Vec::new(); target.unit_count()];
    for (reg, _) in target.regs.iter().zip(is_listed).filter(|(reg, is)| reg.lanes == 1 && !is) {
        missing[reg.unit].push(reg);
    }
    listed.retain(|&reg| {
        let reg = &target.regs[reg];
        let is_part = |it: &&RegInfo| {
            reg.offset <= it.offset && it.offset + it.bytes <= reg.offset + reg.bytes
        };
        reg.units().all(|unit| !missing[unit].iter().any(is_part))
    });
    listed
}
