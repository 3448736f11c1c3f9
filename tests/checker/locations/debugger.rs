//! Runs a function beside its allocation, and looks at every variable before every instruction.

use super::{locate, variable};
use crate::case::Case;
use regalloc_core::debug::{Cause, Location, Statement};
use regalloc_core::ir::{BlockId, InstId, Operand, Origin, Register};
use std::collections::{BTreeMap, HashMap};

/// Where each variable is believed to be.
type Beliefs = BTreeMap<u32, Location>;

pub struct Debugger<'a> {
    case: &'a Case,
    statements: Vec<Statement>,
    /// Whether it follows writes to registers for itself, as LLVM does.
    follows_writes: bool,
    at_entry: Vec<Option<Beliefs>>,
}

/// What registers and slots hold. Whatever is missing is undefined.
#[derive(Default)]
struct Memory(HashMap<Holder, u64>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Reg(Register),
    Slot(usize),
    Variable(u32),
}

/// How often a variable that had a value was found in a register, in a slot, and not at all.
#[derive(Default)]
pub struct Sightings {
    pub registers: usize,
    pub slots: usize,
    pub missing: usize,
}

impl<'a> Debugger<'a> {
    pub fn new(case: &'a Case, follows_writes: bool) -> Self {
        let at_entry = vec![None; case.allocation.blocks.len()];
        let mut debugger = Self { case, statements: locate(case), follows_writes, at_entry };
        let mut open = vec![(BlockId::new(0), Beliefs::new())];
        while let Some((block, mut beliefs)) = open.pop() {
            if let Some(old) = &debugger.at_entry[block] {
                beliefs.retain(|id, location| old.get(id) == Some(location));
            }
            if debugger.at_entry[block].replace(beliefs.clone()).as_ref() != Some(&beliefs) {
                let insts = case.allocation.insts_of(block).len();
                (0..=insts).for_each(|position| debugger.update(&mut beliefs, block, position));
                let edges = &case.allocation.blocks[block].successors;
                open.extend(edges.iter().map(|edge| (edge.block, beliefs.clone())));
            }
        }
        debugger
    }

    fn statements_at(&self, block: BlockId, position: usize) -> impl Iterator<Item = &Statement> {
        self.statements.iter().filter(move |it| (it.block, it.position) == (block, position))
    }

    /// Takes in the instruction before `position`, and the statements that follow it.
    fn update(&self, beliefs: &mut Beliefs, block: BlockId, position: usize) {
        let Case { function, allocation, .. } = self.case;
        let last = allocation.insts_of(block)[..position].last().filter(|_| self.follows_writes);
        for operand in last.map_or(&[][..], |inst| allocation.operands_of(inst)) {
            beliefs.retain(|_, location| match (*location, operand) {
                (Location::Register(_), Operand::Mask(_)) => false,
                (Location::Register(reg), Operand::Reg(it)) => {
                    !it.is_def() || it.reg != Register::Physical(reg)
                }
                _ => true,
            });
        }
        for statement in self.statements_at(block, position) {
            let id = variable(function, statement.inst).expect("a variable").id;
            match (statement.cause, statement.locations()) {
                (Cause::Overwritten, _) if self.follows_writes => None,
                (_, [] | [Location::Nowhere]) => beliefs.remove(&id),
                (_, locations) => beliefs.insert(id, locations[0]),
            };
        }
    }

    /// Follows one random path, and panics where a variable is not what the input made it.
    pub fn run(&self, random: &mut fastrand::Rng, variables: u32, seen: &mut Sightings) {
        let Case { function, allocation, .. } = self.case;
        let (mut input, mut output) = (Memory::default(), Memory::default());
        let mut block = BlockId::new(0);
        for _ in 0..60 {
            let mut beliefs = self.at_entry[block].clone().expect("a block that is reached");
            let mut waiting =
                function.blocks.get(block.index()).map_or(0..0, |it| it.insts.range());
            let turn = random.u64(..);
            let mut run_input_to = |input: &mut Memory, end: usize| {
                for id in (waiting.start..end.min(waiting.end)).map(InstId::new) {
                    input.run_original(self.case, id, turn);
                    waiting.start += 1;
                }
            };
            let insts = allocation.insts_of(block);
            for position in 0..=insts.len() {
                self.update(&mut beliefs, block, position);
                for note in
                    self.statements_at(block, position).filter(|it| it.cause == Cause::Input)
                {
                    run_input_to(&mut input, note.inst.index() + 1);
                }
                for id in 0..variables {
                    let Some(wanted) = input.0.get(&Holder::Variable(id)) else { continue };
                    let (holder, count) = match beliefs.get(&id) {
                        Some(&Location::Register(reg)) => {
                            (Holder::Reg(Register::Physical(reg)), &mut seen.registers)
                        }
                        Some(Location::Slot { slot, .. }) => {
                            (Holder::Slot(slot.index()), &mut seen.slots)
                        }
                        _ => {
                            seen.missing += 1;
                            continue;
                        }
                    };
                    *count += 1;
                    let is_right = output.0.get(&holder) == Some(wanted);
                    assert!(
                        is_right,
                        "variable {id} at {block:?}.{position}:\n{}",
                        self.case.listing()
                    );
                }
                if let Some(inst) = insts.get(position) {
                    let id = if let Origin::Kept(id) = inst.origin { id.index() } else { 0 };
                    let name = self.case.target.opcodes[inst.opcode.unwrap()].name;
                    output.run(name, allocation.operands_of(inst), turn ^ id as u64);
                }
            }
            run_input_to(&mut input, usize::MAX);
            let Some(edge) = random.choice(&allocation.blocks[block].successors) else { return };
            block = edge.block;
        }
    }
}

impl Memory {
    fn run_original(&mut self, Case { target, function, .. }: &Case, id: InstId, turn: u64) {
        let operands = function.operands_of(id);
        match target.opcodes[function.insts[id].opcode.unwrap()].name {
            "NOTE" => {
                let variable = Holder::Variable(variable(function, id).unwrap().id);
                self.set(variable, self.get(&operands[0]));
            }
            name => self.run(name, operands, turn ^ id.index() as u64),
        }
    }

    fn run(&mut self, name: &str, operands: &[Operand], fresh: u64) {
        let last = operands.last().and_then(|operand| self.get(operand));
        let value = match name {
            "S_IN" => Some(fresh),
            "S_NEXT" => last.map(|value| value.wrapping_mul(3).wrapping_add(1)),
            "S_SET" | "COPY" | "S_SAVE" => last,
            "S_RESTORE" => operands
                .iter()
                .find_map(|it| self.get(it).filter(|_| matches!(it, Operand::Slot(_)))),
            "IMPLICIT_DEF" => None,
            "CALL" => {
                return self.0.retain(|it, _| !matches!(it, Holder::Reg(Register::Physical(_))));
            }
            _ => return,
        };
        self.set(operands.iter().find_map(holder).expect("a destination"), value);
    }

    fn get(&self, operand: &Operand) -> Option<u64> {
        match *operand {
            Operand::Imm(number) => Some(number as u64),
            _ => self.0.get(&holder(operand)?).copied(),
        }
    }

    fn set(&mut self, holder: Holder, value: Option<u64>) {
        match value {
            Some(value) => self.0.insert(holder, value),
            None => self.0.remove(&holder),
        };
    }
}

fn holder(operand: &Operand) -> Option<Holder> {
    match operand {
        Operand::Reg(operand) => Some(Holder::Reg(operand.reg)),
        Operand::Slot(slot) => Some(Holder::Slot(slot.index())),
        _ => None,
    }
}
