//! Cargo notices when a description changes.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{MANIFEST, RULES};

const MAIN: &str = r#"
    regalloc_macros::tables!("target.toml");
    fn main() {
        print!("{} {}", TARGET.name, TARGET.opcode_named("ADDED").is_some());
    }
"#;

#[test]
fn editing_a_description_rebuilds_its_target() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR"));
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rebuild");
    let write = |name: &str, text: &str| fs::write(package.join(name), text).unwrap();
    let run = || {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["run", "--offline", "--target-dir", "target"]).current_dir(&package);
        let output = cargo.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };

    fs::create_dir_all(package.join("src")).unwrap();
    fs::copy(workspace.join("Cargo.lock"), package.join("Cargo.lock")).unwrap();
    let dependencies = ["regalloc-core", "regalloc-macros"]
        .map(|name| format!("{name}.path = '{}'\n", workspace.join(name).display()))
        .concat();
    let header = "[workspace]\n[package]\nname = 'outside'\nedition = '2024'\n[dependencies]";
    write("Cargo.toml", &format!("{header}\n{dependencies}"));
    write("src/main.rs", MAIN);
    write("src/target.toml", MANIFEST);
    write("src/toy.rules", RULES);
    assert_eq!(run(), "toy false");

    write("src/toy.rules", &format!("{RULES}ADDED def d: word\n"));
    assert_eq!(run(), "toy true");

    write("src/target.toml", &MANIFEST.replace(r#"name = "toy""#, r#"name = "renamed""#));
    assert_eq!(run(), "renamed true");
}
