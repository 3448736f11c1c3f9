//! Refuses a feature that the target does not have, which the policy would silently ignore.

use crate::Malformed;
use crate::prelude::*;
use crate::tables::Target;

pub(super) fn check<'a>(
    target: &Target,
    names: impl IntoIterator<Item = &'a str>,
) -> Result<(), Malformed> {
    let known = target.policy.features;
    let Some(name) = names.into_iter().find(|name| !known.is_empty() && !known.contains(name))
    else {
        return Ok(());
    };
    let hint = nearest(name, known).map(|meant| format!("; did you mean `{meant}`?"));
    Err(Malformed::Setup(format!("unknown feature `{name}`{}", hint.unwrap_or_default())))
}

fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let distances = known.iter().map(|&it| (distance(name, it), it));
    let (distance, nearest) = distances.min_by_key(|&(distance, _)| distance)?;
    (distance <= name.len().div_ceil(3)).then_some(nearest)
}

/// Levenshtein's, whatever the case. The crates that have it need `std`.
fn distance(from: &str, to: &str) -> usize {
    let mut row = Vec::from_iter(0..=to.len());
    for ours in from.bytes() {
        let mut diagonal = row[0];
        row[0] += 1;
        for (at, theirs) in to.bytes().enumerate() {
            let replaced = diagonal + usize::from(!ours.eq_ignore_ascii_case(&theirs));
            diagonal = row[at + 1];
            row[at + 1] = replaced.min(diagonal + 1).min(row[at] + 1);
        }
    }
    row[to.len()]
}
