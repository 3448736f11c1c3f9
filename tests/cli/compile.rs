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
    folder.run(&["compile", "in.c", "-o", "out.o"]).fails(1, "undeclared identifier 'FACTOR'");
    assert_eq!(folder.read("out.o"), "precious");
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
    folder.run(&["compile", "in.f90", "-o", "out.o"]).fails(2, ".c, .cl, .ll or .bc");
}

/// A stand-in for llc prints the example as its first half, and rejects what comes back.
#[test]
#[cfg(unix)]
fn a_result_that_llc_rejects_is_exit_3() {
    let llc = "#!/bin/sh
        case $* in
          --version) echo 'LLVM version 22.1.0' ;;
          *-stop-before*) cat wave.mir ;;
          *) echo 'Bad machine code' >&2; exit 1 ;;
        esac";
    let files = [("in.ll", IR), ("wave.mir", EXAMPLE), ("script", llc), ("out.o", "precious")];
    let folder = Folder::with(&files);
    // A file that this process has had open for writing may be too busy to run.
    folder.run_program("install", &["script", "llc-22"], "").quiet();
    let run = folder.run(&["compile", "in.ll", "-o", "out.o", "--llvm", "."]);
    assert_has(&run.stderr, "Bad machine code");
    run.fails(3, "This is a bug in the allocator");
    assert_eq!(folder.read("out.o"), "precious");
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
