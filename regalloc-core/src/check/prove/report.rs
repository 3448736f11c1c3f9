//! Puts a broken demand into words.

use super::demands::{Broken, Demands};
use super::sources::Source;
use crate::check::error::{CheckError, CheckErrorKind};
use crate::check::model::addresses::Known;
use crate::check::model::subject::Subject;
use crate::ir::{BlockId, InstId, Operand};
use crate::prelude::*;
use crate::tables::RegInfo;

impl Demands {
    #[cold]
    pub fn explain(&self, subject: &Subject, Broken { block, demand }: Broken) -> CheckError {
        let reader = self.readers[demand.reader as usize];
        let opcode = subject.show_opcode(subject.function.insts[reader.inst].opcode);
        let name = subject.show_operand(&reader.name);
        let wanted = self.describe(subject, demand.wanted, block);
        let mut message = if reader.place == Operand::NoReg {
            format!("{opcode} takes {name} to be undefined, but it holds {wanted}")
        } else {
            let (first, end) = (demand.bytes.trailing_zeros(), demand.bytes.ilog2() + 1);
            format!(
                "{opcode} reads {name} from {}: in bytes {first}..{end}, expected {wanted}, \
                 found {}",
                subject.show_operand(&reader.place),
                self.describe(subject, demand.found, block),
            )
        };
        if let Some(inst) = demand.input_of {
            message += &format!(", as an input of instruction {}", inst.index());
        }
        if block != reader.block {
            message += &format!(", on a path from block {}", block.index());
        }
        let kind = match demand.found {
            Source::Unlisted(_) => CheckErrorKind::LiveIn,
            _ => CheckErrorKind::Value,
        };
        kind.at(reader.block, Some(reader.inst), message)
    }

    fn describe(&self, subject: &Subject, source: Source, block: BlockId) -> String {
        let output =
            |position: u32| subject.show_inst(&subject.allocation.insts[position as usize]);
        let result = |inst: InstId| {
            let opcode = subject.show_opcode(subject.function.insts[inst].opcode);
            format!("result of instruction {} ({opcode})", inst.index())
        };
        match source {
            Source::Entry(cell) => {
                let units = subject.target.unit_count();
                let on_unit = |reg: &&RegInfo| {
                    cell.index() < 2 * units
                        && reg.lanes == 1
                        && reg.unit.index() == cell.index() % units
                };
                let widest = subject.target.regs.iter().filter(on_unit).max_by_key(|reg| reg.bytes);
                let holder = widest.map_or("a slot".to_owned(), |reg| format!("${}", reg.name));
                format!("what {holder} held at the start of block {}", block.index())
            }
            Source::Result(inst, _) | Source::Constant(inst, _) => format!("the {}", result(inst)),
            Source::Stale(inst) => format!("the later {}", result(inst)),
            Source::Address(address) => {
                let Known { symbol, offset, .. } = self.derivations.known(address);
                format!("the address of symbol {} {offset:+}", symbol.index())
            }
            Source::Zero => "zeros".to_owned(),
            Source::Repeat(position, _) => format!("the result of {}", output(position)),
            Source::Input(input) => {
                format!("what was read for the {}", result(self.derivations.input(input).inst))
            }
            Source::Undefined => "no value".to_owned(),
            Source::Clobbered(position) => format!("them clobbered by {}", output(position)),
            Source::NotCarried(position) => format!("them left out by {}", output(position)),
            Source::Unlisted(block) => {
                format!("a register that is not a live-in of block {}", block.index())
            }
        }
    }
}
