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

use super::{Def, PortId, Recipe, Ssa, StepId, Value};
use crate::engine::cfg::Cfg;
use crate::engine::machine::Machine;
use crate::ir::{Function, InstId, Operand, Register, Span, SymbolId};
use crate::prelude::*;
use crate::tables::{Address, Arg, OpcodeInfo, Traits};

#[derive(Clone, Copy)]
enum Fact {
    /// Nothing has reached it yet.
    Open,
    /// The result of `root`, which names `symbol`, plus a number. `total` adds the root's own.
    Known {
        root: Recipe,
        symbol: SymbolId,
        total: i64,
    },
    Varying,
}

impl Fact {
    fn key(self) -> Option<Option<(SymbolId, i64)>> {
        match self {
            Self::Open => None,
            Self::Known { symbol, total, .. } => Some(Some((symbol, total))),
            Self::Varying => Some(None),
        }
    }

    fn meet(self, other: Self) -> Self {
        match (self.key(), other.key()) {
            (None, _) => other,
            (ours, theirs) if theirs.is_none() || ours == theirs => self,
            _ => Self::Varying,
        }
    }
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
    facts: Vec<Fact>,
}

pub(super) fn propagate(
    (function, machine, cfg): (&Function, &Machine, &Cfg),
    ssa: &mut Ssa,
    phis: &[Value],
) {
    let mut finder = Finder { function, machine, cfg, ssa, facts: Vec::new() };
    if finder.find_roots() {
        let steps = || (0..finder.ssa.steps.items.len()).map(StepId::new);
        let sums: Vec<Sum> = steps().filter_map(|step| finder.sum(step)).collect();
        finder.spread(&sums, phis);
        finder.give_recipes(&sums, phis);
        (0..finder.ssa.steps.items.len()).for_each(|step| _ = finder.fold(StepId::new(step)));
    }
}

impl<'a> Finder<'a> {
    fn described(&self, inst: InstId) -> Option<(&'static OpcodeInfo, &'a [Operand])> {
        let opcode = &self.machine.target.opcodes[self.function.insts[inst].opcode?];
        Some((opcode, self.function.operands_of(inst)))
    }

    fn find_roots(&mut self) -> bool {
        for value in 1..self.ssa.values.len() {
            if let Some(fact) = self.ssa.values[value].recipe.and_then(|root| self.root(root)) {
                self.facts.resize(self.ssa.values.len(), Fact::Varying);
                self.facts[value] = fact;
            }
        }
        !self.facts.is_empty()
    }

    fn root(&self, root: Recipe) -> Option<Fact> {
        let (opcode, operands) = self.described(root.inst)?;
        let address = opcode.address.filter(|it| opcode.sum.is_some() && is_blank(it, operands))?;
        let (symbol, total) =
            match [address.base, address.offset].map(|at| operands[usize::from(at)]) {
                [Operand::Symbol(symbol), Operand::Imm(offset)] => (symbol, offset),
                [Operand::Reg(_), Operand::Symbol(symbol)] => (symbol, 0),
                _ => return None,
            };
        self.function.is_address(symbol).then_some(Fact::Known { root, symbol, total })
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

    fn fact_at(&self, port: PortId) -> Fact {
        match *self.ssa.reads(&self.ssa.ports[port]) {
            [value] => self.facts[value],
            _ => Fact::Varying,
        }
    }

    /// Facts only ever fall, from open to known to varying, so this ends.
    fn spread(&mut self, sums: &[Sum], phis: &[Value]) {
        let mut order: Vec<(Value, Option<&Sum>)> = phis.iter().map(|&phi| (phi, None)).collect();
        order.extend(sums.iter().map(|sum| (sum.result, Some(sum))));
        order.sort_unstable_by_key(|&(value, _)| value);
        order.iter().for_each(|&(value, _)| self.facts[value] = Fact::Open);
        let mut changed = true;
        while core::mem::take(&mut changed) {
            order.retain(|&(value, sum)| {
                let arriving = match sum {
                    Some(sum) => self.displaced(self.fact_at(sum.base), sum.number),
                    None => (self.ssa.inputs(self.cfg, value).iter())
                        .fold(Fact::Open, |fact, &input| fact.meet(self.facts[input])),
                };
                let new = self.facts[value].meet(arriving);
                changed |= core::mem::replace(&mut self.facts[value], new).key() != new.key();
                !matches!(new, Fact::Varying)
            });
        }
    }

    /// A fact that its root could not be written with is given up.
    fn displaced(&self, fact: Fact, number: i64) -> Fact {
        let Fact::Known { root, symbol, total } = fact else { return fact };
        let moved = || {
            let address = self.described(root.inst)?.0.address?;
            let total =
                total.checked_add(number).filter(|&total| self.fits(root, address, total))?;
            let offset = i64::from(root.offset).checked_add(number)?.try_into().ok()?;
            Some(Fact::Known { root: Recipe { offset, ..root }, symbol, total })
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
            if let Fact::Known { root, .. } = self.facts[value] {
                self.ssa.values[value].recipe = Some(root);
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
            }
        }
    }

    fn is_only_a_sum(&self, step: StepId) -> bool {
        self.ssa.step(step).sole_instruction().is_some_and(|inst| {
            let clobbers = self.described(inst).is_some_and(|(it, _)| !it.implicit_defs.is_empty());
            !(clobbers && self.ssa.step(step.next()).flags_live)
                && self.ssa.ports_of(step).len() <= 2
                && super::recipes::has_only_own_operands(self.function, self.machine.target, inst)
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
        let Fact::Known { root, total, .. } = self.fact_at(port) else { return None };
        let Operand::Imm(offset) = operands[usize::from(address.offset)] else { return None };
        let info = self.ssa.ports[port];
        if info.sole_use == Some(address.base)
            && !info.is_written()
            && self.fits(root, address, total.checked_add(offset)?)
            && (!self.is_relative(root) || is_blank(address, operands))
        {
            self.ssa.steps.items[step].known_base = self.ssa.reads(&info)[0];
            self.drop_read(step, port);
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
