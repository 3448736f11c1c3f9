//! Each mistake gives its own cause, at its own place, in the numbers that the caller knows.

use regalloc_core::ir::{BlockId, InstId, SymbolId};
use regalloc_core::typed::{Allocator, Builder, Setup, Value};
use regalloc_core::{Conflict, Entity, Error, ErrorKind, Malformed};

use crate::riscv64::class::{fpr64, gpr};
use crate::riscv64::{Inst, Machine, Reg};
use crate::{builder, observe, setup, zero};

/// The error for a function that has one argument, then whatever `body` adds, and then returns.
#[track_caller]
fn error(body: impl FnOnce(&mut Builder<Machine>, Value<gpr>)) -> Error {
    let mut builder = builder();
    let x = builder.argument(Reg::x10);
    body(&mut builder, x);
    builder.push(Inst::PseudoRET {});
    builder.finish().and_then(|function| Allocator::new().allocate(&function)).unwrap_err()
}

#[track_caller]
fn assert_at_operand(error: Error, cause: impl Into<ErrorKind>, inst: usize, name: &str) {
    let expected = (cause.into(), Some(InstId::new(inst)), Some(name));
    assert_eq!((error.kind, error.inst, error.operand_name), expected);
}

#[track_caller]
fn assert_in_block(error: Error, cause: Malformed, block: usize) {
    assert_eq!((error.kind, error.block), (cause.into(), Some(BlockId::new(block))));
}

#[test]
fn a_use_with_no_def_on_one_path_is_named_with_its_instruction_and_operand() {
    let error = error(|builder, x| {
        let (defines, join, y) = (builder.cold_block(), builder.block(), builder.value());
        builder.push(Inst::BLT { a: x, b: zero(), target: join });
        builder.begin(defines);
        builder.push(Inst::ADD { d: y, a: x, b: x });
        builder.begin(join);
        builder.push(Inst::SUB { d: x, a: x, b: y });
    });
    let message =
        "instruction 2 (SUB), operand 2 (`b`): a use with no def on some path from the entry";
    assert_eq!(error.to_string(), message);
    assert_at_operand(error, Malformed::UseWithoutDef, 2, "b");
}

#[test]
fn the_one_undefined_value_among_hundreds_is_found() {
    for culprit in [0, 63, 64, 200] {
        let error = error(|builder, x| {
            let (values, body) = ([(); 201].map(|()| builder.value()), builder.block());
            for (position, &d) in values.iter().enumerate() {
                builder.push(Inst::ADD { d: if position == culprit { x } else { d }, a: x, b: x });
            }
            builder.begin(body);
            values.iter().for_each(|&value| _ = builder.push(observe(value)));
            builder.push(Inst::ADD { d: values[culprit], a: x, b: x });
            builder.push(Inst::BLT { a: x, b: x, target: body });
        });
        assert_at_operand(error, Malformed::UseWithoutDef, 201 + culprit, "s");
    }
}

#[test]
fn an_input_or_an_argument_with_no_def_is_found_too() {
    let input = error(|builder, x| {
        let y = builder.value::<gpr>();
        builder.push(observe(x)).input(Reg::x11, x).input(Reg::x12, y);
    });
    assert_eq!(input.operand, Some(4));
    assert_at_operand(input, Malformed::UseWithoutDef, 0, "x12");

    let argument = error(|builder, _| {
        let next = builder.block();
        let (param, y) = (builder.param::<gpr>(next), builder.value());
        builder.pass(param, y);
        builder.begin(next);
    });
    assert_in_block(argument, Malformed::UseWithoutDef, 0);
}

#[test]
fn a_register_that_the_opcode_reads_must_be_given() {
    let descriptor =
        |x| Inst::PseudoTLSDESCCall { link: x, callee: x, offset: 0.into(), label: 0.into() };
    let error = error(|builder, x| {
        builder.push(descriptor(x)).input(Reg::x10, x);
        builder.call(Inst::PseudoCALLIndirect { callee: x });
        builder.push(descriptor(x));
    });
    assert_at_operand(error, Malformed::UseWithoutDef, 2, "x10");
}

#[test]
fn an_undefined_use_may_be_meant_and_dead_code_is_not_judged() {
    let mut builder = builder();
    let (dead, nothing) = (builder.block(), builder.value());
    builder.push(observe(nothing.undef()));
    builder.push(Inst::PseudoRET {});
    builder.begin(dead);
    builder.push(observe(nothing));
    builder.unreachable();
    assert_eq!(crate::allocate(builder).insts().len(), 2);
}

/// The error for an edge to a block with two parameters, which `pass` is given.
#[track_caller]
fn error_on_edge(pass: impl FnOnce(&mut Builder<Machine>, Value<gpr>, [Value<gpr>; 2])) -> Error {
    error(|builder, x| {
        let next = builder.block();
        let params = [(); 2].map(|()| builder.param(next));
        pass(builder, x, params);
        builder.begin(next);
    })
}

#[test]
fn each_parameter_takes_one_argument_of_its_kind() {
    let to = BlockId::new(1);
    let missing = error_on_edge(|builder, x, [first, _]| builder.pass(first, x));
    assert_in_block(missing, Malformed::MissingArgument { to, param: 1 }, 0);

    let twice = error_on_edge(|builder, x, [first, second]| {
        [first, second, first].into_iter().for_each(|param| builder.pass(param, x));
    });
    assert_in_block(twice, Malformed::ExtraArgument { to, param: 0 }, 0);

    let float = error_on_edge(|builder, _, [first, _]| {
        let float = builder.argument::<fpr64>(Reg::f10_d);
        builder.pass(first.any(), float.any());
    });
    assert_in_block(float, Malformed::WrongKind, 0);

    assert_in_block(error_on_edge(|builder, x, _| builder.pass(x, x)), Malformed::NotAParameter, 0);
}

#[test]
fn arguments_and_frequencies_need_their_edge() {
    let no_edge = Malformed::NotASuccessor(BlockId::new(1));
    let argument = error_on_edge(|builder, x, [first, _]| {
        builder.pass(first, x);
        builder.unreachable();
    });
    assert_in_block(argument, no_edge.clone(), 0);

    let frequency = error(|builder, _| {
        let elsewhere = builder.block();
        builder.frequency(elsewhere, 1);
    });
    assert_in_block(frequency, no_edge, 0);
}

#[test]
fn values_and_blocks_of_another_builder_are_refused_even_if_their_numbers_exist() {
    let mut other = builder();
    let (value, block) = (other.value(), other.block());
    let foreign = |body: &dyn Fn(&mut Builder<Machine>, Value<gpr>)| {
        error(|builder, x| {
            let twin = builder.block();
            builder.begin(twin);
            body(builder, x);
        })
    };
    let [foreign_value, foreign_block] = [Entity::Value, Entity::Block].map(Malformed::Foreign);

    let read = foreign(&|builder, x| _ = builder.push(Inst::ADD { d: x, a: value, b: x }));
    assert_at_operand(read, foreign_value.clone(), 0, "a");
    let input = foreign(&|builder, x| _ = builder.push(observe(x)).input(Reg::x11, value));
    assert_at_operand(input, foreign_value, 0, "x11");
    let branch = foreign(&|builder, a| _ = builder.push(Inst::BLT { a, b: a, target: block }));
    assert_at_operand(branch, foreign_block.clone(), 0, "target");
    assert_in_block(foreign(&|builder, _| builder.begin(block)), foreign_block, 1);
}

#[test]
fn a_block_is_begun_once_and_the_last_one_ends() {
    let never = error(|builder, a| {
        let target = builder.block();
        builder.push(Inst::BLT { a, b: a, target });
    });
    assert_at_operand(never, Malformed::NeverBegun(BlockId::new(1)), 0, "target");

    let twice = error(|builder, _| {
        let block = builder.block();
        (0..2).for_each(|_| builder.begin(block));
    });
    assert_in_block(twice, Malformed::BegunTwice, 1);
    assert_in_block(builder().finish().unwrap_err(), Malformed::FallsOffTheEnd, 0);
}

#[test]
fn a_terminator_is_followed_by_nothing_else_not_even_an_output() {
    let output = error(|builder, x| _ = builder.push(Inst::PseudoRET {}).output(Reg::x10, x));
    assert_at_operand(output, Malformed::AfterTerminator, 0, "x10");

    let inst = error(|builder, x| {
        builder.push(Inst::PseudoRET {});
        builder.push(observe(x));
    });
    assert_eq!((inst.kind, inst.opcode_name), (Malformed::AfterTerminator.into(), Some("SW")));
}

#[test]
fn fixed_registers_must_suit_their_values_and_operands() {
    let width = error(|builder, x| _ = builder.push(observe(x)).input(Reg::f10_d, x));
    assert_at_operand(width, Malformed::WrongKind, 0, "f10_d");

    let allocatable = error(|builder, _| _ = builder.push(observe(Value::fixed(Reg::x11))));
    assert_at_operand(allocatable, Malformed::NotReserved { reg: "x11" }, 0, "s");

    let class = error(|builder, _| _ = builder.call(Inst::PseudoCALLIndirect { callee: zero() }));
    assert_at_operand(class, Malformed::NotInClass { reg: "x0", class: "gprjalr" }, 0, "callee");
}

#[test]
fn a_symbol_must_have_been_declared() {
    let callee = SymbolId::new(0).into();
    let error = error(|builder, _| _ = builder.call(Inst::PseudoCALL { callee }));
    assert_at_operand(error, Malformed::Unknown(Entity::Symbol), 0, "callee");
}

#[test]
fn two_inputs_cannot_have_one_register() {
    let error = error(|builder, x| {
        builder.push(observe(x)).input(Reg::x11, x).output(Reg::x11, x).input(Reg::x11, zero());
    });
    assert_at_operand(error, Conflict::SameRegister { reg: "x11" }, 0, "x11");
}

#[test]
fn a_class_that_the_setup_leaves_empty_is_a_conflict() {
    let mut builder = Builder::new("test", &setup().only(&[Reg::x10, Reg::x11]));
    let callee = builder.argument(Reg::x10);
    builder.push(observe(callee));
    builder.push(Inst::PseudoTAILIndirect { callee }).input(Reg::x10, callee);
    assert!(Allocator::new().allocate(&builder.finish().unwrap()).is_ok());

    let mut builder = Builder::new("test", &setup().only(&[Reg::x8, Reg::x9]));
    let callee = builder.argument(Reg::x8);
    builder.push(observe(callee));
    builder.push(Inst::PseudoTAILIndirect { callee });
    let error = Allocator::new().allocate(&builder.finish().unwrap()).unwrap_err();
    let conflict = Conflict::NoRegister { class: "gprtc", value: "gpr", mode: "rv64gc" };
    assert_at_operand(error, conflict, 1, "callee");
}

#[test]
#[cfg(all(feature = "typed", feature = "aarch64"))]
fn a_processor_that_is_not_described_is_refused_by_name() {
    let error = Setup::<regalloc_targets::aarch64::Machine>::for_cpu("abacus", &[]).unwrap_err();
    assert!(
        matches!(error.kind, ErrorKind::Malformed(Malformed::Setup(why)) if why.contains("abacus"))
    );
}
