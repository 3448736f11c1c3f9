//! `compile`, and llc's opinion of what we write.

use crate::{EXAMPLE, Folder, allocated, assert_has};

const PROGRAM: &str = r#"
#include <stdio.h>
int main(int argc, char **argv) { printf("%d\n", argc * FACTOR); }
"#;

const ASM_GOTO: &str = r#"
#include <stdio.h>
__attribute__((noinline)) int pick(int a, int b) {
    int out;
    asm goto("lea 1(%1), %0; test %1, %1; jz %l[zero]" : "=&r"(out) : "r"(a) : "cc" : zero);
    if (b) return out * b;
zero:
    return out + b;
}
int main(void) { printf("%d %d %d\n", pick(0, 5), pick(2, 5), pick(3, 0)); }
"#;

const IR: &str = "define float @square(float %a) {\n  %b = fmul float %a, %a\n  ret float %b\n}\n";

fn link_and_run(folder: &Folder, object: &str) -> String {
    folder.run_program("clang-22", &[object, "-o", "program"], "").quiet();
    folder.run_program(folder.0.path().join("program").to_str().unwrap(), &[], "").quiet()
}

#[test]
#[ignore = "needs LLVM 22"]
fn c_becomes_a_working_object_and_nothing_else() {
    let folder = Folder::with(&[("my $prog.c", PROGRAM)]);
    folder.run(&["compile", "my $prog.c", "-o", "out.o", "--", "-DFACTOR=42", "-g"]).quiet();
    assert_eq!(folder.names(), ["my $prog.c", "out.o"]);
    assert_eq!(link_and_run(&folder, "out.o"), "42\n");
}

#[test]
#[ignore = "needs LLVM 22"]
fn asm_goto_becomes_a_working_object() {
    let folder = Folder::with(&[("in.c", ASM_GOTO)]);
    folder.run(&["compile", "in.c", "-o", "out.o"]).quiet();
    assert_eq!(link_and_run(&folder, "out.o"), "6 15 4\n");
}

#[test]
#[ignore = "needs LLVM 22"]
fn ir_becomes_assembly_for_the_processor_named() {
    let folder = Folder::with(&[("in.ll", IR)]);
    let assembly = |cpu| folder.run(&["compile", "in.ll", "-S", "-o", "-", "--mcpu", cpu]).quiet();
    assert_has(&assembly("x86-64"), "\tmulss");
    assert_has(&assembly("x86-64-v3"), "\tvmulss");
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_error_in_the_source_is_passed_on() {
    let folder = Folder::with(&[("in.c", PROGRAM), ("out.o", "precious")]);
    let date = || folder.0.path().join("out.o").metadata().unwrap().modified().unwrap();
    let old_date = date();
    folder.run(&["compile", "in.c", "-o", "out.o"]).fails(1, "undeclared identifier 'FACTOR'");
    // With this flag, clang overwrites the file in place.
    folder.run(&["compile", "in.c", "-o", "out.o", "--", "-fno-temp-file"]).fails(1, "'FACTOR'");
    assert_eq!((folder.read("out.o").as_str(), date()), ("precious", old_date));
    assert_eq!(folder.names(), ["in.c", "out.o"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn llc_accepts_the_allocated_example() {
    let flags = ["-mtriple=x86_64-linux", "-start-after=virtregrewriter", "-verify-machineinstrs"];
    let arguments = [&flags[..], &["-x", "mir"]].concat();
    let assembly = Folder::with(&[]).run_program("llc-22", &arguments, &allocated(EXAMPLE)).quiet();
    assert_has(&assembly, "8-byte Spill");
    assert_has(&assembly, "8-byte Folded Reload");
}

#[test]
fn missing_llvm_says_what_to_install() {
    let folder = Folder::with(&[("in.ll", IR)]);
    let run = folder.run(&["compile", "in.ll", "-o", "out.o", "--llvm", "."]);
    run.fails(1, "apt-get install llvm-22");
}

#[test]
#[cfg(unix)]
fn another_version_of_llvm_is_refused() {
    // The shell writes the script, since one that this process had open could still be busy.
    let folder = Folder::with(&[("in.ll", IR)]);
    let script = "#!/bin/sh\necho 'Debian LLVM version 14.0.6'\n";
    folder.run_program("sh", &["-c", "cat > llc && chmod +x llc"], script).quiet();
    let run = folder.run(&["compile", "in.ll", "-o", "out.o", "--llvm", "."]);
    run.fails(1, "./llc is version 14");
}

#[test]
fn the_inputs_name_must_tell_its_language() {
    let folder = Folder::with(&[]);
    folder.run(&["compile", "in.mir", "-o", "out.o"]).fails(2, "the `alloc` command");
    folder.run(&["compile", "in.f90", "-o", "out.o"]).fails(2, ".c, .cpp, .cl, .ll or .bc");
}

/// A stand-in for llc fails after the real one has run, but only if that had our registers.
#[test]
#[ignore = "needs LLVM 22"]
fn a_failure_that_only_our_allocation_brings_is_exit_3() {
    let llc = "#!/bin/sh
        llc-22 \"$@\" || exit
        case $* in *-load*) echo 'Bad machine code' >&2; exit 1 ;; esac";
    let folder = Folder::with(&[("in.ll", IR), ("script", llc), ("out.o", "precious")]);
    // A file that this process has had open for writing may be too busy to run.
    let install = "mkdir bin && install script bin/llc-22 &&
        ln -s $(command -v clang-22) $(command -v llvm-config-22) bin";
    folder.run_program("sh", &["-c", install], "").quiet();
    let run = folder.run(&["compile", "in.ll", "-o", "out.o", "--llvm", "bin"]);
    assert_has(&run.stderr, "Bad machine code");
    run.fails(3, "This is a bug in the allocator");
    assert_eq!(folder.read("out.o"), "precious");
}

#[test]
#[ignore = "needs LLVM 22"]
fn nothing_is_left_to_llvms_allocator() {
    let x32 = ["compile", "in.c", "-o", "out.o", "--", "-mx32"];
    let folder = Folder::with(&[("in.c", "int f(int x) { return x; }"), ("out.o", "precious")]);
    let with = |variable, arguments: &[&str]| {
        let program = [variable, env!("CARGO_BIN_EXE_regalloc-x86_64")];
        folder.run_program("env", &[&program, arguments].concat(), "")
    };
    let flagged = |flags: &[&str]| with("REGALLOC_REPORT=1", &[&x32[..5], flags].concat());
    with("REGALLOC_FALLBACK=1", &x32).fails(1, "x32");
    flagged(&["-flto"]).fails(2, "generates no machine code");
    flagged(&["-mllvm", "-regalloc=basic"]).fails(1, "no greedy allocator");
    flagged(&["--target=i686-linux-gnu"]).fails(1, "no description for i686");
    assert_eq!((folder.read("out.o").as_str(), folder.names().len()), ("precious", 2));
    flagged(&["-O0"]).fails(0, "allocated 1 of 1");
}

#[test]
#[ignore = "needs LLVM 22"]
fn missing_headers_say_what_to_install() {
    let config = "#!/bin/sh\n[ $1 = --version ] && echo 22.0.0 || echo /nowhere";
    let llc = "#!/bin/sh\necho LLVM version 22.0.0";
    let folder = Folder::with(&[("in.ll", IR), ("config", config), ("script", llc)]);
    folder
        .run_program("sh", &["-c", "install config llvm-config && install script llc"], "")
        .quiet();
    let run = folder.run(&["compile", "in.ll", "-o", "out.o", "--llvm", "."]);
    run.fails(1, "apt-get install llvm-22-dev");
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_error_that_llc_finds_late_in_the_source_is_exit_1() {
    let folder = Folder::with(&[("in.c", r#"void f(void) { asm("jmp .Lnowhere"); }"#)]);
    folder.run(&["compile", "in.c", "-o", "out.o"]).fails(1, ".Lnowhere");
}

#[test]
fn an_unknown_processor_is_refused_before_llvm_runs() {
    let folder = Folder::with(&[("in.ll", IR)]);
    let run = folder.run(&["compile", "in.ll", "-o", "out.o", "--mcpu", "skylark"]);
    run.fails(1, "unknown CPU `skylark`");
}
