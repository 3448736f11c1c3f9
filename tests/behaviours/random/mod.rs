//! Random functions with few registers, each of which must allocate and pass the checker.
//!
//! `REGALLOC_TEST_SEEDS=0..100000` runs other seeds than the usual ones. A function that fails is
//! shrunk, and printed as MIR that `alloc` reads.

mod amdgpu;
mod damage;
mod tuples;
mod x86;

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use regalloc_core::tables::Target;
use regalloc_core::{Allocator, Technique, mir};
use regalloc_random::phrases::Phrases;
use regalloc_random::seeds;

use crate::case::{Case, Code};

const MOST_REPORTS: usize = 3;

type Program = regalloc_random::Program<&'static str, String>;

pub struct Vocabulary {
    target: &'static Target,
    /// The processor whose budgets hold, unless it is the default one.
    cpu: Option<&'static str>,
    modes: &'static [&'static str],
    /// The registers that every phrase can make do with, and those that a function may get too.
    registers: (&'static str, &'static str),
    phrases: &'static Phrases,
}

impl Vocabulary {
    fn program(&self, seed: u64) -> Program {
        self.phrases.program(Rng::with_seed(seed))
    }

    /// The seed chooses the mode and the registers, which stay the same as a program shrinks.
    fn case_of(&self, program: &Program, seed: u64) -> Case {
        let (mut rng, (needed, optional)) = (Rng::with_seed(!seed), self.registers);
        let (share, mode) = (rng.f32().powi(2), rng.choice(self.modes).unwrap());
        let extra = optional.split_whitespace().filter(|_| rng.f32() < share);
        let mut case =
            Case::on_cpu(self.target, self.cpu, &program.declarations(), &program.body());
        // Without sharing, the scalars' slots would fill the few vector registers that hold them.
        let has_memory = case.function.setup.spill_lanes.is_none();
        case.function.returns_twice = program.returns_twice && has_memory;
        case.mode(mode).only(&Vec::from_iter(extra.chain([needed])).join(" "))
    }

    fn case(&self, seed: u64) -> Case {
        self.case_of(&self.program(seed), seed)
    }
}

#[test]
fn random_x86_functions_allocate_and_pass_the_checker() {
    try_seeds(&x86::VOCABULARY, 300, &[4309, 4667, 22235]);
}

#[test]
fn random_functions_with_tuples_allocate_and_pass_the_checker() {
    try_seeds(&tuples::VOCABULARY, 200, &[586, 1324, 5293]);
}

#[test]
fn random_divergent_functions_allocate_and_pass_the_checker() {
    try_seeds(&amdgpu::VOCABULARY, 60, &[]);
}

#[test]
fn random_matrix_functions_allocate_and_pass_the_checker() {
    try_seeds(&amdgpu::MATRIX_VOCABULARY, 60, &[]);
}

#[test]
fn a_reused_allocator_gives_the_same_code_as_a_new_one() {
    for (vocabulary, count) in [(&x86::VOCABULARY, 40), (&amdgpu::VOCABULARY, 8)] {
        let mut reused = Allocator::new(vocabulary.target);
        // The second round meets machines that other functions have added constraints to.
        for seed in (0..count).chain((0..count).rev()) {
            let case = vocabulary.case(seed);
            let (again, fresh) = (case.allocate_with(&mut reused), case.allocate());
            assert_eq!(again.to_string(), fresh.to_string(), "seed {seed}");
            assert_eq!(again.allocation.slots, fresh.allocation.slots, "seed {seed}");
        }
    }
}

#[test]
fn recolouring_takes_moves_out_of_wide_and_masked_banks() {
    let moves = |allocate: fn(&Case) -> Code| -> usize {
        (0..20).map(|seed| allocate(&amdgpu::VOCABULARY.case(seed)).added().moves).sum()
    };
    let (with, without) =
        (moves(Case::allocate), moves(|it| it.allocate_without(Technique::Recolouring)));
    assert!(with < without, "{with} moves against {without}");
}

/// The `rare` seeds reach what none of the `usual` number does.
fn try_seeds(vocabulary: &'static Vocabulary, usual: u64, rare: &[u64]) {
    let mut failed = Vec::new();
    for seed in seeds(usual).chain(rare.iter().copied()) {
        let program = vocabulary.program(seed);
        let fault = |program: &Program| fault(&vocabulary.case_of(program, seed));
        let Some(first) = fault(&program) else { continue };
        failed.push(seed);
        if failed.len() <= MOST_REPORTS {
            let program = program.shrink(|less| fault(less).is_some_and(|f| alike(&f, &first)));
            let dump = mir::dump(vocabulary.target, &vocabulary.case_of(&program, seed).function);
            println!("seed {seed}: {}\n{dump}", fault(&program).unwrap_or(first));
        }
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

fn fault(case: &Case) -> Option<String> {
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
