//! Input past the limits, and a world that fails: each ends in a message and leaves nothing behind.

use std::fmt::Write;
use std::fs::{self, File};
use std::process::{Command, Stdio};

use regalloc_core::Limit;

use crate::{EXAMPLE, Folder, Run, assert_has, document};

const PROGRAM: &str = env!("CARGO_BIN_EXE_regalloc-x86_64");

/// Runs `alloc in.mir` under one of prlimit's limits.
fn limited(folder: &Folder, limit: &str) -> Run {
    // With the signal ignored, a write past the limit on files fails as on a full disk.
    let command = [
        "--ignore-signal=XFSZ",
        "prlimit",
        limit,
        PROGRAM,
        "alloc",
        "in.mir",
        "-o",
        "out.mir",
        "-j",
        "1",
    ];
    folder.run_program("env", &command, "")
}

#[track_caller]
fn is_too_large(body: &str, limit: Limit) {
    let folder = Folder::with(&[("in.mir", &document("", &format!("bb.0:\n{body}RET 0")))]);
    limited(&folder, "--as=3000000000").fails(1, &format!("too large: {limit}"));
    assert_eq!(folder.names(), ["in.mir"]);
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, number| {
        writeln!(text, "{}", line(number)).unwrap();
        text
    })
}

#[test]
fn too_many_instructions_or_operands() {
    is_too_large(&"NOOP\n".repeat(Limit::Instructions.most()), Limit::Instructions);
    is_too_large(&format!("FAKE_USE {}0\n", "%0:gr64, ".repeat(50_000)), Limit::Operands);
}

#[test]
fn too_many_values_live_in_too_many_blocks() {
    let defs = |count| lines(count, |it| format!("%{it}:gr64 = MOV64ri {it}"));
    let uses = |count| lines(count, |it| format!("FAKE_USE %{it}"));
    let blocks = |count| lines(count, |it| format!("bb.{}:", it + 1));
    is_too_large(&(defs(10_000) + &blocks(10_000) + &uses(10_000)), Limit::Crossings);
    let written_twice = defs(10_000) + "bb.99999:\n" + &defs(10_000);
    is_too_large(&(written_twice + &blocks(100_000 - 2) + &uses(10_000)), Limit::Crossings);
    is_too_large(&(defs(20_000) + "bb.99999:\n" + &uses(20_000) + &blocks(40_000)), Limit::Area);
}

#[test]
fn a_document_without_an_end() {
    let folder = Folder::with(&[]);
    File::create(folder.0.path().join("in.mir")).unwrap().set_len(1 << 36).unwrap();
    limited(&folder, "--as=3000000000").fails(1, "has less than 512 MiB");
}

#[test]
fn a_full_disk_leaves_the_old_output() {
    let folder = Folder::with(&[("in.mir", &EXAMPLE.repeat(20)), ("out.mir", "precious")]);
    limited(&folder, "--fsize=4000").fails(1, "cannot write");
    folder.run(&["alloc", "in.mir", "-o", "/dev/full"]).fails(1, "No space left");
    assert_eq!((folder.read("out.mir"), folder.names().len()), ("precious".into(), 2));
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::with(&[("in.mir", EXAMPLE)]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(PROGRAM);
    let output = command
        .args(["alloc", "in.mir"])
        .current_dir(folder.0.path())
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
}

#[test]
fn an_interrupt_leaves_nothing() {
    let folder = Folder::with(&[("in.mir", &EXAMPLE.repeat(20_000))]);
    let mut command = Command::new("env");
    command.args([
        "--default-signal=INT",
        PROGRAM,
        "alloc",
        "in.mir",
        "-o",
        "out.mir",
        "--stats",
        "stats.json",
    ]);
    let mut child = command
        .current_dir(folder.0.path())
        .env("TMPDIR", folder.0.path())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // Part of the output has been written once the process has written anything at all.
    let counts = format!("/proc/{}/io", child.id());
    while fs::read_to_string(&counts).unwrap().contains("wchar: 0\n") {
        assert!(child.try_wait().unwrap().is_none(), "it has ended without writing");
    }
    folder.run_program("kill", &["-INT", &child.id().to_string()], "").quiet();
    assert_eq!(child.wait().unwrap().code(), None);
    assert_eq!(folder.names(), ["in.mir"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_files_name_never_meets_a_shell() {
    let name = "-a b;$(touch planted)`touch planted`'\".c";
    let folder = Folder::with(&[(name, "int f(void) { return 7; }")]);
    folder.run(&["compile", "-S", "-o", "$(touch planted).s", &format!("./{name}")]).quiet();
    assert_has(&folder.read("$(touch planted).s"), "$7, %eax");
    assert_eq!(folder.names().len(), 2);
}

#[test]
fn max_registers_leaves_so_many_in_each_bank() {
    let body = lines(12, |it| format!("%{it}:gr64 = MOV64rm $rip, 1, $noreg, &g, $noreg"))
        + &lines(12, |it| format!("FAKE_USE %{it}"));
    let folder = Folder::with(&[("in.mir", &document("", &format!("bb.0:\n{body}RET 0")))]);
    let used = |flags: &[&str]| {
        let stats = folder
            .run(&[&["alloc", "in.mir", "-o", "out.mir", "--stats", "-"], flags].concat())
            .quiet();
        serde_json::from_str::<serde_json::Value>(&stats).unwrap()["total"]["registers_used"]
            .as_u64()
            .unwrap()
    };
    assert!(used(&[]) >= 9);
    assert_eq!(used(&["--max-registers", "6"]), 6);
    folder.run(&["alloc", "in.mir", "--max-registers", "0"]).fails(2, "--max-registers");
}
