//! Follows variables through the allocated code, and states each again when its place is written.
//!
//! Blocks are walked twice: for their summaries, and then with the questions that those answer.

use super::assignments::{Assignment, Assignments};
use super::guesses::Guesses;
use super::search::{Homes, Search, location};
use super::statement::{Cause, Location, Locations, Statement};
use super::tenants::{Tenant, Tenants};
use crate::check::Checked;
use crate::check::model::subject::{Subject, physical, repeated_by};
use crate::check::prove::entries::Entries;
use crate::check::prove::sources::Cell;
use crate::check::rules::cfg;
use crate::check::walk::{State, Walk};
use crate::ir::{AllocatedInst, BlockId, InstId, Operand, Origin, SlotId};
use crate::prelude::*;
use crate::tables::Traits;
use smallvec::smallvec;

/// How many values of a block are looked for in each repeat's result. Most are made soon or never.
const MOST_AWAITED: usize = 32;

struct Follower<'a> {
    subject: &'a Subject<'a>,
    search: Search<'a>,
    tenants: Tenants<'a>,
    /// The block's assignments that have no place yet, though a repeat may make their value.
    awaited: Vec<&'a Assignment>,
    /// The tenants at the end of each block that has been visited.
    exits: Vec<Option<Vec<Tenant<'a>>>>,
    /// Statements at the start of a block, which are needless if all ways in agree with them.
    arrivals: Vec<(Statement, Homes)>,
    statements: Vec<Statement>,
}

pub(super) fn statements(
    subject: &Subject,
    state: &mut State,
    assignments: &Assignments,
) -> Checked<Vec<Statement>> {
    if !assignments.name_any_register() {
        let blocks = (0..subject.allocation.blocks.len()).map(BlockId::new);
        return Ok(blocks.flat_map(|block| without_registers(subject, block)).collect());
    }
    state.reset(subject, assignments.spare_names())?;
    state.demands.entries.take_all_as_arguments();
    let order = cfg::reverse_postorder(subject.allocation);
    assignments.enter_function(&mut state.contents);
    let mut guesses = Guesses::new(subject.allocation, &order);
    for &block in &order {
        summarise(Walk::for_effects(subject, state, block), assignments, &mut guesses)?;
    }
    state.contents.finish_function(subject);
    let mut follower = Follower {
        subject,
        search: Search { assignments, guesses },
        tenants: Tenants::default(),
        awaited: Vec::new(),
        exits: vec![None; subject.allocation.blocks.len()],
        arrivals: Vec::new(),
        statements: Vec::new(),
    };
    for &block in &order {
        follower.block(Walk::for_effects(subject, state, block))?;
    }
    Ok(follower.finish(&state.demands.entries))
}

fn summarise(mut walk: Walk, assignments: &Assignments, guesses: &mut Guesses) -> Checked {
    let (subject, block) = (walk.subject, walk.block);
    let insts = subject.allocation.insts_of(block);
    let mut run_to = |walk: &mut Walk, end: usize| {
        while walk.progress() < end {
            let slot = slot_named_by(subject, &insts[walk.progress()]);
            walk.step()?;
            slot.into_iter().for_each(|slot| guesses.note_slot(walk, slot));
        }
        Ok(())
    };
    for (inst, position) in debug_insts(subject, block) {
        run_to(&mut walk, position)?;
        walk.advance_to(inst)?;
        assignments.run(&mut walk, assignments.of(inst));
    }
    run_to(&mut walk, insts.len())?;
    guesses.note_registers(&walk);
    walk.finish()
}

/// The statements of a block in which there is nothing to locate.
fn without_registers(subject: &Subject, block: BlockId) -> impl Iterator<Item = Statement> {
    debug_insts(subject, block).map(move |(inst, position)| Statement {
        block,
        position,
        inst,
        cause: Cause::Input,
        locations: Locations::new(),
    })
}

impl<'a> Follower<'a> {
    fn block(&mut self, mut walk: Walk) -> Checked {
        let (subject, assignments, block) = (self.subject, self.search.assignments, walk.block);
        self.enter(&mut walk);
        let is_plain = |(inst, _)| assignments.values(assignments.of(inst)).is_empty();
        if self.tenants.is_unused() && debug_insts(subject, block).all(is_plain) {
            self.statements.extend(without_registers(subject, block));
            self.exits[block] = Some(Vec::new());
            return Ok(());
        }
        for (inst, position) in debug_insts(subject, block) {
            self.run_to(&mut walk, position)?;
            walk.advance_to(inst)?;
            self.assign(&mut walk, assignments.of(inst));
        }
        self.run_to(&mut walk, subject.allocation.insts_of(block).len())?;
        self.awaited.clear();
        self.exits[block] = Some(self.tenants.finish_block());
        walk.contents.forget_block();
        Ok(())
    }

    /// Takes over the variables that have a place on every way in.
    fn enter(&mut self, walk: &mut Walk) {
        let Some(parent) = self.search.guesses.parent(walk.block) else { return };
        for tenant in self.exits[parent].clone().unwrap_or_default() {
            let Tenant { assignment, .. } = tenant;
            let arrives = self.arrives(walk, assignment);
            match arrives.then(|| self.search.homes(walk, assignment, &tenant.homes)).flatten() {
                Some(homes) => {
                    let statement = self.statement(walk, assignment, Cause::Moved, &homes);
                    self.arrivals.push((statement, homes.clone()));
                    self.admit(walk, assignment, homes);
                }
                None => {
                    let is_stated = tenant.is_stated && !self.leaves_early(parent, walk.block);
                    let cause =
                        if is_stated { tenant.cause_of_loss(walk.contents) } else { Cause::Lost };
                    self.statements.push(self.statement(walk, assignment, cause, &[]));
                }
            }
        }
    }

    /// Whether the variable is in scope, and has its value from `assignment` on every way in.
    fn arrives(&self, walk: &mut Walk, assignment: &Assignment) -> bool {
        let split_edge = self.subject.allocation.blocks[walk.block].split_edge;
        let original = split_edge.map_or(walk.block, |(from, _)| from).index();
        if !assignment.target.as_ref().is_some_and(|(_, it)| it.scope.contains(&original)) {
            return false;
        }
        let mut closes_loop = false;
        let agreed = walk.demands.entries.predecessors(walk.block).all(|from| {
            closes_loop |= self.exits[from].is_none();
            self.exits[from].is_none() || self.at_exit(from, assignment.inst).is_some()
        });
        agreed && (!closes_loop || self.search.is_current(walk, assignment))
    }

    fn at_exit(&self, block: BlockId, inst: InstId) -> Option<&Tenant<'a>> {
        let tenants = self.exits[block].as_ref()?;
        let found = tenants.binary_search_by_key(&inst, |tenant| tenant.assignment.inst);
        found.ok().map(|found| &tenants[found])
    }

    /// Whether an edge leaves from the middle of a block as the caller has it. The caller's own
    /// analyses may take it to leave from the end, so nothing is left to them there.
    fn leaves_early(&self, from: BlockId, to: BlockId) -> bool {
        let Subject { function, allocation, .. } = *self.subject;
        let last = allocation.insts_of(from).last().and_then(|it| it.origin.in_place_of());
        last.is_some_and(|last| function.insts[last].traits.contains(Traits::LEAVES))
            && to.index() != from.index() + 1
    }

    fn assign(&mut self, walk: &mut Walk, assignment: &'a Assignment) {
        let assignments = self.search.assignments;
        assignments.run(walk, assignment);
        for part in assignments.ended_by(assignment) {
            self.tenants.dismiss(part);
            self.awaited.retain(|awaited| awaited.part() != Some(part));
        }
        let mut statement = self.statement(walk, assignment, Cause::Input, &[]);
        let mut fixed = assignments.values(assignment).iter().map(|it| it.fixed(self.subject));
        if let Some(locations) = fixed.clone().map(|reg| reg.map(Location::Register)).collect() {
            statement.locations = locations;
        } else if fixed.any(|reg| reg.is_some()) {
            // What such a register holds is not followed, so this could never be stated again.
        } else if let Some(homes) = self.search.homes(walk, assignment, &[]) {
            statement = self.statement(walk, assignment, Cause::Input, &homes);
            self.admit(walk, assignment, homes);
        } else if assignment.part().is_some() && self.search.may_be_repeated(walk, assignment) {
            self.awaited.drain(..self.awaited.len().saturating_sub(MOST_AWAITED - 1));
            self.awaited.push(assignment);
        }
        self.statements.push(statement);
    }

    fn admit(&mut self, walk: &Walk, assignment: &'a Assignment, homes: Homes) {
        self.tenants.admit(walk.contents, Tenant { assignment, homes, is_stated: true });
    }

    fn run_to(&mut self, walk: &mut Walk, end: usize) -> Checked {
        while walk.progress() < end {
            let before = (!walk.is_terminated()).then(|| walk.progress());
            let inst = &self.subject.allocation.insts_of(walk.block)[walk.progress()];
            let moment = walk.contents.now();
            walk.step()?;
            let after =
                (!walk.is_terminated() && inst.origin != Origin::Jump).then(|| walk.progress());
            let search = &self.search;
            let is_disturbed =
                |it: &Tenant| search.is_disturbed(walk, it.assignment, &it.homes, moment);
            for tenant in self.tenants.evict(slot_named_by(self.subject, inst), is_disturbed) {
                self.rehouse(walk, tenant, moment, (before, after));
            }
            if repeated_by(inst).is_some()
                && let Some((reg, _)) =
                    self.subject.allocation.operands_of(inst).iter().find_map(physical)
            {
                self.admit_awaited(walk, Cell::register(self.subject.reg(reg).unit));
            }
        }
        Ok(())
    }

    /// Restates a variable whose place the last step wrote. `before` and `after` are the positions
    /// around that step, where a statement may stand there.
    fn rehouse(
        &mut self,
        walk: &mut Walk,
        tenant: Tenant<'a>,
        moment: u32,
        (before, after): (Option<usize>, Option<usize>),
    ) {
        let assignment = tenant.assignment;
        let homes = self.search.homes(walk, assignment, &tenant.homes);
        let (cause, position) = match &homes {
            // A debugger that has stopped in a callee sees the statements made before the call.
            Some(homes) if !self.search.is_disturbed(walk, assignment, homes, moment) => {
                (Cause::Moved, before)
            }
            Some(_) => (Cause::Moved, after),
            None => (tenant.cause_of_loss(walk.contents), after),
        };
        let Some(position) = position else {
            return self.tenants.admit(walk.contents, Tenant { is_stated: false, ..tenant });
        };
        let statement =
            self.statement(walk, assignment, cause, homes.as_deref().unwrap_or_default());
        self.statements.push(Statement { position, ..statement });
        if let Some(homes) = homes {
            self.admit(walk, assignment, homes);
        }
    }

    /// Gives `place`, which a repeat has just written, to the variables that were waiting for it.
    fn admit_awaited(&mut self, walk: &mut Walk, place: Cell) {
        for assignment in core::mem::take(&mut self.awaited) {
            let value = &self.search.assignments.values(assignment)[0];
            if self.search.is_in(walk, assignment.inst, value, place) {
                let homes: Homes = smallvec![place];
                self.statements.push(self.statement(walk, assignment, Cause::Moved, &homes));
                self.admit(walk, assignment, homes);
            } else {
                self.awaited.push(assignment);
            }
        }
    }

    /// A statement at the point that `walk` has reached. With no `homes`, it says nowhere.
    fn statement(&self, walk: &Walk, of: &Assignment, cause: Cause, homes: &[Cell]) -> Statement {
        let values = self.search.assignments.values(of).iter().enumerate();
        let locations = values.map(|(number, value)| {
            homes.get(number).map_or(Location::Nowhere, |&home| location(walk, value.view, home))
        });
        let block = walk.block;
        let position =
            walk.progress().max(cfg::landing(self.subject.function, block).is_some().into());
        Statement { block, position, inst: of.inst, cause, locations: locations.collect() }
    }

    fn finish(mut self, entries: &Entries) -> Vec<Statement> {
        let is_needed = |(Statement { block, inst, .. }, homes): &(Statement, Homes)| {
            entries.predecessors(*block).any(|from| {
                let agrees = |tenant: &Tenant| tenant.is_stated && tenant.homes == *homes;
                !self.at_exit(from, *inst).is_some_and(agrees) || self.leaves_early(from, *block)
            })
        };
        let needed = self.arrivals.iter().filter(|arrival| is_needed(arrival));
        let mut statements: Vec<_> = needed.map(|(statement, _)| statement.clone()).collect();
        statements.append(&mut self.statements);
        statements
    }
}

/// The slot that an instruction reads or writes.
fn slot_named_by(subject: &Subject, inst: &AllocatedInst) -> Option<SlotId> {
    subject.allocation.operands_of(inst).iter().find_map(|operand| match *operand {
        Operand::Slot(slot) => Some(slot),
        _ => None,
    })
}

/// The debug instructions of a block, each with the position just after the last instruction of
/// the input before it. What is inserted from there on serves the next one.
fn debug_insts<'a>(
    subject: &Subject<'a>,
    block: BlockId,
) -> impl Iterator<Item = (InstId, usize)> + use<'a> {
    let (function, mut earliest) = (subject.function, 0);
    subject.allocation.insts_of(block).iter().enumerate().filter_map(move |(position, inst)| {
        let id = inst.origin.in_place_of()?;
        let is_debug = function.insts.get(id.index())?.traits.contains(Traits::DEBUG);
        earliest = if is_debug { earliest } else { position + 1 };
        is_debug.then_some((id, earliest))
    })
}
