//! A file is read and written in parts, and none of that shows.

use crate::alloc::many_functions;
use crate::{EXAMPLE, Folder, allocated, assert_has, document};

const IR: &str = "--- |\n  ; ModuleID = 'f.c'\n  define void @f() #0 {\n  }\n  \
                  attributes #0 = { \"target-cpu\"=\"haswell\" }\n...\n";

/// The example under the name that [`IR`] defines.
fn function() -> String {
    EXAMPLE[EXAMPLE.find("---").unwrap()..].replace("name: wave", "name: f")
}

#[test]
fn the_ir_reaches_every_function_whatever_precedes_it() {
    let comments = "# Enough to fill a part.\n---\n".repeat(300);
    let text = format!("{comments}{IR}{}", function().repeat(40));
    let output = allocated(&text);
    assert!(output.starts_with(&(comments + IR)));
    assert_eq!(output.matches(" VMOVSDmr %stack.0").count(), 40);
    assert_eq!(allocated(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), output);
}

#[test]
fn lines_are_counted_from_the_start_of_the_file() {
    let before = many_functions();
    let place = |line| format!("in.mir:{}:", before.lines().count() + line);
    for (text, line, cause) in [
        (document("", "bb.0:\nRET 0, $x0").as_bytes(), 5, "no register `$x0`"),
        (document("", "bb.0:\n%0:gr32 = MOV32ri").as_bytes(), 5, "MOV32ri"),
        (b"---\nname: \xff\n", 2, "not UTF-8"),
        (IR.as_bytes(), 1, "only the first document may be LLVM IR"),
    ] {
        let folder = Folder::with(&[]);
        std::fs::write(folder.0.path().join("in.mir"), [before.as_bytes(), text].concat()).unwrap();
        let run = folder.run(&["alloc", "in.mir"]);
        assert_has(&run.stderr, &place(line));
        assert_eq!(run.stdout, "");
        run.fails(1, cause);
    }
}

#[test]
fn a_late_error_leaves_nothing_behind() {
    let text = format!("{IR}{}", function().repeat(40));
    let folder = Folder::with(&[("in.mir", text.strip_suffix("...\n").unwrap())]);
    folder.run(&["alloc", "in.mir", "-o", "out.mir"]).fails(1, "the file is cut short");
    assert_eq!(folder.names(), ["in.mir"]);
}

#[test]
fn one_warning_counts_the_uses_in_all_parts() {
    let (before, unknown) = (many_functions(), document("", "bb.0:\nNEWOP\nRET 0"));
    let text = format!("{before}{unknown}").repeat(3);
    let run = Folder::with(&[("in.mir", &text)]).run(&["alloc", "in.mir"]);
    assert_eq!((run.status, run.stderr.matches("warning").count()), (0, 1));
    assert_has(&run.stderr, "(used 3 times)");
    assert_has(&run.stderr, &format!("in.mir:{}:3", before.lines().count() + 5));
}
