//! Banks whose size only the running machine knows.

use crate::model::{Registers, Scalable};
use crate::parse::manifest::Manifest;
use crate::source::Diagnostics;

pub fn apply(manifest: &Manifest, registers: &mut Registers, errors: &Diagnostics) {
    for bank in &manifest.banks {
        let Some((written, index)) =
            bank.scalable.as_ref().zip(registers.banks.position(&bank.name.text))
        else {
            continue;
        };
        // Its width is all that tells a scalable value from one that fills a view.
        if let Some(view) =
            bank.views.iter().find(|it| it.offset.saturating_add(it.bytes) >= bank.bytes)
        {
            let message = format!(
                "this view reaches the end of a unit of `{}`, which is scalable",
                bank.name
            );
            errors.report(view.names.span, message, "give the bank more `bytes` than any view has");
        }
        let by = written.by.as_ref().and_then(|name| registers.regs.find(name, errors));
        registers.banks[index].scalable = Some(Scalable { bytes: written.bytes.get(), by });
    }
}
