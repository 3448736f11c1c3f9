regalloc_macros::tables!("descriptions/no_move_or_spill.toml");

fn main() {}
