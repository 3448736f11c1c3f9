use regalloc_core::typed::{Builder, Setup};

mod toy {
    regalloc_macros::target!("../../descriptions/toy/target.toml");
}

fn main() {
    let mut builder = Builder::<toy::Machine>::new("f", &Setup::baseline().unwrap());
    let (word, long) = (builder.value::<toy::class::word>(), builder.value::<toy::class::long>());
    builder.push(toy::Inst::MOVE32 { d: word, s: long });
}
