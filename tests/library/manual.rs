//! The dependencies that the manual shows are ones that cargo can resolve.

use std::fs;
use std::path::Path;
use std::process::Command;

const PAGES: [&str; 2] =
    [include_str!("../../docs/library.md"), include_str!("../../docs/constraints.md")];

#[test]
#[cfg(unix)]
fn the_dependencies_resolve_beside_a_checkout() {
    let (checkout, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    std::os::unix::fs::symlink(checkout, folder.path().join("regalloc")).unwrap();
    let package = folder.path().join("compiler");
    fs::create_dir_all(package.join("src")).unwrap();
    fs::write(package.join("src/lib.rs"), "").unwrap();
    for page in PAGES {
        let (shown, _) = page.split_once("```toml\n").unwrap().1.split_once("```").unwrap();
        let manifest = format!("[package]\nname = 'compiler'\nedition = '2024'\n{shown}");
        fs::write(package.join("Cargo.toml"), manifest).unwrap();
        fs::copy(checkout.join("Cargo.lock"), package.join("Cargo.lock")).unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        let output = cargo.args(["tree", "--offline"]).current_dir(&package).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(String::from_utf8_lossy(&output.stdout).contains("regalloc-core"));
    }
}
