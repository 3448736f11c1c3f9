//! Turns an instruction's virtual operands into ports.

use core::ops::Range;

use super::import::Importer;
use super::{Def, Port, PortId, Recipe, Value, ValueInfo};
use crate::engine::machine::{ConstraintId, Wanted};
use crate::engine::patterns::{Access, Notes, Part, Pattern};
use crate::ir::{InstId, Operand, Span, VReg};
use crate::prelude::*;
use crate::tables::Unit;
use crate::{Conflict, Error, ErrorKind};

/// The instruction being imported.
struct Site<'a> {
    id: InstId,
    pattern: &'a Pattern,
    operands: &'a [Operand],
    /// Where its operands start among the function's.
    first_operand: usize,
    /// It is not the first of its step.
    follows: bool,
}

impl Site<'_> {
    #[cold]
    fn unsupported(&self, position: usize, cause: &str) -> Error {
        ErrorKind::Unsupported(cause.to_owned()).at_operand(self.id, position)
    }
}

impl Port {
    #[inline]
    pub(super) fn new(access: &Access) -> Self {
        Self {
            constraint: access.constraint,
            bank: access.bank,
            reads: Span::default(),
            writes: Span::default(),
            bytes: 0,
            updates: false,
            early: false,
            source: None,
            sole_use: None,
        }
    }
}

impl Importer<'_> {
    #[inline]
    pub(super) fn add_ports(&mut self, id: InstId, pattern: &Pattern) -> Result<(), Error> {
        if let Some((position, fault)) = &pattern.fault {
            return Err(fault.clone().at_operand(id, *position));
        }
        let operands = self.function.insts[id].operands.range();
        let site = Site {
            id,
            pattern,
            first_operand: operands.start,
            operands: &self.function.operands[operands],
            follows: self.open.insts.len() > 1,
        };
        let first_port = self.ssa.ports.len();
        for access in pattern.uses() {
            self.ssa.port_of[site.first_operand + access.position()] =
                self.add_use(&site, access)?;
        }
        if site.follows && !pattern.accesses.is_empty() {
            self.join_step(&site, first_port)?;
        }
        match pattern.defs() {
            [] => {}
            [def] => {
                let (vreg, port) = (def.vreg(site.operands), self.add_def(&site, def)?);
                self.assign_lanes(vreg, def, self.ssa.ports[port].writes);
                if pattern.notes.contains(Notes::CONSTANT) && !site.follows {
                    self.give_recipe(id, port);
                }
            }
            defs => self.add_defs(&site, defs)?,
        }
        pattern.parts.iter().try_for_each(|part| self.add_part(&site, part))
    }

    #[inline]
    fn add_use(&mut self, site: &Site, access: &Access) -> Result<PortId, Error> {
        let vreg = access.vreg(site.operands);
        if site.follows
            && let Some(port) = self.result_of_this_step(site, vreg, access)?
        {
            return Ok(port);
        }
        let reads = self.read_values(vreg, access);
        let bit = 1 << (self.ssa.lanes[reads.range().start].index() % 64);
        let is_second_tie = access.tie.is_some_and(|first| first as usize != access.position());
        if (self.open.read_filter & bit != 0 || is_second_tie)
            && let Some(port) = self.share_port(site, access, reads)
        {
            return Ok(port);
        }
        self.open.read_filter |= bit;
        let Access { bytes, sole_use, .. } = *access;
        Ok(self.push_port(Port { reads, bytes, sole_use, ..Port::new(access) }))
    }

    /// The port of an earlier use that can serve this one too.
    #[inline(never)]
    fn share_port(&mut self, site: &Site, access: &Access, reads: Span) -> Option<PortId> {
        self.open.is_untidy = true;
        let id = match access.tie.map(|first| first as usize) {
            Some(first) if first == access.position() => None,
            Some(first) => Some(self.ssa.port_of[site.first_operand + first]),
            None => match access.twin {
                Some(first) => Some(self.ssa.port_of[site.first_operand + usize::from(first)]),
                None => self.port_reading(site, access, reads),
            },
        };
        let id = id.filter(|&port| self.narrow(port, access.constraint))?;
        let port = &mut self.ssa.ports[id];
        (port.bytes, port.sole_use) = (port.bytes.max(access.bytes), None);
        Some(id)
    }

    /// An untied port of this step that reads the same values. Sharing must leave one of the two
    /// all its choices, or it could take away the only placement.
    fn port_reading(&self, site: &Site, access: &Access, reads: Span) -> Option<PortId> {
        let (ssa, constraints) = (&self.ssa, &self.machine.constraints);
        let earlier = site.pattern.uses().iter().take_while(|it| it.position() < access.position());
        let tied = earlier.filter(|it| it.tie.is_some());
        let tied = tied.map(|it| ssa.port_of[site.first_operand + it.position()]);
        self.open_ports().map(PortId::new).find(|&id| {
            let port = &ssa.ports[id];
            ssa.reads(port).iter().eq(&ssa.lanes[reads.range()])
                && !port.is_written()
                && constraints[port.constraint].nests_with(&constraints[access.constraint])
                && tied.clone().all(|port| port != id)
        })
    }

    /// Even an `undef` use counts here: that is how whole-wave code names the saved mask.
    #[cold]
    fn result_of_this_step(
        &mut self,
        site: &Site,
        vreg: VReg,
        access: &Access,
    ) -> Result<Option<PortId>, Error> {
        let (ssa, reads) = (&self.ssa, &self.current[access.named(self.variables.first_of(vreg))]);
        let writes_it = |&id: &PortId| ssa.writes(&ssa.ports[id]).iter().any(|v| reads.contains(v));
        match self.open_ports().map(PortId::new).find(writes_it) {
            Some(port) if !self.narrow(port, access.constraint) || access.tie.is_some() => {
                Err(site.unsupported(access.position(), CHAINED))
            }
            found => Ok(found),
        }
    }

    /// For an instruction that follows others in its step, once its uses have their ports.
    #[cold]
    fn join_step(&mut self, site: &Site, first_port: usize) -> Result<(), Error> {
        self.open.is_untidy = true;
        // What the earlier instructions wrote must not overwrite what this one reads.
        if self.ssa.ports.len() > first_port {
            let earlier = &mut self.ssa.ports[self.open.first_port..first_port];
            earlier.iter_mut().for_each(|port| port.early = port.is_written());
        }
        let mut earlier = (self.open.insts.range().start..site.id.index())
            .flat_map(|inst| self.function.operands_of(InstId::new(inst)));
        match site.pattern.defs().first() {
            Some(def) if earlier.any(|operand| matches!(operand, Operand::Block(_))) => {
                Err(site.unsupported(def.position(), "a def that follows a branch"))
            }
            _ => Ok(()),
        }
    }

    /// Results take effect together, after everything is read; those that end other lanes first.
    #[inline(never)]
    fn add_defs(&mut self, site: &Site, defs: &[Access]) -> Result<(), Error> {
        self.open.is_untidy = true;
        defs.iter().try_for_each(|def| self.add_def(site, def).map(drop))?;
        for ends_the_rest in [true, false] {
            for def in defs.iter().filter(|def| def.is_undefined == ends_the_rest) {
                let port = self.ssa.port_of[site.first_operand + def.position()];
                self.assign_lanes(def.vreg(site.operands), def, self.ssa.ports[port].writes);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn add_def(&mut self, site: &Site, def: &Access) -> Result<PortId, Error> {
        let id = match def.tie.map(|used| self.ssa.port_of[site.first_operand + used as usize]) {
            Some(port) if self.narrow(port, def.constraint) => port,
            Some(_) => return Err(Conflict::Tie.at_operand(site.id, def.position())),
            None => self.push_port(Port::new(def)),
        };
        self.ssa.port_of[site.first_operand + def.position()] = id;
        let vreg = def.vreg(site.operands);
        if def.reads {
            self.keep_the_rest(site, vreg, def, id)?;
        }
        let writes = self.new_values(vreg, def);
        let port = &mut self.ssa.ports[id];
        (port.writes, port.early) = (writes, def.early);
        Ok(id)
    }

    /// Makes the port of a def of part of a lane read that lane, if it holds anything.
    #[inline(never)]
    fn keep_the_rest(
        &mut self,
        site: &Site,
        vreg: VReg,
        def: &Access,
        id: PortId,
    ) -> Result<(), Error> {
        self.open.is_untidy = true;
        let old = self.read_values(vreg, def);
        let port = &mut self.ssa.ports[id];
        let (read, kept) = (&self.ssa.lanes[port.reads.range()], &self.ssa.lanes[old.range()]);
        if kept.iter().any(|value| value.is_defined()) {
            if read != kept && read.iter().any(|value| value.is_defined()) {
                let cause = "a def of part of a register, tied to a use of another";
                return Err(site.unsupported(def.position(), cause));
            }
            (port.reads, port.updates, port.sole_use) = (old, true, None);
        }
        Ok(())
    }

    fn give_recipe(&mut self, inst: InstId, port: PortId) {
        let port = &self.ssa.ports[port];
        if !port.is_read() {
            let (value, constraint) = (self.ssa.writes(port)[0], port.constraint);
            self.ssa.values[value].recipe = Some(Recipe { inst, constraint, offset: 0 });
        }
    }

    #[cold]
    fn add_part(&mut self, site: &Site, part: &Part) -> Result<(), Error> {
        let port = self.ssa.port_of[site.first_operand + part.partner];
        let constraints = &self.machine.constraints;
        let mut bases = constraints[self.ssa.ports[port].constraint].order.iter();
        let fits = |base: &Unit| constraints[part.constraint].bases.contains(base.plus(part.lane));
        if !part.is_def && (part.is_tied || !bases.all(fits)) {
            let cause = "a part that constrains the tuple which the instruction reads implicitly";
            return Err(site.unsupported(part.position, cause));
        }
        self.ssa.port_of[site.first_operand + part.position] = port;
        self.ssa.parts.insert(site.first_operand + part.position, (part.constraint, part.lane));
        Ok(())
    }

    #[inline]
    fn push_port(&mut self, port: Port) -> PortId {
        self.ssa.ports.push(port);
        PortId::new(self.ssa.ports.len() - 1)
    }

    fn open_ports(&self) -> Range<usize> {
        self.open.first_port..self.ssa.ports.len()
    }

    /// Makes a port meet one more constraint. Returns false, and changes nothing, if it cannot.
    #[inline]
    fn narrow(&mut self, port: PortId, constraint: ConstraintId) -> bool {
        let old = self.ssa.ports[port].constraint;
        if old == constraint {
            return true;
        }
        let both = self.machine.constraint(Wanted::Both(old, constraint));
        let constraints = &self.machine.constraints;
        let possible = constraints[old].shape == constraints[constraint].shape
            && !constraints[both].order.is_empty();
        if possible {
            self.ssa.ports[port].constraint = both;
        }
        possible
    }

    #[inline]
    pub(super) fn read_values(&mut self, vreg: VReg, access: &Access) -> Span {
        let start = self.ssa.lanes.len();
        for variable in access.named(self.variables.first_of(vreg)) {
            self.ssa.lanes.push(if access.reads {
                self.current[variable]
            } else {
                Value::UNDEFINED
            });
        }
        Span::new(start, self.ssa.lanes.len())
    }

    #[inline]
    pub(super) fn new_values(&mut self, vreg: VReg, def: &Access) -> Span {
        let (start, Access { bank, masked, .. }) = (self.ssa.lanes.len(), *def);
        let info =
            ValueInfo { bank, masked, def: Def::Step(self.open_step_id()), ..ValueInfo::default() };
        for variable in def.named(self.variables.first_of(vreg)) {
            let value = self.new_value(vreg, variable, info);
            self.ssa.lanes.push(value);
        }
        Span::new(start, self.ssa.lanes.len())
    }

    /// Makes freshly made values the contents of a def's variables.
    #[inline]
    pub(super) fn assign_lanes(&mut self, vreg: VReg, def: &Access, lanes: Span) {
        let first = self.ssa.lanes[lanes.range().start].index();
        self.assign(vreg, def, (first..).map(Value::new));
    }
}

const CHAINED: &str =
    "among terminators or in whole-wave code, a tied or partial use of a result of that same code";
