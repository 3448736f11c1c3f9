//! Each instruction's operands can all be given registers at once, in at least one mode.
//!
//! Its uses are taken to hold different values. An operand is passed over if it may be absent, has
//! no class, or names only registers that are never allocated.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::context::Context;
use crate::model::{Holds, NeighbourRule, Opcode, Role};
use crate::names::Names;

/// A search that takes longer is given the benefit of the doubt.
const MAX_TRIES: usize = 20_000;

pub fn check(opcodes: &Names<Opcode>, rules: &Names<NeighbourRule>, context: Context) {
    let mut checker = Checker::new(rules, context);
    let mut verdicts = HashMap::new();
    for (index, (name, opcode)) in opcodes.iter().enumerate() {
        let verdict = verdicts.entry((&opcode.operands, &opcode.reads));
        if let Some(stuck) = *verdict.or_insert_with(|| checker.stuck_in_every_mode(opcode)) {
            let stuck = &opcode.operands[stuck].name;
            let message = format!("no assignment satisfies `{name}`: none is left for `{stuck}`");
            let hint = "widen a class or a `rule`; only a use and a plain def may share a register";
            context.errors.report(opcodes.span(index), message, hint);
        }
    }
}

/// An operand, or a tied pair, and the registers that it may have.
struct Demand {
    operand: usize,
    regs: Vec<usize>,
    /// It holds its register while the uses are read.
    before: bool,
    /// It holds it once the defs are written.
    after: bool,
}

/// Units that are held before and after.
type Claim = (Range<usize>, bool, bool);

struct Checker<'a> {
    context: Context<'a>,
    rules: &'a Names<NeighbourRule>,
    /// For each register, whether all of it is allocated.
    allocated: Vec<bool>,
    /// For each mode, the units that it lacks.
    lacking: Vec<HashSet<usize>>,
    /// For a class and a mode, its usable registers. `None` if no mode allocates any.
    usable: HashMap<(usize, usize), Option<Vec<usize>>>,
}

impl<'a> Checker<'a> {
    fn new(rules: &'a Names<NeighbourRule>, context: Context<'a>) -> Self {
        let Context { registers, modes, .. } = context;
        let order: HashSet<_> = registers.banks.values().flat_map(|bank| &bank.order).collect();
        let allocated = registers.regs.values().map(|it| it.units().all(|it| order.contains(&it)));
        let units = |&reg: &usize| registers.regs[reg].units();
        let lacking = modes.values().map(|it| it.lacks.iter().flat_map(units).collect()).collect();
        Self { context, rules, allocated: allocated.collect(), lacking, usable: HashMap::new() }
    }

    /// The operand that gets no register in the last mode, if each mode has one.
    fn stuck_in_every_mode(&mut self, opcode: &Opcode) -> Option<usize> {
        (0..self.lacking.len()).try_fold(None, |_, mode| self.stuck(opcode, mode).map(Some))?
    }

    fn stuck(&mut self, opcode: &Opcode, mode: usize) -> Option<usize> {
        let mut demands = self.demands(opcode, mode);
        self.apply_neighbour_rules(&mut demands);
        demands.sort_by_key(|demand| demand.regs.len());
        let regs = &self.context.registers.regs;
        for demand in &mut demands {
            if opcode.operands[demand.operand].role == Role::EarlyDef {
                let is_read =
                    |reg: usize, read: usize| meet(&regs[reg].units(), &regs[read].units());
                demand.regs.retain(|&reg| !opcode.reads.iter().any(|&read| is_read(reg, read)));
            }
        }
        let placed = self.place(&demands, &mut Vec::new(), &mut 0);
        demands.get(placed).map(|demand| demand.operand)
    }

    fn demands(&mut self, opcode: &Opcode, mode: usize) -> Vec<Demand> {
        let mut demands: Vec<Demand> = Vec::new();
        for (position, operand) in opcode.operands.iter().enumerate() {
            let class = operand.class(mode).filter(|_| operand.holds == Holds::Register);
            let Some(regs) = class.and_then(|class| self.usable(class, mode)) else { continue };
            let (before, after) = (operand.role != Role::Def, operand.role.is_def());
            match demands.iter_mut().find(|def| Some(def.operand) == operand.tied_to) {
                Some(def) => {
                    // Classes that share nothing are reported with the tie.
                    if def.regs.iter().any(|reg| regs.binary_search(reg).is_ok()) {
                        def.regs.retain(|reg| regs.binary_search(reg).is_ok());
                    }
                    def.before = true;
                }
                None => demands.push(Demand { operand: position, regs, before, after }),
            }
        }
        demands
    }

    /// In rising order.
    fn usable(&mut self, class: usize, mode: usize) -> Option<Vec<usize>> {
        let registers = self.context.registers;
        let find = || {
            let mut regs = registers.classes[class].regs.clone();
            regs.retain(|&reg| self.allocated[reg]);
            regs.first()?;
            let lacking = &self.lacking[mode];
            regs.retain(|&reg| !registers.regs[reg].units().any(|it| lacking.contains(&it)));
            regs.sort_unstable();
            Some(regs)
        };
        self.usable.entry((class, mode)).or_insert_with(find).clone()
    }

    /// Narrows the neighbours of an operand that cannot avoid a rule.
    fn apply_neighbour_rules(&self, demands: &mut [Demand]) {
        let classes = &self.context.registers.classes;
        for rule in self.rules.values() {
            let (when, others) = (&classes[rule.when].regs, &classes[rule.others].regs);
            let is_bound = |it: &Demand| it.regs.iter().all(|reg| when.contains(reg));
            let Some(bound) = demands.iter().find(|it| is_bound(it)).map(|it| it.operand) else {
                continue;
            };
            for demand in demands.iter_mut().filter(|it| it.operand != bound && !others.is_empty())
            {
                demand.regs.retain(|reg| others.contains(reg));
            }
        }
    }

    /// The most of `demands`, from the first on, that can be met beside the `claims`.
    fn place(&self, demands: &[Demand], claims: &mut Vec<Claim>, tries: &mut usize) -> usize {
        let Some((demand, rest)) = demands.split_first() else { return 0 };
        let mut most = 0;
        for &reg in &demand.regs {
            let units = self.context.registers.regs[reg].units();
            let clashes = |(held, before, after): &Claim| {
                (*before && demand.before || *after && demand.after) && meet(held, &units)
            };
            if !claims.iter().any(clashes) {
                *tries += 1;
                claims.push((units, demand.before, demand.after));
                most = most.max(1 + self.place(rest, claims, tries));
                claims.pop();
            }
            if most == demands.len() || *tries > MAX_TRIES {
                return demands.len();
            }
        }
        most
    }
}

fn meet(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}
