//! A crate's files, with the names that each defines, brings in and mentions.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::TokenTree;
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree, Visibility};

/// The segments of a path, such as `super`, `cfg` and `Node`.
pub type Segments = Vec<String>;

/// One file. What its inline modules hold counts as its own, but for its tests.
#[derive(Default)]
pub struct Module {
    pub file: PathBuf,
    pub defined: BTreeSet<String>,
    /// What each `use` brings in, by the name that it has here.
    pub aliases: BTreeMap<String, Segments>,
    pub globs: Vec<Segments>,
    /// The paths that its code depends on. Passing a name on by `pub use` is no such thing.
    pub mentioned: BTreeSet<Segments>,
    children: Vec<String>,
}

/// By their paths from the crate's root.
pub type Modules = BTreeMap<Segments, Module>;

pub fn read(root: &Path) -> Modules {
    let mut modules = Modules::new();
    let folder = root.parent().expect("a file is in a folder");
    let mut open = vec![(Segments::new(), root.to_owned())];
    while let Some((name, file)) = open.pop() {
        let text = fs::read_to_string(&file).unwrap_or_else(|_| panic!("cannot read {file:?}"));
        let mut module = Module { file, ..Module::default() };
        module.visit_file(&syn::parse_file(&text).expect("it is Rust"));
        for child in &module.children {
            let name = [&name[..], std::slice::from_ref(child)].concat();
            let stem = folder.join(name.join("/"));
            let single = stem.with_extension("rs");
            open.push((name, if single.exists() { single } else { stem.join("mod.rs") }));
        }
        modules.insert(name, module);
    }
    modules
}

impl Module {
    fn bring_in(&mut self, tree: &UseTree, mut path: Segments, is_private: bool) {
        let (last, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.bring_in(&step.tree, path, is_private);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|it| self.bring_in(it, path.clone(), is_private));
            }
            UseTree::Glob(_) => return self.globs.push(path),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        path.extend((last != "self").then(|| last.to_string()));
        // Only this shows a name that is mentioned within a macro, or a trait that is not mentioned.
        self.mentioned.extend(is_private.then(|| path.clone()));
        self.aliases.insert(alias.unwrap_or_else(|| path[path.len() - 1].clone()), path);
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let name = match item {
            Item::Mod(it) if it.attrs.iter().any(is_for_tests) => return,
            Item::Mod(it) if it.content.is_none() => {
                return self.children.push(it.ident.to_string());
            }
            Item::Use(it) => {
                return self.bring_in(
                    &it.tree,
                    Segments::new(),
                    matches!(it.vis, Visibility::Inherited),
                );
            }
            Item::Macro(it) => {
                // Such as `bitflags!`.
                let tokens = Vec::from_iter(it.mac.tokens.clone());
                let declares = |pair: &&[TokenTree]| pair[0].to_string() == "struct";
                self.defined.extend(tokens.windows(2).filter(declares).map(|it| it[1].to_string()));
                it.ident.as_ref()
            }
            Item::Const(it) => Some(&it.ident),
            Item::Enum(it) => Some(&it.ident),
            Item::Fn(it) => Some(&it.sig.ident),
            Item::Static(it) => Some(&it.ident),
            Item::Struct(it) => Some(&it.ident),
            Item::Trait(it) => Some(&it.ident),
            Item::Type(it) => Some(&it.ident),
            _ => None,
        };
        self.defined.extend(name.map(ToString::to_string));
        visit::visit_item(self, item);
    }

    fn visit_visibility(&mut self, _: &Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentioned.insert(path.segments.iter().map(|it| it.ident.to_string()).collect());
        visit::visit_path(self, path);
    }
}

fn is_for_tests(attribute: &Attribute) -> bool {
    attribute.meta.require_list().is_ok_and(|it| it.tokens.to_string() == "test")
}
