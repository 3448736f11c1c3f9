regalloc_macros::tables!("descriptions/runaway_family.toml");

fn main() {}
