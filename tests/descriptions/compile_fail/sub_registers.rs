regalloc_macros::tables!("cases/sub_registers.toml");

fn main() {}
