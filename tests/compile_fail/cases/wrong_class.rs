use regalloc_core::typed::{Builder, Setup};

mod toy {
    regalloc_macros::target!("../../descriptions/toy/target.toml");
}

fn main() {
    let mut builder = Builder::<toy::Machine>::new("f", &Setup::baseline().unwrap());
    let (word, float) = (builder.value::<toy::class::word>(), builder.value::<toy::class::float>());
    builder.push(toy::Inst::MOVE32 { d: word, s: float });
}
