//! `compile`: LLVM's pipeline with this allocator in the middle.
//!
//! ```text
//! C --clang--> IR --llc, cut--> MIR --allocate--> MIR --llc, resumed--> object
//! ```

use super::failure::{Blame, Failure};
use super::input::{self, Input, Part, STANDARD_STREAM};
use super::llvm::{self, Tool};
use super::output::{self, Output};
use super::pipeline::Pipeline;
use crate::mir::{Module, Options};
use crate::tables::{HandOff, Target};
use std::ffi::{OsStr, OsString};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(clap::Args)]
pub(super) struct Compile {
    /// The source, or - for LLVM IR on standard input
    #[arg(value_name = "IN.{c,cl,ll,bc}")]
    input: PathBuf,
    /// Where to write the object, or - for standard output
    #[arg(short, value_name = "OUT.o")]
    output: PathBuf,
    /// Write assembly in place of an object
    #[arg(short = 'S')]
    assembly: bool,
    /// The processor
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,
    /// Allocate at most this many registers of each bank, to put ordinary code under pressure
    #[arg(long, value_name = "N")]
    max_registers: Option<NonZeroU16>,
    /// The folder of LLVM's programs [default: search PATH]
    #[arg(long, value_name = "FOLDER")]
    llvm: Option<PathBuf>,
    /// More flags for clang
    #[arg(last = true, value_name = "CLANG_FLAGS")]
    clang_flags: Vec<OsString>,
}

impl Compile {
    pub fn run(&self, target: &'static Target) -> Result<(), Failure> {
        let Some(hand_off) = &target.llvm else {
            let message = format!("LLVM has no back end for {}; use `alloc`", target.name);
            return Err(Failure::new(Blame::Usage, message));
        };
        output::keep_apart(&self.input, &self.output)?;
        let needs_clang = self.needs_clang()?;
        self.check_cpu(target, hand_off)?;
        let llc = Tool::find("llc", "llvm", self.llvm.as_deref())?;
        let ir = if needs_clang { self.front_end(hand_off)? } else { input::read(&self.input)? };
        let mut first_half = self.llc(&llc, hand_off);
        first_half.args(lacks_triple(&ir).then(|| format!("-mtriple={}", hand_off.triple)));
        let mir = llvm::run(first_half.arg(hand_off.cut), &ir, |_| Blame::Input)?;

        let file = format!("<MIR of {}>", input::name(&self.input));
        let input = Input::of_bytes(&file, mir)?;
        if hand_off.needs_cpu {
            self.check_one_cpu(target, &input.first)?;
        }
        // llc has given its -mcpu to each function that named no processor, and obeys the others.
        let options = Options { max_registers: self.max_registers, ..Options::default() };
        let pipeline =
            Pipeline { target, options, jobs: None, check: true, stats: false, without: &[] };
        let mut allocated = String::new();
        let summary = pipeline.run(input, |text| {
            allocated.push_str(text);
            Ok(())
        })?;
        let code = self.back_end(&llc, hand_off, &allocated, summary.has_asm_goto)?;
        Output::stage(&self.output, code)?.commit()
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

    /// llc would label the object for --mcpu, and fill it with code for whatever the IR names.
    fn check_one_cpu(&self, target: &Target, first: &Part<'_>) -> Result<(), Failure> {
        let module = Module::opening(target, &first.source, Options::default())
            .map_err(|diagnostic| Failure::at(Blame::Input, first.place, &diagnostic))?;
        match module.named_cpus().filter(|&cpu| Some(cpu) != self.mcpu.as_deref()).min() {
            None => Ok(()),
            Some(other) => {
                let name = input::name(&self.input);
                let message = format!("{name} has functions for {other}, which --mcpu must name");
                Err(Failure::new(Blame::Input, message))
            }
        }
    }

    fn needs_clang(&self) -> Result<bool, Failure> {
        let name = self.input.display();
        let problem = match self.input.extension().and_then(OsStr::to_str) {
            Some("c" | "cl") => return Ok(true),
            Some("mir") => format!("{name} is MIR, which the `alloc` command takes"),
            extension
                if !matches!(extension, Some("ll" | "bc")) && self.input != *STANDARD_STREAM =>
            {
                format!("cannot tell what {name} holds: its name must end in .c, .cl, .ll or .bc")
            }
            _ if !self.clang_flags.is_empty() => {
                format!("{name} is IR, so clang's flags do not apply")
            }
            _ => return Ok(false),
        };
        Err(Failure::new(Blame::Usage, problem))
    }

    fn clang(&self, hand_off: &HandOff) -> Result<Command, Failure> {
        let mut clang = Tool::find("clang", "clang", self.llvm.as_deref())?.command();
        clang.arg(format!("--target={}", hand_off.triple));
        clang.args(self.mcpu.iter().map(|cpu| format!("{}{cpu}", hand_off.clang_cpu_flag)));
        clang.args(["-c", "-o", "-"]);
        Ok(clang)
    }

    fn llc(&self, llc: &Tool, hand_off: &HandOff) -> Command {
        let mut llc = llc.command();
        llc.args(hand_off.llc_flags).args(self.mcpu.iter().map(|cpu| format!("-mcpu={cpu}")));
        llc.args(["-o", "-"]);
        llc
    }

    fn front_end(&self, hand_off: &HandOff) -> Result<Vec<u8>, Failure> {
        // clang would take such a name for a flag, or for a file of flags.
        let is_misleading = self.input.to_string_lossy().starts_with(['-', '@']);
        let input = Path::new(if is_misleading { "." } else { "" }).join(&self.input);
        let mut clang = self.clang(hand_off)?;
        clang.args(hand_off.clang_flags).args(&self.clang_flags).arg("-emit-llvm").arg(input);
        llvm::run(&mut clang, &[], |_| Blame::Input)
    }

    fn back_end(
        &self,
        llc: &Tool,
        hand_off: &HandOff,
        allocated: &str,
        has_asm_goto: bool,
    ) -> Result<Vec<u8>, Failure> {
        // After text, llc's own assembler cannot find the labels of an `asm goto`.
        let mut llc = self.llc(llc, hand_off);
        llc.args(["-x", "mir", hand_off.resume]).args(has_asm_goto.then_some("-no-integrated-as"));
        llc.arg(if self.assembly || has_asm_goto { "-filetype=asm" } else { "-filetype=obj" });
        let code = llvm::run(&mut llc, allocated.as_bytes(), blame_for_second_half)?;
        if self.assembly || !has_asm_goto {
            return Ok(code);
        }
        llvm::run(self.clang(hand_off)?.args(["-x", "assembler", "-"]), &code, |_| Blame::Input)
    }
}

/// Inline assembly, and the sizes of a program's memories, are first looked at after allocation.
/// Errors in those have no place in the MIR. Whatever else llc dislikes, we wrote.
fn blame_for_second_half(messages: &str) -> Blame {
    let is_placeless = |line: &str| line.contains("<unknown>:0") && line.contains("error:");
    let is_theirs = |line: &str| is_placeless(line) && !line.contains("register");
    let is_in_source = messages.contains("inline asm") || messages.lines().any(is_theirs);
    if is_in_source { Blame::Input } else { Blame::Ours }
}

/// llc takes IR text that names no machine to be for the one that it runs on.
fn lacks_triple(ir: &[u8]) -> bool {
    str::from_utf8(ir).is_ok_and(|text| !text.contains("target triple"))
}
