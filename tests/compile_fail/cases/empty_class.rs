regalloc_macros::tables!("descriptions/empty_class.toml");

fn main() {}
