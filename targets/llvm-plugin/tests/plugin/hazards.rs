//! Programs that break if an allocator overlooks what LLVM takes for granted, or what text loses.
//! Each goes by every route: the plug-in, `compile`, and `alloc`, which may refuse it by name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use regalloc_harness::{Case, Platform, Scratch, Tool, llvm};

use crate::rig::{Rig, command, platform_named, shared, with_options};

#[derive(Clone, Copy)]
struct Hazard {
    /// A file of `tests/hazards`. If there is a `NAME_main.c`, stock clang builds that beside it.
    file: &'static str,
    target: &'static str,
    flags: &'static [&'static str],
    prints: &'static str,
    /// What `alloc` says that text would lose.
    loses: Option<&'static str>,
}

const fn hazard(file: &'static str, prints: &'static str) -> Hazard {
    Hazard { file, target: "x86_64", flags: &[], prints, loses: None }
}

impl Hazard {
    const fn on(self, target: &'static str) -> Self {
        Self { target, ..self }
    }

    const fn with(self, flags: &'static [&'static str]) -> Self {
        Self { flags, ..self }
    }

    const fn losing(self, what: &'static str) -> Self {
        Self { loses: Some(what), ..self }
    }
}

const PROBES: &[&str] = &["-fstack-clash-protection"];
const PROTECTOR: &[&str] = &["-fstack-protector-strong"];
const SMASHED: Hazard = hazard("ssp_layout.c", "flag 0 Aborted\n").with(PROTECTOR);

static HAZARDS: &[Hazard] = &[
    hazard("probe_shrink_wrap.c", "8 7 6 5 4 3 2 1 9 10 ").with(PROBES),
    hazard("probe_shrink_wrap.c", "8 7 6 5 4 3 2 1 10 9 ").with(PROBES).on("riscv64"),
    hazard("save_restore_t1.c", "9 7 6 5 4 3 2 1 ").with(&["-msave-restore"]).on("riscv64"),
    hazard("tail_preserve_most.c", "1\n"),
    hazard("tail_call_table.c", "7\n").with(PROBES).losing("the epilogue restores"),
    hazard("checked_call.c", "9 8 7 6 5 4 3 2 1 ").with(&["-fsanitize=kcfi"]),
    hazard("no_caller_saved.c", "59\n"),
    hazard("builtin_setjmp.c", "42\n"),
    hazard("setjmp_crowd.c", "280\n"),
    hazard("stack_align8_slot.c", "20 20\n").with(&["-mstack-alignment=8"]),
    hazard("frame_offset_overflow.c", "4243\n"),
    hazard("shifted_offset.c", "4096\n8192\n").on("aarch64"),
    hazard("streaming_swap.c", "1 0\n").on("aarch64"),
    hazard("red_zone_flags.c", "42\n").losing("pushes the flags"),
    hazard("preserve_none_base.c", "42\n").losing("base pointer"),
    hazard("tailcc_grows.ll", "128\n").losing("moves the return address"),
    SMASHED.losing("stack protector"),
    SMASHED.on("aarch64"),
    SMASHED.on("riscv64"),
];

pub fn cases() -> Vec<Case> {
    let case = |hazard: &'static Hazard| {
        let name = format!("hazards::{}::{}", hazard.stem(), hazard.target);
        Case::new(name, |scratch| hazard.runs_right(scratch))
    };
    let exclusive = Case::new("hazards::exclusive_store::aarch64", no_store_in_an_exclusive_access);
    HAZARDS.iter().map(case).chain([exclusive]).collect()
}

pub fn file(name: &str) -> PathBuf {
    shared("hazards").join(name)
}

impl Hazard {
    fn stem(&self) -> &'static str {
        self.file.split_once('.').map_or(self.file, |(stem, _)| stem)
    }

    fn clang(&self, platform: Platform) -> Tool {
        let clang = llvm::tool("clang").args([&platform.clang_flag(), "-O2", "-fPIC", "-c"]);
        clang.args(["-Wall", "-Wextra", "-Werror"]).args(self.flags).arg(file(self.file))
    }

    fn runs_right(&self, scratch: &Scratch) -> Result<()> {
        let (platform, source) = (platform_named(self.target)?, file(self.file));
        let is_ir = self.file.ends_with(".ll");
        let plugged = match is_ir {
            true => scratch.in_llc(llvm::compile(&source).arg("-filetype=obj")),
            false => scratch.in_clang(self.clang(platform)),
        };
        scratch.allocate_all(plugged.args(["-o", "plugin.o"]))?;
        self.run(scratch, platform, "plugin.o")?;

        let compile = command(scratch, self.target)?.arg("compile").arg(&source);
        scratch.run(compile.args(["-o", "compiled.o", "--"]).args(self.flags))?;
        self.run(scratch, platform, "compiled.o")?;

        if !is_ir {
            scratch.run(self.clang(platform).args(["-emit-llvm", "-o", "ir.bc"]))?;
        }
        self.through_text(scratch, platform, if is_ir { &source } else { Path::new("ir.bc") })
    }

    fn through_text(&self, scratch: &Scratch, platform: Platform, ir: &Path) -> Result<()> {
        scratch.run(platform.cut(ir).args(["-o", "cut.mir"]))?;
        let alloc = command(scratch, self.target)?.args(["alloc", "cut.mir", "-o", "ours.mir"]);
        match (scratch.run(alloc), self.loses) {
            (Ok(_), Some(_)) => bail!("`alloc` accepts it"),
            (Err(error), Some(what)) if error.to_string().contains(what) => Ok(()),
            (Err(error), _) => Err(error),
            (Ok(_), None) => {
                let resume = platform.resume_allocated(Path::new("ours.mir"));
                scratch.run(resume.args([
                    "-verify-machineinstrs",
                    "-filetype=obj",
                    "-o",
                    "text.o",
                ]))?;
                self.run(scratch, platform, "text.o")
            }
        }
    }

    fn run(&self, scratch: &Scratch, platform: Platform, object: &str) -> Result<()> {
        let main = Some(file(&format!("{}_main.c", self.stem()))).filter(|main| main.exists());
        scratch.run(platform.link(object).args(main))?;
        // An abort is part of the output, and a processor in streaming mode lacks NEON.
        let script = r#""$@" || { [ $? = 134 ] && echo Aborted; }"#;
        let program = platform.program().under(Tool::new("sh").args(["-c", script, "sh"]));
        let cpu = (self.target == "aarch64").then_some("QEMU_CPU=max,sme_fa64=off");
        let printed = scratch.run(with_options(program, cpu.as_slice()))?;
        printed.expect(self.prints).with_context(|| format!("from {object}"))
    }
}

fn no_store_in_an_exclusive_access(scratch: &Scratch) -> Result<()> {
    let hazard = hazard("exclusive_store.c", "").with(&["-mno-outline-atomics"]);
    let clang = scratch.in_clang(hazard.clang(platform_named("aarch64")?));
    scratch.allocate_all(clang.args(["-o", "plugin.o"]))?;
    let code = crate::rig::code(scratch, "plugin.o")?;
    let find = |opcode| code.iter().position(|inst| inst.split_whitespace().next() == Some(opcode));
    let (load, store) = find("ldaxr").zip(find("stlxr")).context("no exclusive access")?;
    let spill = find("str").context("nothing is spilled")?;
    ensure!(!(load..store).contains(&spill), "a spill is within the access:\n{}", code.join("\n"));
    Ok(())
}
