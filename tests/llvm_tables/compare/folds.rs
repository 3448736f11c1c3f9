//! Everything that touches a spill slot.

use regalloc_core::tables::{Arg, Fold, OpcodeInfo, Role, Template};

use super::{Comparison, Differences};
use crate::probe::Origin;

impl Comparison<'_> {
    /// LLVM must make every fold in the same way, needing no more alignment than we give it.
    pub fn folds(&self) -> Differences {
        let mut found = Differences::default();
        for opcode in self.target.opcodes {
            for fold in opcode.folds {
                self.fold(opcode, fold, &mut found);
            }
        }
        found
    }

    /// Spills and reloads must carry as many bytes as they claim to.
    pub fn slot_forms(&self) -> Differences {
        let mut found = Differences::default();
        let mode = &self.target.modes[self.mode];
        for form in mode.spills.iter().chain(mode.reloads) {
            let class = &self.target.classes[form.class];
            let bytes =
                usize::from(form.bytes) * usize::from(self.target.regs[class.regs[0]].lanes);
            for template in form.code {
                // A pseudo-instruction has no assembly, and moves the whole of its class.
                let llvm = (self.width(template).map(usize::from))
                    .or_else(|| Some(self.llvm.classes.get(class.name)?.spill_bytes));
                let name = self.target.opcodes[template.opcode].name;
                found.equal(name, "the width", Some(bytes), llvm);
            }
        }
        found
    }

    fn fold(&self, opcode: &OpcodeInfo, fold: &Fold, found: &mut Differences) {
        let position = usize::from(fold.store.or(fold.load).expect("a folded operand"));
        let form = self.target.opcodes[fold.form.opcode].name;
        let subject = &format!("{} {} -> {form}", opcode.name, opcode.operands[position].name);
        let llvm = (self.llvm.opcodes.get(opcode.name))
            .and_then(|llvm| llvm.operands.get(position))
            .and_then(|operand| operand.folds.iter().find(|llvm| llvm.opcode == form));
        let Some(llvm) = found.known(subject, llvm) else { return };

        found.equal(subject, "the alignment", fold.align, llvm.align);
        let origins: Vec<_> = fold.form.args.iter().map(|&arg| origin(opcode, arg)).collect();
        found.equal(subject, "the order of operands", &origins, &llvm.operands);
        if let Some(bytes) = self.width(&fold.form) {
            found.equal(subject, "the width", fold.bytes, bytes);
        }
    }

    fn width(&self, template: &Template) -> Option<u8> {
        let llvm = self.llvm.opcodes.get(self.target.opcodes[template.opcode].name)?;
        (self.access_bytes)(&llvm.assembly)
    }
}

fn origin(opcode: &OpcodeInfo, arg: Arg) -> Origin {
    match arg {
        Arg::Slot => Origin::Slot,
        Arg::Imm(number) => Origin::Number(number),
        Arg::Operand(position) if opcode.operands[usize::from(position)].role == Role::Other => {
            Origin::Number(1)
        }
        Arg::Operand(position) => Origin::Operand(position),
        _ => Origin::Absent,
    }
}
