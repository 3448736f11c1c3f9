use regalloc_core::typed::{Builder, Setup};

mod toy {
    regalloc_macros::target!("../../descriptions/toy/target.toml");
}

fn main() {
    let mut builder = Builder::<toy::Machine>::new("f", &Setup::baseline().unwrap());
    let word = builder.value::<toy::class::word>();
    builder.push(toy::Inst::ADD32 { d: word, a: word });
}
