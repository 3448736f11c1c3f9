//! Which value holds which register, with time running down beside the code, and then each bank's
//! pressure.

use super::line::Line;
use super::{Escaped, Report};
use crate::engine::explain::{Pressure, Tenancy};
use crate::ir::BlockId;
use crate::tables::Unit;
use std::fmt::{self, Formatter};
use std::hash::BuildHasher;

/// In pixels, as are the other lengths.
pub(super) const LINE_HEIGHT: usize = 16;
/// What the registers share, and the most that one gets. Only those that get it have labels.
const REGISTERS_WIDTH: usize = 520;
const COLUMN_WIDTH: usize = 15;
const CURVE_WIDTH: usize = 48;
const GAP: usize = 8;
const TITLE_HEIGHT: usize = 48;
const CHARACTER_WIDTH: usize = 6;

pub(super) struct Chart<'a> {
    report: Report<'a>,
    /// Those that ever hold a value, in order, each with its name.
    units: Vec<(Unit, &'a str)>,
    column_width: usize,
    curves: Vec<Curve<'a>>,
}

struct Curve<'a> {
    pressure: &'a Pressure,
    left: usize,
    /// The count at its right end.
    top: usize,
    steps: Vec<(usize, u8)>,
}

impl<'a> Chart<'a> {
    pub fn new(report: Report<'a>) -> Self {
        let mut used: Vec<Unit> = report.explanation.tenancies.iter().map(|it| it.unit).collect();
        used.sort_unstable();
        used.dedup();
        let named = |unit| {
            let views = report.target.regs.iter().filter(|reg| reg.unit == unit && reg.lanes == 1);
            (unit, views.max_by_key(|reg| reg.bytes).map_or("", |reg| reg.name))
        };
        let column_width = (REGISTERS_WIDTH / used.len().max(1)).clamp(2, COLUMN_WIDTH);
        let lefts = (used.len() * column_width + GAP..).step_by(CURVE_WIDTH + GAP);
        let curves = report.explanation.pressures.iter().zip(lefts).map(|(pressure, left)| {
            let (top, steps) = report.scale(pressure);
            Curve { pressure, left, top, steps }
        });
        Self {
            report,
            curves: curves.collect(),
            units: used.into_iter().map(named).collect(),
            column_width,
        }
    }

    fn width(&self) -> usize {
        self.units.len() * self.column_width + self.curves.len() * (CURVE_WIDTH + GAP) + 1
    }

    pub fn write_titles(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "<svg width=\"{}\" height=\"{TITLE_HEIGHT}\">", self.width())?;
        let every = COLUMN_WIDTH.div_ceil(self.column_width);
        for (column, (_, name)) in self.units.iter().enumerate().step_by(every) {
            let (x, y) = (column * self.column_width + 10, TITLE_HEIGHT - 2);
            write!(
                out,
                "<text transform=\"translate({x} {y})rotate(-90)\">{}</text>",
                Escaped(name)
            )?;
        }
        for curve in &self.curves {
            let name = Escaped(self.report.target.banks[curve.pressure.bank].name);
            write!(out, "<text x=\"{}\" y=\"{}\">{name}</text>", curve.left, TITLE_HEIGHT - 2)?;
        }
        write!(out, "</svg>")
    }

    pub fn write_block(&self, out: &mut Formatter, block: BlockId, lines: &[Line]) -> fmt::Result {
        write!(out, "<svg width=\"{}\" height=\"{}\">", self.width(), LINE_HEIGHT * lines.len())?;
        // The line and the row of each instruction that is shown.
        let rows: Vec<_> =
            lines.iter().enumerate().filter_map(|(line, it)| Some((line, it.row?))).collect();
        let tenancies = &self.report.explanation.tenancies;
        let own = &tenancies[tenancies.partition_point(|it| it.block < block)..];
        for tenancy in own.iter().take_while(|it| it.block == block) {
            let [first, end] = [tenancy.rows.start, tenancy.rows.end]
                .map(|row| rows.partition_point(|it| it.1 < row));
            let top = if first == 0 { 0 } else { rows[first - 1].0 + 1 };
            let bottom = if end == rows.len() { lines.len() } else { rows[end.max(1) - 1].0 + 1 };
            self.write_tenancy(out, tenancy, top * LINE_HEIGHT..bottom.max(top) * LINE_HEIGHT)?;
        }
        self.curves.iter().try_for_each(|curve| curve.write(out, &rows, lines.len()))?;
        write!(out, "</svg>")
    }

    fn write_tenancy(
        &self,
        out: &mut Formatter,
        tenancy: &Tenancy,
        span: std::ops::Range<usize>,
    ) -> fmt::Result {
        let column = self.units.partition_point(|it| it.0 < tenancy.unit);
        let (x, y, width) = (column * self.column_width, span.start, self.column_width - 1);
        let (name, height) = (self.report.name(tenancy.value), span.len().saturating_sub(1));
        let hue = rustc_hash::FxBuildHasher.hash_one(&name) % 360;
        write!(
            out,
            "<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" fill=\"hsl({hue} 60% 78%)\">"
        )?;
        write!(
            out,
            "<title>{} in {}</title></rect>",
            Escaped(&name),
            Escaped(self.units[column].1)
        )?;
        if self.column_width == COLUMN_WIDTH && height > name.len() * CHARACTER_WIDTH {
            write!(
                out,
                "<text transform=\"translate({} {})rotate(90)\">{}</text>",
                x + 3,
                y + 2,
                Escaped(name)
            )?;
        }
        Ok(())
    }
}

impl Curve<'_> {
    fn write(&self, out: &mut Formatter, rows: &[(usize, usize)], lines: usize) -> fmt::Result {
        let (x, height) =
            (|count: usize| self.left + CURVE_WIDTH * count / self.top, lines * LINE_HEIGHT);
        write!(out, "<path class=\"curve\" d=\"M{} 0", self.left)?;
        for run in rows.chunk_by(|a, b| self.pressure.live[a.1] == self.pressure.live[b.1]) {
            let (line, row) = run[run.len() - 1];
            write!(out, "H{}V{}", x(self.pressure.live[row] as usize), (line + 1) * LINE_HEIGHT)?;
        }
        write!(out, "V{height}H{}z\"/>", self.left)?;
        let limit = Some(("limit", self.pressure.limit)).filter(|it| it.1 <= self.top);
        let mut marks = limit.into_iter().chain(self.steps.last().map(|step| ("step", step.0)));
        marks.try_for_each(|(class, count)| {
            write!(out, "<path class=\"{class}\" d=\"M{} 0V{height}\"/>", x(count))
        })
    }
}
