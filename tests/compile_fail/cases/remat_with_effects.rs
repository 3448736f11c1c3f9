regalloc_macros::tables!("descriptions/remat_with_effects.toml");

fn main() {}
