//! Opcodes with random operands: narrow classes, odd ties, early results, fixed registers, clobbers.
//!
//! Each is made around a *witness*, a choice of registers that works. Its classes are then any that
//! have the witness among their members, so every instance can be allocated.

use std::collections::HashSet;

use regalloc_core::tables::{
    Arg, Fold, MaskInfo, OpcodeId, OpcodeInfo, OperandInfo, RegId, Role, Template, Traits, Unit,
    Variant,
};

use super::{Builder, Control, Meaning, Observed, Shape, leaked, opcode, operand, other};

#[derive(Clone, Default)]
pub struct Operation {
    pub opcode: OpcodeId,
    /// The defs and then the uses, which are its first operands.
    pub shapes: Vec<Shape>,
    /// For each def, whether no use has its witness, so that it could keep the rest of its lane.
    pub may_update: Vec<bool>,
    /// A position among the target's call masks.
    pub mask: Option<usize>,
}

/// The units that the witness takes as an instruction begins, and as it ends.
#[derive(Default)]
struct Taken {
    before: HashSet<Unit>,
    after: HashSet<Unit>,
}

struct Draft {
    role: Role,
    witness: RegId,
    tied_to: Option<u8>,
}

impl Builder {
    pub(super) fn add_operations(&mut self) {
        self.masks = (0..3).map(|number| self.call_mask(number)).collect();
        self.opcodes.operations = (0..24).map(|_| self.operation(Control::Continues)).collect();
        self.opcodes.branches = (0..4).map(|_| self.operation(Control::Branches)).collect();
        self.opcodes.dispatches = (0..2).map(|_| self.operation(Control::Dispatches)).collect();
        self.opcodes.returns = (0..2).map(|_| self.operation(Control::Returns)).collect();
    }

    /// It may preserve only the low half of a register.
    fn call_mask(&mut self, number: usize) -> MaskInfo {
        let (share, registers) = (self.rng.f32() * number as f32, &self.registers);
        let regs = (0..registers.regs.len()).map(RegId::new);
        let candidates =
            regs.filter(|&it| registers.regs[it].lanes == 1 && registers.regs[it].offset == 0);
        let kept =
            candidates.filter(|&it| registers.is_available(it) && self.rng.f32() < share / 2.0);
        MaskInfo {
            name: format!("keeps{number}").leak(),
            preserved: leaked(kept.chain(registers.spare)),
        }
    }

    fn operation(&mut self, control: Control) -> Operation {
        let (mut taken, continues) = (Taken::default(), control == Control::Continues);
        let mask = (continues && self.one_in(6)).then(|| self.rng.usize(..self.masks.len()));
        let [reads, writes] = self.implicit_operands(&mut taken, control, mask.is_some());
        // A result of a branch cannot cross an edge that has no room for code.
        let may_write =
            mask.is_none() && (continues || control == Control::Branches && self.one_in(3));
        let drafts = self.explicit_operands(&mut taken, may_write, continues);

        let traits = match control {
            Control::Continues => Traits::empty(),
            Control::Branches => Traits::TERMINATOR,
            _ => Traits::TERMINATOR | Traits::BARRIER,
        };
        let mut operands: Vec<_> = drafts.iter().map(|draft| self.operand_around(draft)).collect();
        operands.extend((0..1 + usize::from(control == Control::Branches)).map(|_| other()));
        let info = OpcodeInfo {
            implicit_uses: reads,
            implicit_defs: writes,
            ..opcode("OP", operands, traits)
        };
        let opcode = self.add_observed(info, control);
        if continues && mask.is_none() {
            self.add_folds(opcode, &drafts);
            self.add_variants(opcode, &drafts);
        }
        let units = |draft: &Draft| self.registers.regs[draft.witness].units();
        let is_alone = |def: &Draft| {
            let is_tied = drafts.iter().any(|it| it.tied_to.is_some() && it.witness == def.witness);
            !is_tied
                && (def.role == Role::EarlyDef || units(def).all(|it| !taken.before.contains(&it)))
        };
        Operation {
            opcode,
            shapes: drafts.iter().map(|draft| self.registers.shape_of(draft.witness)).collect(),
            may_update: drafts.iter().filter(|it| it.role != Role::Use).map(is_alone).collect(),
            mask,
        }
    }

    fn implicit_operands(
        &mut self,
        taken: &mut Taken,
        control: Control,
        is_call: bool,
    ) -> [&'static [RegId]; 2] {
        let most = if is_call || control == Control::Returns || self.one_in(4) { 3 } else { 0 };
        let mut fixed = |role, most: u8| -> Vec<RegId> {
            (0..self.rng.u8(..=most))
                .filter_map(|_| self.take(taken, role, |shape| shape.offset == 0))
                .collect()
        };
        let mut reads = fixed(Role::Use, most);
        let mut writes = fixed(Role::Def, if control == Control::Continues { most } else { 0 });
        reads.extend((!is_call && self.one_in(4)).then_some(self.registers.flags));
        writes.extend(
            (control == Control::Continues && self.one_in(3)).then_some(self.registers.flags),
        );
        [reads.leak(), writes.leak()].map(|regs| &*regs)
    }

    /// The defs come first. Some instructions take every register that they can get.
    fn explicit_operands(
        &mut self,
        taken: &mut Taken,
        may_write: bool,
        continues: bool,
    ) -> Vec<Draft> {
        let most = if continues && self.one_in(8) { 8 } else { 2 };
        let (mut defs, mut uses) = (Vec::new(), Vec::new());
        for _ in 0..if may_write { self.rng.u8(..=most).max(self.rng.u8(..2)) } else { 0 } {
            let (is_tied, is_early) = (self.one_in(3), self.one_in(5));
            let needs = if is_tied || is_early { Role::EarlyDef } else { Role::Def };
            let Some(witness) = self.take(taken, needs, |_| true) else { continue };
            uses.extend(is_tied.then_some(Draft {
                role: Role::Use,
                witness,
                tied_to: Some(defs.len() as u8),
            }));
            defs.push(Draft {
                role: if is_early { Role::EarlyDef } else { Role::Def },
                witness,
                tied_to: None,
            });
        }
        for _ in 0..self.rng.u8(..=most) {
            let like = defs
                .first()
                .filter(|_| self.one_in(2))
                .map(|def| self.registers.shape_of(def.witness));
            let witness =
                self.take(taken, Role::Use, |shape| like.is_none_or(|like| like == shape));
            uses.extend(witness.map(|witness| Draft { role: Role::Use, witness, tied_to: None }));
        }
        self.rng.shuffle(&mut uses);
        defs.into_iter().chain(uses).collect()
    }

    /// A register of some shape that is free for the role, if that shape has one.
    fn take(
        &mut self,
        taken: &mut Taken,
        role: Role,
        suits: impl Fn(Shape) -> bool,
    ) -> Option<RegId> {
        let registers = &self.registers;
        let shapes: Vec<_> =
            registers.shapes.iter().map(|it| it.0).filter(|&it| suits(it)).collect();
        let is_free = |unit: Unit| {
            (role == Role::Def || !taken.before.contains(&unit))
                && (role == Role::Use || !taken.after.contains(&unit))
        };
        let members = registers.members(self.rng.choice(shapes)?).iter().copied();
        let free = members
            .filter(|&it| registers.is_available(it) && registers.regs[it].units().all(is_free));
        let reg = self.rng.choice(free.collect::<Vec<_>>())?;
        taken.before.extend(registers.regs[reg].units().filter(|_| role != Role::Def));
        taken.after.extend(registers.regs[reg].units().filter(|_| role != Role::Use));
        Some(reg)
    }

    fn operand_around(&mut self, draft: &Draft) -> OperandInfo {
        let (shape, share) = (self.registers.shape_of(draft.witness), self.rng.f32());
        let class = if self.one_in(3) {
            let members = self.registers.members(shape).iter().copied();
            let members =
                members.filter(|&it| it == draft.witness || self.rng.f32() < share).collect();
            self.registers.add_class(members)
        } else {
            self.registers.class_of(shape)
        };
        OperandInfo { tied_to: draft.tied_to, ..operand(draft.role, Some(class)) }
    }

    /// For an instruction with at most one result: a load of a use, a store of the result, or both.
    fn add_folds(&mut self, id: OpcodeId, drafts: &[Draft]) {
        let mut folds = Vec::new();
        let is_simple = drafts.iter().filter(|it| it.role != Role::Use).count() <= 1;
        for (position, draft) in (0..).zip(drafts).filter(|_| is_simple) {
            let Shape { lanes, offset, bytes, bank } = self.registers.shape_of(draft.witness);
            let is_tied_def = drafts.iter().any(|it| it.tied_to == Some(position));
            if (lanes, offset) != (1, 0)
                || is_tied_def
                || self.registers.is_masked(bank)
                || self.one_in(3)
            {
                continue;
            }
            let (load, store) = if draft.role == Role::Use {
                (Some(position), draft.tied_to)
            } else {
                (None, Some(position))
            };
            let all = 0..self.infos[id].operands.len() as u8;
            let args = all.filter(|&it| it == position || Some(it) != store);
            let args =
                args.map(|it| if it == position { Arg::Slot } else { Arg::Operand(it) }).collect();
            let form = self.add_form(id, "FOLDED", args, |info| info);
            folds.push(Fold {
                load,
                twin: None,
                store,
                tie: None,
                bytes,
                align: 1,
                when: None,
                form,
            });
        }
        self.infos[id].folds = folds.leak();
    }

    /// For an instruction with one result, which is tied: the form without the tie, and one in
    /// which two uses have changed places.
    fn add_variants(&mut self, id: OpcodeId, drafts: &[Draft]) {
        let Some(tied) = drafts.iter().position(|it| it.tied_to.is_some()) else { return };
        let info = &self.infos[id];
        let shape = self.registers.shape_of(drafts[0].witness);
        let is_open = |at: usize| info.operands[at].classes == [self.registers.class_of(shape)];
        if drafts[0].role != Role::Def
            || drafts[1].role != Role::Use
            || shape.lanes > 1
            || !is_open(0)
            || !is_open(tied)
        {
            return;
        }
        let args: Vec<_> = (0..info.operands.len() as u8).map(Arg::Operand).collect();
        let heir = (1..drafts.len()).find(|&at| at != tied && is_open(at));
        let can_untie = info.implicit_uses.is_empty()
            && info.implicit_defs.iter().all(|&it| it == self.registers.flags);
        let mut variants = Vec::new();
        if let Some(heir) = heir {
            let mut exchanged = args.clone();
            exchanged.swap(tied, heir);
            let operands = info.operands;
            let form =
                self.add_form(id, "COMMUTED", exchanged, |info| OpcodeInfo { operands, ..info });
            variants.push(Variant { tie: Some(heir as u8), when: None, form });
        }
        if can_untie && self.one_in(2) {
            let untie = |info: OpcodeInfo| OpcodeInfo {
                operands: leaked(
                    info.operands.iter().map(|it| OperandInfo { tied_to: None, ..*it }),
                ),
                implicit_defs: &[],
                ..info
            };
            variants.push(Variant {
                tie: None,
                when: None,
                form: self.add_form(id, "UNTIED", args, untie),
            });
        }
        self.infos[id].variants = variants.leak();
    }

    /// An operand of the original that `args` lack is the slot.
    fn add_form(
        &mut self,
        original: OpcodeId,
        name: &'static str,
        args: Vec<Arg>,
        adjust: impl FnOnce(OpcodeInfo) -> OpcodeInfo,
    ) -> Template {
        let old = &self.infos[original];
        let find = |wanted: Arg| args.iter().position(|&arg| arg == wanted);
        let positions: Vec<_> = (0..old.operands.len() as u8)
            .filter_map(|it| find(Arg::Operand(it)).or(find(Arg::Slot)))
            .collect();
        let operands = args.iter().map(|arg| match *arg {
            Arg::Operand(at) => {
                let operand = &old.operands[usize::from(at)];
                OperandInfo {
                    tied_to: operand.tied_to.map(|def| positions[usize::from(def)] as u8),
                    ..*operand
                }
            }
            _ => other(),
        });
        let info = adjust(OpcodeInfo {
            name,
            operands: leaked(operands),
            folds: &[],
            variants: &[],
            ..*old
        });
        let meaning =
            Meaning::Observed(Observed { original, positions, control: Control::Continues });
        Template { opcode: self.add(info, meaning), args: args.leak() }
    }
}
