regalloc_macros::tables!("cases/runaway_family.toml");

fn main() {}
