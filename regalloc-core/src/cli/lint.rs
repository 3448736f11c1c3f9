//! `lint`: where the description differs from LLVM's tables.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::compare::{Comparison, Differences};
use super::failure::{Blame, Failure};
use super::input::{self, STANDARD_STREAM};
use super::output::Output;
use super::places::{self, Kind};
use super::probe::Probe;
use crate::mir;
use crate::tables::Target;

#[derive(clap::Args)]
pub(super) struct Lint {
    /// Also compare what each function of these files reserves and saves
    #[arg(value_name = "FILE.mir")]
    files: Vec<PathBuf>,
    /// The processor, which chooses the mode [default: the description's]
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,
    /// Features, beyond any in the description's `llc_flags`
    #[arg(long, value_name = "+A,-B", default_value = "", allow_hyphen_values = true)]
    mattr: String,
    /// The folder of LLVM's programs [default: search PATH]
    #[arg(long, value_name = "FOLDER")]
    llvm: Option<PathBuf>,
}

impl Lint {
    pub fn run(&self, target: &Target) -> Result<(), Failure> {
        let cpu = self.mcpu.as_deref().unwrap_or(target.policy.default_cpu);
        let probe = Probe::of(target, self.llvm.as_deref(), cpu, &self.mattr)?;
        let (llvm, empty) = (probe.machine(target)?, empty_function(&probe));
        let refused = |error: mir::Diagnostic| Failure::new(Blame::Input, error.message);
        let mode = mir::parse(target, &empty).map_err(refused)?[0].setup.mode;
        let comparison = Comparison::new(target, &llvm).in_mode(mode);

        let mut report = Report { target, text: String::new(), count: 0 };
        report.add(&[Kind::Register, Kind::Index], &comparison.registers());
        // A description may leave out classes and masks: the plug-in asks LLVM about those.
        report.add(&[Kind::Class], &comparison.classes(|_| true));
        report.add(&[Kind::Mask], &comparison.masks(|_| true));
        for found in [comparison.opcodes(|_| false), comparison.folds(), comparison.variants()] {
            report.add(&[Kind::Opcode], &found);
        }
        report.add(&[Kind::Opcode], &comparison.slot_forms());
        report.add(&[Kind::Class], &comparison.slot_opcodes());
        report.add(&[], &comparison.reservations(&probe, &empty));
        for file in &self.files {
            let text = input::read(file)?;
            report.add(&[], &comparison.reservations(&probe, &String::from_utf8_lossy(&text)));
        }

        let Report { text, count, .. } = report;
        let text =
            format!("{text}{count} difference(s). Of the opcodes, {}.\n", comparison.coverage());
        Output::stage(Path::new(STANDARD_STREAM), text)?.commit()?;
        match count {
            0 => Ok(()),
            _ => Err(Failure::new(Blame::Input, "the description differs from LLVM")),
        }
    }
}

struct Report<'t> {
    target: &'t Target,
    text: String,
    count: usize,
}

impl Report<'_> {
    /// Each difference starts with a name of one of these kinds.
    fn add(&mut self, kinds: &[Kind], found: &Differences) {
        for difference in found.lines() {
            let name = difference.split([' ', ':']).next().unwrap_or_default();
            let place = places::show(self.target, kinds, name).map(|it| it + "\n");
            let _ = writeln!(self.text, "{difference}\n{}", place.unwrap_or_default());
            self.count += 1;
        }
    }
}

fn empty_function(Probe { triple, cpu, features, .. }: &Probe) -> String {
    let attributes = format!(r#""target-cpu"="{cpu}" "target-features"="{features}""#);
    let ir = format!(
        "target triple = \"{triple}\"\n  define void @policy() {attributes} {{ unreachable }}"
    );
    format!("--- |\n  {ir}\n...\n---\nname: policy\nbody: |\n  bb.0:\n...\n")
}
