//! The machines that programs are built for, and how the tools are told.

use std::fmt;
use std::path::Path;

use crate::{Level, Tool, llvm};

/// A machine whose programs run under qemu. It restates the `[llvm]` section of its description,
/// so that a slip there cannot reach the baseline too.
#[derive(Debug)]
pub struct Cross {
    /// As in `regalloc-<name>`, `<name>-linux-gnu` and `qemu-<name>`.
    pub name: &'static str,
    /// For both runs of llc.
    llc_flags: &'static [&'static str],
    /// Which run of the allocator is the one for ordinary registers, as llc's flags spell it.
    instance: &'static str,
}

/// Every cross target.
pub static CROSS: &[Cross] = &[
    // The first run of the allocator is for vector registers.
    Cross { name: "riscv64", llc_flags: &["-mattr=+m,+a,+f,+d,+c"], instance: ",1" },
    Cross { name: "aarch64", llc_flags: &[], instance: "" },
];

/// A machine to build for.
#[derive(Clone, Copy, Debug)]
pub enum Platform {
    /// The x86-64 that runs the tests.
    Native(Level),
    /// An emulated one.
    Cross(&'static Cross),
}

impl From<Level> for Platform {
    fn from(level: Level) -> Self {
        Self::Native(level)
    }
}

impl Platform {
    /// Makes clang compile for it.
    pub fn clang_flag(self) -> String {
        match self {
            Self::Native(level) => format!("-march={level}"),
            Self::Cross(cross) => format!("--target={}-linux-gnu", cross.name),
        }
    }

    /// As in `regalloc-<target>`.
    pub fn target(self) -> &'static str {
        match self {
            Self::Native(_) => "x86_64",
            Self::Cross(cross) => cross.name,
        }
    }

    /// Makes llc compile for it, where the IR does not say.
    pub fn target_flags(self) -> Vec<String> {
        let triple = format!("-mtriple={}-linux-gnu", self.target());
        match self {
            Self::Native(level) => vec![triple, format!("-mcpu={level}")],
            Self::Cross(_) => vec![triple],
        }
    }

    /// Compiles IR in one go.
    pub fn compile(self, ir: &Path) -> Tool {
        match self {
            Self::Native(_) => llvm::compile(ir),
            Self::Cross(cross) => cross.llc(ir),
        }
    }

    /// With the flags that both sides of the cut need.
    pub fn llc(self, input: &Path) -> Tool {
        match self {
            Self::Native(_) => llvm::llc(input),
            Self::Cross(cross) => cross.llc(input),
        }
    }

    /// Compiles IR to MIR that is ready for register allocation.
    pub fn cut(self, ir: &Path) -> Tool {
        self.llc(ir).arg("-stop-before=greedy")
    }

    /// Compiles MIR from [`Self::cut`] to assembly, allocating with greedy.
    pub fn resume_with_greedy(self, mir: &Path) -> Tool {
        match self {
            Self::Native(_) => llvm::resume_with_greedy(mir),
            Self::Cross(cross) => cross.resume(mir, "-start-before=greedy"),
        }
    }

    /// Compiles allocated MIR to assembly.
    pub fn resume_allocated(self, mir: &Path) -> Tool {
        match self {
            Self::Native(_) => llvm::resume_allocated(mir),
            Self::Cross(cross) => cross.resume(mir, "-start-after=virtregrewriter"),
        }
    }

    /// Links `input`, compiling it first if need be, into an executable named `program`.
    pub fn link(self, input: impl AsRef<Path>) -> Tool {
        match self {
            Self::Native(_) => llvm::link(input),
            Self::Cross(_) => llvm::tool("clang")
                .arg(self.clang_flag())
                .arg(input.as_ref())
                .args(["-static", "-fuse-ld=lld", "-o", "program", "-lm"]),
        }
    }

    /// Runs the executable named `program` in the working directory.
    pub fn program(self) -> Tool {
        match self {
            Self::Native(_) => Tool::new("./program"),
            Self::Cross(cross) => Tool::new(format!("qemu-{}", cross.name)).arg("./program"),
        }
    }

    /// The one that has this target. x86-64 is at `level`.
    pub fn named(target: &str, level: Level) -> Self {
        CROSS.iter().find(|it| it.name == target).map_or(level.into(), Self::Cross)
    }
}

impl Cross {
    fn llc(&self, input: &Path) -> Tool {
        llvm::tool("llc").args(["-O2", "-relocation-model=pic"]).args(self.llc_flags).arg(input)
    }

    fn resume(&self, mir: &Path, pass: &str) -> Tool {
        // After text, llc's outliner keeps names that are then freed.
        self.llc(mir).arg(format!("{pass}{}", self.instance)).arg("-enable-machine-outliner=never")
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Native(level) => level.fmt(formatter),
            Self::Cross(cross) => formatter.pad(cross.name),
        }
    }
}
