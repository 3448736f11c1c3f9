//! Carries facts from value to value until nothing changes.

use super::records::Value;
use crate::engine::collections::{Lists, Refill};
use crate::prelude::*;

/// What is known of one value bears on another, which may be that one plus a number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Flow {
    pub from: Value,
    pub to: Value,
    pub added: i32,
}

#[derive(Debug, Default)]
pub(super) struct Flows {
    pub list: Vec<Flow>,
    changed: Vec<Value>,
    outflows: Lists<Flow>,
}

impl Flows {
    #[inline]
    pub fn add(&mut self, from: Value, to: Value) {
        self.list.push(Flow { from, to, added: 0 });
    }

    /// `carry` returns whether it changed the fact at the end of a flow. If each fact can only
    /// change a few times, this takes linear time. One sweep is usually enough if the flows are in
    /// order. It leaves no flows.
    #[inline]
    pub fn settle(&mut self, value_count: usize, mut carry: impl FnMut(&Flow) -> bool) {
        self.list.iter().for_each(|flow| _ = carry(flow));
        self.changed.refill_from(self.list.iter().filter(|it| carry(it)).map(|it| it.to));
        if !self.changed.is_empty() {
            self.outflows.group(value_count, self.list.iter().map(|&it| (it.from.index(), it)));
        }
        while let Some(value) = self.changed.pop() {
            self.changed.extend(
                self.outflows.of(value.index()).iter().filter(|it| carry(it)).map(|it| it.to),
            );
        }
        self.list.clear();
    }
}
