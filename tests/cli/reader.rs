//! What the reader makes of headers and instructions.

use crate::{EXAMPLE, TARGET, allocated, assert_has, document, parse};
use regalloc_core::ir::{Function, InstId, Operand};
use regalloc_core::mir;
use regalloc_core::tables::Traits;

fn dump(text: &str) -> String {
    mir::dump(&TARGET, &parse(text))
}

fn reserves_rbp(function: &Function) -> bool {
    function.setup.reserved.contains(&TARGET.reg_named("rbp").unwrap())
}

#[test]
fn the_way_a_file_is_saved_does_not_matter() {
    let clean = allocated(EXAMPLE);
    assert_eq!(allocated(&EXAMPLE.replace('\n', "\r\n")), clean);
    assert_eq!(allocated(&EXAMPLE.replace('\n', "\r")), clean);
    assert_eq!(allocated(&format!("\u{feff}{EXAMPLE}")), clean);
    assert_eq!(allocated(EXAMPLE.trim_end()), clean);
    assert_eq!(dump(&EXAMPLE.replace('\n', " \t\n")), dump(EXAMPLE));
    assert_eq!(dump(&EXAMPLE.replace("---\n", "").replace("...\n", "")), dump(EXAMPLE));
}

#[test]
fn a_file_may_have_no_functions() {
    let text = "--- |\n  @g = global i32 0\n...\n";
    assert_eq!(allocated(text), text);
}

#[test]
fn yaml_may_be_in_block_or_flow_style() {
    let headers = [
        "registers:\n  - { id: 0, class: gr32, preferred-register: '$ecx', flags: [  ] }\n",
        "registers: [ { id: 0, class: \"gr32\", # why not\n    preferred-register: $ecx }, ]\n",
        "'registers' :\n# a comment\n- id: 0 # another\n  class: gr32\n\n  preferred-register: $ecx\n",
        "registers:\n  -\n    flags:\n    id: 0\n    class:\n      gr32\n    preferred-register: $ecx\n",
    ];
    for header in headers {
        let vreg = parse(&document(header, "bb.0:\n%0 = MOV32ri 1\nRET 0")).vregs[0];
        assert_eq!(Some(vreg.class), TARGET.class_named("gr32"), "{header}");
        assert_eq!(vreg.preferred, TARGET.reg_named("ecx"), "{header}");
    }
}

#[test]
fn numbered_registers_keep_their_numbers_and_others_follow() {
    let body = "bb.0:\n%x:gr32 = MOV32ri 1\n%3:gr32 = COPY %x\n%4000000000:gr8 = COPY %3.sub_8bit";
    assert_has(
        &dump(&document("", body)),
        "%4 = MOV32ri 1\n    %3 = COPY %4\n    %5 = COPY %3.sub_8bit",
    );
}

#[test]
fn implicit_operands_are_added_once() {
    let body = "bb.0:\nDIV32r $ecx\nCMP32rr $eax, $ecx, implicit-def dead $eflags";
    let dump = dump(&document("", body));
    let division = dump.lines().find(|line| line.contains("DIV32r")).unwrap();
    for operand in ["implicit-def $eax", "implicit-def $edx", "implicit $eax", "implicit $edx"] {
        assert_has(division, operand);
    }
    assert_has(&dump, "CMP32rr $eax, $ecx, implicit-def dead $eflags\n");
}

#[test]
fn inline_asm_keeps_its_string_and_ties() {
    let asm = r#"INLINEASM &"a; b, $0 :: (", 0 /* x, y */, 10, def %0:gr32, 9, killed %0(tied-def 3), !1 ; end"#;
    let dump = dump(&document("", &format!("bb.0:\n{asm}")));
    assert_has(&dump, "INLINEASM &\"a; b, $0 :: (\", 0, 10, def %0, 9, %0(tied-def 3), !1\n");
}

#[test]
fn only_loads_of_unchanging_memory_are_invariant() {
    let cases = [
        ("(load (s64) from constant-pool)", true),
        ("(load (s64) from got, align 16)", true),
        ("(load (s32) from jump-table)", true),
        ("(dereferenceable invariant load (s64) from %ir.p, !tbaa !1)", true),
        ("(load (s64) from %fixed-stack.0 + 8)", true),
        ("(load (s64) from %fixed-stack.1)", false),
        ("(dereferenceable invariant load (s64) from %fixed-stack.1)", false),
        ("(invariant load (s64) from %ir.p)", false),
        ("(dereferenceable load (s64) from %ir.got)", false),
        ("(volatile load (s64) from got)", false),
        ("(dereferenceable invariant load acquire (s64) from %ir.p)", false),
        ("(load store (s64) on got)", false),
        ("(load (s64) from got), (load (s64) from %ir.p)", false),
        ("(load (s64) from got), (load (s64) from got)", true),
    ];
    let header = "fixedStack: [ { id: 0, isImmutable: true }, { id: 1, isImmutable: false } ]\n";
    for (memory, expected) in cases {
        let body = format!("bb.0:\n$rax = MOV64rm $rip, 1, $noreg, 0, $noreg :: {memory}");
        let traits = parse(&document(header, &body)).insts[0].traits;
        assert_eq!(traits.contains(Traits::INVARIANT), expected, "{memory}");
    }
}

#[test]
fn an_argument_that_may_be_overwritten_is_not_invariant() {
    let is_invariant = |frame: &str, store: &str| {
        let header =
            format!("fixedStack: [ {{ id: 0, isImmutable: true }}, {{ id: 1 }} ]\n{frame}");
        let body = format!(
            "bb.0:
            $rax = MOV64rm %fixed-stack.0, 1, $noreg, 0, $noreg :: (load (s64) from %fixed-stack.0)
            MOV64mr $rdi, 1, $noreg, 0, $noreg, $rsi :: ({store})"
        );
        parse(&document(&header, &body)).insts[0].traits.contains(Traits::INVARIANT)
    };
    assert!(is_invariant("frameInfo: { hasTailCall: false }\n", "store (s64) into %ir.p"));
    assert!(!is_invariant("frameInfo: { hasTailCall: true }\n", "store (s64) into %ir.p"));
    assert!(!is_invariant("", "store (s64) into %fixed-stack.1"));
    assert!(!is_invariant("", "load store (s64) on %fixed-stack.1"));
}

#[test]
fn a_symbol_makes_an_instruction_unique() {
    let body = "bb.0:
        $eax = MOV32ri 1, pre-instr-symbol <mcsymbol .La>, debug-location !3
        $eax = MOV32ri 1, debug-location !DILocation(line: 1, scope: !2)";
    let function = parse(&document("", body));
    let unique = function.insts.iter().map(|inst| inst.traits.contains(Traits::UNIQUE));
    assert_eq!(unique.collect::<Vec<_>>(), [true, false]);
    assert_eq!(function.operands_of(InstId::new(1)).len(), 2);
}

#[test]
fn facts_come_from_the_header_and_from_each_functions_own_attributes() {
    let ir = r#"--- |
  define { i64, i64 } @"\01a é"(ptr byval({ i8 }) %p) #1 !dbg !0 {
    unreachable
  }
  define preserve_mostcc void @"it's"() #0 { ret void }
  define void @c()
      "frame-pointer"="all" { ret void }
  attributes #0 = { memory(argmem: read) "target-features"="+avx,-avx" }
  attributes #1 = { nounwind "frame-pointer"="all" "target-features"="-avx,+avx" }
...
"#;
    let named = |name| document("", "bb.0:\nRET 0").replace("name: f", &format!("name: {name}"));
    let text = ir.to_owned() + &[r#""\x01a é""#, "'it''s'", "c"].map(named).concat();
    let functions = mir::parse(&TARGET, &text).unwrap();
    let [a, b, c] = &functions[..] else { panic!("there are three functions") };
    assert_eq!([&a.name, &b.name], ["\u{1}a é", "it's"]);
    assert_eq!([a, b, c].map(reserves_rbp), [true, false, true]);
    assert!(a.setup.mode != b.setup.mode && b.setup.mode == c.setup.mode);
    assert!(b.setup.callee_saved.len() > c.setup.callee_saved.len());

    let header =
        "exposesReturnsTwice: true\nstack: [ { id: 0 }, { id: 1, type: variable-sized } ]\n";
    let dynamic = parse(&document(header, "bb.0:\nRET 0"));
    assert!(reserves_rbp(&dynamic) && dynamic.returns_twice);
}

#[test]
fn a_dump_reads_back_as_the_same_function() {
    let mut function = parse(EXAMPLE);
    function.name = "a \"b\"\n".into();
    function.returns_twice = true;
    function.setup.reserved.push(TARGET.reg_named("r12").unwrap());
    function.vregs[1].preferred = TARGET.reg_named("r13");
    function.blocks[1].successors[0].splittable = false;
    function.blocks[1].successors[1].weight = Some(7);
    function.insts[4].traits |= Traits::INVARIANT | Traits::UNIQUE;
    function.insts[13].opcode = None;
    assert_eq!(format!("{:?}", parse(&mir::dump(&TARGET, &function))), format!("{function:?}"));

    function.masks[0].preserved.truncate(2);
    let again = parse(&mir::dump(&TARGET, &function));
    assert_eq!(again.masks[0].preserved, function.masks[0].preserved);
}

/// Whether the first symbol of the function takes an offset.
fn first_is_address(function: &Function) -> bool {
    let Operand::Symbol(symbol) = function.operands[0] else { panic!("no symbol comes first") };
    function.is_address(symbol)
}

#[test]
fn only_plain_symbols_of_fixed_place_take_an_offset_and_a_dump_says_the_same() {
    let cases = [
        ("%stack.0.buffer", true),
        ("%stack.1.array", false),
        ("%fixed-stack.0", true),
        ("%const.0", true),
        ("@g + 4", true),
        ("&memcpy", true),
        ("target-flags(x86-gotpcrel) @g", false),
        ("%jump-table.0", false),
        ("<mcsymbol a>", false),
    ];
    let header = "stack: [ { id: 0, size: 8 }, { id: 1, type: variable-sized } ]\n";
    for (symbol, expected) in cases {
        let text = document(header, &format!("bb.0:\nFAKE_USE {symbol}\nRET 0"));
        assert_eq!(first_is_address(&parse(&text)), expected, "{symbol}");
        assert_eq!(first_is_address(&parse(&dump(&text))), expected, "{symbol}");
    }
}

#[test]
fn call_sites_are_read_as_llc_prints_them() {
    let header = "callSites:
  - { bb: 0, offset: 0, fwdArgRegs:
      - { arg: 0, reg: '$rdi' }
      - { arg: 1, reg: '$rsi' } }
  - { bb: 0, offset: 1, fwdArgRegs: [] }
alignment: 16
";
    let output = crate::allocated(&document(header, "bb.0:\nRET 0"));
    crate::assert_has(&output, "\ncallSites:       []\nalignment: 16\n");
}

#[test]
fn a_name_may_be_quoted_or_beyond_ascii() {
    let file = |in_ir: &str, in_header: &str| {
        let ir = format!(
            "--- |\n  define void @{in_ir}() #0 {{ ret void }}\n  attributes #0 = {{ \"frame-pointer\"=\"all\" }}\n...\n"
        );
        ir + &document("", "bb.0:\nRET 0").replace("name: f", &format!("name: {in_header}"))
    };
    for (in_ir, in_header, name) in [
        ("f", "'f'", "f"),
        (r#""a b's""#, "'a b''s'", "a b's"),
        (r#""gr\C3\B6\C3\9Fe""#, "größe", "größe"),
        (r#""größe""#, r#""gr\xF6\u00DFe""#, "größe"),
    ] {
        let function = parse(&file(in_ir, in_header));
        assert!(function.name == name && reserves_rbp(&function), "{in_header}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn simplified_mir_gives_the_same_code() {
    let (folder, programs) = (
        crate::Folder::with(&[]),
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/end_to_end/programs"),
    );
    for program in ["irreducible_loops", "jump_tables", "frames", "computed_goto"] {
        let source = format!("{programs}/{program}.c");
        folder
            .run_program("clang-22", &["-O2", "-c", "-emit-llvm", &source, "-o", "in.bc"], "")
            .quiet();
        let [whole, simplified] = ["-simplify-mir=0", "-simplify-mir"].map(|flag| {
            let text = folder
                .run_program("llc-22", &["in.bc", "-stop-before=greedy", flag, "-o", "-"], "")
                .quiet();
            let output = allocated(&text);
            let bodies = output.split("\nbody:").skip(1).filter_map(|it| it.split("\n...").next());
            (text.len(), bodies.collect::<String>())
        });
        assert!(simplified.0 < whole.0);
        assert_eq!(whole.1, simplified.1, "{program}");
    }
}
