regalloc_macros::tables!("descriptions/mismatched_fold.toml");

fn main() {}
