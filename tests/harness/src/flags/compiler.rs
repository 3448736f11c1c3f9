//! Compiling a combination with its flags, by stock clang or with the plug-in.

use std::path::Path;

use anyhow::{Result, ensure};

use super::combination::Combination;
use super::inspect::{DUMP, inspect};
use super::target::Target;
use crate::{Platform, Scratch, Tool, llvm};

#[derive(Clone, Copy)]
pub enum Compiler<'a> {
    Stock,
    PlugIn(&'a Path),
}

/// With what every build needs.
pub fn clang(platform: Platform) -> Tool {
    let flags = ["-c", "-w", "-ffp-contract=off", "-fno-crash-diagnostics"];
    llvm::tool("clang").arg(platform.clang_flag()).args(flags)
}

impl Compiler<'_> {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stock => "stock",
            Self::PlugIn(_) => "ours",
        }
    }

    pub fn object(self, combination: &Combination) -> String {
        format!("{}-{}.o", combination.seed, self.name())
    }

    pub fn command(self, combination: &Combination) -> Tool {
        let settings = &combination.settings;
        let clang = clang(settings.platform())
            .args(&settings.flags)
            .args(["-mllvm", "-verify-machineinstrs"])
            .args([combination.source_file(), "-o".into(), self.object(combination)]);
        let Self::PlugIn(library) = self else { return clang };
        let most = settings.max_registers.map(|it| it.to_string()).unwrap_or_default();
        let options = Tool::new("env")
            .args(["REGALLOC_REPORT=1", "REGALLOC_CHECK=1", "REGALLOC_FALLBACK=0"])
            .arg(format!("REGALLOC_MAX_REGISTERS={most}"));
        clang.arg(format!("-fplugin={}", library.display())).under(options)
    }

    /// Leaves the object, unless the verifier, the checker or the inspection finds fault with it.
    pub fn compile(self, scratch: &Scratch, combination: &Combination) -> Result<()> {
        let dump = needs_inspection(combination).then_some(DUMP);
        let command = self.command(combination).args(dump.into_iter().flatten());
        // The cause of a crash lies between a listing and a backtrace, so all of it is kept.
        let log = format!("{}-{}.log", combination.seed, self.name());
        let script = format!("LLVM_DISABLE_SYMBOLIZATION=1 exec \"$@\" 2>{log}");
        let status = scratch.run(command.under(Tool::new("sh").args(["-c", &script, "sh"])));
        let messages = scratch.read(&log)?;
        ensure!(status.is_ok(), "clang fails, as {log} has in full:\n{}", cause(&messages));
        if matches!(self, Self::PlugIn(_)) {
            let has_run = messages.contains(": allocated ") && !messages.contains("allocated 0 ");
            ensure!(has_run, "the plug-in allocated nothing");
        }
        inspect(&messages)
    }
}

fn needs_inspection(Combination { settings, source, .. }: &Combination) -> bool {
    settings.target == Target::AArch64
        && (settings.has_any("-fstack-protector") || source.contains("__atomic"))
}

fn cause(messages: &str) -> String {
    let marks = ["error:", "Bad machine code", "Stack dump"];
    let lines = messages.lines().skip_while(|line| !marks.iter().any(|it| line.contains(it)));
    lines.take(6).collect::<Vec<_>>().join("\n")
}
