//! The description language, from text to tables, policies and types.

mod compiler;
mod damage;
mod diagnostics;
mod mistakes;
mod policy;
mod rebuild;
mod reference;
mod rewrites;
mod saving;
mod tables;
mod tutorial;
mod typed;

mod toy {
    regalloc_macros::target!("toy/target.toml");
}

const MANIFEST: &str = include_str!("toy/target.toml");
const RULES: &str = include_str!("toy/toy.rules");
