//! The prices of the code that the allocator adds.

use std::ops::RangeInclusive;

use toml::Spanned;

use crate::model::Costs;
use crate::parse::manifest::{self, Key, Table};
use crate::source::{Diagnostics, Span};

/// Each kind as a description names it, and as the tables do.
const KINDS: [(&str, &str); 9] = [
    ("move", "moving"),
    ("jump", "jump"),
    ("spill", "spill"),
    ("reload", "reload"),
    ("constant", "constant"),
    ("load", "load"),
    ("save", "save"),
    ("frame", "frame"),
    ("long", "long"),
];

/// Prices are divided by each other, and multiplied by frequencies.
const RANGE: RangeInclusive<f32> = 0.1..=100.0;

pub fn check(costs: &manifest::Costs, errors: &Diagnostics) -> Costs {
    for Key(kind) in costs.time.keys().filter(|it| it.0.text == "long") {
        errors.report(kind.span, "a long encoding costs only bytes", "move `long` to `bytes`");
    }
    Costs {
        time: prices(&costs.time, errors),
        bytes: prices(&costs.bytes, errors),
        pairs: costs.pairs,
    }
}

fn prices(table: &Table<Spanned<f32>>, errors: &Diagnostics) -> Vec<(&'static str, f32)> {
    let price = |(Key(kind), price): (&Key, &Spanned<f32>)| {
        let Some(&(_, field)) = KINDS.iter().find(|it| it.0 == kind.text) else {
            let hint = format!("price one of: {}", KINDS.map(|it| it.0).join(", "));
            return errors.fail(kind.span, format!("`{kind}` is nothing that has a price"), hint);
        };
        if !RANGE.contains(price.get_ref()) {
            let message = format!("a price is from {} to {}", RANGE.start(), RANGE.end());
            return errors.fail(Span::in_manifest(price.span()), message, "choose another unit");
        }
        Some((field, *price.get_ref()))
    };
    table.iter().filter_map(price).collect()
}
