//! Turns the instructions that only SSA form has into copies, which cost the engine nothing.
//!
//! Each result is put together in a [`Carrier`], so that the order of the copies cannot matter. A
//! phi's carrier is filled at the end of each predecessor.
//!
//! ```text
//!     %2 = PHI %0, %bb.0, %1, %bb.1          bb.0: %9 = COPY %0    bb.1: %9 = COPY %1
//!                                      =>    %2 = COPY %9
//!     %5 = REG_SEQUENCE %3, lo, %4, hi       undef %8.lo = COPY %3;  %8.hi = COPY %4;  %5 = COPY %8
//! ```

use super::reader::Reader;
use crate::ir::{BlockId, Carrier, Flags, Inst, InstId, Operand, RegOperand, Register, Span};
use crate::mir::diagnostic::{Parsed, fail};
use crate::mir::spelling::InstText;
use crate::prelude::*;
use crate::tables::{OpcodeId, OpcodeInfo, SubRegId, Traits};
use std::mem::take;

/// A copy that is yet to be inserted.
struct NewCopy<'a> {
    block: BlockId,
    /// The position of the instruction that it precedes, or of the end of the block.
    ahead_of: usize,
    operands: [RegOperand; 2],
    /// The instruction that it comes of.
    text: InstText<'a>,
    /// Where messages about the operands point.
    places: [&'a str; 2],
}

struct Lowering<'r, 'm, 'a> {
    reader: &'r mut Reader<'m, 'a>,
    copies: Vec<NewCopy<'a>>,
    is_replaced: Vec<bool>,
    /// For each virtual register of the input.
    last_def: Vec<Option<InstId>>,
    pred_counts: Vec<usize>,
    /// Where the copies for each edge go.
    departures: FxHashMap<(BlockId, BlockId), usize>,
    block: BlockId,
    inst: InstId,
}

impl<'a> Reader<'_, 'a> {
    /// The blocks must have their successors.
    pub(super) fn leave_ssa(&mut self) -> Parsed<'a, ()> {
        let wanted = Traits::SSA_ONLY | if self.is_ssa { Traits::WIDENS } else { Traits::empty() };
        let Some(first) = self.function.insts.iter().position(|it| it.traits.intersects(wanted))
        else {
            return Ok(());
        };
        let is_copy = |it: &OpcodeInfo| {
            it.traits.contains(Traits::COPY) && it.operands.iter().all(|it| it.classes.is_empty())
        };
        let Some(copy) = self.context.target.opcodes.iter().position(is_copy) else {
            fail!(self.spelling.insts[first].opcode, "SSA form needs a `copy` without classes");
        };
        let mut lowering = Lowering::new(self);
        for block in (0..lowering.pred_counts.len()).map(BlockId::new) {
            for inst in lowering.reader.function.insts_of(block) {
                (lowering.block, lowering.inst) = (block, inst);
                lowering.is_replaced[inst] = lowering.lower(wanted)?;
            }
        }
        lowering.splice(OpcodeId::new(copy));
        Ok(())
    }
}

impl<'r, 'm, 'a> Lowering<'r, 'm, 'a> {
    fn new(reader: &'r mut Reader<'m, 'a>) -> Self {
        let function = &reader.function;
        let mut last_def = vec![None; function.vregs.len()];
        for inst in (0..function.insts.len()).map(InstId::new) {
            for def in function.operands_of(inst).iter().filter_map(Operand::as_reg) {
                if let (Register::Virtual(vreg), true) = (def.reg, def.is_def()) {
                    last_def[vreg] = Some(inst);
                }
            }
        }
        let (mut pred_counts, mut departures) =
            (vec![0; function.blocks.len()], FxHashMap::default());
        for from in (0..function.blocks.len()).map(BlockId::new) {
            for to in function.blocks[from].successors.iter().map(|edge| edge.block) {
                let is_new = departures.insert((from, to), departure(reader, from, to)).is_none();
                pred_counts[to] += usize::from(is_new);
            }
        }
        let (is_replaced, (block, inst)) = (vec![false; function.insts.len()], Default::default());
        Self {
            reader,
            copies: Vec::new(),
            is_replaced,
            last_def,
            pred_counts,
            departures,
            block,
            inst,
        }
    }

    /// Returns whether the instruction at hand has been replaced.
    fn lower(&mut self, wanted: Traits) -> Parsed<'a, bool> {
        let traits = self.reader.function.insts[self.inst].traits & wanted;
        if traits.is_empty() {
            return Ok(false);
        }
        let result = self.register(0, true)?;
        let (Register::Virtual(vreg), None) = (result.reg, result.sub) else {
            fail!(self.text(0), "in SSA form, this must be a whole virtual register");
        };
        let carrier = Carrier::new(&mut self.reader.function, vreg);
        match traits {
            Traits::PHI => self.phi(carrier)?,
            Traits::SEQUENCE => self.sequence(carrier)?,
            Traits::INSERTS => self.insertion(carrier)?,
            Traits::EXTRACTS => self.extraction(carrier)?,
            // Part of a register has other bytes above it than the zeros that are wanted.
            _ if self.register(2, false)?.sub.is_some() => return Ok(false),
            _ => self.fill_part(carrier, 2, false)?,
        }
        self.copy(carrier.deliver());
        Ok(true)
    }

    fn phi(&mut self, carrier: Carrier) -> Parsed<'a, ()> {
        let mut named = FxHashSet::default();
        for position in (1..self.operands().len()).step_by(2) {
            let (source, place) = (self.register(position, false)?, self.text(position + 1));
            let Some(&Operand::Block(from)) = self.operands().get(position + 1) else {
                fail!(place, "expected the block that the value comes from");
            };
            let Some(&ahead_of) = self.departures.get(&(from, self.block)) else {
                fail!(place, "`{place}` does not lead to this block");
            };
            let late = ahead_of..self.reader.function.blocks[from].insts.range().end;
            if self.def_of(&source).is_some_and(|def| late.contains(&def.index())) {
                fail!(self.text(position), "a phi cannot take the result of a branch to its block");
            }
            named.insert(from);
            self.copy_at((from, ahead_of), carrier.fill(source));
        }
        if named.len() < self.pred_counts[self.block] {
            fail!(self.text(0), "the phi lacks a value for one of its block's predecessors");
        }
        Ok(())
    }

    fn sequence(&mut self, carrier: Carrier) -> Parsed<'a, ()> {
        self.fill_part(carrier, 1, false)?;
        let mut others = (3..self.operands().len()).step_by(2);
        others.try_for_each(|position| self.fill_part(carrier, position, true))
    }

    fn insertion(&mut self, carrier: Carrier) -> Parsed<'a, ()> {
        let (rest, insts) = (self.register(1, false)?, &self.reader.function.insts);
        let is_undefined = |def: InstId| insts[def].traits.contains(Traits::UNDEFINED);
        let is_only_def = self.reader.is_ssa;
        if rest.flags.contains(Flags::UNDEF)
            || is_only_def && self.def_of(&rest).is_some_and(is_undefined)
        {
            return self.fill_part(carrier, 2, false);
        }
        self.copy(carrier.fill(rest));
        self.fill_part(carrier, 2, true)
    }

    fn extraction(&mut self, carrier: Carrier) -> Parsed<'a, ()> {
        let (whole, sub) = (self.register(1, false)?, Some(self.index(2)?));
        if whole.sub.is_some() || matches!(whole.reg, Register::Physical(_)) {
            fail!(self.text(1), "in SSA form, this must be a whole virtual register");
        }
        self.copy(carrier.fill(RegOperand { sub, ..whole }));
        Ok(())
    }

    /// Copies the operand at `position` into the part that the next one names.
    fn fill_part(&mut self, carrier: Carrier, position: usize, keeps_rest: bool) -> Parsed<'a, ()> {
        let (source, sub) = (self.register(position, false)?, self.index(position + 1)?);
        self.copy(carrier.fill_part(sub, source, keeps_rest));
        Ok(())
    }

    fn copy(&mut self, operands: [RegOperand; 2]) {
        self.copy_at((self.block, self.inst.index()), operands);
    }

    fn copy_at(&mut self, (block, ahead_of): (BlockId, usize), operands: [RegOperand; 2]) {
        let text = InstText {
            opcode: self.reader.spelling.insts[self.inst].opcode,
            ..InstText::default()
        };
        self.copies.push(NewCopy { block, ahead_of, operands, text, places: [self.text(0); 2] });
    }

    fn operands(&self) -> &[Operand] {
        self.reader.function.operands_of(self.inst)
    }

    /// The text of an operand, or else that of the opcode.
    fn text(&self, position: usize) -> &'a str {
        let (spelling, operands) =
            (&self.reader.spelling, self.reader.function.insts[self.inst].operands);
        let text = spelling.operands[operands.range()].get(position);
        text.unwrap_or(&spelling.insts[self.inst].opcode)
    }

    fn register(&self, position: usize, is_def: bool) -> Parsed<'a, RegOperand> {
        match self.operands().get(position).and_then(Operand::as_reg) {
            Some(&reg) if reg.is_def() == is_def => Ok(reg),
            _ if is_def => fail!(self.text(position), "expected a result"),
            _ => fail!(self.text(position), "expected a register to read"),
        }
    }

    fn index(&self, position: usize) -> Parsed<'a, SubRegId> {
        let (text, names) = (self.text(position), &self.reader.context.names.sub_regs);
        match text.strip_prefix("%subreg.").and_then(|name| names.get(name)) {
            Some(&sub) => Ok(sub),
            None => {
                fail!(text, "expected one of the target's sub-register indices, as `%subreg.NAME`")
            }
        }
    }

    fn def_of(&self, operand: &RegOperand) -> Option<InstId> {
        let Register::Virtual(vreg) = operand.reg else { return None };
        self.last_def[vreg]
    }

    /// Writes the function anew, with the copies and without what they replace.
    fn splice(mut self, opcode: OpcodeId) {
        self.copies.sort_by_key(|copy| (copy.block, copy.ahead_of));
        let Reader { function, spelling, context, .. } = self.reader;
        let (insts, operands) = (take(&mut function.insts), take(&mut function.operands));
        let (texts, places) = (take(&mut spelling.insts), take(&mut spelling.operands));
        let mut copies = self.copies.into_iter().peekable();
        for (block, info) in (0..).map(BlockId::new).zip(&mut function.blocks) {
            let (start, old) = (function.insts.len(), info.insts.range());
            for position in old.start..=old.end {
                while let Some(copy) =
                    copies.next_if(|it| (it.block, it.ahead_of) == (block, position))
                {
                    let operands =
                        Span::append(&mut function.operands, copy.operands.map(Operand::Reg));
                    let traits = context.target.opcodes[opcode].traits;
                    function.insts.push(Inst { opcode: Some(opcode), traits, operands });
                    spelling.insts.push(copy.text);
                    spelling.operands.extend(copy.places);
                }
                if position < old.end && !self.is_replaced[position] {
                    let own = insts[position].operands.range();
                    let operands =
                        Span::append(&mut function.operands, operands[own.clone()].iter().copied());
                    function.insts.push(Inst { operands, ..insts[position] });
                    spelling.insts.push(texts[position]);
                    spelling.operands.extend(&places[own]);
                }
            }
            info.insts = Span::new(start, function.insts.len());
        }
    }
}

/// The position of the instruction by which control leaves `from` for `to`, or of the block's end.
fn departure(reader: &Reader, from: BlockId, to: BlockId) -> usize {
    let (function, end) = (&reader.function, reader.function.blocks[from].insts.range().end);
    let has = |inst: InstId, traits| function.insts[inst].traits.contains(traits);
    let calls =
        |&inst: &InstId| function.operands_of(inst).iter().any(|it| matches!(it, Operand::Mask(_)));
    let branches = |&inst: &InstId| {
        has(inst, Traits::TERMINATOR)
            || has(inst, Traits::LEAVES) && function.operands_of(inst).contains(&Operand::Block(to))
    };
    let unwinds = reader.pads.contains(&to).then(|| function.insts_of(from).rfind(calls));
    unwinds.flatten().or_else(|| function.insts_of(from).find(branches)).map_or(end, InstId::index)
}
