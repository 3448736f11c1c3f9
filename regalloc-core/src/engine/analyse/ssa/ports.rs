//! Turns the virtual operands of an instruction that is not regular into ports: one that reads a
//! value twice, writes part of a lane, or follows others in its step.

use core::ops::Range;

use super::builder::Builder;
use super::records::{Port, PortId, ValueFlags};
use crate::engine::analyse::patterns::{Access, Part, Pattern, PatternFlags};
use crate::engine::machine::{ConstraintId, Wanted};
use crate::ir::{InstId, Operand, VReg};
use crate::prelude::*;
use crate::tables::Unit;
use crate::{Conflict, Error, ErrorKind};

const CHAINED: &str =
    "among terminators or in whole-wave code, a tied or partial use of a result of that same code";

/// The instruction being imported.
struct Instruction<'a, 'b> {
    out: &'a mut Builder<'b>,
    id: InstId,
    pattern: &'a Pattern,
    operands: &'a [Operand],
    /// Where its operands start among the function's.
    first_operand: usize,
    /// It is not the first of its step.
    follows: bool,
}

#[inline(never)]
pub(super) fn add(out: &mut Builder, id: InstId, pattern: &Pattern) -> Result<(), Error> {
    if let Some((position, fault)) = pattern.fault.as_deref() {
        return Err(fault.clone().at_operand(id, *position));
    }
    let (function, follows) = (out.env.function, out.open.insts.len() > 1);
    let (operands, first_operand) =
        (function.operands_of(id), function.insts[id].operands.range().start);
    out.open.is_untidy = true;
    Instruction { out, id, pattern, operands, first_operand, follows }.add()
}

impl Instruction<'_, '_> {
    fn add(&mut self) -> Result<(), Error> {
        let (pattern, first_port) = (self.pattern, self.out.ssa.ports.len());
        for access in pattern.uses() {
            *self.port_at(access.position()) = self.add_use(access)?;
        }
        if pattern.uses().last().is_some_and(|it| it.is_located) {
            self.out.ssa.locating.push(self.out.open_step_id());
        }
        if self.follows {
            self.join_step(first_port)?;
        }
        pattern.defs().iter().try_for_each(|def| self.add_def(def))?;
        // Results take effect together, after everything is read; those that end other lanes first.
        for ends_the_rest in [true, false] {
            for def in pattern.defs().iter().filter(|def| def.is_undefined == ends_the_rest) {
                let port = *self.port_at(def.position());
                self.out.assign_lanes(
                    def.vreg(self.operands),
                    def,
                    self.out.ssa.ports[port].writes().start,
                );
            }
        }
        pattern.parts.iter().try_for_each(|part| self.add_part(part))
    }

    fn port_at(&mut self, position: usize) -> &mut PortId {
        &mut self.out.ssa.port_of[self.first_operand + position]
    }

    fn open_ports(&self) -> impl Iterator<Item = (PortId, &Port)> {
        (self.out.open.first_port..)
            .map(PortId::new)
            .zip(&self.out.ssa.ports[self.out.open.first_port..])
    }

    #[cold]
    fn unsupported(&self, position: usize, cause: &str) -> Error {
        ErrorKind::Unsupported(cause.to_owned()).at_operand(self.id, position)
    }

    fn add_use(&mut self, access: &Access) -> Result<PortId, Error> {
        let vreg = access.vreg(self.operands);
        if self.follows && access.is_located {
            return Err(
                self.unsupported(access.position(), "a located operand of a later terminator")
            );
        }
        if self.follows
            && let Some(port) = self.result_of_this_step(vreg, access)?
        {
            return Ok(port);
        }
        let (reads, Access { bytes, sole_use, .. }) = (self.out.read_values(vreg, access), *access);
        let shared = self.share_port(access, reads.clone());
        Ok(shared.unwrap_or_else(|| {
            self.out.push_port(Port { bytes, sole_use, ..Port::new(access) }.reading(reads))
        }))
    }

    /// The port of an earlier use that can serve this one too.
    fn share_port(&mut self, access: &Access, reads: Range<usize>) -> Option<PortId> {
        let id = match (access.tie.map(|first| first as usize), access.twin) {
            (Some(first), _) if first == access.position() => return None,
            (Some(first), _) => *self.port_at(first),
            _ if access.is_located => return None,
            (None, Some(first)) => *self.port_at(first.into()),
            (None, None) => self.port_reading(access, reads)?,
        };
        self.narrow(id, access.constraint).then(|| {
            let port = &mut self.out.ssa.ports[id];
            (port.bytes, port.sole_use) = (port.bytes.max(access.bytes), None);
            id
        })
    }

    /// An untied port of this step that reads the same values. Sharing must leave one of the two
    /// all its choices, or it could take away the only placement.
    fn port_reading(&self, access: &Access, reads: Range<usize>) -> Option<PortId> {
        let (ssa, constraints) = (&self.out.ssa, &self.out.machine.constraints);
        let earlier = self.pattern.uses().iter().take_while(|it| it.position() < access.position());
        let tied = earlier
            .filter(|it| it.tie.is_some())
            .map(|it| ssa.port_of[self.first_operand + it.position()]);
        let found = self.open_ports().find(|&(id, port)| {
            ssa.values_in(port.reads()).eq(ssa.values_in(reads.clone()))
                && !(port.is_written() || port.is_located)
                && constraints[port.constraint].nests_with(&constraints[access.constraint])
                && tied.clone().all(|port| port != id)
        });
        found.map(|(id, _)| id)
    }

    /// Even an `undef` use counts here: that is how whole-wave code names the saved mask.
    fn result_of_this_step(
        &mut self,
        vreg: VReg,
        access: &Access,
    ) -> Result<Option<PortId>, Error> {
        let reads = &self.out.current[access.named(self.out.mentions.first_of(vreg))];
        let writes_it =
            |port: &Port| self.out.ssa.values_in(port.writes()).any(|it| reads.contains(&it));
        let found = self.open_ports().find(|(_, port)| writes_it(port)).map(|(id, _)| id);
        match found {
            Some(port) if !self.narrow(port, access.constraint) || access.tie.is_some() => {
                Err(self.unsupported(access.position(), CHAINED))
            }
            found => Ok(found),
        }
    }

    /// For an instruction that follows others in its step, once its uses have their ports.
    fn join_step(&mut self, first_port: usize) -> Result<(), Error> {
        // What the earlier instructions wrote must not overwrite what this one reads.
        if self.out.ssa.ports.len() > first_port {
            let earlier = &mut self.out.ssa.ports[self.out.open.first_port..first_port];
            earlier.iter_mut().for_each(|port| port.early = port.is_written());
        }
        let mut earlier = (self.out.open.insts.range().start..self.id.index())
            .flat_map(|inst| self.out.env.function.operands_of(InstId::new(inst)));
        match self.pattern.defs().first() {
            Some(def) if earlier.any(|operand| matches!(operand, Operand::Block(_))) => {
                Err(self.unsupported(def.position(), "a def that follows a branch"))
            }
            _ => Ok(()),
        }
    }

    fn add_def(&mut self, def: &Access) -> Result<(), Error> {
        let id = match def.tie.map(|used| *self.port_at(used as usize)) {
            Some(port) if self.narrow(port, def.constraint) => port,
            Some(_) => return Err(Conflict::Tie.at_operand(self.id, def.position())),
            None => self.out.push_port(Port::new(def)),
        };
        *self.port_at(def.position()) = id;
        let (vreg, mut flags) = (def.vreg(self.operands), ValueFlags::empty());
        if def.reads {
            self.keep_the_rest(vreg, def, id)?;
        }
        flags.set(
            ValueFlags::RECIPE,
            self.pattern.notes.contains(PatternFlags::CONSTANT) && !self.follows,
        );
        let writes = self.out.new_values(vreg, def, flags);
        self.out.ssa.ports[id] =
            Port { early: def.early, ..self.out.ssa.ports[id].writing(writes) };
        Ok(())
    }

    /// Makes the port of a def of part of a lane read that lane, if it holds anything.
    fn keep_the_rest(&mut self, vreg: VReg, def: &Access, id: PortId) -> Result<(), Error> {
        let old = self.out.read_values(vreg, def);
        let (ssa, port) = (&self.out.ssa, self.out.ssa.ports[id]);
        let is_defined = |lanes| ssa.values_in(lanes).any(|value| value.is_defined());
        if is_defined(old.clone()) {
            if is_defined(port.reads())
                && ssa.values_in(port.reads()).ne(ssa.values_in(old.clone()))
            {
                let cause = "a def of part of a register, tied to a use of another";
                return Err(self.unsupported(def.position(), cause));
            }
            self.out.ssa.ports[id] = Port { updates: true, sole_use: None, ..port.reading(old) };
        }
        Ok(())
    }

    fn add_part(&mut self, part: &Part) -> Result<(), Error> {
        let (port, constraints) = (*self.port_at(part.partner), &self.out.machine.constraints);
        let bases = constraints[self.out.ssa.ports[port].constraint].bases;
        let fits = |base: Unit| constraints[part.constraint].bases.contains(base.plus(part.lane));
        if !part.is_def && (part.is_tied || !bases.iter().all(fits)) {
            let cause = "a part that constrains the tuple which the instruction reads implicitly";
            return Err(self.unsupported(part.position, cause));
        }
        *self.port_at(part.position) = port;
        Ok(())
    }

    /// Makes a port meet one more constraint. Returns false, and changes nothing, if it cannot.
    fn narrow(&mut self, port: PortId, constraint: ConstraintId) -> bool {
        let (machine, old) = (&mut *self.out.machine, &mut self.out.ssa.ports[port].constraint);
        if *old == constraint {
            return true;
        }
        let (both, constraints) =
            (machine.constraint(Wanted::Both(*old, constraint)), &machine.constraints);
        let possible =
            constraints[*old].shape == constraints[constraint].shape && constraints[both].count > 0;
        if possible {
            *old = both;
        }
        possible
    }
}
