use regalloc_core::typed::Builder;

mod toy {
    regalloc_macros::target!("../../descriptions/toy/target.toml");
}

mod other {
    regalloc_macros::target!("../../descriptions/toy/target.toml");
}

fn main() {
    let mut builder = Builder::<toy::Machine>::new("f", Default::default());
    builder.live_in(other::Reg::x0);
}
