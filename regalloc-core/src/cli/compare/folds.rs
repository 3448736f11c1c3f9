//! Everything that touches a spill slot.

use crate::tables::{Arg, Fold, OpcodeInfo, Template, Traits};

use super::{Comparison, Differences};
use crate::cli::probe::{self, Origin, Rewrite};

impl Comparison<'_> {
    /// LLVM must make every fold in the same way, needing no more alignment than we give it.
    pub fn folds(&self) -> Differences {
        let mut found = Differences::default();
        for opcode in self.target.opcodes {
            let has_rewrites = !(opcode.folds.is_empty() && opcode.variants.is_empty());
            if has_rewrites && self.llvm.opcodes.get(opcode.name).is_some_and(|it| it.crashed) {
                found.note(opcode.name, "LLVM crashes when it is asked for the other forms");
                continue;
            }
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
        if self.llvm.big_endian && !self.target.whole_slots {
            found.note("[forms]", "the machine is big-endian, so it needs `whole_slots = true`");
        }
        for form in mode.spills.iter().chain(mode.reloads) {
            let class = &self.target.classes[form.class];
            let bytes = self.real_bytes(class, form.bytes);
            for template in form.code {
                // A pseudo-instruction has no assembly, and moves the whole of its class.
                let name = self.target.opcodes[template.opcode].name;
                let operand_class = || {
                    let position = template
                        .args
                        .iter()
                        .position(|it| matches!(it, Arg::Dest | Arg::Source))?;
                    self.llvm
                        .classes
                        .get(self.llvm.opcodes.get(name)?.operands.get(position)?.class.as_ref()?)
                };
                let llvm = (self.width(template).map(usize::from)).or_else(|| {
                    Some(self.llvm.classes.get(class.name).or_else(operand_class)?.spill_bytes)
                });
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
            let code = self.llvm.classes.get(class).and_then(|it| it.slot_code.as_ref());
            if let Some([spills, reloads]) = code {
                let ours =
                    [spill, reload].map(|it| Some(self.target.opcodes[it.code[0].opcode].name));
                let llvm = [spills.first(), reloads.last()].map(|it| Some(&*it?.opcode));
                found.equal(class, "the slot form", ours, llvm);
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
        access_bytes(&llvm.assembly)
    }
}

/// The bytes that a line of assembly accesses, where its syntax says so, as in `dword ptr`.
pub fn access_bytes(assembly: &str) -> Option<u8> {
    const SIZES: [(&str, u8); 8] = [
        ("byte", 1),
        ("word", 2),
        ("dword", 4),
        ("qword", 8),
        ("tbyte", 10),
        ("xmmword", 16),
        ("ymmword", 32),
        ("zmmword", 64),
    ];
    let word = assembly.split_once(" ptr ")?.0.split_whitespace().last()?;
    SIZES.iter().find(|it| it.0 == word).map(|it| it.1)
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
