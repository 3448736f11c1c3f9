//! Code that wasmtime compiles on our allocator, with both checkers on, must do what it should.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use allocators::{Allocator, Kind, loops};
use anyhow::{Context, Result};
use regalloc_cranelift::{Checks, compile, programs, run, with_allocator};
use regalloc_harness::{Corpus, Level, Printed};
use regalloc2::Ctx;
use wasmtime::{Config, Engine, Instance, Module, Store};

const OURS: [Kind; 2] = [Kind::Ours, Kind::Fast];

/// The module on our two tiers and on ion. Fails unless ours really made the first two.
fn compile_all(wasm: &[u8]) -> Result<[Module; 3]> {
    let ion = compile(wasm, Kind::Ion, Checks::Off)?.module;
    let [ours, fast] = OURS.map(|kind| {
        let ours = compile(wasm, kind, Checks::On)?;
        assert!(ours.capture.0.len() >= ours.module.functions().len(), "some did not come to us");
        assert!(ours.module.text() != ion.text(), "the code is ion's");
        anyhow::Ok(ours.module)
    });
    Ok([ours?, fast?, ion])
}

/// The reference is the program as clang compiles it for the host.
fn prints_what_native_code_does(name: &str) -> Result<()> {
    let corpus = Corpus::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("target"))?;
    let program = programs().find(|program| program.name == name).context("no such program")?;
    let (wasm, expected) =
        (corpus.webassembly(program)?, corpus.build(program, Level::V1)?.reference_output()?);
    let bytes = fs::read(&wasm.module)?;
    for module in &compile_all(&bytes)?[..OURS.len()] {
        Printed { stdout: run(module, wasm.input.as_deref())?, stderr: String::new() }
            .expect(&expected)?;
    }
    is_proved_on_aarch64(&bytes)
}

fn is_proved_on_aarch64(wasm: &[u8]) -> Result<()> {
    let mut config = Config::new();
    let engine = Engine::new(config.target("aarch64-unknown-linux-gnu")?)?;
    let (_, capture) =
        with_allocator(Kind::Ours, Checks::Off, || Ok(engine.precompile_module(wasm)?))?;
    allocators::prove(&capture)
}

macro_rules! programs {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            prints_what_native_code_does(stringify!($name))
        }
    )*};
}
programs!(bzip2 opus sqlite zlib zstd);

/// Compares the exported `main`, from a number to a number, with the same code on ion.
fn computes_what_ion_does(fields: &str) -> Result<()> {
    let wasm = wat::parse_str(format!("(module {fields})"))?;
    let results = compile_all(&wasm)?.map(|module| {
        let mut store = Store::new(module.engine(), ());
        let instance = Instance::new(&mut store, &module, &[])?;
        let main = instance.get_typed_func::<i64, i64>(&mut store, "main")?;
        (1..50).map(|seed| Ok(main.call(&mut store, seed * 0x1_0305_0709)?)).collect()
    });
    let [ours, fast, ion]: [Result<Vec<i64>>; 3] = results;
    let ion = ion?;
    assert!(ion.iter().any(|&result| result != ion[0]), "the result is a constant");
    assert_eq!([&ours?, &fast?], [&ion; 2]);
    is_proved_on_aarch64(&wasm)
}

fn repeat(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut all, number| {
        _ = writeln!(all, "{}", text(number));
        all
    })
}

/// Cranelift lets those that come back on the stack be anywhere.
#[test]
fn a_call_returns_more_values_than_there_are_registers() -> Result<()> {
    let results = "i64 f64 ".repeat(30);
    let make = repeat(30, |n| {
        format!(
            "(i64.rotl (local.get 0) (i64.const {n}))
             (f64.convert_i64_s (i64.shr_u (local.get 0) (i64.const {n})))"
        )
    });
    let mix = "i64.reinterpret_f64 i64.add local.get 0 i64.const 7 i64.rotl i64.xor local.set 0\n";
    computes_what_ion_does(&format!(
        "(func $many (param i64) (result {results}) {make})
         (func (export \"main\") (param i64) (result i64)
           (call $many (local.get 0)) {} local.get 0)",
        mix.repeat(30)
    ))
}

#[test]
fn vectors_live_across_calls_and_change_places_in_a_loop() -> Result<()> {
    let fill = repeat(24, |n| {
        let lane = format!("(i64.mul (local.get 0) (i64.const {}))", 2 * n + 3);
        format!("(local.set {} (i64x2.replace_lane 1 (i64x2.splat (local.get 0)) {lane}))", n + 2)
    });
    let push = repeat(24, |n| format!("local.get {}", n + 2));
    let rotate = repeat(24, |n| format!("local.set {}", (24 - n) % 24 + 2));
    computes_what_ion_does(&format!(
        "(func $stir (param v128 v128) (result v128) (i64x2.mul (local.get 0) (local.get 1)))
         (func (export \"main\") (param i64) (result i64) (local i32 {})
           {fill}
           (loop
             (local.set 2 (i32x4.add (local.get 2) (call $stir (local.get 9) (local.get 20))))
             {push} {rotate}
             (br_if 0 (i32.ne (local.tee 1 (i32.add (local.get 1) (i32.const 1))) (i32.const 40))))
           {push} {}
           (local.set 2)
           (i64.sub (i64x2.extract_lane 0 (local.get 2)) (i64x2.extract_lane 1 (local.get 2))))",
        "v128 ".repeat(24),
        "i64x2.sub ".repeat(23),
    ))
}

#[test]
fn tail_calls_permute_arguments_in_registers_and_on_the_stack() -> Result<()> {
    let permuted = repeat(13, |n| format!("local.get {}", 5 * n % 13 + 1));
    let first = repeat(13, |n| format!("(i64.div_s (local.get 0) (i64.const {}))", n + 1));
    let all = repeat(13, |n| format!("local.get {}", n + 1));
    computes_what_ion_does(&format!(
        "(type $t (func (param i32 {}) (result i64)))
         (table funcref (elem $turn))
         (func $turn (type $t)
           (if (local.get 0) (then
             (local.set 3 (i64.rem_u (local.get 4) (i64.or (local.get 9) (i64.const 1))))
             (i32.sub (local.get 0) (i32.const 1)) {permuted}
             (return_call_indirect (type $t) (i32.const 0))))
           {all} {})
         (func (export \"main\") (param i64) (result i64) i32.const 9 {first} return_call $turn)",
        "i64 ".repeat(13),
        "i64.sub ".repeat(12),
    ))
}

/// Wasmtime's calls then have results on two edges.
#[test]
fn values_outlive_a_call_that_throws() -> Result<()> {
    let fill =
        repeat(20, |n| format!("(local.set {} (i64.rotl (local.get 0) (i64.const {n})))", n + 1));
    let all = repeat(20, |n| format!("local.get {} i64.sub", n + 1));
    computes_what_ion_does(&format!(
        "(tag $odd (param i64))
         (func $halve (param i64) (result i64)
           (if (i32.wrap_i64 (i64.and (local.get 0) (i64.const 1))) (then (throw $odd (i64.mul (local.get 0) (i64.const 3)))))
           (i64.shr_u (local.get 0) (i64.const 1)))
         (func (export \"main\") (param i64) (result i64) (local {})
           {fill}
           (block $caught (result i64) (try_table (result i64) (catch $odd $caught)
             (local.set 3 (call $halve (local.get 0))) (call $halve (local.get 3))))
           {all})",
        "i64 ".repeat(20),
    ))
}

#[test]
fn a_runtimes_loops_access_memory_no_more_than_on_ion() -> Result<()> {
    let [loads, stores] = loops::ion()?;
    for (are_roots, is_hurried) in [(false, false), (false, true), (true, false), (true, true)] {
        let ours = loops::ours(are_roots, is_hurried)?;
        assert!(ours[0] <= loads && ours[1] <= stores, "{ours:?}, and not {loads} and {stores}");
    }
    Ok(())
}

#[test]
fn labelled_values_have_locations_about_as_widely_as_on_ion() -> Result<()> {
    let corpus = Corpus::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("target"))?;
    let wasm = fs::read(corpus.webassembly(programs().next().context("no program")?)?.module)?;
    let engine = Engine::new(Config::new().debug_info(true))?;
    let (_, capture) =
        with_allocator(Kind::Ours, Checks::On, || Ok(engine.precompile_module(&wasm)?))?;
    let [ours, ion] = [Kind::Ours, Kind::Ion].map(|kind| {
        let (mut allocator, mut context, mut covered) = (Allocator::new(kind), Ctx::default(), 0);
        for function in &capture.0 {
            allocator.run(function, &mut context)?;
            let ranges = &context.output.debug_locations;
            assert!(ranges.is_sorted_by_key(|it| (it.0, it.1)));
            covered +=
                ranges.iter().map(|it| it.2.inst().index() - it.1.inst().index()).sum::<usize>();
        }
        anyhow::Ok(covered)
    });
    let (ours, ion) = (ours?, ion?);
    println!("labels have a location at {ours} instructions, and on ion at {ion}");
    assert!(ion > 10_000 && 10 * ours >= 8 * ion);
    Ok(())
}
