//! How good the generated code is: its size, and what it executes under cachegrind.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regalloc_harness::{Build, Cache, Tool, fingerprint, llvm};

use super::listing::Listing;

const ALLOCATED: &str = "allocated.mir";
const ASSEMBLY: &str = "program.s";
const OBJECT: &str = "program.o";
const COUNTS: &str = "cachegrind.out";
/// Holds the key of the code that was last measured in its directory.
const STAMP: &str = "measured";
/// All that a variant leaves: its key, and its figures.
const RECORD: &str = "figures.json";

pub struct Quality {
    pub figures: Figures,
    pub listing: Listing,
    /// Holds the executable.
    pub directory: PathBuf,
}

#[derive(Clone, Copy)]
pub struct Figures {
    /// Of the whole process, the C library included.
    pub total: Events,
    pub code_bytes: u64,
}

/// What cachegrind counted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Events {
    pub instructions: u64,
    /// Reads and writes of data.
    pub accesses: u64,
}

pub fn of_greedy(cache: &Cache, build: &Build, mir: &Path) -> Result<Quality> {
    of_stock(cache, build, llvm::resume_with_greedy(mir))
}

/// Of a run of llc that nothing of ours has a part in.
pub fn of_stock(cache: &Cache, build: &Build, llc: Tool) -> Result<Quality> {
    let valgrind = Tool::new("valgrind").arg("--version").run(Path::new("."))?.stdout;
    let steps = steps(llc, build);
    let name = format!("{}-greedy", build.label());
    read(&cache.entry(&name, (&steps, valgrind), |directory| run(&steps, build, directory))?)
}

/// Of a run of llc that loads the plug-in.
pub fn of_plugin(llc: Tool, build: &Build, directory: &Path) -> Result<Quality> {
    Cache::empty_directory(directory)?;
    run(&steps(llc, build), build, directory)?;
    read(directory)
}

pub fn of_ours(alloc: &Tool, build: &Build, mir: &Path, directory: &Path) -> Result<Quality> {
    let (steps, key) = allocate(alloc, build, mir, directory)?;
    if !was_measured(directory, &key) {
        fs::write(directory.join(STAMP), "")?;
        run(&steps, build, directory)?;
        fs::write(directory.join(STAMP), key)?;
    }
    read(directory)
}

/// The figures of a build that may differ from `default`. Its files are kept only if it fails.
pub fn of_variant(
    alloc: &Tool,
    build: &Build,
    mir: &Path,
    directory: &Path,
    default: &Quality,
) -> Result<Figures> {
    let (steps, key) = allocate(alloc, build, mir, directory)?;
    let figures = match recorded(directory, &key) {
        Some(figures) => figures,
        None if was_measured(&default.directory, &key) => default.figures,
        None => run(&steps, build, directory).and_then(|()| read(directory))?.figures,
    };
    Cache::empty_directory(directory)?;
    let Figures { total, code_bytes } = figures;
    let record = (key, total.instructions, total.accesses, code_bytes);
    fs::write(directory.join(RECORD), serde_json::to_vec(&record)?)?;
    Ok(figures)
}

/// Allocates, and returns the steps that remain and a key for their result. Those take far longer,
/// and are only repeated if the code has changed.
fn allocate(alloc: &Tool, build: &Build, mir: &Path, directory: &Path) -> Result<(Steps, String)> {
    fs::create_dir_all(directory)?;
    let printed = alloc.clone().arg(mir).args(["-o", ALLOCATED]).with_deadline().run(directory)?;
    eprint!("{}", printed.stderr);
    let steps = steps(llvm::resume_allocated(Path::new(ALLOCATED)), build);
    let key = fingerprint((&steps, mir, fs::read(directory.join(ALLOCATED))?));
    Ok((steps, key))
}

fn was_measured(directory: &Path, key: &str) -> bool {
    fs::read_to_string(directory.join(STAMP)).is_ok_and(|previous| previous == key)
}

fn recorded(directory: &Path, key: &str) -> Option<Figures> {
    let (previous, instructions, accesses, code_bytes): (String, _, _, _) =
        serde_json::from_slice(&fs::read(directory.join(RECORD)).ok()?).ok()?;
    (previous == key).then_some(Figures { total: Events { instructions, accesses }, code_bytes })
}

/// The commands that lead from MIR to counts.
#[derive(Hash)]
struct Steps {
    compile: [Tool; 3],
    count: Tool,
}

fn steps(resume: Tool, build: &Build) -> Steps {
    // Debug information for the assembly makes cachegrind count by its lines.
    let assemble = llvm::tool("clang").args(["-c", "-gdwarf-4", ASSEMBLY, "-o", OBJECT]);
    let cachegrind = Tool::new("valgrind")
        .args(["--quiet", "--tool=cachegrind", "--cache-sim=yes"])
        .arg(format!("--cachegrind-out-file={COUNTS}"));
    Steps {
        compile: [resume.args(["-o", ASSEMBLY]), assemble, llvm::link(OBJECT)],
        count: build.workload().under(cachegrind).with_deadline(),
    }
}

fn run(steps: &Steps, build: &Build, directory: &Path) -> Result<()> {
    for step in &steps.compile {
        step.run(directory)?;
    }
    build.check_output(directory)?;
    steps.count.run(directory).map(drop)
}

fn read(directory: &Path) -> Result<Quality> {
    let assembly = fs::read_to_string(directory.join(ASSEMBLY))?;
    let mut by_line = vec![Events::default(); assembly.lines().count()];
    let total = read_counts(&fs::read_to_string(directory.join(COUNTS))?, &mut by_line)
        .with_context(|| format!("cannot understand {COUNTS} in {}", directory.display()))?;
    let code_bytes = llvm::code_bytes(OBJECT, directory)?;
    let (figures, listing) = (Figures { total, code_bytes }, Listing::new(assembly, by_line));
    Ok(Quality { figures, listing, directory: directory.to_owned() })
}

/// Adds the counts for our assembly to `by_line`, and returns those of the whole process.
fn read_counts(text: &str, by_line: &mut [Events]) -> Option<Events> {
    let names = text.lines().find_map(|line| line.strip_prefix("events:"))?;
    let column = |event| names.split_whitespace().position(|name| name == event);
    let (executed, reads, writes) = (column("Ir")?, column("Dr")?, column("Dw")?);
    let events = |row: &str| {
        let row: Vec<u64> =
            row.split_whitespace().map(|n| n.parse().ok()).collect::<Option<_>>()?;
        let accesses = row.get(reads)? + row.get(writes)?;
        Some(Events { instructions: *row.get(executed)?, accesses })
    };

    let mut in_assembly = false;
    for line in text.lines() {
        if let Some(file) = line.strip_prefix("fl=") {
            in_assembly = file.ends_with(ASSEMBLY);
        } else if let Some(row) = line.strip_prefix("summary:") {
            return events(row);
        } else if in_assembly && !line.starts_with("fn=") {
            let (number, row) = line.split_once(' ')?;
            let sum = by_line.get_mut(number.parse::<usize>().ok()?.checked_sub(1)?)?;
            let counted = events(row)?;
            sum.instructions += counted.instructions;
            sum.accesses += counted.accesses;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_of_other_files_reach_only_the_total() {
        let text = "events: Ir I1mr Dr Dw\nfl=memcpy.S\nfn=memcpy\n1 100 0 50 50\n\
                    fl=/build/program.s\nfn=main\n2 7 1 3 4\nsummary: 107 1 53 54\n";
        let mut by_line = [Events::default(); 2];
        let total = read_counts(text, &mut by_line);
        assert_eq!(total, Some(Events { instructions: 107, accesses: 107 }));
        assert_eq!(by_line, [Events::default(), Events { instructions: 7, accesses: 7 }]);
    }
}
