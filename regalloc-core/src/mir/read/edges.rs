//! Each block's successors, which the text need not list, and the jump tables.

use super::blocks::block_reference;
use super::cursor::Cursor;
use super::reader::Reader;
use crate::bridge::{JumpTable, Outline, PieceKind, branch_targets, fall_through, last_inst};
use crate::ir::{BlockId, Function, Successor, SymbolId};
use crate::mir::diagnostic::{Parsed, fail};
use crate::mir::spelling::BlockText;
use crate::mir::yaml::Node;
use crate::prelude::FxHashSet;

/// The sum of a block's probabilities, as llc prints them.
const CERTAINTY: u32 = 1 << 31;

impl<'a> Reader<'_, 'a> {
    pub(super) fn read_jump_tables(&mut self, header: Node<'_, 'a>) -> Parsed<'a, Vec<JumpTable>> {
        let mut tables = Vec::new();
        let Some(listed) = header.get("jumpTable") else { return Ok(tables) };
        for table in listed.list("entries")? {
            let texts: Vec<_> = table.list("blocks")?.map(Node::value).collect();
            let entry = |&text| self.labelled(block_reference(&mut Cursor::new(text))?, text);
            let entries = texts.iter().map(entry).collect::<Result<_, _>>()?;
            tables.push(JumpTable::new(table.require("id")?.number()?, entries));
            self.spelling.jump_tables.push(texts);
        }
        Ok(tables)
    }

    pub(super) fn connect_blocks(&mut self) -> Parsed<'a, ()> {
        for block in (0..self.notes.len()).map(BlockId::new) {
            let mut successors = self.listed(block)?.map_or_else(|| self.implied(block), Ok)?;
            if self.context.is_from_llc {
                fill_in_equal_shares(&mut successors);
            }
            self.function.blocks[block].successors = successors;
        }
        Ok(())
    }

    fn listed(&self, block: BlockId) -> Parsed<'a, Option<Vec<Successor>>> {
        let notes = &self.notes[block];
        let Some(listed) = &notes.successors else { return Ok(None) };
        let unsplittable: FxHashSet<_> = notes.unsplittable.iter().map(|edge| edge.label).collect();
        let mut successors = Vec::with_capacity(listed.len());
        for edge in listed {
            let (weight, splittable) = (edge.weight, !unsplittable.contains(&edge.label));
            let block = self.labelled(edge.label, edge.text)?;
            successors.push(Successor { block, weight, splittable });
        }
        Ok(Some(successors))
    }

    fn implied(&self, block: BlockId) -> Parsed<'a, Vec<Successor>> {
        let function = &self.function;
        let next = fall_through(function, block);
        if let Some(last) = last_inst(function, block).filter(|_| next.is_some())
            && function.insts[last].opcode.is_none()
            && function.insts[last].is_terminator()
        {
            let opcode = self.spelling.insts[last].opcode;
            fail!(opcode, "the description lacks `{opcode}`, so its block must list `successors:`");
        }
        let (targets, mut seen) = (branch_targets(function, block), FxHashSet::default());
        Ok(targets
            .into_iter()
            .chain(next)
            .filter(|&to| seen.insert(to))
            .map(Successor::new)
            .collect())
    }

    /// Turns the blocks of the text into the allocator's.
    pub(super) fn outline(&mut self, tables: Vec<JumpTable>) -> Outline {
        let mut outline = Outline::new(&mut self.function, &self.pads, tables);
        if !self.is_dump {
            outline.mark_splittable_edges(&mut self.function, &named_table);
        }
        self.place_added_operands(&outline.added_operands);
        if outline.pieces.len() > self.spelling.blocks.len() {
            self.label_pieces(&outline);
        }
        outline
    }

    /// Messages about such an operand point to the one before it.
    fn place_added_operands(&mut self, positions: &[usize]) {
        let Some(&first) = positions.first() else { return };
        let places = &mut self.spelling.operands;
        let mut later = places.split_off(first).into_iter();
        for &position in positions {
            places.extend(later.by_ref().take(position - places.len()));
            places.push(places[position - 1]);
        }
        places.extend(later);
    }

    fn label_pieces(&mut self, outline: &Outline) {
        let spelling = &mut self.spelling;
        let whole = core::mem::take(&mut spelling.blocks);
        for (piece, block) in outline.pieces.iter().zip(&self.function.blocks) {
            spelling.blocks.push(match piece.kind {
                PieceKind::Start | PieceKind::Pad => whole[piece.source],
                PieceKind::AfterBranch | PieceKind::AfterCall => {
                    let place = spelling.insts[block.insts.range().start - 1].opcode;
                    spelling.free_label += 1;
                    BlockText { label: spelling.free_label - 1, suffix: "", place }
                }
            });
        }
    }
}

/// With `-simplify-mir`, llc leaves out the probabilities that are equal.
fn fill_in_equal_shares(successors: &mut [Successor]) {
    let count = successors.len() as u32;
    for edge in successors {
        edge.weight.get_or_insert((CERTAINTY + count / 2) / count);
    }
}

fn named_table(function: &Function, symbol: SymbolId) -> Option<u32> {
    let (_, id) = function.symbol(symbol).split_once("%jump-table.")?;
    Cursor::new(id).number().ok()
}
