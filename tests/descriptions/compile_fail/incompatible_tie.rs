regalloc_macros::tables!("cases/incompatible_tie.toml");

fn main() {}
