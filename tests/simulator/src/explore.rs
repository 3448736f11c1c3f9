//! Steering runs towards the blocks that none has reached.
//!
//! Chance alone rarely passes twenty nested conditions. So a run may repeat an earlier one up to a
//! block that has an unreached successor, and only there begin to choose afresh.

use crate::code::Function;
use crate::word::mix;

/// How many events ahead of a block a run may depart, since its condition may be computed early.
const LEAD: u64 = 8;

/// Everything that is left to chance in a run.
#[derive(Clone)]
pub struct Dice {
    pub seed: u64,
    /// From each of these events on, another seed takes over.
    turns: Vec<(u64, u64)>,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { seed, turns: Vec::new() }
    }

    pub fn throw(&self, event: u64) -> u64 {
        let turn = self.turns.iter().rfind(|turn| turn.0 <= event);
        mix(turn.map_or(self.seed, |turn| turn.1), event)
    }
}

pub struct Explorer<'a> {
    function: &'a Function<'a>,
    /// For each block, the latest run that reached it, and after how many events.
    ways: Vec<Option<(Dice, u64)>>,
}

impl<'a> Explorer<'a> {
    pub fn new(function: &'a Function<'a>) -> Self {
        Self { function, ways: vec![None; function.blocks.len()] }
    }

    pub fn blocks_reached(&self) -> usize {
        self.ways.iter().flatten().count()
    }

    pub fn learn(&mut self, dice: &Dice, arrivals: &[Option<u64>]) {
        for (way, arrival) in self.ways.iter_mut().zip(arrivals) {
            if let Some(event) = *arrival {
                *way = Some((dice.clone(), event));
            }
        }
    }

    /// Dice that lead to the edge of what is known, and from there follow `seed`.
    pub fn venture(&self, seed: u64) -> Option<Dice> {
        let is_edge =
            |&block: &usize| self.function.successors(block).any(|next| self.ways[next].is_none());
        let edge: Vec<_> = (0..self.ways.len())
            .filter(is_edge)
            .filter_map(|block| self.ways[block].as_ref())
            .collect();
        let (dice, arrival) = edge[(mix(seed, 0) as usize).checked_rem(edge.len())?];
        let (mut dice, departure) = (dice.clone(), arrival.saturating_sub(mix(seed, 1) % LEAD));
        dice.turns.retain(|turn| turn.0 < departure);
        dice.turns.push((departure, seed));
        Some(dice)
    }
}
