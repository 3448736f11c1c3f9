//! Zero extensions that are dropped, because their zeros are there already.

use crate::case::Case;
use crate::written::x86;
use regalloc_core::CheckErrorKind::{Form, Slot, Stream, Value};

const ARGUMENT: &str = "$rsp, 1, $noreg, 8, $noreg";
const SLOT: &str = "%stack.0, 1, $noreg, 0, $noreg";
const NO_ZEROS: &str = "expected zeros";

fn case(listing: &str) -> Case {
    x86(&listing.replace("ARGUMENT", ARGUMENT).replace("SLOT", SLOT), &[])
}

/// `code` leaves `%0` in eax, where it is then read as 64 bits.
fn widened(code: &str) -> Case {
    case(&format!(
        "bb.0:\nliveins: $eax\n{code}
         - undef %9.sub_32bit:gr64 = MOV32rr %0
         FAKE_USE %9@rax
         RET 0"
    ))
}

const LOAD: &str = "%0:gr32@eax = MOV32rm ARGUMENT";

#[test]
fn a_described_def_clears_the_rest_of_its_register() {
    widened(LOAD).is_accepted();
    widened("- %0:gr32 = MOV32ri 5\n+ [repeat 0] $eax = MOV32ri 5").is_accepted();
    widened("- %0:gr32 = MOV32r0\n+ [repeat 0] $eax = MOV32ri 0").is_accepted();
    widened(&format!(
        "{LOAD}\n%0 = INC32r %0 => [variant] $eax = LEA64_32r $rax, 1, $noreg, 1, $noreg"
    ))
    .is_accepted();
}

#[test]
fn other_defs_promise_nothing() {
    let defs = [
        "- %0:gr32 = COPY $eax",
        "%0:gr32@eax = COPY $eax",
        "%0:gr32@eax = IMPLICIT_DEF",
        "INLINEASM &a, 0, def %0:gr32@eax",
        "CDQ\n- %0:gr32 = COPY $eax",
        "%0:gr32@eax = MOV32rm ARGUMENT\n%0@eax = BSF32rr %0@eax, %0@eax",
        "%1:gr64@rax = RDFSBASE64\n- %0:gr32 = COPY %1.sub_32bit",
        "%1:gr64@rax = RDFSBASE64
         %1.sub_32bit@eax = MOV32rm ARGUMENT
         - %0:gr32 = COPY %1.sub_32bit",
    ];
    defs.iter().for_each(|code| widened(code).is_rejected(Value, NO_ZEROS));
}

#[test]
fn an_undefined_source_does_not_excuse_the_zeros() {
    widened("- %0:gr32 = IMPLICIT_DEF").is_rejected(Value, NO_ZEROS);
    case("- undef %1.sub_32bit:gr64 = MOV32rr undef %0:gr32\nFAKE_USE %1@rax\nRET 0")
        .is_rejected(Value, NO_ZEROS);
}

#[test]
fn the_zeros_do_not_excuse_the_source() {
    widened("%0:gr32@ecx = MOV32rm ARGUMENT\n%1:gr32@eax = MOV32rm ARGUMENT")
        .is_rejected(Value, "in bytes 0..4");
}

#[test]
fn zeros_go_only_as_far_as_inserted_code_carries_them() {
    let after = |code: &str| widened(&format!("%0:gr32@ecx = MOV32rm ARGUMENT\n{code}"));
    let spill = |bits: u8, reg: &str| {
        let (store, load) = (format!("MOV{bits}mr SLOT, ${reg}"), "$rax = MOV64rm SLOT");
        format!("+ [spill {}] {store}\n+ [reload 8] {load}", bits / 8)
    };
    after("+ $rax = COPY $rcx").is_accepted();
    after("+ $eax = COPY $ecx").is_rejected(Value, NO_ZEROS);
    after(&spill(64, "rcx")).is_accepted();
    after(&spill(32, "ecx")).is_rejected(Value, NO_ZEROS);
}

#[test]
fn a_folded_store_leaves_no_zeros_unless_it_is_as_wide() {
    let stored = |store: &str| {
        widened(&format!(
            "%0:gr32 = MOV32r0 => [fold] {store}, 0, implicit-def $eflags\n+ [reload 8] $rax = MOV64rm SLOT"
        ))
    };
    stored("MOV64mi32 SLOT").is_accepted();
    stored("MOV32mi SLOT").is_rejected(Value, NO_ZEROS);
}

#[test]
fn the_zeros_are_needed_on_every_path() {
    let arms = |other: &str| {
        widened(&format!("{LOAD}\nJCC_1 %bb.2, 4, implicit undef $eflags\nbb.1:\n{other}\nbb.2:"))
    };
    arms("%0@eax = NOT32r %0@eax").is_accepted();
    arms("%0@eax = COPY %0@eax").is_rejected(Value, "on a path from block 1");
}

/// `code` leaves the byte `%0` in al, where it is then read as 64 bits.
fn byte_widened(code: &str) -> Case {
    case(&format!("{code}\n- undef %9.sub_32bit:gr64 = MOVZX32rr8 %0\nFAKE_USE %9@rax\nRET 0"))
}

#[test]
fn a_narrow_load_clears_only_in_its_extended_form() {
    byte_widened("%0:gr8 = MOV8rm ARGUMENT => [extended] $eax = MOVZX32rm8 ARGUMENT").is_accepted();
    byte_widened("%0:gr8@al = MOV8rm ARGUMENT").is_rejected(Value, NO_ZEROS);
    byte_widened("%0:gr8 = MOV8rm ARGUMENT => [extended] $eax = MOVSX32rm8 ARGUMENT")
        .is_rejected(Form, "expected the target's form with MOVZX32rm8");
    byte_widened("%0:gr8 = MOV8ri 1 => [extended] $eax = MOV32ri 1")
        .is_rejected(Form, "has no extended form");
}

#[test]
fn an_extended_load_wipes_what_an_update_would_keep() {
    let update = "%0.sub_8bit = MOV8rm ARGUMENT => [extended] $eax = MOVZX32rm8 ARGUMENT";
    case(&format!("{LOAD}\n{update}\nFAKE_USE %0@eax\nRET 0")).is_rejected(Value, "in bytes 1..4");
}

#[test]
fn a_kept_extension_clears_above_its_source_alone() {
    let again = |first: &str| {
        byte_widened(&format!(
            "%1:gr32@ecx = MOV32rm ARGUMENT
             + [spill 4] MOV32mr SLOT, $ecx
             {first}
             - %0:gr8 = COPY %2.sub_8bit"
        ))
    };
    again("%2:gr32@eax = MOVZX32rr8 %1.sub_8bit@cl").is_accepted();
    again("%2:gr32 = MOVZX32rr8 %1.sub_8bit => [fold] $eax = MOVZX32rm8 SLOT").is_accepted();
    again("%2:gr32@eax = MOVZX32rr16 %1.sub_16bit@cx").is_rejected(Value, "in bytes 1..2");
    again("%2:gr32@eax = MOVSX32rr8 %1.sub_8bit@cl").is_rejected(Value, "in bytes 1..4");
}

#[test]
fn a_dropped_extension_may_be_repeated() {
    let listing = "%0:gr8@cl = MOV8rm ARGUMENT
        - %1:gr32 = MOVZX32rr8 %0
        + [repeat 1] $eax = MOVZX32rr8 $cl
        FAKE_USE %1@eax
        RET 0";
    case(listing).is_accepted();
    case(&listing.replace("rr8 $cl", "rr8 $dl")).is_rejected(Value, "in bytes 0..1");
}

#[test]
fn an_extension_into_a_reserved_register_stays() {
    case(&format!("{LOAD}\n- $esp = MOV32rr %0\nRET 0")).is_rejected(Stream, "may not be dropped");
}

#[test]
fn an_extension_and_its_source_are_one_value_where_slots_are_not_shared() {
    let through_slot = |second: &str| {
        let mut case = case(&format!(
            "{LOAD}
             + [spill 8] MOV64mr SLOT, $rax
             MEMBARRIER
             + [reload 8] $rax = MOV64rm SLOT
             FAKE_USE %0@eax
             {second}
             FAKE_USE %1@rax
             RET 0"
        ));
        case.function.returns_twice = true;
        case
    };
    through_slot("- undef %1.sub_32bit:gr64 = MOV32rr %0").is_accepted();
    through_slot(
        "- %1:gr64 = MOV64ri 5\n+ [stored 3] MOV64mi32 SLOT, 5\n+ [reload 8] $rax = MOV64rm SLOT",
    )
    .is_rejected(Slot, "holds both %0 and %1");
}
