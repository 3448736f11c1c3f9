//! Values that are a frame object's or a symbol's address, plus a number.

use crate::case::{Added, CLOBBER_ALL, Case, Code, NOTHING, X86, store};

const BUFFER: &str = "%0:gr64 = LEA64r %stack.0, 1, $noreg, 0, $noreg";

fn allocate(body: &str) -> Code {
    Case::on(X86, "stack:\n  - { id: 0, size: 64, alignment: 8 }", body).allocate()
}

const CHAIN: &str = "%1:gr64 = COPY %0
    %1 = ADD64ri32 %1, 8
    %2:gr64 = COPY %1
    %3:gr64 = LEA64r %2, 1, $noreg, 16, $noreg";

#[track_caller]
fn assert_is_taken_once_at(code: &Code, offset: i64) {
    code.assert_adds(Added { remats: 1, ..NOTHING });
    assert_eq!((code.all("LEA64r").len(), code.all("ADD64ri32").len()), (1, 0), "{code}");
    assert!(code.has(&format!("LEA64r %stack.0, 1, $noreg, {offset},")), "{code}");
}

#[test]
fn an_address_spreads_through_copies_and_sums() {
    assert_is_taken_once_at(
        &allocate(&format!("{BUFFER}\n{CHAIN}\n{CLOBBER_ALL}\n{}", store(3))),
        24,
    );
}

#[test]
fn an_address_spreads_whatever_the_order_of_the_blocks() {
    let code = allocate(&format!(
        "JMP_1 %bb.3
        bb.1:
        {CLOBBER_ALL}
        {}
        RET 0
        bb.2:
        {CHAIN}
        JMP_1 %bb.1
        bb.3:
        {BUFFER}
        JMP_1 %bb.2",
        store(3)
    ));
    assert_is_taken_once_at(&code, 24);
}

fn round_a_loop(steps: &str) -> Code {
    allocate(&format!(
        "{BUFFER}
        bb.1:
        {steps}
        {CLOBBER_ALL}
        JCC_1 %bb.1, 4, implicit undef $eflags
        bb.2:
        {}",
        store(0)
    ))
}

#[test]
fn a_phi_of_equal_addresses_is_one() {
    assert_is_taken_once_at(&round_a_loop("%0 = ADD64ri32 %0, 4\n%0 = SUB64ri32 %0, 4"), 0);
}

#[test]
fn a_pointer_that_advances_is_no_fixed_address() {
    let code = round_a_loop("%0 = ADD64ri32 %0, 4");
    assert_eq!(code.allocation.slots.len(), 1, "{code}");
}

#[test]
fn an_address_is_folded_into_its_users_and_its_defs_are_dropped() {
    let code = allocate(&format!("{BUFFER}\n{CHAIN}\n$eax = MOV32rm %3, 4, $rdi, 2, $noreg"));
    assert_eq!(code.allocation.insts.len(), 1, "{code}");
    assert!(code.has("MOV32rm %stack.0, 4, $rdi, 26,"), "{code}");
}

#[test]
fn a_symbol_is_folded_only_where_there_is_no_index() {
    let with = |index| {
        let global = "%0:gr64 = LEA64r $rip, 1, $noreg, &g, $noreg";
        allocate(&format!("{global}\n{CHAIN}\n$eax = MOV32rm %3, 1, {index}, 2, $noreg"))
    };
    let (plain, indexed) = (with("$noreg"), with("$rdi"));
    assert!(plain.has("MOV32rm $rip, 1, $noreg, &g + 26,"), "{plain}");
    assert!(indexed.has("LEA64r $rip, 1, $noreg, &g + 24,"), "{indexed}");
}

#[test]
fn a_sum_whose_flags_are_read_stays() {
    let code = allocate(&format!(
        "{BUFFER}\n%0 = ADD64ri32 %0, 8\n$al = SETCCr 4\nMOV8mr %0, 1, $noreg, 0, $noreg, $al"
    ));
    assert_eq!(code.all("ADD64ri32").len(), 1, "{code}");
    assert!(code.has("MOV8mr %stack.0, 1, $noreg, 8,"), "{code}");
}

#[test]
fn an_offset_past_32_bits_is_not_folded() {
    let far = "%0 = ADD64ri32 %0, 2147483647";
    let code = allocate(&format!("{BUFFER}\n{far}\n$eax = MOV32rm %0, 1, $noreg, 1, $noreg"));
    assert!(!code.has("MOV32rm %stack.0"), "{code}");
    let code = allocate(&format!("{BUFFER}\n{far}\n{far}\n{CLOBBER_ALL}\n{}", store(0)));
    assert_eq!(code.allocation.slots.len(), 1, "{code}");
}
