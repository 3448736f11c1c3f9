//! Which debug instructions to write, and where.
//!
//! LLVM has two ways to say where a variable is. Where it names a register, the core follows the
//! value through moves and spills and we repeat the instruction at each. Where it names the result
//! of a numbered instruction, LLVM follows the value itself and only needs its start: for a phi,
//! and for an instruction that has lost its number, the shim asks by a debug instruction of its own.

use crate::Checker;
use crate::debug::{self, Cause, Location, Variable};
use crate::ir::{InstId, Operand};
use crate::tables::Traits;

use super::export::{Export, Statement};
use super::failure::Failure;
use regalloc_shim::{self as llvm, InstFlags, OperandKind};

pub fn statements(checker: &mut Checker, export: &Export) -> Result<Vec<Statement>, Failure> {
    let Export { function, allocation, input, .. } = *export;
    if !function.insts.iter().any(|inst| inst.traits.contains(Traits::DEBUG)) {
        return Ok(Vec::new());
    }
    let mut is_open = open_probes(export);
    // What is left to the second round has only symbols.
    let is_ours = |inst| !matches!(function.operands_of(inst), [Operand::Symbol(_), ..]);
    let variable_of = |inst| {
        if is_open[inst] { Some(probed(export, inst)) } else { named(export, inst) }
            .filter(|_| is_ours(inst))
    };
    let located = checker.locate(function, allocation, variable_of)?;

    let mut statements = Vec::with_capacity(located.len());
    for statement in located.iter().filter(|it| it.cause != Cause::Overwritten) {
        let debug::Statement { block, position, inst, cause, .. } = *statement;
        let locations = locations(export, statement)?;
        let is_probe = input.insts[inst].flags.contains(InstFlags::PROBE);
        let is_somewhere = locations.iter().all(|it| it.kind != OperandKind::NoReg);
        // The first answer to a probe is enough.
        if is_probe && !(is_somewhere && std::mem::take(&mut is_open[inst])) {
            continue;
        }
        let position = position.max(export.outline.is_pad(block).into());
        let is_repeat = cause != Cause::Input && !is_probe;
        statements.push(Statement { block, position, inst, is_repeat, locations });
    }
    Ok(statements)
}

/// For each instruction, whether it is a probe for one that has lost its number.
fn open_probes(export: &Export) -> Vec<bool> {
    let mut marks = vec![false; export.input.insts.len()];
    for inherited in export.allocation.insts.iter().map(|inst| export.output.inheritance(inst)) {
        if let Some(source) = inherited.source {
            marks[source] |= inherited.number;
        }
    }
    let mut has_number = true;
    for (mark, inst) in marks.iter_mut().zip(export.input.insts.iter()) {
        let is_probe = inst.flags.contains(InstFlags::PROBE);
        has_number = if is_probe { has_number } else { *mark };
        *mark = is_probe && !has_number;
    }
    marks
}

/// A variable of its own makes the core report a value that is only computed later in the block.
fn probed(export: &Export, inst: InstId) -> Variable {
    let mut variable = Variable::new((export.input.variables.len() + inst.index()) as u32);
    let block = export.function.blocks.partition_point(|it| it.insts.range().end <= inst.index());
    variable.scope = block..block + 1;
    variable
}

fn named(export: &Export, inst: InstId) -> Option<Variable> {
    let variables = &export.input.variables;
    let position = variables.binary_search_by_key(&inst.index(), |it| it.inst as usize).ok()?;
    let llvm::Variable { id, bits, scope, .. } = variables[position];
    let first_piece =
        |block: u32| export.outline.pieces.partition_point(|it| it.source.index() < block as usize);
    let mut variable = Variable::new(id);
    variable.bits = bits.start..bits.end;
    variable.scope = first_piece(scope.start)..first_piece(scope.end);
    Some(variable)
}

fn locations(export: &Export, statement: &debug::Statement) -> Result<Vec<llvm::Operand>, String> {
    // A slot that has a stack of its own does not stay in memory.
    let is_memory = |slot| export.output.slot_kind(slot).is_none_or(|it| it.stack_id.is_none());
    let location = |&location: &Location| {
        Ok(match location {
            Location::Register(reg) => {
                llvm::Operand::new(OperandKind::Physical, export.numbers.llvm_reg(reg)?.into())
            }
            Location::Slot { slot, offset, bytes } if is_memory(&export.allocation.slots[slot]) => {
                let slot = llvm::Operand::new(OperandKind::Slot, slot.index() as i64);
                llvm::Operand { detail: bytes, other: offset.into(), ..slot }
            }
            _ => llvm::Operand::new(OperandKind::NoReg, 0),
        })
    };
    statement.locations().iter().map(location).collect()
}
