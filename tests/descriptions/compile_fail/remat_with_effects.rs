regalloc_macros::tables!("cases/remat_with_effects.toml");

fn main() {}
