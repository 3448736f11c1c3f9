//! Carries facts from value to value until nothing changes.

use super::{Ssa, Value};
use crate::engine::cfg::Cfg;
use crate::engine::lists::Lists;
use crate::prelude::*;

/// What is known of one value bears on another.
#[derive(Clone, Copy, Default)]
pub(super) struct Flow<T = ()> {
    pub from: Value,
    pub to: Value,
    pub detail: T,
}

impl Ssa {
    /// The flows into `phi` from its inputs.
    #[inline]
    pub(super) fn inflows<T: Default>(
        &self,
        cfg: &Cfg,
        phi: Value,
    ) -> impl Iterator<Item = Flow<T>> {
        self.inputs(cfg, phi).iter().map(move |&from| Flow { from, to: phi, detail: T::default() })
    }
}

/// `carry` returns whether it changed the fact at the end of a flow. If each fact can only change a
/// few times, this takes linear time. The first sweep is usually enough if `flows` are in order.
#[inline]
pub(super) fn settle<T: Copy + Default>(
    value_count: usize,
    flows: &[Flow<T>],
    mut carry: impl FnMut(&Flow<T>) -> bool,
) {
    flows.iter().for_each(|flow| _ = carry(flow));
    let mut changed: Vec<Value> = flows.iter().filter(|it| carry(it)).map(|it| it.to).collect();
    if changed.is_empty() {
        return;
    }
    let outflows =
        Lists::grouped(value_count, flows.iter().map(|&it| (it.from.index() as u32, it)));
    while let Some(value) = changed.pop() {
        changed.extend(outflows.of(value.index()).iter().filter(|it| carry(it)).map(|it| it.to));
    }
}
