//! Finds the nodes where a variable may need a phi.
//!
//! Most variables are written in one node that dominates their uses, and need none. Only the others
//! are followed through the graph, sixty-four at a time as the bits of a word.

use core::ops::RangeInclusive;

use crate::engine::analyse::cfg::{Cfg, Node};
use crate::engine::analyse::scan::{Mention, Mentions};
use crate::engine::collections::{Lists, Refill, ones_in};
use crate::prelude::*;
use crate::{Error, Limit};

const GROUP: usize = u64::BITS as usize;
/// In place of a number, for a variable that is not followed, and for one that may have to be.
const UNFOLLOWED: u32 = u32::MAX;
const REWRITTEN: u32 = u32::MAX - 1;

#[derive(Debug, Default)]
pub(super) struct Variables {
    /// For each node, the live variables whose value may depend on the path taken.
    pub merging: Lists<u32>,
    /// On some path a variable may be read before it has been written.
    pub reads_unwritten: bool,
    followed: Vec<Followed>,
    /// The position of each variable among those.
    numbers: Vec<u32>,
    events: Vec<Event>,
    by_group: Lists<Event>,
    /// For the group at hand, what each node writes, and what is live into it.
    written: Vec<u64>,
    live: Vec<u64>,
    /// The nodes whose predecessors have not been told of all that, and what they have been told
    /// of.
    pending: Vec<Node>,
    told: Vec<u64>,
    /// The nodes that any of the group is live into.
    reached: Vec<Node>,
    /// For all groups so far, each such node with the group's first number and its live variables.
    found: Vec<(Node, (usize, u64))>,
    by_node: Lists<(usize, u64)>,
    count: usize,
}

#[derive(Clone, Copy, Debug)]
struct Followed {
    variable: u32,
    /// The last two nodes that write it. The root holds no code, so it stands for no node.
    last_defs: [Node; 2],
}

/// A node reads a followed variable that has come into it, or writes one.
#[derive(Clone, Copy, Debug)]
struct Event {
    number: u32,
    node: Node,
    is_def: bool,
}

impl Variables {
    pub fn analyse(&mut self, cfg: &Cfg, mentions: &Mentions) -> Result<(), Error> {
        self.select(cfg, mentions);
        self.found.clear();
        self.count = 0;
        if !self.followed.is_empty() {
            self.add_defs(cfg, mentions);
            let groups = self.followed.len().div_ceil(GROUP);
            self.by_group
                .group(groups, self.events.iter().map(|&it| (it.number as usize / GROUP, it)));
            self.written.refill(cfg.nodes.len(), 0);
            self.live.refill(cfg.nodes.len(), 0);
            self.told.refill(cfg.nodes.len(), 0);
            (0..groups).try_for_each(|group| self.follow(cfg, group))?;
        }
        self.list_merging(cfg.nodes.len());
        self.reads_unwritten |= !self.merging.of(Cfg::ROOT.index()).is_empty();
        let carried = cfg.edges.iter().map(|edge| self.merging.range(edge.to.index()).len());
        Limit::Crossings.admit(self.count + carried.sum::<usize>())
    }

    /// Errs towards yes. For a merging variable.
    #[inline]
    pub fn may_be_written_in(&self, variable: u32, nodes: RangeInclusive<Node>) -> bool {
        let [earlier, last] = self.followed[self.numbers[variable as usize] as usize].last_defs;
        earlier >= *nodes.start() || nodes.contains(&last)
    }

    /// Follows the variables that several blocks write, or that are read where their def may not
    /// have run, and notes their reads.
    fn select(&mut self, cfg: &Cfg, mentions: &Mentions) {
        self.numbers.refill(mentions.variable_count(), UNFOLLOWED);
        mentions
            .earlier_defs
            .iter()
            .for_each(|def| self.numbers[def.variable as usize] = REWRITTEN);
        self.followed.clear();
        self.reads_unwritten = false;
        for &Mention { variable, block } in &mentions.exposed {
            let (number, Some(node)) = (&mut self.numbers[variable as usize], cfg.node_of[block])
            else {
                continue;
            };
            let needs_following = *number == REWRITTEN
                || *number == UNFOLLOWED && {
                    let def = mentions.last_def(variable).and_then(|block| cfg.node_of[block]);
                    self.reads_unwritten |= def.is_none();
                    def.is_some_and(|def| def == node || !cfg.dominates(def, node))
                };
            if needs_following {
                *number = self.followed.len() as u32;
                self.followed.push(Followed { variable, last_defs: [Cfg::ROOT; 2] });
            }
        }
        let reads = mentions.exposed.iter().filter_map(|&it| event(cfg, &self.numbers, it, false));
        self.events.refill_from(reads.take(if self.followed.is_empty() { 0 } else { usize::MAX }));
    }

    fn add_defs(&mut self, cfg: &Cfg, mentions: &Mentions) {
        let last = |it: &Followed| {
            Some(Mention { variable: it.variable, block: mentions.last_def(it.variable)? })
        };
        let (defs, first) = (mentions.earlier_defs.iter().copied(), self.events.len());
        let defs = defs.chain(self.followed.iter().filter_map(last));
        self.events.extend(defs.filter_map(|it| event(cfg, &self.numbers, it, true)));
        for def in &self.events[first..] {
            let [earlier, last] = &mut self.followed[def.number as usize].last_defs;
            (*earlier, *last) = (def.node.min(*last).max(*earlier), def.node.max(*last));
        }
    }

    /// Walks back from the reads of one group of variables to their defs.
    fn follow(&mut self, cfg: &Cfg, group: usize) -> Result<(), Error> {
        let (written, live, told) = (&mut self.written[..], &mut self.live[..], &mut self.told[..]);
        let mut reach =
            |pending: &mut Vec<Node>, (live, told): (&mut u64, u64), node, bits: u64| {
                if bits & !*live != 0 {
                    if *live == 0 {
                        self.reached.push(node);
                    }
                    if *live == told {
                        pending.push(node);
                    }
                    *live |= bits;
                }
            };
        for &Event { number, node, is_def } in self.by_group.of(group) {
            let bit = 1 << (number as usize % GROUP);
            if is_def {
                written[node] |= bit
            } else {
                reach(&mut self.pending, (&mut live[node], told[node]), node, bit)
            }
        }
        while let Some(node) = self.pending.pop() {
            told[node] = live[node];
            for &(from, _) in cfg.sources(node) {
                let bits = told[node] & !written[from];
                reach(&mut self.pending, (&mut live[from], told[from]), from, bits);
            }
        }
        self.by_group.of(group).iter().for_each(|event| written[event.node] = 0);
        for node in self.reached.drain(..) {
            self.count += live[node].count_ones() as usize;
            self.found.push((node, (group * GROUP, live[node])));
            (live[node], told[node]) = (0, 0);
        }
        Limit::Crossings.admit(self.count)
    }

    fn list_merging(&mut self, nodes: usize) {
        self.by_node.group(nodes, self.found.iter().map(|&(node, it)| (node.index(), it)));
        self.merging.reset(0);
        for node in 0..nodes {
            for &(first, live) in self.by_node.of(node) {
                ones_in(live)
                    .for_each(|bit| self.merging.push(self.followed[first + bit].variable));
            }
            self.merging.close();
        }
    }
}

#[inline]
fn event(cfg: &Cfg, numbers: &[u32], mention: Mention, is_def: bool) -> Option<Event> {
    let number = Some(numbers[mention.variable as usize]).filter(|&it| it < REWRITTEN)?;
    Some(Event { number, node: cfg.node_of[mention.block]?, is_def })
}
