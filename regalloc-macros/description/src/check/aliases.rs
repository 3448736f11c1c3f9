//! Sub-register indices that could mean more than one thing.

use crate::model::Registers;
use crate::parse::manifest::Manifest;
use crate::source::Diagnostics;

/// Gives each sub-register index its `class`. One that could mean two registers must have one.
pub fn name_parts(manifest: &Manifest, registers: &mut Registers, errors: &Diagnostics) {
    for (name, written) in &manifest.sub_registers {
        let Some(index) = registers.sub_regs.position(&name.0.text) else { continue };
        let part = registers.sub_regs[index];
        let has_its_shape = |reg: usize| {
            let own = registers.regs[reg].part;
            (own.lanes, own.offset, own.bytes) == (part.lanes, part.offset, part.bytes)
        };
        let Some(class_name) = &written.class else {
            if (0..registers.regs.len()).any(|it| registers.regs[it].group > 1 && has_its_shape(it))
            {
                let message = format!("the tuples that `{}` could mean have groups", name.0);
                errors.report(name.0.span, message, "say which are meant, by a `class`");
            }
            continue;
        };
        let Some(class) = registers.classes.find(class_name, errors) else { continue };
        if !registers.classes[class].regs.iter().copied().all(has_its_shape) {
            let message = format!("`{class_name}` has registers of another size than `{}`", name.0);
            errors.report(class_name.span, message, "correct the index's `lanes` or its `class`");
        }
        registers.sub_reg_classes.insert(index, class);
    }
}

/// Gives each sub-register index its `except`.
pub fn add_exceptions(manifest: &Manifest, registers: &mut Registers, errors: &Diagnostics) {
    for (name, written) in &manifest.sub_registers {
        let Some(except) = &written.except else { continue };
        let (bank, other) = (
            registers.banks.find(&except.bank, errors),
            registers.sub_regs.find(&except.means, errors),
        );
        registers
            .sub_reg_exceptions
            .extend(registers.sub_regs.position(&name.0.text).zip(bank.zip(other)));
    }
}
