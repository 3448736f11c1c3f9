//! The opcodes whose shape is settled: copies, constants, control of threads, and the allocator's own.

use regalloc_core::tables::{Arg, Form, ModeInfo, OpcodeInfo, OperandInfo, Role, Template, Traits};

use super::{Builder, Control, Meaning, Registers, Shape, Threads, leaked, opcode, operand, other};

impl Builder {
    pub(super) fn add_basics(&mut self) {
        let (def, used) = (|| operand(Role::Def, None), operand(Role::Use, None));
        self.opcodes.copy = self.add(opcode("COPY", [def(), used], Traits::COPY), Meaning::Copy);
        self.opcodes.undefine =
            self.add(opcode("UNDEFINE", [def()], Traits::UNDEFINED), Meaning::Undefine);
        self.opcodes.jump = self
            .add(opcode("JUMP", [other()], Traits::TERMINATOR | Traits::BARRIER), Meaning::Jump);
    }

    /// The single lanes that a value can be.
    fn scalar_shapes(&self) -> Vec<Shape> {
        let shapes = self.registers.shapes.iter().map(|it| it.0);
        shapes.filter(|shape| (shape.lanes, shape.offset) == (1, 0)).collect()
    }

    pub(super) fn add_repeatable(&mut self) {
        for shape in self.scalar_shapes() {
            let class = Some(self.registers.class_of(shape));
            let mut info = opcode("CONSTANT", [operand(Role::Def, class), other()], Traits::REMAT);
            if self.registers.is_masked(shape.bank) {
                info.implicit_uses = leaked([self.registers.mask]);
            } else {
                let operands = [operand(Role::Def, class), operand(Role::Use, class), other()];
                let derivation = self.add(opcode("DERIVE", operands, Traits::REMAT), Meaning::Pure);
                self.opcodes.derivations.push((derivation, shape));
                if self.one_in(2) {
                    let spare = self.add(OpcodeInfo { name: "FLAGLESS", ..info }, Meaning::Pure);
                    info.flagless =
                        Some(Template { opcode: spare, args: &[Arg::Dest, Arg::Operand(1)] });
                    info.implicit_defs = leaked([self.registers.flags]);
                }
            }
            let constant = self.add(info, Meaning::Pure);
            self.opcodes.constants.push((constant, shape));
        }
    }

    pub(super) fn add_threads(&mut self) {
        if self.registers.banks.iter().all(|bank| bank.mask.is_none()) {
            return;
        }
        let class = Some(self.registers.class_of(self.registers.whole_shape(Registers::SCALARS)));
        let mask = leaked([self.registers.mask]);
        let reads = |info| OpcodeInfo { implicit_uses: mask, ..info };
        let writes = |info| OpcodeInfo { implicit_defs: mask, ..reads(info) };
        let branch = |name, traits| reads(opcode(name, [other()], Traits::TERMINATOR | traits));
        self.opcodes.threads = Some(Threads {
            save: self.add_observed(
                reads(opcode("SAVE", [operand(Role::Def, class), other()], Traits::empty())),
                Control::Saves,
            ),
            narrow: self.add_observed(
                writes(opcode("NARROW", [other()], Traits::TERMINATOR)),
                Control::Narrows,
            ),
            if_none: self.add(branch("IF_NONE", Traits::PARKS_WHEN_TAKEN), Meaning::IfNone),
            if_any: self.add(branch("IF_ANY", Traits::PARKS_WHEN_NOT_TAKEN), Meaning::IfAny),
            wake: self.add_observed(
                writes(opcode("WAKE", [operand(Role::Use, class), other()], Traits::WAKES)),
                Control::Wakes,
            ),
        });
    }

    pub(super) fn mode(&mut self) -> ModeInfo {
        let [mut moves, mut swaps, mut spills, mut reloads] = [const { Vec::new() }; 4];
        for shape in self.scalar_shapes() {
            let is_whole = shape == self.registers.whole_shape(shape.bank);
            if is_whole || self.one_in(2) {
                moves.push(self.transfer("MOVE", shape, [Arg::Dest, Arg::Source]));
            }
            if is_whole || self.one_in(2) {
                spills.push(self.transfer("SPILL", shape, [Arg::Slot, Arg::Source]));
                reloads.push(self.transfer("RELOAD", shape, [Arg::Dest, Arg::Slot]));
            }
            if is_whole && !self.one_in(3) {
                swaps.push(self.swap(shape));
            }
        }
        for shape in self.registers.shapes.clone().into_iter().map(|it| it.0) {
            if shape.lanes == 2 && self.one_in(2) {
                moves.push(self.transfer("MOVE_PAIR", shape, [Arg::Dest, Arg::Source]));
            }
        }
        let [moves, swaps, spills, reloads] = [moves, swaps, spills, reloads].map(|mut forms| {
            forms.sort_by_key(|form| form.bytes);
            &*forms.leak()
        });
        ModeInfo { name: "only", reserved: &[], jump: None, moves, swaps, spills, reloads }
    }

    fn transfer(&mut self, name: &'static str, shape: Shape, args: [Arg; 2]) -> Form {
        let class = self.registers.class_of(shape);
        let operands = args.map(|arg| match arg {
            Arg::Dest => operand(Role::Def, Some(class)),
            Arg::Source => operand(Role::Use, Some(class)),
            _ => other(),
        });
        let opcode =
            self.add(opcode(name, operands, Traits::empty()), Meaning::Transfer(shape.bytes));
        Form {
            class,
            bytes: shape.bytes,
            align: shape.bytes,
            cost: 1,
            code: leaked([Template { opcode, args: leaked(args) }]),
        }
    }

    /// One instruction, or three that clobber the flags.
    fn swap(&mut self, shape: Shape) -> Form {
        use Arg::{Dest, Source};
        let class = self.registers.class_of(shape);
        let (def, used) = (
            || operand(Role::Def, Some(class)),
            |tied_to| OperandInfo { tied_to, ..operand(Role::Use, Some(class)) },
        );
        let code = if self.registers.is_masked(shape.bank) || self.one_in(2) {
            let info =
                opcode("SWAP", [def(), def(), used(Some(0)), used(Some(1))], Traits::empty());
            leaked([Template {
                opcode: self.add(info, Meaning::Swap),
                args: &[Dest, Source, Dest, Source],
            }])
        } else {
            let info = opcode("XOR", [def(), used(Some(0)), used(None)], Traits::empty());
            let opcode = self.add(
                OpcodeInfo { implicit_defs: leaked([self.registers.flags]), ..info },
                Meaning::ExclusiveOr,
            );
            let (there, back): (&[_], &[_]) = (&[Dest, Dest, Source], &[Source, Source, Dest]);
            leaked([there, back, there].map(|args| Template { opcode, args }))
        };
        Form { class, bytes: shape.bytes, align: shape.bytes, cost: code.len() as u8, code }
    }
}
