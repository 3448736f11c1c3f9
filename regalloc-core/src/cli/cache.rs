//! What is built against the installed LLVM on first use, and then kept.

use super::failure::{self, Blame, Failure};
use super::tool::Tool;
use regalloc_shim::Llvm;
use std::env;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

/// A program or a library in C++.
pub(super) struct Cached {
    /// The start of its file's name.
    pub name: &'static str,
    /// What messages call it.
    pub what: &'static str,
    /// The name and the text of each file.
    pub source: &'static [(&'static str, &'static str)],
    /// For clang, in the folder of those.
    pub arguments: &'static [&'static str],
}

impl Cached {
    /// Its file for `host`, which is one of the programs in `folder` or on the search path.
    pub fn built(&self, host: &Tool, folder: Option<&Path>) -> Result<PathBuf, Failure> {
        let key = BuildHasherDefault::<DefaultHasher>::new().hash_one((self.source, &host.version));
        let cache = cache()?;
        let file = cache.join(format!("{}-{key:016x}", self.name));
        if file.exists() {
            return Ok(file);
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
        if !file.exists() {
            let work = tempfile::tempdir_in(&cache).map_err(in_cache)?;
            let write = |(name, text): &(&str, &str)| fs::write(work.path().join(name), text);
            self.source.iter().try_for_each(write).map_err(in_cache)?;
            fs::rename(self.build(work.path(), folder)?, &file).map_err(in_cache)?;
        }
        Ok(file)
    }

    /// Builds the source in `work`, and returns the result's path.
    fn build(&self, work: &Path, folder: Option<&Path>) -> Result<PathBuf, Failure> {
        let first_use = |problem: String| {
            Failure::new(
                Blame::Input,
                format!("{} is built on first use, but {problem}", self.what),
            )
        };
        let llvm =
            Llvm::ask(&Tool::find("llvm-config", "llvm", folder)?.path).map_err(first_use)?;
        let (mut clang, result) =
            (Tool::find("clang", "clang", folder)?.command(), work.join("result"));
        let in_work = |it: &&str| if it.starts_with('-') { it.into() } else { work.join(it) };
        clang.arg("--driver-mode=g++").args(&llvm.flags).args(self.arguments.iter().map(in_work));
        clang
            .arg("-o")
            .arg(&result)
            .arg("-L")
            .arg(&llvm.libraries)
            .arg(format!("-l{}", llvm.library));
        clang.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(&llvm.libraries);
        if io::stderr().is_terminal() {
            failure::say(&format!("Building {}, which is done once", self.what));
        }
        let output =
            clang.output().map_err(|error| first_use(format!("clang cannot run: {error}")))?;
        match output.status.success() {
            true => Ok(result),
            false => {
                Err(first_use(format!("that failed:\n{}", String::from_utf8_lossy(&output.stderr))))
            }
        }
    }
}

fn cache() -> Result<PathBuf, Failure> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let root = named.or_else(|| Some(env::home_dir()?.join(".cache")));
    let homeless = || Failure::new(Blame::Input, "this command needs a cache: set XDG_CACHE_HOME");
    Ok(root.ok_or_else(homeless)?.join("regalloc"))
}
