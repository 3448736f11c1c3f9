//! What slots may hold. A value that must never be stored is in none, and in a function that returns
//! twice, values do not share them.
//!
//! The second return from `setjmp` follows an edge that the input does not show, so a slot may be
//! read after its value seems dead. The input has no notion of one value; here virtual registers
//! count as one if copies, extensions or ties join them.

use super::contents::Contents;
use super::error::{CheckErrorKind::Slot, Checked};
use super::sources::{Cell, Source};
use super::subject::Subject;
use crate::ir::{AllocatedInst, BlockId, InstId, Operand, Origin, RegOperand, Register};
use crate::prelude::*;
use crate::tables::Traits;
use fixedbitset::FixedBitSet;

/// An instruction got the contents of a virtual register by way of a slot.
#[derive(Clone, Copy)]
pub(super) struct SlotRead {
    pub name: Cell,
    pub slot: Cell,
    pub value: Source,
    pub block: BlockId,
    pub inst: InstId,
}

pub(super) fn check(subject: &Subject, contents: &Contents, reads: &[SlotRead]) -> Checked {
    let is_never_stored = |read: &&SlotRead| match read.value {
        Source::Constant(def, _) | Source::Result(def, _) => {
            subject.function.insts[def].traits.contains(Traits::NEVER_STORED)
        }
        _ => false,
    };
    if let Some(read) = reads.iter().find(is_never_stored) {
        let (slot, vreg) = (contents.slot_of(read.slot).index(), contents.vreg_of(read.name));
        let message = format!("%{vreg} comes by way of slot {slot}, but must never be stored");
        return Err(Slot.at(read.block, Some(read.inst), message));
    }
    if reads.is_empty() || !subject.function.returns_twice {
        return Ok(());
    }
    let mut families = Families::new(subject);
    let lasting = lasting_slots(subject);
    let mut owners = vec![None; subject.allocation.slots.len()];
    for read in reads {
        let (slot, vreg) = (contents.slot_of(read.slot), contents.vreg_of(read.name));
        let owner = *owners[slot].get_or_insert(vreg);
        if lasting[slot.index()] && families.root(owner) != families.root(vreg) {
            let slot = slot.index();
            let message = format!(
                "slot {slot} holds both %{owner} and %{vreg}, but the function returns twice"
            );
            return Err(Slot.at(read.block, Some(read.inst), message));
        }
    }
    Ok(())
}

/// The slots that keep something across an instruction of the input or an edge. The others only
/// serve to break cycles of moves, and no call can come between their store and their load.
fn lasting_slots(subject: &Subject) -> FixedBitSet {
    let allocation = subject.allocation;
    let mut lasting = FixedBitSet::with_capacity(allocation.slots.len());
    let mut stored_in_run = vec![0; allocation.slots.len()];
    let mut run = 0;
    for block in (0..allocation.blocks.len()).map(BlockId::new) {
        run += 1;
        for inst in allocation.insts_of(block) {
            let slot = allocation.operands_of(inst).iter().find_map(|operand| match *operand {
                Operand::Slot(slot) => Some(slot),
                _ => None,
            });
            // A folded instruction loads before it takes effect, and stores after.
            let (loads, stores) = accesses(subject, inst);
            if let Some(slot) = slot.filter(|&slot| loads && stored_in_run[slot] != run) {
                lasting.insert(slot.index());
            }
            run += u32::from(inst.origin.in_place_of().is_some());
            slot.filter(|_| stores).into_iter().for_each(|slot| stored_in_run[slot] = run);
        }
    }
    lasting
}

/// Whether an instruction that names a slot loads from it, and whether it stores to it.
pub(super) fn accesses(subject: &Subject, inst: &AllocatedInst) -> (bool, bool) {
    match inst.origin {
        Origin::Spill(_) | Origin::RematToSlot(..) => (false, true),
        Origin::Folded(id, form) => {
            let opcode = subject.opcode(subject.function.insts[id].opcode);
            let fold = opcode.and_then(|opcode| opcode.folds.get(usize::from(form)));
            fold.map_or((true, false), |fold| (fold.load.is_some(), fold.store.is_some()))
        }
        _ => (true, false),
    }
}

/// A union-find over the virtual registers, and then over each setting of a physical register.
struct Families {
    parents: Vec<usize>,
    /// For each unit, its latest setting in layout order.
    settings: Vec<usize>,
}

impl Families {
    fn new(subject: &Subject) -> Self {
        let function = subject.function;
        let (vregs, units) = (function.vregs.len(), subject.target.unit_count());
        let mut families = Self {
            parents: (0..vregs + units).collect(),
            settings: (vregs..vregs + units).collect(),
        };
        (0..function.insts.len()).for_each(|inst| families.add(subject, InstId::new(inst)));
        families
    }

    fn add(&mut self, subject: &Subject, id: InstId) {
        let (inst, operands) = (subject.function.insts[id], subject.function.operands_of(id));
        let described = subject.opcode(inst.opcode).map_or(&[][..], |opcode| opcode.operands);
        let registers = || operands.iter().enumerate().filter_map(|(i, o)| Some((i, o.as_reg()?)));
        let mut joins = Vec::new();
        for (position, operand) in registers() {
            let copied = (inst.traits.intersects(Traits::COPY | Traits::EXTENDS) && position == 1)
                .then_some(0);
            let tied = operand.tied_to.or_else(|| described.get(position)?.tied_to);
            if let Some(def) = copied.or(tied).and_then(|def| operands.get(usize::from(def))) {
                joins.extend(def.as_reg().map(|def| (def, self.member(subject, operand))));
            }
        }
        for (_, operand) in registers().filter(|(_, operand)| operand.is_def()) {
            if let Register::Physical(reg) = operand.reg {
                self.settings[subject.reg(reg).unit] = self.parents.len();
                self.parents.push(self.parents.len());
            }
        }
        for (def, source) in joins {
            let root = self.root(self.member(subject, def));
            self.parents[root] = self.root(source);
        }
    }

    fn member(&self, subject: &Subject, operand: &RegOperand) -> usize {
        match operand.reg {
            Register::Virtual(vreg) => vreg.index(),
            Register::Physical(reg) => self.settings[subject.reg(reg).unit],
        }
    }

    fn root(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }
}
