regalloc_macros::tables!("cases/mismatched_fold.toml");

fn main() {}
