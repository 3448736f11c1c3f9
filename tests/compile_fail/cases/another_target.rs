use regalloc_core::typed::{Builder, Setup};

mod toy {
    regalloc_macros::target!("../../descriptions/toy/target.toml");
}

mod other {
    regalloc_macros::target!("../../descriptions/toy/target.toml");
}

fn main() {
    let mut builder = Builder::<toy::Machine>::new("f", &Setup::baseline().unwrap());
    builder.argument::<toy::class::long>(other::Reg::x0);
}
