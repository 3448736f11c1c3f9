//! Gives each value that leaves its node a column, and follows it up from its uses to its def.
//!
//! Values are taken in the order of their defs. If two are live into one node, the earlier is live
//! where the later is defined, so a column that is free there is free wherever it is needed.

use super::{CHUNK, Column, Liveness, Plane, Planes, columns_in};
use crate::engine::cfg::{Banks, Cfg, Node};
use crate::engine::lists::Lists;
use crate::engine::machine::Machine;
use crate::engine::ssa::{Def, Ssa, Value};
use crate::prelude::*;
use crate::tables::BankId;
use crate::{Error, Limit};

pub(super) fn lay_out(machine: &Machine, cfg: &Cfg, ssa: &Ssa) -> Result<Liveness, Error> {
    let (nodes, bank_count) = (cfg.nodes.len(), machine.target.banks.len());
    let out = Liveness {
        column: vec![Column::NONE; ssa.values.len()],
        banks: machine.registers.bank_ids().filter(|&bank| ssa.widest[bank] > 0).collect(),
        bank_count,
        live_in: Planes::new(nodes, 0, 0),
        phis: Planes::new(nodes, 0, 0),
        entries: Lists::with_capacity(nodes, 16 * nodes),
        exports: Lists::with_capacity(nodes, ssa.values.len() / 2),
        ..Liveness::default()
    };
    let mut layout = Layout {
        cfg,
        ssa,
        out,
        readers: Readers::find(cfg, ssa),
        column_count: 0,
        taken: Vec::new(),
        first_open: vec![0; bank_count],
        plane: 0,
        wave: Wave { fresh: vec![0; nodes], pending: Vec::with_capacity(nodes) },
    };
    let mut next = 1;
    for node in cfg.node_ids() {
        let count = ssa.values[next..].iter().take_while(|value| value.node == node).count();
        layout.node(node, (next..next + count).map(Value::new))?;
        next += count;
    }
    let mut end = 0;
    let ends = cfg.edges.iter().map(|edge| {
        end += layout.out.entry_row(edge.to).len();
        end
    });
    layout.out.edge_starts = core::iter::once(0).chain(ends).collect();
    Limit::Crossings.admit(layout.out.entries.items.len() + layout.out.edge_table_len())?;
    Ok(layout.out)
}

/// For each value, a chain of the nodes that read it, other than in the steps of its own.
struct Readers {
    /// Positions in `links`, where the first entry ends every chain.
    heads: Vec<u32>,
    links: Vec<(Node, u32)>,
}

impl Readers {
    fn find(cfg: &Cfg, ssa: &Ssa) -> Self {
        let mut readers = Self {
            heads: vec![0; ssa.values.len()],
            links: Vec::with_capacity(ssa.lanes.len() / 2),
        };
        readers.links.push((Cfg::ROOT, 0));
        for node in cfg.node_ids() {
            for step in ssa.steps.of(node.index()) {
                for &value in &ssa.lanes[step.reads.range()] {
                    if ssa.values[value].node != node {
                        readers.add(value, node);
                    }
                }
            }
            for &phi in ssa.phis.of(node.index()) {
                for edge in cfg.preds(node).iter().map(|&edge| &cfg.edges[edge]) {
                    readers.add(ssa.source(phi, edge), edge.from);
                }
            }
        }
        readers
    }

    #[inline]
    fn add(&mut self, value: Value, node: Node) {
        let next = core::mem::replace(&mut self.heads[value], self.links.len() as u32);
        self.links.push((node, next));
    }
}

struct Layout<'a> {
    cfg: &'a Cfg,
    ssa: &'a Ssa,
    out: Liveness,
    readers: Readers,
    column_count: usize,
    /// The columns in use in the node at hand.
    taken: Vec<u64>,
    /// For each bank, the first plane that may have a column which is not.
    first_open: Vec<Plane>,
    /// The one that `wave` is in.
    plane: Plane,
    wave: Wave,
}

/// Columns on their way up.
struct Wave {
    /// For each node, those that are live into it and that its predecessors have not been told of.
    fresh: Vec<u64>,
    pending: Vec<Node>,
}

impl Wave {
    #[inline]
    fn reach(&mut self, live_in: &mut [u64], node: Node, bits: u64) {
        let new = bits & !live_in[node];
        if new != 0 {
            live_in[node] |= new;
            if self.fresh[node] == 0 {
                self.pending.push(node);
            }
            self.fresh[node] |= new;
        }
    }
}

impl Layout<'_> {
    fn node(&mut self, node: Node, defined: impl Iterator<Item = Value>) -> Result<(), Error> {
        for (plane, taken) in self.taken.iter_mut().enumerate() {
            *taken = self.out.live_in[(node.index(), plane)];
        }
        if self.taken.len() > 1 {
            self.first_open.fill(0);
        }
        for value in defined {
            let info = &self.ssa.values[value];
            let is_phi = matches!(info.def, Def::Phi(_));
            if self.readers.heads[value] != 0 || is_phi && info.width > 0 {
                let column = self.take_column(info.bank, info.masked)?;
                self.out.column[value] = column;
                self.seed(value, column, node);
                if is_phi {
                    self.out.live_in[(node.index(), column.plane())] |= column.bit();
                    self.out.phis[(node.index(), column.plane())] |= column.bit();
                } else {
                    self.out.exports.push(value);
                }
            }
        }
        self.follow(node);
        self.out.exports.close();
        self.list_entries(node);
        Limit::Crossings.admit(self.out.entries.items.len())
    }

    #[inline]
    fn take_column(&mut self, bank: BankId, is_masked: bool) -> Result<Column, Error> {
        for plane in self.first_open[bank]..self.taken.len() {
            let free = self.out.of_bank(bank, plane) & !self.taken[plane];
            self.first_open[bank] = plane;
            if let Some(column) = columns_in(plane, free).next() {
                self.taken[plane] |= column.bit();
                return Ok(column);
            }
        }
        self.add_column(bank, is_masked)
    }

    fn add_column(&mut self, bank: BankId, is_masked: bool) -> Result<Column, Error> {
        let (out, column) = (&mut self.out, Column::new(self.column_count));
        self.column_count += 1;
        if column.plane() == self.taken.len() {
            Limit::Area.admit(
                self.column_count.saturating_mul(self.cfg.nodes.len() + self.cfg.edges.len()),
            )?;
            self.taken.push(0);
            out.live_in.add_plane(0);
            out.phis.add_plane(0);
            out.masked.push(0);
            out.of_bank.resize(out.of_bank.len() + out.bank_count, 0);
        }
        self.taken[column.plane()] |= column.bit();
        out.of_bank[column.plane() * out.bank_count + bank.index()] |= column.bit();
        out.masked[column.plane()] |= if is_masked { column.bit() } else { 0 };
        Ok(column)
    }

    /// Marks the nodes that read a value. What is newly live there has yet to be passed upwards.
    #[inline]
    fn seed(&mut self, value: Value, column: Column, def: Node) {
        if column.plane() != self.plane {
            self.follow(def);
            self.plane = column.plane();
        }
        let live_in = self.out.live_in.plane_mut(self.plane);
        let mut link = self.readers.heads[value];
        while link != 0 {
            let (node, next) = self.readers.links[link as usize];
            self.wave.reach(live_in, node, if node == def { 0 } else { column.bit() });
            link = next;
        }
    }

    /// Takes the values of `def` that have been seeded up to there, all at once.
    #[inline]
    fn follow(&mut self, def: Node) {
        if self.wave.pending.is_empty() {
            return;
        }
        let carried = [Banks::None, Banks::Plain, Banks::Masked, Banks::All];
        let carried = carried.map(|banks| self.out.of_banks(banks, self.plane));
        let (cfg, live_in) = (self.cfg, self.out.live_in.plane_mut(self.plane));
        while let Some(node) = self.wave.pending.pop() {
            let bits = core::mem::take(&mut self.wave.fresh[node]);
            for edge in cfg.preds(node).iter().map(|&edge| &cfg.edges[edge]) {
                if edge.from != def {
                    self.wave.reach(live_in, edge.from, bits & carried[edge.carries as usize]);
                }
            }
        }
    }

    /// What is live into a node is live out of its dominator, whose row is copied and put right.
    fn list_entries(&mut self, node: Node) {
        let out = &mut self.out;
        let last = self.taken.iter().rposition(|&word| word != 0);
        let width = last.map_or(0, |plane| 64 * plane + self.taken[plane].ilog2() as usize + 1);
        let (start, width) = (out.entries.items.len(), width.next_multiple_of(CHUNK));
        let above = self.cfg.nodes[node].idom;
        let inherited = if node == Cfg::ROOT { 0..0 } else { out.entry_row(above) };
        let copied = inherited.len().min(width);
        out.entries.items.extend_from_within(inherited.start..inherited.start + copied);
        out.entries.items.resize(start + width, Value::UNDEFINED);
        out.entries.close();
        let row = &mut out.entries.items[start..];
        for plane in 0..copied.div_ceil(64) {
            let dead = out.live_in[(above.index(), plane)] & !out.live_in[(node.index(), plane)];
            for column in columns_in(plane, dead).take_while(|column| column.index() < copied) {
                row[column] = Value::UNDEFINED;
            }
        }
        for &value in out.exports.of(above.index()).iter().chain(self.ssa.phis.of(node.index())) {
            let column = out.column[value];
            if out.live_in[(node.index(), column.plane())] & column.bit() != 0 {
                row[column] = value;
            }
        }
    }
}
