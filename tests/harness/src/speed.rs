//! What allocating a file costs in time and memory, beside greedy's passes.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::{Table, Tool, Totals, llvm};

const OUTPUT: &str = "timed.mir";

/// Both allocators, ready to run on one file.
pub struct Race<'a> {
    /// Our command line, short of its output.
    pub ours: Tool,
    /// llc, told to stop once greedy is done.
    pub llc: Tool,
    /// The rows of `-time-passes` that make up greedy.
    pub greedy_passes: &'a [&'a str],
    /// The input.
    pub mir: &'a Path,
    /// Where to work.
    pub directory: &'a Path,
}

/// The figures of a file, or of several.
#[derive(Clone, Copy)]
pub struct Speed {
    instructions: f64,
    seconds: Seconds,
    memory: Memory,
}

#[derive(Clone, Copy)]
struct Seconds {
    greedy: f64,
    allocation: f64,
    checker: f64,
    /// The whole process with `--no-check`, on one thread and on two.
    unchecked: [f64; 2],
    /// Likewise with the checker.
    checked: [f64; 2],
}

/// In bytes.
#[derive(Clone, Copy)]
struct Memory {
    input: f64,
    ours: f64,
    llc: f64,
}

impl Race<'_> {
    /// Takes the best of `runs` for each time, since noise only ever adds to it. The allocators
    /// take turns, so that a change in the machine's load reaches both.
    pub fn measure(&self, runs: u32) -> Result<Speed> {
        let mut best = self.run()?;
        for _ in 1..runs {
            best.seconds = best.seconds.combine(self.run()?.seconds, f64::min);
        }
        Ok(best)
    }

    fn run(&self) -> Result<Speed> {
        let (greedy, llc) = self.greedy()?;
        let Totals { instructions, alloc: allocation, .. } = self.totals(&["--no-check"])?;
        let Totals { check: checker, .. } = self.totals(&[])?;
        let (unchecked, checked) = (self.processes(&["--no-check"])?, self.processes(&[])?);
        let (_, ours) = self.ours.clone().args(["-o", OUTPUT]).with_peak(self.directory)?;
        self.take_output()?;
        Ok(Speed {
            instructions,
            seconds: Seconds { greedy, allocation, checker, unchecked, checked },
            memory: Memory { input: fs::metadata(self.mir)?.len() as f64, ours, llc },
        })
    }

    /// The seconds in greedy's passes, and llc's peak memory.
    fn greedy(&self) -> Result<(f64, f64)> {
        let llc = self.llc.clone().args(["-filetype=null", "-o", "-", "-time-passes"]);
        let (printed, peak) = llc.with_peak(self.directory)?;
        let row = |pass: &&str| {
            let seconds = llvm::wall_time(&printed.stderr, pass);
            seconds.with_context(|| format!("llc did not time {pass}"))
        };
        Ok((self.greedy_passes.iter().map(row).sum::<Result<_>>()?, peak))
    }

    fn totals(&self, flags: &[&str]) -> Result<Totals> {
        let alloc = self.ours.clone().args(flags).args(["--jobs", "1", "-o", OUTPUT]);
        alloc.args(Totals::FLAGS).run(self.directory)?;
        self.take_output()?;
        Totals::read(self.directory)
    }

    /// The seconds that the process takes on one thread and on two, which must write the same.
    fn processes(&self, flags: &[&str]) -> Result<[f64; 2]> {
        let on_threads = |jobs| -> Result<_> {
            let alloc = self.ours.clone().args(flags).args(["--jobs", jobs, "-o", OUTPUT]);
            Ok((alloc.seconds(self.directory)?, self.take_output()?))
        };
        let (one, two) = (on_threads("1")?, on_threads("2")?);
        ensure!(one.1 == two.1, "two threads change the output for {}", self.mir.display());
        Ok([one.0, two.0])
    }

    /// Removes the output, so that the next run does not pay for that.
    fn take_output(&self) -> Result<Vec<u8>> {
        let file = self.directory.join(OUTPUT);
        let output = fs::read(&file)?;
        fs::remove_file(file)?;
        Ok(output)
    }
}

impl Seconds {
    fn combine(self, other: Self, by: fn(f64, f64) -> f64) -> Self {
        let both = |left: [f64; 2], right: [f64; 2]| [by(left[0], right[0]), by(left[1], right[1])];
        Self {
            greedy: by(self.greedy, other.greedy),
            allocation: by(self.allocation, other.allocation),
            checker: by(self.checker, other.checker),
            unchecked: both(self.unchecked, other.unchecked),
            checked: both(self.checked, other.checked),
        }
    }
}

/// A title, how many decimals to show, and the figure.
type Column = (&'static str, usize, fn(&Speed) -> f64);

const TIME: [Column; 7] = [
    ("instructions", 0, |it| it.instructions),
    ("greedy (ms)", 1, |it| it.seconds.greedy * 1e3),
    ("allocation (ms)", 1, |it| it.seconds.allocation * 1e3),
    ("times as fast", 2, Speed::times_greedy),
    ("process (ms)", 1, |it| it.seconds.unchecked[0] * 1e3),
    ("over greedy", 2, |it| it.seconds.unchecked[0] / it.seconds.greedy),
    ("checker over allocation", 2, |it| it.seconds.checker / it.seconds.allocation),
];

const THREADS_AND_MEMORY: [Column; 6] = [
    ("gain of two threads", 2, |it| it.seconds.checked[0] / it.seconds.checked[1]),
    ("with --no-check", 2, |it| it.seconds.unchecked[0] / it.seconds.unchecked[1]),
    ("input (MB)", 1, |it| it.memory.input / 1e6),
    ("peak memory (MB)", 1, |it| it.memory.ours / 1e6),
    ("over input", 2, |it| it.memory.ours / it.memory.input),
    ("over llc's", 2, |it| it.memory.ours / it.memory.llc),
];

impl Speed {
    /// How many times as fast as greedy our allocation is.
    pub fn times_greedy(&self) -> f64 {
        self.seconds.greedy / self.seconds.allocation
    }

    /// The sums of the times, with the memory figures of the largest input.
    pub fn total(files: impl IntoIterator<Item = Self>) -> Option<Self> {
        files.into_iter().reduce(|sum, file| Self {
            instructions: sum.instructions + file.instructions,
            seconds: sum.seconds.combine(file.seconds, |left, right| left + right),
            memory: if file.memory.input > sum.memory.input { file.memory } else { sum.memory },
        })
    }

    /// Prints the tables of `rows`, whose names come under `title`.
    pub fn print(title: &str, rows: &[(String, Self)]) {
        for columns in [&TIME[..], &THREADS_AND_MEMORY] {
            let mut table = Table::new([title].into_iter().chain(columns.iter().map(|it| it.0)));
            for (name, speed) in rows {
                let cell = |&(_, places, figure): &Column| format!("{:.places$}", figure(speed));
                table.push([name.clone()].into_iter().chain(columns.iter().map(cell)).collect());
            }
            print!("{table}");
        }
    }
}
