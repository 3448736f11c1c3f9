//! Bad MIR gives exit 1 with the place and the cause, and leaves the output as it was.

use crate::{EXAMPLE, Folder, TARGET, assert_has, document};
use regalloc_core::{Allocator, ErrorKind, mir};

/// `place` is `line:column`, or `line:` where the column is a matter of taste.
#[track_caller]
fn refused(text: &str, place: &str, cause: &str) {
    let folder = Folder::with(&[("in.mir", text), ("out.mir", "precious")]);
    let run = folder.run(&["alloc", "in.mir", "-o", "out.mir", "--stats", "stats.json"]);
    assert_has(&run.stderr, &format!("in.mir:{place}"));
    let line: usize = place.split(':').next().unwrap().parse().unwrap();
    let shown = text.lines().nth(line - 1).unwrap().trim();
    assert_has(&run.stderr, &shown[..shown.len().min(30)]);
    run.fails(1, cause);
    assert_eq!(folder.read("out.mir"), "precious");
    assert_eq!(folder.names(), ["in.mir", "out.mir"]);
}

/// A function whose line 5 is `line`, indented by 2.
fn with_line(line: &str) -> String {
    document("", &format!("bb.0:\n{line}\nRET 0"))
}

#[test]
fn unknown_class() {
    refused(&with_line("%0:gr33 = MOV32ri 1"), "5:6", "no register class `gr33`");
    let listed = document("registers:\n  - { id: 0, class: gpr }\n", "bb.0:\nRET 0");
    refused(&listed, "4:21", "no register class `gpr`");
}

#[test]
fn missing_or_conflicting_class() {
    refused(&with_line("%n = MOV32ri 1"), "5:3", "`%n` has no register class");
    refused(&with_line("%0:gr32 = COPY undef %0:gr64"), "5:27", "already has the class `gr32`");
}

#[test]
fn unknown_register_part_or_mask() {
    refused(&with_line("%0:gr64 = COPY $x0"), "5:18", "no register `$x0`");
    refused(&with_line("%0.sub9:gr64 = MOV32ri 1"), "5:6", "no sub-register index `sub9`");
    refused(&with_line("CALL64pcrel32 &g, csr_46"), "5:21", "no call mask `csr_46`");
}

#[test]
fn missing_or_repeated_block() {
    refused(&with_line("JCC_1 %bb.7, 4"), "5:9", "no block `bb.7`");
    refused(&with_line("successors: %bb.7"), "5:15", "no block `bb.7`");
    refused(&with_line("bb.0:"), "5:3", "`bb.0` is defined twice");
    let table = "jumpTable: { entries: [ { id: 0, blocks: [ '%bb.7' ] } ] }\n";
    refused(&document(table, "bb.0:\nRET 0"), "3:45", "no block `bb.7`");
}

#[test]
fn bad_syntax() {
    refused(&with_line("%0:gr32 MOV32ri 1"), "5:11", "expected `=`");
    refused(&with_line("$eax = MOV32ri 1 2"), "5:20", "expected the end of the line");
    refused(&with_line("$eax = MOV32ri 99999999999999999999"), "5:18", "fits in 64 bits");
    refused(&with_line("NOOP implict $eax"), "5:16", "a flag misspelt");
    refused(&document("stack: [ { id: 0 }\n", "bb.0:\nRET 0"), "4:1", "expected `,` or `]`");
    refused(&document(&format!("x: {}\n", "[".repeat(80)), ""), "3:", "nested more than 64 deep");
}

#[test]
fn cut_short() {
    let cut = |after: &str| &EXAMPLE[..EXAMPLE.find(after).unwrap() + after.len()];
    for after in ["{ adjustsStack: true", "%zero:fr64 = FsFLD0SD\n", "%gain:fr64 ="] {
        refused(cut(after), &format!("{}:", cut(after).lines().count()), "cut short");
    }
    let from_llc = "--- |\n  ; ModuleID = 'f.c'\n  define void @f() {\n    ret void\n";
    refused(from_llc, "4:13", "cut short");
}

#[test]
fn another_targets_file() {
    let ir = "--- |\n  target triple = \"aarch64-unknown-linux-gnu\"\n...\n";
    refused(ir, "2:20", "this file is for aarch64, not for x86_64");
    refused(&with_line("%0:gpr64 = COPY $x0"), "5:6", "x86_64 has no register class `gpr64`");
}

#[test]
fn not_mir() {
    refused("define void @f() {\n  ret void\n}\n", "1:1", "the `compile` command");
    refused("int main(void) { return 0; }\n", "1:1", "expected `key: value`");
    let folder = Folder::with(&[]);
    std::fs::write(folder.0.path().join("in.bc"), b"BC\xc0\xde").unwrap();
    folder.run(&["alloc", "in.bc"]).fails(1, "in.bc:1:3");
    folder.run(&["alloc", "absent.mir"]).fails(1, "cannot read absent.mir");
}

#[test]
fn impossible_constraints() {
    let outputs: Vec<_> = (0..5).map(|n| format!("10, def %{n}:gr32_abcd")).collect();
    let asm = format!("INLINEASM &\"\", 1, {}", outputs.join(", "));
    refused(&with_line(&asm), "5:", "impossible constraints");
}

#[test]
fn operands_that_do_not_fit_the_opcode() {
    refused(&with_line("%0:gr32 = MOV32ri"), "5:13", "MOV32ri");
    refused(&with_line("%0:vr128 = MOV32ri 1"), "5:3", "gr32");
}

#[test]
fn what_is_not_supported() {
    refused(&with_line("bb.1 (landing-pad):"), "5:9", "loses the exception table");
    refused(&with_line("$eax = MOV32ri 1 {"), "5:10", "bundles are not supported");
    let ssa = document("isSSA: true\n", "bb.0:\n%0:gr32 = NEWOP\nRET 0");
    refused(&ssa, "6:13", "lacks `NEWOP`");
}

/// Every prefix of a file, and the file with any one character changed.
#[test]
fn damage_never_panics() {
    let text = &EXAMPLE[EXAMPLE.find("---").unwrap()..];
    let mut allocator = Allocator::new(&TARGET);
    let mut refusals = 0;
    for at in 0..text.len() {
        let changes = ["", "\n", "é", "\"", "(", ":", "{", "%", "9"].into_iter();
        let changed = changes.map(|new| format!("{}{new}{}", &text[..at], &text[at + 1..]));
        for damaged in changed.chain([text[..at].to_owned()]) {
            let Ok(functions) = mir::parse(&TARGET, &damaged) else {
                refusals += 1;
                continue;
            };
            for error in functions.iter().filter_map(|f| allocator.allocate(f).err()) {
                assert!(!matches!(error.kind, ErrorKind::Internal(_)), "{error}\n{damaged}");
            }
        }
    }
    assert!(refusals > text.len());
}
