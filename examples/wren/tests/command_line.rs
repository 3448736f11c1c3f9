//! The binary does what the tutorial shows.

use std::process::Command;

#[test]
fn alloc_writes_the_listing_that_is_kept_beside_its_input() {
    let mut wren = Command::new(env!("CARGO_BIN_EXE_regalloc-wren"));
    let output = wren.args(["alloc", "squares.mir"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert_eq!(String::from_utf8_lossy(&output.stdout), include_str!("../squares.out.mir"));
}
