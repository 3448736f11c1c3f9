//! Stack maps, patchpoints and statepoints, with a collector that moves every object at each.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use regalloc_harness::{Case, Platform, Scratch, llvm};

use crate::rig::{Rig, clang, is_native, platforms, program};

/// How LLVM hands roots and state to the allocator: in slots of its own, or as values.
const LOWERINGS: [(&str, &str); 4] = [
    ("in_slots", ""),
    ("as_values", "-max-registers-for-gc-values=64 -use-registers-for-deopt-values"),
    ("some_roots", "-max-registers-for-gc-values=4"),
    (
        "few_registers",
        "-max-registers-for-gc-values=64 -use-registers-for-deopt-values -regalloc-max-registers=6",
    ),
];

/// Where the runtime's `inspect` is put, since only x86-64's patchpoints can name a symbol.
const INSPECT: u32 = 0x1000_0000;

pub fn cases() -> Vec<Case> {
    let mut cases = vec![Case::new("stack_maps::a_located_value_stays_where_it_is", stays)];
    for platform in platforms() {
        cases.extend(LOWERINGS.map(|(name, flags)| {
            let test = move |it: &Scratch| collects(it, platform, flags);
            Case::new(format!("stack_maps::{platform}::{name}"), test)
                .in_sample_if(is_native(platform) || name == "as_values")
        }));
    }
    cases
}

fn collects(scratch: &Scratch, platform: Platform, lowering: &str) -> Result<()> {
    let [mutator, runtime] = ["collected/mutator.c", "collected/runtime.c"].map(program);
    let build = clang(&runtime, platform).args(["-O2", "-static", "-o", "program"]);
    scratch.run(build.clone().arg("-DPLAIN").arg(&mutator))?;
    let reference = scratch.output(platform)?.stdout;

    let to_ir = "-O2 -fno-vectorize -fno-slp-vectorize -S -emit-llvm -o -".split(' ');
    let ir = scratch.run(clang(&mutator, platform).args(to_ir))?.stdout;
    let managed = String::from_iter(ir.lines().map(|line| managed(line) + "\n"));
    fs::write(scratch.directory.join("managed.ll"), managed + "declare void @collect()\n")?;
    let rewrite = ["-passes=rewrite-statepoints-for-gc", "managed.ll", "-o", "mapped.bc"];
    scratch.run(llvm::tool("opt").args(rewrite))?;
    let features = (platform.target() == "riscv64").then_some("-mattr=+d");
    let llc = llvm::compile(Path::new("mapped.bc")).args(features).args([
        "-filetype=obj",
        "-o",
        "mapped.o",
    ]);
    scratch.allocate_all(scratch.in_llc(llc).args(lowering.split_whitespace()))?;

    let publish = ["--globalize-symbol=__LLVM_StackMaps", "mapped.o"];
    scratch.run(llvm::tool("llvm-objcopy").args(publish))?;
    scratch.run(build.args(["mapped.o", &format!("-Wl,--section-start=.inspect={INSPECT:#x}")]))?;
    scratch.output(platform)?.expect(&reference)
}

/// A line of clang's IR, as the compiler of a language with a collector would have written it.
fn managed(line: &str) -> String {
    let arguments = |callee| {
        let rest = line.split_once(callee).filter(|(start, _)| start.contains("call "))?.1;
        Some(rest.rsplit_once(')')?.0.replace("noundef ", ""))
    };
    if let Some(state) = arguments("@safepoint(") {
        format!("call void @collect() [\"deopt\"({state})]")
    } else if let Some(state) = arguments("@patchpoint(") {
        let callee = "void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void";
        format!("call {callee}(i64 7, i32 32, ptr inttoptr (i64 {INSPECT} to ptr), i32 0, {state})")
    } else if line.starts_with("define ") {
        line.replace(" {", " gc \"statepoint-example\" {")
    } else {
        line.into()
    }
}

/// More values are located than there are registers, and none is loaded for it.
fn stays(scratch: &Scratch) -> Result<()> {
    let llc = llvm::compile(&program("stack_map.ll")).args(["-o", "program.s"]);
    scratch.allocate_all(scratch.in_llc(llc))?;
    let text = scratch.read("program.s")?;
    ensure!(text.contains("Spill") && !text.contains("8-byte Reload"), "the code is\n{text}");
    Ok(())
}
