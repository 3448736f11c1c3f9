regalloc_macros::tables!("cases/no_move_or_spill.toml");

fn main() {}
