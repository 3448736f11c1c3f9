regalloc_macros::tables!("descriptions/uncovered_mode.toml");

fn main() {}
