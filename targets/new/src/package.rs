//! The crate around a description.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use regalloc_core::cli::failure::{Blame, Failure};

/// The text of each file, by its path.
pub type Files = BTreeMap<PathBuf, String>;

/// The allocator's crates, and their folders in a checkout.
const CRATES: [(&str, &str, &str); 3] = [
    ("regalloc-core", "regalloc-core", r#", features = ["cli"]"#),
    ("regalloc-macros", "regalloc-macros", ""),
    ("regalloc-plugin", "regalloc-core/plugin", ", optional = true"),
];

/// The target's name, which is part of a crate's.
pub fn name(given: Option<&str>, triple: &str) -> Result<String, Failure> {
    let name = given
        .map_or_else(|| triple.split('-').next().unwrap_or_default().replace('.', "_"), Into::into);
    match !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') {
        true => Ok(name),
        false => Err(Failure::new(
            Blame::Usage,
            format!("`{name}` is no name for a target; give --name letters, digits and _"),
        )),
    }
}

pub fn check_vacant(folder: &Path) -> Result<(), Failure> {
    let problem = match fs::read_dir(folder).map(|mut it| it.next()) {
        Ok(None) => return Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Ok(Some(_)) => "it is not empty".into(),
        Err(error) => error.to_string(),
    };
    Err(Failure::new(
        Blame::Input,
        format!("cannot make a crate in {}: {problem}", folder.display()),
    ))
}

/// Everything but the description.
pub fn rust(name: &str, checkout: Option<&Path>) -> Result<Files, Failure> {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let found = checkout
        .unwrap_or(&own)
        .canonicalize()
        .ok()
        .filter(|it| it.join("regalloc-core/plugin").exists());
    if let (Some(given), None) = (checkout, &found) {
        return Err(Failure::new(
            Blame::Input,
            format!("{} is no checkout of the allocator", given.display()),
        ));
    }
    let dependencies = String::from_iter(CRATES.map(|(name, folder, more)| match &found {
        Some(checkout) => {
            format!("{name} = {{ path = {:?}{more} }}\n", checkout.join(folder).to_string_lossy())
        }
        None => format!("{name} = {{ version = \"={}\"{more} }}\n", env!("CARGO_PKG_VERSION")),
    }));
    let manifest = format!(
        "[package]\nname = \"regalloc-{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n\
         [lib]\ncrate-type = [\"rlib\", \"cdylib\"]\n\n\
         [features]\n# For clang: cargo build --release --lib --features plugin\nplugin = [\"dep:regalloc-plugin\"]\n\n\
         [dependencies]\n{dependencies}\n# This crate is not a member of any workspace around it.\n[workspace]\n"
    );
    let library = "regalloc_macros::tables!(\"target.toml\");\n\n#[cfg(feature = \"plugin\")]\nregalloc_plugin::plugin!(TARGET);\n";
    let main = format!(
        "fn main() -> std::process::ExitCode {{\n    regalloc_core::cli::main(&regalloc_{name}::TARGET)\n}}\n"
    );
    let files = [
        ("Cargo.toml", manifest),
        (".gitignore", "/target\n".into()),
        ("src/lib.rs", library.into()),
        ("src/main.rs", main),
    ];
    Ok(files.into_iter().map(|(path, text)| (path.into(), text)).collect())
}

/// Writes all of the files, or none.
pub fn write(folder: &Path, files: &Files) -> Result<(), Failure> {
    let attempt = || {
        fs::create_dir_all(folder)?;
        let work = tempfile::tempdir_in(folder)?;
        fs::create_dir(work.path().join("src"))?;
        files.iter().try_for_each(|(path, text)| fs::write(work.path().join(path), text))?;
        let publish = |entry: io::Result<fs::DirEntry>| {
            entry.and_then(|it| fs::rename(it.path(), folder.join(it.file_name())))
        };
        fs::read_dir(work.path())?.try_for_each(publish)
    };
    attempt().map_err(|error: io::Error| {
        Failure::new(Blame::Input, format!("cannot write in {}: {error}", folder.display()))
    })
}
