//! Running LLVM's programs with the plug-in. A scratch directory's `allocator` is its path.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use regalloc_harness::{CROSS, Level, Platform, Printed, Scratch, Tool, llvm};

pub const NATIVE: Platform = Platform::Native(Level::V1);

pub fn platforms() -> impl Iterator<Item = Platform> {
    [NATIVE].into_iter().chain(CROSS.iter().map(Platform::Cross))
}

pub fn is_native(platform: Platform) -> bool {
    matches!(platform, Platform::Native(_))
}

pub fn platform_named(target: &str) -> Result<Platform> {
    platforms().find(|it| it.target() == target).with_context(|| format!("no target {target}"))
}

/// A target's own executable, which `tests/run` builds along with the plug-in.
pub fn command(scratch: &Scratch, target: &str) -> Result<Tool> {
    let profile = Path::new(scratch.allocator).ancestors().nth(2).context("no target directory")?;
    Ok(Tool::new(profile.join(format!("regalloc-{target}"))))
}

/// Where the corpora are cached.
pub fn target_directory() -> Result<&'static Path> {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().context("no target directory")
}

/// A file of `tests/programs`.
pub fn program(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(file)
}

/// A path below the `tests` of the whole repository.
pub fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests").join(path)
}

/// clang with these flags for a file of `tests/unusual`, and with warnings as errors.
pub fn unusual(file: &str, flags: &str) -> Tool {
    let clang = llvm::tool("clang").args(["-O2", "-Werror", "-Wno-override-module"]);
    clang.args(flags.split_whitespace()).arg(shared("unusual").join(file))
}

/// clang for one of our own programs, which may include `pressure.h`.
pub fn clang(source: &Path, platform: Platform) -> Tool {
    let is_cpp = source.extension().is_some_and(|extension| extension == "cpp");
    let linking: &[&str] = if is_native(platform) { &[] } else { &["-static"] };
    llvm::tool(if is_cpp { "clang++" } else { "clang" })
        .args([&platform.clang_flag(), "-ffp-contract=off", "-fuse-ld=lld", "-Qunused-arguments"])
        .args(linking)
        .arg("-I")
        .arg(shared("end_to_end/programs"))
        .arg(source)
}

pub fn with_options(tool: Tool, options: &[&str]) -> Tool {
    tool.under(Tool::new("env").args(options))
}

pub trait Rig {
    /// Adds the plug-in and LLVM's verifier to a clang command.
    fn in_clang(&self, clang: Tool) -> Tool;
    /// Adds them to an llc command.
    fn in_llc(&self, llc: Tool) -> Tool;
    /// Runs a command that has the plug-in, which must allocate every function without a warning.
    /// Returns how many there are.
    fn allocate_all(&self, tool: Tool) -> Result<usize>;
    /// Runs the executable named `program`.
    fn output(&self, platform: Platform) -> Result<Printed>;
}

impl Rig for Scratch {
    fn in_clang(&self, clang: Tool) -> Tool {
        clang.arg(format!("-fplugin={}", self.allocator)).args(["-mllvm", "-verify-machineinstrs"])
    }

    fn in_llc(&self, llc: Tool) -> Tool {
        llc.args(["-load", self.allocator, "-verify-machineinstrs"])
    }

    fn allocate_all(&self, tool: Tool) -> Result<usize> {
        let options = ["REGALLOC_REPORT=1", "REGALLOC_CHECK=", "REGALLOC_FALLBACK=0"];
        let messages = self.run(with_options(tool, &options))?.stderr;
        let mut total = 0;
        for line in messages.lines() {
            match reported(line) {
                Some((ours, all)) if ours == all => total += ours,
                _ => bail!("the compiler said:\n{messages}"),
            }
        }
        ensure!(total > 0, "the plug-in allocated nothing");
        Ok(total)
    }

    fn output(&self, platform: Platform) -> Result<Printed> {
        self.run(platform.program())
    }
}

/// Reads `regalloc: FILE: allocated 3 of 4 functions`.
fn reported(line: &str) -> Option<(usize, usize)> {
    let counts = line.strip_prefix("regalloc: ")?.rsplit_once(": allocated ")?.1;
    let (ours, all) = counts.strip_suffix(" functions")?.split_once(" of ")?;
    Some((ours.parse().ok()?, all.parse().ok()?))
}

/// The instructions of an object or an executable, without their addresses.
pub fn code(scratch: &Scratch, file: &str) -> Result<Vec<String>> {
    let insts = instructions(scratch, file)?;
    ensure!(!insts.is_empty(), "{file} has no code");
    Ok(insts)
}

/// As [`code`], for a file that may hold only data.
pub fn instructions(scratch: &Scratch, file: &str) -> Result<Vec<String>> {
    let flags = ["--disassemble", "--no-leading-addr", "--no-show-raw-insn", file];
    let listing = scratch.run(llvm::tool("llvm-objdump").args(flags))?.stdout;
    let insts = listing.lines().filter(|line| line.starts_with([' ', '\t']));
    // What follows is a symbol or a comment, which debug information may name otherwise.
    Ok(insts.filter_map(|line| line.split('<').next()).map(Into::into).collect())
}
