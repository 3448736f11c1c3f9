//! C++ exceptions and Rust's panics.

use std::path::Path;

use anyhow::{Result, ensure};
use regalloc_harness::{Case, Scratch, Tool, llvm};

use crate::features::behaves;
use crate::rig::{NATIVE, Rig, is_native, platforms, program};

/// Where Debian's package has the sources and their tests.
const GOOGLETEST: &str = "/usr/src/googletest/googletest";

pub fn cases() -> Vec<Case> {
    let throwing = &["gtest_assert_by_exception_test", "gtest_throw_on_failure_ex_test"];
    let mut cases = vec![
        Case::new("unwinding::rust", catches_a_panic),
        Case::new("unwinding::googletest::exceptions", |it| googletest(it, throwing, None)),
        Case::new("unwinding::googletest::unit_tests", |it| {
            googletest(it, &["gtest_unittest", "googletest-death-test_ex_test"], Some("gtest_main"))
        })
        .in_sample_if(false),
    ];
    for platform in platforms() {
        for level in ["O1", "O2", "O3", "Os"] {
            let test =
                move |it: &Scratch| behaves(it, &program("throws.cpp"), platform, level, "-O0");
            let case = Case::new(format!("unwinding::shared_pads::{platform}::{level}"), test);
            cases.push(case.in_sample_if(level == "O2" || level == "Os" && is_native(platform)));
        }
    }
    cases
}

/// With link-time optimisation the module holds std too, and so all of Rust's side of unwinding.
fn catches_a_panic(scratch: &Scratch) -> Result<()> {
    let rustc = Tool::new("rustc")
        .arg(program("panics.rs"))
        .args(["--edition=2024", "--crate-name=program", "-Dwarnings", "-O", "-g"])
        .args(["-Clto=fat", "-Ccodegen-units=1", "--emit=llvm-bc,link"]);
    scratch.run(rustc)?;
    let reference = scratch.output(NATIVE)?.stdout;
    ensure!(reference.contains("dropped") && reference.contains("caught"), "nothing panicked");

    let llc = llvm::compile(Path::new("program.bc")).args(["-filetype=obj", "-o", "program.o"]);
    scratch.allocate_all(scratch.in_llc(llc))?;
    scratch.run(llvm::link("program.o"))?;
    scratch.output(NATIVE)?.expect(&reference)
}

/// Builds the library and runs some of its own tests, which fail by their exit status.
fn googletest(scratch: &Scratch, tests: &[&str], main: Option<&str>) -> Result<()> {
    let library: Vec<_> = ["gtest-all"].into_iter().chain(main).collect();
    let compile = llvm::tool("clang++")
        .args(["-c", "-O2", "-g", "-w", "-DGTEST_ENABLE_CATCH_EXCEPTIONS_=1"])
        .args([format!("-I{GOOGLETEST}"), format!("-I{GOOGLETEST}/include")])
        .args(library.iter().map(|name| format!("{GOOGLETEST}/src/{name}.cc")))
        .args(tests.iter().map(|name| format!("{GOOGLETEST}/test/{name}.cc")));
    scratch.allocate_all(scratch.in_clang(compile))?;
    scratch
        .run(llvm::tool("llvm-ar").args(["rc", "library.a"]).args(library.iter().map(object)))?;
    for test in tests {
        let link = [&object(test), "library.a", "-fuse-ld=lld", "-pthread", "-o", "program"];
        scratch.run(llvm::tool("clang++").args(link))?;
        scratch.output(NATIVE)?;
    }
    Ok(())
}

fn object(name: &&str) -> String {
    format!("{name}.o")
}
