//! A cache never hands out code of one allocator, or of one set of options, for that of another. Nor
//! does a build that generates its code at link time lose us in silence.

use anyhow::{Result, ensure};
use regalloc_harness::{Case, Scratch, Tool, llvm};

use crate::installer::flags;
use crate::rig::{Rig, code, shared, unusual, with_options};
use crate::verdicts::says;

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("caches::ccache_sees_the_command_line", ccache),
        Case::new("caches::a_warm_thinlto_cache_is_not_used", thin_lto),
        Case::new("caches::relocatable_device_code_says_how_to_link", device_link),
    ]
}

fn ccache(scratch: &Scratch) -> Result<()> {
    let build = |more: &[&str]| {
        let clang = llvm::tool("clang").args(["-O2", "-c", "-o", "out.o"]).args(more);
        let clang =
            clang.arg(shared("end_to_end/programs/jump_tables.c")).under(Tool::new("ccache"));
        scratch.run(with_options(clang, &["CCACHE_DIR=cache"]))?;
        code(scratch, "out.o")
    };
    let plugin = &format!("-fplugin={}", scratch.allocator);
    let (stock, ours) = (build(&[])?, build(&[plugin])?);
    let tight = build(&[plugin, "-Xclang=-mllvm", "-Xclang=-regalloc-max-registers=5"])?;
    ensure!(stock != ours && ours != tight, "the cache has answered for other flags");
    ensure!(build(&[])? == stock, "stock clang gets our code");
    let counts = scratch
        .run(with_options(Tool::new("ccache").arg("--print-stats"), &["CCACHE_DIR=cache"]))?;
    ensure!(counts.stdout.contains("cache_miss\t3"), "the cache is idle:\n{}", counts.stdout);
    Ok(())
}

fn thin_lto(scratch: &Scratch) -> Result<()> {
    let clang = llvm::tool("clang").args(["-O2", "-flto=thin"]);
    scratch.run(clang.clone().arg(shared("unusual/slh.c")).args(["-c", "-o", "in.o"]))?;
    let link =
        clang.args(["in.o", "-fuse-ld=lld", "-Wl,--thinlto-cache-dir=cache", "-o", "program"]);
    let is_ours = |link: Tool| {
        scratch.run(link)?;
        let strings = scratch.run(llvm::tool("llvm-strings").arg("program"))?.stdout;
        anyhow::Ok(strings.lines().any(|it| it.starts_with("regalloc ")))
    };
    let ours = link.clone().args(flags(scratch, "lto")?);
    let turns = [link.clone(), ours.clone(), link.clone(), ours].map(is_ours);
    ensure!(matches!(turns, [Ok(false), Ok(true), Ok(false), Ok(true)]), "{turns:?}");
    says(
        scratch,
        link.clone().args(flags(scratch, "lto --set report=1")?),
        &[],
        &["regalloc: in.o: allocated"],
    )?;

    let blind =
        link.arg(format!("-Wl,--load-pass-plugin={},--thinlto-cache-dir=cold", scratch.allocator));
    says(scratch, blind, &[], &["ThinLTO cache does not see", "regalloc-llvm lto"])
}

fn device_link(scratch: &Scratch) -> Result<()> {
    const DEVICE: &str = "-fgpu-rdc -nogpulib --cuda-device-only --offload-arch=gfx942";
    let compile = unusual(
        "buffer_to_lds.hip",
        &format!("{DEVICE} -nogpuinc --gpu-bundle-output -c -o device.o"),
    );
    says(
        scratch,
        scratch.in_clang(compile),
        &[],
        &["nothing is allocated", "regalloc-llvm offload"],
    )?;
    let link =
        llvm::tool("clang").args(DEVICE.split(' ')).args(["-O2", "--hip-link", "-w", "device.o"]);
    scratch.allocate_all(link.args(["-o", "device.out"]).args(flags(scratch, "offload")?)).map(drop)
}
