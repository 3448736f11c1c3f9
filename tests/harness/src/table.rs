//! Aligned tables that are also Markdown, so that they can go into the documentation as they are.

use std::fmt;

/// One figure from each allocator.
#[derive(Clone, Copy, Default)]
pub struct Pair<T> {
    /// Ours.
    pub ours: T,
    /// Greedy's.
    pub greedy: T,
}

impl<T> Pair<T> {
    /// Takes the same figure from both.
    pub fn map<'a, U>(&'a self, figure: impl Fn(&'a T) -> U) -> Pair<U> {
        Pair { ours: figure(&self.ours), greedy: figure(&self.greedy) }
    }
}

/// The first column holds names and the others numbers.
pub struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with only its header.
    pub fn new(header: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { rows: vec![header.into_iter().map(Into::into).collect()] }
    }

    /// Appends a row, whose last cells may be left out.
    pub fn push(&mut self, mut row: Vec<String>) {
        row.resize(self.rows[0].len(), String::new());
        self.rows.push(row);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widest = |column: usize| self.rows.iter().map(|row| row[column].len()).max();
        let widths: Vec<_> = (0..self.rows[0].len()).filter_map(widest).collect();
        for (index, row) in self.rows.iter().enumerate() {
            write!(out, "| {:1$} |", row[0], widths[0])?;
            for (cell, width) in row.iter().zip(&widths).skip(1) {
                write!(out, " {cell:>width$} |")?;
            }
            if index == 0 {
                write!(out, "\n|{}|", "-".repeat(widths[0] + 2))?;
                widths[1..]
                    .iter()
                    .try_for_each(|width| write!(out, "{}:|", "-".repeat(width + 1)))?;
            }
            writeln!(out)?;
        }
        writeln!(out)
    }
}
