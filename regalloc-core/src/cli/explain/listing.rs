//! Each block's code before and after allocation, line by line beside its chart.

use super::chart::{Chart, LINE_HEIGHT};
use super::legend::SourceLine;
use super::line::Line;
use super::{Escaped, Frequency, Report};
use crate::engine::explain::Reason;
use crate::ir::{BlockId, InstId};
use crate::tables::Traits;
use std::fmt::{self, Display, Formatter};

/// That of a block's heading, in pixels.
const HEADING_HEIGHT: usize = 25;

pub(super) struct Listing<'a> {
    report: Report<'a>,
    chart: Chart<'a>,
    /// For each row.
    reasons: Vec<Option<&'a Reason>>,
}

impl<'a> Listing<'a> {
    pub fn new(report: Report<'a>) -> Self {
        let mut reasons = vec![None; report.explanation.allocation.insts.len()];
        for reason in report.explanation.reasons.iter().rev() {
            reasons[reason.rows.clone()].fill(Some(reason));
        }
        Self { report, chart: Chart::new(report), reasons }
    }

    /// Debug instructions are left out.
    fn lines(&self, block: BlockId) -> Vec<Line<'a>> {
        let (function, allocation) =
            (self.report.input.function(), &self.report.explanation.allocation);
        let own = function.blocks.get(block.index()).map_or(0..0, |block| block.insts.range());
        let end = InstId::new(own.end);
        let (mut inputs, mut lines) = (own.map(InstId::new).peekable(), Vec::new());
        let rows = allocation.blocks[block].insts.range();
        let source = |row: usize| allocation.insts[row].origin.in_place_of();
        let mut next_kept = None;
        for row in rows.clone() {
            // What is dropped goes ahead of what is inserted, which often stands for it.
            if next_kept.is_none_or(|(kept, _)| kept < row) {
                next_kept = Some(
                    (row..rows.end)
                        .find_map(|it| Some((it, source(it)?)))
                        .unwrap_or((rows.end, end)),
                );
            }
            while let Some(passed) = inputs.next_if(|&next| next_kept.is_some_and(|it| next < it.1))
            {
                lines.push(Line { input: Some(passed), ..Line::default() });
            }
            lines.push(Line {
                input: inputs.next_if(|&next| Some(next) == source(row)),
                row: Some(row),
                source: None,
            });
        }
        lines.extend(inputs.map(|input| Line { input: Some(input), ..Line::default() }));
        lines.retain(|line| {
            line.input.is_none_or(|it| !function.insts[it].traits.contains(Traits::DEBUG))
        });
        self.with_source(lines)
    }

    /// Each run of instructions from one line of source is headed by that line.
    fn with_source(&self, lines: Vec<Line<'a>>) -> Vec<Line<'a>> {
        let (mut all, mut last) = (Vec::with_capacity(lines.len()), None);
        for line in lines {
            let source = line.input.and_then(|inst| self.report.input.source(inst));
            if source.is_some() && source != last {
                all.push(Line { source, ..Line::default() });
                last = source;
            }
            all.push(line);
        }
        all
    }

    fn write_block(&self, out: &mut Formatter, block: BlockId) -> fmt::Result {
        let lines = self.lines(block);
        let height = HEADING_HEIGHT + LINE_HEIGHT * lines.len();
        write!(
            out,
            "<section id=\"b{}\" style=\"contain-intrinsic-height:auto {height}px\">",
            block.index()
        )?;
        self.write_heading(out, block)?;
        writeln!(out, "<div class=\"row\"><pre>")?;
        for line in &lines {
            if let Some(SourceLine { file, number, text }) = line.source {
                let (file, text) = (Escaped(file), Escaped(text.replace('\t', " ")));
                write!(out, "<span class=\"source\">{file}:{number}: {text}</span>")?;
            }
            let input = line.input.map(|inst| self.report.input.input_line(inst));
            writeln!(out, "{}", Escaped(input.unwrap_or_default()))?;
        }
        writeln!(out, "</pre><pre>")?;
        for line in &lines {
            line.row.map_or(Ok(()), |row| self.write_row(out, row))?;
            writeln!(out)?;
        }
        write!(out, "</pre>")?;
        self.chart.write_block(out, block, &lines)?;
        writeln!(out, "</div></section>")
    }

    fn write_heading(&self, out: &mut Formatter, block: BlockId) -> fmt::Result {
        let Report { input, explanation, .. } = self.report;
        let (info, frequency) =
            (&explanation.allocation.blocks[block], Frequency(explanation.frequencies[block]));
        write!(out, "<h3>{}{}", input.block_name(block), Escaped(input.block_suffix(block)))?;
        if let Some((from, _)) = info.split_edge {
            write!(out, ", added on an edge from {}", input.block_name(from))?;
        }
        write!(out, " &middot; runs {frequency} times a call")?;
        for (position, to) in info.successors.iter().map(|edge| edge.block).enumerate() {
            let lead = if position == 0 { " &middot; to" } else { "," };
            write!(out, "{lead} <a href=\"#b{}\">{}</a>", to.index(), input.block_name(to))?;
        }
        write!(out, "</h3>")
    }

    fn write_row(&self, out: &mut Formatter, row: usize) -> fmt::Result {
        let (report, allocation) = (&self.report, &self.report.explanation.allocation);
        let text =
            Escaped(report.input.allocated_line(report.target, allocation, &allocation.insts[row]));
        let Some(reason) = self.reasons[row] else { return text.fmt(out) };
        let (kind, why) = (report.kind(reason), Escaped(report.why(reason)));
        write!(out, "<a id=\"i{row}\" class=\"{kind}\" title=\"{why}\">{text}</a>")
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "<div class=\"row titles\"><div>Before</div><div>After</div>")?;
        self.chart.write_titles(out)?;
        writeln!(out, "</div>")?;
        self.report
            .explanation
            .allocation
            .layout
            .iter()
            .try_for_each(|&block| self.write_block(out, block))
    }
}
