//! The parts of the page, in order, and how they look.

use super::listing::Listing;
use super::{Escaped, Report};
use crate::ir::Function;
use crate::tables::Traits;
use std::fmt::{self, Display, Formatter};

/// Only the blocks that are on the screen are laid out, which keeps a large function usable.
const STYLE: &str = "
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2330; background: #fff; margin: 16px 24px }
h1 { font-size: 22px; margin: 0; overflow-wrap: anywhere }
h2 { font-size: 16px; margin: 18px 0 6px }
h3 { font-size: 13px; margin: 0; padding: 3px 6px; background: #eef1f5; white-space: nowrap }
p { margin: 4px 0; color: #566072 }
a { color: #1a56b8; text-decoration: none }
table { border-collapse: collapse }
td, th { padding: 1px 12px 1px 4px; text-align: left; vertical-align: top }
th { position: sticky; top: 0; background: #eef1f5 }
.number { text-align: right; font-variant-numeric: tabular-nums }
.reasons { max-height: 196px; overflow: auto; border: 1px solid #d5dae2 }
.reasons table { width: 100% }
.reasons td:not(:last-child) { white-space: nowrap }
code, pre, text { font: 12px/16px ui-monospace, monospace }
text { font-size: 10px; fill: #1c2330 }
pre { margin: 0; overflow-x: auto; scrollbar-width: none }
pre a { color: inherit; scroll-margin-top: 160px }
section { content-visibility: auto; scroll-margin-top: 60px }
.row { display: grid; grid-template-columns: minmax(280px, 1fr) minmax(280px, 1fr) auto; gap: 10px }
.row svg { display: block }
.titles { position: sticky; top: 0; z-index: 1; background: #fff; align-items: end; font-weight: 600 }
:target:not(section) { outline: 2px solid #1c2330 }
.spill { background: #fbd5d5 } .reload { background: #fde2bd } .fold { background: #fbf2c0 }
.move { background: #d6e6fb } .rematerialisation { background: #d3f0d9 }
.source { color: #566072; font-weight: 600 }
.curve { fill: #9db8dd } .heat { fill: #e9a35c }
.limit { stroke: #c0262d } .step { stroke: #566072; stroke-dasharray: 3 3 }
";

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// All up to the heading.
pub(super) fn write_head(out: &mut Formatter, title: &str) -> fmt::Result {
    let title = Escaped(title);
    writeln!(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">")?;
    writeln!(out, "<meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">")?;
    writeln!(out, "<title>{title}</title>\n<style>{STYLE}</style>\n<h1>{title}</h1>")
}

impl Display for Report<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write_head(out, self.input.title())?;
        let Function { blocks, insts, .. } = self.input.function();
        let insts = insts.iter().filter(|inst| !inst.traits.contains(Traits::DEBUG)).count();
        let blocks = blocks.len();
        writeln!(
            out,
            "<p>{}: {insts} instructions in {blocks} blocks. ",
            Escaped(self.target.name)
        )?;
        self.write_totals(out)?;
        writeln!(out, "<h2>Pressure and frequency</h2>")?;
        writeln!(out, "<p>From the first block to the last. A click leads to the code.</p>")?;
        self.write_overview(out)?;
        writeln!(out, "<h2>What was added, dearest first</h2>")?;
        writeln!(
            out,
            "<p>The cost is in instructions that one call of the function executes, by the blocks' frequencies. A fold counts for its memory access.</p>"
        )?;
        self.write_reasons(out)?;
        writeln!(out, "<h2>Code</h2>")?;
        Listing::new(*self).fmt(out)?;
        writeln!(out, "</html>")
    }
}
