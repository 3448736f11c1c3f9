regalloc_macros::tables!("cases/unsatisfiable.toml");

fn main() {}
