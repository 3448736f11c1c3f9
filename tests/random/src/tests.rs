use regalloc_core::ir::Origin;

use crate::machine::{Program, lay_out, simulate};
use crate::{Bench, FUNCTIONS_PER_TARGET, report, try_seeds};

#[test]
fn random_functions_on_random_targets_keep_their_meaning() {
    let tally = try_seeds(0..600 * FUNCTIONS_PER_TARGET, 16);
    if let Some((seed, _)) = tally.failures.first() {
        panic!("{}\nAll failures: {:#?}", report(*seed), tally.failures);
    }
    assert!(tally.added.iter().all(|&count| count > tally.functions), "{:?}", tally.added);
}

/// A scratch slot that is folded in a function that returns twice, and a value that is derived from
/// a register to which nothing defined is copied. Tuples that fit only as the spiller placed them. A tie
/// in a live physical register. Something undefined that is read from the unit of a value whose def is
/// retargeted, or whose reload is folded. An early result that is tied to a copy of another use.
/// One value that a loop passes round in a physical register, in a function that returns twice.
/// Lanes that cannot be side by side where a step would be added for them.
#[test]
fn rare_shapes_keep_their_meaning() {
    for seed in [
        395, 105_559, 373_474, 791_366, 200_648, 242_257, 565_836, 1424, 4534, 4528, 2_191_842,
        100_504, 116_767,
    ] {
        assert!(try_seeds(seed..seed + 1, 1).failures.is_empty(), "{}", report(seed));
    }
}

/// Not every one is noticed: its path may not run, or its value be undefined or unread there.
#[test]
fn the_interpreter_notices_most_missing_reloads() {
    let (mut planted, mut noticed) = (0, 0);
    for seed in 0..200 {
        let mut bench = Bench::new(seed);
        let function = bench.function(seed);
        let mut allocation = bench.judge(&function, seed).unwrap();
        let is_reload = |&row: &usize| matches!(allocation.insts[row].origin, Origin::Reload(_));
        if let Some(row) = allocation.blocks[0].insts.range().find(is_reload) {
            allocation.insts[row].opcode = Some(bench.machine.opcodes.undefine);
            planted += 1;
            noticed += usize::from(simulate(bench.machine, &function, &allocation, seed).is_err());
        }
    }
    assert!(planted > 50 && noticed * 2 > planted, "{noticed} of {planted}");
}

#[test]
fn shrinking_keeps_only_what_the_failure_needs() {
    let machine = Bench::new(1).machine;
    let insts = |program: &Program| lay_out(machine, program).insts;
    let has_constant = |program: &Program| {
        let constants = &machine.opcodes.constants;
        insts(program).iter().any(|inst| constants.iter().any(|it| inst.opcode == Some(it.0)))
    };
    let programs = (0..).map(|seed| machine.program(seed));
    let large = programs.filter(|it| insts(it).len() > 60).find(has_constant).unwrap();
    assert!(insts(&large.shrink(has_constant)).len() < 8);
}
