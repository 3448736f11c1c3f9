//! Random merges, against a model that knows each value's points as bits.

use fastrand::Rng;

use super::{LiveRange, MergeSets, Value};

const VALUES: usize = 12;
const MAX_LANES: usize = 4;

/// An attempt to merge two values, the state that it meets, and each value's points.
struct Trial<'a> {
    sets: &'a mut MergeSets,
    points: &'a [u32],
    a: Value,
    b: Value,
    distance: isize,
}

/// Makes many attempts in turn. `test` must carry out each.
fn trials(test: impl Fn(&mut Trial) -> bool) {
    let mut outcomes = [0; 2];
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let points: Vec<u32> = (0..VALUES).map(|_| 3 << rng.u8(..15) | 1 << rng.u8(..16)).collect();
        let sets = &mut MergeSets::default();
        sets.reset(points.iter().map(|&points| range_of(points)), MAX_LANES);
        for _ in 0..30 {
            let [a, b] = [(); 2].map(|()| Value::new(rng.usize(..VALUES)));
            let mut trial = Trial { sets, points: &points, a, b, distance: rng.isize(-3..=3) };
            outcomes[usize::from(test(&mut trial))] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 1000), "both outcomes are common: {outcomes:?}");
}

fn range_of(points: u32) -> LiveRange {
    LiveRange::of((0..32).filter(|point| points >> point & 1 == 1).map(|point| (point, point + 1)))
}

impl Trial<'_> {
    fn merge(&mut self) -> bool {
        self.sets.merge(self.a, self.b, self.distance)
    }

    /// The members of a value's set, each with its distance from that value.
    fn around(&self, value: Value) -> Vec<(Value, isize)> {
        let offset = |value| self.sets.offset(value) as isize;
        let is_member = |&other: &Value| self.sets.leader(other) == self.sets.leader(value);
        let members = (0..VALUES).map(Value::new).filter(is_member);
        members.map(|other| (other, offset(other) - offset(value))).collect()
    }

    /// What [`Self::around`] would say of `a` after the merge.
    fn union(&self) -> Vec<(Value, isize)> {
        let mut union = self.around(self.a);
        union.extend(self.around(self.b).iter().map(|&(value, at)| (value, at + self.distance)));
        union.sort_unstable();
        union
    }
}

#[test]
fn the_merge_test_is_symmetric() {
    trials(|trial| {
        let Trial { a, b, distance, .. } = *trial;
        assert_eq!(trial.sets.can_merge(a, b, distance), trial.sets.can_merge(b, a, -distance));
        trial.merge()
    });
}

#[test]
fn a_refusal_changes_nothing() {
    trials(|trial| {
        let before = format!("{:?}", trial.sets);
        let merged = trial.merge();
        assert_eq!(format!("{:?}", trial.sets) != before, merged);
        merged
    });
}

#[test]
fn a_merge_brings_every_lane_along() {
    trials(|trial| {
        let union = trial.union();
        let merged = trial.merge();
        assert!(!merged || trial.around(trial.a) == union);
        merged
    });
}

#[test]
fn two_sets_merge_unless_a_lane_would_hold_two_live_values_or_the_row_is_too_long() {
    trials(|trial| {
        let union = trial.union();
        let suits = |(&(a, lane_a), &(b, lane_b)): (&(Value, isize), &(Value, isize))| {
            let clashes = lane_a == lane_b && trial.points[a] & trial.points[b] != 0;
            a != b && !clashes && lane_a.abs_diff(lane_b) < MAX_LANES
        };
        let pairs = (0..union.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let expected = pairs.map(|(a, b)| (&union[a], &union[b])).all(suits);
        assert_eq!(trial.merge(), expected);
        expected
    });
}
