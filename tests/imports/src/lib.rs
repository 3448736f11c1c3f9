//! Finds the files of a crate that depend on each other in a circle.
//!
//! A file depends on the one that defines a name which it mentions, whichever way that name has come.

mod modules;

use std::collections::BTreeMap;
use std::path::Path;

use modules::{Modules, Segments};
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

/// So many `use`s may lie between a name and its definition. Globs may well go round in a circle.
const MOST_STEPS: usize = 8;

/// For each circle in the crate whose first file is `root`, a line for each dependency in it.
pub fn circles(root: &Path) -> Vec<Vec<String>> {
    let modules = modules::read(root);
    let mut names = BTreeMap::<_, Vec<&str>>::new();
    for (from, module) in &modules {
        for path in &module.mentioned {
            if let Some(Found::Item(to, name)) = find(&modules, from, path, MOST_STEPS) {
                names.entry((from, to)).or_default().extend((to != from).then_some(name));
            }
        }
    }
    let graph = DiGraphMap::<_, ()>::from_edges(names.keys().copied());
    let file = |module| {
        modules[module].file.strip_prefix(root.parent().unwrap_or(root)).unwrap_or(root).display()
    };
    let describe = |circle: Vec<&Segments>| {
        let within = names
            .iter()
            .filter(|((from, to), _)| from != to && circle.contains(from) && circle.contains(to));
        let line = |(&(from, to), names): (_, &Vec<&str>)| {
            let names =
                Vec::from_iter(std::collections::BTreeSet::from_iter(names.iter().copied()));
            format!("{} -> {}: {}", file(from), file(to), names.join(" "))
        };
        within.map(line).collect()
    };
    tarjan_scc(&graph).into_iter().filter(|it| it.len() > 1).map(describe).collect()
}

enum Found<'m> {
    Module(&'m Segments),
    Item(&'m Segments, &'m str),
}

/// What a path means in a module, if that is within the crate.
fn find<'m>(
    modules: &'m Modules,
    from: &'m Segments,
    path: &[String],
    steps: usize,
) -> Option<Found<'m>> {
    let module_at =
        |name: &[String]| modules.get_key_value(name).map(|(key, _)| Found::Module(key));
    path.iter().try_fold(Found::Module(from), |reached, segment| {
        match (reached, segment.as_str()) {
            (item @ Found::Item(..), _) | (item, "self") => Some(item),
            (_, "crate") => module_at(&[]),
            (Found::Module(here), "super") => module_at(here.split_last()?.1),
            (Found::Module(here), _) => member(modules, here, segment, steps.checked_sub(1)?),
        }
    })
}

fn member<'m>(
    modules: &'m Modules,
    here: &'m Segments,
    name: &String,
    steps: usize,
) -> Option<Found<'m>> {
    let module = &modules[here];
    if let Some((child, _)) =
        modules.get_key_value(&[&here[..], std::slice::from_ref(name)].concat())
    {
        // A function may be brought in under the name of its file, which then has it.
        let namesake =
            modules[child].defined.get(name).filter(|_| module.aliases.contains_key(name));
        return Some(namesake.map_or(Found::Module(child), |it| Found::Item(child, it)));
    }
    if let Some(name) = module.defined.get(name) {
        return Some(Found::Item(here, name));
    }
    if let Some(path) = module.aliases.get(name) {
        return find(modules, here, path, steps);
    }
    module.globs.iter().find_map(|glob| match find(modules, here, glob, steps.min(2))? {
        Found::Module(other) => member(modules, other, name, steps.checked_sub(1)?),
        Found::Item(..) => None,
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn circles_in(files: &[(&str, &str)]) -> Vec<Vec<String>> {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        circles(&folder.path().join("lib.rs"))
    }

    #[test]
    fn a_circle_is_found_through_a_name_that_is_passed_on() {
        let root = ("lib.rs", "mod a; mod b; pub use a::*; pub use b::B;");
        let a = ("a.rs", "pub struct A(crate::B);");
        let found = circles_in(&[root, a, ("b.rs", "use super::A; pub struct B(Box<A>);")]);
        assert_eq!(found, [["a.rs -> b.rs: B", "b.rs -> a.rs: A"]]);
        assert!(circles_in(&[root, a, ("b.rs", "pub struct B;")]).is_empty());
    }

    #[test]
    fn the_product_has_no_circle() {
        let crates = [
            "regalloc-core",
            "regalloc-core/plugin",
            "regalloc-core/shim",
            "regalloc-macros/description",
        ];
        let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let found = crates.map(|it| circles(&repository.join(it).join("src/lib.rs"))).concat();
        assert!(
            found.is_empty(),
            "\n{}",
            Vec::from_iter(found.iter().map(|it| it.join("\n"))).join("\n\n")
        );
    }
}
