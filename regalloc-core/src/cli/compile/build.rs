//! What is to be compiled, and the command of LLVM's that does it.

use super::job::Job;
use crate::cli::cache::Cached;
use crate::cli::failure::{Blame, Failure};
use crate::cli::input::{self, Language, STANDARD_STREAM};
use crate::cli::output;
use crate::cli::tool::Tool;
use crate::plugin::{Observer, Options, Session};
use crate::tables::{HandOff, Target};
use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The library that LLVM loads to send us its functions.
const SHIM: Cached = Cached {
    name: "shim",
    what: "the plug-in for LLVM",
    source: regalloc_shim::SOURCE,
    arguments: &["-shared", "-fPIC", "-O1", regalloc_shim::REMOTE],
};

#[derive(clap::Args, Clone)]
pub(in crate::cli) struct Build {
    /// The source, or - for LLVM IR on standard input
    #[arg(value_name = "IN.{c,cpp,cl,ll,bc}")]
    pub input: PathBuf,
    /// The processor
    #[arg(long, value_name = "CPU")]
    pub mcpu: Option<String>,
    /// Allocate at most this many registers of each bank, to put ordinary code under pressure
    #[arg(long, value_name = "N")]
    pub max_registers: Option<NonZeroU16>,
    /// The folder of LLVM's programs [default: search PATH]
    #[arg(long, value_name = "FOLDER")]
    pub llvm: Option<PathBuf>,
    /// More flags for clang
    #[arg(last = true, value_name = "CLANG_FLAGS")]
    pub clang_flags: Vec<OsString>,
}

impl Build {
    /// Compiles only to show `observer` the functions. One that is not supported is passed over.
    /// Returns the object.
    pub fn observe(&self, target: &'static Target, observer: Observer) -> Result<Vec<u8>, Failure> {
        let (hand_off, targets) = (self.hand_off(target)?, [target]);
        let options = Options { falls_back: true, ..self.options(hand_off)? };
        let mut observer = |seen: crate::plugin::Sighting| observer(seen);
        let session = Session::new(&targets, Ok(options)).observed_by(&mut observer);
        self.printing(hand_off, false)?.run(session)
    }

    /// The target's, once the arguments are known to suit it.
    pub(super) fn hand_off(&self, target: &'static Target) -> Result<&'static HandOff, Failure> {
        let Some(hand_off) = &target.llvm else {
            let message = format!("LLVM has no back end for {}; use `alloc`", target.name);
            return Err(Failure::new(Blame::Usage, message));
        };
        self.needs_clang()?;
        self.check_cpu(target, hand_off)?;
        Ok(hand_off)
    }

    /// The job that prints the result.
    pub(super) fn printing(&self, hand_off: &HandOff, assembly: bool) -> Result<Job, Failure> {
        match self.needs_clang()? {
            true => self.clang(hand_off, Path::new(STANDARD_STREAM), assembly),
            false => self.llc(hand_off, assembly),
        }
    }

    pub(super) fn options(&self, hand_off: &HandOff) -> Result<Options, Failure> {
        let given = Options::from_environment().map_err(|it| Failure::new(Blame::Usage, it))?;
        Ok(Options {
            checks: true,
            falls_back: false,
            insists: true,
            max_registers: self.max_registers.or(given.max_registers),
            only_cpu: self.mcpu.clone().filter(|_| hand_off.needs_cpu),
            ..given
        })
    }

    /// Comes before LLVM runs, which would only warn and carry on for some other processor.
    fn check_cpu(&self, target: &Target, hand_off: &HandOff) -> Result<(), Failure> {
        let (name, known) = (target.name, target.policy.cpus.join(", "));
        match self.mcpu.as_deref() {
            None if hand_off.needs_cpu => {
                let message = format!("an object for {name} needs --mcpu, one of {known}");
                Err(Failure::new(Blame::Usage, message))
            }
            Some("native") if !hand_off.needs_cpu => Ok(()),
            Some(cpu) if !known.is_empty() && !target.policy.cpus.contains(&cpu) => {
                let message = format!("unknown CPU `{cpu}`; {name} knows {known}");
                Err(Failure::new(Blame::Input, message))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn needs_clang(&self) -> Result<bool, Failure> {
        let name = self.input.display();
        let problem = match Language::of(&self.input) {
            Some(Language::Source) => return Ok(true),
            Some(Language::Mir) => format!("{name} is MIR, which the `alloc` command takes"),
            None if self.input != *STANDARD_STREAM => format!(
                "cannot tell what {name} holds: its name must end in .c, .cpp, .cl, .ll or .bc"
            ),
            _ if self.clang_flags.is_empty() => return Ok(false),
            _ => format!("{name} is IR, so clang's flags do not apply"),
        };
        Err(Failure::new(Blame::Usage, problem))
    }

    pub(super) fn clang(
        &self,
        hand_off: &HandOff,
        output: &Path,
        assembly: bool,
    ) -> Result<Job, Failure> {
        let clang = Tool::find("clang", "clang", self.llvm.as_deref())?;
        let mut command = self.with_flags(&clang, hand_off);
        command.arg(if assembly { "-S" } else { "-c" }).arg(unmistakable(&self.input));
        command.arg("-o").arg(unmistakable(output));
        Ok(Job { command, load: self.load("-fplugin=", &clang)?, stdin: Vec::new() })
    }

    /// clang with the flags alone.
    pub fn plain_clang(&self, target: &'static Target) -> Result<Command, Failure> {
        let hand_off = self.hand_off(target)?;
        Ok(self.with_flags(&Tool::find("clang", "clang", self.llvm.as_deref())?, hand_off))
    }

    fn with_flags(&self, clang: &Tool, hand_off: &HandOff) -> Command {
        let mut command = clang.command();
        command.arg(format!("--target={}", hand_off.triple));
        command.args(self.mcpu.iter().map(|cpu| format!("{}{cpu}", hand_off.clang_cpu_flag)));
        command.args(hand_off.clang_flags).args(&self.clang_flags);
        command
    }

    fn llc(&self, hand_off: &HandOff, assembly: bool) -> Result<Job, Failure> {
        let llc = Tool::find("llc", "llvm", self.llvm.as_deref())?;
        let (mut command, ir) = (llc.command(), input::read(&self.input)?);
        if ir.trim_ascii().is_empty() {
            return Err(Failure::new(
                Blame::Input,
                format!("{} is empty", input::name(&self.input)),
            ));
        }
        command.args(hand_off.llc_flags).args(self.mcpu.iter().map(|cpu| format!("-mcpu={cpu}")));
        command.args(lacks_triple(&ir).then(|| format!("-mtriple={}", hand_off.triple)));
        command.arg(if assembly { "-filetype=asm" } else { "-filetype=obj" });
        command.args(["-o", STANDARD_STREAM]);
        // An object has its source's name, which for IR that states none is the file's.
        let is_file = !output::is_stream(&self.input);
        command.args(is_file.then(|| unmistakable(&self.input)));
        let stdin = if is_file { Vec::new() } else { ir };
        Ok(Job { command, load: self.load("-load=", &llc)?, stdin })
    }

    fn load(&self, flag: &str, host: &Tool) -> Result<OsString, Failure> {
        let library = SHIM.built(host, self.llvm.as_deref())?;
        Ok(OsString::from_iter([flag.as_ref(), library.as_os_str()]))
    }
}

/// LLVM would take some names for a flag, or for a file of flags.
fn unmistakable(path: &Path) -> PathBuf {
    let is_misleading = path != STANDARD_STREAM && path.to_string_lossy().starts_with(['-', '@']);
    Path::new(if is_misleading { "." } else { "" }).join(path)
}

/// llc takes IR text that names no machine to be for the one that it runs on.
fn lacks_triple(ir: &[u8]) -> bool {
    str::from_utf8(ir)
        .is_ok_and(|text| !text.lines().any(|it| it.trim_start().starts_with("target triple")))
}
