//! The real programs, through `alloc`.

use std::path::Path;

use anyhow::{Context, Result};
use regalloc_harness::{Corpus, Platform, Program, Scratch};

use crate::{Case, SCRATCH, verify};

const SAMPLE: [&str; 2] = ["bzip2", "zlib"];

pub fn cases() -> impl Iterator<Item = Case> {
    Program::portable().map(|program| Case {
        name: format!("corpus::{}", program.name),
        in_sample: SAMPLE.contains(&program.name),
        runs: true,
        test: Box::new(|scratch, platform| behaves_as_the_reference(program, scratch, platform)),
    })
}

fn behaves_as_the_reference(
    program: &Program,
    scratch: &Scratch,
    platform: Platform,
) -> Result<()> {
    let corpus = Corpus::open(Path::new(SCRATCH).parent().context("no target directory")?)?;
    let build = corpus.build(program, platform)?;
    scratch.allocate(build.mir()?)?;
    verify(scratch, platform, &[])?;
    scratch.run(platform.link("program.s"))?;
    build.check_output(&scratch.directory)
}
