//! Which features switch others on or off with them.

use indexmap::IndexSet;

use crate::model::Implications;
use crate::names::{unknown, words};
use crate::parse::manifest::Policy;
use crate::source::Diagnostics;

/// `known` are the features that may be named. Empty admits any.
pub fn implications(policy: &Policy, known: &[String], errors: &Diagnostics) -> Vec<Implications> {
    let mut upwards = Vec::new();
    for (base, extensions) in &policy.implied_by {
        let extensions = Vec::from_iter(words(extensions));
        for name in extensions.iter().chain([&base.0]) {
            if !known.is_empty() && !known.contains(&name.text) {
                unknown::<()>("feature", name, known.iter().map(String::as_str), errors);
            }
        }
        upwards.extend(extensions.into_iter().map(|it| (base.0.text.clone(), it.text)));
    }
    let downwards = Vec::from_iter(upwards.iter().cloned().map(|(from, to)| (to, from)));
    let features: IndexSet<_> = upwards.iter().flat_map(|(from, to)| [from, to]).collect();
    let relate = |feature: &String| Implications {
        feature: feature.clone(),
        implies: reached(feature, &downwards),
        implied_by: reached(feature, &upwards),
    };
    features.into_iter().map(relate).collect()
}

/// The others that `edges` lead to from `start`.
fn reached(start: &String, edges: &[(String, String)]) -> Vec<String> {
    let (mut seen, mut next) = (IndexSet::from([start]), 0);
    while let Some(&from) = seen.get_index(next) {
        seen.extend(edges.iter().filter(|edge| edge.0 == *from).map(|edge| &edge.1));
        next += 1;
    }
    seen.into_iter().skip(1).cloned().collect()
}
