//! The whole function at a glance: each bank's pressure against its limit, and the frequencies.

use super::{Escaped, Frequency, Report};
use crate::engine::explain::Pressure;
use crate::ir::BlockId;
use std::fmt::{self, Formatter};

/// In pixels. Where there are more rows than this, each pixel shows the highest of its rows.
const WIDTH: usize = 1100;
const LABEL_WIDTH: usize = 250;
const PRESSURE_HEIGHT: f32 = 64.0;
const FREQUENCY_HEIGHT: f32 = 28.0;
const GAP: f32 = 14.0;
/// The least distance between two labels.
const TEXT_HEIGHT: f32 = 10.0;

impl Report<'_> {
    pub(super) fn write_overview(&self, out: &mut Formatter) -> fmt::Result {
        let (allocation, pressures) = (&self.explanation.allocation, &self.explanation.pressures);
        let rows_of =
            |&block: &BlockId| allocation.blocks[block].insts.range().map(move |row| (block, row));
        let rows: Vec<_> = allocation.layout.iter().flat_map(rows_of).collect();
        let slices: Vec<_> = rows.chunks(rows.len().div_ceil(WIDTH).max(1)).collect();
        let height = (PRESSURE_HEIGHT + GAP) * pressures.len() as f32 + FREQUENCY_HEIGHT + GAP;
        let width = WIDTH + LABEL_WIDTH;
        writeln!(
            out,
            "<svg id=\"overview\" viewBox=\"0 0 {width} {height}\" style=\"max-width:{width}px\">"
        )?;
        let mut base = 0.0;
        for pressure in pressures {
            base += PRESSURE_HEIGHT + GAP;
            let peaks = slices.iter().map(|rows| rows.iter().map(|it| pressure.live[it.1]).max());
            self.write_pressure(out, pressure, &peaks.flatten().collect::<Vec<_>>(), base)?;
        }
        let hottest = |rows: &&[(BlockId, usize)]| {
            rows.iter().map(|it| self.explanation.frequencies[it.0]).fold(0.0, f32::max)
        };
        write_frequencies(out, &slices.iter().map(hottest).collect::<Vec<_>>(), height)?;

        let (step, mut x) = (WIDTH as f32 / slices.len() as f32, 0.0);
        for run in slices.chunk_by(|a, b| a[0].0 == b[0].0) {
            let (block, width) = (run[0][0].0, step * run.len() as f32);
            write!(
                out,
                "<a href=\"#b{}\"><title>{}</title>",
                block.index(),
                self.input.block_name(block)
            )?;
            writeln!(
                out,
                "<rect x=\"{x:.1}\" width=\"{width:.1}\" height=\"{height}\" opacity=\"0\"/></a>"
            )?;
            x += width;
        }
        writeln!(out, "</svg>")
    }

    fn write_pressure(
        &self,
        out: &mut Formatter,
        pressure: &Pressure,
        peaks: &[u32],
        base: f32,
    ) -> fmt::Result {
        let (peak, bank) = (
            peaks.iter().copied().max().unwrap_or(0),
            Escaped(self.target.banks[pressure.bank].name),
        );
        let (top, steps) = self.scale(pressure);
        let y = |count: usize| base - PRESSURE_HEIGHT * count as f32 / top as f32;
        write_area(out, "curve", peaks.iter().map(|&count| y(count as usize)), base)?;
        let limit = (pressure.limit <= top)
            .then(|| (pressure.limit, "limit", format!("limit: {}", pressure.limit)));
        let steps = steps
            .iter()
            .rev()
            .map(|&(count, waves)| (count, "step", format!("{count}: {waves} waves")));
        let mut labelled = f32::MIN;
        for (count, class, label) in limit.into_iter().chain(steps) {
            writeln!(out, "<path class=\"{class}\" d=\"M0 {:.1}H{WIDTH}\"/>", y(count))?;
            if y(count) >= labelled + TEXT_HEIGHT {
                labelled = y(count);
                writeln!(
                    out,
                    "<text x=\"{}\" y=\"{:.1}\">{label}</text>",
                    WIDTH + 4,
                    labelled + 3.0
                )?;
            }
        }
        let x = WIDTH + 100;
        writeln!(
            out,
            "<text x=\"{x}\" y=\"{base}\">{bank}: {peak} live of {}</text>",
            pressure.limit
        )
    }

    /// The count at the top of a bank's chart, and the occupancy steps below its limit up to there.
    /// A budget that is far off would flatten the curve, so the chart ends at the next step.
    pub(super) fn scale(&self, pressure: &Pressure) -> (usize, Vec<(usize, u8)>) {
        let peak = pressure.live.iter().copied().max().unwrap_or(0) as usize;
        let own =
            self.input.function().setup.occupancy.iter().filter(|it| it.bank == pressure.bank);
        let mut steps: Vec<_> = own.map(|step| (usize::from(step.registers), step.waves)).collect();
        let next = steps.iter().map(|step| step.0).find(|&count| count >= peak);
        let top = next.unwrap_or(pressure.limit).max(peak).max(1);
        steps.retain(|&(count, _)| count <= top && count < pressure.limit);
        (top, steps)
    }
}

/// On a scale of roots, so that what is cold still shows.
fn write_frequencies(out: &mut Formatter, frequencies: &[f32], base: f32) -> fmt::Result {
    let most = frequencies.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    let tops = frequencies.iter().map(|it| base - FREQUENCY_HEIGHT * (it / most).cbrt());
    write_area(out, "heat", tops, base)?;
    writeln!(
        out,
        "<text x=\"{}\" y=\"{}\">frequency: up to {}</text>",
        WIDTH + 100,
        base - 2.0,
        Frequency(most)
    )
}

fn write_area(
    out: &mut Formatter,
    class: &str,
    tops: impl ExactSizeIterator<Item = f32>,
    base: f32,
) -> fmt::Result {
    let step = WIDTH as f32 / tops.len().max(1) as f32;
    write!(out, "<path class=\"{class}\" d=\"M0 {base}")?;
    for (position, top) in tops.enumerate() {
        write!(out, "V{top:.1}H{:.1}", step * (position + 1) as f32)?;
    }
    writeln!(out, "V{base}z\"/>")
}
