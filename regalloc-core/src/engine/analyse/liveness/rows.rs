//! What is known of the ends of nodes.

use core::ops::Range;

use crate::engine::analyse::cfg::Node;
use crate::engine::analyse::ssa::{Ssa, StepId, Value};
use crate::engine::collections::{Column, Lists, Plane, Planes, columns, ones_in};
use crate::engine::threads::Banks;
use crate::prelude::*;
use crate::tables::BankId;

/// Rows of numbers are a multiple of this long, so that they can be worked on in chunks.
pub(crate) const CHUNK: usize = 4;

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
}

/// One plane of one node's row.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Word {
    /// Its live-in values and its phis.
    pub live_in: u64,
    pub phis: u64,
    /// Those of them that its steps read.
    pub read: u64,
    /// What its steps define for other nodes.
    pub exports: u64,
    /// Where the values of these columns start among the occupants. A node that defines none of
    /// them shares that with its dominator.
    pub(super) first_occupant: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Liveness {
    /// The banks that have values to be read.
    pub banks: Vec<BankId>,
    pub(super) bank_count: usize,
    /// For each plane, the columns of each bank.
    pub(super) of_bank: Vec<u64>,
    /// For each plane, the columns of masked banks.
    pub(super) masked: Vec<u64>,
    pub words: Planes<Word>,
    /// How many planes each node has columns in: at least one.
    pub(super) planes: Vec<u32>,
    pub(super) occupants: Vec<Value>,
    /// Where each node's row starts in a table of numbers, and where the last ends.
    pub(super) row_starts: Vec<u32>,
    /// Listed from the last node to the first.
    pub(super) first_uses: Lists<FirstUse>,
    /// For each node and bank, enough units for every step to be placed with nothing evicted.
    pub(super) demand: Vec<u32>,
    /// For each node, whether a value lives through a step that [`overwrites`](super::overwrites)
    /// physical registers.
    pub is_clobbered: Vec<bool>,
}

impl Liveness {
    pub fn plane_count(&self) -> usize {
        self.masked.len()
    }

    /// The positions of `node` in a table that has a number for each of its columns.
    #[inline]
    pub fn row(&self, node: Node) -> Range<usize> {
        let ends = &self.row_starts[node.index()..node.index() + 2];
        ends[0] as usize..ends[1] as usize
    }

    /// How many planes `node` has columns in.
    #[inline]
    pub fn width(&self, node: Node) -> usize {
        self.planes[node] as usize
    }

    /// Those planes. Nearly every node has one, and the compiler is told so.
    #[inline(always)]
    pub fn planes(&self, node: Node) -> impl Iterator<Item = Plane> {
        let mut next = 0;
        core::iter::from_fn(move || {
            if next > 0 {
                if next >= self.width(node) {
                    return None;
                }
                core::hint::cold_path();
            }
            next += 1;
            Some(next - 1)
        })
    }

    /// Goes through the values in some of a node's columns.
    #[inline(always)]
    pub fn for_values(
        &self,
        node: Node,
        word: impl Fn(Plane) -> u64,
        mut visit: impl FnMut(Value),
    ) {
        for plane in self.planes(node) {
            if let columns @ 1.. = word(plane) {
                let occupants = self.occupants(node, plane);
                ones_in(columns).for_each(|bit| visit(occupants[bit]));
            }
        }
    }

    /// Goes from the values in some columns of one node to those in some of another, in one plane.
    /// `change` gets each value that goes, with false, and then each that comes.
    #[inline(always)]
    pub fn for_changes(
        &self,
        plane: Plane,
        (old, before): (Node, u64),
        (new, after): (Node, u64),
        mut change: impl FnMut(Value, bool),
    ) {
        if before | after == 0 {
            return;
        }
        let (olds, news, mut same) =
            (self.occupants(old, plane), self.occupants(new, plane), before & after);
        if !core::ptr::eq(olds, news) {
            ones_in(same).for_each(|bit| same ^= u64::from(olds[bit] != news[bit]) << bit);
        }
        ones_in(before & !same).for_each(|bit| change(olds[bit], false));
        ones_in(after & !same).for_each(|bit| change(news[bit], true));
    }

    #[inline]
    pub fn of_bank(&self, bank: BankId, plane: Plane) -> u64 {
        self.of_bank[plane * self.bank_count + bank.index()]
    }

    #[inline]
    pub fn of_banks(&self, banks: Banks, plane: Plane) -> u64 {
        match banks {
            Banks::All => !0,
            Banks::None => 0,
            Banks::Plain => !self.masked[plane],
            Banks::Masked => self.masked[plane],
        }
    }

    /// How many columns of `bank` there are among some of a node's.
    #[inline(always)]
    pub fn count(&self, node: Node, bank: BankId, word: impl Fn(Plane) -> u64) -> usize {
        let mut count = 0;
        for plane in self.planes(node) {
            count += (word(plane) & self.of_bank(bank, plane)).count_ones() as usize;
        }
        count
    }

    #[inline]
    pub fn demand(&self, node: Node, bank: BankId) -> usize {
        self.demand[node.index() * self.bank_count + bank.index()] as usize
    }

    #[inline]
    pub fn first_uses(&self, node: Node) -> &[FirstUse] {
        self.first_uses.of(self.is_clobbered.len() - 1 - node.index())
    }

    /// The values in one plane of a node's columns. Only those live into it and its exports count.
    #[inline]
    pub fn occupants(&self, node: Node, plane: Plane) -> &[Value] {
        &self.occupants[self.words[(node.index(), plane)].first_occupant as usize..]
    }

    #[inline]
    pub fn occupant(&self, node: Node, column: Column) -> Value {
        self.occupants(node, column.plane())[column.index() % 64]
    }

    /// The values in some of a node's columns.
    #[inline]
    pub fn values(
        &self,
        node: Node,
        word: impl Fn(Plane) -> u64 + Clone,
    ) -> impl Iterator<Item = Value> + Clone {
        columns(0..self.width(node), word).map(move |column| self.occupant(node, column))
    }

    #[inline]
    pub fn is_live_into(&self, ssa: &Ssa, node: Node, value: Value) -> bool {
        let column = ssa.values[value].column;
        column.plane() < self.width(node)
            && self.words[(node.index(), column.plane())].live_in & column.bit() != 0
            && self.occupant(node, column) == value
    }
}
