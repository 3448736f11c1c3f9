regalloc_macros::tables!("descriptions/newer_version.toml");

fn main() {}
