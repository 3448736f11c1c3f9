//! The real programs, a file at a time as their own builds do it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use regalloc_harness::{
    Case, Corpus, Level, PROGRAMS, Platform, Program, Scratch, Sources, Tool, llvm,
};

use crate::compile::same_object;
use crate::rig::{NATIVE, Rig, is_native, platforms, target_directory};

/// The tests of debug information add Lua and zlib.
const SAMPLE: [&str; 4] =
    ["bzip2::x86-64::Os", "zlib::riscv64::O2", "bzip2::x86-64::O3", "bzip2::aarch64::hardened"];

pub fn cases() -> Vec<Case> {
    let mut builds: Vec<_> = PROGRAMS.iter().map(|program| (program, NATIVE, "O2")).collect();
    for program in Program::portable() {
        builds.extend(["O1", "O3", "Os"].map(|level| (program, NATIVE, level)));
        builds.extend(platforms().filter(|&it| !is_native(it)).map(|it| (program, it, "O2")));
        if Level::V3.runs_here() {
            builds.push((program, Level::V3.into(), "O2"));
        }
    }
    let case = |(program, platform, level): (&'static Program, Platform, &'static str)| {
        let name = format!("{}::{platform}::{level}", program.name);
        let flags = [format!("-{level}"), "-g".into()];
        Case::new(format!("corpus::{name}"), move |it| build_and_run(it, program, platform, &flags))
            .in_sample_if(SAMPLE.contains(&name.as_str()))
    };
    let programs = Program::portable().flat_map(|it| platforms().map(move |on| (it, on)));
    let hardened = programs.map(|(program, platform)| {
        let name = format!("{}::{platform}::hardened", program.name);
        Case::new(format!("corpus::{name}"), move |it| hardened(it, program, platform))
            .in_sample_if(SAMPLE.contains(&name.as_str()))
    });
    builds.into_iter().map(case).chain(hardened).collect()
}

/// What Debian, Fedora and Ubuntu build their packages with.
fn hardening(platform: Platform) -> Vec<&'static str> {
    let mut flags = vec!["-O2", "-g", "-D_FORTIFY_SOURCE=3", "-fexceptions"];
    flags.extend(["-fstack-protector-strong", "-fstack-clash-protection"]);
    flags.extend(["-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]);
    flags.extend(match platform.target() {
        "x86_64" => Some("-fcf-protection"),
        "aarch64" => Some("-mbranch-protection=standard"),
        _ => None,
    });
    flags
}

/// Each file gives one object by the plug-in and by `compile`, and the program of those runs right.
fn hardened(scratch: &Scratch, program: &Program, platform: Platform) -> Result<()> {
    let corpus = Corpus::open(target_directory()?)?;
    let Sources { files, mut flags } = corpus.sources(program)?;
    flags.extend(hardening(platform).into_iter().chain(["-w"]).map(PathBuf::from));
    for (number, file) in files.iter().enumerate() {
        same_object(scratch, platform.target(), file, &flags)?;
        fs::rename(scratch.directory.join("out.o"), scratch.directory.join(format!("{number}.o")))?;
    }
    scratch.run(link(&scratch.directory, platform)?)?;
    corpus.build(program, platform)?.check_output(&scratch.directory)
}

/// Compiles each of the sources to an object in the working directory.
pub fn clang(sources: &Sources, platform: Platform, flags: &[String]) -> Tool {
    let clang = llvm::tool("clang").args([&platform.clang_flag(), "-c", "-w", "-fPIC"]);
    clang.args(flags).args(&sources.flags).args(&sources.files)
}

pub fn objects(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut files: Vec<_> = fs::read_dir(directory)?.flatten().map(|it| it.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "o"));
    files.sort();
    Ok(files)
}

pub fn link(directory: &Path, platform: Platform) -> Result<Tool> {
    let objects = objects(directory)?;
    Ok(platform.link(&objects[0]).args(&objects[1..]))
}

/// Leaves the objects, and an executable named `program`.
pub fn build_and_run(
    scratch: &Scratch,
    program: &Program,
    platform: Platform,
    flags: &[String],
) -> Result<()> {
    let corpus = Corpus::open(target_directory()?)?;
    let sources = corpus.sources(program)?;
    let allocated = scratch.allocate_all(match &sources.files[..] {
        [ir] => scratch.in_llc(llvm::compile(ir).args(["-filetype=obj", "-o", "module.o"])),
        _ => scratch.in_clang(clang(&sources, platform, flags)),
    })?;
    let defined = functions_in(scratch, &objects(&scratch.directory)?)?;
    ensure!(allocated == defined, "the objects have {defined} functions, and not {allocated}");
    scratch.run(link(&scratch.directory, platform)?)?;
    corpus.build(program, platform)?.check_output(&scratch.directory)
}

/// Counted by their unwind tables, so that an alias is not taken for another.
fn functions_in(scratch: &Scratch, objects: &[PathBuf]) -> Result<usize> {
    let tables = scratch.run(llvm::tool("llvm-dwarfdump").arg("--eh-frame").args(objects))?.stdout;
    Ok(tables.matches(" FDE ").count())
}
