//! The variables that have a place in the block in hand, filed by where that is. An instruction
//! can only disturb those in registers and those in the slot that it names.

use super::Cause;
use super::assignments::{Assignment, Part};
use super::search::Homes;
use crate::check::prove::contents::Contents;
use crate::ir::SlotId;
use crate::prelude::*;
use smallvec::SmallVec;

#[derive(Clone)]
pub(super) struct Tenant<'a> {
    pub assignment: &'a Assignment,
    pub homes: Homes,
    /// Whether the last statement still holds. None can be made after a terminator.
    pub is_stated: bool,
}

#[derive(Default)]
pub(super) struct Tenants<'a> {
    /// One that leaves or moves gives up its entry, so the lists below need no upkeep.
    entries: Vec<Option<Tenant<'a>>>,
    by_part: FxHashMap<Part, usize>,
    in_registers: Vec<usize>,
    in_slots: FxHashMap<SlotId, SmallVec<[usize; 2]>>,
}

impl Tenant<'_> {
    pub fn cause_of_loss(&self, contents: &Contents) -> Cause {
        let in_registers = self.homes.iter().all(|&home| contents.as_register(home).is_some());
        if in_registers { Cause::Overwritten } else { Cause::Lost }
    }
}

impl<'a> Tenants<'a> {
    /// Whether the block has had none so far.
    pub fn is_unused(&self) -> bool {
        self.entries.is_empty()
    }

    /// A value that belongs to no variable is not followed.
    pub fn admit(&mut self, contents: &Contents, tenant: Tenant<'a>) {
        let (Some(part), entry) = (tenant.assignment.part(), self.entries.len()) else { return };
        for &home in &tenant.homes {
            match contents.as_register(home) {
                Some(_) => self.in_registers.push(entry),
                None => self.in_slots.entry(contents.slot_of(home)).or_default().push(entry),
            }
        }
        self.by_part.insert(part, entry);
        self.entries.push(Some(tenant));
    }

    pub fn dismiss(&mut self, part: Part) {
        if let Some(entry) = self.by_part.remove(&part) {
            self.entries[entry] = None;
        }
    }

    /// Takes out those in registers or in `slot` that are disturbed.
    pub fn evict(
        &mut self,
        slot: Option<SlotId>,
        is_disturbed: impl Fn(&Tenant) -> bool,
    ) -> Vec<Tenant<'a>> {
        let mut evicted = Vec::new();
        let mut stays = |entry: usize| {
            evicted.extend(self.entries[entry].take_if(|tenant| is_disturbed(tenant)));
            self.entries[entry].is_some()
        };
        self.in_registers.retain(|entry| stays(*entry));
        if let Some(in_slot) = slot.and_then(|slot| self.in_slots.get_mut(&slot)) {
            in_slot.retain(|entry| stays(*entry));
        }
        evicted
    }

    /// Takes out all, sorted by instruction.
    pub fn finish_block(&mut self) -> Vec<Tenant<'a>> {
        self.by_part.clear();
        self.in_registers.clear();
        self.in_slots.clear();
        let mut tenants: Vec<_> = self.entries.drain(..).flatten().collect();
        tenants.sort_unstable_by_key(|tenant| tenant.assignment.inst);
        tenants
    }
}
