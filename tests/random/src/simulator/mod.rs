//! Runs a function before and after allocation, by what its opcodes mean and by nothing that the
//! allocator says about them.
//!
//! Every byte holds a token. The first run notes the tokens that each observed instruction reads,
//! in each active thread, and the second must find the same wherever those were defined. Results
//! and branches are drawn from the count of such events, so both runs get the same.

mod state;

use regalloc_core::ir::{Allocation, BlockId, Flags, Function, Operand, Successor};
use regalloc_core::tables::{ClassId, OpcodeId, Role};

use crate::machine::{Control, Machine, Meaning, Observed};
use state::{ALL_THREADS, State, Token, UNDEFINED, mix};

const RUNS: u64 = 3;
/// How many blocks the first run passes. The second may pass three times as many, for split edges.
const FUEL: usize = 40;

struct Block<'a> {
    insts: Vec<(OpcodeId, &'a [Operand])>,
    successors: &'a [Successor],
    /// The one that follows it in the layout.
    next: Option<BlockId>,
}

/// An observed instruction, by its number, and what it read.
struct Event {
    number: Operand,
    inputs: Vec<Token>,
}

pub fn compare(
    machine: &Machine,
    function: &Function,
    allocation: &Allocation,
    seed: u64,
) -> Result<(), String> {
    let described = |opcode: Option<OpcodeId>| opcode.expect("every opcode is described");
    let before = (0..function.blocks.len()).map(BlockId::new).map(|block| Block {
        insts: function
            .insts_of(block)
            .map(|it| (described(function.insts[it].opcode), function.operands_of(it)))
            .collect(),
        successors: &function.blocks[block].successors,
        next: Some(BlockId::new(block.index() + 1)),
    });
    let after = (0..allocation.blocks.len()).map(BlockId::new).map(|block| Block {
        insts: allocation
            .insts_of(block)
            .iter()
            .map(|it| (described(it.opcode), allocation.operands_of(it)))
            .collect(),
        successors: &allocation.blocks[block].successors,
        next: allocation.layout.iter().copied().skip_while(|&other| other != block).nth(1),
    });
    let (before, after): (Vec<_>, Vec<_>) = (before.collect(), after.collect());
    for run in 0..RUNS {
        let events = |blocks, slots, fuel| {
            let (state, seed) = (State::new(machine, function, slots), mix(seed, run).into());
            Run { machine, state, seed, saved: Vec::new(), events: Vec::new() }
                .through(blocks, fuel)
        };
        same(&events(&before, &[], FUEL)?, &events(&after, &allocation.slots, 3 * FUEL)?)?;
    }
    Ok(())
}

fn same(wanted: &[Event], found: &[Event]) -> Result<(), String> {
    for (position, wanted) in wanted.iter().enumerate() {
        let Some(found) = found.get(position).filter(|found| found.number == wanted.number) else {
            return Err(format!("control does not reach {:?}", wanted.number));
        };
        let agrees = |(&wanted, &found): (&Token, &Token)| wanted == UNDEFINED || wanted == found;
        if wanted.inputs.len() != found.inputs.len()
            || !wanted.inputs.iter().zip(&found.inputs).all(agrees)
        {
            return Err(format!("{:?} reads something else", wanted.number));
        }
    }
    Ok(())
}

struct Run<'a> {
    machine: &'a Machine,
    state: State<'a>,
    seed: u64,
    /// The threads that were active at each save that has not been undone.
    saved: Vec<u8>,
    events: Vec<Event>,
}

impl Run<'_> {
    fn through(mut self, blocks: &[Block], fuel: usize) -> Result<Vec<Event>, String> {
        let mut current = BlockId::new(0);
        for _ in 0..fuel {
            let block = &blocks[current];
            let taken = block
                .insts
                .iter()
                .find_map(|&(opcode, operands)| self.execute(block, opcode, operands));
            if block.successors.is_empty() {
                break;
            }
            let next = taken
                .or(block.next)
                .filter(|&to| block.successors.iter().any(|edge| edge.block == to));
            current = next
                .ok_or_else(|| format!("block {} leaves by no edge of its own", current.index()))?;
        }
        Ok(self.events)
    }

    /// Returns where control goes, if not to the next instruction.
    fn execute(
        &mut self,
        block: &Block,
        opcode: OpcodeId,
        operands: &[Operand],
    ) -> Option<BlockId> {
        let (state, target) = (&mut self.state, || operands.iter().find_map(as_block));
        match &self.machine.meanings[opcode] {
            Meaning::Copy => state.copy(&operands[0], &operands[1]),
            Meaning::Undefine => state.write(&operands[0], 0, |_| UNDEFINED),
            Meaning::Transfer(bytes) => state.transfer(&operands[0], &operands[1], *bytes),
            Meaning::Swap => state.swap(&operands[0], &operands[1]),
            Meaning::ExclusiveOr => state.exclusive_or(&operands[0], &operands[2]),
            Meaning::Pure => self.compute(opcode, operands),
            Meaning::Jump => return target(),
            Meaning::IfNone => return target().filter(|_| state.active == 0),
            Meaning::IfAny => return target().filter(|_| state.active != 0),
            Meaning::Observed(observed) => {
                let choice = self.observe(observed, opcode, operands) as usize;
                return match observed.control {
                    Control::Branches => target().filter(|_| choice.is_multiple_of(2)),
                    Control::Dispatches => {
                        Some(block.successors[choice % block.successors.len()].block)
                    }
                    _ => None,
                };
            }
        }
        for &reg in self.machine.target.opcodes[opcode].implicit_defs {
            self.state.write(&Operand::physical(reg, Flags::DEF), 0, |_| UNDEFINED);
        }
        None
    }

    fn compute(&mut self, opcode: OpcodeId, operands: &[Operand]) {
        let last = self.machine.target.opcodes[opcode].operands.len() - 1;
        let (Operand::Imm(number), mut inputs) = (operands[last], Vec::new()) else {
            unreachable!("it has a number")
        };
        operands[1..last].iter().for_each(|input| self.state.read(input, 0, &mut inputs));
        let hash = inputs.iter().fold(number as u64, |hash, &token| mix(hash, token.into()).into());
        let is_defined = !inputs.contains(&UNDEFINED);
        self.state.write(
            &operands[0],
            0,
            |place| if is_defined { mix(hash, place) } else { UNDEFINED },
        );
    }

    /// Returns a number by which to choose a path.
    fn observe(&mut self, observed: &Observed, opcode: OpcodeId, operands: &[Operand]) -> u32 {
        let target = self.machine.target;
        let described =
            || target.opcodes[observed.original].operands.iter().zip(&observed.positions);
        let bytes =
            |classes: &[ClassId]| classes.first().map_or(0, |&class| target.classes[class].bytes);
        let mut inputs = Vec::new();
        for (info, &position) in described().filter(|(info, _)| info.role == Role::Use) {
            self.state.read(&operands[position], bytes(info.classes), &mut inputs);
        }
        let own = &operands[target.opcodes[opcode].operands.len()..];
        let implicit = own.iter().filter(|it| it.as_reg().is_some_and(|reg| !reg.is_def()));
        implicit
            .take(target.opcodes[opcode].implicit_uses.len())
            .for_each(|it| self.state.read(it, 0, &mut inputs));
        let number = operands[observed.positions[observed.positions.len() - 1]];
        self.events.push(Event { number, inputs });

        let event = u64::from(mix(self.seed, self.events.len() as u64));
        own.iter().for_each(|operand| self.state.obey_mask(operand));
        let explicit =
            described().filter(|(info, _)| matches!(info.role, Role::Def | Role::EarlyDef));
        let explicit = explicit.map(|(info, &position)| (operands[position], bytes(info.classes)));
        let implicit = target.opcodes[opcode]
            .implicit_defs
            .iter()
            .map(|&it| (Operand::physical(it, Flags::DEF), 0));
        for (result, (def, bytes)) in (1..).zip(explicit.chain(implicit)) {
            self.state.write(&def, bytes, |place| mix(event + (result << 32), place));
        }
        let choice = mix(event, 0) >> 8;
        match observed.control {
            Control::Saves => self.saved.push(self.state.active),
            Control::Narrows => {
                self.state.active &= choice as u8 | (choice >> 8) as u8 & (choice >> 16) as u8
            }
            Control::Wakes => self.state.active = self.saved.pop().unwrap_or(ALL_THREADS),
            _ => {}
        }
        choice
    }
}

fn as_block(operand: &Operand) -> Option<BlockId> {
    if let Operand::Block(block) = *operand { Some(block) } else { None }
}
