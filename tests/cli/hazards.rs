//! Text that must not be taken at its word.

use crate::{EXAMPLE, Folder, Run, TARGET, allocated, assert_has, document, parse};

fn alloc(text: &str, options: &[&str]) -> Run {
    Folder::with(&[("in.mir", text)]).run(&[&["alloc", "in.mir"], options].concat())
}

#[test]
fn an_instruction_is_not_admitted_for_looking_like_an_earlier_one() {
    let text = include_str!("../hazards/cached_pattern.mir");
    alloc(text, &["--jobs", "1"]).fails(1, "in `bad`: not supported: two defs");
}

#[test]
fn a_register_that_a_mask_lists_without_its_parts_is_clobbered() {
    let text = include_str!("../hazards/mask_without_parts.mir");
    assert_has(&allocated(text), "$eax = MOV32rm %stack.0");
    let whole = text.replace("($rdi,", "($rdi,$edi,$di,$dil,");
    let kept = parse(&whole).masks.remove(0).preserved;
    let kept = Vec::from_iter(kept.into_iter().map(|reg| TARGET.regs[reg].name));
    assert_eq!(kept, ["rdi", "edi", "di", "dil"]);
}

#[test]
fn an_empty_input_is_refused_and_replaces_nothing() {
    for text in ["", "\u{feff}\r\n", "# nothing\n"] {
        let folder = Folder::with(&[("in.mir", text), ("out.mir", "precious")]);
        folder.run(&["alloc", "in.mir", "-o", "out.mir"]).fails(1, "in.mir is empty");
        assert_eq!(folder.read("out.mir"), "precious");
    }
}

#[test]
fn a_file_that_ends_in_an_empty_document_is_cut_short() {
    alloc(include_str!("../hazards/cut_after_header.mir"), &[]).fails(1, "cut short");
    for ending in ["---", "---\r\n# more\r\n", "---\n...\n"] {
        alloc(&format!("{EXAMPLE}{ending}"), &[]).fails(1, "ends in an empty document");
    }
}

#[test]
fn a_function_that_only_the_ir_has_is_a_warning() {
    let ir = |linkage| {
        format!("--- |\n  define void @f() {{\n  }}\n  define {linkage} void @g() {{\n  }}\n...\n")
    };
    let body = document("", "bb.0:\nRET 0");
    let run = alloc(&(ir("internal") + &body), &[]);
    assert_has(&run.stdout, "RET 0");
    run.fails(0, "warning: `g` has no body");
    allocated(&(ir("available_externally") + &body));
}

#[test]
fn what_text_loses_can_still_be_replayed() {
    let text = document("frameInfo: { stackProtector: '%stack.0' }\n", "bb.0:\nRET 0");
    alloc(&text, &[]).fails(1, "MIR text loses the order in which the stack protector");
    alloc(&text, &["--replay"]).quiet();
}

#[test]
#[cfg(feature = "aarch64")]
fn a_tail_call_that_grows_the_stack_is_refused_whatever_its_convention() {
    let header =
        "frameInfo: { hasTailCall: true }\nfixedStack: [{ id: 0, offset: -48, size: 8 }]\n";
    let text = document(header, "bb.0:\nTCRETURNdi &g, -48");
    let error = regalloc_core::mir::parse(&regalloc_targets::aarch64::TARGET, &text).unwrap_err();
    assert_has(&error.to_string(), "MIR text loses how many bytes of arguments");
}

#[test]
fn a_label_that_llc_could_not_read_loses_its_name() {
    let output = allocated(&document("", "bb.0.then branch (align 16):\nRET 0"));
    assert_has(&output, "  bb.0 (align 16):");
}

/// `LEA64r` is described as touching no memory.
#[test]
fn an_ordered_access_is_never_repeated_whatever_the_description_says() {
    let repeats = |memory| {
        let body = format!(
            "bb.0:
             %0:gr64 = LEA64r $rip, 1, $noreg, @g, $noreg {memory}
             CALL64pcrel32 &f, csr_noregs
             MOV64mr %0, 1, $noreg, 0, $noreg, %0
             RET 0"
        );
        !allocated(&document("", &body)).contains("%stack.0")
    };
    assert!(repeats(""));
    assert!(!repeats(":: (volatile dereferenceable invariant load (s64) from got)"));
    assert!(!repeats(":: (load acquire (s64) from got)"));
}

#[cfg(feature = "riscv64")]
#[test]
fn a_clobber_of_inline_assembly_is_not_live_into_the_function() {
    let folder =
        Folder::with(&[("in.mir", include_str!("../hazards/early_clobber_is_not_live.mir"))]);
    let run = folder.run_program(env!("CARGO_BIN_EXE_regalloc-riscv64"), &["alloc", "in.mir"], "");
    assert_has(&run.quiet(), "liveins: $x10\n");
}
