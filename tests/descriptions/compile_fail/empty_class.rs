regalloc_macros::tables!("cases/empty_class.toml");

fn main() {}
