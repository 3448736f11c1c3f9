regalloc_macros::tables!("cases/unreachable_rules.toml");

fn main() {}
