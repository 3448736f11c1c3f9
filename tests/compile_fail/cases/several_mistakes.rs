regalloc_macros::target!("faulty/target.toml");

fn main() {}
