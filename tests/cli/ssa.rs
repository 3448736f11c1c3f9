//! MIR in SSA form, and MIR from the stages that cannot be taken. `tests/stress` runs such code.

use regalloc_core::mir;
use regalloc_targets::x86_64::TARGET;

use crate::{Folder, allocated, assert_has, document};

const COMMAND: &str =
    "`llc-22 -O2 -relocation-model=pic -no-x86-call-frame-opt -stop-before=greedy`";

/// Two values change places in each round, so the order of the phis' copies would matter.
const EXCHANGE: &str = "bb.0:
    liveins: $rdi, $rsi, $rdx
    %0:gr64 = COPY $rdi
    %1:gr64 = COPY $rsi
    %2:gr64 = COPY $rdx
    bb.1:
    %3:gr64 = PHI %0, %bb.0, %4, %bb.1
    %4:gr64 = PHI %1, %bb.0, %3, %bb.1
    %5:gr64 = PHI %2, %bb.0, %6, %bb.1
    %6:gr64 = DEC64r %5
    JCC_1 %bb.1, 5
    bb.2:
    %7:gr64 = SUB64rr %3, %4
    $rax = COPY %7
    RET 0, $rax";

const CALLER: &str = "int printf(const char *, ...); long f(long, long, long);
    int main(void) { printf(\"%ld %ld %ld\", f(7, 2, 1), f(7, 2, 2), f(7, 2, 3)); }";

fn ssa(body: &str) -> String {
    document("isSSA: true\nnoPhis: false\ntracksRegLiveness: true\n", body)
}

#[track_caller]
fn refused(text: &str, cause: &str) {
    assert_has(&mir::parse(&TARGET, text).unwrap_err().message, cause);
}

#[test]
#[ignore = "needs LLVM 22"]
fn phis_that_exchange_values_run_right() {
    let folder = Folder::with(&[("out.mir", &allocated(&ssa(EXCHANGE))), ("main.c", CALLER)]);
    let resume = ["-start-after=virtregrewriter", "-verify-machineinstrs", "out.mir", "-o", "f.s"];
    folder.run_program("llc-22", &resume, "").quiet();
    folder.run_program("clang-22", &["main.c", "f.s", "-o", "program"], "").quiet();
    assert_eq!(folder.run_program("./program", &[], "").quiet(), "5 -5 5");
}

#[test]
fn parts_are_put_together_without_a_move() {
    let output = allocated(&ssa("bb.0:
        liveins: $rdi
        %0:gr64 = COPY $rdi
        %1:gr32 = MOV32rm %0, 1, $noreg, 0, $noreg
        %2:gr64 = SUBREG_TO_REG 0, %1, %subreg.sub_32bit
        %3:gr32 = EXTRACT_SUBREG %2, %subreg.sub_32bit
        %4:gr64 = IMPLICIT_DEF
        %5:gr64 = INSERT_SUBREG %4, %3, %subreg.sub_32bit
        %6:gr64 = REG_SEQUENCE %5.sub_32bit, %subreg.sub_32bit
        $rax = COPY %6
        RET 0, $rax"));
    assert_has(
        &output,
        "$eax = MOV32rm renamable $rdi, 1, $noreg, 0, $noreg, implicit-def $rax\n    RET",
    );
    assert_has(&output, "noPhis:          true");
}

#[test]
fn a_phi_has_a_value_for_each_predecessor_and_no_other() {
    refused(&ssa(&EXCHANGE.replace("%0, %bb.0, ", "")), "lacks a value for one of");
    refused(
        &ssa(&EXCHANGE.replace("%0, %bb.0", "%0, %bb.2")),
        "`%bb.2` does not lead to this block",
    );
    refused(&ssa(&EXCHANGE.replace("%0, %bb.0", "%0, 7")), "expected the block");
    refused(&ssa("bb.0:\n%0:gr64 = REG_SEQUENCE undef %0, 6"), "sub-register indices");
    let late = "bb.0:\nINLINEASM_BR &a, 0, def %0:gr64, %bb.1\nbb.1:\n%1:gr64 = PHI %0, %bb.0";
    refused(&ssa(late), "cannot take the result of a branch");
}

#[test]
fn another_stage_is_refused_with_the_command_to_use() {
    let cases = [
        ("", "%0:_(s32) = G_CONSTANT i32 1"),
        ("legalized: true\n", ""),
        ("isSSA: true\n", "%0:gr8 = CMOV_GR8 undef %0, undef %0, 4"),
        ("frameInfo: { isCalleeSavedInfoValid: true }\n", ""),
    ];
    for (header, line) in cases {
        refused(&document(header, &format!("bb.0:\n{line}\nRET 0")), COMMAND);
    }
}
