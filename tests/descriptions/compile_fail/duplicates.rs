regalloc_macros::tables!("cases/duplicates.toml");

fn main() {}
