//! No variable is ever looked for in the wrong place, in random functions with too few registers.

use super::debugger::{Debugger, Sightings};
use crate::case::Case;
use crate::written::TARGET;
use fastrand::Rng;
use regalloc_random::phrases::Phrases;

const VARIABLES: u32 = 3;

static PHRASES: Phrases = Phrases {
    classes: &[('s', "sreg", 10, "S_IN")],
    arguments: "",
    openings: &[],
    topics: &[&[
        "%s1:sreg = S_IN",
        "%s1:sreg = S_NEXT %s2:sreg",
        "%s1:sreg = COPY %s2:sreg",
        "%s1:sreg = S_SET 0",
        "%s1:sreg = S_SET 1",
        "CALL nothing",
        "NOTE $noreg, 0",
        "NOTE %s1:sreg, 0",
        "NOTE %s1:sreg, 1",
        "NOTE %s1:sreg, 2",
        "S_OUT %s1:sreg",
        "S_OUT %s1:sreg; S_OUT %s2:sreg",
    ]],
    branches: &["BRANCH %bb.1 @next", "JUMP %bb.1", "@next"],
    returns: &["RET"],
};

#[test]
fn a_debugger_sees_the_values_of_the_input() {
    let mut seen = Sightings::default();
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let case = Case::with(TARGET, &PHRASES.program(random.fork()).body(), |_| {});
        for follows_writes in [false, true] {
            Debugger::new(&case, follows_writes).run(random, VARIABLES, &mut seen);
        }
    }
    let Sightings { registers, slots, missing } = seen;
    // Most values are dead for most of the time.
    assert!(registers.min(slots) > missing / 10, "{registers}, {slots}, {missing}");
}
