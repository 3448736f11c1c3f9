//! The processors, with the flags that stop and resume LLVM around register allocation.

use std::fmt;
use std::path::Path;

use crate::{Tool, llvm};

/// A processor and a wave size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Gpu {
    /// Its name for `-mcpu`.
    pub cpu: &'static str,
    /// The threads in a wave.
    pub threads: usize,
}

impl Gpu {
    /// The processor with its default wave size. From gfx10 on that is 32.
    pub const fn new(cpu: &'static str) -> Self {
        Self { cpu, threads: if cpu.len() > "gfx900".len() { 32 } else { 64 } }
    }

    /// The flags for clang that choose this wave size.
    pub fn wave_flags(self) -> &'static [&'static str] {
        if self == Self::new(self.cpu) { &[] } else { &["-mwavefrontsize64"] }
    }

    /// Compiles OpenCL C to IR.
    pub fn clang(self, source: &Path) -> Tool {
        llvm::tool("clang")
            .args(["-x", "cl", "-target", "amdgcn-amd-amdhsa", "-nogpulib", "-O2", "-emit-llvm"])
            .arg(format!("-mcpu={}", self.cpu))
            .args(self.wave_flags())
            .arg(source)
    }

    /// Compiles IR to assembly in one go. Text cannot carry what a callee leaves unused, so no run
    /// may rely on that.
    pub fn llc(self, input: &Path) -> Tool {
        let cpu = format!("-mcpu={}", self.cpu);
        llvm::tool("llc").args(["-O2", "-enable-ipra=0", &cpu]).arg(input)
    }

    /// Compiles IR to MIR that is ready for register allocation.
    pub fn cut(self, ir: &Path) -> Tool {
        self.llc(ir).arg("-stop-before=greedy")
    }

    /// Copies MIR to `output` in a form that llc can read: it prints an implicit `$vcc_lo`, but
    /// accepts only `$vcc`.
    pub fn respell(mir: &Path, output: &str) -> Tool {
        let script = format!(r"s/(implicit[-a-z ]* \$vcc)_lo\b/\1/g; w {output}");
        Tool::new("sed").args(["-E", "-n", &script]).arg(mir)
    }

    /// Compiles MIR from [`Self::respell`] to assembly, allocating with greedy.
    pub fn resume_with_greedy(self, mir: &Path) -> Tool {
        self.llc(mir).arg("-start-before=greedy")
    }

    /// Compiles allocated MIR to assembly. LLVM still allocates the registers that hold scalar
    /// spills, and quietly anything else that is left. Greedy loses spills when it splits those
    /// registers around a call, so the basic allocator takes them.
    pub fn resume_allocated(self, mir: &Path) -> Tool {
        self.llc(mir).args(["-start-before=si-lower-sgpr-spills", "-wwm-regalloc=basic"])
    }

    /// Assembles to an object file.
    pub fn assemble(self, assembly: &Path) -> Tool {
        llvm::tool("clang")
            .args(["-c", "-target", "amdgcn-amd-amdhsa", "-nogpulib"])
            .arg(format!("-mcpu={}", self.cpu))
            .args(self.wave_flags())
            .arg(assembly)
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.cpu, if self.wave_flags().is_empty() { "" } else { "-wave64" })
    }
}
