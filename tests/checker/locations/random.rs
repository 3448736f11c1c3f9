//! No variable is ever looked for in the wrong place, in random functions with too few registers.

use super::debugger::{Debugger, Sightings};
use crate::case::Case;
use crate::written::TARGET;
use fastrand::Rng;

const VREGS: u32 = 7;
const VARIABLES: u32 = 4;

fn instruction(random: &mut Rng) -> String {
    let (a, b) = (random.u32(..VREGS), random.u32(..VREGS));
    match random.u32(..16) {
        0 | 1 => format!("%{a}:sreg = S_IN"),
        2 | 3 => format!("%{a}:sreg = S_NEXT %{b}:sreg"),
        4 | 5 => format!("%{a}:sreg = COPY %{b}:sreg"),
        6 => format!("%{a}:sreg = S_SET {}", random.u32(..3)),
        7 => "CALL nothing".to_owned(),
        8 => format!("NOTE $noreg, {}", random.u32(..VARIABLES)),
        9..12 => format!("NOTE %{a}:sreg, {}", random.u32(..VARIABLES)),
        _ => format!("S_OUT %{a}:sreg"),
    }
}

fn body(random: &mut Rng) -> String {
    let blocks = random.usize(1..8);
    let mut lines = vec!["bb.0:\nsuccessors: %bb.1".to_owned()];
    let defined = (0..VREGS).filter(|_| random.u32(..8) != 0);
    lines.extend(defined.map(|vreg| format!("%{vreg}:sreg = S_IN")));
    for block in 1..=blocks {
        let (next, other) = (block + 1, random.usize(1..=blocks));
        let branches = other != next && random.bool();
        let also = if branches { format!(", %bb.{other}") } else { String::new() };
        lines.push(format!("bb.{block}:\nsuccessors: %bb.{next}{also}"));
        lines.extend((0..random.usize(..10)).map(|_| instruction(random)));
        lines.extend(branches.then(|| format!("BRANCH %bb.{other}")));
    }
    lines.push(format!("bb.{}:\nRET", blocks + 1));
    lines.join("\n")
}

#[test]
fn a_debugger_sees_the_values_of_the_input() {
    let mut seen = Sightings::default();
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let case = Case::with(TARGET, &body(random), |_| {});
        for follows_writes in [false, true] {
            Debugger::new(&case, follows_writes).run(random, VARIABLES, &mut seen);
        }
    }
    let Sightings { registers, slots, missing } = seen;
    // Most values are dead for most of the time.
    assert!(registers.min(slots) > missing / 10, "{registers}, {slots}, {missing}");
}
