//! The options and files of `alloc`.

use crate::{EXAMPLE, Folder, allocated, assert_has, document};

pub fn many_functions() -> String {
    (0..40).map(|n| EXAMPLE.replace("name: wave", &format!("name: wave{n}"))).collect()
}

#[test]
fn the_example_does_what_its_comment_says() {
    let output = allocated(EXAMPLE);
    let (entry, rest) = output.split_once("  bb.1:").unwrap();
    assert_has(entry, "$xmm0 :: (store (s64) into %stack.0)");
    let after_call = rest.split_once("CALL64pcrel32").unwrap().1;
    assert_has(after_call, "= MULSDrm");
    assert_has(after_call, "= FsFLD0SD");
}

#[test]
fn any_number_of_threads_gives_the_same_bytes() {
    let folder = Folder::with(&[("in.mir", &many_functions())]);
    let alone = folder.run(&["alloc", "in.mir", "--jobs", "1"]).quiet();
    assert_eq!(alone.matches("MULSDrm renamable").count(), 40);
    for jobs in ["2", "7"] {
        assert_eq!(folder.run(&["alloc", "in.mir", "--jobs", jobs]).quiet(), alone);
    }
}

#[test]
fn the_first_error_is_reported_at_any_number_of_threads() {
    let bad = |reg| document("", &format!("bb.0:\nRET 0, ${reg}"));
    let folder = Folder::with(&[("in.mir", &(many_functions() + &bad("first") + &bad("second")))]);
    for jobs in ["1", "8"] {
        folder.run(&["alloc", "in.mir", "--jobs", jobs]).fails(1, "no register `$first`");
    }
}

#[test]
fn stats_count_each_function_and_the_total() {
    let folder = Folder::with(&[("in.mir", &many_functions())]);
    let stats = |extra: &[&str]| -> serde_json::Value {
        folder.run(&[&["alloc", "in.mir", "--stats", "s.json"], extra].concat()).quiet();
        serde_json::from_str(&folder.read("s.json")).unwrap()
    };
    let checked = stats(&[]);
    assert_eq!(checked["version"], 1);
    assert_eq!(checked["functions"][39]["name"], "wave39");
    let expected = [
        ("instructions", 15),
        ("spills", 1),
        ("reloads", 0),
        ("folds", 1),
        ("rematerialisations", 1),
        ("slot_bytes", 8),
    ];
    for (key, count) in expected {
        assert_eq!(checked["functions"][0][key], count, "{key}");
        assert_eq!(checked["total"][key], 40 * count, "{key}");
    }
    assert_eq!(checked["total"]["registers_used"], checked["functions"][0]["registers_used"]);
    assert_ne!(checked["total"]["check_ns"], 0);
    assert_eq!(stats(&["--no-check"])["total"]["check_ns"], 0);
}

#[test]
fn a_dash_is_a_standard_stream() {
    let program = env!("CARGO_BIN_EXE_regalloc-x86_64");
    let run = Folder::with(&[]).run_program(program, &["alloc", "-", "-o", "-"], EXAMPLE);
    assert_eq!(run.quiet(), allocated(EXAMPLE));
}

#[test]
fn the_output_may_replace_the_input() {
    let folder = Folder::with(&[("a b.mir", EXAMPLE)]);
    folder.run(&["alloc", "a b.mir", "-o", "a b.mir"]).quiet();
    assert_eq!(folder.read("a b.mir"), allocated(EXAMPLE));
    assert_eq!(folder.names(), ["a b.mir"]);
}

#[test]
fn if_one_output_cannot_be_written_neither_is() {
    let folder = Folder::with(&[("in.mir", EXAMPLE)]);
    for [output, stats] in [["no/out.mir", "s.json"], ["out.mir", "no/s.json"]] {
        folder
            .run(&["alloc", "in.mir", "-o", output, "--stats", stats])
            .fails(1, "cannot write no/");
        assert_eq!(folder.names(), ["in.mir"]);
    }
}

#[test]
fn bad_usage_is_exit_2() {
    let folder = Folder::with(&[("in.mir", EXAMPLE)]);
    folder.run(&[]).fails(2, "Usage: regalloc-x86_64");
    folder.run(&["alloc", "in.mir", "--jobs", "0"]).fails(2, "--jobs");
}

#[test]
fn mcpu_chooses_the_mode() {
    let folder = Folder::with(&[("in.mir", EXAMPLE)]);
    assert_has(
        &folder.run(&["alloc", "in.mir", "--mcpu", "haswell"]).quiet(),
        " VMOVSDmr %stack.0",
    );
    folder.run(&["alloc", "in.mir", "--mcpu", "z80"]).fails(1, "z80");
}

#[test]
fn an_undescribed_opcode_is_allocated_and_named_once() {
    let body = "bb.0:\n%0:gr32 = NEWOP 1\n%0 = NEWOP %0\n$eax = COPY %0\nRET 0, $eax";
    let run = Folder::with(&[("in.mir", &document("", body))]).run(&["alloc", "in.mir"]);
    assert_eq!((run.status, run.stderr.matches("warning").count()), (0, 1));
    assert_has(&run.stderr, "lacks `NEWOP` (used 2 times)");
    assert_has(&run.stderr, "in.mir:5:13");
    assert_has(&run.stdout, "renamable $eax = NEWOP renamable $eax");
}

#[test]
fn replay_admits_landing_pads() {
    let body = "bb.0:
        successors: %bb.1, %bb.2
        EH_LABEL <mcsymbol >
        CALL64pcrel32 &g, csr_64
        EH_LABEL <mcsymbol >
        bb.1:
        RET 0
        bb.2 (landing-pad):
        liveins: $rax
        EH_LABEL <mcsymbol >
        RET 0, $rax";
    let folder = Folder::with(&[("in.mir", &document("", body))]);
    folder.run(&["alloc", "in.mir"]).fails(1, "exception table");
    assert_has(&folder.run(&["alloc", "in.mir", "--replay"]).quiet(), "bb.2 (landing-pad):");
}

#[test]
fn a_shared_pad_is_reached_from_each_call_and_begins_with_its_label() {
    let invoke = |block: u32, value: &str| {
        format!(
            "bb.{block}:
            successors: %bb.{next}(0x7ffff800), %bb.3(0x800)
            EH_LABEL <mcsymbol >
            %state:gr64 = {value}
            CALL64pcrel32 &g, csr_64, implicit-def $rax
            %result:gr64 = COPY $rax
            EH_LABEL <mcsymbol >",
            next = block + 1
        )
    };
    let body = format!(
        "{}\n{}
        bb.2:
        RET 0
        bb.3 (landing-pad):
        liveins: $rax, $rdx
        EH_LABEL <mcsymbol pad>
        %selector:gr64 = COPY $rdx
        MOV64mr $rax, 1, $noreg, 0, $noreg, %state
        $rax = COPY %selector
        RET 0, $rax",
        invoke(0, "COPY $rdi"),
        invoke(1, "COPY %result")
    );
    let folder = Folder::with(&[("in.mir", &document("", &body))]);
    let text = folder.run(&["alloc", "in.mir", "--replay"]).quiet();
    let pad = text.split_once("bb.3 (landing-pad):\n").unwrap().1;
    assert_eq!(pad.lines().nth(1).map(str::trim), Some("EH_LABEL <mcsymbol pad>"), "{text}");
    let blocks = text.split("\n\n").filter(|block| block.contains("%bb.3("));
    let last_lines: Vec<_> = blocks.filter_map(|block| block.lines().last()).collect();
    assert_eq!(last_lines.len(), 2, "{text}");
    for line in last_lines {
        assert_has(line, "CALL64pcrel32");
        assert_has(line, "implicit-def $rdx");
    }
}

#[test]
fn no_output_takes_the_place_of_a_source_or_of_another_output() {
    let folder = Folder::with(&[("in.mir", EXAMPLE), ("in.c", "int x;")]);
    for arguments in [
        &["alloc", "in.mir", "-o", "out", "--stats", "./out"][..],
        &["alloc", "in.mir", "--stats", "in.mir"],
        &["explain", "in.mir", "-o", "./in.mir"],
        &["compile", "in.c", "-o", "in.c"],
    ] {
        folder.run(arguments).fails(2, "would be overwritten");
    }
    folder.run(&["alloc", "in.mir", "--stats", "-"]).fails(2, "both go to standard output");
    assert_eq!(folder.names(), ["in.c", "in.mir"]);
    assert_eq!((&*folder.read("in.mir"), &*folder.read("in.c")), (EXAMPLE, "int x;"));
}

#[test]
fn c_is_pointed_to_compile() {
    Folder::with(&[("in.c", "int x;")]).run(&["alloc", "in.c"]).fails(1, "`compile` command");
}
