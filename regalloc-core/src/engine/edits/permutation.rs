//! A permutation of units that does an edge's moves, and what it would cost as it is taken back through
//! the block ahead of that edge.

use smallvec::SmallVec;

use super::list::{Change, Edit, Edits, Form, Transfer};
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::EdgeId;
use crate::engine::analyse::ssa::{PortId, StepId};
use crate::engine::assign::{Move, Place, Source};
use crate::engine::collections::UnitSet;
use crate::engine::spill::Plan;
use crate::tables::{BankId, Unit};

/// What is in one unit goes to another.
#[derive(Clone, Copy)]
struct Link {
    from: Unit,
    to: Unit,
    /// How many bytes of `from` are live at the point in question.
    bytes: u8,
    /// The position of the first link of its cycle. Those of a cycle are in a row.
    cycle: u8,
}

#[derive(Clone, Default)]
pub(super) struct Permutation(SmallVec<[Link; 8]>);

impl Permutation {
    /// One that does the moves of an edge whose sources do not also stay, with nothing live yet.
    pub fn of_edge(cx: &Context, plan: &Plan, edits: &Edits, edge: EdgeId) -> Option<Self> {
        let mut taken: UnitSet = edits.kept_on(cx, plan, edge).map(|(unit, _)| unit).collect();
        let mut pairs = SmallVec::<[(Unit, Unit); 8]>::new();
        for next in edits.moves_on_edges.of(edge.index()) {
            if let Some((from, to)) = next.from.register().zip(next.to.register())
                && !taken.contains(from)
            {
                taken.insert(from);
                pairs.push((from, to));
            }
        }
        let mut links = SmallVec::<[Link; 8]>::new();
        while !pairs.is_empty() {
            // A chain is followed from its head, and its end then leads back there.
            let head = pairs.iter().find(|it| pairs.iter().all(|other| other.1 != it.0));
            let (first, cycle) = (head.unwrap_or(&pairs[0]).0, links.len() as u8);
            let mut from = first;
            while links.len() == usize::from(cycle) || from != first {
                let position = pairs.iter().position(|it| it.0 == from);
                let to = position.map_or(first, |it| pairs.swap_remove(it).1);
                links.push(Link { from, to, bytes: 0, cycle });
                from = to;
            }
        }
        (!links.is_empty()).then_some(Self(links))
    }

    pub fn of(&self, unit: Unit) -> Unit {
        self.0.iter().find(|it| it.from == unit).map_or(unit, |it| it.to)
    }

    /// The units that it changes.
    pub fn units(&self) -> impl Iterator<Item = Unit> {
        self.0.iter().map(|it| it.from)
    }

    /// Its parallel move at the point in question.
    pub fn moves(&self, cx: &Context) -> SmallVec<[Move; 8]> {
        self.0
            .iter()
            .filter(|it| it.bytes > 0)
            .map(|it| copy(cx, it.to, it.from, it.bytes))
            .collect()
    }

    /// How many moves it takes at the point in question.
    pub fn cost(&self, cx: &Context) -> usize {
        let of_cycle = |links: &[Link]| match links.iter().filter(|it| it.bytes > 0).count() {
            live if live < links.len() => live,
            all => cx.machine.forms.cost_of_cycle(bank_of(cx, links[0].to), all),
        };
        self.0.chunk_by(|a, b| a.cycle == b.cycle).map(of_cycle).sum()
    }

    /// How much more than a move for each link it costs on the edge that it is made from.
    pub fn excess_on(&self, cx: &Context, edits: &Edits, edge: EdgeId) -> f32 {
        let (mut on_edge, moves) = (self.clone(), edits.moves_on_edges.of(edge.index()));
        let is_moved = |link: &Link| {
            moves.iter().any(|it| {
                (it.from.register(), it.to.register()) == (Some(link.from), Some(link.to))
            })
        };
        on_edge.0.iter_mut().for_each(|link| link.bytes = is_moved(link).into());
        on_edge.cost(cx) as f32 - on_edge.0.iter().filter(|it| it.bytes > 0).count() as f32
    }

    /// Lists the moves that an edge needs once the permutation has been made.
    pub fn moves_left(
        &self,
        cx: &Context,
        plan: &Plan,
        edits: &Edits,
        edge: EdgeId,
        mut add: impl FnMut(Move),
    ) {
        for (unit, bytes) in edits.kept_on(cx, plan, edge).filter(|it| self.of(it.0) != it.0) {
            add(copy(cx, unit, self.of(unit), bytes));
        }
        for &next in edits.moves_on_edges.of(edge.index()) {
            match next.from.register().map(|from| Place::Register(self.of(from))) {
                Some(from) if from == next.to => {}
                Some(from) => add(Move { from: Source::Place(from), ..next }),
                None => add(next),
            }
        }
    }

    /// Whether this is a copy whose destination will be the unit in which its value is left behind.
    pub fn does(&self, change: Change) -> bool {
        matches!(change, Change::Insert(Transfer::Move(Move { to: Place::Register(to), from, .. }))
            if from.register() == Some(self.of(to)))
    }

    /// Notes that so many bytes of a unit are live.
    pub fn read(&mut self, unit: Unit, bytes: u8) {
        self.0
            .iter_mut()
            .filter(|it| it.from == unit)
            .for_each(|it| it.bytes = it.bytes.max(bytes));
    }

    fn write(&mut self, unit: Unit) {
        self.0.iter_mut().filter(|it| it.from == unit).for_each(|it| it.bytes = 0);
    }

    /// Goes back over the instruction of a plain step, which has these edits.
    pub fn pass_step(
        &mut self,
        cx: &Context,
        units: &[Unit],
        id: StepId,
        edits: &[Edit],
        busy: &mut UnitSet,
    ) {
        let (step, mut in_slot) = (cx.ssa.step(id), [None; 2]);
        for edit in edits {
            match edit.change {
                Change::Drop => return,
                Change::Form(form @ Form::Folded(..)) => in_slot = form.ports_in_slot(cx, step),
                _ => {}
            }
        }
        let ports = step.ports().map(PortId::new).zip(cx.ssa.ports_of(step));
        for (_, port) in ports.clone().filter(|it| Some(it.0) != in_slot[1]) {
            units[port.writes()].iter().for_each(|&unit| self.write(unit));
        }
        for lane in ports.filter(|it| Some(it.0) != in_slot[0]).flat_map(|it| it.1.reads()) {
            self.read(units[lane], cx.ssa.values[cx.ssa.lanes[lane].value].width);
            busy.insert(units[lane]);
        }
    }

    /// Goes back over an edit. Returns false for one that cannot be renamed.
    pub fn pass_edit(&mut self, change: Change, busy: &mut UnitSet) -> bool {
        match change {
            Change::Insert(
                Transfer::Swap { .. } | Transfer::Move(Move { from: Source::Derived(..), .. }),
            ) => return false,
            Change::Insert(Transfer::Move(Move { to, from, bytes, .. })) => {
                to.register().into_iter().for_each(|unit| self.write(unit));
                from.register().into_iter().for_each(|unit| self.read(unit, bytes));
                busy.extend(from.register());
            }
            Change::Form(_) | Change::Drop => {}
        }
        true
    }
}

fn copy(cx: &Context, to: Unit, from: Unit, bytes: u8) -> Move {
    let from = Source::Place(Place::Register(from));
    Move { to: Place::Register(to), from, bank: bank_of(cx, to), bytes }
}

fn bank_of(cx: &Context, unit: Unit) -> BankId {
    cx.machine.registers.bank_of[unit]
}
