//! The suites of kernels, from their sources to MIR. Those of darktable and hashcat come from
//! Debian's packages.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::Result;

use super::matrix::Language;
use super::{Gpu, Listing};
use crate::{Cache, Tool, llvm};

const PACKAGES: [&str; 3] = ["darktable", "hashcat-data", "rocm-device-libs"];

struct Program {
    name: &'static str,
    directory: &'static str,
    files: &'static [&'static str],
    defines: &'static [&'static str],
}

/// Image filters: floating point, with much divergent control flow.
const DARKTABLE: Program = Program {
    name: "darktable",
    directory: "usr/share/darktable/kernels",
    files: &[
        "atrous",
        "bilateral",
        "blurs",
        "channelmixer",
        "colorreconstruction",
        "demosaic_markesteijn",
        "demosaic_ppg",
        "demosaic_rcd",
        "demosaic_vng",
        "denoiseprofile",
        "diffuse",
        "filmic",
        "gaussian",
        "liquify",
        "nlmeans",
    ],
    defines: &[],
};

/// MD5, SHA-256, SHA-512, DES, bcrypt and Keccak: very long blocks under high pressure.
const HASHCAT: Program = Program {
    name: "hashcat",
    directory: "usr/share/hashcat/OpenCL",
    files: &[
        "m00000_a3-optimized",
        "m01400_a3-optimized",
        "m01700_a3-optimized",
        "m03100_a3-optimized",
        "m03200-pure",
        "m17400_a3-optimized",
    ],
    // What hashcat's host program passes to the compiler.
    defines: &[
        "KERNEL_STATIC",
        "XM2S(x)=#x",
        "M2S(x)=XM2S(x)",
        "VECT_SIZE=1",
        "LOCAL_MEM_TYPE=1",
        "VENDOR_ID=64",
        "DEVICE_TYPE=4",
        "DGST_R0=0",
        "DGST_R1=1",
        "DGST_R2=2",
        "DGST_R3=3",
        "DGST_ELEM=4",
        "KERN_TYPE=0",
        "ATTACK_EXEC=11",
        "ATTACK_KERN=3",
        "ATTACK_MODE=3",
        "FIXED_LOCAL_SIZE=8",
    ],
};

#[derive(Clone, Copy)]
enum Origin {
    Package(&'static Program),
    Matrix(Language),
}

/// Some kernels on a processor.
pub struct Suite {
    origin: Origin,
    /// The processor.
    pub gpu: Gpu,
    /// Whether each kernel is held to 24 VGPRs and 32 SGPRs, which makes many spill.
    pub tight: bool,
}

/// The real programs. darktable needs image instructions, which gfx942 lacks.
pub static SUITES: [Suite; 7] = [
    Suite::packaged(&DARKTABLE, "gfx900", false),
    Suite::packaged(&DARKTABLE, "gfx1101", false),
    Suite::packaged(&DARKTABLE, "gfx900", true),
    Suite::packaged(&DARKTABLE, "gfx1101", true),
    Suite::packaged(&HASHCAT, "gfx900", false),
    Suite::packaged(&HASHCAT, "gfx942", false),
    Suite::packaged(&HASHCAT, "gfx1101", false),
];

/// The matrix kernels, in each language on each processor.
pub static MATRIX_SUITES: [Suite; 12] = [
    Suite::matrix(Language::OpenCl, "gfx908"),
    Suite::matrix(Language::OpenCl, "gfx90a"),
    Suite::matrix(Language::OpenCl, "gfx942"),
    Suite::matrix(Language::OpenCl, "gfx950"),
    Suite::matrix(Language::OpenCl, "gfx1100"),
    Suite::matrix(Language::OpenCl, "gfx1201"),
    Suite::matrix(Language::Triton, "gfx908"),
    Suite::matrix(Language::Triton, "gfx90a"),
    Suite::matrix(Language::Triton, "gfx942"),
    Suite::matrix(Language::Triton, "gfx950"),
    Suite::matrix(Language::Triton, "gfx1100"),
    Suite::matrix(Language::Triton, "gfx1201"),
];

impl Suite {
    const fn packaged(program: &'static Program, cpu: &'static str, tight: bool) -> Self {
        Self { origin: Origin::Package(program), gpu: Gpu::new(cpu), tight }
    }

    const fn matrix(language: Language, cpu: &'static str) -> Self {
        Self { origin: Origin::Matrix(language), gpu: Gpu::new(cpu), tight: false }
    }

    /// Whether it is one of the [`MATRIX_SUITES`].
    pub fn is_matrix(&self) -> bool {
        matches!(self.origin, Origin::Matrix(_))
    }

    /// Its source files.
    pub fn units(&'static self) -> impl Iterator<Item = Unit> {
        let files = match self.origin {
            Origin::Package(program) => program.files.to_vec(),
            Origin::Matrix(language) => language.kernels(self.gpu),
        };
        files.into_iter().map(move |file| Unit { suite: self, file })
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.origin {
            Origin::Package(program) => program.name,
            Origin::Matrix(Language::OpenCl) => "opencl",
            Origin::Matrix(Language::Triton) => "triton",
        };
        write!(out, "{name}-{}{}", self.gpu, if self.tight { "-tight" } else { "" })
    }
}

/// One source file of a suite.
#[derive(Clone, Copy)]
pub struct Unit {
    /// The suite.
    pub suite: &'static Suite,
    /// The file's name without its extension.
    pub file: &'static str,
}

impl fmt::Display for Unit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}", self.suite, self.file)
    }
}

/// The unpacked packages, ready to be built.
pub struct Corpus {
    cache: Cache,
    root: PathBuf,
}

impl Corpus {
    /// Fetches the packages, unless the cache has them.
    pub fn open(target_directory: &Path) -> Result<Self> {
        let cache = Cache::open(target_directory)?;
        let root = cache.entry("opencl-packages", PACKAGES, fetch)?;
        Ok(Self { cache, root })
    }

    /// The optimised IR.
    pub fn ir(&self, unit: Unit) -> Result<PathBuf> {
        match unit.suite.origin {
            Origin::Package(program) => self.packaged_ir(unit, program),
            Origin::Matrix(language) => {
                language.ir(&self.cache, &format!("{unit}-module"), unit.file, unit.suite.gpu)
            }
        }
    }

    fn packaged_ir(&self, unit: Unit, program: &Program) -> Result<PathBuf> {
        let Suite { gpu, tight, .. } = *unit.suite;
        let directory = self.root.join(program.directory);
        let link = |library| {
            ["-Xclang".into(), "-mlink-builtin-bitcode".into(), "-Xclang".into(), library]
        };
        let clang = (gpu.clang(&directory.join(format!("{}.cl", unit.file))))
            .args(["-w", "-cl-std=CL1.2", "-Xclang", "-disable-llvm-passes", "-c", "-o", "raw.bc"])
            .arg(format!("-I{}", directory.display()))
            .arg(format!("-DINCLUDE_PATH={}", directory.display()))
            .args(program.defines.iter().map(|define| format!("-D{define}")))
            .args(self.device_libraries(gpu).flat_map(link));
        let opt = llvm::tool("opt")
            .arg(format!("-mcpu={}", gpu.cpu))
            .args(["-amdgpu-internalize-symbols", "-amdgpu-early-inline-all"])
            .args(["-amdgpu-function-calls=false", "-passes=default<O2>"])
            .args(["raw.bc", "-S", "-o", "module.ll"]);
        let name = format!("{}-{gpu}-{}-module", program.name, unit.file);
        let ir = self
            .cache
            .product(&name, &[clang, opt, Tool::new("rm").arg("raw.bc")])?
            .join("module.ll");
        if !tight {
            return Ok(ir);
        }
        let budget = r#""amdgpu-num-vgpr"="24" "amdgpu-num-sgpr"="32""#;
        let script = format!("/^attributes .*flat-work-group-size/s/}}$/{budget} }}/; w module.ll");
        let sed = Tool::new("sed").args(["-n", &script]).arg(ir);
        Ok(self.cache.product(&format!("{unit}-module"), &[sed])?.join("module.ll"))
    }

    /// The MIR just before register allocation.
    pub fn mir(&self, unit: Unit) -> Result<PathBuf> {
        self.made(unit, "cut.mir", unit.suite.gpu.cut(&self.ir(unit)?))
    }

    /// The same, as llc can read it.
    pub fn mir_for_greedy(&self, unit: Unit) -> Result<PathBuf> {
        let respell = Gpu::respell(&self.mir(unit)?, "cut.mir");
        Ok(self.cache.product(&format!("{unit}-respelled"), &[respell])?.join("cut.mir"))
    }

    /// What greedy makes of the MIR.
    pub fn greedy_listing(&self, unit: Unit) -> Result<Listing> {
        let gpu = unit.suite.gpu;
        let llc = gpu.resume_with_greedy(&self.mir_for_greedy(unit)?);
        let make = |directory: &Path| Listing::make(gpu, llc.clone(), "greedy", directory);
        Listing::read("greedy", &self.cache.entry(&format!("{unit}-greedy"), &llc, make)?)
    }

    /// The assembly that llc makes of the IR without stopping.
    pub fn straight_assembly(&self, unit: Unit) -> Result<PathBuf> {
        self.made(unit, "straight.s", unit.suite.gpu.llc(&self.ir(unit)?))
    }

    fn made(&self, unit: Unit, file: &str, llc: Tool) -> Result<PathBuf> {
        let name = format!("{unit}-{}", file.replace('.', "-"));
        Ok(self.cache.product(&name, &[llc.args(["-o", file])])?.join(file))
    }

    fn device_libraries(&self, gpu: Gpu) -> impl Iterator<Item = PathBuf> {
        // The packaged libraries are older than some processors. They only ask for the generation.
        let isa = match gpu.cpu {
            "gfx900" => "oclc_isa_version_900",
            "gfx942" => "oclc_isa_version_90a",
            _ => "oclc_isa_version_1030",
        };
        let wave =
            if gpu.threads == 64 { "oclc_wavefrontsize64_on" } else { "oclc_wavefrontsize64_off" };
        let libraries = [
            "opencl",
            "ocml",
            "ockl",
            isa,
            wave,
            "oclc_finite_only_off",
            "oclc_unsafe_math_off",
            "oclc_daz_opt_off",
            "oclc_correctly_rounded_sqrt_off",
            "oclc_abi_version_500",
        ];
        let directory =
            self.root.join(format!("usr/lib/{}-linux-gnu/amdgcn/bitcode", std::env::consts::ARCH));
        libraries.into_iter().map(move |name| directory.join(format!("{name}.bc")))
    }
}

/// Unpacks the packages into `directory`. With package lists of its own, apt needs no privileges.
fn fetch(directory: &Path) -> Result<()> {
    let state = directory.join("apt");
    fs::create_dir_all(state.join("lists/partial"))?;
    let apt = Tool::new("apt-get")
        .arg(format!("-oDir::State::Lists={}/lists", state.display()))
        .arg(format!("-oDir::Cache={}", state.display()));
    apt.clone().arg("update").run(&state)?;
    apt.arg("download").args(PACKAGES).run(&state)?;
    for entry in fs::read_dir(&state)? {
        let file = entry?.path();
        if file.extension().is_some_and(|extension| extension == "deb") {
            Tool::new("dpkg-deb").arg("--extract").arg(file).arg(".").run(directory)?;
        }
    }
    Ok(fs::remove_dir_all(state)?)
}
