//! Random functions with few registers, each of which must allocate and pass the checker.
//!
//! `REGALLOC_TEST_SEEDS=0..100000` runs other seeds than the usual ones. A function that fails is
//! shrunk, and printed as MIR that `alloc` reads.

mod amdgpu;
mod damage;
mod program;
mod tuples;
mod x86;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use regalloc_core::{Allocator, mir};

use program::{Program, Vocabulary};

const MOST_REPORTS: usize = 3;

#[test]
fn random_x86_functions_allocate_and_pass_the_checker() {
    try_seeds(&x86::VOCABULARY, 300);
}

#[test]
fn random_functions_with_tuples_allocate_and_pass_the_checker() {
    try_seeds(&tuples::VOCABULARY, 200);
}

#[test]
fn random_divergent_functions_allocate_and_pass_the_checker() {
    try_seeds(&amdgpu::VOCABULARY, 60);
}

#[test]
fn a_reused_allocator_gives_the_same_code_as_a_new_one() {
    for (vocabulary, count) in [(&x86::VOCABULARY, 40), (&amdgpu::VOCABULARY, 8)] {
        let mut reused = Allocator::new(vocabulary.target);
        // The second round meets machines that other functions have added constraints to.
        for seed in (0..count).chain((0..count).rev()) {
            let case = Program::new(vocabulary, seed).case();
            let (again, fresh) = (case.allocate_with(&mut reused), case.allocate());
            assert_eq!(again.to_string(), fresh.to_string(), "seed {seed}");
            assert_eq!(again.allocation.slots, fresh.allocation.slots, "seed {seed}");
        }
    }
}

fn seeds(usual: u64) -> Range<u64> {
    let Ok(text) = std::env::var("REGALLOC_TEST_SEEDS") else { return 0..usual };
    let ends = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    ends.filter(|seeds| !seeds.is_empty()).expect("REGALLOC_TEST_SEEDS is a range such as 0..500")
}

fn try_seeds(vocabulary: &'static Vocabulary, usual: u64) {
    let mut failed = Vec::new();
    for seed in seeds(usual) {
        let program = Program::new(vocabulary, seed);
        let Some(first) = fault(&program) else { continue };
        failed.push(seed);
        if failed.len() <= MOST_REPORTS {
            let program = program.shrink(|less| fault(less).is_some_and(|f| alike(&f, &first)));
            let dump = mir::dump(vocabulary.target, &program.case().function);
            println!("seed {seed}: {}\n{dump}", fault(&program).unwrap_or(first));
        }
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

fn fault(program: &Program) -> Option<String> {
    let case = program.case();
    let attempt = AssertUnwindSafe(|| case.try_with(&mut Allocator::new(case.target)).err());
    catch_unwind(attempt).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        Some(format!("Panic: {}", text.or(panic.downcast_ref().copied()).unwrap_or_default()))
    })
}

/// Whether two faults are of one kind, so that shrinking does not stray to another.
fn alike(a: &str, b: &str) -> bool {
    a.split([':', '(']).next() == b.split([':', '(']).next()
}
