//! The tutorial shows the example crate as it is. CI compiles and tests that crate.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use regalloc_description::{Output, compile};

const TUTORIAL: &str = include_str!("../../docs/tutorial.md");

/// The code blocks, by the name that follows their language. Those of one name are joined.
fn blocks() -> BTreeMap<&'static str, String> {
    let mut blocks = BTreeMap::<_, Vec<_>>::new();
    for block in TUTORIAL.split("```").skip(1).step_by(2) {
        let (heading, code) = block.split_once('\n').unwrap();
        let (_, name) = heading.split_once(' ').expect("each block names its file");
        blocks.entry(name).or_default().push(code);
    }
    blocks.into_iter().map(|(name, pieces)| (name, pieces.join("\n"))).collect()
}

#[test]
fn its_code_blocks_are_the_files_of_the_example() {
    let mut blocks = blocks();
    blocks.remove("error");
    for needed in ["Cargo.toml", "src/lib.rs", "src/main.rs", "src/target.toml", "src/wren.rules"] {
        assert!(blocks.contains_key(needed), "{needed} is not shown");
    }
    for (name, code) in blocks {
        assert_eq!(code, fs::read_to_string(Path::new("examples/wren").join(name)).unwrap());
    }
}

#[test]
fn its_mistake_is_reported_as_it_shows() {
    let blocks = blocks();
    let read = |path: &Path| Ok(blocks[path.to_str().unwrap()].replace("y: word\n", "y: wrod\n"));
    let found = compile(Path::new("src/target.toml"), Output::Tables, read).unwrap_err();
    assert_eq!(format!("error: {}\n", found.join("\n")), blocks["error"]);
}
