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

use super::flows::{Flow, Flows};
use super::form::Ssa;
use super::records::{PortId, Recipe, StepFlags, StepId, Value, ValueFlags};
use crate::engine::analyse::cfg::Cfg;
use crate::engine::analyse::patterns::has_only_own_operands;
use crate::engine::collections::Refill;
use crate::engine::machine::Machine;
use crate::ir::{Function, InstId, Operand, SymbolId};
use crate::prelude::*;
use crate::tables::{Address, Arg, OpcodeInfo, Traits};

#[derive(Debug, Default)]
pub(super) struct Addresses {
    sums: Vec<Sum>,
    /// For each value.
    facts: Vec<Fact>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fact {
    /// Nothing has reached it yet.
    Open,
    Known(Recipe),
    Varying,
}

/// A value that is another plus a number.
#[derive(Clone, Copy, Debug)]
struct Sum {
    step: StepId,
    base: PortId,
    flow: Flow,
}

/// Reads addresses off instructions.
#[derive(Clone, Copy)]
struct Reader<'a> {
    function: &'a Function,
    machine: &'a Machine,
}

/// What a recipe computes.
struct Location {
    symbol: SymbolId,
    offset: i64,
    /// The symbol is the instruction's offset, and not its base.
    is_relative: bool,
}

impl Addresses {
    /// `sums` are the steps that may add a number, and `users` those that address memory. Returns
    /// whether a phi has become known, since it may now have no reader.
    pub fn propagate<I: Iterator<Item = StepId> + Clone>(
        &mut self,
        (function, machine, cfg): (&Function, &Machine, &Cfg),
        ssa: &mut Ssa,
        (sums, users): (I, I),
        phis: &[Value],
        flows: &mut Flows,
    ) -> bool {
        let reader = Reader { function, machine };
        ssa.known_bases.clear();
        if sums.clone().filter_map(|step| reader.mark_root(ssa, step)).count() == 0 {
            return false;
        }
        self.sums.refill_from(sums.filter_map(|step| reader.sum(ssa, step)));
        if self.may_spread(ssa, cfg, phis) {
            self.spread(reader, (ssa, cfg), phis, flows);
            self.give_recipes(reader, ssa, phis);
        }
        for step in users {
            if ssa
                .values_in(ssa.step(step).reads())
                .any(|it| ssa.values[it].is(ValueFlags::ADDRESS))
            {
                reader.fold(ssa, step);
            }
        }
        ssa.borrowed_recipes.iter().any(|&(value, _)| ssa.values[value].is(ValueFlags::PHI))
    }

    /// Most functions only take addresses, and neither add to them nor merge them.
    fn may_spread(&self, ssa: &Ssa, cfg: &Cfg, phis: &[Value]) -> bool {
        let is_root = |&value: &Value| ssa.values[value].is(ValueFlags::ADDRESS);
        let is_sum = |value: Value| self.sums.binary_search_by_key(&value, |it| it.flow.to).is_ok();
        let may_be_known =
            |it: &Value| ssa.values[*it].is(ValueFlags::ADDRESS | ValueFlags::PHI) || is_sum(*it);
        let merges =
            |inputs: &[Value]| inputs.iter().any(is_root) && inputs.iter().all(may_be_known);
        self.sums.iter().any(|sum| is_root(&sum.flow.from))
            || phis.iter().any(|&phi| merges(ssa.inputs(cfg, phi)))
    }

    /// Facts only ever fall, from open to known to varying, so this ends.
    fn spread(
        &mut self,
        reader: Reader,
        (ssa, cfg): (&Ssa, &Cfg),
        phis: &[Value],
        flows: &mut Flows,
    ) {
        let facts = &mut self.facts;
        facts.refill_from(ssa.values.iter().enumerate().map(|(value, info)| {
            match info.is(ValueFlags::ADDRESS) {
                true => Fact::Known(ssa.recipe(Value::new(value))),
                false => Fact::Varying,
            }
        }));
        let mut sums = self.sums.iter().map(|sum| sum.flow).peekable();
        for &phi in phis {
            flows.list.extend(core::iter::from_fn(|| sums.next_if(|sum| sum.to < phi)));
            ssa.inputs(cfg, phi).iter().for_each(|&from| flows.add(from, phi));
        }
        flows.list.extend(sums);
        flows.list.iter().for_each(|flow| facts[flow.to] = Fact::Open);
        flows.settle(facts.len(), |flow| {
            let old = facts[flow.to];
            if old != Fact::Varying {
                facts[flow.to] = reader.meet(old, reader.displaced(facts[flow.from], flow.added));
            }
            facts[flow.to] != old
        });
    }

    fn give_recipes(&self, reader: Reader, ssa: &mut Ssa, phis: &[Value]) {
        for value in self.sums.iter().map(|sum| sum.flow.to).chain(phis.iter().copied()) {
            if let Fact::Known(recipe) = self.facts[value] {
                ssa.values[value].flags |= ValueFlags::RECIPE | ValueFlags::ADDRESS;
                ssa.borrowed_recipes.push((value, recipe));
            }
        }
        ssa.borrowed_recipes.sort_unstable_by_key(|&(value, _)| value);
        for sum in &self.sums {
            if let Fact::Known(recipe) = self.facts[sum.flow.to]
                && reader.is_only_a_sum(ssa, sum.step)
            {
                ssa.steps.items[sum.step].flags |= StepFlags::RECOMPUTED;
                let result = ssa.step(sum.step).ports().find(|&it| ssa.ports[it].is_written());
                result.into_iter().for_each(|it| ssa.ports[it].constraint = recipe.constraint);
                reader.drop_read(ssa, sum.step, sum.base);
            }
        }
    }
}

impl<'a> Reader<'a> {
    fn described(self, inst: InstId) -> Option<(&'static OpcodeInfo, &'a [Operand])> {
        let opcode = &self.machine.target.opcodes[self.function.insts[inst].opcode?];
        Some((opcode, self.function.operands_of(inst)))
    }

    fn location(self, recipe: Recipe) -> Option<Location> {
        let (opcode, operands) = self.described(recipe.inst)?;
        let address = opcode.address.filter(|it| is_blank(it, operands))?;
        let (symbol, offset, is_relative) =
            match [address.base, address.offset].map(|at| operands[usize::from(at)]) {
                [Operand::Symbol(symbol), Operand::Imm(offset)] => (symbol, offset, false),
                [Operand::Reg(_), Operand::Symbol(symbol)] => (symbol, 0, true),
                _ => return None,
            };
        let offset = offset.checked_add(recipe.offset.into())?;
        self.function.is_address(symbol).then_some(Location { symbol, offset, is_relative })
    }

    /// Marks the result of a step that takes a symbol's address.
    #[inline]
    fn mark_root(self, ssa: &mut Ssa, step: StepId) -> Option<()> {
        let value = ssa
            .values_in(ssa.step(step).writes())
            .next()
            .filter(|&it| ssa.values[it].has_recipe())?;
        self.location(ssa.recipe(value)).map(|_| ssa.values[value].flags |= ValueFlags::ADDRESS)
    }

    #[inline]
    fn sum(self, ssa: &Ssa, step: StepId) -> Option<Sum> {
        let inst = ssa.step(step).sole_instruction()?;
        let (opcode, operands) = self.described(inst)?;
        let sum = opcode.sum.filter(|_| opcode.address.is_none_or(|it| is_blank(it, operands)))?;
        let Operand::Imm(number) = operands[usize::from(sum.offset)] else { return None };
        let added = if sum.subtracts { number.checked_neg()? } else { number }.try_into().ok()?;
        let (result, base) =
            (self.whole_port(ssa, inst, 0)?, self.whole_port(ssa, inst, sum.base)?);
        let flow = Flow {
            from: ssa.read(&ssa.ports[base], 0),
            to: ssa.written(&ssa.ports[result], 0),
            added,
        };
        flow.to.is_defined().then_some(Sum { step, base, flow })
    }

    /// The port of an operand that is a whole virtual register of one lane.
    fn whole_port(self, ssa: &Ssa, inst: InstId, operand: u8) -> Option<PortId> {
        let is_whole =
            self.function.operands_of(inst)[usize::from(operand)].as_reg()?.sub.is_none();
        ssa.port_at(self.function, inst, operand)
            .filter(|&it| is_whole && ssa.ports[it].lane_count() == 1)
    }

    fn meet(self, ours: Fact, theirs: Fact) -> Fact {
        let place = |recipe| self.location(recipe).map(|it| (it.symbol, it.offset));
        match (ours, theirs) {
            (Fact::Open, fact) | (fact, Fact::Open) => fact,
            (Fact::Known(a), Fact::Known(b)) if place(a) == place(b) => ours,
            _ => Fact::Varying,
        }
    }

    /// A fact that its root could not be written with is given up.
    fn displaced(self, fact: Fact, added: i32) -> Fact {
        let (Fact::Known(recipe), true) = (fact, added != 0) else { return fact };
        let moved = || {
            let recipe = Recipe { offset: recipe.offset.checked_add(added)?, ..recipe };
            let address = self.described(recipe.inst)?.0.address?;
            self.location(recipe)?.fits(address, 0).then_some(Fact::Known(recipe))
        };
        moved().unwrap_or(Fact::Varying)
    }

    fn is_only_a_sum(self, ssa: &Ssa, step: StepId) -> bool {
        let inst = ssa.step(step).inst();
        let clobbers = self.described(inst).is_some_and(|(it, _)| !it.implicit_defs.is_empty());
        !(clobbers && ssa.step(step.next()).is(StepFlags::FLAGS_LIVE))
            && ssa.step(step).port_count <= 2
            && has_only_own_operands(self.function, self.machine.target, inst)
            && !self.function.insts[inst].traits.contains(Traits::UNIQUE)
    }

    /// Makes a step that addresses memory through a known value name the symbol instead.
    fn fold(self, ssa: &mut Ssa, step: StepId) -> Option<()> {
        let inst = ssa
            .step(step)
            .sole_instruction()
            .filter(|_| !ssa.step(step).is(StepFlags::RECOMPUTED))?;
        let (opcode, operands) = self.described(inst)?;
        let (address, id) =
            opcode.address.and_then(|it| Some((it, self.whole_port(ssa, inst, it.base)?)))?;
        let (port, base) = (&ssa.ports[id], ssa.read(&ssa.ports[id], 0));
        let recipe = ssa.values[base].is(ValueFlags::ADDRESS).then(|| ssa.recipe(base))?;
        let (location, Operand::Imm(offset)) =
            (self.location(recipe)?, operands[usize::from(address.offset)])
        else {
            return None;
        };
        if port.sole_use == Some(address.base)
            && !port.is_written()
            && location.fits(address, offset)
            && (!location.is_relative && address.has_index() || is_blank(address, operands))
        {
            ssa.steps.items[step].flags |= StepFlags::KNOWN_BASE;
            ssa.known_bases.push((step, recipe));
            self.drop_read(ssa, step, id);
        }
        Some(())
    }

    /// A port that is left with nothing to do leaves its step.
    fn drop_read(self, ssa: &mut Ssa, id: StepId, port: PortId) {
        (ssa.ports[port].read_count, ssa.ports[port].sole_use) = (0, None);
        let step = &mut ssa.steps.items[id];
        let (lanes, end) = (step.lanes(), step.ports().end);
        if !ssa.ports[port].is_written() {
            // Its operand is still given some register, before the symbol takes its place.
            ssa.ports[port].first_write = step.first_lane;
            ssa.ports[port.index()..end].rotate_left(1);
            step.port_count -= 1;
            let operands = self.function.insts[step.inst()].operands.range();
            for other in ssa.port_of[operands].iter_mut().filter(|other| **other >= port) {
                *other = PortId::new(if *other == port { end } else { other.index() } - 1);
            }
        }
        ssa.tidy(id, lanes, &self.machine.constraints);
    }
}

impl Location {
    /// Whether `address` can name it, with a further offset.
    fn fits(&self, address: &Address, added: i64) -> bool {
        let bits = if self.is_relative { address.symbol_bits } else { address.bits };
        bits > 0
            && self
                .offset
                .checked_add(added)
                .is_some_and(|it| matches!(it >> (bits.min(32) - 1), 0 | -1))
    }
}

/// Whether an address is only its base and its offset.
fn is_blank(address: &Address, operands: &[Operand]) -> bool {
    address.blanks.iter().all(|&(position, blank)| match (blank, operands[usize::from(position)]) {
        (Arg::Imm(blank), Operand::Imm(number)) => blank == number,
        (blank, operand) => (blank, operand) == (Arg::NoReg, Operand::NoReg),
    })
}
