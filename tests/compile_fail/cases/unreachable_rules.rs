regalloc_macros::tables!("descriptions/unreachable_rules.toml");

fn main() {}
