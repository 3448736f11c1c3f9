//! Links the binaries at a fixed address on GNU/Linux, as compilers usually are.
//!
//! A target's tables hold tens of thousands of pointers. To relocate them, the loader would copy a
//! megabyte of pages at every start, which takes as long as allocating a small file.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=targets/build.rs");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("OS") == "linux"
        && target("ENV") == "gnu"
        && !target("FEATURE").contains("crt-static")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
