regalloc_macros::tables!("descriptions/syntax.toml");

fn main() {}
