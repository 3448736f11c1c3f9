//! The lanes that are evicted together, because they are read or written together.
//!
//! Part of a tuple leaves a gap that no other tuple fits, and takes an access for each lane.

use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::Value;
use crate::engine::collections::Refill;
use crate::prelude::*;

/// Worked out on first use, since most functions never run short of registers.
#[derive(Debug, Default)]
pub(super) struct Bundles {
    /// For each value, a lane that stands for the widest tuple that it is in, and that one's width.
    widest: Vec<(Value, u8)>,
}

impl Bundles {
    pub fn reset(&mut self) {
        self.widest.clear();
    }

    /// The same for all values of a bundle, and `None` for one that is in none.
    #[inline]
    pub fn of(&self, value: Value) -> Option<(Value, u8)> {
        self.widest.get(value.index()).copied().filter(|&(_, lanes)| lanes > 1)
    }

    pub fn prepare(&mut self, cx: &Context) {
        if !self.widest.is_empty() {
            return;
        }
        self.widest.refill(cx.ssa.values.len(), (Value::UNDEFINED, 1));
        for port in
            cx.ssa.ports.iter().filter(|it| it.lane_count() > 1 && cx.spills_tuples_whole(it.bank))
        {
            for lanes in [port.reads(), port.writes()] {
                let stored = cx.ssa.values_in(lanes).filter(|it| it.is_defined());
                let stored = stored.filter(|&it| !cx.ssa.values[it].has_recipe());
                let Some(first) = stored.clone().next() else { continue };
                stored.for_each(|value| self.offer(value, (first, port.lane_count() as u8)));
            }
        }
        // Lanes that are made one by one for the next turn of a loop go with the tuple that they become.
        for &phi in &cx.ssa.phis.items {
            for &input in cx.ssa.inputs(&cx.cfg, phi).iter().filter(|it| it.is_defined()) {
                self.offer(input, self.widest[phi]);
            }
        }
    }

    fn offer(&mut self, value: Value, bundle: (Value, u8)) {
        if bundle.1 > self.widest[value].1 {
            self.widest[value] = bundle;
        }
    }
}
