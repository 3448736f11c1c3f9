regalloc_macros::tables!("descriptions/unknown_keys_and_names.toml");

fn main() {}
