regalloc_macros::tables!("descriptions/unsatisfiable.toml");

fn main() {}
