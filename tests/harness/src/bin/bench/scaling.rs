//! Shows how time and memory grow with the size of a function. `docs/performance.md` gives the
//! method.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use regalloc_harness::shapes::{SHAPES, Shape};
use regalloc_harness::{Subject, Table, Tool, Totals, target_directory};

#[derive(clap::Args)]
pub struct Options {
    /// The shapes to measure [default: all, or those for the target that --allocator names]
    #[arg(value_parser = PossibleValuesParser::new(SHAPES.iter().map(|shape| shape.name)))]
    shapes: Vec<String>,

    /// The instructions of each function or, for `dispatch`, its edges
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "5000,50000,500000")]
    #[arg(value_parser = clap::value_parser!(u32).range(100..))]
    sizes: Vec<u32>,

    /// Give up on a shape when a run takes longer than this
    #[arg(long, default_value_t = 60, value_name = "SECONDS")]
    time_limit: u32,

    /// Give up on a shape when a run needs more address space than this
    #[arg(long, default_value_t = 8, value_name = "GiB")]
    memory_limit: u32,

    /// Keep the functions in this folder, as SHAPE-SIZE.mir
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,

    /// Only write the functions
    #[arg(long, requires = "keep")]
    no_run: bool,

    #[command(flatten)]
    subject: Subject,
}

/// The titles of a [`Cost`]'s figures.
const FIGURES: [&str; 4] = ["process (ms)", "allocation (ms)", "checker (ms)", "peak memory (MB)"];

struct Cost {
    instructions: f64,
    figures: [f64; FIGURES.len()],
}

pub fn run(options: &Options) -> Result<()> {
    let directory = target_directory()?.join("bench/scaling");
    fs::create_dir_all(&directory)?;
    let titles = FIGURES.iter().flat_map(|title| [title, "growth"]);
    let mut table = Table::new(["shape", "size", "instructions"].into_iter().chain(titles));
    let (shapes, mut failed) = (options.chosen_shapes(), 0);
    for shape in &shapes {
        let mut smaller = None;
        for &size in &options.sizes {
            let mir = options.write(shape, size, &directory)?;
            if options.no_run {
                continue;
            }
            eprintln!("measuring {} at {size}", shape.name);
            let cost = options.measure(shape, &mir, &directory);
            if cost.as_ref().is_err_and(|error| format!("{error:#}").contains("too large:")) {
                table.push(vec![shape.name.into(), size.to_string(), "past a limit".into()]);
                break;
            }
            let cost = cost.inspect_err(|error| eprintln!("{} failed: {error:#}", shape.name)).ok();
            table.push(row(shape, size, cost.as_ref(), smaller.as_ref()));
            if cost.is_none() {
                failed += 1;
                break;
            }
            smaller = cost;
        }
    }
    if !options.no_run {
        print!("{table}");
    }
    ensure!(failed == 0, "{failed} of {} shapes failed", shapes.len());
    Ok(())
}

impl Options {
    fn chosen_shapes(&self) -> Vec<&'static Shape> {
        let is_chosen = |shape: &&Shape| match self.shapes[..] {
            [] => !SHAPES
                .iter()
                .any(|other| other.target != shape.target && self.subject.is_for(other.target)),
            _ => self.shapes.iter().any(|name| name == shape.name),
        };
        SHAPES.iter().filter(is_chosen).collect()
    }

    fn write(&self, shape: &Shape, size: u32, directory: &Path) -> Result<PathBuf> {
        let file = match &self.keep {
            Some(folder) => {
                fs::create_dir_all(folder)?;
                path::absolute(folder)?.join(format!("{}-{size}.mir", shape.name))
            }
            None => directory.join("shape.mir"),
        };
        fs::write(&file, shape.mir(size as usize))?;
        Ok(file)
    }

    /// The first run is held to the limits. The others are timed, and so have nothing around them.
    fn measure(&self, shape: &Shape, mir: &Path, directory: &Path) -> Result<Cost> {
        let alloc = self.subject.alloc(shape.target)?.arg(mir);
        let alloc = alloc.args(["-o", "/dev/null", "--jobs", "1"]).args(Totals::FLAGS);
        let time = ["--verbose", "--foreground", &self.time_limit.to_string()];
        let memory = format!("--as={}", u64::from(self.memory_limit) << 30);
        let limits = Tool::new("timeout").args(time).args(["prlimit", "--core=0", &memory]);
        let (_, peak) = alloc.clone().under(limits).with_peak(directory)?;

        let mut best = Cost { instructions: 0.0, figures: [f64::INFINITY; FIGURES.len()] };
        for _ in 0..self.subject.runs {
            let process = alloc.seconds(directory)?;
            let Totals { instructions, alloc, check } = Totals::read(directory)?;
            let figures = [process * 1e3, alloc * 1e3, check * 1e3, peak / 1e6];
            let figures = std::array::from_fn(|index| figures[index].min(best.figures[index]));
            best = Cost { instructions, figures };
        }
        Ok(best)
    }
}

fn row(shape: &Shape, size: u32, cost: Option<&Cost>, smaller: Option<&Cost>) -> Vec<String> {
    let mut row = vec![shape.name.to_owned(), size.to_string()];
    row.push(cost.map_or("failed".into(), |cost| cost.instructions.to_string()));
    for (index, figure) in cost.iter().flat_map(|cost| cost.figures).enumerate() {
        let growth = smaller.map(|smaller| format!("{:.1}", figure / smaller.figures[index]));
        row.extend([format!("{figure:.1}"), growth.unwrap_or_default()]);
    }
    row
}
