//! Turns an instruction's virtual operands into ports.

use smallvec::SmallVec;

use super::import::Importer;
use super::operands::Site;
use super::variables::{defines_whole, virtual_operands};
use super::{Def, Port, PortId, Value};
use crate::engine::machine::{ConstraintId, Wanted};
use crate::ir::{Flags, InstId, Operand, RegOperand, Register, Span, VReg};
use crate::tables::{BankId, Role};
use crate::{Conflict, Error, ErrorKind};

/// Virtual operands, each with its position.
type Virtuals<'a> = SmallVec<[(usize, VReg, &'a RegOperand); 4]>;

impl Port {
    pub(super) fn new(constraint: ConstraintId, bank: BankId) -> Self {
        Self {
            constraint,
            bank,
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

impl<'a> Importer<'a> {
    pub(super) fn add_ports(&mut self, id: InstId) -> Result<(), Error> {
        let inst = &self.function.insts[id];
        let operands = self.function.operands_of(id);
        let (mut uses, mut defs, mut has_implicit) = (Virtuals::new(), Virtuals::new(), false);
        for found @ (.., operand) in virtual_operands(operands) {
            has_implicit |= operand.is_implicit();
            if operand.is_def() { defs.push(found) } else { uses.push(found) }
        }
        if uses.is_empty() && defs.is_empty() {
            return Ok(());
        }
        let mut site = Site {
            id,
            opcode: inst.opcode.map(|opcode| &self.machine.target.opcodes[opcode]),
            operands,
            first_operand: inst.operands.range().start,
            imposed: SmallVec::new(),
        };
        if has_implicit {
            uses.retain(|&mut (_, vreg, operand)| {
                self.enclosing_use(&site, vreg, operand).is_none()
            });
            defs.retain(|&mut (_, vreg, def)| {
                site.enclosed_def(vreg, def, self.variables).is_none()
            });
        }
        self.apply_neighbour_rules(&mut site);
        let first_port = self.ssa.ports.len();
        let mut tied = SmallVec::<[(usize, PortId); 2]>::new();
        for &(position, vreg, operand) in &uses {
            let port = self.add_use(&site, position, vreg, operand, &mut tied)?;
            self.ssa.port_of[site.first_operand + position] = port;
        }
        if self.ssa.ports.len() > first_port && self.has_several_instructions() {
            self.hold_earlier_results(first_port);
        }
        for &(position, vreg, def) in &defs {
            let tied = tied.iter().find(|&&(def, _)| def == position).map(|&(_, port)| port);
            let port = self.add_def(&site, position, vreg, def, tied)?;
            self.ssa.port_of[site.first_operand + position] = port;
        }
        if has_implicit {
            self.add_parts(&site)?;
            self.add_enclosing_defs(&site);
        }
        self.take_effect(&site, &defs);
        self.note_recipe(&site, first_port);
        Ok(())
    }

    /// Results take effect together, after everything is read; those that end other lanes first.
    #[inline]
    fn take_effect(&mut self, site: &Site, defs: &Virtuals) {
        for ends_the_rest in [true, false] {
            for &(position, vreg, def) in defs {
                if def.flags.contains(Flags::UNDEF) == ends_the_rest {
                    let port = self.ssa.port_of[site.first_operand + position];
                    self.assign_lanes(vreg, def, self.ssa.ports[port].writes);
                }
            }
        }
    }

    fn add_use(
        &mut self,
        site: &Site,
        position: usize,
        vreg: VReg,
        operand: &RegOperand,
        tied: &mut SmallVec<[(usize, PortId); 2]>,
    ) -> Result<PortId, Error> {
        let constraint = self.constraint_of(site, position, vreg, operand)?;
        let tie = site.tie(position, operand);
        if let Some(def) = tie
            && !matches!(
                site.operands[def],
                Operand::Reg(RegOperand { reg: Register::Virtual(_), .. })
            )
        {
            let cause = "a virtual register tied to a physical one";
            return Err(site.error(position, ErrorKind::Unsupported, cause));
        }
        // Even an `undef` use counts here: that is how whole-wave code names the saved mask.
        if let Some(port) =
            self.result_of_this_step(&self.current[self.variables.named(vreg, operand)])
        {
            return match self.narrow(port, constraint) && tie.is_none() {
                true => Ok(port),
                false => Err(site.error(position, ErrorKind::Unsupported, CHAINED)),
            };
        }
        let (reads, bytes) = (self.read_values(vreg, operand), self.bytes_read(vreg, operand));
        let already_tied = tie.and_then(|def| tied.iter().find(|&&(other, _)| other == def));
        let shared = already_tied.map(|&(_, port)| port).or_else(|| match tie {
            Some(_) => None,
            None => self.port_reading(reads, constraint, tied),
        });
        if let Some(id) = shared.filter(|&port| self.narrow(port, constraint)) {
            let port = &mut self.ssa.ports[id];
            (port.bytes, port.sole_use) = (port.bytes.max(bytes), None);
            return Ok(id);
        }
        let bank = self.machine.constraints[constraint].shape.bank;
        let sole_use = u8::try_from(position).ok().filter(|_| site.imposed.is_empty());
        let id = self.push_port(Port { reads, bytes, sole_use, ..Port::new(constraint, bank) });
        tied.extend(tie.map(|def| (def, id)));
        Ok(id)
    }

    /// The position of an implicit use of the whole tuple that `part` is part of. An instruction
    /// that indexes registers names its base this way, so the part cannot be a copy.
    #[inline]
    fn enclosing_use(&self, site: &Site, vreg: VReg, part: &RegOperand) -> Option<usize> {
        if part.is_def() || self.variables.named(vreg, part) == self.variables.all_of(vreg) {
            return None;
        }
        let is_whole =
            |other: &RegOperand| other.is_implicit() && !other.is_def() && other.sub.is_none();
        virtual_operands(site.operands)
            .find(|&(_, v, other)| v == vreg && is_whole(other))
            .map(|(position, ..)| position)
    }

    #[inline]
    fn add_parts(&mut self, site: &Site) -> Result<(), Error> {
        for (position, vreg, operand) in virtual_operands(site.operands) {
            let Some(whole) = self.enclosing_use(site, vreg, operand) else { continue };
            let port = self.ssa.port_of[site.first_operand + whole];
            let constraint = self.constraint_of(site, position, vreg, operand)?;
            let lane =
                self.variables.named(vreg, operand).start - self.variables.all_of(vreg).start;
            let constraints = &self.machine.constraints;
            let mut bases = constraints[self.ssa.ports[port].constraint].order.iter();
            if site.tie(position, operand).is_some()
                || !bases.all(|base| constraints[constraint].bases.contains(base.plus(lane)))
            {
                let cause =
                    "a part that constrains the tuple which the instruction reads implicitly";
                return Err(site.error(position, ErrorKind::Unsupported, cause));
            }
            self.ssa.port_of[site.first_operand + position] = port;
            self.ssa.parts.insert(site.first_operand + position, (constraint, lane));
        }
        Ok(())
    }

    /// An implicit def of a whole register gets the port of the part that is written explicitly.
    #[inline]
    fn add_enclosing_defs(&mut self, site: &Site) {
        for (position, vreg, operand) in virtual_operands(site.operands) {
            let Some(part) = site.enclosed_def(vreg, operand, self.variables) else { continue };
            let port = self.ssa.port_of[site.first_operand + part];
            let whole = self.machine.constraint(Wanted::Like(self.function.vregs[vreg].class));
            self.ssa.port_of[site.first_operand + position] = port;
            self.ssa.parts.insert(site.first_operand + position, (whole, 0));
        }
    }

    fn add_def(
        &mut self,
        site: &Site,
        position: usize,
        vreg: VReg,
        def: &RegOperand,
        tied: Option<PortId>,
    ) -> Result<PortId, Error> {
        if self.follows_a_branch(site.id) {
            return Err(site.error(
                position,
                ErrorKind::Unsupported,
                "a def that follows a branch",
            ));
        }
        let constraint = self.constraint_of(site, position, vreg, def)?;
        let id = match tied {
            Some(port) if self.narrow(port, constraint) => port,
            Some(_) => return Err(Conflict::Tie.at_operand(site.id, position)),
            None => {
                let bank = self.machine.constraints[constraint].shape.bank;
                self.push_port(Port::new(constraint, bank))
            }
        };
        if self.variables.updates(vreg, def) && !defines_whole(site.operands, vreg) {
            let old = self.read_values(vreg, def);
            let port = &mut self.ssa.ports[id];
            let (read, kept) = (&self.ssa.lanes[port.reads.range()], &self.ssa.lanes[old.range()]);
            if kept.iter().any(|value| value.is_defined()) {
                if read != kept && read.iter().any(|value| value.is_defined()) {
                    let cause = "a def of part of a register, tied to a use of another";
                    return Err(site.error(position, ErrorKind::Unsupported, cause));
                }
                (port.reads, port.updates, port.sole_use) = (old, true, None);
            }
        }
        self.ssa.ports[id].writes = self.new_values(vreg, def);
        self.ssa.ports[id].early = def.flags.contains(Flags::EARLY_CLOBBER)
            || site.described(position).is_some_and(|operand| operand.role == Role::EarlyDef)
            || site.opcode.is_none();
        Ok(id)
    }

    fn push_port(&mut self, port: Port) -> PortId {
        self.ssa.ports.push(port);
        PortId::new(self.ssa.ports.len() - 1)
    }

    fn open_ports(&self) -> core::ops::Range<usize> {
        self.open.map_or(0, |step| step.ports.range().start)..self.ssa.ports.len()
    }

    /// An untied port of this step that reads the same values in the same shape.
    fn port_reading(
        &self,
        reads: Span,
        constraint: ConstraintId,
        tied: &[(usize, PortId)],
    ) -> Option<PortId> {
        let (ssa, constraints) = (&self.ssa, &self.machine.constraints);
        self.open_ports().map(PortId::new).find(|&id| {
            let port = &ssa.ports[id];
            ssa.reads(port) == &ssa.lanes[reads.range()]
                && !port.is_written()
                && constraints[port.constraint].shape == constraints[constraint].shape
                && tied.iter().all(|&(_, port)| port != id)
        })
    }

    /// Makes a port meet one more constraint. Returns false, and changes nothing, if it cannot.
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

    pub(super) fn has_several_instructions(&self) -> bool {
        self.open.is_some_and(|step| step.insts.len() > 1)
    }

    fn result_of_this_step(&self, reads: &[Value]) -> Option<PortId> {
        let mut ports =
            self.has_several_instructions().then(|| self.open_ports())?.map(PortId::new);
        ports.find(|&port| self.ssa.writes(&self.ssa.ports[port]).iter().any(|v| reads.contains(v)))
    }

    /// What the step's earlier instructions wrote must not overwrite what this one reads.
    fn hold_earlier_results(&mut self, first_port: usize) {
        let earlier = self.open_ports().start..first_port;
        self.ssa.ports[earlier].iter_mut().for_each(|port| port.early = port.is_written());
    }

    fn follows_a_branch(&self, inst: InstId) -> bool {
        let start = self.open.map_or(inst.index(), |step| step.insts.range().start);
        (start..inst.index())
            .flat_map(|earlier| self.function.operands_of(InstId::new(earlier)))
            .any(|operand| matches!(operand, Operand::Block(_)))
    }

    pub(super) fn read_values(&mut self, vreg: VReg, operand: &RegOperand) -> Span {
        let is_undefined = operand.flags.contains(Flags::UNDEF);
        let values = self.current[self.variables.named(vreg, operand)].iter();
        Span::append(
            &mut self.ssa.lanes,
            values.map(|&v| if is_undefined { Value::UNDEFINED } else { v }),
        )
    }

    pub(super) fn bytes_read(&self, vreg: VReg, operand: &RegOperand) -> u8 {
        let target = self.machine.target;
        match operand.sub {
            Some(sub) => target.sub_regs[sub].offset + target.sub_regs[sub].bytes,
            None => target.classes[self.function.vregs[vreg].class].bytes,
        }
    }

    pub(super) fn new_values(&mut self, vreg: VReg, def: &RegOperand) -> Span {
        let start = self.ssa.lanes.len();
        for variable in self.variables.named(vreg, def) {
            let value = self.new_value(variable, Def::Step(self.open_step_id()));
            self.ssa.lanes.push(value);
        }
        Span::new(start, self.ssa.lanes.len())
    }

    /// Makes freshly made values the contents of a def's variables.
    pub(super) fn assign_lanes(&mut self, vreg: VReg, def: &RegOperand, lanes: Span) {
        let first = self.ssa.lanes[lanes.range().start].index();
        self.assign(vreg, def, (first..).map(Value::new));
    }
}

const CHAINED: &str =
    "among terminators or in whole-wave code, a tied or partial use of a result of that same code";
