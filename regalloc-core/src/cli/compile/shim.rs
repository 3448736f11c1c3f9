//! The library that LLVM loads to send us its functions. It is built on first use and then kept.

use super::tool::Tool;
use crate::cli::failure::{self, Blame, Failure};
use regalloc_shim::{Llvm, REMOTE, SOURCE, write_source};
use std::env;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

/// The library for `host`, which is one of the programs in `folder` or on the search path.
pub(super) fn library(host: &Tool, folder: Option<&Path>) -> Result<PathBuf, Failure> {
    let key = (SOURCE, &host.version);
    let name = format!("shim-{:016x}.so", BuildHasherDefault::<DefaultHasher>::new().hash_one(key));
    let cache = cache()?;
    let library = cache.join(name);
    if library.exists() {
        return Ok(library);
    }
    let in_cache = |error: io::Error| {
        let advice = "XDG_CACHE_HOME can name another folder";
        Failure::new(
            Blame::Input,
            format!("cannot write in {}: {error}; {advice}", cache.display()),
        )
    };
    // The jobs of a parallel build wait for the first.
    let lock = fs::create_dir_all(&cache).and_then(|()| File::create(cache.join("lock")));
    let _lock = lock.and_then(|lock| lock.lock().map(|()| lock)).map_err(in_cache)?;
    if !library.exists() {
        let work = tempfile::tempdir_in(&cache).map_err(in_cache)?;
        write_source(work.path()).map_err(in_cache)?;
        fs::rename(build(work.path(), folder)?, &library).map_err(in_cache)?;
    }
    Ok(library)
}

fn cache() -> Result<PathBuf, Failure> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let root = named.or_else(|| Some(env::home_dir()?.join(".cache")));
    let homeless = || Failure::new(Blame::Input, "`compile` needs a cache: set XDG_CACHE_HOME");
    Ok(root.ok_or_else(homeless)?.join("regalloc"))
}

/// Builds the source in `work`, and returns the result's path.
fn build(work: &Path, folder: Option<&Path>) -> Result<PathBuf, Failure> {
    let first_use = |problem: String| {
        Failure::new(
            Blame::Input,
            format!("`compile` builds a plug-in on first use, but {problem}"),
        )
    };
    let llvm = Llvm::ask(&Tool::find("llvm-config", "llvm", folder)?.path).map_err(first_use)?;
    let mut clang = Tool::find("clang", "clang", folder)?.command();
    let library = work.join("shim.so");
    clang.args(["--driver-mode=g++", "-shared", "-fPIC", "-O1"]).args(&llvm.flags);
    clang.arg(work.join(REMOTE)).arg("-o").arg(&library);
    clang.arg("-L").arg(&llvm.libraries).arg(format!("-l{}", llvm.library));
    if io::stderr().is_terminal() {
        failure::say("Building the plug-in for LLVM, which is done once");
    }
    let output = clang.output().map_err(|error| first_use(format!("clang cannot run: {error}")))?;
    match output.status.success() {
        true => Ok(library),
        false => {
            Err(first_use(format!("that failed:\n{}", String::from_utf8_lossy(&output.stderr))))
        }
    }
}
