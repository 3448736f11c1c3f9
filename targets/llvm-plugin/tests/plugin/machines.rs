//! Scalable vectors, 32-bit Arm, APX, Apple's systems and Windows: real programs and intrinsics, at `-O3`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use regalloc_harness::{Case, Corpus, MACHINES, Machine, Printed, Program, Scratch, Tool, llvm};

use crate::compile::same_object;
use crate::features::PORTABLE;
use crate::rig::{Rig, code, command, program, shared, target_directory};
use crate::verdicts::{BY_DEFAULT, has_all, says};

const SAMPLE: [&str; 18] = [
    "sve::intrinsics",
    "sve::zlib",
    "rvv::intrinsics",
    "rvv::zlib",
    "rva23::intrinsics",
    "arm::zlib",
    "arm::varargs",
    "thumb::bzip2",
    "thumb::frames",
    "thumb::jump_tables",
    "apx::bzip2",
    "apx::wide_integers",
    "windows-x86-64::zlib",
    "windows-x86-64::large_frames",
    "windows-arm64::frames",
    "apple-x86-64::thread_locals",
    "apple-arm64::thread_locals",
    "apple-arm64::zlib",
];

pub fn cases() -> Vec<Case> {
    let [sve, rvv] = ["sve", "rvv"].map(Machine::named);
    let others = [
        Case::new("machines::sve::sme", |it| streaming(it, sve)),
        Case::new("machines::sve::debug_information", |it| with_variables(it, sve)),
        Case::new("machines::rvv::debug_information", |it| with_variables(it, rvv)),
        Case::new("machines::rvv::llvm_takes_the_second_round", |it| half_done(it, rvv)),
        Case::new("machines::arm::exceptions", |it| throws(it, Machine::named("arm"))),
        Case::new("machines::thumb::exceptions", |it| throws(it, Machine::named("thumb"))),
        Case::new("machines::arm::floats_share_registers", |it| halves(it, Machine::named("arm"))),
        Case::new("machines::rvv::compile_and_explain", by_the_command),
    ];
    MACHINES.iter().flat_map(cases_for).chain(others).collect()
}

fn cases_for(machine: &'static Machine) -> Vec<Case> {
    let name = |what: &str| format!("machines::{}::{what}", machine.name);
    let real = Program::portable()
        .map(|program| Case::new(name(program.name), move |it| real(it, machine, program)));
    let compiles = |it: &&str| *it != "wide_integers" || !["arm", "thumb"].contains(&machine.name);
    let small = PORTABLE.into_iter().filter(compiles).map(|it| (it, format!("{it}.c")));
    let small = small.chain(machine.intrinsics.map(|file| ("intrinsics", file.into())));
    let small = small.map(|(what, file)| {
        Case::new(name(what), move |it| is_right(it, machine, own(machine, &file), &[]))
    });
    let sample = |case: Case| {
        let in_sample = SAMPLE.iter().any(|it| case.name.strip_prefix("machines::") == Some(it));
        case.in_sample_if(in_sample)
    };
    real.chain(small).map(sample).collect()
}

/// clang for one of the end-to-end tests' programs.
fn own(machine: &Machine, file: &str) -> Tool {
    machine.clang().arg(shared("end_to_end/programs").join(file))
}

fn real(scratch: &Scratch, machine: &Machine, program: &Program) -> Result<()> {
    let corpus = Corpus::open(target_directory()?)?;
    let module = corpus.module_for(machine, program)?;
    is_right(scratch, machine, machine.compile(&module), &corpus.arguments(program)?)
}

/// Every function is ours and assembles. Where the program can run, it prints what stock's does.
pub fn is_right(
    scratch: &Scratch,
    machine: &Machine,
    compile: Tool,
    inputs: &[PathBuf],
) -> Result<()> {
    assemble(scratch, machine, compile.clone())?;
    if !machine.runs_here() {
        return Ok(());
    }
    prints_as_stock(scratch, machine, compile, inputs)
}

/// Compares the program of `ours.o` with what `compile` makes.
fn prints_as_stock(
    scratch: &Scratch,
    machine: &Machine,
    compile: Tool,
    inputs: &[PathBuf],
) -> Result<()> {
    scratch.run(compile.args(["-c", "-o", "stock.o"]))?;
    let references = outputs(scratch, machine, "stock.o", inputs)?;
    let outputs = outputs(scratch, machine, "ours.o", inputs)?;
    outputs.iter().zip(references).try_for_each(|(ours, stock)| ours.expect(&stock.stdout))
}

/// Makes `ours.o` by way of text, since only the assembler minds a register that cannot be encoded.
/// LLVM's verifier is on unless it rejects stock's code too, as it does much of APX's.
fn assemble(scratch: &Scratch, machine: &Machine, compile: Tool) -> Result<()> {
    let compile = compile.args(["-S", "-o", "ours.s"]);
    if let Err(error) = scratch.allocate_all(scratch.in_clang(compile.clone())) {
        let stock = scratch.run(compile.clone().args(["-mllvm", "-verify-machineinstrs"]));
        ensure!(stock.is_err() || only_bundles_fail(scratch, machine, &compile), error);
        scratch.allocate_all(compile.arg(format!("-fplugin={}", scratch.allocator)))?;
    }
    // LLVM prints APX's shifts of a byte by one in a way that it cannot read, whoever allocates.
    let text = scratch
        .read("ours.s")?
        .replace("{nf}\tshrb\t%", "shrb $1, %")
        .replace("{nf}\tsarb\t%", "sarb $1, %");
    std::fs::write(scratch.directory.join("ours.s"), text.replace("$1, %cl, %", "%cl, %"))?;
    scratch.run(machine.clang().args(["-c", "ours.s", "-o", "ours.o"])).map(drop)
}

/// LLVM gives wrong flags to a bundle of Thumb's `it` that writes a dead register again.
fn only_bundles_fail(scratch: &Scratch, machine: &Machine, compile: &Tool) -> bool {
    let until_then =
        scratch.in_clang(compile.clone()).args(["-mllvm", "-stop-before=if-converter"]);
    machine.name == "thumb" && scratch.allocate_all(until_then).is_ok()
}

fn outputs(
    scratch: &Scratch,
    machine: &Machine,
    object: &str,
    inputs: &[PathBuf],
) -> Result<Vec<Printed>> {
    scratch.run(machine.link(machine.clang().args(["--driver-mode=g++", object])))?;
    let runs = machine.runs(Corpus::open(target_directory()?)?.cache())?;
    runs.into_iter().map(|run| scratch.run(run.args(inputs))).collect()
}

fn throws(scratch: &Scratch, machine: &Machine) -> Result<()> {
    let compile = machine.clang().arg("-I").arg(shared("end_to_end/programs"));
    is_right(scratch, machine, compile.arg(program("throws.cpp")), &[])
}

/// Twenty floats are live in a loop, and only sixteen units can hold one.
fn halves(scratch: &Scratch, machine: &Machine) -> Result<()> {
    is_right(scratch, machine, machine.clang().arg(program("floats.c")), &[])?;
    let text = scratch.read("ours.s")?;
    let code = text
        .split_once("\ntwenty:")
        .and_then(|it| it.1.split_once("Inner Loop"))
        .context("no loop")?
        .1;
    let code = code.split_once("\tbne").context("the loop has no end")?.0;
    ensure!(!["Spill", "Reload", "vmov"].iter().any(|it| code.contains(it)), "the loop is\n{code}");
    Ok(())
}

fn streaming(scratch: &Scratch, machine: &Machine) -> Result<()> {
    let compile = own(machine, "sme.c");
    scratch.allocate_all(scratch.in_clang(compile.clone().args(["-c", "-o", "ours.o"])))?;
    prints_as_stock(scratch, machine, compile, &[])
}

/// `-g` changes no instruction, and vectors keep their locations through both rounds.
fn with_variables(scratch: &Scratch, machine: &Machine) -> Result<()> {
    let compile = own(machine, machine.intrinsics.context("no intrinsics")?).arg("-c");
    scratch.allocate_all(scratch.in_clang(compile.clone().args(["-o", "plain.o"])))?;
    scratch.allocate_all(scratch.in_clang(compile.clone().args(["-g", "-o", "ours.o"])))?;
    ensure!(code(scratch, "plain.o")? == code(scratch, "ours.o")?, "-g changes the code");
    scratch.run(compile.args(["-g", "-o", "stock.o"]))?;
    let located = |object| {
        let dump = scratch.run(llvm::tool("llvm-dwarfdump").args(["--debug-info", object]))?.stdout;
        anyhow::Ok(dump.matches("DW_AT_location").count())
    };
    let (ours, stock) = (located("ours.o")?, located("stock.o")?);
    ensure!(stock > 50 && 10 * ours >= 9 * stock, "{ours} variables have a place, and not {stock}");
    Ok(())
}

/// With one scalar register there is no allocation, and that shows only once the vectors have theirs.
fn half_done(scratch: &Scratch, machine: &Machine) -> Result<()> {
    let compile = own(machine, "rvv.c").arg("-c");
    let ours = scratch.in_clang(compile.clone()).args(["-mllvm", "-regalloc-max-registers=1"]);
    says(scratch, ours.args(["-o", "ours.o"]), &BY_DEFAULT, &["to LLVM"])?;
    prints_as_stock(scratch, machine, compile, &[])
}

fn by_the_command(scratch: &Scratch) -> Result<()> {
    let (source, flag) = (shared("end_to_end/programs/rvv.c"), "-march=rv64gcv");
    same_object(scratch, "riscv64", &source, &[flag.into()])?;
    let explain = command(scratch, "riscv64")?.arg("explain").arg(source).args(["--", flag]);
    has_all(&scratch.run(explain)?.stdout, &["vector_calls"])
}
