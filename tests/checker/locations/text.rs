//! How the MIR writer spells locations.

use regalloc_core::Allocator;
use regalloc_core::mir::{Module, Options, Source};
use regalloc_targets::x86_64::TARGET;

/// The debug instructions that are written for `notes`, whose `%0` is then spilled across a call.
fn written(header: &str, notes: &[&str]) -> Vec<String> {
    let source = Source::new(format!(
        "--- |
  define void @f() {{ ret void }}
  !5 = !DILocation(line: 1, scope: !1, inlinedAt: !8)
  !6 = !DILocation(line: 2, scope: !1, inlinedAt: !8)
  !7 = !DILocation(line: 1, scope: !1, inlinedAt: !9)
...
---
name: f
{header}
body: |
  bb.0:
    liveins: $rdi
    %0:gr64 = COPY $rdi
    {}
    {}
    $rax = COPY %0
    RET 0, $rax
...
",
        notes.join("\n    "),
        crate::case::CALL,
    ));
    let input = Module::new(&TARGET, &source, Options::default()).unwrap().read(0).unwrap();
    let text = input.write(&Allocator::new(&TARGET).allocate(input.function()).unwrap());
    text.lines().map(str::trim).filter(|line| line.starts_with("DBG_")).map(str::to_owned).collect()
}

#[test]
fn a_spilled_value_is_reached_through_its_slot() {
    let notes = [
        "DBG_VALUE %0, $noreg, !2, !DIExpression()",
        "DBG_VALUE %0, 0, !3, !DIExpression(DW_OP_LLVM_fragment, 0, 32)",
        "DBG_VALUE_LIST !4, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), 1, %0",
    ];
    let lines = written("", &notes);
    assert_eq!(lines[..3], notes.map(|note| note.replace("%0", "$rdi")));
    let spilled = [
        "DBG_VALUE %stack.0, 0, !2, !DIExpression()",
        "DBG_VALUE %stack.0, 0, !3, !DIExpression(DW_OP_deref, DW_OP_LLVM_fragment, 0, 32)",
        "DBG_VALUE_LIST !4, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_deref, \
         DW_OP_plus), 1, %stack.0",
    ];
    assert_eq!(lines[3..], spilled);
}

#[test]
fn each_inlined_copy_and_each_fragment_is_a_variable_of_its_own() {
    let first = "DBG_VALUE %0, $noreg, !2, !DIExpression(DW_OP_LLVM_fragment, 0, 64), \
                 debug-location !5";
    let survives = |expression: &str, location: &str| {
        let second = format!(
            "DBG_VALUE 1, $noreg, !2, !DIExpression({expression}), debug-location {location}"
        );
        written("", &[first, &second]).len() == 3
    };
    assert!(!survives("", "!6"));
    assert!(!survives("", "!DILocation(line: 3, scope: !1, inlinedAt: !8)"));
    assert!(survives("", "!7"));
    assert!(survives("DW_OP_LLVM_fragment, 64, 64", "!5"));
}

#[test]
fn values_that_llvm_follows_itself_are_stated_once() {
    let lines = written(
        "debugInstrRef: true",
        &["DBG_VALUE $edi, $noreg, !2, !DIExpression()", "DBG_PHI %0, 1"],
    );
    assert_eq!(lines, ["DBG_VALUE $edi, $noreg, !2, !DIExpression()", "DBG_PHI $rdi, 1"]);
}
