//! Debug instructions as the checker sees them: copies into spare names.
//!
//! Each operand is copied to a name of its own, which nothing else writes. Each part of a variable
//! has one more name, its *tag*, which holds the instruction that last gave it a value.

use super::Variable;
use crate::check::model::subject::Subject;
use crate::check::model::view::View;
use crate::check::prove::contents::{At, Contents};
use crate::check::prove::sources::{Cell, Source};
use crate::check::walk::Walk;
use crate::entity::entity;
use crate::ir::{Flags, InstId, Operand, RegOperand, Register, Span};
use crate::prelude::*;
use crate::tables::{RegId, Traits};
use core::ops::Range;
use smallvec::SmallVec;

entity! {
    /// Some bits of a variable. Its tag is the spare name of this number.
    pub(super) struct Part(u32);
}

/// A register operand of a debug instruction.
pub(super) struct Value {
    pub operand: RegOperand,
    pub view: View,
    /// How many lanes the values before it have.
    first_lane: usize,
}

pub(super) struct Assignment {
    pub inst: InstId,
    pub target: Option<(Part, Variable)>,
    values: Span,
}

#[derive(Default)]
pub(super) struct Assignments {
    /// Sorted by instruction.
    all: Vec<Assignment>,
    values: Vec<Value>,
    lanes: usize,
    /// The bits of each part.
    parts: Vec<Range<u32>>,
    parts_of_variables: FxHashMap<u32, SmallVec<[Part; 2]>>,
}

impl Assignments {
    pub fn new(subject: &Subject, mut variable: impl FnMut(InstId) -> Option<Variable>) -> Self {
        let (function, mut this) = (subject.function, Self::default());
        let insts = (0..function.insts.len()).map(InstId::new);
        for inst in insts.filter(|&inst| function.insts[inst].traits.contains(Traits::DEBUG)) {
            let target = variable(inst).map(|variable| (this.part(&variable), variable));
            let values = function.operands_of(inst).iter().filter_map(Operand::as_reg).map(|it| {
                let (view, first_lane) = (subject.view(it), this.lanes);
                this.lanes += usize::from(view.lanes);
                Value { operand: *it, view, first_lane }
            });
            let values = Span::append(&mut this.values, values);
            this.all.push(Assignment { inst, target, values });
        }
        this
    }

    fn part(&mut self, variable: &Variable) -> Part {
        let known = self.parts_of_variables.entry(variable.id).or_default();
        known.iter().copied().find(|&part| self.parts[part] == variable.bits).unwrap_or_else(|| {
            let part = Part::new(self.parts.len());
            self.parts.push(variable.bits.clone());
            known.push(part);
            part
        })
    }

    pub fn name_any_register(&self) -> bool {
        !self.values.is_empty()
    }

    pub fn spare_names(&self) -> usize {
        self.parts.len() + self.lanes
    }

    pub fn of(&self, inst: InstId) -> &Assignment {
        &self.all[self.all.partition_point(|assignment| assignment.inst < inst)]
    }

    pub fn values(&self, assignment: &Assignment) -> &[Value] {
        &self.values[assignment.values.range()]
    }

    /// The first lane of the copy of `value`.
    pub fn name(&self, contents: &Contents, value: &Value) -> Cell {
        contents.spare_name(self.parts.len() + value.first_lane)
    }

    /// The parts that lose the value they had.
    pub fn ended_by(&self, assignment: &Assignment) -> impl Iterator<Item = Part> {
        assignment.target.iter().flat_map(move |(_, Variable { id, bits, .. })| {
            self.parts_of_variables[id].iter().copied().filter(move |&part| {
                let other = &self.parts[part];
                other == bits || (other.start < bits.end && bits.start < other.end)
            })
        })
    }

    /// No variable has a value yet. An undefined tag would pass for any.
    pub fn enter_function(&self, contents: &mut Contents) {
        for part in 0..self.parts.len() {
            contents.write(contents.spare_name(part), &[], Source::Zero);
        }
    }

    pub fn run(&self, walk: &mut Walk, assignment: &Assignment) {
        for part in self.ended_by(assignment) {
            walk.contents.write(part.tag(walk.contents), &[], assignment.as_tag());
        }
        for value @ Value { operand, view, .. } in self.values(assignment) {
            let (from, to) = (walk.name(operand, *view), self.name(walk.contents, value));
            let bytes = if operand.flags.contains(Flags::UNDEF) { 0 } else { view.read };
            for lane in 0..view.lanes {
                let pieces = walk.contents.read(At::Now, from.lane(lane), bytes);
                walk.contents.write(to.lane(lane), &pieces, Source::Undefined);
            }
        }
    }
}

impl Assignment {
    pub fn part(&self) -> Option<Part> {
        self.target.as_ref().map(|&(part, _)| part)
    }

    pub fn as_tag(&self) -> Source {
        Source::Constant(self.inst, 0)
    }
}

impl Part {
    pub fn tag(self, contents: &Contents) -> Cell {
        contents.spare_name(self.index())
    }
}

impl Value {
    /// The register, if it is one that allocation leaves alone, such as a stack pointer.
    pub fn fixed(&self, subject: &Subject) -> Option<RegId> {
        match self.operand.reg {
            Register::Physical(reg) if !subject.is_allocatable(reg) => Some(reg),
            _ => None,
        }
    }
}
