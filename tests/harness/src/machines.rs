//! Particular processors and systems, for which programs are built at `-O3` through the plug-in.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::{Cache, Tool, llvm};

/// A processor and a system.
pub struct Machine {
    /// Its name in tests and tables.
    pub name: &'static str,
    /// For clang.
    flags: &'static str,
    /// What runs its programs here. Each has another length of vector.
    runners: &'static [&'static str],
    /// A file of `tests/end_to_end/programs` in its intrinsics.
    pub intrinsics: Option<&'static str>,
}

const SVE: &[&str] = &[
    "qemu-aarch64 -cpu max,sve-default-vector-length=16",
    "qemu-aarch64 -cpu max,sve-default-vector-length=64",
];
const RVV: &[&str] = &[
    "qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0,vlen=128",
    "qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0,vlen=512",
];

/// Every machine.
pub static MACHINES: [Machine; 10] = [
    Machine::new("sve", "--target=aarch64-linux-gnu -march=armv9-a", SVE).with("sve.c"),
    Machine::new("rvv", "--target=riscv64-linux-gnu -march=rv64gcv_zba_zbb_zbs", RVV).with("rvv.c"),
    Machine::new("rva23", "--target=riscv64-linux-gnu -march=rva23u64", &[]).with("rvv.c"),
    Machine::new("arm", "--target=armv7-linux-gnueabihf -mfpu=neon -marm", &["qemu-arm"]),
    Machine::new("thumb", "--target=armv7-linux-gnueabihf -mfpu=neon -mthumb", &["qemu-arm"]),
    Machine::new("apx", "--target=x86_64-linux-gnu -march=diamondrapids", &[]),
    Machine::new("windows-x86-64", "--target=x86_64-w64-mingw32", &["wine"]),
    Machine::new("windows-arm64", "--target=aarch64-w64-mingw32", &[]),
    Machine::new("apple-x86-64", "--target=x86_64-apple-macos14", &[]),
    Machine::new("apple-arm64", "--target=arm64-apple-macos14", &[]),
];

/// Debian has no headers for Apple's systems. Linux's declare the same functions.
const AS_LINUX: &str = "-w -U__APPLE__ -U__MACH__ -U__nonnull -D__linux__ -isystem";

impl Machine {
    const fn new(
        name: &'static str,
        flags: &'static str,
        runners: &'static [&'static str],
    ) -> Self {
        Self { name, flags, runners, intrinsics: None }
    }

    const fn with(self, intrinsics: &'static str) -> Self {
        Self { intrinsics: Some(intrinsics), ..self }
    }

    /// The one that has this name.
    pub fn named(name: &str) -> &'static Self {
        MACHINES.iter().find(|it| it.name == name).expect("a name of MACHINES")
    }

    /// clang for it.
    pub fn clang(&self) -> Tool {
        let headers = match self.name {
            "apple-arm64" => format!("{AS_LINUX} /usr/aarch64-linux-gnu/include"),
            "apple-x86-64" => {
                format!("{AS_LINUX} /usr/include -isystem /usr/include/x86_64-linux-gnu")
            }
            _ if self.is_windows() => {
                "-w -Xclang -ULUA_USE_POSIX -isystem /usr/x86_64-w64-mingw32/include".into()
            }
            _ => String::new(),
        };
        let flags = self.flags.split(' ').chain(headers.split_whitespace());
        llvm::tool("clang").args(flags).args(["-O3", "-Qunused-arguments"])
    }

    /// Compiles a module that is optimised already. Doing that again could change how it rounds.
    pub fn compile(&self, module: &Path) -> Tool {
        self.clang().args(["-Xclang", "-disable-llvm-passes"]).arg(module)
    }

    /// Completes a clang command, so that it makes what [`Self::runs`] runs.
    pub fn link(&self, clang: Tool) -> Tool {
        let libraries = self.is_windows().then_some("-L/usr/lib/gcc/x86_64-w64-mingw32/12-posix");
        clang
            .args(["-static", "-fuse-ld=lld", "-pthread", "-lm", "-o", "program.exe"])
            .args(libraries)
    }

    /// Whether its programs can be run here.
    pub fn runs_here(&self) -> bool {
        !self.runners.is_empty()
    }

    /// The commands that run `program.exe` in the working directory, each in another way.
    pub fn runs(&self, cache: &Cache) -> Result<Vec<Tool>> {
        let mut environment = Tool::new("env");
        if self.is_windows() {
            let prefix = wine_prefix(cache)?;
            environment =
                environment.arg("WINEDEBUG=-all").arg(format!("WINEPREFIX={}", prefix.display()));
        }
        let run = |runner: &&str| environment.clone().args(runner.split(' ')).arg("./program.exe");
        Ok(self.runners.iter().map(run).collect())
    }

    fn is_windows(&self) -> bool {
        self.flags.contains("mingw")
    }
}

/// Wine's own files, made once so that two tests do not race to.
fn wine_prefix(cache: &Cache) -> Result<PathBuf> {
    cache.entry("wine", (), |directory| {
        let environment = Tool::new("env").arg(format!("WINEPREFIX={}", directory.display()));
        environment.clone().args(["wine", "wineboot"]).run(directory)?;
        environment.args(["wineserver", "--wait"]).run(directory).map(drop)
    })
}
