//! How good the generated code is: its size, and what it executes.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use regalloc_harness::{Build, Cache, Platform, Tool, fingerprint, llvm};

use super::counts::{self, ASSEMBLY, Events};
use super::listing::Listing;

pub const ALLOCATED: &str = "allocated.mir";
const OBJECT: &str = "program.o";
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

pub fn of_greedy(cache: &Cache, build: &Build, mir: &Path) -> Result<Quality> {
    // Resumed from text, llc forgets how it has laid out AArch64's locals, which breaks some programs.
    let straight =
        (build.platform.target() == "aarch64").then(|| build.platform.compile(&build.module()));
    of_first_right(
        cache,
        build,
        [build.platform.resume_with_greedy(mir)].into_iter().chain(straight),
    )
}

/// Of a run of llc that nothing of ours has a part in.
pub fn of_stock(cache: &Cache, build: &Build, llc: Tool) -> Result<Quality> {
    of_first_right(cache, build, [llc].into_iter())
}

/// Of the first of some such runs that gives a program which works.
fn of_first_right(
    cache: &Cache,
    build: &Build,
    runs: impl Iterator<Item = Tool>,
) -> Result<Quality> {
    let valgrind = Tool::new("valgrind").arg("--version").run(Path::new("."))?.stdout;
    let ways: Vec<_> = runs.map(|llc| steps(llc, build)).collect::<Result<_>>()?;
    let fill = |directory: &Path| {
        let first = run(&ways[0], build, directory);
        ways[1..].iter().fold(first, |so_far, it| so_far.or_else(|_| run(it, build, directory)))
    };
    read(build, &cache.entry(&format!("{}-greedy", build.label()), (&ways, valgrind), fill)?)
}

/// Of a run of llc that loads the plug-in.
pub fn of_plugin(llc: Tool, build: &Build, directory: &Path) -> Result<Quality> {
    Cache::empty_directory(directory)?;
    run(&steps(llc, build)?, build, directory)?;
    read(build, directory)
}

pub fn of_ours(alloc: &Tool, build: &Build, mir: &Path, directory: &Path) -> Result<Quality> {
    let (steps, key) = allocate(alloc, build, mir, directory)?;
    if !was_measured(directory, &key) {
        fs::write(directory.join(STAMP), "")?;
        run(&steps, build, directory)?;
        fs::write(directory.join(STAMP), key)?;
    }
    read(build, directory)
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
        None => run(&steps, build, directory).and_then(|()| read(build, directory))?.figures,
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
    let steps = steps(build.platform.resume_allocated(Path::new(ALLOCATED)), build)?;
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

fn steps(resume: Tool, build: &Build) -> Result<Steps> {
    // With debug information for the assembly, counts go by its lines.
    let assemble = llvm::tool("clang").args(["-c", "-gdwarf-4", ASSEMBLY, "-o", OBJECT]);
    let assemble = match build.platform {
        Platform::Native(_) => assemble,
        cross => assemble.arg(cross.clang_flag()),
    };
    Ok(Steps {
        compile: [resume.args(["-o", ASSEMBLY]), assemble, build.platform.link(OBJECT)],
        count: counts::command(build)?,
    })
}

fn run(steps: &Steps, build: &Build, directory: &Path) -> Result<()> {
    for step in &steps.compile {
        step.run(directory)?;
    }
    steps.count.run(directory)?.expect(&build.reference_output()?)?;
    counts::find_lines(build.platform, directory)
}

fn read(build: &Build, directory: &Path) -> Result<Quality> {
    let assembly = fs::read_to_string(directory.join(ASSEMBLY))?;
    let mut by_line = vec![Events::default(); assembly.lines().count()];
    let total = counts::read(build.platform, directory, &mut by_line)?;
    let code_bytes = llvm::code_bytes(OBJECT, directory)?;
    let (figures, listing) = (Figures { total, code_bytes }, Listing::new(assembly, by_line));
    Ok(Quality { figures, listing, directory: directory.to_owned() })
}
