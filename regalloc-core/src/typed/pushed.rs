//! What an instruction does beyond the operands that its opcode describes.

use core::fmt;
use core::marker::PhantomData;

use smallvec::SmallVec;

use super::draft::{Binding, Draft, DraftBlock};
use super::{Block, Kind, Machine, Value};
use crate::ir::{BlockId, Flags, InstId, RegOperand, Span};
use crate::prelude::*;
use crate::tables::{RegId, RegInfo, Traits};
use crate::{Conflict, Entity, Error, ErrorKind, Malformed};

/// The instruction that was just pushed, while more can be said about it.
///
/// Inputs and outputs fix values to registers for this one instruction. They serve calls, returns,
/// and instructions with registers of their own, such as a division. In errors they count as
/// operands, in their order, after the described ones.
///
/// ```
/// # use regalloc_no_std as regalloc_targets;
/// use regalloc_core::typed::{Allocator, Builder, Setup};
/// use regalloc_targets::riscv64::{Inst, Machine, Reg};
///
/// // f(x) + x
/// let mut builder = Builder::new("caller", &Setup::<Machine>::baseline()?);
/// let (x, y) = (builder.argument(Reg::x10), builder.value());
/// let callee = builder.symbol("f").into();
/// builder.call(Inst::PseudoCALL { callee }).input(Reg::x10, x).output(Reg::x10, y);
/// builder.push(Inst::ADD { d: y, a: y, b: x });
/// builder.push(Inst::PseudoRET {}).input(Reg::x10, y);
///
/// // The call overwrites the return address, and x outlives it in x8.
/// let code = Allocator::new().allocate(&builder.finish()?)?;
/// assert!(code.frame().saved().contains(&Reg::x1));
/// # Ok::<(), regalloc_core::Error>(())
/// ```
pub struct Pushed<'a, M> {
    draft: &'a mut Draft,
    id: InstId,
    machine: PhantomData<M>,
}

impl<'a, M: Machine> Pushed<'a, M> {
    pub(super) fn new(draft: &'a mut Draft, id: InstId) -> Self {
        Self { draft, id, machine: PhantomData }
    }

    /// Its number, by which errors and [`Origin`](super::Origin)s name it. Instructions count
    /// from 0, in the order in which they are pushed.
    pub fn id(&self) -> InstId {
        self.id
    }

    /// It reads `value` from `reg`, which must be of the value's width.
    pub fn input<K: Kind<Machine = M>>(self, reg: M::Reg, value: Value<K>) -> Self {
        self.bind(reg.into(), value.any(), Flags::empty())
    }

    /// It leaves `value` in `reg`, which must be of the value's width. A terminator has no outputs.
    pub fn output<K: Kind<Machine = M>>(self, reg: M::Reg, value: Value<K>) -> Self {
        self.bind(reg.into(), value.any(), Flags::DEF)
    }

    /// It overwrites every register but these: a call with a convention of its own. The
    /// description's conventions are in the target's module `mask`.
    pub fn preserves(self, regs: &[M::Reg]) -> Self {
        let regs = SmallVec::<[RegId; 64]>::from_iter(regs.iter().map(|&reg| reg.into()));
        self.draft.insts[self.id].mask = Some(self.draft.mask(M::TARGET, Some(&regs)));
        self
    }

    pub(super) fn preserves_callee_saved(self) -> Self {
        self.draft.insts[self.id].mask = Some(self.draft.mask(M::TARGET, None));
        self
    }

    /// It records where `value` is, as for deoptimisation, and needs no register for it.
    /// [`Code::located`](super::Code::located) gives the place, which holds throughout the instruction.
    pub fn locate<K: Kind<Machine = M>>(self, value: Value<K>) -> Self {
        self.add_located(value.any(), Flags::empty())
    }

    /// Like [`Self::locate`], for a *root*: it may change `value` where that is, as a collector that
    /// moves objects does. The place is a slot, and no other copy of the value is used afterwards.
    pub fn root<K: Kind<Machine = M>>(self, value: Value<K>) -> Self {
        self.add_located(value.any(), Flags::DEF)
    }

    /// Like [`Self::locate`], for each of `values`.
    pub fn locate_all<K: Kind<Machine = M>>(
        self,
        values: impl IntoIterator<Item = Value<K>>,
    ) -> Self {
        values.into_iter().fold(self, Self::locate)
    }

    /// Like [`Self::root`], for each of `values`.
    pub fn roots<K: Kind<Machine = M>>(self, values: impl IntoIterator<Item = Value<K>>) -> Self {
        values.into_iter().fold(self, Self::root)
    }

    /// It is a call that may throw, and control then goes on at `handler`, with the call's outputs.
    /// The unwinder must restore the registers that the call preserves, and jump to the
    /// [`landing`](super::CodeBlock::landing) of the call's block.
    ///
    /// [Pass](super::Builder::pass) the handler's arguments before each such call. They are read after it.
    /// Throwing counts as rare, and takes no [frequency](super::Builder::frequency).
    pub fn unwinds_to(self, handler: Block) -> Self {
        if self.draft.insts[self.id].traits.intersects(Traits::TERMINATOR | Traits::LEAVES) {
            let cause = "a handler for an instruction that leaves its block already".to_owned();
            self.draft.note(ErrorKind::Unsupported(cause).at(self.id));
        } else if let Some(handler) = self.draft.own(handler) {
            self.draft.unwind(self.id, handler);
        }
        self
    }

    /// It loads from memory that never changes and can always be read, so it may be repeated in
    /// place of a spill. Its address must be at hand: best in a [pinned](super::Setup::pin) register.
    pub fn invariant(self) -> Self {
        self.draft.insts[self.id].traits |= Traits::INVARIANT;
        self
    }

    /// It jumps through a table of these blocks. The allocator may put code on those edges, so the
    /// table must be filled from [`CodeBlock::table`](super::CodeBlock::table).
    pub fn table(self, entries: impl IntoIterator<Item = Block>) -> Self {
        self.lead_to(entries, |block| &mut block.table)
    }

    /// It jumps to the very address of one of these blocks, as a computed goto does. Moves then go
    /// ahead of the jump, so a [table](Self::table) gives better code.
    pub fn targets(self, blocks: impl IntoIterator<Item = Block>) -> Self {
        self.lead_to(blocks, |block| &mut block.addressed)
    }

    fn lead_to(
        self,
        blocks: impl IntoIterator<Item = Block>,
        list: fn(&mut DraftBlock) -> &mut Vec<BlockId>,
    ) -> Self {
        if !self.draft.insts[self.id].traits.intersects(Traits::TERMINATOR | Traits::LEAVES) {
            self.draft.note(Malformed::NotATerminator.at(self.id));
        }
        for block in blocks {
            match block.owner == self.draft.owner() {
                true => list(self.draft.current()).push(block.id),
                false => self.draft.note(Malformed::Foreign(Entity::Block).at(self.id)),
            }
        }
        self
    }

    fn add_located(self, value: Value<M>, flags: Flags) -> Self {
        let draft = &mut *self.draft;
        let value =
            value.operand(draft.owner()).map_err(ErrorKind::from).and_then(|value| match value {
                _ if value.flags.contains(Flags::UNDEF) => Err(Malformed::UseWithoutDef.into()),
                RegOperand { sub: Some(_), .. } if flags.contains(Flags::DEF) => {
                    Err(ErrorKind::Unsupported("a root that is only a part of a value".to_owned()))
                }
                _ => Ok(RegOperand { flags, ..value }),
            });
        match value {
            Ok(value) => draft.located.push(value),
            Err(kind) => {
                draft.note(kind.at(self.id).of_located(draft.insts[self.id].located.len()))
            }
        }
        let located = &mut draft.insts[self.id].located;
        *located = Span::new(located.range().start, draft.located.len());
        self
    }

    fn bind(self, reg: RegId, value: Value<M>, flags: Flags) -> Self {
        let inst = self.draft.insts[self.id];
        match self.binding(reg, value, flags) {
            Ok(binding) => self.draft.bindings.push(binding),
            Err(kind) => {
                let error = kind.at_operand(self.id, inst.operands.len() + inst.bindings.len());
                self.draft.note(Error { operand_name: Some(M::TARGET.regs[reg].name), ..error });
            }
        }
        let bindings = Span::new(inst.bindings.range().start, self.draft.bindings.len());
        self.draft.insts[self.id].bindings = bindings;
        self
    }

    fn binding(&self, reg: RegId, value: Value<M>, flags: Flags) -> Result<Binding, ErrorKind> {
        let mut value = value.held_by(reg).operand(self.draft.owner())?;
        value.flags |= flags;
        let regs = M::TARGET.regs;
        let is_rival = |other: &Binding| {
            other.value.is_def() == value.is_def() && share_a_byte(&regs[other.reg], &regs[reg])
        };
        match self.draft.bindings[self.draft.insts[self.id].bindings.range()].iter().any(is_rival) {
            true => Err(Conflict::SameRegister { reg: regs[reg].name }.into()),
            false => Ok(Binding { reg, value }),
        }
    }
}

impl<M> fmt::Debug for Pushed<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Pushed").field(&self.id).finish()
    }
}

fn share_a_byte(a: &RegInfo, b: &RegInfo) -> bool {
    a.overlaps(b) && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes
}
