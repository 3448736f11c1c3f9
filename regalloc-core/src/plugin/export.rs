//! From an allocation to the edits that make LLVM's function into it.
//!
//! Most instructions only have registers replaced, and are patched where they stand.
//!
//! A block that was cut after a call that unwinds is joined again, since the labels that bracket
//! the call must stay together. LLVM takes what is live into the pad to be live up to the end of
//! that block, whereas we may overwrite it as soon as the call returns. So the call is made to
//! read those registers, lest a later pass take their defs for dead.

use crate::bridge::{Outline, Output, PieceKind};
use crate::ir::{
    AllocatedInst, Allocation, BlockId, Flags, Function, InstId, Operand, Origin, Register,
};
use crate::tables::Traits;

use super::numbers::Numbers;
use regalloc_shim::{
    self as llvm, Action, Edge, Edit, EditFlags, EditedBlock, NONE, OperandKind, Outcome,
    Redirection, Span,
};

/// A debug instruction to write ahead of the instruction at a position of an allocated block.
pub struct Statement {
    pub block: BlockId,
    pub position: usize,
    pub inst: InstId,
    pub is_repeat: bool,
    pub locations: Vec<llvm::Operand>,
}

pub struct Export<'a> {
    pub numbers: &'a Numbers,
    pub input: &'a llvm::Function<'a>,
    pub function: &'a Function,
    pub outline: &'a Outline,
    pub allocation: &'a Allocation,
    pub output: Output<'a>,
    /// For each block of the allocation, the position of the block that it becomes part of.
    positions: Vec<u32>,
}

impl<'a> Export<'a> {
    pub fn new(
        numbers: &'a Numbers,
        input: &'a llvm::Function<'a>,
        (function, outline): (&'a Function, &'a Outline),
        allocation: &'a Allocation,
        output: Output<'a>,
    ) -> Self {
        let export =
            Self { numbers, input, function, outline, allocation, output, positions: Vec::new() };
        let mut positions = vec![0; allocation.blocks.len()];
        for (group, position) in export.groups().zip(0..) {
            group.iter().for_each(|&block| positions[block] = position);
        }
        Self { positions, ..export }
    }

    /// The runs of blocks that become one of LLVM's.
    fn groups(&self) -> impl Iterator<Item = &'a [BlockId]> {
        self.allocation.layout.chunk_by(|_, &next| self.is_joined(next))
    }

    /// `statements` are in the order of their blocks' numbers.
    pub fn write(&self, statements: &[Statement]) -> Result<Outcome, String> {
        let mut outcome = Outcome::default();
        let out = &mut outcome;
        out.edits.reserve(self.allocation.insts.len());
        out.operands.reserve(self.allocation.operands.len());
        self.groups().try_for_each(|group| self.write_block(group, statements, out))?;
        out.dropped = dropped(&out.edits, self.input.insts.len());
        self.write_slots(out);
        for (table, entry, to) in self.outline.redirected_entries(self.allocation) {
            let from = self.positions[self.outline.jump_tables[table].entries[entry]];
            out.redirections.push(Redirection {
                table: table as u32,
                from,
                to: self.positions[to],
            });
        }
        out.redirections.sort_unstable();
        out.redirections.dedup();
        Ok(outcome)
    }

    /// Whether a block goes on from a call in the block before it.
    fn is_joined(&self, block: BlockId) -> bool {
        let piece = self.allocation.blocks[block].split_edge.map_or(block, |(_, to)| to);
        self.outline.pieces[piece].kind == PieceKind::AfterCall
    }

    /// The position in LLVM's layout of the block that begins with this one, if there is such.
    fn source_of(&self, block: BlockId) -> Option<usize> {
        let piece = self.outline.pieces.get(block.index())?;
        matches!(piece.kind, PieceKind::Start | PieceKind::Pad).then_some(piece.source.index())
    }

    fn write_block(
        &self,
        group: &[BlockId],
        statements: &[Statement],
        out: &mut Outcome,
    ) -> Result<(), String> {
        let (edits, edges, live_ins) = (out.edits.len(), out.edges.len(), out.live_ins.len());
        for &reg in &self.allocation.blocks[group[0]].live_ins {
            out.live_ins.push(self.numbers.llvm_reg(reg)?);
        }
        let source = self.source_of(group[0]);
        let old_edges = source.map(|it| &self.input.edges[self.input.blocks[it].edges.range()]);
        let mut is_rewired = false;
        for &block in group {
            self.write_code(block, statements, out)?;
            for edge in &self.allocation.blocks[block].successors {
                if !self.is_joined(edge.block) {
                    is_rewired |= self.source_of(edge.block).is_none();
                    let (block, weight) = (self.positions[edge.block], edge.weight.unwrap_or(1));
                    out.edges.push(Edge { block, weight });
                }
            }
        }
        out.blocks.push(EditedBlock {
            source: source.map_or(NONE, |source| source as u32),
            edits: Span::new(edits, out.edits.len()),
            edges: Span::new(edges, out.edges.len()),
            live_ins: Span::new(live_ins, out.live_ins.len()),
            is_rewired: is_rewired || old_edges.map(<[_]>::len) != Some(out.edges.len() - edges),
            is_asm_label: self.output.is_asm_label(group[0]),
            padding: 0,
        });
        Ok(())
    }

    fn write_code(
        &self,
        block: BlockId,
        statements: &[Statement],
        out: &mut Outcome,
    ) -> Result<(), String> {
        let statements = &statements[statements.partition_point(|it| it.block < block)..];
        let mut statements = statements.iter().take_while(|it| it.block == block).peekable();
        for (position, inst) in self.allocation.insts_of(block).iter().enumerate() {
            while let Some(statement) = statements.next_if(|it| it.position <= position) {
                write_statement(statement, out);
            }
            let Origin::Kept(source) = inst.origin else {
                self.rewrite(inst, out)?;
                self.read_what_pads_need(block, inst, out)?;
                continue;
            };
            if !self.function.insts[source].traits.contains(Traits::DEBUG) {
                if !self.patch(inst, source, out)? {
                    self.rewrite(inst, out)?;
                }
                self.read_what_pads_need(block, inst, out)?;
            }
        }
        statements.for_each(|statement| write_statement(statement, out));
        Ok(())
    }

    /// Returns false, having written nothing, if more has changed than registers and blocks.
    #[inline]
    fn patch(
        &self,
        inst: &AllocatedInst,
        source: InstId,
        out: &mut Outcome,
    ) -> Result<bool, String> {
        let (old, new) = (self.function.operands_of(source), self.allocation.operands_of(inst));
        // The import may have added operands. Of those, LLVM needs only the registers lost.
        let given = self.input.insts[source].operands.range().len();
        let first = out.operands.len();
        for (position, (&old, &new)) in old[..given].iter().zip(new).enumerate() {
            let new = self.output.operand(new);
            match (old, new) {
                _ if old == new => {}
                (Operand::Reg(_), Operand::Reg(_) | Operand::Slot(_))
                | (Operand::Block(_), Operand::Block(_)) => {
                    let operand = self.operand(new)?;
                    out.operands.push(llvm::Operand { other: position as u32, ..operand });
                }
                _ => {
                    out.operands.truncate(first);
                    return Ok(false);
                }
            }
        }
        let is_lost =
            |it: &&Operand| matches!(it, Operand::Reg(it) if it.flags.contains(Flags::DEAD));
        for &added in old[given..].iter().filter(is_lost).chain(&new[old.len()..]) {
            let operand = self.operand(self.output.operand(added))?;
            out.operands.push(llvm::Operand { other: NONE, ..operand });
        }
        push(out, Action::Patch, source.index() as u32, EditFlags::empty(), first);
        Ok(true)
    }

    fn rewrite(&self, inst: &AllocatedInst, out: &mut Outcome) -> Result<(), String> {
        let first = out.operands.len();
        for &operand in self.allocation.operands_of(inst) {
            out.operands.push(self.operand(self.output.operand(operand))?);
        }
        let inherited = self.output.inheritance(inst);
        let source = inherited.source.map(|source| &self.input.insts[source]);
        let has_memory = source.is_some_and(|source| !source.memory.range().is_empty());
        let access = inherited.slot_access;
        let mut flags = EditFlags::empty();
        flags.set(EditFlags::REPEATS, inherited.is_repeat);
        flags.set(EditFlags::KEEPS_NUMBER, inherited.number);
        flags.set(EditFlags::KEEPS_OPERATION, inherited.operation);
        flags.set(EditFlags::KEEPS_CLAIMS, self.output.keeps_claims(inst, &inherited, has_memory));
        flags.set(EditFlags::LOADS_SLOT, access.is_some_and(|access| access.loads));
        flags.set(EditFlags::STORES_SLOT, access.is_some_and(|access| access.stores));

        let slot = self.allocation.operands_of(inst).iter().find_map(|operand| match *operand {
            Operand::Slot(slot) => Some(&self.allocation.slots[slot]),
            _ => None,
        });
        let size = slot.zip(access).map(|(slot, access)| self.output.size_in(slot, access.bytes));
        let (slot_bytes, is_scalable) = size.unwrap_or_default();
        flags.set(EditFlags::IS_SCALABLE, is_scalable);
        let position = inherited.source.map_or(NONE, |source| source.index() as u32);
        let edit = push(out, Action::Rewrite, position, flags, first);
        edit.slot_bytes = slot_bytes;
        edit.opcode = match inst.opcode {
            Some(opcode) => self.numbers.llvm_opcode(opcode)?,
            None => source.expect("an undescribed instruction is the input's").opcode,
        };
        Ok(())
    }

    /// Adds uses to the last edit, if `inst` is a call that unwinds.
    #[inline]
    fn read_what_pads_need(
        &self,
        block: BlockId,
        inst: &AllocatedInst,
        out: &mut Outcome,
    ) -> Result<(), String> {
        let (Origin::Kept(source) | Origin::Folded(source, _)) = inst.origin else { return Ok(()) };
        if !self.function.insts[source].traits.contains(Traits::LEAVES) {
            return Ok(());
        }
        let successors = self.allocation.blocks[block].successors.iter();
        for pad in successors.map(|edge| edge.block).filter(|&to| self.outline.is_pad(to)) {
            let from_unwinder = &self.function.blocks[pad].live_ins;
            for &reg in &self.allocation.blocks[pad].live_ins {
                if !from_unwinder.contains(&reg) {
                    let operand = Operand::physical(reg, Flags::IMPLICIT);
                    out.operands.push(self.operand(operand)?);
                }
            }
        }
        out.edits.last_mut().expect("the call was written").operands.end =
            out.operands.len() as u32;
        Ok(())
    }

    #[inline]
    fn operand(&self, operand: Operand) -> Result<llvm::Operand, String> {
        let at = |kind, position: usize| llvm::Operand::new(kind, position as i64);
        let displaced =
            |symbol, by: i32| llvm::Operand { other: by as u32, ..at(OperandKind::Symbol, symbol) };
        Ok(match operand {
            Operand::Reg(operand) => {
                let Register::Physical(reg) = operand.reg else {
                    return Err("internal error: a virtual register is left".into());
                };
                llvm::Operand {
                    flags: operand.flags.bits(),
                    other: operand.tied_to.map_or(NONE, u32::from),
                    ..at(OperandKind::Physical, self.numbers.llvm_reg(reg)? as usize)
                }
            }
            Operand::NoReg => at(OperandKind::NoReg, 0),
            Operand::Imm(value) => llvm::Operand::new(OperandKind::Imm, value),
            Operand::Block(block) => at(OperandKind::Block, self.positions[block] as usize),
            Operand::Mask(mask) => at(OperandKind::Mask, mask.index()),
            Operand::Slot(slot) => at(OperandKind::Slot, slot.index()),
            Operand::Symbol(symbol) => displaced(symbol.index(), 0),
            Operand::Displaced(symbol, by) => displaced(symbol.index(), by),
            Operand::Constant(_) => {
                unreachable!("none of LLVM's operands is marked as allowing it")
            }
        })
    }

    fn write_slots(&self, out: &mut Outcome) {
        out.slots.extend(self.allocation.slots.iter().map(|slot| {
            let stack_id = self.output.slot_kind(slot).and_then(|kind| kind.stack_id);
            let (bytes, alignment) =
                (self.output.size_in(slot, slot.bytes).0.into(), slot.align.into());
            llvm::Slot { stack_id: stack_id.unwrap_or_default(), bytes, alignment }
        }));
    }
}

fn write_statement(statement: &Statement, out: &mut Outcome) {
    let first = out.operands.len();
    out.operands.extend(&statement.locations);
    let flags = if statement.is_repeat { EditFlags::REPEATS } else { EditFlags::empty() };
    push(out, Action::Locate, statement.inst.index() as u32, flags, first);
}

/// Adds an edit whose operands are those from `first` on.
#[inline]
fn push(
    out: &mut Outcome,
    action: Action,
    source: u32,
    flags: EditFlags,
    first: usize,
) -> &mut Edit {
    let operands = Span::new(first, out.operands.len());
    out.edits.push_mut(Edit { action, flags, slot_bytes: 0, source, opcode: NONE, operands })
}

/// The instructions that no edit keeps.
fn dropped(edits: &[Edit], inst_count: usize) -> Vec<u32> {
    let mut remains = vec![false; inst_count];
    for edit in edits {
        if edit.source != NONE && !edit.flags.contains(EditFlags::REPEATS) {
            remains[edit.source as usize] = true;
        }
    }
    (0..inst_count as u32).filter(|&inst| !remains[inst as usize]).collect()
}
