//! What only the typed API takes from a description: its features and its calls.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use regalloc_core::tables::{Target, Traits};

use crate::subtarget;

fn assert_same_features(target: &Target) {
    let triple = format!("-mtriple={}", target.llvm.as_ref().unwrap().triple);
    let mut llc = Command::new("llc-22");
    let help = llc.args([&triple, "-mattr=help"]).stdin(Stdio::null()).output().unwrap().stderr;
    let help = String::from_utf8(help).unwrap();
    let (_, features) = help.split_once("Available features").unwrap();
    let llvm = features.lines().filter_map(|line| Some(line.split_once(" - ")?.0.trim()));
    let (llvm, ours) =
        (BTreeSet::from_iter(llvm), target.policy.features.iter().copied().collect());
    assert_eq!(Vec::from_iter(llvm.symmetric_difference(&ours).copied()), [""; 0]);
}

/// LLVM's calls that return are marked `calls`, and nothing else is, but for the `exceptions`.
fn assert_same_calls(target: &Target, exceptions: &[&str]) {
    let llvm = subtarget(target, target.policy.default_cpu, "").opcodes(target).unwrap();
    let described = target.opcodes.iter().filter(|it| it.refusal.is_none());
    let different = described.filter(|ours| {
        let is_call = llvm.get(ours.name).is_some_and(|it| it.call && !it.terminator);
        is_call != ours.traits.contains(Traits::CALLS)
    });
    assert_eq!(Vec::from_iter(different.map(|it| it.name)), exceptions);
}

macro_rules! targets {
    ($($feature:literal $name:ident $exceptions:expr;)*) => {$(
        #[test]
        #[cfg(feature = $feature)]
        #[ignore = "needs LLVM 22"]
        fn $name() {
            assert_same_features(&regalloc_targets::$name::TARGET);
            assert_same_calls(&regalloc_targets::$name::TARGET, &$exceptions);
        }
    )*};
}

// The exceptions have conventions of their own, or become calls only later in LLVM.
targets! {
    "aarch64" aarch64 ["TLSDESC_AUTH_CALLSEQ", "TLSDESC_CALLSEQ"];
    "amdgpu" amdgpu [];
    "riscv64" riscv64 ["PseudoTLSDESCCall"];
    "x86_64" x86_64 ["FENTRY_CALL", "TLS_addr64", "TLS_base_addr64"];
}
