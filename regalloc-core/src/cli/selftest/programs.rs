//! Programs under pressure must print what stock clang's builds of them do.
//!
//! Only this can show that a fold or a repeat does what the description claims.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::cli::compile::Build;
use crate::cli::failure::{Blame, Failure};
use crate::cli::places::{self, Kind};
use crate::cli::tool;
use crate::ir::Origin;
use crate::plugin::Sighting;
use crate::tables::{OpcodeId, Target, Traits};

const OWN_PROGRAM: (&str, &str) = ("pressure.c", include_str!("pressure.c"));
/// The most registers of a bank in each build. Fewer reach more folds and repeats.
const LIMITS: [Option<NonZeroU16>; 3] = [None, NonZeroU16::new(7), NonZeroU16::new(4)];
/// A miscompiled program may loop for ever.
const DEADLINE: [&str; 2] = ["timeout", "120"];
const NAMES_SHOWN: usize = 24;

/// The opcodes that were folded or repeated, by the function.
type Rewritten = BTreeMap<String, BTreeSet<OpcodeId>>;

/// Returns some lines about what was tried.
pub(super) fn run(
    target: &'static Target,
    build: &Build,
    runner: &[&str],
    more: &[PathBuf],
) -> Result<String, Failure> {
    let folder = tempfile::tempdir().map_err(unwritable)?;
    let own = folder.path().join(OWN_PROGRAM.0);
    fs::write(&own, OWN_PROGRAM.1).map_err(unwritable)?;
    let mut reached = BTreeSet::new();
    for input in [&own].into_iter().chain(more) {
        let mut build = Build { input: input.clone(), ..build.clone() };
        // Otherwise a result could depend on which operations are fused.
        build.clang_flags.insert(0, "-ffp-contract=off".into());
        build.clang_flags.push("-Qunused-arguments".into());
        let trial = Trial { target, build, runner, folder: folder.path() };
        let reference = trial.output(input).map_err(|cause| {
            Failure::new(
                Blame::Input,
                format!("stock clang's build of {} fails: {cause}", trial.name()),
            )
        })?;
        for limit in LIMITS {
            match trial.compare(limit, &reference) {
                Ok(rewritten) => reached.extend(rewritten.into_values().flatten()),
                Err(failure) => {
                    return Err(failure
                        .with_note(&format!("The files are kept in {}", folder.keep().display())));
                }
            }
        }
    }
    Ok(format!(
        "{} program(s) print what stock clang's builds do.\n{}",
        1 + more.len(),
        coverage(target, &reached)
    ))
}

fn unwritable(error: std::io::Error) -> Failure {
    Failure::new(Blame::Input, format!("cannot write a temporary file: {error}"))
}

fn coverage(target: &Target, reached: &BTreeSet<OpcodeId>) -> String {
    let opcodes = (0..).map(OpcodeId::new).zip(target.opcodes);
    let all = Vec::from_iter(opcodes.filter(|(_, it)| {
        it.traits & (Traits::REMAT | Traits::NEVER_STORED) == Traits::REMAT || !it.folds.is_empty()
    }));
    let missed =
        Vec::from_iter(all.iter().filter(|it| !reached.contains(&it.0)).map(|it| it.1.name));
    let count = format!(
        "They fold or repeat {} of the {} opcodes that allow it",
        all.len() - missed.len(),
        all.len()
    );
    match missed.len() {
        0 => count + ".",
        more => format!(
            "{count}. Name programs of your own to reach these: {}{}",
            missed[..more.min(NAMES_SHOWN)].join(" "),
            if more > NAMES_SHOWN { " ..." } else { "" }
        ),
    }
}

struct Trial<'a> {
    target: &'static Target,
    build: Build,
    runner: &'a [&'a str],
    folder: &'a Path,
}

impl Trial<'_> {
    fn name(&self) -> std::ffi::os_str::Display<'_> {
        self.build.input.file_name().unwrap_or_default().display()
    }

    /// What the program of a source or an object prints.
    fn output(&self, input: &Path) -> Result<String, String> {
        let program = self.folder.join("program");
        let mut clang = self.build.plain_clang(self.target).map_err(|it| it.to_string())?;
        if !clang.get_args().any(|it| it.as_encoded_bytes().starts_with(b"-fuse-ld=")) {
            clang.arg("-fuse-ld=lld");
        }
        clang.arg(Path::new(".").join(input)).args(["-static", "-lm", "-o"]).arg(&program);
        tool::filter(&mut clang, "")?;
        tool::filter(Command::new(DEADLINE[0]).arg(DEADLINE[1]).args(self.runner).arg(program), "")
    }

    fn compare(&self, limit: Option<NonZeroU16>, reference: &str) -> Result<Rewritten, Failure> {
        let (mut rewritten, object) = (Rewritten::new(), self.folder.join("ours.o"));
        let mut note =
            |seen: Sighting| _ = rewritten.insert(seen.function.name.clone(), rewritten_in(&seen));
        let build = Build { max_registers: limit, ..self.build.clone() };
        fs::write(&object, build.observe(self.target, &mut note)?).map_err(unwritable)?;
        if rewritten.is_empty() {
            return Err(Failure::new(
                Blame::Input,
                format!("no function of {} was ours", self.name()),
            ));
        }
        let (problem, function) = match self.output(&object) {
            Ok(printed) if printed == reference || self.is_printed_unoptimised(&printed) => {
                return Ok(rewritten);
            }
            Ok(printed) => first_difference(&printed, reference),
            Err(cause) => (format!("does not run: {cause}"), String::new()),
        };
        let limit = limit.map(|it| format!(" with --max-registers {it}")).unwrap_or_default();
        let suspects = self.suspects(&rewritten, &function);
        Err(Failure::new(Blame::Input, format!("{}{limit} {problem}\n{suspects}", self.name())))
    }

    /// Stock clang's optimised build is sometimes the wrong one, as on 64-bit MIPS.
    fn is_printed_unoptimised(&self, printed: &str) -> bool {
        let (mut build, folder) = (self.build.clone(), &self.folder.join("unoptimised"));
        build.clang_flags.push("-O0".into());
        let output = || Trial { build, folder, ..*self }.output(&self.build.input);
        fs::create_dir_all(folder).is_ok() && output().is_ok_and(|it| it == printed)
    }

    /// What was folded or repeated in a function, or in all if none has that name.
    fn suspects(&self, rewritten: &Rewritten, function: &str) -> String {
        let all = || rewritten.values().flatten().copied().collect();
        let names = rewritten
            .get(function)
            .cloned()
            .unwrap_or_else(all)
            .into_iter()
            .map(|it| self.target.opcodes[it].name);
        let place =
            |name| Some(format!("{name}\n{}\n", places::show(self.target, &[Kind::Opcode], name)?));
        let list = String::from_iter(names.filter_map(place));
        let heading = if list.is_empty() { "" } else { "These were folded or repeated there:\n" };
        format!("{heading}{list}The `lint` command may show the slip")
    }
}

fn rewritten_in(seen: &Sighting) -> BTreeSet<OpcodeId> {
    let original = |origin| match origin {
        Origin::Folded(id, _)
        | Origin::Remat(id)
        | Origin::RematToSlot(id, _)
        | Origin::Displaced(id) => seen.function.insts[id].opcode,
        _ => None,
    };
    seen.allocation.insts.iter().filter_map(|it| original(it.origin)).collect()
}

/// With the line's first word, which in our own program names a function.
fn first_difference(printed: &str, reference: &str) -> (String, String) {
    let mut lines = printed.lines().chain([""]).zip(reference.lines().chain([""]));
    let (ours, stock) = lines.find(|(ours, stock)| ours != stock).unwrap_or_default();
    let function = stock.split(' ').next().unwrap_or_default().to_owned();
    (format!("prints `{ours}` where stock clang's build prints `{stock}`."), function)
}
