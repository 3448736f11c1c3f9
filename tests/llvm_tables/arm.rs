//! 32-bit Arm against LLVM.

use regalloc_core::tables::ModeId;
use regalloc_targets::arm::TARGET;

use crate::compare::Comparison;
use crate::cpus::{self, Case};
use crate::subtarget;

#[test]
#[ignore = "needs LLVM 22"]
fn both_instruction_sets_match() {
    for (mode, features) in ["", "+thumb-mode"].into_iter().enumerate() {
        let probe = subtarget(&TARGET, "cortex-a9", features);
        let llvm = probe.machine(&TARGET).unwrap();
        let comparison = Comparison::new(&TARGET, &llvm).in_mode(ModeId::new(mode));
        cpus::assert_same_register_file(&comparison, |_| true, |_| true);
        comparison.opcodes(|_| false).assert_none();
        comparison.slot_forms().assert_none();
        comparison.slot_opcodes().assert_none();

        let triple = format!("{}v7-unknown-linux-gnueabihf", TARGET.modes[mode].name);
        let cases =
            ["", r#""frame-pointer"="all""#, r#""target-features"="+reserve-r9""#].map(Case::with);
        comparison.reservations(&probe, &cpus::module(&triple, &[], &cases)).assert_none();
    }
}

#[test]
fn the_description_is_short_enough_to_read() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/targets/arm")).unwrap();
    let lines =
        |file: std::fs::DirEntry| std::fs::read_to_string(file.path()).unwrap().lines().count();
    assert!(folder.flatten().map(lines).sum::<usize>() <= 1200);
}
