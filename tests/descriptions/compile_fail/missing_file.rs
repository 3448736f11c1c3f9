regalloc_macros::tables!("cases/missing_file.toml");

fn main() {}
