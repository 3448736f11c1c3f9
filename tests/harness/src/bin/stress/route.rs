//! The ways from a program to an object whose registers are ours. The checker and LLVM's verifier
//! are on, and a warning is a failure.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use regalloc_harness::{Platform, Scratch, Tool};

/// Where llc stops to print SSA form, with all that must precede allocation done.
const SSA_CUT: &str = "-stop-before=phi-node-elimination";

pub struct Route {
    pub platform: Platform,
    pub max_registers: Option<u64>,
    way: Way,
    /// The folder of our programs.
    binaries: PathBuf,
    plug_in: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    PlugIn,
    Text,
    SsaText,
}

impl Route {
    /// Every other seed has few registers.
    pub fn new(platform: Platform, binaries: &Path, plug_in: &Path, seed: u64) -> Self {
        let fewest = if matches!(platform, Platform::Native(_)) { 5 } else { 6 };
        let max_registers = (seed % 2 == 1).then_some(fewest + seed / 2 % 3);
        let way =
            [Way::PlugIn, Way::SsaText, Way::PlugIn, Way::Text, Way::PlugIn][seed as usize % 5];
        Self {
            platform,
            max_registers,
            way,
            binaries: binaries.to_owned(),
            plug_in: plug_in.to_owned(),
        }
    }

    /// Leaves `program.o`. `clang` has its source and flags.
    pub fn compile_c(&self, scratch: &Scratch, clang: Tool) -> Result<()> {
        if self.way == Way::PlugIn {
            let clang = clang.arg(format!("-fplugin={}", self.plug_in.display()));
            return self.run_plug_in(
                scratch,
                clang.args(["-mllvm", "-verify-machineinstrs", "-c", "-o", "program.o"]),
            );
        }
        scratch.run(clang.args(["-c", "-emit-llvm", "-o", "program.bc"]))?;
        self.compile_ir(scratch, Path::new("program.bc"))
    }

    /// Likewise.
    pub fn compile_ir(&self, scratch: &Scratch, ir: &Path) -> Result<()> {
        if self.way == Way::PlugIn {
            return self.run_plug_in(scratch, self.stock_llc(ir).arg("-load").arg(&self.plug_in));
        }
        let cut = if self.way == Way::Text {
            self.platform.cut(ir)
        } else {
            self.platform.llc(ir).arg(SSA_CUT)
        };
        scratch.run(cut.args(self.platform.target_flags()).args(["-o", "cut.mir"]))?;
        let alloc = Tool::new(self.binaries.join(format!("regalloc-{}", self.platform.target())));
        let alloc = alloc.args(["alloc", "cut.mir", "-o", "allocated.mir", "--jobs", "1"]);
        let printed = scratch
            .run(alloc.args(self.max_registers.map(|it| format!("--max-registers={it}"))))?;
        ensure!(printed.stderr.is_empty(), "the allocator warned:\n{}", printed.stderr);
        let resume = self.platform.resume_allocated(Path::new("allocated.mir"));
        scratch.run(self.finish(resume)).map(drop)
    }

    pub fn stock_llc(&self, ir: &Path) -> Tool {
        self.finish(self.platform.llc(ir))
    }

    fn finish(&self, llc: Tool) -> Tool {
        llc.args(self.platform.target_flags()).args([
            "-verify-machineinstrs",
            "-filetype=obj",
            "-o",
            "program.o",
        ])
    }

    fn run_plug_in(&self, scratch: &Scratch, tool: Tool) -> Result<()> {
        let most = self.max_registers.map(|it| it.to_string()).unwrap_or_default();
        let options =
            Tool::new("env").args(["REGALLOC_REPORT=1", "REGALLOC_CHECK=1", "REGALLOC_FALLBACK=0"]);
        let messages =
            scratch.run(tool.under(options.arg(format!("REGALLOC_MAX_REGISTERS={most}"))))?.stderr;
        let has_run = messages.lines().count() == 1
            && messages.contains(": allocated ")
            && !messages.contains("allocated 0 ");
        ensure!(has_run, "the plug-in said:\n{messages}");
        Ok(())
    }
}

impl fmt::Display for Route {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} by {:?}", self.platform, self.way)?;
        self.max_registers.map_or(Ok(()), |most| write!(out, " with {most} registers"))
    }
}
