regalloc_macros::tables!("cases/syntax.toml");

fn main() {}
