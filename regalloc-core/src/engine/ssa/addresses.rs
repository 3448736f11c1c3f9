//! Finds the values that are always one symbol's address plus a number.
//!
//! Such a fact starts at an instruction that takes an address, and spreads through sums and through
//! phis of equal facts. The value then has a recipe, so it needs no slot, and its def reads
//! nothing. An instruction that addresses memory through it names the symbol instead.
//!
//! ```text
//!     %0 = LEA64r %stack.0, 0
//!     %1 = ADD64ri32 %0, 8           =>
//!     %2 = MOV32rm %1, 4                    %2 = MOV32rm %stack.0, 12
//! ```

use super::flows::{Flow, settle};
use super::{Def, PortId, Recipe, Ssa, StepId, Value};
use crate::engine::cfg::Cfg;
use crate::engine::machine::Machine;
use crate::engine::patterns::{Notes, has_only_own_operands};
use crate::ir::{Function, InstId, Operand, Register, Span, SymbolId};
use crate::prelude::*;
use crate::tables::{Address, Arg, OpcodeInfo, Traits};

/// An instruction that takes the address of `symbol`, plus `offset`.
#[derive(Clone, Copy)]
struct Root {
    recipe: Recipe,
    symbol: SymbolId,
    offset: i64,
}

#[derive(Clone, Copy, PartialEq)]
enum Fact {
    /// Nothing has reached it yet.
    Open,
    /// The result of the root at this position, plus a number.
    Known(u32, i32),
    Varying,
}

/// A value that is another plus a number.
struct Sum {
    result: Value,
    base: PortId,
    number: i64,
}

struct Finder<'a> {
    function: &'a Function,
    machine: &'a Machine,
    cfg: &'a Cfg,
    ssa: &'a mut Ssa,
    roots: Vec<Root>,
    facts: Vec<Fact>,
}

pub(super) fn propagate(
    (function, machine, cfg): (&Function, &Machine, &Cfg),
    ssa: &mut Ssa,
    phis: &[Value],
) {
    let candidates = ssa.steps_with(Notes::SUM);
    let mut finder = Finder { function, machine, cfg, ssa, roots: Vec::new(), facts: Vec::new() };
    candidates.iter().for_each(|&step| _ = finder.add_root(step));
    if !finder.roots.is_empty() {
        let sums: Vec<Sum> = candidates.iter().filter_map(|&step| finder.sum(step)).collect();
        finder.spread(&sums, phis);
        finder.give_recipes(&sums, phis);
        for step in finder.ssa.steps_with(Notes::ADDRESSES) {
            let reads = &finder.ssa.lanes[finder.ssa.step(step).reads.range()];
            if reads.iter().any(|&value| finder.facts[value] != Fact::Varying) {
                finder.fold(step);
            }
        }
    }
}

impl<'a> Finder<'a> {
    fn described(&self, inst: InstId) -> Option<(&'static OpcodeInfo, &'a [Operand])> {
        let opcode = &self.machine.target.opcodes[self.function.insts[inst].opcode?];
        Some((opcode, self.function.operands_of(inst)))
    }

    fn add_root(&mut self, step: StepId) -> Option<()> {
        let &value = self.ssa.lanes[self.ssa.step(step).writes.range()].first()?;
        let recipe = self.ssa.values[value].recipe?;
        let (opcode, operands) = self.described(recipe.inst)?;
        let address = opcode.address.filter(|it| is_blank(it, operands))?;
        let (symbol, offset) =
            match [address.base, address.offset].map(|at| operands[usize::from(at)]) {
                [Operand::Symbol(symbol), Operand::Imm(offset)] => (symbol, offset),
                [Operand::Reg(_), Operand::Symbol(symbol)] => (symbol, 0),
                _ => return None,
            };
        self.function.is_address(symbol).then(|| {
            self.facts.resize(self.ssa.values.len(), Fact::Varying);
            self.facts[value] = Fact::Known(self.roots.len() as u32, 0);
            self.roots.push(Root { recipe, symbol, offset });
        })
    }

    #[inline]
    fn sum(&self, step: StepId) -> Option<Sum> {
        let inst = self.ssa.step(step).sole_instruction()?;
        let (opcode, operands) = self.described(inst)?;
        let sum = opcode.sum.filter(|_| opcode.address.is_none_or(|it| is_blank(it, operands)))?;
        let Operand::Imm(number) = operands[usize::from(sum.offset)] else { return None };
        let &[result] = self.ssa.writes(&self.ssa.ports[self.port_at(inst, 0)?]) else {
            return None;
        };
        let number = if sum.subtracts { number.checked_neg()? } else { number };
        Some(Sum { result, base: self.port_at(inst, sum.base)?, number })
    }

    /// The port of an operand that is a whole virtual register.
    fn port_at(&self, inst: InstId, operand: u8) -> Option<PortId> {
        let position = self.function.insts[inst].operands.range().start + usize::from(operand);
        let reg = self.function.operands[position].as_reg()?;
        (matches!(reg.reg, Register::Virtual(_)) && reg.sub.is_none())
            .then(|| self.ssa.port_of[position])
    }

    /// The one value that a port reads, or else the undefined one, of which nothing is known.
    fn value_at(&self, port: PortId) -> Value {
        match *self.ssa.reads(&self.ssa.ports[port]) {
            [value] => value,
            _ => Value::UNDEFINED,
        }
    }

    /// A known fact as a recipe, its symbol, and all that is added to that.
    fn address(&self, fact: Fact) -> Option<(Recipe, SymbolId, i64)> {
        let Fact::Known(root, offset) = fact else { return None };
        let root = &self.roots[root as usize];
        let total = root.offset.checked_add(offset.into())?;
        Some((Recipe { offset, ..root.recipe }, root.symbol, total))
    }

    /// Facts only ever fall, from open to known to varying, so this ends.
    fn spread(&mut self, sums: &[Sum], phis: &[Value]) {
        let mut flows = Vec::with_capacity(sums.len() + self.ssa.phi_inputs.len());
        let mut phis = phis.iter().copied().peekable();
        for sum in sums {
            while let Some(phi) = phis.next_if(|&phi| phi < sum.result) {
                flows.extend(self.ssa.inflows(self.cfg, phi));
            }
            let from = self.value_at(sum.base);
            flows.push(Flow { from, to: sum.result, detail: Some(sum.number) });
        }
        phis.for_each(|phi| flows.extend(self.ssa.inflows(self.cfg, phi)));
        flows.iter().for_each(|flow| self.facts[flow.to] = Fact::Open);
        settle(self.facts.len(), &flows, |flow| {
            let (old, arriving) = (self.facts[flow.to], self.facts[flow.from]);
            if old == Fact::Varying {
                return false;
            }
            let arriving = flow.detail.map_or(arriving, |number| self.displaced(arriving, number));
            self.facts[flow.to] = self.meet(old, arriving);
            self.facts[flow.to] != old
        });
    }

    fn meet(&self, ours: Fact, theirs: Fact) -> Fact {
        let place = |fact| self.address(fact).map(|(_, symbol, total)| (symbol, total));
        match (ours, theirs) {
            (Fact::Open, fact) | (fact, Fact::Open) => fact,
            _ if place(ours) == place(theirs) => ours,
            _ => Fact::Varying,
        }
    }

    /// A fact that its root could not be written with is given up.
    fn displaced(&self, fact: Fact, number: i64) -> Fact {
        let Fact::Known(root, offset) = fact else { return fact };
        let moved = || {
            let fact = Fact::Known(root, i64::from(offset).checked_add(number)?.try_into().ok()?);
            let (recipe, _, total) = self.address(fact)?;
            self.fits(recipe, self.described(recipe.inst)?.0.address?, total).then_some(fact)
        };
        moved().unwrap_or(Fact::Varying)
    }

    /// Whether the root's symbol is its offset, and not its base.
    fn is_relative(&self, root: Recipe) -> bool {
        self.described(root.inst).is_some_and(|(opcode, operands)| {
            opcode.address.is_some_and(|it| operands[usize::from(it.base)].as_reg().is_some())
        })
    }

    fn fits(&self, root: Recipe, address: &Address, offset: i64) -> bool {
        let bits = if self.is_relative(root) { address.symbol_bits } else { address.bits };
        bits > 0 && matches!(offset >> (bits.min(32) - 1), 0 | -1)
    }

    fn give_recipes(&mut self, sums: &[Sum], phis: &[Value]) {
        for value in sums.iter().map(|sum| sum.result).chain(phis.iter().copied()) {
            if let Some((recipe, ..)) = self.address(self.facts[value]) {
                self.ssa.values[value].recipe = Some(recipe);
            }
        }
        for sum in sums {
            let info = self.ssa.values[sum.result];
            if let (Some(recipe), Def::Step(step)) = (info.recipe, info.def)
                && self.is_only_a_sum(step)
            {
                self.ssa.steps.items[step].is_recomputed = true;
                self.drop_read(step, sum.base);
                let port = self.ssa.step(step).ports.range().start;
                self.ssa.ports[port].constraint = recipe.constraint;
                self.ssa.tidy(step, &self.machine.constraints);
            }
        }
    }

    fn is_only_a_sum(&self, step: StepId) -> bool {
        self.ssa.step(step).sole_instruction().is_some_and(|inst| {
            let clobbers = self.described(inst).is_some_and(|(it, _)| !it.implicit_defs.is_empty());
            !(clobbers && self.ssa.step(step.next()).flags_live)
                && self.ssa.ports_of(step).len() <= 2
                && has_only_own_operands(self.function, self.machine.target, inst)
                && !self.function.insts[inst].traits.contains(Traits::UNIQUE)
        })
    }

    /// Makes a step that addresses memory through a known value name the symbol instead.
    #[inline]
    fn fold(&mut self, step: StepId) -> Option<()> {
        let inst = self
            .ssa
            .step(step)
            .sole_instruction()
            .filter(|_| !self.ssa.step(step).is_recomputed)?;
        let (opcode, operands) = self.described(inst)?;
        let address = opcode.address?;
        let port = self.port_at(inst, address.base)?;
        let (root, _, total) = self.address(self.facts[self.value_at(port)])?;
        let Operand::Imm(offset) = operands[usize::from(address.offset)] else { return None };
        let info = self.ssa.ports[port];
        if info.sole_use == Some(address.base)
            && !info.is_written()
            && self.fits(root, address, total.checked_add(offset)?)
            && (!self.is_relative(root) && address.has_index() || is_blank(address, operands))
        {
            self.ssa.steps.items[step].known_base = self.ssa.reads(&info)[0];
            self.drop_read(step, port);
            self.ssa.tidy(step, &self.machine.constraints);
        }
        Some(())
    }

    /// A port that is left with nothing to do leaves its step.
    fn drop_read(&mut self, id: StepId, port: PortId) {
        let ssa = &mut *self.ssa;
        (ssa.ports[port].reads, ssa.ports[port].sole_use) = (Span::default(), None);
        if ssa.ports[port].is_written() {
            return;
        }
        let step = &mut ssa.steps.items[id];
        let ports = step.ports.range();
        ssa.ports[port.index()..ports.end].rotate_left(1);
        step.ports = Span::new(ports.start, ports.end - 1);
        let operands = self.function.insts[step.insts.range().start].operands.range();
        for other in ssa.port_of[operands].iter_mut().filter(|other| **other >= port) {
            *other = PortId::new(if *other == port { ports.end } else { other.index() } - 1);
        }
    }
}

/// Whether an address is only its base and its offset.
fn is_blank(address: &Address, operands: &[Operand]) -> bool {
    address.blanks.iter().all(|&(position, blank)| match (blank, operands[usize::from(position)]) {
        (Arg::Imm(blank), Operand::Imm(number)) => blank == number,
        (blank, operand) => (blank, operand) == (Arg::NoReg, Operand::NoReg),
    })
}
