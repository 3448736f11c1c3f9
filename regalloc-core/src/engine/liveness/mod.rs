//! Which values are live into each node, and when each is next read within it.
//!
//! A value that leaves its node has one *column* for life, and values that meet in a node have
//! different ones. What later phases know about block boundaries is therefore kept in rows that
//! line up: one for the entry of each node, and one for the start of each edge into it. A set of
//! values is a row of bits, mostly one word, so whatever merely passes through a node or agrees at
//! a join costs next to nothing.
//!
//! ```text
//!                          column   0    1    2    3
//!     entry of the loop             v1   v5   .    v3       v5 is a phi
//!     its exit                      v1   v5   v8   v3       the body defines v8
//!     the back edge                 v1   v8   .    v3       under the columns of its end
//! ```

mod columns;
mod layout;
mod uses;

pub(crate) use columns::{CHUNK, Column, Plane, Planes, columns, columns_in, for_differences};
pub(crate) use uses::overwrites;

use core::ops::Range;

use super::cfg::{Banks, Cfg, EdgeId, Node};
use super::lists::Lists;
use super::machine::Machine;
use super::physical::Physical;
use super::ssa::{Ssa, StepId, Value};
use crate::Error;
use crate::prelude::*;
use crate::tables::BankId;

/// The step of this node that next reads a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NextUse(u32);

impl NextUse {
    /// The value is dead.
    pub const NEVER: Self = Self(u32::MAX);
    /// Only another node reads it.
    pub const BEYOND: Self = Self(u32::MAX - 1);

    #[inline]
    pub fn at(step: StepId) -> Self {
        Self(step.index() as u32)
    }

    #[inline]
    pub fn step(self) -> Option<StepId> {
        (self.0 < Self::BEYOND.0).then(|| StepId::new(self.0 as usize))
    }
}

/// A value that is live into a node, and the first step there that reads it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FirstUse {
    pub value: Value,
    pub column: Column,
    pub step: StepId,
}

/// A value on an edge.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Crossing {
    /// Its name at the start of the edge: a phi's input, possibly undefined.
    pub source: Value,
    /// Its name at the end.
    pub value: Value,
    /// The column of that.
    pub column: Column,
    /// Its position in the edge tables.
    pub exit: usize,
    /// Its position in the entry tables.
    pub entry: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Liveness {
    pub column: Vec<Column>,
    /// The banks that have values to be read.
    pub banks: Vec<BankId>,
    /// The columns of each bank. There is a row for each plane.
    of_bank: Vec<u64>,
    bank_count: usize,
    /// For each plane, the columns of masked banks.
    masked: Vec<u64>,
    /// For each node, its live-in values and its phis.
    pub live_in: Planes,
    pub phis: Planes,
    /// The same as an entry table, with undefined values in the gaps. It has room for the exports.
    pub entries: Lists<Value>,
    /// What the steps of each node define for other nodes.
    pub exports: Lists<Value>,
    /// Where each edge's row starts in the edge tables, and where the last ends.
    edge_starts: Vec<usize>,
    /// Listed from the last node to the first.
    first_uses: Lists<FirstUse>,
    /// Parallel to the steps' lanes: the next use after that step.
    pub next_use: Vec<NextUse>,
    /// For each node and bank, enough units for every step to be placed with nothing evicted.
    demand: Vec<u32>,
    /// For each node, whether a value lives across a step that [`overwrites`] physical registers.
    pub has_crossings: Vec<bool>,
    /// For each value, whether it is derivable and its ingredients are live at each of its uses.
    pub is_covered: Vec<bool>,
}

impl Liveness {
    pub fn new(
        machine: &Machine,
        cfg: &Cfg,
        physical: &Physical,
        ssa: &Ssa,
    ) -> Result<Self, Error> {
        let mut liveness = layout::lay_out(machine, cfg, ssa)?;
        uses::link(&mut liveness, machine, cfg, physical, ssa);
        Ok(liveness)
    }

    pub fn plane_count(&self) -> usize {
        self.masked.len()
    }

    /// No row is longer.
    pub fn greatest_width(&self) -> usize {
        64 * self.plane_count()
    }

    /// The planes in which `node` has columns.
    #[inline]
    pub fn planes(&self, node: Node) -> Range<Plane> {
        0..self.entry_row(node).len().div_ceil(64)
    }

    #[inline]
    pub fn of_bank(&self, bank: BankId, plane: Plane) -> u64 {
        self.of_bank[plane * self.bank_count + bank.index()]
    }

    #[inline]
    pub fn of_banks(&self, banks: Banks, plane: Plane) -> u64 {
        match banks {
            Banks::None => 0,
            Banks::Plain => !self.masked[plane],
            Banks::Masked => self.masked[plane],
            Banks::All => !0,
        }
    }

    /// How many columns of `bank` there are among some of a node's.
    #[inline]
    pub fn count(&self, node: Node, bank: BankId, word: impl Fn(Plane) -> u64) -> usize {
        let in_plane = |plane| (word(plane) & self.of_bank(bank, plane)).count_ones() as usize;
        self.planes(node).map(in_plane).sum()
    }

    #[inline]
    pub fn demand(&self, node: Node, bank: BankId) -> usize {
        self.demand[node.index() * self.bank_count + bank.index()] as usize
    }

    #[inline]
    pub fn first_uses(&self, node: Node) -> &[FirstUse] {
        self.first_uses.of(self.exports.len() - 1 - node.index())
    }

    /// The positions of `node` in the entry tables.
    #[inline]
    pub fn entry_row(&self, node: Node) -> Range<usize> {
        self.entries.range(node.index())
    }

    /// The positions of `edge` in the edge tables.
    #[inline]
    pub fn edge_row(&self, edge: EdgeId) -> Range<usize> {
        self.edge_starts[edge.index()]..self.edge_starts[edge.index() + 1]
    }

    pub fn edge_table_len(&self) -> usize {
        self.edge_starts.last().copied().unwrap_or(0)
    }

    /// What is live into `node`, each value with its position in the entry tables.
    #[inline]
    pub fn at_entry(&self, node: Node) -> impl Iterator<Item = (usize, Value)> + Clone {
        self.some_at_entry(node, move |plane| self.live_in[(node.index(), plane)])
    }

    /// Likewise for some of its columns.
    #[inline]
    pub fn some_at_entry(
        &self,
        node: Node,
        word: impl Fn(Plane) -> u64 + Clone,
    ) -> impl Iterator<Item = (usize, Value)> + Clone {
        let (start, values) = (self.entry_row(node).start, self.entries.of(node.index()));
        columns(self.planes(node), word).map(move |column| (start + column.index(), values[column]))
    }

    /// The position in the entry tables of a value that is live into `node`.
    #[inline]
    pub fn entry_position(&self, node: Node, value: Value) -> usize {
        debug_assert!(self.find_at_entry(node, value).is_some());
        self.entry_row(node).start + self.column[value].index()
    }

    #[inline]
    pub fn find_at_entry(&self, node: Node, value: Value) -> Option<usize> {
        let column = self.column[value].index();
        (self.entries.of(node.index()).get(column) == Some(&value))
            .then(|| self.entry_row(node).start + column)
    }

    /// What crosses `edge` in some of the columns that are live into its end.
    #[inline(always)]
    pub fn across<'a>(
        &'a self,
        (cfg, ssa): (&'a Cfg, &'a Ssa),
        id: EdgeId,
        planes: Range<Plane>,
        word: impl Fn(Plane) -> u64 + Clone,
    ) -> impl Iterator<Item = Crossing> + Clone {
        let edge = &cfg.edges[id];
        let (entry, exit) = (self.entry_row(edge.to).start, self.edge_row(id).start);
        let values = self.entries.of(edge.to.index());
        // A node's phis are numbered after all else that is live into it.
        let first_renamed = match edge.carries {
            Banks::All => ssa.phis.of(edge.to.index()).first().map_or(usize::MAX, |it| it.index()),
            _ => 0,
        };
        columns(planes, word).map(move |column| {
            let (value, offset) = (values[column], column.index());
            let source =
                if value.index() < first_renamed { value } else { ssa.source(value, edge) };
            Crossing { source, value, column, exit: exit + offset, entry: entry + offset }
        })
    }
}
