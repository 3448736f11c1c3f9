//! Variables, the lanes of virtual registers, and the nodes where they may need a phi.
//!
//! Most variables are written in one node that dominates their uses, and need none. Only the
//! others are followed through the graph.

use core::ops::Range;

use crate::engine::cfg::{Cfg, Node};
use crate::engine::lists::Lists;
use crate::engine::machine::Shape;
use crate::ir::{Flags, Function, InstId, Operand, RegOperand, Register, VReg};
use crate::prelude::*;
use crate::tables::{Target, Traits};

pub(super) struct Variables<'a> {
    function: &'a Function,
    target: &'a Target,
    /// The first variable of each virtual register, and the end of the last.
    first: Vec<u32>,
    /// The virtual register of each variable.
    pub owner: Vec<VReg>,
    /// For each node, the live variables whose value may depend on the path taken.
    pub merging: Lists<u32>,
}

/// Where each variable is written, and where it is read without having been written in that node.
struct Occurrences {
    defs: Vec<(u32, Node)>,
    exposed: Vec<(u32, Node)>,
    last_def: Vec<Option<Node>>,
    last_exposed: Vec<Option<Node>>,
}

impl<'a> Variables<'a> {
    pub fn new(function: &'a Function, target: &'a Target, cfg: &Cfg) -> Self {
        let mut first = Vec::with_capacity(function.vregs.len() + 1);
        first.push(0);
        let mut owner = Vec::with_capacity(function.vregs.len());
        for (id, vreg) in function.vregs.iter().enumerate() {
            let lanes = Shape::of_operand(target, vreg.class, None).lanes;
            owner.extend((0..lanes).map(|_| VReg::new(id)));
            first.push(owner.len() as u32);
        }
        let mut variables = Self { function, target, first, owner, merging: Lists::default() };
        variables.merging = variables.occurrences(cfg).merging(cfg);
        variables
    }

    #[inline]
    pub fn all_of(&self, vreg: VReg) -> Range<usize> {
        self.first[vreg.index()] as usize..self.first[vreg.index() + 1] as usize
    }

    /// The variables that an operand names.
    #[inline]
    pub fn named(&self, vreg: VReg, operand: &RegOperand) -> Range<usize> {
        let all = self.all_of(vreg);
        operand.sub.map(|sub| &self.target.sub_regs[sub]).map_or(all.clone(), |sub| {
            let start = all.start + usize::from(sub.lane);
            start..start + usize::from(sub.lanes)
        })
    }

    /// Whether a def writes part of a lane and keeps the rest.
    #[inline]
    pub fn updates(&self, vreg: VReg, def: &RegOperand) -> bool {
        let class = self.function.vregs[vreg].class;
        !def.flags.contains(Flags::UNDEF)
            && def.sub.is_some_and(|sub| {
                self.target.sub_regs[sub].bytes < Shape::of_operand(self.target, class, None).bytes
            })
    }

    fn occurrences(&self, cfg: &Cfg) -> Occurrences {
        let mut found = Occurrences {
            defs: Vec::with_capacity(self.function.insts.len()),
            exposed: Vec::with_capacity(self.function.insts.len()),
            last_def: vec![None; self.owner.len()],
            last_exposed: vec![None; self.owner.len()],
        };
        for node in cfg.node_ids() {
            let insts = cfg.nodes[node].block.map(|block| self.function.insts_of(block));
            insts.into_iter().flatten().for_each(|inst| self.note(&mut found, node, inst));
        }
        found
    }

    fn note(&self, found: &mut Occurrences, node: Node, inst: InstId) {
        if self.function.insts[inst].traits.contains(Traits::DEBUG) {
            return;
        }
        let operands = || virtual_operands(self.function.operands_of(inst));
        for (_, vreg, operand) in operands().filter(|(.., op)| !op.flags.contains(Flags::UNDEF)) {
            if !operand.is_def() || self.updates(vreg, operand) {
                self.named(vreg, operand).for_each(|variable| found.read(variable, node));
            }
        }
        for (_, vreg, def) in operands().filter(|(.., operand)| operand.is_def()) {
            let ends_the_rest = def.flags.contains(Flags::UNDEF);
            let written = if ends_the_rest { self.all_of(vreg) } else { self.named(vreg, def) };
            written.for_each(|variable| found.write(variable, node));
        }
    }
}

/// The virtual register operands, each with its position.
#[inline]
pub(crate) fn virtual_operands(
    operands: &[Operand],
) -> impl Iterator<Item = (usize, VReg, &RegOperand)> {
    operands.iter().enumerate().filter_map(|(position, operand)| match operand {
        Operand::Reg(operand @ RegOperand { reg: Register::Virtual(vreg), .. }) => {
            Some((position, *vreg, operand))
        }
        _ => None,
    })
}

impl Occurrences {
    fn read(&mut self, variable: usize, node: Node) {
        if self.last_def[variable] != Some(node)
            && self.last_exposed[variable].replace(node) != Some(node)
        {
            self.exposed.push((variable as u32, node));
        }
    }

    fn write(&mut self, variable: usize, node: Node) {
        if self.last_def[variable].replace(node) != Some(node) {
            self.defs.push((variable as u32, node));
        }
    }

    fn merging(self, cfg: &Cfg) -> Lists<u32> {
        let count = self.last_def.len();
        let (defs, exposed) = (Lists::group(count, &self.defs), Lists::group(count, &self.exposed));
        let mut live = Vec::new();
        let mut written_by = vec![usize::MAX; cfg.nodes.len()];
        let mut reached_by = vec![usize::MAX; cfg.nodes.len()];
        let mut pending = Vec::new();
        for variable in 0..count {
            let (defs, uses) = (defs.of(variable), exposed.of(variable));
            match *defs {
                [] => continue,
                [def] if uses.iter().all(|&node| node != def && cfg.dominates(def, node)) => {
                    continue;
                }
                _ => defs.iter().for_each(|&node| written_by[node] = variable),
            }
            pending.extend_from_slice(uses);
            while let Some(node) = pending.pop() {
                if core::mem::replace(&mut reached_by[node], variable) != variable {
                    live.push((node.index() as u32, variable as u32));
                    let preds = cfg.preds(node).iter().map(|&edge| cfg.edges[edge].from);
                    pending.extend(preds.filter(|&from| written_by[from] != variable));
                }
            }
        }
        Lists::group(cfg.nodes.len(), &live)
    }
}

/// Whether an instruction says that it defines all of `vreg`, whichever part it writes.
pub(super) fn defines_whole(operands: &[Operand], vreg: VReg) -> bool {
    virtual_operands(operands)
        .any(|(_, v, it)| v == vreg && it.is_def() && it.is_implicit() && it.sub.is_none())
}
