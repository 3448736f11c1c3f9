//! The paths that threads take when a mask parks them.
//!
//! A write to a masked bank reaches only the active threads, so liveness is the ordinary kind, over
//! the edges that each thread follows. What changes is where code can go. A parked thread follows
//! a *parking edge* and runs nothing until an instruction of the target wakes it. A block that
//! wakes no one is *frozen*: its threads go on, still parked, along all of its edges. In a
//! *waterfall* loop the waiting threads skip the body, and go from the narrowing instruction
//! straight back to the header.

use crate::ir::{BlockId, Function, InstId, Operand, Register};
use crate::prelude::*;
use crate::tables::{Target, Traits};
use crate::{Error, ErrorKind};

/// Some of a target's banks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Banks {
    #[default]
    None,
    Plain,
    Masked,
    All,
}

impl Banks {
    #[inline]
    pub fn include(self, masked: bool) -> bool {
        self == Self::All || self == if masked { Self::Masked } else { Self::Plain }
    }
}

/// From where in a block code for masked banks may be inserted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Awake {
    #[default]
    Throughout,
    After(InstId),
    Never,
}

pub(super) struct Divergence<'a> {
    function: &'a Function,
    /// For each block. Empty on a target without masks.
    awake: Vec<Awake>,
}

impl<'a> Divergence<'a> {
    pub fn new(function: &'a Function, target: &Target) -> Result<Self, Error> {
        let mut divergence = Self { function, awake: Vec::new() };
        if target.banks.iter().all(|bank| bank.mask.is_none()) {
            return Ok(divergence);
        }
        divergence.awake.resize(function.blocks.len(), Awake::Throughout);
        let mut pending: Vec<BlockId> = divergence.blocks().collect();
        while let Some(from) = pending.pop() {
            for to in function.blocks[from].successors.iter().map(|successor| successor.block) {
                if divergence.awake[to] == Awake::Throughout && divergence.parks(from, to) {
                    let waking = function.insts_of(to).find(|&inst| wakes(function, target, inst));
                    divergence.awake[to] = waking.map_or(Awake::Never, Awake::After);
                    pending.extend(waking.is_none().then_some(to));
                }
            }
        }
        divergence.refuse_stray_narrowing()?;
        Ok(divergence)
    }

    pub fn awake(&self, block: BlockId) -> Awake {
        self.awake.get(block.index()).copied().unwrap_or_default()
    }

    pub fn is_frozen(&self, block: BlockId) -> bool {
        self.awake(block) == Awake::Never
    }

    /// Whether parked threads follow the edge.
    pub fn parks(&self, from: BlockId, to: BlockId) -> bool {
        !self.awake.is_empty()
            && (self.is_frozen(from)
                || self.branch(from, Traits::PARKS_WHEN_TAKEN) == Some(to)
                || self.branch(from, Traits::PARKS_WHEN_NOT_TAKEN).is_some_and(|taken| taken != to))
    }

    /// Whether the block is the header of a waterfall loop.
    pub fn narrows(&self, block: BlockId) -> bool {
        !self.awake.is_empty() && self.terminator(block, Traits::NARROWS).is_some()
    }

    /// Whether the edge closes a waterfall loop.
    pub fn retries(&self, from: BlockId, to: BlockId) -> bool {
        self.narrows(to) && self.branch(from, Traits::PARKS_WHEN_NOT_TAKEN) == Some(to)
    }

    fn blocks(&self) -> impl Iterator<Item = BlockId> + use<> {
        (0..self.function.blocks.len()).map(BlockId::new)
    }

    fn terminator(&self, block: BlockId, traits: Traits) -> Option<InstId> {
        let insts = &self.function.insts;
        let is_last = |&inst: &InstId| {
            insts[inst].is_terminator() || insts[inst].traits.contains(Traits::DEBUG)
        };
        let mut terminators = self.function.insts_of(block).rev().take_while(is_last);
        terminators.find(|&inst| insts[inst].traits.contains(traits))
    }

    fn branch(&self, block: BlockId, traits: Traits) -> Option<BlockId> {
        self.function.operands_of(self.terminator(block, traits)?).iter().find_map(|operand| {
            match operand {
                Operand::Block(to) => Some(*to),
                _ => None,
            }
        })
    }

    /// Outside a waterfall loop, there is no telling where the parked threads go.
    fn refuse_stray_narrowing(&self) -> Result<(), Error> {
        let mut is_retried = vec![false; self.awake.len()];
        let targets =
            self.blocks().filter_map(|from| self.branch(from, Traits::PARKS_WHEN_NOT_TAKEN));
        targets.for_each(|to| is_retried[to] = true);
        let mut strays = self.blocks().filter(|&block| !is_retried[block]);
        strays.find_map(|block| self.terminator(block, Traits::NARROWS)).map_or(Ok(()), |inst| {
            let cause = "narrowing the mask outside a loop that returns to the start of this block";
            Err(ErrorKind::Unsupported(cause.to_owned()).at(inst))
        })
    }
}

fn wakes(function: &Function, target: &Target, inst: InstId) -> bool {
    function.insts[inst].traits.contains(Traits::WAKES)
        && function.operands_of(inst).iter().filter_map(Operand::as_reg).any(|operand| {
            let Register::Physical(reg) = operand.reg else { return false };
            let mut masks = target.banks.iter().filter_map(|bank| bank.mask);
            operand.is_def() && masks.any(|mask| target.regs[mask].overlaps(&target.regs[reg]))
        })
}
