//! What a language's runtime needs: maps of values, homes, handlers, further entries and debug information.

use regalloc_core::typed::{Allocator, Builder, Code, Optional, Origin, Place, Setup, Value};
use regalloc_core::{ErrorKind, Malformed};

use crate::riscv64::class::gpr;
use crate::riscv64::{Inst, Machine, Reg};
use crate::{address, allocate, builder, observe, setup, zero};

fn load(builder: &mut Builder<Machine>) -> Value<gpr> {
    let d = builder.value();
    builder.push(Inst::LD { d, mem: address(zero(), 0) });
    d
}

fn count(code: &Code<Machine>, origin: Origin) -> usize {
    code.insts().iter().filter(|it| it.origin == origin).count()
}

fn lines(code: &Code<Machine>) -> Vec<String> {
    code.insts().iter().map(|it| it.inst.to_string()).collect()
}

fn kind_of(builder: Builder<Machine>) -> ErrorKind {
    let allocated = builder.finish().and_then(|it| Allocator::new().allocate(&it));
    allocated.unwrap_err().kind
}

#[test]
fn a_loop_of_calls_neither_loads_nor_stores_what_they_locate_or_have_as_roots() {
    for (are_roots, setup) in
        [false, true].into_iter().flat_map(|it| [(it, setup()), (it, setup().hurry())])
    {
        let mut builder = Builder::new("calls", &setup);
        let (values, body, exit) =
            ([(); 20].map(|()| load(&mut builder)), builder.block(), builder.block());
        let (callee, again) = (builder.symbol("f").into(), builder.value());
        builder.begin(body);
        let calls = [(); 8].map(|()| {
            let call = builder.call(Inst::PseudoCALL { callee }).output(Reg::x10, again);
            values
                .iter()
                .fold(call, |call, &it| if are_roots { call.root(it) } else { call.locate(it) })
                .id()
        });
        builder.push(Inst::BNE { a: again, b: zero(), target: body });
        builder.begin(exit);
        builder.push(Inst::PseudoRET {});
        let code = allocate(builder);
        assert_eq!(code.blocks().find(|it| it.label == body).unwrap().insts.len(), 9, "{code}");
        assert!(count(&code, Origin::Spill) <= 20 && count(&code, Origin::Reload) == 0, "{code}");
        let places = calls.map(|call| code.located(call));
        assert!(places.iter().all(|it| it.len() == 20 && it == &places[0]));
        assert!(!are_roots || places[0].iter().all(|it| matches!(it, Place::Slot(_))));
    }
}

#[test]
fn a_value_is_located_in_a_register_at_home_or_as_a_constant() {
    let mut builder = builder();
    let (x, at_home, k) =
        (builder.argument::<gpr>(Reg::x11), builder.home::<gpr>(7), builder.value());
    builder.push(Inst::LUI { d: k, k: 1.into() });
    let five = builder.push(Inst::LUI { d: k, k: 5.into() }).id();
    let exit = builder.push(Inst::PseudoRET {}).locate(x).locate(at_home).locate(k).id();
    let code = allocate(builder);
    let &[Place::Reg(Reg::x11), Place::Slot(slot), Place::Constant(inst)] = code.located(exit)
    else {
        panic!("{code}")
    };
    assert_eq!((code.frame().home(slot), code.frame().size(), inst), (Some(7), 0, five));
    assert_eq!(lines(&code), ["PseudoRET"]);
}

#[test]
fn a_root_is_loaded_again_even_if_its_register_is_preserved() {
    let mut builder = Builder::new("moved", &setup().callee_saved(&[]));
    let (x, callee) = (builder.argument::<gpr>(Reg::x10), builder.symbol("f").into());
    builder.push(Inst::PseudoCALL { callee }).preserves(&[Reg::x10]).root(x).root(x);
    builder.push(Inst::PseudoRET {}).input(Reg::x10, x);
    let listing = "frame of 8 bytes, saving []\n    slot 0 is at 0\nblock 0:\n    SD x10, slot 0, 0  ; spill\n    \
                   PseudoCALL symbol 0  ; locates slot 0, slot 0\n    LD x10, slot 0, 0  ; reload\n    PseudoRET\n";
    assert_eq!(allocate(builder).to_string(), listing);
}

/// Reads a value before and after a call that preserves nothing.
fn across_a_call(
    setup: Setup<Machine>,
    make: fn(&mut Builder<Machine>) -> Value<gpr>,
) -> Code<Machine> {
    let mut builder = Builder::new("across", &setup.callee_saved(&[]));
    let (x, callee) = (make(&mut builder), builder.symbol("f").into());
    builder.push(observe(x));
    builder.call(Inst::PseudoCALL { callee });
    builder.push(Inst::PseudoRET {}).input(Reg::x10, x);
    allocate(builder)
}

#[test]
fn a_value_at_home_is_never_stored() {
    let code = across_a_call(setup(), |builder| builder.home(3));
    assert_eq!(
        (count(&code, Origin::Spill), count(&code, Origin::Reload), code.frame().size()),
        (0, 2, 0)
    );
    let Inst::LD { mem, .. } = code.insts()[0].inst else { panic!("{code}") };
    assert!(matches!(mem.base, Optional::Slot(slot) if code.frame().home(slot) == Some(3)));
}

#[test]
fn a_load_from_a_pinned_register_is_repeated_and_nothing_may_write_that() {
    let from_context = |builder: &mut Builder<Machine>| {
        let d = builder.value();
        builder.push(Inst::LD { d, mem: address(Value::fixed(Reg::x27), 16) }).invariant();
        d
    };
    assert_eq!(count(&across_a_call(setup().reserve(&[Reg::x27]), from_context), Origin::Spill), 1);
    let code = across_a_call(setup().pin(&[Reg::x27]), from_context);
    assert_eq!((count(&code, Origin::Spill), &*lines(&code)[3]), (0, "LD x10, x27, 16"));

    let mut builder = Builder::new("writes", &setup().pin(&[Reg::x27]));
    builder.push(Inst::LUI { d: Value::fixed(Reg::x27), k: 1.into() });
    builder.push(Inst::PseudoRET {});
    assert_eq!(kind_of(builder), Malformed::WritesPinned { reg: "x27" }.into());
}

#[test]
fn a_handler_gets_the_outputs_the_roots_and_the_arguments_of_each_call_that_throws() {
    let mut builder = builder();
    let (x, result, callee) =
        (builder.argument::<gpr>(Reg::x10), builder.value(), builder.symbol("f").into());
    let handler = builder.cold_block();
    let param = builder.param::<gpr>(handler);
    for _ in 0..2 {
        builder.pass(param, x);
        builder
            .call(Inst::PseudoCALL { callee })
            .unwinds_to(handler)
            .root(x)
            .output(Reg::x10, result);
        builder.push(observe(result));
    }
    builder.push(Inst::PseudoRET {});
    builder.begin(handler);
    builder.push(Inst::PseudoRET {}).input(Reg::x10, result).input(Reg::x11, param);
    let code = allocate(builder);
    let throwing = Vec::from_iter(code.blocks().filter(|it| it.landing.is_some()));
    assert!(throwing.len() == 2 && throwing[0].landing != throwing[1].landing, "{code}");
    assert!(
        throwing.iter().all(|it| matches!(it.insts.last().unwrap().inst, Inst::PseudoCALL { .. }))
    );
    let usual = [
        "SD x10, slot 0, 0",
        "PseudoCALL symbol 0",
        "SW x10, x0, 0",
        "PseudoCALL symbol 0",
        "SW x10, x0, 0",
        "PseudoRET",
    ];
    assert_eq!(lines(&code)[..6], usual, "{code}");
    assert!(lines(&code)[6..].contains(&"LD x11, slot 0, 0".to_owned()), "{code}");
}

fn with_two_entries(falls_into_the_second: bool) -> Builder<Machine> {
    let mut builder = builder();
    let (second, join) = (builder.entry(), builder.block());
    let (x, param) = (builder.argument::<gpr>(Reg::x10), builder.param(join));
    if !falls_into_the_second {
        builder.pass(param, x);
        builder.push(Inst::PseudoBR { target: join });
    }
    builder.begin(second);
    let y = builder.argument(Reg::x12);
    builder.pass(param, y);
    builder.begin(join);
    builder.push(Inst::PseudoRET {}).input(Reg::x10, param);
    builder
}

#[test]
fn a_further_entry_has_arguments_of_its_own_and_no_edge_to_it() {
    let code = allocate(with_two_entries(false));
    assert_eq!(Vec::from_iter(code.blocks().map(|it| it.label.id().index())), [0, 1, 2]);
    assert_eq!(lines(&code), ["PseudoBR block 2", "COPY x10, x12", "PseudoRET"]);
    assert!(matches!(
        kind_of(with_two_entries(true)),
        ErrorKind::Malformed(Malformed::EdgeToEntry(_))
    ));
}

#[test]
fn a_variable_is_followed_through_a_spill_and_a_loop_and_changes_no_code() {
    let [plain, described] = [false, true].map(|describes| {
        let mut builder = Builder::new("followed", &setup().callee_saved(&[]));
        let (x, callee, again) =
            (builder.argument::<gpr>(Reg::x11), builder.symbol("f").into(), builder.value());
        let (body, exit) = (builder.block(), builder.block());
        describes.then(|| builder.describe(4, x));
        builder.begin(body);
        builder.call(Inst::PseudoCALL { callee }).output(Reg::x10, again);
        builder.push(Inst::BNE { a: again, b: zero(), target: body });
        builder.begin(exit);
        builder.push(observe(x));
        describes.then(|| builder.describe(4, again));
        builder.push(Inst::PseudoRET {}).input(Reg::x10, again);
        allocate(builder)
    });
    assert_eq!(lines(&plain), lines(&described));
    let found = Vec::from_iter(
        described.variables().iter().map(|it| (it.number, it.insts.clone(), it.place.to_string())),
    );
    assert_eq!(
        found,
        [(0..1, "x11"), (1..5, "slot 0"), (5..6, "x10")].map(|(insts, place)| (
            4,
            insts,
            place.to_owned()
        )),
        "{described}"
    );
}

#[test]
fn instructions_and_functions_print_with_their_operands() {
    let mut builder = builder();
    let (a, d) = (builder.argument(Reg::x10), builder.value());
    let add = Inst::XORI { d, a, k: 3.into() };
    assert_eq!(
        (add.to_string(), format!("{add:?}")),
        ("XORI %1, %0, 3".to_owned(), "XORI { d: %1, a: %0, k: 3 }".to_owned())
    );
    builder.push(add);
    builder.unreachable();
    assert_eq!(
        builder.finish().unwrap().to_string(),
        "block 0:\n    COPY %0, x10\n    XORI %1, %0, 3\n"
    );
}

#[test]
fn a_jump_to_the_next_block_is_kept_if_it_locates_anything() {
    let mut builder = builder();
    let (x, next) = (builder.argument::<gpr>(Reg::x10), builder.block());
    let jump = builder.push(Inst::PseudoBR { target: next }).locate(x).id();
    builder.begin(next);
    builder.push(Inst::PseudoRET {});
    assert_eq!(allocate(builder).located(jump), [Place::Reg(Reg::x10)]);
}

#[test]
fn mistakes_name_the_call_and_the_located_value() {
    let message = |body: fn(&mut Builder<Machine>)| crate::outcome(body).unwrap_err().to_string();
    let unwritten = message(|builder| {
        let values = [builder.argument::<gpr>(Reg::x10), builder.value()];
        builder.push(observe(zero())).roots(values);
    });
    assert!(
        unwritten.starts_with("instruction 0 (SW), operand 1 (`located value`): a use with no def"),
        "{unwritten}"
    );
    let never_begun = message(|builder| {
        let (callee, handler) = (builder.symbol("f").into(), builder.block());
        builder.call(Inst::PseudoCALL { callee }).unwinds_to(handler);
    });
    assert_eq!(never_begun, "instruction 0 (PseudoCALL): block 1 is named but never begun");
    let no_call = message(|builder| {
        let handler = builder.block();
        builder.push(observe(zero())).unwinds_to(handler);
        builder.begin(handler);
    });
    assert!(no_call.contains("a handler for what is not a call"), "{no_call}");
}
