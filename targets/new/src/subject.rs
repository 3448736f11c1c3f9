//! What clang and LLVM say about the machine.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use regalloc_core::cli::failure::{Blame, Failure};
use regalloc_core::cli::probe::{Class, Function, Machine, Probe};
use regalloc_core::cli::tool::{self, Tool};

/// Functions that make LLVM reserve ever more: a name, attributes, and the header of their MIR.
const FRAMES: [(&str, &str, &str); 3] = [
    ("plain", "", ""),
    ("framed", r#""frame-pointer"="all""#, ""),
    (
        "realigned",
        "",
        "frameInfo: { maxAlignment: 256, hasCalls: true }\nstack: [{ id: 0, type: variable-sized, alignment: 1 }]",
    ),
];

/// Its frame is large, realigned and probed, which gives a prologue the most to do.
const LARGE_FRAME: &str =
    "void use(char *); void f(void) { _Alignas(256) char a[1 << 14][20]; use(a[0]); }";

pub struct Subject {
    pub probe: Probe,
    pub llvm: Machine,
    /// What every compilation is given.
    pub clang_flags: Vec<String>,
    pub cpu_flag: &'static str,
    /// For each of [`FRAMES`].
    pub functions: [Function; 3],
    /// The registers that a prologue or an epilogue was seen to write.
    pub prologue_writes: BTreeSet<String>,
}

impl Subject {
    pub fn ask(triple: &str, flags: &[String], folder: Option<&Path>) -> Result<Self, Failure> {
        let tool = Tool::find("clang", "clang", folder)?;
        let clang = |more: &[&str], source: &str| {
            let mut clang = tool.command();
            clang.arg(format!("--target={triple}")).args(["-O2", "-S", "-xc", "-", "-o", "-"]);
            tool::filter(clang.args(flags).args(more), source)
        };
        let ir = clang(&["-emit-llvm"], "void f(void) {}")
            .map_err(|it| Failure::new(Blame::Input, it))?;
        let quoted = |key: &str| {
            ir.split_once(key).and_then(|it| it.1.split('"').next()).unwrap_or_default()
        };
        let features = quoted(r#""target-features"=""#).split(',').filter(|it| it.starts_with('+'));
        let (cpu, features) = (quoted(r#""target-cpu"=""#), Vec::from_iter(features).join(","));
        let probe = Probe::new(folder, [quoted(r#"target triple = ""#), cpu, &features])?;

        let takes = |flag: &&str| clang(&["-Werror", &format!("{flag}{cpu}")], "").is_ok();
        let mut clang_flags = vec!["-O2".to_owned()];
        clang_flags.extend(clang(&["-Werror", "-fPIC"], "").is_ok().then(|| "-fPIC".into()));
        clang_flags.extend_from_slice(flags);
        let stop = ["-w", "-fstack-clash-protection", "-mllvm", "-stop-after=prologepilog"];
        Ok(Self {
            llvm: probe.everything()?,
            clang_flags,
            cpu_flag: ["-march=", "-mcpu="].into_iter().find(takes).unwrap_or("-mcpu="),
            functions: frames(&probe)?,
            prologue_writes: written_by_frame_code(&clang(&stop, LARGE_FRAME).unwrap_or_default()),
            probe,
        })
    }

    /// The classes that LLVM allocates, with those that hold the subtarget's own types first, and the
    /// largest first among equals.
    pub fn classes(&self) -> Vec<(&str, &Class)> {
        let all = self.llvm.classes.iter().filter(|(_, it)| it.allocatable);
        let mut classes = Vec::from_iter(all.map(|(name, it)| (name.as_str(), it)));
        classes.sort_by_key(|(name, it)| (!it.legal, usize::MAX - it.members.len(), name.len()));
        classes
    }

    /// Whether no function may use a register.
    pub fn is_reserved(&self, reg: &str) -> bool {
        self.functions[0].reserved.iter().any(|it| it == reg)
    }
}

fn frames(probe: &Probe) -> Result<[Function; 3], Failure> {
    let (mut ir, mut documents) =
        (format!("--- |\n  target triple = \"{}\"\n", probe.triple), String::new());
    for (name, attributes, header) in FRAMES {
        let _ = writeln!(ir, "  define void @{name}() {attributes} {{ unreachable }}");
        let _ = writeln!(documents, "---\nname: {name}\n{header}\nbody: |\n  bb.0:\n...");
    }
    let mut functions = probe.functions(&format!("{ir}...\n{documents}"))?;
    Ok(FRAMES.map(|(name, ..)| functions.remove(name).expect("the probe answers for each")))
}

fn written_by_frame_code(mir: &str) -> BTreeSet<String> {
    let defs = mir.lines().filter_map(|line| Some(line.split_once(" = frame-")?.0));
    let words = defs.flat_map(|it| it.split([' ', ',']));
    words.filter_map(|it| it.strip_prefix('$')).map(Into::into).collect()
}
