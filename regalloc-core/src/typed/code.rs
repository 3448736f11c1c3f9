//! An allocation as typed instructions, ready to be encoded.

use super::codec::Reader;
use super::function::{Lowered, Source};
use super::{Allocated, Block, Frame, Machine, Place, Variable, variables};
use crate::ir::{self, AllocatedInst, Allocation, BlockId, InstId, Operand, Span};
use crate::prelude::*;
use crate::tables::Traits;
use crate::{Error, ErrorKind};

/// An allocated function: its blocks in layout order, and its frame.
///
/// Emit a prologue for the [`Frame`], then each block, with an epilogue ahead of each return.
/// Control falls from one block into the next, and a jump that would do the same is left out.
///
/// ```
/// # use regalloc_no_std as regalloc_targets;
/// use regalloc_core::typed::{Allocator, Builder, Optional, Setup};
/// use regalloc_targets::riscv64::{Inst, Machine, Reg, class::gpr};
///
/// // A value outlives a call that preserves no register.
/// let mut builder = Builder::new("keep", &Setup::<Machine>::baseline()?.callee_saved(&[]));
/// let (x, callee) = (builder.argument::<gpr>(Reg::x10), builder.symbol("f").into());
/// builder.call(Inst::PseudoCALL { callee });
/// builder.push(Inst::PseudoRET {}).input(Reg::x10, x);
/// let code = Allocator::new().allocate(&builder.finish()?)?;
///
/// let offset = |base| match base {
///     Optional::Slot(slot) => code.frame().offset(slot),
///     _ => unreachable!("this function has no other address"),
/// };
/// let mut lines = Vec::new();
/// for block in code.blocks() {
///     lines.push(format!("L{}:", block.label.id().index()));
///     lines.extend(block.insts.iter().map(|placed| match placed.inst {
///         Inst::SD { s, mem } => format!("sd {s:?}, {}(sp)", offset(mem.base)),
///         Inst::LD { d, mem } => format!("ld {d:?}, {}(sp)", offset(mem.base)),
///         other => other.opcode().name().to_owned(),
///     }));
/// }
/// assert_eq!(lines, ["L0:", "sd x10, 0(sp)", "PseudoCALL", "ld x10, 0(sp)", "PseudoRET"]);
/// assert_eq!(code.frame().size(), 8);
/// # Ok::<(), regalloc_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Code<M: Machine> {
    blocks: Vec<Outline>,
    insts: Vec<Placed<M>>,
    entries: Vec<Block>,
    label_count: usize,
    frame: Frame<M>,
    /// The pushed instructions that locate anything, in order, each with its part of `places`.
    locating: Vec<(InstId, Span)>,
    places: Vec<Place<M>>,
    variables: Vec<Variable<M>>,
}

#[derive(Clone, Copy, Debug)]
struct Outline {
    label: Block,
    insts: Span,
    entries: Span,
    landing: Option<Block>,
}

/// A block of [`Code`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CodeBlock<'a, M: Machine> {
    /// One of the builder's labels, or a new one for code on an edge.
    pub label: Block,
    /// Its instructions. A block that cannot be reached has none.
    pub insts: &'a [Placed<M>],
    /// What to put into its [jump table](super::Pushed::table), entry for entry.
    pub table: &'a [Block],
    /// Where the unwinder must go on, if its last instruction is a call that
    /// [throws](super::Pushed::unwinds_to).
    pub landing: Option<Block>,
}

/// An instruction of [`Code`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Placed<M: Machine> {
    /// The instruction.
    pub inst: M::Inst<Allocated>,
    /// Why it is there.
    pub origin: Origin,
}

/// Why an instruction is in the [`Code`].
///
/// Each pushed instruction is there once, as `Kept` or `Folded`. Only those with no effect but their
/// result may be missing, and jumps to the next block, unless they locate anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// It is this pushed instruction, perhaps commuted or in another form that its description
    /// allows.
    Kept(InstId),
    /// It is this pushed instruction, with a spill slot in place of a register.
    Folded(InstId),
    /// It computes the result of this pushed instruction again, in place of a spill or a reload.
    Remat(InstId),
    /// It moves or exchanges registers.
    Move,
    /// It stores a register to a slot.
    Spill,
    /// It loads a register from a slot.
    Reload,
    /// It jumps where the layout allows no fall-through.
    Jump,
}

impl<M: Machine> Code<M> {
    /// The blocks in layout order, starting with the first entry.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = CodeBlock<'_, M>> + Clone {
        self.blocks.iter().map(|&Outline { label, insts, entries, landing }| CodeBlock {
            label,
            insts: &self.insts[insts.range()],
            table: &self.entries[entries.range()],
            landing,
        })
    }

    /// The instructions of all blocks, in layout order.
    pub fn insts(&self) -> &[Placed<M>] {
        &self.insts
    }

    /// The size of a table with an entry for the [number](Block::id) of each label.
    pub fn label_count(&self) -> usize {
        self.label_count
    }

    /// What the prologue must provide.
    pub fn frame(&self) -> &Frame<M> {
        &self.frame
    }

    /// The place of each value that a pushed instruction [locates](super::Pushed::locate) or has as a
    /// [root](super::Pushed::root), in the order in which they were given.
    pub fn located(&self, inst: InstId) -> &[Place<M>] {
        let found = self.locating.binary_search_by_key(&inst, |it| it.0);
        found.map_or(&[], |it| &self.places[self.locating[it].1.range()])
    }

    /// Where the [described](super::Builder::describe) variables are, sorted by number and then by
    /// instruction. One that has no range at an instruction is nowhere.
    pub fn variables(&self) -> &[Variable<M>] {
        &self.variables
    }

    pub(super) fn new(lowered: &Lowered, allocation: &Allocation) -> Result<Self, Error> {
        let on_edges = allocation.blocks.len() - lowered.labels.len();
        let label_count = lowered.label_count + on_edges;
        let new_label = |id| Block { id: BlockId::new(id), ..lowered.labels[0] };
        let mut labels = lowered.labels.clone();
        labels.extend((lowered.label_count..label_count).map(new_label));

        let mut code = Self {
            blocks: Vec::with_capacity(labels.len()),
            insts: Vec::with_capacity(allocation.insts.len()),
            entries: Vec::new(),
            label_count,
            frame: Frame::new(lowered, allocation),
            locating: Vec::new(),
            places: Vec::new(),
            variables: Vec::new(),
        };
        for position in usize::from(lowered.forks)..allocation.layout.len() {
            code.add_block(lowered, allocation, &labels, position)?;
        }
        code.locating.sort_unstable_by_key(|it| it.0);
        if lowered.sources.iter().any(|it| matches!(it, Source::Description(..))) {
            let positions = positions::<M>(allocation);
            code.variables =
                variables::find(lowered, allocation, |block, nth| positions[block][nth])?;
        }
        Ok(code)
    }

    fn add_block(
        &mut self,
        lowered: &Lowered,
        allocation: &Allocation,
        labels: &[Block],
        position: usize,
    ) -> Result<(), Error> {
        let (block, start) = (allocation.layout[position], self.insts.len());
        for (_, inst) in emitted::<M>(allocation, position) {
            let operands = allocation.operands_of(inst);
            self.insts.push(decode(inst, Reader { operands: operands.iter(), labels }, lowered)?);
            if let ir::Origin::Kept(id) = inst.origin {
                self.add_located(lowered, id, operands)?;
            }
        }
        let entries = table(lowered, allocation, block).map(|to| labels[to]);
        let landing = lowered.landings.binary_search_by_key(&block, |it| it.0).ok();
        self.blocks.push(Outline {
            label: labels[block],
            insts: Span::new(start, self.insts.len()),
            entries: Span::append(&mut self.entries, entries),
            landing: landing.map(|it| labels[lowered.landings[it].1]),
        });
        Ok(())
    }

    /// The located uses are the last operands of an instruction of the input.
    #[inline]
    fn add_located(
        &mut self,
        lowered: &Lowered,
        id: InstId,
        allocated: &[Operand],
    ) -> Result<(), Error> {
        let input = lowered.ir.operands_of(id);
        let is_located =
            |it: &&Operand| it.as_reg().is_some_and(|it| it.is_located() && !it.is_def());
        let count = input.iter().rev().take_while(is_located).count();
        let (1.., Source::Pushed(inst)) = (count, lowered.sources[id]) else { return Ok(()) };
        let places =
            allocated[input.len() - count..input.len()].iter().map(|it| Place::of(it, lowered));
        let places = places.collect::<Option<Vec<_>>>();
        let places = places
            .ok_or_else(|| ErrorKind::Internal("a located value is nowhere".to_owned()).at(inst))?;
        self.locating.push((inst, Span::append(&mut self.places, places)));
        Ok(())
    }
}

/// For each point among each block's allocated instructions, how much of the code lies ahead of it.
fn positions<M: Machine>(allocation: &Allocation) -> Vec<Vec<usize>> {
    let (mut positions, mut count) = (vec![Vec::new(); allocation.blocks.len()], 0);
    for (position, &block) in allocation.layout.iter().enumerate() {
        for (nth, _) in emitted::<M>(allocation, position) {
            positions[block].resize(nth + 1, count);
            count += 1;
        }
        positions[block].resize(allocation.insts_of(block).len() + 1, count);
    }
    positions
}

/// The instructions of the block at a position of the layout, each with its place there. Marks for
/// undefined registers, notes to the engine and a last jump to the next block are left out.
fn emitted<M: Machine>(
    allocation: &Allocation,
    position: usize,
) -> impl Iterator<Item = (usize, &AllocatedInst)> {
    let (block, next) = (allocation.layout[position], allocation.layout.get(position + 1).copied());
    let locates = |it: &Operand| {
        matches!(it, Operand::Slot(_) | Operand::Constant(_))
            || it.as_reg().is_some_and(|it| it.is_located())
    };
    let is_idle_jump = |inst: &AllocatedInst| {
        M::TARGET
            .modes
            .iter()
            .any(|it| inst.opcode == Some(it.jump.unwrap_or(M::TARGET.jump).opcode))
            && next.is_some_and(|next| allocation.operands_of(inst).contains(&Operand::Block(next)))
            && !allocation.operands_of(inst).iter().any(locates)
    };
    let is_mark = |inst: &AllocatedInst| {
        inst.opcode.is_none_or(|it| M::TARGET.opcodes[it].traits.contains(Traits::UNDEFINED))
    };
    let insts = match allocation.insts_of(block) {
        [rest @ .., last] if is_idle_jump(last) => rest,
        all => all,
    };
    insts.iter().enumerate().filter(move |(_, inst)| !is_mark(inst))
}

fn decode<M: Machine>(
    inst: &AllocatedInst,
    mut reader: Reader,
    lowered: &Lowered,
) -> Result<Placed<M>, Error> {
    let origin = origin(inst.origin, lowered);
    let typed = inst.opcode.and_then(|opcode| M::decode(opcode, &mut reader));
    typed.map(|inst| Placed { inst, origin }).ok_or_else(|| {
        let name = inst.opcode.map_or("an instruction", |opcode| M::TARGET.opcodes[opcode].name);
        ErrorKind::Internal(format!("the operands of {name} do not fit its type")).into()
    })
}

fn origin(origin: ir::Origin, lowered: &Lowered) -> Origin {
    use ir::Origin as Engine;
    let from = |inst: InstId, origin: fn(InstId) -> Origin| match lowered.sources[inst] {
        Source::Pushed(inst) => origin(inst),
        Source::Jump(_) => Origin::Jump,
        _ => Origin::Move,
    };
    match origin {
        Engine::Kept(it) | Engine::Variant(it, _) | Engine::Extended(it) | Engine::Rebanked(it) => {
            from(it, Origin::Kept)
        }
        Engine::Folded(it, _) => from(it, Origin::Folded),
        Engine::Remat(it) | Engine::RematToSlot(it, _) | Engine::Displaced(it) => {
            from(it, Origin::Remat)
        }
        Engine::Move | Engine::Swap | Engine::Undefined => Origin::Move,
        Engine::Spill(_) => Origin::Spill,
        Engine::Reload(_) => Origin::Reload,
        Engine::Jump => Origin::Jump,
    }
}

/// The entries of a block's jump table, with new blocks in place of split edges.
fn table<'a>(
    lowered: &'a Lowered,
    allocation: &'a Allocation,
    block: BlockId,
) -> impl Iterator<Item = BlockId> {
    let found = lowered.tables.binary_search_by_key(&block, |&(block, _)| block).ok();
    found.into_iter().flat_map(move |position| {
        let edges = lowered.ir.blocks[block].successors.iter().map(|edge| edge.block);
        let now = allocation.blocks[block].successors.iter().map(|edge| edge.block);
        let redirected: FxHashMap<_, _> = edges.zip(now).collect();
        lowered.tables[position].1.iter().map(move |to| *redirected.get(to).unwrap_or(to))
    })
}
