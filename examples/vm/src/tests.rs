//! Compiled code must give what the interpreter does, whenever objects move and guards fail.

#![cfg(all(target_arch = "x86_64", unix))]

use std::collections::HashSet;
use std::{mem, ptr};

use crate::bytecode::Op;
use crate::heap::Word;
use crate::native::Site;
use crate::state::{Options, Vm};
use crate::{interpreter, syntax};

const LISTS: &str = include_str!("../lists.lisp");
const NEVER: u64 = u64::MAX;
/// Each tier from the start, each from within the first loops, and one after the other.
const THRESHOLDS: [[u64; 2]; 5] = [[0, NEVER], [NEVER, 0], [2, NEVER], [NEVER, 2], [1, 4]];

fn run(source: &str, argument: i64, options: Options) -> (anyhow::Result<i64>, Vm) {
    let vm = Vm::new(syntax::parse(source).unwrap(), options, interpreter::call);
    (interpreter::run(&vm, Word::number(argument)).map(|it| vm.heap.as_number(it)), vm)
}

fn interpreted(argument: i64) -> i64 {
    run(LISTS, argument, Options { thresholds: [NEVER; 2], ..Options::default() }).0.unwrap()
}

/// Every safepoint collects.
fn restless(thresholds: [u64; 2]) -> Options {
    Options { thresholds, room: 1, collects_at_calls: true, failing_guard: None }
}

/// Each exit, or each safepoint, and whether code has stopped there.
fn sites(vm: &Vm, wants_exits: bool) -> Vec<(&Site, bool)> {
    let mut found = Vec::new();
    for (function, tiers) in vm.program.iter().zip(&vm.tiers) {
        for site in tiers.code.iter().flat_map(|it| it.get()).flat_map(|it| &it.sites) {
            let is_exit = !matches!(function.code[site.pc], Op::Cons(..) | Op::Call { .. });
            let has_stopped = vm.stopped_at.borrow().contains(&ptr::from_ref(site));
            found.extend((is_exit == wants_exits).then_some((site, has_stopped)));
        }
    }
    found
}

#[test]
fn the_language_means_what_it_says() {
    let source =
        "(define (main n) (let l (cons n (cons 1 nil))) (- (+ l (car l)) (car (cdr (cdr l)))))";
    for thresholds in [[NEVER; 2], [0, NEVER], [NEVER, 0]] {
        assert_eq!(run(source, 40, restless(thresholds)).0.unwrap(), 42);
    }
    let (result, vm) = run(LISTS, 60, Options::default());
    assert_eq!(result.unwrap(), interpreted(60));
    assert!(
        vm.tiers[1].code.iter().all(|tier| tier.get().is_some()),
        "`sum` went through both tiers"
    );
}

#[test]
fn every_safepoint_collects() {
    for thresholds in THRESHOLDS {
        let (result, vm) = run(LISTS, 7, restless(thresholds));
        assert_eq!(result.unwrap(), interpreted(7), "{thresholds:?}");
        let safepoints = sites(&vm, false);
        let missed = Vec::from_iter(safepoints.iter().filter(|it| !it.1));
        assert!(
            safepoints.len() > 15 && (missed.is_empty() || !thresholds.contains(&0)),
            "{missed:?}"
        );
    }
}

#[test]
fn every_guard_fails() {
    let expected = interpreted(2);
    for thresholds in THRESHOLDS {
        let (_, vm) = run(LISTS, 2, Options { failing_guard: Some(NEVER), ..restless(thresholds) });
        for nth in 1..=NEVER - vm.guards_to_go.get() {
            vm.guards_to_go.set(nth);
            vm.tiers.iter().for_each(|it| it.heat.set(0));
            let result = interpreter::run(&vm, Word::number(2)).unwrap();
            assert_eq!(result, Word::number(expected), "guard {nth} with {thresholds:?}");
        }
        if thresholds.contains(&0) {
            let exits = sites(&vm, true);
            let missed = Vec::from_iter(exits.iter().filter(|it| !it.1));
            assert!(exits.len() > 40 && missed.is_empty(), "of {}: {missed:?}", exits.len());
            let kinds = HashSet::<_>::from_iter(
                exits.iter().flat_map(|it| &it.0.locals).map(|it| mem::discriminant(&it.1)),
            );
            assert_eq!(
                kinds.len(),
                4,
                "some local is in a register, a slot, a home and a constant"
            );
        }
    }
}

#[test]
fn mistakes_are_named() {
    let endless = run("(define (main n) (+ 1 (main n)))", 0, Options::default()).0;
    assert_eq!(endless.unwrap_err().to_string(), "the stack is full");
    for (source, message) in [
        ("(define (main n) m)", "in `main`: `m` is not a variable"),
        ("(define (main n) (car n n))", "in `main`: there is no `car` of 2 arguments"),
        ("(main)", "`(main)` is not a definition"),
        ("", "the last function must take one number"),
    ] {
        assert_eq!(format!("{:#}", syntax::parse(source).err().unwrap()), message);
    }
}
