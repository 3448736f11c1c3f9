regalloc_macros::tables!("cases/unknown_keys_and_names.toml");

fn main() {}
