//! What must hold of each instruction's locations and of each edit, whatever the values are.

use super::subject::{Checked, Subject};
use crate::CheckErrorKind::{Class, Form, Overlap, Stream};
use crate::bare::function::Located;
use crate::bare::{BankId, Constraint, Edit, InstId, Location, Operand, Place, Point, VReg};
use crate::prelude::*;

pub(super) fn check(subject: &Subject) -> Checked {
    for inst in subject.reached_blocks().flat_map(|block| subject.insts_of(block)) {
        subject.instruction(inst)?;
        subject.check_located(inst)?;
    }
    let mut last = (0, 0);
    for &(point, edit) in subject.allocation.edits() {
        if !subject.is_emitted(point) || subject.rank(point) < last {
            return Err(subject.fault(Stream, point, format!("{edit:?} is out of place")));
        } else if !subject.can_be_made(edit) {
            return Err(subject.fault(Form, point, format!("{edit:?} cannot be made")));
        }
        last = subject.rank(point);
    }
    Ok(())
}

impl Subject<'_> {
    fn instruction(&self, inst: InstId) -> Checked {
        let fail = |kind, message| Err(self.fault(kind, Point::Before(inst), message));
        let operands = self.function.operands_of(inst);
        let at = match self.allocation.locations(inst) {
            None if self.function.insts[inst].is_constant => return Ok(()),
            Some(at) if at.len() == operands.len() => at,
            _ => return fail(Stream, "its operands do not each have a location".to_owned()),
        };
        if let Some(position) = (0..at.len()).find(|&it| !self.suits(&operands[it], at[it], at)) {
            return fail(Class, format!("operand {position} cannot be in {:?}", at[position]));
        }
        match self.overlapping(inst, at) {
            Some(position) => fail(Overlap, format!("operand {position} is overwritten")),
            None => Ok(()),
        }
    }

    fn suits(&self, operand: &Operand, location: Location, all: &[Location]) -> bool {
        let meets = match (operand.constraint, location) {
            (Constraint::Home(offset), _) => location == Location::Stack(offset.into()),
            _ if operand.is_def && self.is_reserved(location) => false,
            (Constraint::Anywhere, _) | (Constraint::Stack, Location::Stack(_)) => true,
            (Constraint::Stack, _) | (_, Location::Stack(_)) => false,
            (Constraint::Register, _) => true,
            (Constraint::Fixed(fixed), Location::Reg(reg)) => reg == fixed,
            (Constraint::Reuse(read), _) => location == all[usize::from(read)],
            (Constraint::Within(subset), Location::Reg(reg)) => {
                self.machine.0.subsets[subset].contains(reg)
            }
        };
        meets && self.holds(location, self.function.vregs[operand.vreg])
    }

    /// Each located value must outlast the instruction where it is, unless it is a root. Then it is
    /// on the stack, where nothing else is.
    fn check_located(&self, inst: InstId) -> Checked {
        let fail = |kind, message| Err(self.fault(kind, Point::Before(inst), message));
        if self.located(inst).count() != self.function.located_by(inst).len() {
            return fail(Stream, "what it locates does not each have a place".to_owned());
        }
        let written = self.written_at(inst);
        let roots = FxHashSet::from_iter(self.function.roots_of(inst));
        for (Located { vreg, .. }, place) in self.located(inst) {
            let root = Some(vreg).filter(|it| roots.contains(it));
            let location = match place {
                Place::Constant(_) if root.is_none() => continue,
                Place::In(it) if root.is_none() => Some(it),
                Place::In(it @ Location::Stack(_)) if !self.is_reserved(it) => Some(it),
                _ => None,
            };
            let Some(location) = location.filter(|&it| self.holds(it, self.function.vregs[vreg]))
            else {
                return fail(Class, format!("{vreg:?} cannot be located in {place}"));
            };
            if !cells(location, self.bytes_of(vreg))
                .all(|it| written.get(&it) == root.map(Some).as_ref())
            {
                return fail(Overlap, format!("{vreg:?} does not outlast it in {place}"));
            }
        }
        Ok(())
    }

    /// The cells that an instruction with located values writes, each with its root if it has one.
    fn written_at(&self, inst: InstId) -> FxHashMap<Location, Option<VReg>> {
        let mut written = FxHashMap::default();
        if !self.function.insts[inst].locates {
            return written;
        }
        for (it, place) in self.located(inst).filter(|it| it.0.is_root) {
            let Place::In(location) = place else { continue };
            for cell in cells(location, self.bytes_of(it.vreg)) {
                written.entry(cell).or_insert(Some(it.vreg));
            }
        }
        let at = self.allocation.locations(inst).unwrap_or_default();
        for (def, &location) in
            self.function.operands_of(inst).iter().zip(at).filter(|it| it.0.is_def)
        {
            written.extend(cells(location, self.bytes_of(def.vreg)).map(|it| (it, None)));
        }
        written.extend(self.function.clobbers_of(inst).iter().map(|it| (Location::Reg(it), None)));
        written
    }

    /// Whether a location is among the caller's own, which only the caller may write.
    fn is_reserved(&self, location: Location) -> bool {
        matches!(location, Location::Stack(offset) if offset < self.function.reserved_bytes.into())
    }

    /// Whether a location exists, and is one for a value of `bank`.
    fn holds(&self, location: Location, bank: BankId) -> bool {
        let Some(regs) = self.machine.0.banks.get(bank.index()) else { return false };
        let bytes = u32::from(self.machine.target().banks[bank].lane_bytes);
        match location {
            Location::Reg(reg) => regs.contains(reg),
            Location::Stack(offset) => {
                let room = self.allocation.frame_bytes().saturating_sub(offset);
                offset.is_multiple_of(bytes) && bytes <= room
            }
        }
    }

    /// An operand that shares a place with a def or a clobber, and must not.
    fn overlapping(&self, inst: InstId, at: &[Location]) -> Option<usize> {
        let (operands, clobbers) =
            (self.function.operands_of(inst), self.function.clobbers_of(inst));
        let cells = |position: usize| cells(at[position], self.bytes_of(operands[position].vreg));
        let is_clobbered =
            |it: usize| matches!(at[it], Location::Reg(reg) if clobbers.contains(reg));
        // Each cell that is written, and whether that happens early.
        let mut written = FxHashMap::default();
        let clashing_def = (0..at.len()).filter(|&it| operands[it].is_def).find(|&def| {
            is_clobbered(def) && !is_fixed(operands, def)
                || cells(def).any(|cell| written.insert(cell, operands[def].is_exclusive).is_some())
        });
        clashing_def.or_else(|| {
            (0..at.len()).filter(|&it| !operands[it].is_def).find(|&read| {
                let is_late = operands[read].is_exclusive;
                let clashes = |cell| written.get(&cell).is_some_and(|&early| early || is_late);
                is_late && is_clobbered(read) || cells(read).any(clashes)
            })
        })
    }

    /// Whether the caller comes to this point as it writes its code.
    fn is_emitted(&self, point: Point) -> bool {
        match point {
            Point::Before(inst) => self.allocation.locations(inst).is_some(),
            Point::Edge(block, edge) => {
                self.is_reached.get(block.index()) == Some(&true)
                    && edge < self.function.edges_of(block).len()
            }
        }
    }

    fn can_be_made(&self, edit: Edit) -> bool {
        match edit {
            Edit::Move { from: Location::Stack(_), to: Location::Stack(_), .. } => false,
            Edit::Move { from, to, bank } => {
                self.holds(from, bank) && self.holds(to, bank) && !self.is_reserved(to)
            }
            Edit::Repeat { inst, to } => {
                let function = self.function;
                let bank = || function.vregs[function.operands_of(inst)[0].vreg];
                function.insts.get(inst.index()).is_some_and(|it| it.is_constant)
                    && self.holds(Location::Reg(to), bank())
            }
        }
    }
}

/// A register, or each byte of a place on the stack.
fn cells(location: Location, bytes: u8) -> impl Iterator<Item = Location> {
    let (reg, offsets) = match location {
        Location::Reg(_) => (Some(location), 0..0),
        Location::Stack(offset) => (None, offset..offset + u32::from(bytes)),
    };
    reg.into_iter().chain(offsets.map(Location::Stack))
}

/// Whether the caller chose the def's register, and so knows that a clobber leaves the result there.
fn is_fixed(operands: &[Operand], def: usize) -> bool {
    let chooser = match operands[def].constraint {
        Constraint::Reuse(read) => read.into(),
        _ => def,
    };
    matches!(operands[chooser].constraint, Constraint::Fixed(_))
}
