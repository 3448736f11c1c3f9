regalloc_macros::tables!("cases/newer_version.toml");

fn main() {}
