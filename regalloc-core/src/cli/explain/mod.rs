//! `explain`: one function's allocation as a page of HTML, or what each function of a file costs.
//!
//! The page has no script and fetches nothing, and its policy forbids both. Whatever comes from the
//! input goes through [`Escaped`].

mod chart;
mod command;
#[cfg(unix)]
mod compiled;
mod legend;
mod line;
mod listing;
mod overview;
mod page;
mod reasons;
mod survey;

pub(super) use command::Explain;

use crate::engine::explain::{Explanation, Name};
use crate::tables::Target;
use legend::Legend;
use std::fmt::{self, Display};

/// Displayed as the page.
#[derive(Clone, Copy)]
struct Report<'a> {
    target: &'a Target,
    input: &'a dyn Legend,
    explanation: &'a Explanation,
}

impl Report<'_> {
    fn name(&self, value: Name) -> String {
        value.map_or("(unnamed)".to_owned(), |operand| self.input.register_name(operand))
    }
}

/// Text that stays text, between tags or within an attribute's double quotes.
struct Escaped<T>(T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|character| match character {
            '&' => out.write_str("&amp;"),
            '<' => out.write_str("&lt;"),
            '>' => out.write_str("&gt;"),
            '"' => out.write_str("&quot;"),
            _ if character.is_control() => out.write_str("\u{fffd}"),
            _ => write!(out, "{character}"),
        })
    }
}

/// Executions per call, to about three digits.
struct Frequency(f32);

impl Display for Frequency {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            0.0 | 100.0.. => write!(out, "{:.0}", self.0),
            1.0.. => write!(out, "{:.1}", self.0),
            0.001.. => write!(out, "{:.3}", self.0),
            _ => write!(out, "{:.0e}", self.0),
        }
    }
}
