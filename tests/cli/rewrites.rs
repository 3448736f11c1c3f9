//! What the text of an instruction keeps when it is rewritten. The rewrites are made by hand, since
//! which of them the allocator chooses is up to its costs.

use crate::{EXAMPLE, Folder, TARGET, assert_has, document, parse};
use regalloc_core::Allocator;
use regalloc_core::ir::{InstId, Operand, Origin, SlotId, Span};
use regalloc_core::mir::{Module, Options, Source};

const METADATA: &str = "pcsections !3, mmra !4, debug-instr-number 1, debug-location !7";
const WITHOUT_NUMBER: &str = "pcsections !3, mmra !4, debug-location !7";
const SLOT: &str = "%stack.0, 1, $noreg, 0, $noreg";
const FIRST: InstId = InstId::new(0);

/// The file in which the code `input` has become the one instruction `output`. `edit` may then give
/// that operands which no input has.
fn written(
    (ir, header): (&str, &str),
    input: &str,
    origin: Origin,
    output: &str,
    edit: impl Fn(Operand) -> Operand,
) -> String {
    let text = |code: &str| ir.to_owned() + &document(header, &format!("bb.0:\n{code}\nRET 0"));
    let source = Source::new(text(input));
    let module = Module::new(&TARGET, &source, Options::default()).unwrap();
    let function = module.read(0).unwrap();
    let mut allocation = Allocator::new(&TARGET).allocate(function.function()).unwrap();
    allocation.slots = Allocator::new(&TARGET).allocate(&parse(EXAMPLE)).unwrap().slots;

    // Read after the input, its symbols get the input's numbers.
    let both = parse(&text(&format!("{input}\n{output}")));
    let id = InstId::new(both.insts.len() - 2);
    let operands = both.operands_of(id).iter().map(|&operand| match operand {
        Operand::Symbol(symbol) if both.symbol(symbol) == "%stack.0" => {
            Operand::Slot(SlotId::new(0))
        }
        _ => edit(operand),
    });
    let ret = allocation.insts[allocation.blocks[0].insts.range().end - 1];
    let mut inst = ret;
    (inst.opcode, inst.origin) = (both.insts[id].opcode, origin);
    inst.operands = Span::append(&mut allocation.operands, operands);
    allocation.blocks[0].insts = Span::append(&mut allocation.insts, [inst, ret]);
    ir.to_owned() + &function.write(&allocation)
}

/// The instruction before the return.
fn only_line(file: &str) -> &str {
    file.lines().rev().skip_while(|line| !line.contains("RET")).nth(1).unwrap().trim()
}

fn rewritten(input: &str, origin: Origin, output: &str) -> String {
    only_line(&written(("", ""), input, origin, output, |operand| operand)).to_owned()
}

/// The first fold of `opcode` to `folded`.
fn fold(opcode: &str, folded: &str) -> u8 {
    let folds = TARGET.opcodes[TARGET.opcode_named(opcode).unwrap()].folds;
    folds.iter().position(|fold| TARGET.opcodes[fold.form.opcode].name == folded).unwrap() as u8
}

#[test]
fn a_commuted_instruction_keeps_everything() {
    let input = format!("%0:gr64 = nsw IMUL64rr %0, %1:gr64, {METADATA}");
    assert_eq!(
        rewritten(&input, Origin::Variant(FIRST, 0), "$rcx = IMUL64rr $rcx, $rax"),
        format!("$rcx = nsw IMUL64rr $rcx, $rax, implicit-def $eflags, {METADATA}")
    );
}

#[test]
fn a_three_address_form_keeps_all_but_the_claims() {
    let input = format!("%0:gr64 = nuw nomerge DEC64r %0, {METADATA}");
    assert_eq!(
        rewritten(&input, Origin::Variant(FIRST, 0), "$rcx = LEA64r $rax, 1, $noreg, -1, $noreg"),
        format!("$rcx = nomerge LEA64r $rax, 1, $noreg, -1, $noreg, {METADATA}")
    );
}

#[test]
fn a_fold_keeps_the_number_only_if_its_result_stays_in_a_register() {
    let input = format!("%0:gr64 = nsw ADD64rr %0, %1:gr64, {METADATA}");
    let folded = |opcode, output: String| {
        rewritten(&input, Origin::Folded(FIRST, fold("ADD64rr", opcode)), &output)
    };
    let (load, store) = ("(load (s64) from %stack.0)", "(store (s64) into %stack.0)");
    assert_eq!(
        folded("ADD64rm", format!("$rax = ADD64rm $rax, {SLOT}")),
        format!("$rax = nsw ADD64rm $rax, {SLOT}, implicit-def $eflags, {METADATA} :: {load}")
    );
    assert_eq!(
        folded("ADD64mr", format!("ADD64mr {SLOT}, $rcx")),
        format!(
            "nsw ADD64mr {SLOT}, $rcx, implicit-def $eflags, {WITHOUT_NUMBER} :: {store}, {load}"
        )
    );
}

#[test]
fn an_extended_load_keeps_its_memory_operand() {
    let (address, rest) =
        ("$rsp, 1, $noreg, 0, $noreg", format!("{METADATA} :: (volatile load (s8))"));
    let output = format!("$eax = MOVZX32rm8 {address}");
    assert_eq!(
        rewritten(&format!("%0:gr8 = MOV8rm {address}, {rest}"), Origin::Extended(FIRST), &output),
        format!("{output}, {rest}")
    );
}

#[test]
fn a_repeat_from_a_register_keeps_all_but_the_number() {
    let input = format!("%0:gr64 = nuw LEA64r %1:gr64, 1, $noreg, 4, $noreg, {METADATA}");
    assert_eq!(
        rewritten(&input, Origin::Remat(FIRST), "$rax = LEA64r $rcx, 1, $noreg, 4, $noreg"),
        format!("$rax = nuw LEA64r $rcx, 1, $noreg, 4, $noreg, {WITHOUT_NUMBER}")
    );
}

#[test]
fn a_constant_that_is_repeated_into_a_slot_gains_a_store() {
    let origin = Origin::RematToSlot(FIRST, fold("MOV64ri", "MOV64mi32"));
    assert_eq!(
        rewritten(
            &format!("%0:gr64 = nsw MOV64ri 5, {METADATA}"),
            origin,
            &format!("MOV64mi32 {SLOT}, 5")
        ),
        format!("MOV64mi32 {SLOT}, 5, {WITHOUT_NUMBER} :: (store (s64) into %stack.0)")
    );
}

/// The file in which the address of `symbol` is taken, so many bytes further on.
fn displaced(head: (&str, &str), symbol: &str, by: i32, trailer: &str) -> String {
    let address = format!("LEA64r $rip, 1, $noreg, {symbol}, $noreg");
    let input = format!("%0:gr64 = nuw nsw disjoint {address}{trailer}");
    written(head, &input, Origin::Displaced(FIRST), &format!("$rax = {address}"), |operand| {
        match operand {
            Operand::Symbol(symbol) => Operand::Displaced(symbol, by),
            _ => operand,
        }
    })
}

#[test]
fn merged_offsets_lose_the_claims_and_the_number() {
    let cases = [
        ("@g", 8, "@g + 8"),
        ("@g + 4", 8, "@g + 12"),
        ("@g + 4", -4, "@g"),
        ("&g - 4", -4, "&g - 8"),
        ("%const.1", 8, "%const.1 + 8"),
        ("@g-4", 8, "@g-4 + 8"),
        ("@\"g + 4\"", 8, "@\"g + 4\" + 8"),
    ];
    for (symbol, by, merged) in cases {
        assert_eq!(
            only_line(&displaced(("", ""), symbol, by, &format!(", {METADATA}"))),
            format!("$rax = LEA64r $rip, 1, $noreg, {merged}, $noreg, {WITHOUT_NUMBER}")
        );
    }
}

#[test]
fn a_replaced_address_costs_the_claims_only_if_they_are_about_it() {
    let (old, new) = ("%0, 1, $noreg, 8, $noreg", "%fixed-stack.0, 1, $noreg, 12, $noreg");
    let replaced = |input: String, output: String| {
        let root = "%0:gr64 = LEA64r %fixed-stack.0, 1, $noreg, 4, $noreg";
        rewritten(&format!("{root}\n{input}"), Origin::Kept(InstId::new(1)), &output)
    };
    for (class, reg, opcode) in [("gr64", "$rax", "LEA64r"), ("gr32", "$eax", "LEA64_32r")] {
        let output = format!("{reg} = {opcode} {new}");
        let input = format!("%1:{class} = nuw disjoint {opcode} {old}, {METADATA}");
        assert_eq!(replaced(input, output.clone()), format!("{output}, {METADATA}"));
    }
    let load = format!("%1:gr64 = nsw ADD64rm %1, {old} :: (load (s64))");
    assert_has(&replaced(load, format!("$rax = ADD64rm $rax, {new}")), "= nsw ADD64rm");
}

#[test]
#[ignore = "needs LLVM 22"]
fn llc_reads_displaced_symbols() {
    let ir = "--- |\n  @g = dso_local global [64 x i8] zeroinitializer\n  \
              define void @f() { ret void }\n...\n";
    let header = "constants: [ { id: 0, value: '<2 x i64> <i64 1, i64 2>' } ]\n";
    let cases = [
        ("@g + 4", 8, "g+12(%rip)"),
        ("@g + 4", -12, "g-8(%rip)"),
        ("&h", 8, "h+8(%rip)"),
        ("%const.0", 8, ".LCPI0_0+8(%rip)"),
    ];
    let flags = ["-mtriple=x86_64-linux", "-start-after=virtregrewriter", "-verify-machineinstrs"];
    let arguments = [&flags[..], &["-x", "mir"]].concat();
    for (symbol, by, operand) in cases {
        let file = displaced((ir, header), symbol, by, "").replace("RET 0", "RET 0, $rax");
        assert_has(&Folder::with(&[]).run_program("llc-22", &arguments, &file).quiet(), operand);
    }
}
