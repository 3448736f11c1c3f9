//! Our allocator behind regalloc2's interface.
//!
//! The two speak of the same things, but for edges. regalloc2 wants the critical ones split
//! beforehand, and such a block costs a jump as soon as it has a move. So these blocks are hidden
//! from our allocator, and get only the edits that it cannot keep off their edges.

mod debug;
mod machine;

use std::num::NonZeroU32;

use anyhow::{Context, Result, ensure};
use regalloc_core::bare::{self, BlockId, Constraint, InstId, Location, Point, VReg};
use regalloc2::{
    Allocation, Block, Edit, Function, Inst, MachineEnv, Operand, OperandConstraint, OperandKind,
    OperandPos, Output, PReg, PRegSet, ProgPoint, RegClass, SpillSlot,
};

use crate::machine::{Machine, WORD_BYTES, reg};

/// Allocates one function after another, reusing its memory.
#[derive(Default)]
pub struct Adapter {
    /// Whether the next function gets the fast tier.
    pub is_hurried: bool,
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
    vregs: VRegs,
    /// Their instructions that name a register which is never allocated. We are not told of that operand.
    with_reserved: Vec<Inst>,
    /// The last clobbers that were met, in both forms.
    clobbers: (PRegSet, bare::RegSet),
}

/// Numbers the virtual registers anew, since Cranelift uses only one in five of its own.
#[derive(Default)]
struct VRegs {
    /// Our number for each of theirs, counting from one.
    numbers: Vec<Option<NonZeroU32>>,
    /// The class of each of ours.
    classes: Vec<RegClass>,
}

impl Adapter {
    /// One that has our own checker prove each allocation.
    pub fn checked() -> Self {
        Self { is_checked: true, ..Self::default() }
    }

    /// Does what `regalloc2::run` does.
    pub fn run(&mut self, input: &impl Function, env: &MachineEnv, out: &mut Output) -> Result<()> {
        let known = self.machines.iter().position(|machine| machine.suits(input, env));
        if known.is_none() {
            self.machines.push(Machine::new(input, env, self.is_checked)?);
        }
        let position = known.unwrap_or(self.machines.len() - 1);
        let machine = &mut self.machines[position];
        self.translation.read(input, machine)?;
        let Translation { function, vregs, insts, .. } = &mut self.translation;
        if self.is_hurried {
            function.hurry();
        }
        let labels = input.debug_value_labels().iter();
        let labels = labels
            .filter_map(|&(vreg, from, to, label)| Some((vregs.known(vreg)?, from..to, label)));
        labels.clone().for_each(|(vreg, ..)| function.track(vreg));
        let allocation = machine.allocator.allocate(function)?;
        let found = debug::locations(labels, allocation.whereabouts(), insts);
        out.debug_locations = Vec::from_iter(found.into_iter().map(|(label, insts, location)| {
            (label, ProgPoint::before(insts.start), ProgPoint::before(insts.end), alloc(location))
        }));
        self.translation.write(input, allocation, out)
    }
}

impl VRegs {
    /// Nothing if no instruction names it.
    fn known(&self, vreg: regalloc2::VReg) -> Option<VReg> {
        Some(VReg::new((*self.numbers.get(vreg.vreg())?)?.get() as usize - 1))
    }

    /// One that they have not declared becomes one that we have not.
    #[inline]
    fn name(&mut self, vreg: regalloc2::VReg) -> VReg {
        let number = self.numbers.get_mut(vreg.vreg()).map_or(NonZeroU32::MAX, |number| {
            *number.get_or_insert_with(|| {
                self.classes.push(vreg.class());
                NonZeroU32::MIN.saturating_add(self.classes.len() as u32 - 1)
            })
        });
        VReg::new(number.get() as usize - 1)
    }

    #[inline]
    fn operand(&mut self, theirs: Operand, machine: &Machine) -> bare::Operand {
        let constraint = match theirs.constraint() {
            OperandConstraint::Reg => Constraint::Register,
            OperandConstraint::FixedReg(preg) => Constraint::Fixed(reg(preg)),
            OperandConstraint::Reuse(position) => Constraint::Reuse(position as u16),
            OperandConstraint::Any => Constraint::Anywhere,
            OperandConstraint::Stack => Constraint::Stack,
            OperandConstraint::Limit(end) => Constraint::Within(machine.below(theirs.class(), end)),
        };
        let mut ours = bare::Operand::read(self.name(theirs.vreg()), constraint);
        ours.is_def = theirs.kind() == OperandKind::Def;
        ours.is_exclusive = ours.is_def == (theirs.pos() == OperandPos::Early);
        ours
    }

    #[cold]
    fn without_reserved(&mut self, theirs: &[Operand], machine: &Machine) -> Vec<bare::Operand> {
        let others = theirs.iter().filter(|it| !is_reserved(it));
        let mut ours = Vec::from_iter(others.map(|&it| self.operand(it, machine)));
        for operand in &mut ours {
            if let Constraint::Reuse(position) = &mut operand.constraint {
                *position -=
                    theirs.iter().take((*position).into()).filter(|it| is_reserved(it)).count()
                        as u16;
            }
        }
        ours
    }
}

#[inline]
fn is_reserved(operand: &Operand) -> bool {
    operand.as_fixed_nonallocatable().is_some()
}

impl Translation {
    fn read(&mut self, input: &impl Function, machine: &Machine) -> Result<()> {
        ensure!(input.entry_block().index() == 0, "the entry block must come first");
        ensure!(!input.multi_spillslot_named_by_last_slot(), "slots must be named by their start");
        self.function.clear();
        self.insts.clear();
        self.with_reserved.clear();
        self.vregs.classes.clear();
        self.vregs.numbers.clear();
        self.vregs.numbers.resize(input.num_vregs(), None);
        self.number_blocks(input);
        for position in 0..self.blocks.len() {
            let block = self.blocks[position];
            self.function
                .add_block(input.block_params(block).iter().map(|&it| self.vregs.name(it)));
            if input.is_block_cold(block) {
                self.function.mark_cold();
            }
            self.function.mark_branch(input.block_succs(block).len() as u32);
            self.insts.extend(input.block_insns(block).iter());
            input.block_insns(block).iter().for_each(|inst| self.inst(input, inst, machine));
            (0..input.block_succs(block).len()).for_each(|it| self.edge(input, block, it));
        }
        for &class in &self.vregs.classes {
            self.function.add_vreg(machine.bank(class));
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

    fn inst(&mut self, input: &impl Function, inst: Inst, machine: &Machine) {
        let (theirs, clobbers) = (input.inst_operands(inst), input.inst_clobbers(inst));
        if theirs.iter().any(is_reserved) {
            self.with_reserved.push(inst);
            let operands = self.vregs.without_reserved(theirs, machine);
            self.function.add_clobbering_inst(operands, clobbers.into_iter().map(reg).collect());
            return;
        }
        let operands = theirs.iter().map(|&it| self.vregs.operand(it, machine));
        if clobbers == PRegSet::empty() {
            self.function.add_inst(operands);
            return;
        }
        if clobbers != self.clobbers.0 {
            self.clobbers = (clobbers, clobbers.into_iter().map(reg).collect());
        }
        self.function.add_clobbering_inst(operands, self.clobbers.1);
    }

    fn edge(&mut self, input: &impl Function, from: Block, position: usize) {
        let to = input.block_succs(from)[position];
        let Some(id) = self.block_ids[to.index()] else { return self.edge(input, to, 0) };
        let args = input.branch_blockparams(from, input.block_insns(from).last(), position);
        self.function.add_edge(id, args.iter().map(|&arg| self.vregs.name(arg)), None);
    }

    fn write(
        &self,
        input: &impl Function,
        ours: &bare::Allocation,
        out: &mut Output,
    ) -> Result<()> {
        out.allocs.clear();
        out.inst_alloc_offsets.clear();
        let mut with_reserved = self.with_reserved.iter().peekable();
        for (id, &inst) in self.insts.iter().enumerate() {
            let locations = ours.locations(InstId::new(id));
            let locations = locations.with_context(|| format!("{inst:?} cannot be reached"))?;
            // The hidden jumps that come before it have no operands.
            ensure!(out.inst_alloc_offsets.len() <= inst.index(), "{inst:?} is out of order");
            while out.inst_alloc_offsets.len() <= inst.index() {
                out.inst_alloc_offsets.push(out.allocs.len() as u32);
            }
            let mut allocs = locations.iter().copied().map(alloc);
            match with_reserved.next_if_eq(&&inst) {
                None => out.allocs.extend(allocs),
                Some(_) => {
                    let reserved =
                        input.inst_operands(inst).iter().map(|it| it.as_fixed_nonallocatable());
                    out.allocs.extend(
                        reserved.filter_map(|it| it.map(Allocation::reg).or_else(|| allocs.next())),
                    );
                }
            }
        }
        out.inst_alloc_offsets.resize(input.num_insts(), out.allocs.len() as u32);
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
