//! Which blocks read and write each *variable*: a lane of a virtual register.

use core::ops::Range;

use crate::engine::analyse::patterns::Access;
use crate::engine::collections::Refill;
use crate::engine::machine::Machine;
use crate::ir::{BlockId, Function, VReg};
use crate::prelude::*;
use crate::{Error, Limit};

const NOWHERE: BlockId = BlockId::new(u32::MAX as usize);

#[derive(Debug, Default)]
pub(crate) struct Mentions {
    /// The first variable of each virtual register, and the end of the last.
    first: Vec<u32>,
    latest: Vec<Latest>,
    /// Each variable that a block reads before it has written it.
    pub exposed: Vec<Mention>,
    /// Each variable that a block writes, but for the last block to write it.
    pub earlier_defs: Vec<Mention>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Mention {
    pub variable: u32,
    pub block: BlockId,
}

/// The last blocks so far that have mentioned a variable, and that have written it.
#[derive(Clone, Copy, Debug)]
struct Latest {
    mention: BlockId,
    def: BlockId,
}

impl Mentions {
    pub(super) fn start(&mut self, machine: &Machine, function: &Function) -> Result<(), Error> {
        let (shapes, mut count) = (&machine.shapes[..], 0);
        self.first.refill(1, 0);
        self.first.extend(function.vregs.iter().map(|vreg| {
            count += usize::from(shapes[vreg.class].lanes);
            count as u32
        }));
        Limit::Lanes.admit(count)?;
        self.latest.refill(count, Latest { mention: NOWHERE, def: NOWHERE });
        self.exposed.clear();
        self.earlier_defs.clear();
        Ok(())
    }

    #[inline(always)]
    pub(super) fn note(&mut self, block: BlockId, vreg: VReg, access: &Access) {
        for variable in access.touched(self.first_of(vreg)) {
            let (latest, variable) = (&mut self.latest[variable], variable as u32);
            if access.reads & (core::mem::replace(&mut latest.mention, block) != block) {
                self.exposed.push(Mention { variable, block });
            }
            if access.is_def {
                let before = core::mem::replace(&mut latest.def, block);
                if (before != NOWHERE) & (before != block) {
                    self.earlier_defs.push(Mention { variable, block: before });
                }
            }
        }
    }

    pub fn variable_count(&self) -> usize {
        self.latest.len()
    }

    #[inline]
    pub fn first_of(&self, vreg: VReg) -> usize {
        self.first[vreg] as usize
    }

    #[inline]
    pub fn all_of(&self, vreg: VReg) -> Range<usize> {
        self.first_of(vreg)..self.first[vreg.index() + 1] as usize
    }

    pub fn owner(&self, variable: u32) -> VReg {
        let without_tuples = self.first.len() - 1 == self.latest.len();
        VReg::new(match without_tuples {
            true => variable as usize,
            false => self.first.partition_point(|&first| first <= variable) - 1,
        })
    }

    /// The last block that writes a variable.
    #[inline]
    pub fn last_def(&self, variable: u32) -> Option<BlockId> {
        Some(self.latest[variable as usize].def).filter(|&block| block != NOWHERE)
    }
}
