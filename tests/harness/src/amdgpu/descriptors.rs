//! Whether the hardware is told the right things about a kernel.

use anyhow::{Result, ensure};

use super::{Kernel, kernels};

/// The fields of a kernel descriptor that follow from allocation.
const COUNTS: [&str; 6] = [
    "next_free_vgpr",
    "next_free_sgpr",
    "accum_offset",
    "reserve_vcc",
    "private_segment_fixed_size",
    "inst_pref_size",
];

/// Fails unless the two assembly files have the same kernels, with descriptors that differ only
/// in what allocation decides.
pub fn compare_descriptors(ours: &str, straight: &str) -> Result<()> {
    let (ours, straight) = (kernels(ours), kernels(straight));
    ensure!(!straight.is_empty(), "there is no kernel");
    ensure!(ours.len() == straight.len(), "{} kernels and not {}", ours.len(), straight.len());
    for (ours, straight) in ours.iter().zip(&straight) {
        let (got, wanted) = (fixed_fields(ours), fixed_fields(straight));
        let wrong = got.iter().find(|field| !wanted.contains(field));
        let missing = wanted.iter().find(|field| !got.contains(field));
        ensure!(got == wanted, "the descriptor of {} has {wrong:?} and not {missing:?}", ours.name);
        let has_scratch = |name| ours.descriptor().any(|field| field.0 == name && field.1 != "0");
        ensure!(
            !has_scratch("private_segment_fixed_size")
                || SCRATCH_SWITCHES.into_iter().any(has_scratch),
            "{} has a stack, which its descriptor does not enable",
            ours.name
        );
    }
    Ok(())
}

/// One of these is set if a kernel has a stack, as it does once it spills.
const SCRATCH_SWITCHES: [&str; 2] =
    ["enable_private_segment", "system_sgpr_private_segment_wavefront_offset"];

fn fixed_fields<'a>(kernel: &Kernel<'a>) -> Vec<(&'a str, &'a str)> {
    let is_fixed = |name| !COUNTS.contains(&name) && !SCRATCH_SWITCHES.contains(&name);
    kernel.descriptor().filter(|field| is_fixed(field.0)).collect()
}
