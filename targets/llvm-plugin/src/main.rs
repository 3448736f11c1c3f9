//! Puts the plug-in in a lasting place, and prints the flag that loads it.
//!
//! `cargo install` installs only programs, so this one carries the library within it.

use std::env;
use std::fs::{self, Permissions};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, ValueEnum};

const LIBRARY: &[u8] = regalloc_macros::shared_library!(regalloc_llvm);

/// Print the flag that makes a compiler allocate registers with regalloc
#[derive(Parser)]
#[command(version, after_help = r#"For example: make CC="clang-22 $(regalloc-llvm)""#)]
struct Arguments {
    /// What the flag is for
    #[arg(value_enum, default_value = "clang")]
    host: Host,
    /// Also give an option where caches see it, such as fallback=0
    #[arg(long, value_name = "OPTION=VALUE")]
    set: Vec<String>,
    /// The folder that keeps the library [default: $XDG_DATA_HOME/regalloc or ~/.local/share/regalloc]
    #[arg(long, value_name = "FOLDER")]
    into: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Host {
    /// Compiling with clang
    Clang,
    /// Linking with clang and -flto
    Lto,
    /// Linking a GPU's code: HIP with -fgpu-rdc or the new driver, and OpenMP's offloading
    Offload,
    /// RUSTFLAGS
    Cargo,
    /// llc
    Llc,
    /// No flag, only the library's path
    Path,
}

impl Host {
    /// All that precedes the library's path.
    fn flags(self) -> &'static str {
        match self {
            Self::Clang => "-fplugin=",
            Self::Lto => "-fuse-ld=lld -Wl,-mllvm,-load=",
            Self::Offload => "-Xoffload-linker -plugin-opt=-load=",
            Self::Cargo => "-Clinker-plugin-lto -Clink-arg=-Wl,--load-pass-plugin=",
            Self::Llc => "-load=",
            Self::Path => "",
        }
    }

    /// The flags that give LLVM an option of ours, if there is a way.
    fn option(self, setting: &str) -> Option<String> {
        let option = format!("-regalloc-{setting}");
        Some(match self {
            // A plain -mllvm would also reach the assembler and the linker, which do not load us.
            Self::Clang => format!(
                "--start-no-unused-arguments -Xclang=-mllvm -Xclang={option} --end-no-unused-arguments"
            ),
            Self::Lto => format!("-Wl,-mllvm,{option}"),
            Self::Offload => format!("-Xoffload-linker -plugin-opt={option}"),
            Self::Llc => option,
            Self::Cargo | Self::Path => return None,
        })
    }
}

fn main() -> ExitCode {
    let Err(problem) = run(Arguments::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {problem}");
    ExitCode::FAILURE
}

fn run(Arguments { host, set, into }: Arguments) -> Result<(), String> {
    let folder =
        into.or_else(default_folder).ok_or("there is no home; name a folder with --into")?;
    let folder = path::absolute(folder).map_err(|error| format!("--into: {error}"))?;
    // Builds put the flag into shell commands as it is.
    let is_plain = |it: char| it.is_alphanumeric() || "/._-+@".contains(it);
    if !folder.to_str().is_some_and(|it| it.chars().all(is_plain)) {
        let folder = folder.display();
        return Err(format!(
            "a flag cannot hold the path `{folder}`; name a plainer one with --into"
        ));
    }
    let option = |setting: &String| match setting.chars().all(|it| is_plain(it) || it == '=') {
        true => {
            host.option(setting).ok_or("here options can only come from the environment".to_owned())
        }
        false => Err(format!("a flag cannot hold `{setting}`")),
    };
    let options =
        set.iter().map(|it| Ok(format!(" {}", option(it)?))).collect::<Result<String, String>>()?;
    let library = install(&folder).map_err(|error| {
        format!("cannot write in {}: {error}; name another folder with --into", folder.display())
    })?;
    let printed = writeln!(io::stdout(), "{}{}{options}", host.flags(), library.display());
    printed.map_err(|error| format!("cannot print the flag: {error}"))
}

fn default_folder() -> Option<PathBuf> {
    let named = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    Some(named.or_else(|| Some(env::home_dir()?.join(".local/share")))?.join("regalloc"))
}

/// The name goes by the contents. So an upgrade changes the flag, which every cache and build system
/// sees, and never changes a library that a build is using.
fn install(folder: &Path) -> io::Result<PathBuf> {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(LIBRARY);
    let library = folder.join(format!("libregalloc_llvm-{hash:016x}.so"));
    if !library.exists() {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o755))
            .tempfile_in(folder)?;
        file.write_all(LIBRARY)?;
        file.persist(&library)?;
    }
    Ok(library)
}
