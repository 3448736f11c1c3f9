//! What the checker derives from a target's tables, once for all functions.

use super::bytes::{WHOLE, byte_range, bytes_of};
use super::view::View;
use crate::prelude::*;
use crate::tables::{ClassId, ClassInfo, RegId, RegInfo, Target, Unit};
use core::cell::OnceCell;
use fixedbitset::FixedBitSet;

/// Whether two registers have a unit in common.
pub(crate) fn share_unit(a: &RegInfo, b: &RegInfo) -> bool {
    let end = |reg: &RegInfo| reg.unit.index() + usize::from(reg.lanes);
    a.unit.index() < end(b) && b.unit.index() < end(a)
}

/// What a unit may be used for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Allocatable,
    /// It is never allocated, but the input's use of it is followed, as for flags.
    Special,
    /// It may hold anything.
    Reserved,
}

pub(crate) struct Machine<'t> {
    pub target: &'t Target,
    /// For each unit, where none is reserved.
    pub standings: Vec<Standing>,
    /// The whole of each physical register.
    pub reg_views: Vec<View>,
    /// The whole of a virtual register of each class.
    pub class_views: Vec<View>,
    /// For each class, its members.
    members: FixedBitSet,
    /// For each class, the first units of its members.
    first_units: FixedBitSet,
    /// For each class, one bit for each width at which it has members and all of them clear.
    clearing_widths: Vec<u128>,
    /// The registers by first unit, lanes, offset and width. Only debug locations need them.
    by_shape: OnceCell<FxHashMap<(Unit, [u8; 3]), RegId>>,
}

impl<'t> Machine<'t> {
    pub fn new(target: &'t Target) -> Self {
        let (regs, units) = (target.regs.len(), target.unit_count());
        let mut members = FixedBitSet::with_capacity(target.classes.len() * regs);
        let mut first_units = FixedBitSet::with_capacity(target.classes.len() * units);
        for (row, class) in target.classes.iter().enumerate() {
            for &reg in class.regs {
                members.insert(row * regs + reg.index());
                first_units.insert(row * units + target.regs[reg].unit.index());
            }
        }
        let mut standings = vec![Standing::Special; units];
        for &unit in target.banks.iter().flat_map(|bank| bank.order) {
            standings[unit] = Standing::Allocatable;
        }
        Self {
            target,
            standings,
            reg_views: reg_views(target),
            class_views: target.classes.iter().map(|class| class_view(target, class)).collect(),
            members,
            first_units,
            clearing_widths: target.classes.iter().map(|it| clearing_widths(target, it)).collect(),
            by_shape: OnceCell::new(),
        }
    }

    /// The register that starts at `unit` and has these lanes, offset and width.
    pub fn register(&self, unit: Unit, shape: [u8; 3]) -> Option<RegId> {
        let by_shape = self.by_shape.get_or_init(|| {
            let regs = self.target.regs.iter().enumerate().rev();
            regs.map(|(id, it)| ((it.unit, [it.lanes, it.offset, it.bytes]), RegId::new(id)))
                .collect()
        });
        by_shape.get(&(unit, shape)).copied()
    }

    pub fn has_masks(&self) -> bool {
        self.target.banks.iter().any(|bank| bank.mask.is_some())
    }

    /// Whether `reg` overlaps the mask of a bank.
    pub fn is_mask(&self, reg: RegId) -> bool {
        let Target { banks, regs, .. } = *self.target;
        banks.iter().filter_map(|bank| bank.mask).any(|mask| share_unit(&regs[mask], &regs[reg]))
    }

    #[inline]
    pub fn in_class(&self, reg: RegId, class: ClassId) -> bool {
        self.members[class.index() * self.target.regs.len() + reg.index()]
    }

    /// Whether a def of so many bytes zeroes the rest of its unit, whichever member it gets.
    pub fn clears(&self, class: ClassId, width: u8) -> bool {
        self.clearing_widths[class] >> width & 1 != 0
    }

    /// Whether a member of `class` has `unit` as this lane.
    pub fn is_lane_in_class(&self, unit: Unit, lane: u8, class: ClassId) -> bool {
        let first = unit.index().checked_sub(lane.into());
        first.is_some_and(|first| self.first_units[class.index() * self.standings.len() + first])
    }
}

/// With a physical register of the input goes all of the lane when it is written or copied, as in
/// a zero extension, but for the parts that have a register of their own.
fn reg_views(target: &Target) -> Vec<View> {
    let mut high_bytes = vec![0; target.unit_count()];
    for reg in target.regs.iter().filter(|reg| reg.offset != 0) {
        reg.units().for_each(|unit| high_bytes[unit] |= bytes_of(reg));
    }
    let view = |reg: &RegInfo| {
        let rest = if reg.offset == 0 { !high_bytes[reg.unit] } else { 0 };
        View::whole(target, reg, bytes_of(reg), bytes_of(reg) | rest)
    };
    target.regs.iter().map(view).collect()
}

fn class_view(target: &Target, class: &ClassInfo) -> View {
    let shape = &target.regs[class.regs[0]];
    View::whole(target, shape, byte_range(shape.offset, class.bytes), WHOLE)
}

fn clearing_widths(target: &Target, class: &ClassInfo) -> u128 {
    let widths = |clears: bool| {
        let regs = class.regs.iter().map(|&reg| &target.regs[reg]);
        regs.filter(|reg| reg.clears == clears).fold(0, |widths, reg| widths | 1 << reg.bytes)
    };
    widths(true) & !widths(false)
}
