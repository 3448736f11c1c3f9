//! The paths that threads take when a mask parks them.
//!
//! A write to a masked bank reaches only the active threads, so liveness is the ordinary kind, over
//! the edges that each thread follows. What changes is where code can go. A parked thread follows
//! a *parking edge* and runs nothing until an instruction of the target wakes it. A block that
//! wakes no one is *frozen*: its threads go on, still parked, along all of its edges. In a
//! *waterfall* loop the waiting threads skip the body, and go from the narrowing instruction
//! straight back to the header.

use crate::ir::{BlockId, Function, InstId, Operand};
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

impl Awake {
    /// Whether such code may go ahead of `inst`.
    #[inline]
    pub fn ahead_of(self, inst: InstId) -> bool {
        match self {
            Self::Throughout => true,
            Self::After(waking) => inst > waking,
            Self::Never => false,
        }
    }
}

/// What a block's terminators do to the mask.
#[derive(Clone, Copy, Default)]
struct Exit {
    /// Where a branch leads that is taken when all threads are parked.
    when_parked: Option<BlockId>,
    /// Where one leads that is taken unless they are.
    unless_parked: Option<BlockId>,
    narrowing: Option<InstId>,
}

impl Exit {
    fn new(function: &Function, block: BlockId) -> Self {
        let mut exit = Self::default();
        for inst in function.insts_of(block).rev() {
            let traits = function.insts[inst].traits;
            if !function.insts[inst].is_terminator() && !traits.contains(Traits::DEBUG) {
                break;
            }
            let target = || {
                function.operands_of(inst).iter().find_map(|operand| match operand {
                    Operand::Block(to) => Some(*to),
                    _ => None,
                })
            };
            if traits.contains(Traits::PARKS_WHEN_TAKEN) {
                exit.when_parked = exit.when_parked.or_else(target);
            }
            if traits.contains(Traits::PARKS_WHEN_NOT_TAKEN) {
                exit.unless_parked = exit.unless_parked.or_else(target);
            }
            exit.narrowing = exit.narrowing.or(traits.contains(Traits::NARROWS).then_some(inst));
        }
        exit
    }
}

#[derive(Default)]
pub(crate) struct Divergence {
    /// For each block. Empty on a target without masks.
    awake: Vec<Awake>,
    exits: Vec<Exit>,
}

impl Divergence {
    pub fn new(function: &Function, target: &Target) -> Result<Self, Error> {
        let mut divergence = Self { awake: Vec::new(), exits: Vec::new() };
        if target.banks.iter().all(|bank| bank.mask.is_none()) {
            return Ok(divergence);
        }
        divergence.awake.resize(function.blocks.len(), Awake::Throughout);
        let mut pending: Vec<BlockId> = (0..function.blocks.len()).map(BlockId::new).collect();
        divergence.exits = pending.iter().map(|&block| Exit::new(function, block)).collect();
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

    pub fn has_masks(&self) -> bool {
        !self.awake.is_empty()
    }

    /// Whether parked threads follow the edge.
    pub fn parks(&self, from: BlockId, to: BlockId) -> bool {
        self.exits.get(from.index()).is_some_and(|exit| {
            self.is_frozen(from)
                || exit.when_parked == Some(to)
                || exit.unless_parked.is_some_and(|taken| taken != to)
        })
    }

    /// Whether the block is the header of a waterfall loop.
    pub fn narrows(&self, block: BlockId) -> bool {
        self.exits.get(block.index()).is_some_and(|exit| exit.narrowing.is_some())
    }

    /// Whether the edge closes a waterfall loop.
    pub fn retries(&self, from: BlockId, to: BlockId) -> bool {
        self.narrows(to) && self.exits[from].unless_parked == Some(to)
    }

    /// Threads that entered a waterfall loop by its body would have no header to go back to.
    /// `bypasses` tells whether its second block can be reached without passing its first.
    pub fn refuse_side_entries(
        &self,
        bypasses: impl Fn(BlockId, BlockId) -> bool,
    ) -> Result<(), Error> {
        for (from, exit) in (0..).map(BlockId::new).zip(&self.exits) {
            if let Some(to) = exit.unless_parked.filter(|&to| self.narrows(to))
                && bypasses(to, from)
            {
                let cause = "a waterfall loop that can be entered without passing its header";
                return Err(ErrorKind::Unsupported(cause.to_owned()).in_block(from));
            }
        }
        Ok(())
    }

    /// Outside a waterfall loop, there is no telling where the parked threads go.
    fn refuse_stray_narrowing(&self) -> Result<(), Error> {
        let mut is_retried = vec![false; self.exits.len()];
        self.exits
            .iter()
            .filter_map(|exit| exit.unless_parked)
            .for_each(|to| is_retried[to] = true);
        let mut strays = self.exits.iter().zip(is_retried).filter(|&(_, is_retried)| !is_retried);
        strays.find_map(|(exit, _)| exit.narrowing).map_or(Ok(()), |inst| {
            let cause = "narrowing the mask outside a loop that returns to the start of this block";
            Err(ErrorKind::Unsupported(cause.to_owned()).at(inst))
        })
    }
}

fn wakes(function: &Function, target: &Target, inst: InstId) -> bool {
    function.insts[inst].traits.contains(Traits::WAKES)
        && function
            .operands_of(inst)
            .iter()
            .filter_map(Operand::as_reg)
            .any(|it| it.writes_mask(target))
}
