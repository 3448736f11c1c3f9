//! Zero extensions, which are dropped where the upper bytes are zero already.

use crate::case::{CLOBBER_ALL, Case, Code, NOTHING, store};

/// A counter that starts as `first` and is extended in each round.
fn counter(first: &str, step: &str) -> Code {
    Case::new(&format!(
        "bb.0:
        liveins: $rdi
        {first}
        bb.1:
        undef %1.sub_32bit:gr64 = MOV32rr %0
        {}
        {step}
        JCC_1 %bb.1, 4, implicit undef $eflags
        bb.2:
        RET 0",
        store(1)
    ))
    .allocate()
}

const LOADED: &str = "%0:gr32 = MOV32rm $rip, 1, $noreg, &g, $noreg";
const INCREMENT: &str = "%0 = INC32r %0";

#[test]
fn an_extension_of_what_every_def_has_cleared_is_dropped() {
    let code = counter(LOADED, INCREMENT);
    assert!(code.all("MOV32rr").is_empty(), "{code}");
    code.assert_adds(NOTHING);
}

#[test]
fn an_extension_stays_if_one_def_may_leave_upper_bytes() {
    for (first, step) in [
        ("%0:gr32 = COPY $edi", INCREMENT),
        ("%0:gr32 = IMPLICIT_DEF", INCREMENT),
        (LOADED, "%2:gr64 = MOV64rm $rip, 1, $noreg, &g, $noreg\n%0 = COPY %2.sub_32bit"),
        (LOADED, "%0 = BSR32rr %0, $edi"),
        (LOADED, "INLINEASM &a, 0, def %0"),
    ] {
        let code = counter(first, step);
        assert_eq!(code.all("MOV32rr").len(), 1, "{code}");
    }
}

#[test]
fn the_zeros_of_a_dropped_extension_go_through_its_slot() {
    let code = counter(LOADED, &format!("{INCREMENT}\n{CLOBBER_ALL}"));
    assert!(code.all("MOV32rr").is_empty(), "{code}");
    assert_eq!(code.allocation.slots[0].bytes, 8, "{code}");
}

#[test]
fn a_narrow_load_is_widened_so_that_its_extension_can_go() {
    let code = Case::new(
        "%0:gr8 = MOV8rm $rip, 1, $noreg, &g, $noreg
        CMP8ri %0, 1
        %1:gr32 = MOVZX32rr8 %0
        FAKE_USE %1",
    )
    .allocate();
    assert_eq!((code.all("MOVZX32rm8").len(), code.all("MOVZX32rr8").len()), (1, 0), "{code}");
}
