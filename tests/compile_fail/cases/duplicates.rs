regalloc_macros::tables!("descriptions/duplicates.toml");

fn main() {}
