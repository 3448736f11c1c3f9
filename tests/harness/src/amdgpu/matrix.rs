//! The matrix kernels of `tests/corpus/kernels`: which there are, and how each becomes IR.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Gpu;
use crate::{Cache, Tool, build};

/// The last release whose IR is that of LLVM 22.
const TRITON: &str = "triton==3.6.0";

const SCRIPT: &str = "triton_kernels.py";

const ALL: &str = "gfx908 gfx90a gfx942 gfx950 gfx1100 gfx1201";
const CDNA: &str = "gfx908 gfx90a gfx942 gfx950";
const RDNA: &str = "gfx1100 gfx1201";
const CDNA_FP8: &str = "gfx942 gfx950";
const FP8: &str = "gfx942 gfx950 gfx1201";

/// The name of each kernel, and the processors that it is for. A name is that of the source, and then
/// the numbers for [`OPENCL_SETTINGS`].
const OPENCL: [(&str, &str); 28] = [
    ("gemm-32-2-2", CDNA),
    ("gemm-32-4-2", CDNA),
    ("gemm-32-4-4", CDNA),
    ("gemm-16-2-2", RDNA),
    ("gemm-16-4-4", ALL),
    ("gemm-16-4-6", RDNA),
    ("gemm-16-8-4", CDNA),
    ("gemm-16-8-8", CDNA),
    ("fp8_gemm-32-2-2", CDNA_FP8),
    ("fp8_gemm-32-4-4", CDNA_FP8),
    ("fp8_gemm-16-4-4", FP8),
    ("fp8_gemm-16-8-4", CDNA_FP8),
    ("attention-32-1-2-2", CDNA),
    ("attention-32-1-4-4", CDNA),
    ("attention-32-2-2-4", CDNA),
    ("attention-16-1-2-4", RDNA),
    ("attention-16-1-4-8", RDNA),
    ("attention-16-2-2-8", RDNA),
    ("attention-16-2-4-8", CDNA),
    ("attention_backward-32-1-1-2", CDNA),
    ("attention_backward-32-2-1-4", CDNA),
    ("attention_backward-32-1-2-4", CDNA),
    ("attention_backward-16-1-1-4", RDNA),
    ("attention_backward-16-2-1-8", RDNA),
    ("attention_backward-16-2-2-8", CDNA),
    ("norm-16-1-4", ALL),
    ("norm-16-1-12", ALL),
    ("norm-16-1-16", CDNA),
];
const OPENCL_SETTINGS: [&str; 4] = ["SIDE", "ROWS", "COLUMNS", "HEAD"];

/// Likewise, with the numbers for [`TRITON_SETTINGS`].
const TRITON_KERNELS: [(&str, &str); 17] = [
    ("gemm-64-64-64-4", ALL),
    ("gemm-128-128-64-4", ALL),
    ("gemm-256-256-64-8", CDNA),
    ("gemm-256-256-32-4", CDNA),
    ("gemm-128-256-32-8", RDNA),
    ("fp8_gemm-128-128-128-8", FP8),
    ("fp8_gemm-256-128-128-4", CDNA_FP8),
    ("attention-64-32-64-4", RDNA),
    ("attention-128-64-64-4", ALL),
    ("attention-128-64-128-4-2", CDNA),
    ("attention-256-64-128-4", CDNA),
    ("attention_backward-32-64-64-4", RDNA),
    ("attention_backward-32-64-128-4", RDNA),
    ("attention_backward-32-128-64-4", CDNA),
    ("attention_backward-32-128-128-4", CDNA),
    ("attention_backward-32-128-128-4-2", CDNA),
    ("norm-1-8192-1-4", ALL),
];
const TRITON_SETTINGS: [&str; 5] = ["M", "N", "K", "num_warps", "waves_per_eu"];

/// What a matrix kernel is written in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    OpenCl,
    Triton,
}

impl Language {
    pub fn kernels(self, gpu: Gpu) -> Vec<&'static str> {
        let all: &[_] = if self == Self::OpenCl { &OPENCL } else { &TRITON_KERNELS };
        let is_for_it = |(_, cpus): &&(&str, &str)| cpus.split(' ').any(|cpu| cpu == gpu.cpu);
        all.iter().filter(is_for_it).map(|&(name, _)| name).collect()
    }

    /// The optimised IR of a kernel, which the cache keeps under `label`.
    pub fn ir(self, cache: &Cache, label: &str, kernel: &str, gpu: Gpu) -> Result<PathBuf> {
        let (source, numbers) = kernel.split_once('-').context("a kernel has numbers")?;
        let names: &[_] = if self == Self::OpenCl { &OPENCL_SETTINGS } else { &TRITON_SETTINGS };
        let settings =
            names.iter().zip(numbers.split('-')).map(|(name, it)| format!("{name}={it}"));
        let directory = match self {
            Self::OpenCl => cache.product(label, &[clang(cache, source, settings, gpu)?])?,
            Self::Triton => {
                let script = sources(cache, &[SCRIPT.into()])?.join(SCRIPT);
                let python = triton(cache)?.arg(script).args([source, gpu.cpu]).args(settings);
                cache.entry(label, &python, |directory| {
                    fs::write(directory.join("module.ll"), python.run(directory)?.stdout)?;
                    Ok(fs::remove_dir_all(directory.join("triton"))?)
                })?
            }
        };
        Ok(directory.join("module.ll"))
    }
}

fn sources(cache: &Cache, files: &[String]) -> Result<PathBuf> {
    cache.snapshot("kernel", &build::package().join("kernels"), files)
}

fn clang(
    cache: &Cache,
    source: &str,
    settings: impl Iterator<Item = String>,
    gpu: Gpu,
) -> Result<Tool> {
    let file = format!("{}.cl", source.trim_start_matches("fp8_"));
    let directory = sources(cache, &[file.clone(), "matrix.h".into()])?;
    let defines = settings.chain(source.starts_with("fp8_").then(|| "FP8".into()));
    let clang = gpu.clang(&directory.join(file)).args(defines.map(|it| format!("-D{it}")));
    Ok(clang.args([
        "-cl-std=CL2.0",
        "-mllvm",
        "-amdgpu-internalize-symbols",
        "-S",
        "-o",
        "module.ll",
    ]))
}

/// Python, with Triton from its wheel. Triton's own cache is the folder `triton`.
pub fn triton(cache: &Cache) -> Result<Tool> {
    let pip =
        Tool::new("python3").args(["-m", "pip", "install", "--no-deps", "--target=.", TRITON]);
    Ok(Tool::new("env")
        .arg(format!("PYTHONPATH={}", cache.product("triton", &[pip])?.display()))
        .args(["TRITON_CACHE_DIR=triton", "TRITON_DISABLE_LINE_INFO=1", "python3", "-B"]))
}
