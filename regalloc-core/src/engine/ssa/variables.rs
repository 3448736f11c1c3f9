//! Variables, the lanes of virtual registers, and the nodes where they may need a phi.
//!
//! Most variables are written in one node that dominates their uses, and need none. Only the
//! others are followed through the graph, sixty-four at a time as the bits of a word.

use core::hint::select_unpredictable;
use core::ops::{Range, RangeInclusive};

use crate::engine::cfg::{Cfg, Node};
use crate::engine::lists::Lists;
use crate::engine::machine::Machine;
use crate::engine::patterns::{Access, Code};
use crate::ir::{Function, Span, VReg};
use crate::prelude::*;
use crate::{Error, Limit};

const GROUP: usize = u64::BITS as usize;

pub(super) struct Variables {
    /// The first variable of each virtual register, and the end of the last.
    first: Vec<u32>,
    /// For each node, the live variables whose value may depend on the path taken.
    pub merging: Lists<u32>,
    /// The variables that merge anywhere.
    followed: Vec<Followed>,
    /// The position of each variable among those.
    numbers: Vec<u32>,
    /// The code is strict, and on some path a variable is read before it has been written.
    pub reads_unwritten: bool,
}

struct Followed {
    variable: u32,
    owner: VReg,
    /// The last two nodes that write it.
    last_defs: [Node; 2],
}

/// What the walk has seen of a variable so far. The root holds no code, so it stands for no node.
#[derive(Clone, Copy, Default)]
struct Seen {
    mentioned_in: Node,
    /// The last node but one that has written it, and the last.
    written_before: Node,
    written_in: Node,
    /// What the last dominates.
    dominated: Span,
    /// Some node reads what it has not written itself.
    is_exposed: bool,
    /// Several nodes write it, or a read is not dominated by a write.
    is_tangled: bool,
}

#[derive(Clone, Copy, Default)]
struct Mention {
    variable: u32,
    node: Node,
    is_exposed: bool,
    is_def: bool,
}

impl Variables {
    pub fn new(
        function: &Function,
        code: &Code,
        machine: &Machine,
        cfg: &Cfg,
    ) -> Result<Self, Error> {
        let (mut first, mut count) = (vec![0; function.vregs.len() + 1], 0);
        for (end, vreg) in first[1..].iter_mut().zip(&function.vregs) {
            count += usize::from(machine.shapes[vreg.class].lanes);
            *end = count as u32;
        }
        Limit::Lanes.admit(count)?;
        let (seen, mut mentions) = mentions(function, code, cfg, &first);
        let (followed, numbers) = followed(&seen, &first);
        // As `retain`, but without its branch.
        let mut kept = 0;
        for position in 0..mentions.len() {
            let variable = numbers[mentions[position].variable as usize];
            mentions[kept] = Mention { variable, ..mentions[position] };
            kept += usize::from(variable != u32::MAX);
        }
        let merging = follow(cfg, &followed, &mentions[..kept])?;
        let never_written = |any, it: &Seen| any | it.is_exposed & (it.written_in == Cfg::ROOT);
        let reads_unwritten = code.is_strict
            && (!merging.of(Cfg::ROOT.index()).is_empty()
                || seen.iter().fold(false, never_written));
        Ok(Self { first, merging, followed, numbers, reads_unwritten })
    }

    pub fn count(&self) -> usize {
        self.first[self.first.len() - 1] as usize
    }

    #[inline]
    pub fn first_of(&self, vreg: VReg) -> usize {
        self.first[vreg] as usize
    }

    #[inline]
    pub fn all_of(&self, vreg: VReg) -> Range<usize> {
        self.first_of(vreg)..self.first[vreg.index() + 1] as usize
    }

    /// The virtual register of a merging variable.
    #[inline]
    pub fn owner(&self, variable: u32) -> VReg {
        self.followed(variable).owner
    }

    /// Errs towards yes. For a merging variable.
    #[inline]
    pub fn may_be_written_in(&self, variable: u32, nodes: RangeInclusive<Node>) -> bool {
        let [earlier, last] = self.followed(variable).last_defs;
        earlier >= *nodes.start() || nodes.contains(&last)
    }

    #[inline]
    fn followed(&self, variable: u32) -> &Followed {
        &self.followed[self.numbers[variable as usize] as usize]
    }
}

/// Where a node first reads what came into it, and where it first writes a variable.
#[inline(never)]
fn mentions(
    function: &Function,
    code: &Code,
    cfg: &Cfg,
    first: &[u32],
) -> (Vec<Seen>, Vec<Mention>) {
    let mut seen = vec![Seen::default(); first[first.len() - 1] as usize];
    let mut mentions = Vec::with_capacity(function.operands.len());
    for (node, info) in cfg.node_ids().zip(&cfg.nodes) {
        for ((_, pattern), inst) in code.of(info.insts).zip(&function.insts[info.insts.range()]) {
            let operands = &function.operands[inst.operands.range()];
            for access in &pattern.accesses {
                for variable in access.touched(first[access.vreg(operands)] as usize) {
                    let (is_exposed, is_def) = seen[variable].note(node, info.dominated, access);
                    let kept = mentions.len() + usize::from(is_exposed | is_def);
                    mentions.push(Mention { variable: variable as u32, node, is_exposed, is_def });
                    mentions.truncate(kept);
                }
            }
        }
    }
    (seen, mentions)
}

/// The variables that have to be followed, and the position of each variable among them.
fn followed(seen: &[Seen], first: &[u32]) -> (Vec<Followed>, Vec<u32>) {
    let (mut followed, mut numbers) = (Vec::with_capacity(seen.len()), vec![u32::MAX; seen.len()]);
    let mut owner = 0;
    for (variable, seen) in (0..).zip(seen) {
        if seen.is_tangled & seen.is_exposed & (seen.written_in != Cfg::ROOT) {
            while first[owner + 1] <= variable {
                owner += 1;
            }
            numbers[variable as usize] = followed.len() as u32;
            let last_defs = [seen.written_before, seen.written_in];
            followed.push(Followed { variable, owner: VReg::new(owner), last_defs });
        }
    }
    (followed, numbers)
}

impl Seen {
    /// Returns whether this reads what came into the node, and whether it is the node's first def.
    /// No branch here could be predicted, so there is none.
    #[inline]
    fn note(&mut self, node: Node, dominated: Span, access: &Access) -> (bool, bool) {
        let is_exposed = access.reads & (core::mem::replace(&mut self.mentioned_in, node) != node);
        let is_def = access.is_def & (self.written_in != node);
        let (above, place) = (self.dominated.range(), dominated.range().start);
        let is_dominated = (above.start <= place) & (place < above.end);
        self.is_exposed |= is_exposed;
        self.is_tangled |= is_exposed & !is_dominated | is_def & (self.written_in != Cfg::ROOT);
        self.written_before = select_unpredictable(is_def, self.written_in, self.written_before);
        self.written_in = select_unpredictable(is_def, node, self.written_in);
        self.dominated = select_unpredictable(is_def, dominated, self.dominated);
        (is_exposed, is_def)
    }
}

/// Lists the `followed` variables that are live into each node. Mentions refer to them by position.
fn follow(cfg: &Cfg, followed: &[Followed], mentions: &[Mention]) -> Result<Lists<u32>, Error> {
    if followed.is_empty() {
        return Ok(Lists::empty(cfg.nodes.len()));
    }
    let groups = followed.len().div_ceil(GROUP);
    let by_group = mentions.iter().map(|&it| (it.variable / GROUP as u32, it));
    let by_group = Lists::grouped(groups, by_group);
    let mut search = Search::new(cfg);
    let (mut found, mut total) = (Vec::with_capacity(cfg.nodes.len()), 0);
    for group in 0..groups {
        search.run(by_group.of(group));
        total += search
            .reached
            .iter()
            .map(|&node| search.live[node].count_ones() as usize)
            .sum::<usize>();
        Limit::Crossings.admit(total)?;
        let reached = search.reached.drain(..).map(|node| {
            (node.index() as u32, (group * GROUP, core::mem::take(&mut search.live[node])))
        });
        found.extend(reached);
    }
    let (found, mut merging) =
        (Lists::group(cfg.nodes.len(), &found), Lists::with_capacity(cfg.nodes.len(), total));
    for node in 0..cfg.nodes.len() {
        for &(first, mut live) in found.of(node) {
            while live != 0 {
                merging.push(followed[first + live.trailing_zeros() as usize].variable);
                live &= live - 1;
            }
        }
        merging.close();
    }
    let carried = cfg.edges.iter().map(|edge| merging.range(edge.to.index()).len());
    Limit::Crossings.admit(total + carried.sum::<usize>())?;
    Ok(merging)
}

/// Walks back from the reads of one group of variables to their defs.
struct Search<'a> {
    cfg: &'a Cfg,
    written: Vec<u64>,
    live: Vec<u64>,
    /// The nodes that any is live into.
    reached: Vec<Node>,
    pending: Vec<Node>,
    is_pending: Vec<bool>,
}

impl<'a> Search<'a> {
    fn new(cfg: &'a Cfg) -> Self {
        let count = cfg.nodes.len();
        Self {
            cfg,
            written: vec![0; count],
            live: vec![0; count],
            reached: Vec::with_capacity(count),
            pending: Vec::with_capacity(count),
            is_pending: vec![false; count],
        }
    }

    fn run(&mut self, mentions: &[Mention]) {
        for mentions in mentions.chunk_by(|a, b| a.node == b.node) {
            let (mut exposed, mut written) = (0, 0);
            for mention in mentions {
                let bit = mention.variable % u64::BITS;
                exposed |= u64::from(mention.is_exposed) << bit;
                written |= u64::from(mention.is_def) << bit;
            }
            self.written[mentions[0].node] = written;
            self.make_live(mentions[0].node, exposed);
        }
        while let Some(node) = self.pending.pop() {
            self.is_pending[node] = false;
            for from in self.cfg.preds(node).iter().map(|&edge| self.cfg.edges[edge].from) {
                self.make_live(from, self.live[node] & !self.written[from]);
            }
        }
        mentions.iter().for_each(|mention| self.written[mention.node] = 0);
    }

    #[inline]
    fn make_live(&mut self, node: Node, variables: u64) {
        let old = self.live[node];
        if variables & !old != 0 {
            self.live[node] |= variables;
            if old == 0 {
                self.reached.push(node);
            }
            if !core::mem::replace(&mut self.is_pending[node], true) {
                self.pending.push(node);
            }
        }
    }
}
