//! Gives each value that leaves its node a column, and follows it up from its uses to its def.
//!
//! Values are taken in the order of their defs. If two are live into one node, the earlier is live
//! where the later is defined, so a column that is free there is free wherever it is needed.

use super::rows::{CHUNK, Liveness, Word};
use crate::engine::analyse::cfg::{Cfg, Node};
use crate::engine::analyse::ssa::{Ssa, Value, ValueFlags};
use crate::engine::collections::{Column, Plane, Refill, columns_in};
use crate::engine::machine::Machine;
use crate::engine::threads::Banks;
use crate::prelude::*;
use crate::tables::BankId;
use crate::{Error, Limit};

#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// For each value, a chain of the nodes that read it, other than in the steps of its own. These
    /// are positions in `readers`, whose first entry ends every chain.
    heads: Vec<u32>,
    readers: Vec<(Node, u32)>,
    column_count: usize,
    /// The columns in use in the node at hand.
    taken: Vec<u64>,
    /// For each bank, the first plane that may have a column which is not.
    first_open: Vec<Plane>,
    /// The values that the node at hand has given columns.
    placed: Vec<(Column, Value)>,
    /// The plane whose columns are on their way up.
    plane: Plane,
    /// For each node, those that are live into it and that its predecessors have not been told of.
    fresh: Vec<u64>,
    pending: Vec<Node>,
}

impl Layout {
    pub fn lay_out(
        &mut self,
        machine: &Machine,
        cfg: &Cfg,
        ssa: &mut Ssa,
        out: &mut Liveness,
    ) -> Result<(), Error> {
        self.start(machine, cfg, ssa, out);
        self.add_plane(cfg, out)?;
        self.find_readers(cfg, ssa);
        for node in cfg.node_ids() {
            let end = ssa
                .nodes
                .get(node.index() + 1)
                .map_or(ssa.values.len(), |it| it.first_value.index());
            self.place(cfg, ssa, out, node, ssa.nodes[node].first_value.index()..end)?;
            self.follow(cfg, out, node);
            self.list_occupants(cfg, out, node);
            Limit::Crossings.admit(out.row(node).end)?;
        }
        Ok(())
    }

    fn start(&mut self, machine: &Machine, cfg: &Cfg, ssa: &Ssa, out: &mut Liveness) {
        out.banks.refill_from(machine.registers.bank_ids().filter(|&bank| ssa.widest[bank] > 0));
        out.bank_count = machine.target.banks.len();
        out.of_bank.clear();
        out.masked.clear();
        out.words.reset(cfg.nodes.len(), 0, Word::default());
        out.planes.clear();
        out.occupants.clear();
        out.row_starts.refill(1, 0);
        (self.column_count, self.plane) = (0, 0);
        self.taken.clear();
        self.first_open.refill(out.bank_count, 0);
        self.fresh.refill(cfg.nodes.len(), 0);
        self.pending.clear();
    }

    fn find_readers(&mut self, cfg: &Cfg, ssa: &Ssa) {
        self.heads.refill(ssa.values.len(), 0);
        self.readers.refill(1, (Cfg::ROOT, 0));
        let (heads, readers) = (&mut self.heads[..], &mut self.readers);
        let mut add = |value: Value, node| {
            readers.push((node, core::mem::replace(&mut heads[value], readers.len() as u32)));
        };
        for (node, facts) in cfg.node_ids().zip(&ssa.nodes) {
            ssa.values_in(ssa.lanes_in(node))
                .filter(|&it| it < facts.first_value)
                .for_each(|it| add(it, node));
            for &phi in ssa.phis.of(node.index()) {
                let carried = |&(_, (_, carries)): &(_, &(Node, Banks))| {
                    carries.include(ssa.values[phi].is_masked())
                };
                let inputs = ssa.inputs(cfg, phi).iter().zip(cfg.sources(node));
                inputs.filter(carried).for_each(|(&input, &(from, _))| add(input, from));
            }
        }
    }

    /// Gives columns to the values that a node defines for others, and to its phis.
    #[inline]
    fn place(
        &mut self,
        cfg: &Cfg,
        ssa: &mut Ssa,
        out: &mut Liveness,
        node: Node,
        values: core::ops::Range<usize>,
    ) -> Result<(), Error> {
        for (plane, taken) in self.taken.iter_mut().enumerate() {
            *taken = out.words[(node.index(), plane)].live_in;
        }
        if self.taken.len() > 1 {
            self.first_open.fill(0);
        }
        self.placed.clear();
        for (value, info) in values.clone().map(Value::new).zip(&mut ssa.values[values]) {
            let is_phi = info.is(ValueFlags::PHI);
            if self.heads[value] != 0 || is_phi && info.width > 0 {
                info.column = self.take_column(cfg, out, info.bank, info.is_masked())?;
                self.placed.push((info.column, value));
                self.seed(cfg, out, (value, info.column), node);
                let word = &mut out.words[(node.index(), info.column.plane())];
                *(if is_phi { &mut word.phis } else { &mut word.exports }) |= info.column.bit();
                word.live_in |= word.phis;
            }
        }
        Ok(())
    }

    #[inline]
    fn take_column(
        &mut self,
        cfg: &Cfg,
        out: &mut Liveness,
        bank: BankId,
        is_masked: bool,
    ) -> Result<Column, Error> {
        for plane in self.first_open[bank]..self.taken.len() {
            self.first_open[bank] = plane;
            if let Some(column) =
                columns_in(plane, out.of_bank(bank, plane) & !self.taken[plane]).next()
            {
                self.taken[plane] |= column.bit();
                return Ok(column);
            }
        }
        let column = Column::new(self.column_count);
        self.column_count += 1;
        if column.plane() == self.taken.len() {
            self.add_plane(cfg, out)?;
        }
        self.taken[column.plane()] |= column.bit();
        out.of_bank[column.plane() * out.bank_count + bank.index()] |= column.bit();
        out.masked[column.plane()] |= if is_masked { column.bit() } else { 0 };
        Ok(column)
    }

    #[inline(never)]
    fn add_plane(&mut self, cfg: &Cfg, out: &mut Liveness) -> Result<(), Error> {
        Limit::Area.admit(self.column_count.saturating_mul(cfg.nodes.len() + cfg.edges.len()))?;
        self.taken.push(0);
        out.words.add_plane(Word::default());
        out.masked.push(0);
        out.of_bank.resize(out.of_bank.len() + out.bank_count, 0);
        Ok(())
    }

    /// Marks the nodes that read a value. What is newly live there has yet to be passed upwards.
    #[inline]
    fn seed(&mut self, cfg: &Cfg, out: &mut Liveness, (value, column): (Value, Column), def: Node) {
        if column.plane() != self.plane {
            self.change_plane(cfg, out, def, column.plane());
        }
        let (words, mut link) = (out.words.plane_mut(self.plane), self.heads[value]);
        while link != 0 {
            let (node, next) = self.readers[link as usize];
            if node != def {
                reach((words, &mut self.fresh, &mut self.pending), node, column.bit());
            }
            link = next;
        }
    }

    #[cold]
    fn change_plane(&mut self, cfg: &Cfg, out: &mut Liveness, def: Node, plane: Plane) {
        self.follow(cfg, out, def);
        self.plane = plane;
    }

    /// Takes the values of `def` that have been seeded up to there, all at once.
    #[inline(always)]
    fn follow(&mut self, cfg: &Cfg, out: &mut Liveness, def: Node) {
        if self.pending.is_empty() {
            return;
        }
        let carried = [Banks::None, Banks::Plain, Banks::Masked, Banks::All]
            .map(|it| out.of_banks(it, self.plane));
        let words = out.words.plane_mut(self.plane);
        let fresh = &mut self.fresh[..words.len()];
        while let Some(node) = self.pending.pop() {
            let bits = core::mem::take(&mut fresh[node]);
            for &(from, carries) in cfg.sources(node) {
                reach(
                    (words, fresh, &mut self.pending),
                    from,
                    if from == def { 0 } else { bits & carried[carries as usize] },
                );
            }
        }
    }

    /// What is live into a node is live out of its dominator, whose occupants are shared or copied.
    #[inline]
    fn list_occupants(&mut self, cfg: &Cfg, out: &mut Liveness, node: Node) {
        let (above, mut width) = (cfg.nodes[node].idom.index(), 0);
        let reach = |word: u64| (u64::BITS - word.leading_zeros()) as usize;
        for (plane, &taken) in self.taken.iter().enumerate().filter(|(_, taken)| **taken != 0) {
            let at = (node.index(), plane);
            let (inherited, own) = (
                out.words[(above, plane)].first_occupant,
                out.words[at].phis | out.words[at].exports,
            );
            out.words[at].first_occupant =
                if own == 0 { inherited } else { out.occupants.len() as u32 };
            if own != 0 {
                let (start, end) = (inherited as usize, out.occupants.len() + reach(taken));
                out.occupants.extend_from_within(start..start + reach(taken & !own));
                out.occupants.resize(end, Value::UNDEFINED);
            }
            width = 64 * plane + reach(taken);
        }
        for &(column, value) in &self.placed {
            out.occupants[out.words[(node.index(), column.plane())].first_occupant as usize
                + column.index() % 64] = value;
        }
        out.planes.push(width.div_ceil(64).max(1) as u32);
        out.row_starts.push(out.row_starts[node] + width.next_multiple_of(CHUNK) as u32);
    }
}

#[inline(always)]
fn reach(
    (words, fresh, pending): (&mut [Word], &mut [u64], &mut Vec<Node>),
    node: Node,
    bits: u64,
) {
    let new = bits & !words[node].live_in;
    if new != 0 {
        words[node].live_in |= new;
        if fresh[node] == 0 {
            pending.push(node);
        }
        fresh[node] |= new;
    }
}
