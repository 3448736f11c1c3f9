regalloc_macros::tables!("descriptions/sub_registers.toml");

fn main() {}
