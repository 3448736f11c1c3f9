//! LLVM's tools, with the flags that stop and resume it around register allocation.

use std::path::Path;

use anyhow::{Context, Result};

use crate::Tool;

/// One of LLVM 22's programs, under its Debian name.
pub fn tool(name: &str) -> Tool {
    Tool::new(format!("{name}-22"))
}

/// Both sides of the cut need the same flags. MIR text forgets that a function pushes arguments,
/// so LLVM must not do that.
pub(crate) fn llc(input: &Path) -> Tool {
    tool("llc").args(["-O2", "-relocation-model=pic", "-no-x86-call-frame-opt"]).arg(input)
}

/// Compiles IR in one go, with the flags of an ordinary build.
pub fn compile(ir: &Path) -> Tool {
    tool("llc").args(["-O2", "-relocation-model=pic"]).arg(ir)
}

/// Prepares rustc's IR. std is compiled for unwinding, so its landing pads, which MIR text cannot
/// carry, outlast `-C panic=abort`.
pub fn remove_unwinding(ir: &Path) -> Tool {
    let passes = "-passes=function(lower-invoke,unreachableblockelim)";
    tool("opt").args(["-strip-debug", passes]).arg(ir)
}

/// Compiles IR to MIR that is ready for register allocation.
pub fn cut(ir: &Path) -> Tool {
    llc(ir).arg("-stop-before=greedy")
}

/// Compiles MIR from [`cut`] to assembly, allocating with greedy.
pub fn resume_with_greedy(mir: &Path) -> Tool {
    llc(mir).arg("-start-before=greedy")
}

/// Compiles allocated MIR to assembly.
pub fn resume_allocated(mir: &Path) -> Tool {
    llc(mir).arg("-start-after=virtregrewriter")
}

/// Links `input`, compiling it first if need be, into an executable named `program`.
pub fn link(input: impl AsRef<Path>) -> Tool {
    // Rust's std refers to the unwinder in libgcc_s for its backtraces.
    let libraries = ["-lm", "-lpthread", "-lgcc_s"];
    tool("clang").arg(input.as_ref()).args(["-fuse-ld=lld", "-o", "program"]).args(libraries)
}

/// The size of an object's code.
pub fn code_bytes(object: &str, directory: &Path) -> Result<u64> {
    let sections = tool("llvm-size").args(["-A", object]).run(directory)?.stdout;
    text_bytes(&sections).context("llvm-size shows no code")
}

fn text_bytes(sections: &str) -> Option<u64> {
    let code = sections.lines().filter(|line| line.starts_with(".text"));
    let bytes = code.map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok());
    bytes.sum::<Option<u64>>().filter(|&bytes| bytes > 0)
}

/// Reads the last column of a row of `-time-passes`, such as `0.09 ( 75.0%)   0.17 ( 78.3%)  Name`.
pub fn wall_time(report: &str, pass: &str) -> Option<f64> {
    let mut rows = report.lines().filter_map(|line| line.rsplit_once("%)"));
    let (columns, _) = rows.find(|(_, name)| name.trim() == pass)?;
    columns.rsplit_once('(')?.0.split_whitespace().last()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_size_is_that_of_all_text_sections() {
        let sections = "section size addr\n.text 100 0\n.rodata 7 0\n.text.unlikely. 20 0\n";
        assert_eq!(text_bytes(sections), Some(120));
    }

    #[test]
    fn a_pass_is_found_by_its_whole_name() {
        let report = "  0.0927 ( 75.0%)   0.1728 (100.0%)  Greedy Register Allocator #2\n\
                        0.0006 (  0.5%)   0.0007 (  0.3%)  Greedy Register Allocator\n";
        assert_eq!(wall_time(report, "Greedy Register Allocator #2"), Some(0.1728));
        assert_eq!(wall_time(report, "Greedy Register Allocator"), Some(0.0007));
        assert_eq!(wall_time(report, "Greedy"), None);
    }
}
