//! Passes the state at the end of a node on to its edges.

use super::Spiller;
use super::plan::{Residence, Residences};
use crate::engine::cfg::{Banks, EdgeId};
use crate::engine::liveness::columns_in;
use crate::engine::ssa::Value;

impl Spiller<'_> {
    /// The banks of `settled` have been recorded ahead of the terminators, and are left alone.
    #[inline]
    pub(super) fn record_exit(&mut self, id: EdgeId, settled: Banks) {
        let (cx, liveness, edge) = (self.cx, self.cx.liveness, &self.cx.cfg.edges[id]);
        let (to, values) = (edge.to.index(), liveness.entries.of(edge.to.index()));
        self.edge_seen[id] = true;
        for plane in liveness.planes(edge.to) {
            let before = self.plan.exit[(id.index(), plane)];
            let mut now = self.at_end[plane];
            for column in columns_in(plane, liveness.phis[(to, plane)]) {
                now.set(column, self.residence_at_end(cx.ssa.source(values[column], edge)));
            }
            if (settled, edge.carries) != (Banks::None, Banks::All) {
                now = Residences::EVERYWHERE.with(liveness.of_banks(edge.carries, plane), now);
                now = now.with(liveness.of_banks(settled, plane), before);
            }
            let live = liveness.live_in[(to, plane)];
            self.plan.exit[(id.index(), plane)] = Residences::default().with(live, now);
            self.was_surprised |=
                self.visits[to].is_decided && (before.in_register ^ now.in_register) & live != 0;
        }
    }

    #[inline]
    fn residence_at_end(&self, value: Value) -> Residence {
        let column = self.cx.liveness.column[value];
        self.at_end.get(column.plane()).map_or(Residence::EVERYWHERE, |word| word.of(column))
    }
}
