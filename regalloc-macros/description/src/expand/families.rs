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
                errors.report(
                    member.span,
                    message,
                    "give one value for each of the family's `variables`",
                );
                continue;
            }
            let scope = Scope::default().member(&variables, values, errors);
            let fill = |word: &Word| {
                Word::new(scope.fill_prose(&word.text), scope.locate(word.span.filled()))
            };
            for (Key(names), set) in &family.classes {
                let names = fill(names);
                match manifest.classes.get_key_value(&Key(names.clone())) {
                    Some((Key(first), _)) => {
                        let message = format!("the class `{names}` is declared twice");
                        let hint = "put a `{variable}` in its name";
                        errors.conflict(
                            names.span,
                            message,
                            hint,
                            (first.span, "first declared here"),
                        );
                    }
                    None => _ = manifest.classes.insert(Key(names), fill(set)),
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
