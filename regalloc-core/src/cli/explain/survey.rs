//! A file's functions as they go by: the page of the one that is wanted, and a line for each.

use super::legend::Legend;
use super::page::write_head;
use super::reasons::KINDS;
use super::{Escaped, Frequency, Report};
use crate::cli::failure::{Blame, Failure};
use crate::tables::Target;
use crate::{Allocator, Error, check};
use std::fmt::{self, Display, Formatter};

/// How many functions a message names.
const MOST_NAMES: usize = 8;

#[derive(Default)]
pub(super) struct Survey<'a> {
    wanted: Option<&'a str>,
    /// Those that are not wanted.
    passed: Vec<String>,
    entries: Vec<Entry>,
    /// That of the first function that is wanted.
    page: Option<String>,
    allocators: Vec<(&'static Target, Allocator)>,
}

struct Entry {
    name: String,
    cost: f32,
    /// For each of [`KINDS`].
    counts: [usize; KINDS.len()],
}

/// The functions of a file, dearest first. It is displayed as a table of plain text.
pub(super) struct Ranking(Vec<Entry>);

impl<'a> Survey<'a> {
    /// With no name, every function is wanted.
    pub fn new(wanted: Option<&'a str>) -> Self {
        Self { wanted, ..Self::default() }
    }

    /// Whether the function that goes by these names is to be [added](Self::add). A name in C++ may be
    /// given without its parameters and its result.
    pub fn wants(&mut self, symbol: &str, title: &str) -> bool {
        let head = title.rfind('(').map_or(title, |parameters| &title[..parameters]);
        let before_arguments = head.find('<').unwrap_or(head.len());
        let bare = head[..before_arguments].rfind(' ').map_or(head, |result| &head[result + 1..]);
        let names = [symbol, title, bare, head];
        let is_wanted = self.wanted.is_none_or(|wanted| names.contains(&wanted));
        self.passed.extend((!is_wanted).then(|| names[2].to_owned()));
        is_wanted
    }

    pub fn add(&mut self, target: &'static Target, input: &dyn Legend) -> Result<(), Error> {
        let explanation = &self.allocator(target).explain(input.function())?;
        check(target, input.function(), &explanation.allocation)?;
        let report = Report { target, input, explanation };
        let totals = KINDS.map(|kind| report.total(kind));
        let (counts, cost) = (totals.map(|it| it.0), totals.iter().map(|it| it.1).sum());
        self.entries.push(Entry { name: input.title().to_owned(), cost, counts });
        self.page.get_or_insert_with(|| report.to_string());
        Ok(())
    }

    fn allocator(&mut self, target: &'static Target) -> &mut Allocator {
        match self.allocators.iter().position(|it| std::ptr::eq(it.0, target)) {
            Some(known) => &mut self.allocators[known].1,
            None => &mut self.allocators.push_mut((target, Allocator::new(target))).1,
        }
    }

    /// The page, if there is no doubt whose it is to be, and the ranking.
    pub fn finish(mut self, file: &str) -> Result<(Option<String>, Ranking), Failure> {
        self.entries.sort_by(|a, b| b.cost.total_cmp(&a.cost));
        let is_several = self.entries.iter().any(|it| it.name != self.entries[0].name);
        let problem = match self.wanted {
            Some(wanted) if is_several => {
                let names = self.entries.iter().map(|it| it.name.clone()).collect();
                format!("has several functions `{wanted}`: {}", first_few(names))
            }
            _ if !self.entries.is_empty() => {
                return Ok((self.page.filter(|_| !is_several), Ranking(self.entries)));
            }
            Some(wanted) if !self.passed.is_empty() => {
                self.passed
                    .sort_by_cached_key(|name| (strsim::levenshtein(name, wanted), name.clone()));
                self.passed.dedup();
                let nearest = first_few(self.passed);
                format!(
                    "has no function `{wanted}` that is allocated here; the nearest are {nearest}"
                )
            }
            _ => "has no functions that are allocated here".to_owned(),
        };
        Err(Failure::new(Blame::Input, format!("{file} {problem}")))
    }
}

fn first_few(mut names: Vec<String>) -> String {
    names.truncate(MOST_NAMES);
    names.join(", ")
}

impl Ranking {
    /// The same table as a page.
    pub fn page(&self, file: &str) -> impl Display {
        fmt::from_fn(move |out| {
            write_head(out, file)?;
            writeln!(out, "<p>What allocation adds to one call of each function, dearest first. ")?;
            writeln!(out, "<code>--function NAME</code> gives the page of one.</p>")?;
            writeln!(out, "<pre>{}</pre>\n</html>", Lines(self))
        })
    }
}

/// Escaped line by line, so that the line ends stay.
struct Lines<T>(T);

impl<T: Display> Display for Lines<T> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.0.to_string().lines().try_for_each(|line| writeln!(out, "{}", Escaped(line)))
    }
}

impl Display for Ranking {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{:>10}", "cost")?;
        KINDS.iter().try_for_each(|kind| write!(out, "  {kind}s"))?;
        writeln!(out, "  function")?;
        for Entry { name, cost, counts } in &self.0 {
            write!(out, "{:>10}", Frequency(*cost).to_string())?;
            for (kind, count) in KINDS.iter().zip(counts) {
                write!(out, "  {count:>width$}", width = kind.len() + 1)?;
            }
            writeln!(out, "  {}", name.replace(char::is_control, "\u{fffd}"))?;
        }
        Ok(())
    }
}
