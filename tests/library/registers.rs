//! Register subsets, calling conventions, and what building costs.

use std::collections::BTreeSet;

use regalloc_core::typed::{Builder, Code, Origin, Setup, Value};

use crate::riscv64::{Inst, Machine, Reg, mask};
use crate::{address, allocate, builder, observe, setup, zero};

/// The code that keeps this many products live at once.
fn products(setup: &Setup<Machine>, count: usize) -> Code<Machine> {
    let mut builder = Builder::new("test", setup);
    let values = Vec::from_iter((0..count).map(|_| builder.value()));
    values.iter().for_each(|&d| _ = builder.push(Inst::MUL { d, a: zero(), b: zero() }));
    values.iter().for_each(|&value| _ = builder.push(observe(value)));
    builder.push(Inst::PseudoRET {});
    allocate(builder)
}

fn written(code: &Code<Machine>) -> BTreeSet<Reg> {
    let def = |inst| match inst {
        Inst::MUL { d, .. } | Inst::LD { d, .. } | Inst::COPY { d, .. } => Some(d),
        _ => None,
    };
    code.insts().iter().filter_map(|placed| def(placed.inst)).collect()
}

#[test]
fn only_the_registers_of_a_subset_are_used() {
    let subset = [Reg::x5, Reg::x13, Reg::x20];
    assert_eq!(written(&products(&setup().only(&subset), 8)), subset.into());

    let all = written(&products(&setup(), 40));
    let without = written(&products(&setup().reserve(&[Reg::x10_x11]), 40));
    assert_eq!(Vec::from_iter(&all - &without), [Reg::x10, Reg::x11]);
}

#[test]
fn the_frame_lists_exactly_the_callee_saved_registers_that_are_written() {
    let leaf = products(&setup(), 3);
    assert_eq!((leaf.frame().saved(), leaf.frame().size()), (&[][..], 0));

    let code = products(&setup(), 20);
    let mut expected = written(&code);
    expected.retain(|reg| mask::csr_ilp32d_lp64d.contains(reg));
    assert!(!expected.is_empty());
    assert_eq!(BTreeSet::from_iter(code.frame().saved().iter().copied()), expected);
}

#[test]
fn what_a_callee_of_another_convention_overwrites_must_be_saved() {
    let mut builder = Builder::new("test", &setup().callee_saved(&[Reg::x8, Reg::x9, Reg::f8_d]));
    let callee = builder.symbol("f").into();
    builder.push(Inst::PseudoCALL { callee }).preserves(&[Reg::x8, Reg::f8_f]);
    builder.push(Inst::PseudoRET {});
    assert_eq!(allocate(builder).frame().saved(), [Reg::x9, Reg::f8_d]);
}

#[test]
fn an_invariant_load_is_repeated_in_place_of_a_spill() {
    let spills = |is_invariant| {
        let mut builder = Builder::new("test", &setup().callee_saved(&[]));
        let (d, callee) = (builder.value(), builder.symbol("f").into());
        let load = builder.push(Inst::LD { d, mem: address(Value::fixed(Reg::x0), 8) });
        if is_invariant {
            load.invariant();
        }
        builder.push(observe(d));
        builder.call(Inst::PseudoCALL { callee });
        builder.push(observe(d));
        builder.push(Inst::PseudoRET {});
        allocate(builder).insts().iter().filter(|placed| placed.origin == Origin::Spill).count()
    };
    assert_eq!((spills(false), spills(true)), (1, 0));
}

#[test]
fn building_does_not_allocate_for_each_instruction() {
    let build = || {
        let mut builder = builder();
        let (mut x, callee) = (builder.argument(Reg::x10), builder.symbol("f").into());
        for _ in 0..10_000 {
            let (sum, result) = (builder.value(), builder.value());
            builder.push(Inst::ADD { d: sum, a: x, b: x });
            let call = builder.push(Inst::PseudoCALL { callee }).preserves(mask::csr_rt_mostregs);
            call.input(Reg::x10, sum).output(Reg::x10, result);
            x = result;
        }
        builder.push(Inst::PseudoRET {});
        builder.finish().unwrap();
    };
    let allocations = allocation_counter::measure(build).count_total;
    assert!((1..200).contains(&allocations), "{allocations} allocations for 20,000 instructions");
}
