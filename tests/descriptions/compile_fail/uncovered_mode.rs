regalloc_macros::tables!("cases/uncovered_mode.toml");

fn main() {}
