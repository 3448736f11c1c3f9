//! Debug instructions, with the places that their values have after allocation.

use super::printer::Printer;
use crate::Checker;
use crate::debug::{Cause, Location, Statement};
use crate::ir::{
    AllocatedInst, Allocation, BlockId, Flags, Function, Inst, Operand, Origin, RegOperand,
    Register,
};
use crate::mir::MirFunction;
use crate::mir::variables::{EXPRESSION, expression};
use crate::tables::Traits;

/// What is to be written in place of the allocation's debug instructions, unless they are to stay:
/// a faulty allocation is for the checker to report.
pub(super) fn statements(
    input: &MirFunction<'_>,
    allocation: &Allocation,
) -> Option<Vec<Statement>> {
    let MirFunction { target, function, variables, .. } = input;
    function.insts.iter().find(|inst| is_debug(inst))?;
    let variable = |inst| variables.get(&inst).cloned();
    let mut statements = Checker::new(target).locate(function, allocation, variable).ok()?;
    // LLVM follows writes to registers, and may then describe a parameter by its value on entry.
    statements.retain(|statement| statement.cause != Cause::Overwritten);
    Some(statements)
}

impl Printer<'_> {
    /// A block's statements, among its other instructions, which `print` is for.
    pub(super) fn with_statements(
        &mut self,
        block: BlockId,
        insts: &[AllocatedInst],
        statements: &[Statement],
        print: impl Fn(&mut Self, &AllocatedInst),
    ) {
        let own = &statements[statements.partition_point(|it| it.block < block)..];
        let mut own = own.iter().take_while(|it| it.block == block).peekable();
        for (position, inst) in insts.iter().enumerate() {
            while let Some(statement) = own.next_if(|it| it.position == position) {
                self.statement(statement);
            }
            if !matches!(inst.origin, Origin::Kept(id) if is_debug(&self.function.insts[id])) {
                print(self, inst);
            }
        }
        own.for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        let (operands, expression) = located(self.function, statement);
        let text = self.spelling.insts[statement.inst];
        self.text("    ");
        self.text(text.opcode);
        for (position, operand) in operands.iter().enumerate() {
            self.text(if position == 0 { " " } else { ", " });
            match expression.as_ref().filter(|(at, _)| *at == position) {
                Some((_, operations)) => self.text(&format!("{EXPRESSION}{operations})")),
                None => self.operand(operand),
            }
        }
        if !text.trailer.is_empty() {
            self.text(if operands.is_empty() { " " } else { ", " });
            self.text(text.trailer);
        }
        self.text("\n");
    }
}

fn is_debug(inst: &Inst) -> bool {
    inst.traits.contains(Traits::DEBUG)
}

/// The operands of a statement, and the position and the operations of its expression.
fn located(function: &Function, statement: &Statement) -> (Vec<Operand>, Option<(usize, String)>) {
    let mut expression = expression(function, statement.inst).map(|(at, it)| (at, it.to_owned()));
    let old = function.operands_of(statement.inst);
    let registers = (0..old.len()).filter(|&position| old[position].as_reg().is_some());
    let mut new = old.to_vec();
    for (position, &location) in registers.zip(statement.locations()) {
        new[position] = match (location, &mut expression) {
            // Such an expression is about the register, and not about the value that it has now.
            (_, Some((_, operations))) if operations.contains("DW_OP_LLVM_entry_value") => {
                let is_fixed = |it: &&RegOperand| matches!(it.reg, Register::Physical(_));
                old[position]
                    .as_reg()
                    .filter(is_fixed)
                    .map_or(Operand::NoReg, |it| Operand::Reg(*it))
            }
            (Location::Register(reg), _) => Operand::physical(reg, Flags::empty()),
            (Location::Slot { slot, offset, .. }, Some((at, operations))) => {
                *operations = match position.checked_sub(*at + 1) {
                    Some(argument) => load_argument(operations, argument, offset),
                    None => {
                        // A number after the one location says that the variable is at that address.
                        let was = core::mem::replace(&mut new[position + 1], Operand::Imm(0));
                        let load = if was == Operand::NoReg { "" } else { DEREFERENCE };
                        join([&displacement(offset), load, operations])
                    }
                };
                Operand::Slot(slot)
            }
            _ => Operand::NoReg,
        };
    }
    (new, expression)
}

const DEREFERENCE: &str = "DW_OP_deref";

/// Makes each use of a list's argument, which is now the address of a slot, load from it.
fn load_argument(operations: &str, argument: usize, offset: u16) -> String {
    let (number, displacement) = (argument.to_string(), displacement(offset));
    let (mut result, mut previous) = (Vec::new(), "");
    for word in operations.split(',').map(str::trim) {
        result.push(word);
        if (previous, word) == ("DW_OP_LLVM_arg", &number) {
            result.extend([&displacement, DEREFERENCE]);
        }
        previous = word;
    }
    join(result)
}

fn displacement(offset: u16) -> String {
    if offset == 0 { String::new() } else { format!("DW_OP_plus_uconst, {offset}") }
}

fn join<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}
