//! Our allocator behind regalloc2's interface.
//!
//! The two speak of nearly the same things. What differs:
//!
//! - An operand in a register that is never allocated is no business of ours, and is left out.
//! - regalloc2 wants every critical edge split beforehand, but such a block costs a jump as soon as
//!   it has a move. So these blocks are hidden, and get only the edits that we put on their edges.

use anyhow::{Result, bail, ensure};
use regalloc_core::bare::{self, BlockId, Constraint, InstId, Location, Point, VReg};
use regalloc2::{
    Allocation, Block, Edit, Function, Inst, MachineEnv, Operand, OperandConstraint, OperandKind,
    OperandPos, Output, PReg, PRegSet, ProgPoint, SpillSlot,
};

use crate::machine::{Machine, WORD_BYTES, reg};

/// Allocates one function after another, reusing its memory.
#[derive(Default)]
pub struct Adapter {
    machines: Vec<Machine>,
    is_checked: bool,
    translation: Translation,
}

#[derive(Default)]
struct Translation {
    function: bare::Function,
    /// Our name for each of their blocks, unless it is hidden.
    block_ids: Vec<Option<BlockId>>,
    /// Their name for each of our blocks and instructions.
    blocks: Vec<Block>,
    insts: Vec<Inst>,
    /// Our name for each of their virtual registers that has been met. Most never are.
    vregs: Vec<Option<VReg>>,
    vreg_list: Vec<VReg>,
    operands: Vec<bare::Operand>,
    /// The last clobbers that were met, in both forms.
    clobbers: (PRegSet, bare::RegSet),
}

impl Adapter {
    /// One that has our own checker prove each allocation.
    pub fn checked() -> Self {
        Self { is_checked: true, ..Self::default() }
    }

    /// Does what `regalloc2::run` does, but reports no locations for debug information.
    pub fn run(&mut self, input: &impl Function, env: &MachineEnv, out: &mut Output) -> Result<()> {
        let known = self.machines.iter().position(|machine| machine.suits(input, env));
        if known.is_none() {
            self.machines.push(Machine::new(input, env, self.is_checked)?);
        }
        let position = known.unwrap_or(self.machines.len() - 1);
        let machine = &mut self.machines[position];
        self.translation.read(input, machine, out)?;
        let allocation = machine.allocator.allocate(&self.translation.function)?;
        self.translation.write(input, allocation, out)
    }
}

impl Translation {
    /// Also lays out `out.allocs`, with a gap for each operand that is to be allocated.
    fn read(&mut self, input: &impl Function, machine: &Machine, out: &mut Output) -> Result<()> {
        ensure!(input.entry_block().index() == 0, "the entry block must come first");
        ensure!(!input.multi_spillslot_named_by_last_slot(), "slots must be named by their start");
        self.function.clear();
        self.insts.clear();
        self.vregs.clear();
        self.vregs.resize(input.num_vregs(), None);
        self.number_blocks(input);
        out.allocs.clear();
        out.inst_alloc_offsets.clear();
        out.inst_alloc_offsets.resize(input.num_insts(), 0);
        for position in 0..self.blocks.len() {
            let block = self.blocks[position];
            self.list(input.block_params(block), machine);
            self.function.add_block(self.vreg_list.drain(..));
            if input.is_block_cold(block) {
                self.function.mark_cold();
            }
            for inst in input.block_insns(block).iter() {
                out.inst_alloc_offsets[inst.index()] = out.allocs.len() as u32;
                self.inst(input, inst, machine, &mut out.allocs)?;
            }
            (0..input.block_succs(block).len()).for_each(|it| self.edge(input, block, it, machine));
        }
        // A hidden jump has no operands, so they start where the next instruction's do.
        let mut next = out.allocs.len() as u32;
        for block in (0..input.num_blocks()).rev().map(Block::new) {
            let first = &mut out.inst_alloc_offsets[input.block_insns(block).first().index()];
            if self.block_ids[block.index()].is_none() {
                *first = next;
            }
            next = *first;
        }
        Ok(())
    }

    fn number_blocks(&mut self, input: &impl Function) {
        self.blocks.clear();
        self.block_ids.clear();
        for block in (0..input.num_blocks()).map(Block::new) {
            let is_shown = !only_splits_an_edge(input, block);
            self.block_ids.push(is_shown.then(|| BlockId::new(self.blocks.len())));
            self.blocks.extend(is_shown.then_some(block));
        }
    }

    fn inst(
        &mut self,
        input: &impl Function,
        inst: Inst,
        machine: &Machine,
        allocs: &mut Vec<Allocation>,
    ) -> Result<()> {
        let operands = input.inst_operands(inst);
        for &operand in operands {
            let reserved = operand.as_fixed_nonallocatable();
            allocs.push(reserved.map_or(Allocation::none(), Allocation::reg));
            if reserved.is_none() {
                let operand = self.operand(operand, operands, machine)?;
                self.operands.push(operand);
            }
        }
        let clobbers = input.inst_clobbers(inst);
        if clobbers == PRegSet::empty() {
            self.function.add_inst(self.operands.drain(..));
        } else {
            if clobbers != self.clobbers.0 {
                self.clobbers = (clobbers, clobbers.into_iter().map(reg).collect());
            }
            self.function.add_clobbering_inst(self.operands.drain(..), self.clobbers.1);
        }
        self.insts.push(inst);
        Ok(())
    }

    #[inline]
    fn operand(&mut self, own: Operand, all: &[Operand], on: &Machine) -> Result<bare::Operand> {
        let constraint = match own.constraint() {
            OperandConstraint::Reg => Constraint::Register,
            OperandConstraint::FixedReg(preg) => Constraint::Fixed(reg(preg)),
            OperandConstraint::Reuse(position) => {
                let shown =
                    all[..position].iter().filter(|it| it.as_fixed_nonallocatable().is_none());
                Constraint::Reuse(shown.count() as u16)
            }
            OperandConstraint::Any => Constraint::Anywhere,
            OperandConstraint::Stack => Constraint::Stack,
            OperandConstraint::Limit(limit) => Constraint::Within(on.below(own.class(), limit)?),
        };
        let vreg = self.vreg(own.vreg(), on);
        Ok(match (own.kind(), own.pos()) {
            (OperandKind::Use, OperandPos::Early) => bare::Operand::read(vreg, constraint),
            (OperandKind::Use, _) => bare::Operand::read(vreg, constraint).exclusive(),
            (OperandKind::Def, OperandPos::Late) => bare::Operand::write(vreg, constraint),
            (OperandKind::Def, _) => bare::Operand::write(vreg, constraint).exclusive(),
        })
    }

    fn edge(&mut self, input: &impl Function, from: Block, position: usize, machine: &Machine) {
        let to = input.block_succs(from)[position];
        let Some(id) = self.block_ids[to.index()] else { return self.edge(input, to, 0, machine) };
        self.list(
            input.branch_blockparams(from, input.block_insns(from).last(), position),
            machine,
        );
        self.function.add_edge(id, self.vreg_list.drain(..), None);
    }

    fn list(&mut self, vregs: &[regalloc2::VReg], machine: &Machine) {
        for &vreg in vregs {
            let vreg = self.vreg(vreg, machine);
            self.vreg_list.push(vreg);
        }
    }

    #[inline]
    fn vreg(&mut self, vreg: regalloc2::VReg, machine: &Machine) -> VReg {
        *self.vregs[vreg.vreg()]
            .get_or_insert_with(|| self.function.add_vreg(machine.bank(vreg.class())))
    }

    fn write(
        &self,
        input: &impl Function,
        ours: &bare::Allocation,
        out: &mut Output,
    ) -> Result<()> {
        let mut gaps = out.allocs.iter_mut().filter(|alloc| alloc.is_none());
        for inst in (0..self.insts.len()).map(InstId::new) {
            let Some(locations) = ours.locations(inst) else {
                bail!("{:?} cannot be reached", self.insts[inst]);
            };
            locations.iter().zip(&mut gaps).for_each(|(&location, gap)| *gap = alloc(location));
        }
        out.edits.clear();
        for &(point, edit) in ours.edits() {
            let bare::Edit::Move { from, to, .. } = edit else {
                unreachable!("no instruction was declared a constant")
            };
            let edit = Edit::Move { from: alloc(from), to: alloc(to) };
            out.edits.push((ProgPoint::before(self.inst_after(input, point)?), edit));
        }
        out.edits.sort_by_key(|&(point, _)| point);
        out.num_spillslots = (ours.frame_bytes() as usize).div_ceil(WORD_BYTES);
        out.debug_locations.clear();
        Ok(())
    }

    fn inst_after(&self, input: &impl Function, point: Point) -> Result<Inst> {
        match point {
            Point::Before(inst) => Ok(self.insts[inst]),
            Point::Edge(from, position) => {
                let (from, to) =
                    (self.blocks[from], input.block_succs(self.blocks[from])[position]);
                let is_hidden = self.block_ids[to.index()].is_none();
                ensure!(is_hidden, "the edge from {from:?} to {to:?} has not been split");
                Ok(input.block_insns(to).first())
            }
        }
    }
}

fn only_splits_an_edge(input: &impl Function, block: Block) -> bool {
    let insts = input.block_insns(block);
    insts.len() == 1
        && block != input.entry_block()
        && matches!(*input.block_preds(block), [from] if input.block_succs(from).len() > 1)
        && input.block_succs(block).len() == 1
        && input.block_params(block).is_empty()
        && input.inst_operands(insts.first()).is_empty()
        && input.inst_clobbers(insts.first()) == PRegSet::empty()
        && !input.is_block_cold(block)
}

fn alloc(location: Location) -> Allocation {
    match location {
        Location::Reg(reg) => Allocation::reg(PReg::from_index(reg.0.into())),
        Location::Stack(offset) => Allocation::stack(SpillSlot::new(offset as usize / WORD_BYTES)),
    }
}
