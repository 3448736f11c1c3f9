//! The classes whose members are the two halves of another's.

use crate::engine::collections::UnitSet;
use crate::engine::machine::{Machine, Shape};
use crate::tables::{ClassId, RegId, SubRegId, SubRegInfo};

#[derive(Clone, Copy, Debug)]
pub(super) struct Halving {
    pub whole: ClassId,
    /// For the low half and the high one: its index, and a member of the narrow class that is one.
    pub halves: [(SubRegId, RegId); 2],
}

pub(super) fn halving(machine: &Machine, class: ClassId) -> Option<Halving> {
    let (target, narrow) = (machine.target, machine.shapes[class]);
    let unit =
        Some(Shape::of_unit(target, narrow.bank)).filter(|it| it.bytes == 2 * narrow.bytes)?;
    let members = |class: ClassId, shape: Shape| {
        let regs = target.classes[class].regs.iter().copied();
        regs.filter(move |&reg| Shape::of_reg(&target.regs[reg]) == shape)
    };
    let units =
        |class, shape| UnitSet::from_iter(members(class, shape).map(|it| target.regs[it].unit));
    let shapes = [0, narrow.bytes].map(|offset| Shape { offset, lanes: 1, ..narrow });
    let [low, high] = shapes.map(|shape| {
        let is_it = |it: &SubRegInfo| {
            (it.lane, it.lanes, it.offset, it.bytes) == (0, 1, shape.offset, shape.bytes)
        };
        target.sub_regs.iter().position(is_it).map(SubRegId::new).zip(members(class, shape).next())
    });
    let (halves, both) = ([low?, high?], units(class, shapes[0]) & units(class, shapes[1]));
    let is_whole = |&it: &ClassId| machine.shapes[it] == unit && units(it, unit) == both;
    let whole = (0..target.classes.len()).map(ClassId::new).find(is_whole)?;
    Some(Halving { whole, halves })
}
