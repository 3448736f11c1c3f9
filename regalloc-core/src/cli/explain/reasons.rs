//! Why each spill, reload, rematerialisation, move and fold is there, and what it costs.

use super::legend::SourceLine;
use super::{Escaped, Frequency, Report};
use crate::engine::explain::{Cause, Eviction, Reason, Why};
use crate::ir::{InstId, Origin};
use std::fmt::{self, Formatter};

pub(super) const KINDS: [&str; 5] = ["spill", "reload", "rematerialisation", "move", "fold"];

/// How far an addition looks for a source line, in rows.
const REACH: usize = 64;

impl Report<'_> {
    /// One of [`KINDS`], which are also the classes that colour the lines.
    pub(super) fn kind(&self, reason: &Reason) -> &'static str {
        match self.explanation.allocation.insts[reason.rows.start].origin {
            Origin::Spill(_) => "spill",
            Origin::Reload(_) => "reload",
            Origin::Remat(_) | Origin::RematToSlot(..) | Origin::Displaced(_) => {
                "rematerialisation"
            }
            Origin::Folded(..) => "fold",
            _ => "move",
        }
    }

    fn cost(&self, reason: &Reason) -> f32 {
        self.explanation.frequencies[reason.block] * reason.rows.len() as f32
    }

    /// Two lanes that move as one have one row between them.
    fn distinct_reasons(&self) -> Vec<&Reason> {
        let mut reasons: Vec<_> = self.explanation.reasons.iter().collect();
        reasons.sort_by_key(|reason| reason.rows.start);
        reasons.dedup_by_key(|reason| reason.rows.start);
        reasons
    }

    /// How many there are of one of [`KINDS`], and what they cost.
    pub(super) fn total(&self, kind: &str) -> (usize, f32) {
        let own = self.distinct_reasons().into_iter().filter(|reason| self.kind(reason) == kind);
        own.fold((0, 0.0), |(count, cost), it| (count + 1, cost + self.cost(it)))
    }

    /// The line of the nearest instruction of its block that has one, those that follow first.
    fn source_of(&self, reason: &Reason) -> Option<SourceLine<'_>> {
        let allocation = &self.explanation.allocation;
        let (rows, here) = (allocation.blocks[reason.block].insts.range(), reason.rows.start);
        let near = (here..rows.end).take(REACH).chain((rows.start..here).rev().take(REACH));
        near.filter_map(|row| allocation.insts[row].origin.in_place_of())
            .find_map(|it| self.input.source(it))
    }

    pub(super) fn write_totals(&self, out: &mut Formatter) -> fmt::Result {
        for kind in KINDS {
            let (count, cost) = self.total(kind);
            let plural = if count == 1 { "" } else { "s" };
            writeln!(
                out,
                "<span class=\"{kind}\">{count} {kind}{plural}</span> at a cost of {}.",
                Frequency(cost)
            )?;
        }
        writeln!(out, "</p>")
    }

    pub(super) fn write_reasons(&self, out: &mut Formatter) -> fmt::Result {
        let mut reasons = self.distinct_reasons();
        if reasons.is_empty() {
            return writeln!(out, "<p>Nothing.</p>");
        }
        reasons.sort_by(|a, b| self.cost(b).total_cmp(&self.cost(a)));
        writeln!(
            out,
            "<div class=\"reasons\"><table><tr><th class=\"number\">Cost<th>What<th>Where<th>Why"
        )?;
        for reason in reasons {
            let (cost, kind, row) =
                (Frequency(self.cost(reason)), self.kind(reason), reason.rows.start);
            write!(out, "<tr><td class=\"number\">{cost}<td><span class=\"{kind}\">{kind}</span>")?;
            let (block, why) = (self.input.block_name(reason.block), Escaped(self.why(reason)));
            write!(out, "<td><a href=\"#i{row}\">{block}</a>")?;
            if let Some(SourceLine { file, number, .. }) = self.source_of(reason) {
                write!(out, ", {}:{number}", Escaped(file))?;
            }
            writeln!(out, "<td>{why}")?;
        }
        writeln!(out, "</table></div>")
    }

    pub(super) fn why(&self, reason: &Reason) -> String {
        let (value, block) = (self.name(reason.value), |block| self.input.block_name(block));
        let opcode = |inst| self.opcode(inst);
        let purpose = match reason.why {
            Why::Saved => {
                format!("{value} must be in memory, and this is the cheapest place to store it")
            }
            Why::FillsPhi(to) => {
                format!("{value} flows into a value that {} keeps in memory", block(to))
            }
            Why::MakesWay => {
                format!("{value} makes way in a parallel move that has no free register")
            }
            Why::Read(inst) => format!("{} reads {value}", opcode(inst)),
            Why::Expected(to) => format!(
                "{} starts with {value} in this register, which suits its code or another way in",
                block(to)
            ),
            Why::Received => format!(
                "{value} arrives in a register that it cannot keep, or that would cost more later"
            ),
            Why::Delivered => {
                format!("The input copies {value} to this register, and it is elsewhere")
            }
            Why::Tied(inst) => format!(
                "{} overwrites {value}, which is still needed or not where the result goes",
                opcode(inst)
            ),
            Why::Constrained(inst) => format!(
                "{} needs {value} in another class, or beside its other lanes",
                opcode(inst)
            ),
            Why::Displaced(inst) => {
                format!("{} needs the register that {value} is in", opcode(inst))
            }
            Why::InOtherBank(inst) => format!(
                "{} takes {value} in a bank that has too few registers for all, so it is kept in another",
                opcode(inst)
            ),
            Why::InMemory(inst) => format!(
                "The bank has too few registers for all tuples, so {value} is kept in memory but around {}",
                opcode(inst)
            ),
            Why::Folded => format!(
                "The instruction works on the slot of {value}, and needs no register for it"
            ),
            Why::Recomputed => {
                format!("{value} is a known address, which takes the place of its computation")
            }
        };
        purpose + &reason.eviction.map_or(".".into(), |eviction| self.eviction(&value, eviction))
    }

    fn eviction(&self, value: &str, Eviction { block, cause, others }: Eviction) -> String {
        let block = self.input.block_name(block);
        let cause = match cause {
            Cause::Call(inst) => format!(
                "to {} in {block}, where no preserved one is left or worth saving",
                self.opcode(inst)
            ),
            Cause::Crowding { inst, live, limit } if live as usize > limit => {
                format!(
                    "at {} in {block}, where {live} values want {limit} registers",
                    self.opcode(inst)
                )
            }
            Cause::Crowding { inst, live, .. } => format!(
                "at {} in {block}, where the operands and {live} live values would take one that is not free or not worth saving",
                self.opcode(inst)
            ),
            Cause::Delivery => format!("in {block}, where it only passes into a physical one"),
            Cause::Join => format!("on the way into {block}, where other values need it more"),
        };
        match others {
            0 => format!(". {value} gives up its register {cause}."),
            1 => format!(". {value} gives up its register {cause}, and in one other place."),
            _ => format!(". {value} gives up its register {cause}, and in {others} other places."),
        }
    }

    fn opcode(&self, inst: InstId) -> String {
        self.input.opcode_name(inst).to_owned()
    }
}
