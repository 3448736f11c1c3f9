//! `describe`.

use crate::{Folder, assert_has};

/// The page with its blanks collapsed.
fn describe(name: &[&str]) -> String {
    let page = Folder::with(&[]).run(&[&["describe"], name].concat()).quiet();
    page.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_target() {
    let page = describe(&[]);
    for wanted in ["target x86_64", "gr64_nosp", "csr_64", "order rax"] {
        assert_has(&page, wanted);
    }
}

#[test]
fn an_opcode_shows_ties_clobbers_and_folds() {
    let page = describe(&["ADD32rr"]);
    for wanted in [": gr32 = ", "writes eflags", "-> ADD32rm(", "-> ADD32mr(slot"] {
        assert_has(&page, wanted);
    }
}

#[test]
fn a_class_and_a_register() {
    assert_has(&describe(&["gr8_abcd_h"]), "members ah");
    let page = describe(&["$bh"]);
    assert_has(&page, "bytes 1 to 1");
    assert_has(&page, "csr_64");
    assert!(page.contains(" rbx") && !page.contains(" bl "), "{page}");
}

#[test]
fn an_unknown_name_gets_a_suggestion() {
    Folder::with(&[]).run(&["describe", "add32rr"]).fails(1, "did you mean `ADD32rr`?");
}
