//! Runs a function before and after allocation, by what its instructions mean and by nothing that
//! the allocator says about them.
//!
//! Every byte holds a token. The first run notes the tokens that each observed instruction reads,
//! in each active thread, and the second must find the same wherever those were defined. Results
//! and branches are drawn from the count of such events, so both runs get the same.

mod code;
mod memory;

use std::collections::BTreeMap;
use std::ops::Range;

pub use code::{Block, Control, Inst, Observed, Place};
use memory::{ALL_THREADS, Memory, Token, UNDEFINED, mix};

use crate::Flow;

/// How many blocks the first run passes. The second may pass three times as many, for split edges.
const FUEL: usize = 40;

/// Runs both along one path for each seed. They give their blocks by number, starting with 0.
pub fn compare(
    before: impl Fn(usize) -> Block,
    after: impl Fn(usize) -> Block,
    flow: Flow,
    seeds: Range<u64>,
) -> Result<(), String> {
    let (mut blocks_before, mut blocks_after) = Default::default();
    for seed in seeds {
        let wanted = Run::new(seed).through(&before, &mut blocks_before, FUEL)?;
        if flow != Flow::Variables && wanted.memory.has_read_undefined {
            return Err("the input reads a value that it has not defined".into());
        }
        wanted.is_repeated_by(&Run::new(seed).through(&after, &mut blocks_after, 3 * FUEL)?)?;
    }
    Ok(())
}

/// If control leaves a block, the edge that it takes, which wrong code may lack.
type Leaving<'a> = Option<Option<&'a code::Edge>>;

#[derive(Default)]
struct Run {
    memory: Memory,
    seed: u64,
    /// The threads that were active at each save that has not been undone.
    saved: Vec<u8>,
    /// The number of each observed instruction, and what it read.
    events: Vec<(i64, Vec<Token>)>,
    has_returned: bool,
}

impl Run {
    fn new(seed: u64) -> Self {
        Self { seed: mix(seed, 0).into(), ..Self::default() }
    }

    fn is_repeated_by(&self, other: &Self) -> Result<(), String> {
        for (position, (number, wanted)) in self.events.iter().enumerate() {
            let Some((_, found)) = other.events.get(position).filter(|it| it.0 == *number) else {
                return Err(format!("control does not reach {number}"));
            };
            let agrees = |(&wanted, &found): (&Token, &Token)| [UNDEFINED, found].contains(&wanted);
            if wanted.len() != found.len() || !wanted.iter().zip(found).all(agrees) {
                return Err(format!("{number} reads something else"));
            }
        }
        match other.events.get(self.events.len()).filter(|_| self.has_returned) {
            Some((number, _)) => Err(format!("control goes on to {number}")),
            None => Ok(()),
        }
    }

    fn through(
        mut self,
        describe: &dyn Fn(usize) -> Block,
        blocks: &mut BTreeMap<usize, Block>,
        fuel: usize,
    ) -> Result<Self, String> {
        let mut current = 0;
        for _ in 0..fuel {
            let block = &*blocks.entry(current).or_insert_with(|| describe(current));
            let taken = block.insts.iter().find_map(|inst| self.execute(inst, block));
            if block.edges.is_empty() {
                return Ok(Self { has_returned: true, ..self });
            }
            let edge = taken.unwrap_or_else(|| block.edge_to(block.next?));
            let (next, code) = edge.ok_or_else(|| format!("block {current} leaves by no edge"))?;
            code.iter().for_each(|inst| _ = self.execute(inst, block));
            current = *next;
        }
        Ok(self)
    }

    fn execute<'a>(&mut self, inst: &Inst, block: &'a Block) -> Leaving<'a> {
        let memory = &mut self.memory;
        match inst {
            Inst::Copy(pairs) => memory.copy(pairs),
            Inst::Spoil(places) => places.iter().for_each(|it| memory.write(it, |_, _| UNDEFINED)),
            Inst::ExclusiveOr(to, a, b) => memory.exclusive_or(to, a, b),
            Inst::Sum(to, inputs, number) => {
                let sum =
                    memory.read(inputs).into_iter().fold(*number as Token, Token::wrapping_add);
                memory.write(to, |_, _| sum);
            }
            Inst::Pure(to, inputs, number) => {
                let inputs = memory.read(inputs);
                let hash =
                    inputs.iter().fold(*number as u64, |it, &next| mix(it, next.into()).into());
                match inputs.contains(&UNDEFINED) {
                    true => memory.write(to, |_, _| UNDEFINED),
                    false => memory.invent(to, hash),
                }
            }
            Inst::Jump(to) => return Some(block.edge_to(*to)),
            Inst::IfNone(to) => return (memory.active == 0).then(|| block.edge_to(*to)),
            Inst::IfAny(to) => return (memory.active != 0).then(|| block.edge_to(*to)),
            Inst::Observed(observed) => return self.steer(observed, block),
        }
        None
    }

    /// Returns a number by which to choose a path.
    fn observe(&mut self, Observed { number, reads, spoils, writes, .. }: &Observed) -> usize {
        self.events.push((*number, self.memory.read(reads)));
        let event = u64::from(mix(self.seed, self.events.len() as u64));
        spoils.iter().for_each(|place| self.memory.write(place, |_, _| UNDEFINED));
        (1..).zip(writes).for_each(|(result, to)| self.memory.invent(to, event + (result << 32)));
        mix(event, 0) as usize >> 8
    }

    fn steer<'a>(&mut self, observed: &Observed, block: &'a Block) -> Leaving<'a> {
        let choice = self.observe(observed);
        let active = &mut self.memory.active;
        match observed.control {
            Control::Branches if choice.is_multiple_of(2) => {
                return Some(block.edge_to(observed.target));
            }
            Control::Dispatches => return Some(block.edges.get(choice % block.edges.len().max(1))),
            Control::Saves => self.saved.push(*active),
            Control::Narrows => *active &= (choice | choice >> 8 & choice >> 16) as u8,
            Control::Wakes => *active = self.saved.pop().unwrap_or(ALL_THREADS),
            Control::Continues | Control::Branches | Control::Returns => {}
        }
        None
    }
}
