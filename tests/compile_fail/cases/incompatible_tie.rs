regalloc_macros::tables!("descriptions/incompatible_tie.toml");

fn main() {}
