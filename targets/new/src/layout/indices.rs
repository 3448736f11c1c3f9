//! What each sub-register index means.

use std::collections::{BTreeMap, BTreeSet};

use super::Place;
use crate::subject::Subject;

pub struct Index<'a> {
    /// Where it leads, within a register at the start of the first bank.
    pub place: Place,
    /// The bank in which it means another index, and that other.
    pub except: Option<(usize, &'a str)>,
}

/// One that has several meanings in other ways is left out. A function that uses it is then refused.
pub(super) fn find<'a>(
    subject: &'a Subject,
    places: &BTreeMap<&'a str, Place>,
) -> BTreeMap<&'a str, Index<'a>> {
    let mut meanings = BTreeMap::<&str, BTreeMap<Place, BTreeSet<usize>>>::new();
    for (&name, whole) in places.iter().filter(|(_, it)| it.offset == 0) {
        for (index, part) in &subject.llvm.registers[name].parts {
            let Some(part) = places.get(&**part).filter(|it| it.unit >= whole.unit) else {
                continue;
            };
            let meaning = Place { bank: 0, unit: part.unit - whole.unit, ..*part };
            meanings.entry(index).or_default().entry(meaning).or_default().insert(whole.bank);
        }
    }
    let sole =
        |place: Place| meanings.iter().find(|(_, all)| all.keys().eq([&place])).map(|it| *it.0);
    let choose = |all: &BTreeMap<Place, BTreeSet<usize>>| match Vec::from_iter(all)[..] {
        [(&place, _)] => Some(Index { place, except: None }),
        [a, b] if a.1.is_disjoint(b.1) => {
            [[a, b], [b, a]].into_iter().find_map(|[(&place, _), (&other, banks)]| {
                let bank = *banks.first().filter(|_| banks.len() == 1)?;
                Some(Index { place, except: Some((bank, sole(other)?)) })
            })
        }
        _ => None,
    };
    meanings.iter().filter_map(|(&index, all)| Some((index, choose(all)?))).collect()
}
