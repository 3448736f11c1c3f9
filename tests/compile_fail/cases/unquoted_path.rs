regalloc_macros::target!(target.toml);

fn main() {}
