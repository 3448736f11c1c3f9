//! Instructions that can be allocated, but only just.

use regalloc_core::ErrorKind;

use crate::case::{AMDGPU, Case, each};
use crate::tuples::LANES;

fn on_lanes(registers: &str, body: &str) -> Case {
    Case::on(LANES, "", body).only(registers)
}

#[test]
fn a_run_of_copies_needs_no_more_registers_than_each_of_them() {
    let body = "liveins: $v0, $v1\n%0:one = COPY $v1\n%1:one = COPY $v0\n%2:one = COPY $v0";
    on_lanes("v0 v1", &format!("{body}\nUSE %0\nUSE %1\nUSE %2\nRETURN")).allocate();
}

#[test]
fn a_copy_between_slots_borrows_even_a_physical_register() {
    let leave = "$v0 = COPY %2\nRETURN implicit $v0";
    let body = format!(
        "bb.0:\nsuccessors: %bb.1, %bb.2\n%0:one = LOAD\n%1:one = LOAD\n%2:one = LOAD\n{leave}
        bb.1:\nsuccessors: %bb.1, %bb.2\n%0 = COPY %1\n%1 = LOAD\nUSE %0\n{leave}
        bb.2:\nUSE %0\nUSE %1\nRETURN"
    );
    let mut case = on_lanes("v0", &body);
    case.function
        .blocks
        .iter_mut()
        .flat_map(|it| &mut it.successors)
        .for_each(|it| it.splittable = false);
    case.allocate();
}

#[test]
fn two_uses_of_a_value_share_no_register_that_leaves_the_others_none() {
    // Of the three, only rcx can be both a tail call's target and the index, and it is clobbered.
    let body = "%0:gr64 = MOV64rm $rip, 1, $noreg, &g, $noreg
        %1:gr64_abcd = COPY %0\n%2:gr64_tc = COPY %0
        INLINEASM &a, 0, %1, %2, implicit-def early-clobber $rcx";
    Case::new(body).only("rbx rcx rsi").allocate();
}

#[test]
fn a_tight_packing_is_found_among_many_operands() {
    // The tuples come last, and fit only in one way around the early results.
    let results = each(0..7, |n| format!("def early-clobber %{n}:one,")).replace('\n', " ");
    let body = format!("USE {results} def %7:five, def %8:aligned_four\nRETURN");
    on_lanes(&each(0..16, |n| format!("v{n}")), &body).allocate();
}

#[test]
fn a_constant_in_part_of_a_register_is_kept() {
    Case::new("%0.sub_8bit:gr32 = MOV8ri 1\nRET 0").allocate().reg("MOV8ri", 0);
}

#[test]
fn an_undefined_copy_that_nothing_reads_spoils_no_value_that_moves_there() {
    let body = "%0:one = LOAD\n%1:one = LOAD\n%2:one = UNDEF
        $v1 = COPY %2\n$v0 = COPY %1\nUSE $v0\nUSE %0";
    for hint in ["v0", "v1", "v2"] {
        let mut case = on_lanes("v0 v1", body);
        case.function.vregs[0].preferred = Some(case.reg(hint));
        assert!(case.allocate().all("UNDEF").is_empty());
    }
}

#[test]
fn a_waterfall_loop_with_a_second_entry_is_refused() {
    let body = "bb.0:\nsuccessors: %bb.1, %bb.2\nS_CBRANCH_SCC1 %bb.2, implicit undef $scc
        bb.1:\n%0:sreg_64 = S_AND_SAVEEXEC_B64 undef %1:sreg_64
        bb.2:\nsuccessors: %bb.1, %bb.3\nSI_WATERFALL_LOOP %bb.1
        bb.3:\nS_ENDPGM 0";
    let ErrorKind::Unsupported(cause) = Case::on(AMDGPU, "", body).error().kind else {
        panic!("another error")
    };
    assert!(cause.contains("without passing its header"), "{cause}");
}

#[test]
fn a_value_that_the_mode_cannot_move_is_still_listed_as_live_in() {
    Case::new("bb.0:\n%0:vr256 = NEW\nJMP_1 %bb.1\nbb.1:\nFAKE_USE %0\nRET 0")
        .mode("sse")
        .allocate();
}

#[test]
fn a_limit_on_registers_starves_no_class() {
    let body = "%0:spr = SOURCE\n%1:qpr_8 = SOURCE\n%2:gprpair = SOURCE\nSINK %0, %2\nSINK %1";
    let mut case = Case::on(&regalloc_targets::arm::TARGET, "", body);
    case.function.limit_registers(case.target, 2.try_into().unwrap());
    assert!(case.allocate().has("$r0_r1 = "));
    assert!(case.function.setup.reserved.len() > 30);
}
