//! Unrolls the families of `target.toml`.

use std::rc::Rc;

use super::Scope;
use crate::names::words;
use crate::parse::manifest::{Key, Manifest, SlotForm};
use crate::source::{Diagnostics, Word};

/// Adds what the families declare to the manifest's own classes and slot forms.
pub fn families(manifest: &mut Manifest, errors: &Diagnostics) {
    for family in std::mem::take(&mut manifest.families) {
        let variables: Vec<_> = family.variables.text.split_whitespace().collect();
        for member in &family.members {
            let values: Vec<Rc<str>> = words(member).map(|value| value.text.into()).collect();
            if values.len() != variables.len() {
                let message = format!("this member does not have {} value(s)", variables.len());
                errors.report(member.span, message);
                continue;
            }
            let scope = Scope::default().with(variables.iter().copied().zip(values));
            let fill = |word: &Word| Word::new(scope.fill_prose(&word.text), word.span.filled());
            for (Key(names), set) in &family.classes {
                let names = fill(names);
                if manifest.classes.insert(Key(names.clone()), fill(set)).is_some() {
                    errors.report(names.span, format!("the class `{names}` is declared twice"));
                }
            }
            manifest.forms.slots.extend(family.slots.iter().map(|form| SlotForm {
                class: fill(&form.class),
                modes: form.modes.as_ref().map(fill),
                spill: fill(&form.spill),
                reload: fill(&form.reload),
                ..*form
            }));
        }
    }
}
