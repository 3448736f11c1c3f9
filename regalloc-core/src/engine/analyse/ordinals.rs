//! Counts instructions without the debug ones, so that those cannot change a distance.

use crate::ir::Function;
use crate::prelude::*;
use crate::tables::Traits;

/// For each position among the instructions, and for their end, how many others are ahead of it.
pub(crate) fn ordinals(function: &Function) -> Vec<usize> {
    let counts = function.insts.iter().scan(0, |count, inst| {
        *count += usize::from(!inst.traits.contains(Traits::DEBUG));
        Some(*count)
    });
    core::iter::once(0).chain(counts).collect()
}
