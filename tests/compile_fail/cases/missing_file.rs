regalloc_macros::tables!("descriptions/missing_file.toml");

fn main() {}
