//! From pinned packages to MIR and the reference output: the steps that the cache keeps.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::corpus::{Input, Library, Source};
use crate::{Cache, Goal, Level, Machine, Platform, Program, Tool, llvm, loops};

const MODULE: &str = "module.bc";
/// For the code that is written here.
const STRICT: [&str; 3] = ["-Wall", "-Wextra", "-Werror"];

/// The vendored packages, ready to be built.
pub struct Corpus {
    cache: Cache,
    vendor: PathBuf,
}

/// A program compiled for one platform, as far as optimised bitcode.
pub struct Build<'a> {
    cache: &'a Cache,
    program: &'a Program,
    /// What it runs on.
    pub platform: Platform,
    goal: Goal,
    directory: PathBuf,
    arguments: Vec<PathBuf>,
}

/// A program compiled for WASI.
pub struct WebAssembly {
    /// The module.
    pub module: PathBuf,
    /// The file that its workload reads.
    pub input: Option<PathBuf>,
}

/// What an ordinary build of a program starts from.
pub struct Sources {
    /// C files, or rustc's IR with its landing pads and debug information.
    pub files: Vec<PathBuf>,
    /// For the preprocessor.
    pub flags: Vec<PathBuf>,
}

impl Corpus {
    /// Fetches the pinned packages, unless the cache has them.
    pub fn open(target_directory: &Path) -> Result<Self> {
        Self::pinned_by(&package(), target_directory)
    }

    /// Likewise for the programs that are [held out](crate::HELD_OUT).
    pub fn open_held_out(target_directory: &Path) -> Result<Self> {
        Self::pinned_by(&package().join("held_out"), target_directory)
    }

    fn pinned_by(package: &Path, target_directory: &Path) -> Result<Self> {
        let cache = Cache::open(target_directory)?;
        let vendor = Tool::new("cargo").args(["vendor", "--locked", "--manifest-path"]);
        let vendor = vendor.arg(package.join("Cargo.toml")).arg("packages");
        let pins = fs::read(package.join("Cargo.lock"))?;
        let vendor = cache.entry("vendor", pins, |directory| vendor.run(directory).map(drop))?;
        Ok(Self { cache, vendor: vendor.join("packages") })
    }

    /// Where the build products are kept.
    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// Compiles `program` and its workload into one module.
    pub fn build<'a>(
        &'a self,
        program: &'a Program,
        platform: impl Into<Platform>,
    ) -> Result<Build<'a>> {
        self.build_for(Goal::Speed, program, platform.into())
    }

    /// The same for any goal.
    pub fn build_for<'a>(
        &'a self,
        goal: Goal,
        program: &'a Program,
        platform: Platform,
    ) -> Result<Build<'a>> {
        let arguments = self.arguments(program)?;
        let label = format!("{}-{platform}{}", program.name, goal.suffix());
        // With the names of IR blocks, a profile can match our blocks with greedy's.
        let clang = |warnings: &[&str]| {
            let clang = llvm::tool("clang").args([goal.level(), "-fPIC"]).args(warnings);
            clang.args(["-c", "-emit-llvm", "-fno-discard-value-names"]).arg(platform.clang_flag())
        };
        let directory = match (&program.source, platform, goal) {
            (Source::C(library), _, Goal::Speed | Goal::Size) => {
                self.compile_c(program.name, library, &label, clang)?
            }
            (Source::C(library), Platform::Native(_), Goal::Profiled) => {
                let profile = self.profile(program.name, library, platform, &arguments)?;
                let flag = format!("-fprofile-use={}", profile.display());
                self.compile_c(program.name, library, &label, |it| clang(it).arg(&flag))?
            }
            (Source::Loops, _, Goal::Speed | Goal::Size) => self.compile_loops(&label, clang)?,
            (Source::Rust, Platform::Native(level), Goal::Speed) => {
                self.compile_rust(program.name, level)?
            }
            _ => bail!("{label} cannot be built"),
        };
        Ok(Build { cache: &self.cache, program, platform, goal, directory, arguments })
    }

    /// Compiles a C program and its workload into one module for `machine`.
    pub fn module_for(&self, machine: &Machine, program: &Program) -> Result<PathBuf> {
        let label = format!("{}-{}", program.name, machine.name);
        let Source::C(library) = &program.source else { bail!("{label} cannot be built") };
        let clang = |warnings: &[&str]| {
            machine.clang().args(warnings).args(["-c", "-emit-llvm", "-fno-discard-value-names"])
        };
        Ok(self.compile_c(program.name, library, &label, clang)?.join(MODULE))
    }

    /// The files that a program's workload is given.
    pub fn arguments(&self, program: &Program) -> Result<Vec<PathBuf>> {
        program.inputs.iter().map(|input| self.locate(input)).collect()
    }

    /// Compiles a C program whose workload reads at most one file to WebAssembly.
    pub fn webassembly(&self, program: &Program) -> Result<WebAssembly> {
        let (name, Source::C(library), [] | [_]) = (program.name, &program.source, program.inputs)
        else {
            bail!("{} is not built for WASI", program.name);
        };
        // Bulk memory operations would run in the host, where they are not counted.
        let clang = llvm::tool("clang")
            .arg("-O2")
            .args(self.preprocessor_flags(library))
            .args(["--target=wasm32-wasi", "-w", "-mno-bulk-memory", "-mno-bulk-memory-opt"])
            .args(["-D_WASI_EMULATED_MMAN", "-lwasi-emulated-mman", "-Wl,-z,stack-size=1048576"])
            .args(self.c_files(library)?)
            .arg(self.driver(name)?)
            .args(["-o", "module.wasm"]);
        let module = self.cache.product(&format!("{name}-wasm"), &[clang])?.join("module.wasm");
        let input = program.inputs.first().map(|input| self.locate(input)).transpose()?;
        Ok(WebAssembly { module, input })
    }

    /// The sources of `program` and of its workload.
    pub fn sources(&self, program: &Program) -> Result<Sources> {
        let name = program.name;
        if let Source::C(library) = &program.source {
            // Objects are named after their sources, and a library may have one named like it.
            let driver = self.driver(name)?;
            let copies = [
                Tool::new("cp").arg(driver.with_file_name("workload.h")).arg("."),
                Tool::new("cp").arg(&driver).arg("workload.c"),
            ];
            let driver = self.cache.product("driver", &copies)?.join("workload.c");
            let files = [self.c_files(library)?, vec![driver]].concat();
            return Ok(Sources { files, flags: self.preprocessor_flags(library).collect() });
        }
        let settings = ["CARGO_PROFILE_RELEASE_PANIC=unwind", "CARGO_PROFILE_RELEASE_DEBUG=2"];
        let keep = |ir: &Path| llvm::tool("llvm-as").arg(ir);
        let directory = self.run_cargo(name, "unwinding", &settings, keep)?;
        Ok(Sources { files: vec![directory.join(MODULE)], flags: Vec::new() })
    }

    fn locate(&self, input: &Input) -> Result<PathBuf> {
        Ok(match *input {
            Input::Vendored(file) => self.vendor.join(file),
            Input::Workload(file) => self.workloads(&[file.into()])?.join(file),
        })
    }

    fn workloads(&self, files: &[String]) -> Result<PathBuf> {
        self.cache.snapshot("workload", &package().join("workloads"), files)
    }

    fn driver(&self, name: &str) -> Result<PathBuf> {
        let driver = format!("{name}.c");
        Ok(self.workloads(&[driver.clone(), "workload.h".into()])?.join(driver))
    }

    fn preprocessor_flags(&self, library: &Library) -> impl Iterator<Item = PathBuf> {
        let defines = library.defines.iter().map(|define| format!("-D{define}").into());
        let includes = library.includes.iter().map(|path| self.vendor.join(path));
        defines.chain(includes.flat_map(|path| ["-I".into(), path]))
    }

    /// `clang` gives the command that compiles one file with some flags for warnings.
    fn compile_c(
        &self,
        name: &str,
        library: &Library,
        label: &str,
        clang: impl Fn(&[&str]) -> Tool,
    ) -> Result<PathBuf> {
        let clang = |warnings: &[&str]| clang(warnings).args(self.preprocessor_flags(library));
        let steps = link_all(&clang(&["-w"]), &self.c_files(library)?);
        let library = self.cache.product(&format!("{label}-library"), &steps)?;

        let driver = self.driver(name)?;
        let link =
            llvm::tool("llvm-link").arg(library.join(MODULE)).args(["driver.bc", "-o", MODULE]);
        let compile = clang(&STRICT).arg(driver).args(["-o", "driver.bc"]);
        self.cache.product(&format!("{label}-module"), &[compile, link])
    }

    fn compile_loops(&self, label: &str, clang: impl Fn(&[&str]) -> Tool) -> Result<PathBuf> {
        let files = loops::files()?;
        let folder = self.cache.snapshot("loops", &loops::folder(), &files)?;
        let sources = files.iter().filter(|file| file.ends_with(".c"));
        let sources = Vec::from_iter(sources.map(|file| folder.join(file)));
        let steps = link_all(&clang(&STRICT).arg("-I").arg(&folder), &sources);
        self.cache.product(&format!("{label}-module"), &steps)
    }

    /// The profile of a program's workload.
    fn profile(
        &self,
        name: &str,
        library: &Library,
        platform: Platform,
        arguments: &[PathBuf],
    ) -> Result<PathBuf> {
        let clang = platform.link(self.driver(name)?).args(self.c_files(library)?);
        let clang = clang.args(["-O2", "-fPIC", "-w", "-fprofile-generate=."]);
        let steps = [
            clang.arg(platform.clang_flag()).args(self.preprocessor_flags(library)),
            platform.program().args(arguments).under(Tool::new("env").arg("LLVM_PROFILE_FILE=raw")),
            llvm::tool("llvm-profdata").args(["merge", "raw", "-o", "profile"]),
        ];
        Ok(self.cache.product(&format!("{name}-{platform}-profile"), &steps)?.join("profile"))
    }

    fn c_files(&self, library: &Library) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for source in library.sources.iter().map(|source| self.vendor.join(source)) {
            if source.is_file() {
                files.push(source);
                continue;
            }
            for entry in fs::read_dir(&source).with_context(|| source.display().to_string())? {
                files.push(entry?.path());
            }
        }
        files.retain(|file| file.extension().is_some_and(|extension| extension == "c"));
        files.retain(|file| !library.except.iter().any(|name| file.ends_with(name)));
        files.sort();
        Ok(files)
    }

    fn compile_rust(&self, name: &str, level: Level) -> Result<PathBuf> {
        let flags = format!("CARGO_ENCODED_RUSTFLAGS=-Ctarget-cpu={level}");
        self.run_cargo(name, &level.to_string(), &[&flags], llvm::remove_unwinding)
    }

    /// Leaves what `finish` makes of rustc's IR, and rustc's own executable as `program`.
    fn run_cargo(
        &self,
        name: &str,
        variant: &str,
        environment: &[&str],
        finish: fn(&Path) -> Tool,
    ) -> Result<PathBuf> {
        let files = ["Cargo.toml".into(), "Cargo.lock".into(), format!("workloads/{name}.rs")];
        let manifest = self.cache.snapshot("package", &package(), &files)?.join("Cargo.toml");
        let cargo = Tool::new("cargo")
            .args(["rustc", "--release", "--locked", "--target-dir", "target", "--bin", name])
            .arg("--manifest-path")
            .arg(manifest)
            .args(["--", "--emit=llvm-ir,link"])
            .under(Tool::new("env").args(environment));
        let rustc = Tool::new("rustc").arg("--version").run(&package())?.stdout;
        self.cache.entry(&format!("{name}-{variant}-module"), (&cargo, rustc), |directory| {
            cargo.run(directory)?;
            let release = directory.join("target/release");
            fs::copy(release.join(name), directory.join("program"))?;
            finish(&ir_file_in(&release.join("deps"))?).args(["-o", MODULE]).run(directory)?;
            Ok(fs::remove_dir_all(directory.join("target"))?)
        })
    }
}

impl Build<'_> {
    /// The program and the platform, for names of files and cache entries.
    pub fn label(&self) -> String {
        format!("{}-{}{}", self.program.name, self.platform, self.goal.suffix())
    }

    /// The optimised bitcode.
    pub fn module(&self) -> PathBuf {
        self.directory.join(MODULE)
    }

    /// The MIR just before register allocation.
    pub fn mir(&self) -> Result<PathBuf> {
        let mut steps = vec![self.platform.cut(&self.module()).args(["-o", "cut.mir"])];
        if let Source::Rust = self.program.source {
            // llc prints these annotations but cannot read them, so greedy could not resume.
            steps.push(Tool::new("sed").args(["-i", "s/, !range <0x[0-9a-f]*>//g", "cut.mir"]));
        }
        Ok(self.cache.product(&format!("{}-mir", self.label()), &steps)?.join("cut.mir"))
    }

    /// Runs the workload on the executable named `program` in the working directory.
    pub fn workload(&self) -> Tool {
        self.platform.program().args(&self.arguments)
    }

    /// What the workload prints when clang, or rustc, compiles the program without us.
    pub fn reference_output(&self) -> Result<String> {
        let built = match self.program.source {
            Source::Rust => self.directory.clone(),
            Source::C(_) | Source::Loops => {
                // Optimising the module again could change how it rounds.
                let clang = self.platform.link(self.module());
                let clang = clang.args(["-O2", "-fPIC", "-Xclang", "-disable-llvm-passes"]);
                self.cache.product(&format!("{}-clang", self.label()), &[clang])?
            }
        };
        let workload = self.workload();
        let name = format!("{}-output", self.label());
        let entry = self.cache.entry(&name, (&built, &workload), |directory| {
            Ok(fs::write(directory.join("stdout"), workload.run(&built)?.stdout)?)
        })?;
        Ok(fs::read_to_string(entry.join("stdout"))?)
    }

    /// Fails unless the `program` in `directory` prints the reference output.
    pub fn check_output(&self, directory: &Path) -> Result<()> {
        let printed = self.workload().with_deadline().run(directory)?;
        printed.expect(&self.reference_output()?)
    }
}

/// The steps that compile each of `sources` and make one module of them.
fn link_all(clang: &Tool, sources: &[PathBuf]) -> Vec<Tool> {
    let units: Vec<_> = (0..sources.len()).map(|index| format!("{index}.bc")).collect();
    let compile = |(source, unit): (_, &String)| clang.clone().arg(source).args(["-o", unit]);
    let link = llvm::tool("llvm-link").args(&units).args(["-o", MODULE]);
    sources.iter().zip(&units).map(compile).chain([link]).collect()
}

/// The directory of the corpus package.
pub(crate) fn package() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("corpus")
}

fn ir_file_in(directory: &Path) -> Result<PathBuf> {
    for entry in fs::read_dir(directory)? {
        let file = entry?.path();
        if file.extension().is_some_and(|extension| extension == "ll") {
            return Ok(file);
        }
    }
    bail!("rustc left no IR in {}", directory.display())
}
