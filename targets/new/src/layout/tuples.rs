//! Tuples are runs of units, so they decide the order of those.

use std::collections::{BTreeMap, BTreeSet};

use super::{Bank, Place};
use crate::names::natural;
use crate::subject::Subject;

/// A register and its lanes.
pub(super) type Tuple<'a> = (&'a str, Vec<&'a str>);

/// The tuples whose lanes can lie side by side, which they then do in `banks`.
pub(super) fn find<'a>(
    subject: &'a Subject,
    singles: &BTreeMap<&'a str, Place>,
    banks: &mut [Bank<'a>],
) -> Vec<Tuple<'a>> {
    let (mut candidates, mut seen) = (Vec::new(), BTreeSet::new());
    for (_, class) in subject.classes() {
        let members =
            class.members.iter().map(String::as_str).filter(|it| !singles.contains_key(it));
        let found = members
            .filter(|&it| seen.insert(it))
            .filter_map(|it| Some((it, lanes(subject, singles, it)?)));
        candidates.extend(found.map(|it| (!class.legal, it)));
    }
    let has_gaps =
        |lanes: &[&str]| lanes.array_windows().any(|[a, b]| singles[b].unit != singles[a].unit + 1);
    candidates.sort_by_key(|(is_rare, (name, lanes))| {
        (*is_rare, has_gaps(lanes), lanes.len(), natural(name))
    });

    let mut rows = Rows::default();
    let unit = |lane: &&str| banks[singles[lane].bank].units[singles[lane].unit];
    candidates.retain(|(_, (_, lanes))| rows.join(&Vec::from_iter(lanes.iter().map(unit))));
    for bank in banks {
        let firsts = bank.units.iter().copied().filter(|it| !rows.previous.contains_key(it));
        bank.units = firsts.flat_map(|it| rows.from(it)).collect();
    }
    candidates.into_iter().map(|it| it.1).collect()
}

/// Of several tuples over the same units, the first is kept.
pub(super) fn place<'a>(tuples: &[Tuple<'a>], places: &mut BTreeMap<&'a str, Place>) {
    let mut taken = BTreeSet::new();
    for (name, lanes) in tuples {
        let place = Place { lanes: lanes.len(), ..places[lanes[0]] };
        if taken.insert(place) {
            places.insert(name, place);
        }
    }
}

/// The same part of several units of one bank, if a register is just that.
fn lanes<'a>(
    subject: &'a Subject,
    singles: &BTreeMap<&str, Place>,
    reg: &str,
) -> Option<Vec<&'a str>> {
    let registers = &subject.llvm.registers;
    let parts =
        registers[reg].parts.values().map(String::as_str).filter(|it| singles.contains_key(it));
    let mut lanes = Vec::from_iter(BTreeSet::from_iter(parts));
    let widest = lanes.iter().map(|it| singles[it].bytes).max()?;
    lanes.retain(|it| singles[it].bytes == widest);
    lanes.sort_by_key(|it| natural(it));
    let is_alike =
        |it: &&str| (singles[it].bank, singles[it].offset) == (singles[lanes[0]].bank, 0);
    let atoms: usize = lanes.iter().map(|&it| registers[it].units.len()).sum();
    let is_tuple =
        lanes.len() > 1 && lanes.iter().all(is_alike) && atoms == registers[reg].units.len();
    (is_tuple && (!subject.is_reserved(reg) || lanes.iter().any(|it| subject.is_reserved(it))))
        .then_some(lanes)
}

/// Units that must be neighbours.
#[derive(Clone, Default)]
struct Rows<'a> {
    next: BTreeMap<&'a str, &'a str>,
    previous: BTreeMap<&'a str, &'a str>,
}

impl<'a> Rows<'a> {
    fn from(&self, first: &'a str) -> impl Iterator<Item = &'a str> {
        std::iter::successors(Some(first), |it| self.next.get(it).copied())
    }

    /// Returns false, and changes nothing, if these cannot follow each other.
    fn join(&mut self, units: &[&'a str]) -> bool {
        let mut tried = self.clone();
        for &[a, b] in units.array_windows() {
            let is_open = !tried.next.contains_key(a) && !tried.previous.contains_key(b);
            if is_open && tried.from(b).all(|it| it != a) {
                tried.next.insert(a, b);
                tried.previous.insert(b, a);
            } else if tried.next.get(a) != Some(&b) {
                return false;
            }
        }
        *self = tried;
        true
    }
}
