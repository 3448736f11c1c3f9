//! What each construct puts into the tables.

use regalloc_core::tables::{Arg, Form, OpcodeInfo, RegId, Role, Traits};

use crate::toy::{Class, Mode, Opcode, Reg, SubReg, TARGET};

fn names(regs: &[RegId]) -> String {
    regs.iter().map(|&reg| TARGET.regs[reg].name).collect::<Vec<_>>().join(" ")
}

fn members(class: Class) -> String {
    names(TARGET.classes[class.id()].regs)
}

fn info(opcode: Opcode) -> &'static OpcodeInfo {
    &TARGET.opcodes[opcode.id()]
}

fn operands(opcode: Opcode) -> Vec<&'static str> {
    info(opcode).operands.iter().map(|operand| operand.name).collect()
}

#[test]
fn views_and_tuples_lie_over_their_units() {
    let place = |reg: Reg| {
        let reg = &TARGET.regs[reg.id()];
        (reg.unit.index(), reg.lanes, reg.offset, reg.bytes)
    };
    assert_eq!(place(Reg::w3), (3, 1, 0, 4));
    assert_eq!(place(Reg::h2), (2, 1, 1, 1));
    assert_eq!(place(Reg::v1_v2), (6, 2, 0, 16));
    assert_eq!(place(Reg::v2_to_v4), (7, 3, 0, 16));
    assert_eq!(TARGET.reg_named("v1_to_v3"), None);

    let index = &TARGET.sub_regs[SubReg::lane1_lane2.id()];
    assert_eq!((index.lane, index.lanes, index.bytes), (1, 2, 16));
}

#[test]
fn tuples_of_a_view_are_apart_from_those_of_whole_units() {
    let pair = &TARGET.regs[Reg::d1_d2.id()];
    assert_eq!((pair.unit.index(), pair.lanes, pair.bytes), (6, 2, 8));
    let members = |class: Class| TARGET.classes[class.id()].regs;
    assert_eq!(members(Class::narrow_pair), [Reg::d0_d1.id(), Reg::d1_d2.id()]);
    assert!(!members(Class::pair).contains(&Reg::d0_d1.id()));
}

#[test]
fn banks_keep_their_order_and_constants() {
    let order: Vec<_> = TARGET.banks[0].order.iter().map(|unit| unit.index()).collect();
    assert_eq!(order, [1, 0, 2, 3]);
    assert!(TARGET.regs[Reg::zero.id()].constant && !TARGET.regs[Reg::flags.id()].constant);
}

#[test]
fn classes_follow_set_algebra() {
    assert_eq!(members(Class::pointer), "x0 x1 x2 x3 sp");
    assert_eq!(members(Class::index), "x0 x1 x2 x3");
    assert_eq!(members(Class::even_word), "w0 w2");
    assert_eq!(members(Class::with_high), "x0 x2");
    assert_eq!(members(Class::even_pair), "v0_v1 v2_v3 v4_v5");
    assert_eq!(TARGET.classes[Class::low_float.id()].bytes, 4);
    assert_eq!(names(TARGET.masks[1].preserved), "x2 x3 x0 x1");
}

#[test]
fn inferred_classes_mean_what_their_names_say() {
    assert_eq!(members(Class::long_with_low), "x0 x1 x2 x3");
    assert_eq!(members(Class::long_with_low_in_even_word), "x0 x2");
    assert_eq!(members(Class::index_and_with_high), "x0 x2");
    assert_eq!(members(Class::pair_with_lane1), members(Class::pair));
}

#[test]
fn families_and_shapes_expand() {
    assert!(TARGET.opcodes.is_sorted_by_key(|opcode| opcode.name));
    assert_eq!(TARGET.opcode_named("XOR32_update"), None);
    assert_eq!(info(Opcode::SPREAD).operands[0].role, Role::EarlyDef);

    let add = info(Opcode::ADD64);
    assert_eq!(
        (add.operands[1].classes, add.operands[1].tied_to),
        (&[Class::long.id()][..], Some(0))
    );
    assert_eq!(names(add.implicit_defs), "flags");
    assert_eq!(info(Opcode::JUMP).traits, Traits::TERMINATOR | Traits::BARRIER);
    assert_eq!(info(Opcode::UNWIND).refusal, Some("it leaves by another frame"));
}

#[test]
fn a_class_may_depend_on_the_mode_or_a_neighbour() {
    let result = &info(Opcode::VPAIR).operands[0];
    assert_eq!(result.class(Mode::big.id()), Some(Class::even_pair.id()));
    assert_eq!(result.class(Mode::small.id()), Some(Class::pair.id()));

    let rule = &TARGET.neighbour_rules[0];
    assert_eq!((rule.when, rule.others), (Class::high.id(), Class::with_high.id()));
}

#[test]
fn folds_put_the_slot_address_in_place_of_the_operand() {
    use Arg::{Imm, NoReg, Operand, Slot};
    let fold = |opcode, index: usize| {
        let fold = &info(opcode).folds[index];
        (fold.load, fold.store, fold.bytes, fold.align, fold.form.args)
    };
    let load = [Operand(0), Operand(1), Slot, NoReg, Imm(0)];
    assert_eq!(fold(Opcode::ADD32, 0), (Some(2), None, 4, 1, &load[..]));
    assert_eq!(fold(Opcode::VADD_fast, 0), (Some(2), None, 8, 16, &load[..]));
    assert_eq!(
        fold(Opcode::ADD64, 1),
        (Some(1), Some(0), 8, 1, &[Slot, NoReg, Imm(0), Operand(2)][..])
    );
    assert_eq!(
        fold(Opcode::MOVE32, 1),
        (None, Some(0), 4, 1, &[Slot, NoReg, Imm(0), Operand(1)][..])
    );
    assert_eq!(fold(Opcode::TEST, 0).4, [Slot, NoReg, Imm(0), Imm(-1)]);
    assert_eq!(info(Opcode::ADD64).folds[1].form.opcode, Opcode::ADD64_update.id());
}

#[test]
fn folds_declare_memory_forms() {
    assert_eq!(operands(Opcode::ADD32_update), ["mem.base", "mem.index", "mem.offset", "b"]);
    assert_eq!(operands(Opcode::VADD_splat), ["d", "a", "mem.base", "mem.index", "mem.offset"]);
    assert_eq!(info(Opcode::VADD_splat).operands[1].tied_to, Some(0));
    assert_eq!(names(info(Opcode::XOR64_load).implicit_defs), "flags");
    assert_eq!(info(Opcode::VADD).folds.len(), 1);
}

#[test]
fn a_flagless_form_writes_the_destination() {
    let form = info(Opcode::CLEAR).flagless.unwrap();
    assert_eq!((form.opcode, form.args), (Opcode::SET32.id(), &[Arg::Dest, Arg::Imm(0)][..]));
}

#[test]
fn forms_are_sorted_and_kept_to_their_modes() {
    let sizes = |forms: &[Form]| forms.iter().map(|it| (it.bytes, it.align)).collect::<Vec<_>>();
    let [big, small] = [Mode::big, Mode::small].map(|mode| &TARGET.modes[mode.id()]);
    assert_eq!(sizes(small.reloads), [(4, 4), (8, 8), (16, 16)]);
    assert_eq!((big.swaps[0].code.len(), small.swaps.len()), (3, 0));
    assert_eq!(names(small.reserved), "v4 v5");
}
