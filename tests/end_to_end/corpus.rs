//! The real programs, through `regalloc-x86_64 alloc`.

use std::path::Path;

use anyhow::{Context, Result};
use regalloc_harness::{Corpus, Level, PROGRAMS, Program};

use crate::Case;
use crate::workspace::{SCRATCH, Workspace};

/// Slow to build, so left out of the sample at the first level.
const SLOW: [&str; 4] = ["zstd", "opus", "sqlite", "logs"];

/// The sample has the other programs at the first level, and these beyond it.
const SAMPLE: [(&str, Level); 3] = [("lua", Level::V2), ("bzip2", Level::V3), ("zlib", Level::V4)];

pub fn cases() -> Vec<Case> {
    let case = |program: &'static Program, level| Case {
        name: format!("corpus::{}", program.name),
        level,
        runs_here: level.runs_here(),
        in_sample: level == Level::V1 && !SLOW.contains(&program.name)
            || SAMPLE.contains(&(program.name, level)),
        test: Box::new(move |workspace| behaves_as_the_reference(program, workspace)),
    };
    PROGRAMS.iter().flat_map(|program| Level::ALL.map(|level| case(program, level))).collect()
}

fn behaves_as_the_reference(program: &Program, workspace: &Workspace) -> Result<()> {
    let corpus = Corpus::open(Path::new(SCRATCH).parent().context("no target directory")?)?;
    let build = corpus.build(program, workspace.level)?;
    workspace.allocate(build.mir()?)?;
    workspace.verify_and_link()?;
    if workspace.level.runs_here() {
        build.check_output(&workspace.directory)?;
    }
    Ok(())
}
