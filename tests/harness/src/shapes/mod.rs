//! Functions of any size, in the shapes that make allocators take more than linear time.
//!
//! What makes each shape hard grows with its size: a larger nest is deeper, not repeated. The
//! functions are valid MIR, which llc accepts too. They are not meant to be run.

mod amdgpu;
mod x86_64;

use std::fmt::{Display, Write};

/// A family of functions.
pub struct Shape {
    /// What reports call it.
    pub name: &'static str,
    /// As in `regalloc-<target>`.
    pub target: &'static str,
    build: fn(&mut Text, usize),
}

/// Every shape.
pub static SHAPES: &[Shape] = &[
    Shape { name: "live", target: "x86_64", build: x86_64::all_live },
    Shape { name: "calls", target: "x86_64", build: x86_64::calls },
    Shape { name: "diamonds", target: "x86_64", build: x86_64::diamonds },
    Shape { name: "nest", target: "x86_64", build: x86_64::nest },
    Shape { name: "counters", target: "x86_64", build: x86_64::counted_nest },
    Shape { name: "irreducible", target: "x86_64", build: x86_64::irreducible },
    Shape { name: "switch", target: "x86_64", build: x86_64::switch },
    Shape { name: "dispatch", target: "x86_64", build: x86_64::dispatch },
    Shape { name: "tuples", target: "amdgpu", build: amdgpu::wide_tuples },
];

impl Shape {
    /// A file with one function of about `size` instructions or, for `dispatch`, edges.
    pub fn mir(&self, size: usize) -> String {
        let mut text = Text::default();
        (self.build)(&mut text, size);
        let Text { ir, header, body } = text;
        format!("{ir}---\nname: f\ntracksRegLiveness: true\n{header}body: |\n{body}...\n")
    }
}

/// The parts of a file.
#[derive(Default)]
struct Text {
    ir: &'static str,
    header: String,
    body: String,
}

impl Text {
    fn block(&mut self, number: usize, successors: impl IntoIterator<Item = usize>) {
        writeln!(self.body, "  bb.{number}:").expect("a string takes any text");
        let successors = list(successors, |block| format!("%bb.{block}"));
        if !successors.is_empty() {
            self.line(format_args!("successors: {successors}"));
        }
    }

    fn line(&mut self, line: impl Display) {
        writeln!(self.body, "    {line}").expect("a string takes any text");
    }
}

fn list(numbers: impl IntoIterator<Item = usize>, item: impl Fn(usize) -> String) -> String {
    numbers.into_iter().map(item).collect::<Vec<_>>().join(", ")
}

/// A number below `bound` that has no pattern in `seed`.
fn scatter(seed: usize, bound: usize) -> usize {
    fastrand::Rng::with_seed(seed as u64).usize(..bound)
}
