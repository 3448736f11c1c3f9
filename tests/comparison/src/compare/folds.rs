//! Everything that touches a spill slot.

use regalloc_core::tables::{Fold, OpcodeInfo, Template, Traits};

use super::{Comparison, Differences};
use crate::probe::{self, Origin, Rewrite};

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
            let bytes = self.real_bytes(class, form.bytes);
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

    /// Where LLVM has the class of a slot form, it must spill and reload with the same opcodes.
    /// That vouches for their widths on a machine whose assembly does not state them.
    pub fn slot_opcodes(&self) -> Differences {
        let mut found = Differences::default();
        let mode = &self.target.modes[self.mode];
        for (spill, reload) in mode.spills.iter().zip(mode.reloads) {
            let class = self.target.classes[spill.class].name;
            if let Some(llvm) = self.llvm.classes.get(class).and_then(|it| it.slot_opcodes.as_ref())
            {
                let ours = [spill, reload].map(|it| self.target.opcodes[it.code[0].opcode].name);
                found.equal(class, "the slot form", ours, llvm.each_ref().map(String::as_str));
            }
        }
        found
    }

    fn fold(&self, opcode: &OpcodeInfo, fold: &Fold, found: &mut Differences) {
        let position = fold.load.or(fold.store).expect("a folded operand");
        let ours = self.rewrite(opcode, &fold.form, probe::number_for_folds(opcode));
        let operand = opcode.operands[usize::from(position)].name;
        let subject = &format!("{} {operand} -> {}", opcode.name, ours.opcode);
        if let Some(bytes) = self.width(&fold.form) {
            found.equal(subject, "the width", fold.bytes, bytes);
        }
        let mut llvm = self.llvm_folds(opcode, fold);
        llvm.retain(|llvm| llvm.opcode == ours.opcode);
        // The probe folds one use at a time, and LLVM stores only some constants directly.
        let stores_constant = fold.load.is_none() && opcode.traits.contains(Traits::REMAT);
        if fold.twin.is_some() || stores_constant && llvm.is_empty() {
            return;
        }
        let best = llvm.iter().find(|llvm| llvm.operands == ours.operands).or(llvm.first());
        let Some(llvm) = found.known(subject, best) else { return };
        found.equal(subject, "the alignment", fold.align, llvm.align);
        found.equal(subject, "the order of operands", &ours.operands, &llvm.operands);
        let tie = opcode.operands.iter().position(|it| it.tied_to.is_some());
        let tie = fold.tie.or(tie.map(|at| at as u8)).filter(|_| fold.store.is_none());
        found.equal(subject, "the tied use", tie.map(Origin::Operand), self.tied_use(&ours));
    }

    /// LLVM's folds of the same operands: of the instruction itself, and of its commuted forms.
    fn llvm_folds(&self, opcode: &OpcodeInfo, fold: &Fold) -> Vec<probe::Fold> {
        let Some(llvm) = self.llvm.opcodes.get(opcode.name) else { return Vec::new() };
        let operands = (0..).take(llvm.operands.len()).map(Origin::Operand).collect();
        let unchanged = Rewrite { opcode: opcode.name.to_owned(), operands };
        let own = self.folds_of(&unchanged, fold).iter().cloned();
        let commuted = llvm.commuted.iter().flat_map(|form| {
            self.folds_of(form, fold).iter().map(|fold| in_terms_of_the_original(fold, form))
        });
        own.chain(commuted).collect()
    }

    /// LLVM's folds of a rewritten instruction that take the operands that `fold` takes.
    fn folds_of(&self, form: &Rewrite, fold: &Fold) -> &[probe::Fold] {
        let Some(llvm) = self.llvm.opcodes.get(&form.opcode) else { return &[] };
        let place = |at| form.operands.iter().position(|&it| it == Origin::Operand(at));
        let (load, store) = (fold.load.and_then(place), fold.store.and_then(place));
        let is_tied_alike = |load: usize| llvm.operands[load].tied_to.map(usize::from) == store;
        match store.or(load) {
            Some(position) if load.is_none_or(is_tied_alike) => &llvm.operands[position].folds,
            _ => &[],
        }
    }

    fn width(&self, template: &Template) -> Option<u8> {
        let llvm = self.llvm.opcodes.get(self.target.opcodes[template.opcode].name)?;
        (self.access_bytes)(&llvm.assembly)
    }
}

/// A fold of a commuted form, whose numbers come after the address.
fn in_terms_of_the_original(fold: &probe::Fold, commuted: &Rewrite) -> probe::Fold {
    let mut fold = fold.clone();
    let mut numbers = commuted.operands.iter().rev().filter(|it| matches!(it, Origin::Number(_)));
    for origin in fold.operands.iter_mut().rev() {
        *origin = match *origin {
            Origin::Operand(at) => commuted.operands[usize::from(at)],
            Origin::Number(_) => *numbers.next().unwrap_or(origin),
            other => other,
        };
    }
    fold
}
