//! The forms that move or remove a tie.

use crate::tables::{OpcodeInfo, Variant};

use super::{Comparison, Differences};
use crate::cli::probe::{Opcode, Origin};

impl Comparison<'_> {
    /// LLVM must commute every instruction that we do, and give it the same three-address form.
    pub fn variants(&self) -> Differences {
        let mut found = Differences::default();
        for opcode in self.target.opcodes.iter().filter(|it| !it.variants.is_empty()) {
            let llvm = found.known(opcode.name, self.llvm.opcodes.get(opcode.name));
            let Some(llvm) = llvm.filter(|it| !it.crashed) else { continue };
            for variant in opcode.variants {
                match variant.tie {
                    Some(_) => self.commuted(opcode, variant, llvm, &mut found),
                    None => self.untied(opcode, variant, llvm, &mut found),
                }
            }
        }
        found
    }

    fn commuted(
        &self,
        opcode: &OpcodeInfo,
        ours: &Variant,
        llvm: &Opcode,
        found: &mut Differences,
    ) {
        let form = self.rewrite(opcode, &ours.form, 1);
        let subject = &format!("{} commuted to {}", opcode.name, form.opcode);
        found.known(subject, llvm.commuted.iter().find(|&llvm| *llvm == form));
        found.equal(subject, "the tied use", ours.tie.map(Origin::Operand), self.tied_use(&form));
    }

    fn untied(&self, opcode: &OpcodeInfo, ours: &Variant, llvm: &Opcode, found: &mut Differences) {
        let subject = &format!("{} untied", opcode.name);
        let holds = |number| ours.when.is_none_or(|it| (it.min..=it.max).contains(&number));
        let samples: Vec<_> = (1..).zip(&llvm.untied).filter(|&(it, _)| holds(it)).collect();
        found.known(subject, samples.first());
        for (number, llvm) in samples {
            let form = self.rewrite(opcode, &ours.form, number);
            found.equal(subject, "the form", Some(&form), llvm.as_ref());
        }
    }
}
