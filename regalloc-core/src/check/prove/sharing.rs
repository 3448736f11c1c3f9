//! What slots may hold. A value that must never be stored is in none, and in a function that returns
//! twice, values do not share them.
//!
//! The second return from `setjmp` follows an edge that the input does not show, so a slot may be
//! read after its value seems dead. The input has no notion of one value; here virtual registers
//! count as one if copies, extensions or ties join them.

use super::contents::Contents;
use super::sources::{Cell, Source};
use crate::check::error::{CheckErrorKind::Slot, Checked};
use crate::check::model::subject::{Subject, accesses};
use crate::ir::{BlockId, InstId, Operand, RegOperand, Register};
use crate::prelude::*;
use crate::tables::Traits;
use fixedbitset::FixedBitSet;

/// An instruction got the contents of a virtual register by way of a slot.
#[derive(Clone, Copy)]
pub(crate) struct SlotRead {
    pub name: Cell,
    pub slot: Cell,
    pub value: Source,
    pub block: BlockId,
    pub inst: InstId,
}

pub(crate) fn check(subject: &Subject, contents: &Contents, reads: &[SlotRead]) -> Checked {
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
        let (mut taken_over, mut passed_on) = (FxHashMap::default(), Vec::new());
        for block in (0..function.blocks.len()).map(BlockId::new) {
            let first = families.parents.len();
            for inst in function.insts_of(block) {
                let copied = physical_source(subject, inst).map(|it| (it, families.settings[it]));
                taken_over.extend(copied.filter(|it| it.1 < first).map(|it| ((block, it.0), it.1)));
                families.add(subject, inst);
            }
            for (unit, &setting) in families.settings.iter().enumerate().filter(|it| *it.1 >= first)
            {
                let successors = function.blocks[block].successors.iter();
                passed_on.extend(successors.map(|to| ((to.block, unit), setting)));
            }
        }
        // A physical register may get its value in a block that is laid out later.
        for (entry, setting) in passed_on {
            taken_over.get(&entry).into_iter().for_each(|&reader| families.join(reader, setting));
        }
        families
    }

    fn join(&mut self, a: usize, b: usize) {
        let root = self.root(a);
        self.parents[root] = self.root(b);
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
            self.join(self.member(subject, def), source);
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

/// The unit that an instruction copies, if it copies a physical register.
fn physical_source(subject: &Subject, inst: InstId) -> Option<usize> {
    let is_copy = subject.function.insts[inst].traits.contains(Traits::COPY);
    match subject.function.operands_of(inst).get(1).filter(|_| is_copy)?.as_reg()?.reg {
        Register::Physical(reg) => Some(subject.reg(reg).unit.index()),
        Register::Virtual(_) => None,
    }
}
