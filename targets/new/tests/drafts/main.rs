//! `regalloc-new` alone gives allocators that work, and `lint` and `selftest` find what an edit breaks.

mod big_endian;
mod draft;
mod slips;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use regalloc_harness::{Case, Corpus, Program, Scratch, Sources, Tool, llvm};

use draft::{Draft, target_directory};

/// A name, a triple, and what runs its programs.
const MACHINES: [(&str, &str, &str); 6] = [
    ("i386", "i686-linux-gnu", "qemu-i386"),
    ("ppc64le", "powerpc64le-linux-gnu", "qemu-ppc64le"),
    ("s390x", "s390x-linux-gnu", "qemu-s390x"),
    ("mipsel", "mipsel-linux-gnu", "qemu-mipsel"),
    ("mips64el", "mips64el-linux-gnuabi64", "qemu-mips64el"),
    ("armv7", "armv7-linux-gnueabihf", "qemu-arm"),
];

/// Debian's C library for MIPS asks for it.
const EXECUTABLE_STACK: &str = "-Wl,-z,execstack";

fn main() -> ExitCode {
    let machines = MACHINES.map(|it| {
        Case::new(format!("works::{}", it.0), move |scratch| works(scratch, it))
            .in_sample_if(["i386", "ppc64le", "s390x"].contains(&it.0))
    });
    let others = [
        Case::new("one_line_makes_a_plugin", plugin),
        Case::new("a_narrow_value_is_never_said_to_start_a_wider_slot", big_endian::locations),
        Case::new("an_index_may_have_capitals", capitals).in_sample_if(false),
        Case::new("bad_arguments_leave_nothing", refusals),
    ];
    let cases = machines.into_iter().chain(others).chain(slips::cases());
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("drafts");
    Case::run_all(cases, [], &root, env!("CARGO_BIN_EXE_regalloc-new"))
}

fn works(scratch: &Scratch, (name, triple, runner): (&str, &str, &str)) -> Result<()> {
    let draft = Draft::new(scratch, triple, name)?;
    let command = draft.command()?;
    scratch.run(command.clone().arg("lint"))?;
    scratch.run(command.clone().args([
        "selftest",
        "--functions",
        "60",
        "--run",
        runner,
        "--",
        EXECUTABLE_STACK,
    ]))?;

    let corpus = Corpus::open(target_directory())?;
    let clang = llvm::tool("clang").arg(format!("--target={triple}")).args(["-O2", "-fPIC", "-w"]);
    for program in Program::portable().filter(|it| ["zlib", "lua"].contains(&it.name)) {
        let Sources { files, flags } = corpus.sources(program)?;
        let objects =
            Vec::from_iter((0..files.len()).map(|it| scratch.directory.join(format!("{it}.o"))));
        for (file, object) in files.iter().zip(&objects) {
            let compile = command.clone().arg("compile").arg(file).arg("-o").arg(object);
            scratch
                .run(compile.args(["--", "-w", "-mllvm", "-verify-machineinstrs"]).args(&flags))?;
        }
        let output = |link: Tool| {
            scratch.run(link.args([
                EXECUTABLE_STACK,
                "-static",
                "-fuse-ld=lld",
                "-lm",
                "-o",
                "program",
            ]))?;
            scratch.run(Tool::new(runner).arg("./program").args(corpus.arguments(program)?))
        };
        let stock = clang.clone().args(&flags).args(&files);
        let reference = scratch
            .run(stock.clone().args(["-S", "-mllvm", "-stop-before=greedy"]))
            .and_then(|_| output(stock))?;
        output(clang.clone().args(&objects))?.expect(&reference.stdout)?;
    }
    describes_every_opcode(scratch, &draft)
}

/// Of the MIR that clang has left here.
fn describes_every_opcode(scratch: &Scratch, draft: &Draft) -> Result<()> {
    let texts = |folder: &Path, extension: &str| -> Result<String> {
        let files = fs::read_dir(folder)?.flatten().map(|it| it.path());
        let files = files.filter(|it| it.extension().is_some_and(|it| it == extension));
        Ok(files.map(fs::read_to_string).collect::<Result<_, _>>()?)
    };
    let generic = include_str!("../../../../regalloc-macros/description/src/source/llvm.rules");
    let (mir, rules) =
        (texts(&scratch.directory, "s")?, texts(&draft.path("src"), "rules")? + generic);
    let bodies = mir.split("\nbody:").skip(1).filter_map(|it| it.split("\n...").next());
    let lines = bodies.flat_map(str::lines).filter_map(|it| it.strip_prefix("    "));
    let is_opcode =
        |word: &&str| word.starts_with(char::is_alphabetic) && word.contains(char::is_uppercase);
    let used = BTreeSet::from_iter(lines.filter_map(|it| it.split(' ').find(is_opcode)));
    let lacking = &used - &BTreeSet::from_iter(rules.split_whitespace());
    ensure!(
        used.len() > 80 && lacking.is_empty(),
        "of {} opcodes, it lacks {lacking:?}",
        used.len()
    );
    Ok(())
}

fn plugin(scratch: &Scratch) -> Result<()> {
    let products = Draft::new(scratch, "s390x-linux-gnu", "plugged")?.build(&[
        "--lib",
        "--features",
        "plugin",
    ])?;
    fs::write(
        scratch.directory.join("a.c"),
        "int main(int count, char **words) { return count - 1; }",
    )?;
    let clang = llvm::tool("clang").args([
        "--target=s390x-linux-gnu",
        "-O2",
        "-static",
        "-fuse-ld=lld",
        "a.c",
    ]);
    let flag = format!("-fplugin={}", products.join("libregalloc_plugged.so").display());
    let said = scratch.run(clang.args([&flag, "-mllvm", "-regalloc-report"]))?.stderr;
    ensure!(said.contains("allocated 1 of 1 functions"), "clang said:\n{said}");
    scratch.run(Tool::new("qemu-s390x").arg("a.out")).map(drop)
}

fn capitals(scratch: &Scratch) -> Result<()> {
    let (draft, source) =
        (Draft::new(scratch, "m68k-linux-gnu", "m68k")?, scratch.directory.join("a.c"));
    fs::write(&source, "int f(int a, int b, char *to) { return *to = a * b, a * b; }")?;
    let compile = draft.command()?.args(["compile", "-S", "-o", "-"]).arg(source);
    let mir = scratch.run(compile.args(["--", "-mllvm", "-print-after=machine-scheduler"]))?.stderr;
    ensure!(mir.contains(".MxSubRegIndex8Lo"), "the function uses no index:\n{mir}");
    Ok(())
}

fn refusals(scratch: &Scratch) -> Result<()> {
    fs::write(scratch.directory.join("precious"), "")?;
    for (arguments, cause) in [
        (["s390x-linux-gnu", "."], "not empty"),
        (["vax-dec-vms", "new"], "unknown target triple"),
        (["wasm32-wasi", "new"], "has no registers to allocate"),
        (["a/b-linux", "new"], "--name"),
    ] {
        let error = scratch.run(Tool::new(scratch.allocator).args(arguments)).err();
        let said = error.map(|it| it.to_string()).unwrap_or_default();
        ensure!(said.contains(cause), "for {arguments:?} it said:\n{said}");
    }
    ensure!(fs::read_dir(&scratch.directory)?.count() == 1, "something was left");
    Ok(())
}
