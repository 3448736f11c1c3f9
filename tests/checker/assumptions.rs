//! What LLVM takes for granted once registers are allocated. Each function is allocated twice: as
//! it is, which must be accepted, and with the allocator kept from knowing, which must not.

use crate::case::{CALL, Case};
use regalloc_core::CheckErrorKind::{self, Class, Overlap, Reserved, Slot};
use regalloc_core::ir::{Flags, Function};
use regalloc_core::mir;
use regalloc_core::tables::{FrameScratch, Target, Traits};
use regalloc_targets::x86_64::TARGET;

/// `require` adds the requirement to a function that `ignore` has been applied to.
#[track_caller]
fn is_needed(
    (target, body): (&'static Target, &str),
    require: impl Fn(&mut Function),
    ignore: impl Fn(&mut Function),
    (kind, words): (CheckErrorKind, &str),
) -> Case {
    let knowing = Case::with(target, body, require);
    let unknowing = Case::with(target, body, ignore);
    Case { function: knowing.function.clone(), ..unknowing }.is_rejected(kind, words);
    knowing
}

fn without(traits: Traits) -> impl Fn(&mut Function) {
    move |function| function.insts.iter_mut().for_each(|inst| inst.traits -= traits)
}

/// So many 64-bit values, all live at `middle`.
fn crowd(count: usize, middle: &str) -> String {
    let loads = (0..count).map(|n| format!("%{n}:gr64 = MOV64rm $rsp, 1, $noreg, {n}, $noreg\n"));
    let stores = (0..count).map(|n| format!("MOV64mr $rsp, 1, $noreg, {n}, $noreg, %{n}\n"));
    format!("bb.0:\n{}{middle}\n{}RET 0", String::from_iter(loads), String::from_iter(stores))
}

#[test]
fn a_frame_that_its_slots_make_large_gives_up_its_scratch_register() {
    let reg = TARGET.reg_named("r11").unwrap();
    let past = |slots_over| {
        move |it: &mut Function| it.setup.frame_scratch = vec![FrameScratch { reg, slots_over }]
    };
    let body = &crowd(20, "");
    let large = is_needed((&TARGET, body), past(8), past(800), (Reserved, "$r11"));
    assert!(!large.listing().contains("$r11"));
    let dumped = mir::parse(&TARGET, &mir::dump(&TARGET, &large.function)).unwrap();
    assert_eq!(dumped[0].setup, large.function.setup);
}

#[test]
fn a_scratch_register_that_is_callee_saved_gets_saved() {
    let reg = TARGET.reg_named("rbx").unwrap();
    let taken = |it: &mut Function| {
        it.setup.reserved.push(reg);
        it.setup.frame_scratch.push(FrameScratch { reg, slots_over: 0 });
    };
    is_needed((&TARGET, &crowd(2, "")), taken, |_| {}, (Reserved, "would not save it"));
}

#[test]
fn a_tail_calls_target_is_in_no_register_that_the_epilogue_restores() {
    let body = "bb.0:\nliveins: $rdi\n%0:gr64 = COPY $rdi\nTCRETURNri64 %0, 0, csr_64";
    let saves_rdi = |it: &mut Function| it.setup.callee_saved.extend(TARGET.reg_named("rdi"));
    let restored = (Class, "the epilogue restores over %0 in $rdi");
    let mut case = is_needed((&TARGET, body), saves_rdi, |_| {}, restored);
    let call = case.find("TCRETURNri64");
    case.reg_operand(call, 0).flags |= Flags::RENAMABLE;
    case.is_rejected(Class, "a later pass may choose a callee-saved register");
}

#[test]
fn no_slot_is_aligned_beyond_the_stack() {
    let body = format!(
        "bb.0:
         liveins: $xmm0
         %0:vr128 = COPY $xmm0
         {CALL}
         %1:vr128 = MOVUPSrm $rsp, 1, $noreg, 0, $noreg
         %1:vr128 = ADDPSrr %1, %0, implicit $mxcsr
         $xmm0 = COPY %1
         RET 0, $xmm0"
    );
    let eight = |it: &mut Function| it.setup.stack_align = Some(8);
    let case = is_needed((&TARGET, &body), eight, |_| {}, (Slot, "but the stack only to 8"));
    assert!(!case.listing().contains("ADDPSrm"), "{}", case.listing());
}

#[test]
fn a_second_return_finds_its_slots_untouched() {
    let body = format!(
        "bb.0:
         successors: %bb.1, %bb.2
         %0:gr64 = MOV64rm $rsp, 1, $noreg, 0, $noreg
         EH_SjLj_Setup %bb.2, csr_noregs
         bb.1:
         %1:gr64 = MOV64rm $rsp, 1, $noreg, 8, $noreg
         {CALL}
         $rax = COPY %1
         RET 0, $rax
         bb.2:
         $rax = COPY %0
         RET 0, $rax"
    );
    let once = |it: &mut Function| it.returns_twice = false;
    let case = is_needed((&TARGET, &body), |_| {}, once, (Slot, "returns twice"));
    assert!(!case.function.blocks[0].successors[1].splittable);
}

#[test]
fn the_stack_guard_is_loaded_again_and_never_stored() {
    let body = format!(
        "bb.0:
         %0:gr64 = LOAD_STACK_GUARD :: (load (s64) from @guard)
         {CALL}
         MOV64mr $rsp, 1, $noreg, 0, $noreg, %0
         RET 0"
    );
    let ordinary = without(Traits::NEVER_STORED | Traits::REMAT);
    let case = is_needed((&TARGET, &body), |_| {}, ordinary, (Slot, "must never be stored"));
    assert!(case.allocation.slots.is_empty());
}

#[test]
fn an_early_def_stays_marked_as_one() {
    let mut case = Case::new(
        "bb.0:
         INLINEASM &\"\", 1, 11, def early-clobber %0:gr64, 12, implicit-def early-clobber $rcx
         RET 0",
    );
    let at = case.find("INLINEASM");
    for operand in [3, 5] {
        let mut case = case.clone();
        case.reg_operand(at, operand).flags -= Flags::EARLY_CLOBBER;
        case.is_rejected(Overlap, "has lost its `early-clobber`");
    }
    assert!(case.reg_operand(at, 3).flags.contains(Flags::EARLY_CLOBBER));
}

#[test]
fn two_masks_of_one_name_stay_apart() {
    let (mut function, rbx) = (Function::default(), [TARGET.reg_named("rbx").unwrap()]);
    let masks = [&rbx[..], &[], &rbx].map(|preserved| function.add_mask("mask", preserved));
    assert_eq!(masks.map(|mask| function.masks[mask].preserved.len()), [1, 0, 1]);
    assert_eq!(masks[0], masks[2]);
}

#[cfg(feature = "aarch64")]
mod aarch64 {
    use super::*;
    use regalloc_core::ir::Operand;
    use regalloc_targets::aarch64::TARGET;

    /// `old` is defined during the access, and must be in a slot after it.
    fn exchange(middle: &str) -> String {
        format!(
            "bb.0:
             liveins: $x0
             %p:gpr64sp = COPY $x0
             %old:gpr64 = LDAXRX %p
             {middle}
             early-clobber %failed:gpr32 = STLXRX %old, %p
             BL &f, csr_aarch64_noregs
             $x0 = COPY %old
             RET_ReallyLR implicit $x0"
        )
    }

    #[test]
    fn nothing_is_stored_during_an_exclusive_access() {
        for middle in ["", "CBZX %old, %bb.2\nbb.1:"] {
            let failure = if middle.is_empty() { "" } else { "\nbb.2:\nCLREX 15\nRET_ReallyLR" };
            let body = &(exchange(middle) + failure);
            let plain = without(Traits::OPENS_EXCLUSIVE);
            is_needed(
                (&TARGET, body),
                |_| {},
                plain,
                (Slot, "between the exclusive load and this"),
            );
        }
    }

    #[test]
    fn a_frame_object_is_not_merged_with_a_shifted_offset() {
        let body = "bb.0:
             %0:gpr64sp = ADDXri %stack.0, 0, 0
             $x0 = ADDXri %0, 2, 0
             $x1 = ADDXri %0, 2, 12
             RET_ReallyLR implicit $x0, implicit $x1";
        let mut case = Case::with(&TARGET, body, |_| {});
        let is_sum = |it: &_| case.allocation.operands_of(it).contains(&Operand::Imm(2));
        let [plain, shifted] = case.all(is_sum)[..] else { panic!("{}", case.listing()) };
        let object = case.operands(plain)[1];
        assert!(matches!(object, Operand::Symbol(_)), "{}", case.listing());
        case.operands(shifted)[1] = object;
        case.is_rejected(CheckErrorKind::Form, "an offset that is scaled");
    }
}
