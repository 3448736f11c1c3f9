//! Compiled programs are run on the processor, and must agree with an interpreter.

use fastrand::Rng;
use regalloc_core::typed::{Code, Origin, Setup};

use crate::syntax::{Expr, Operator, Program, parse};
use crate::x86_64::{Machine, Opcode, Reg};
use crate::{compile, run};

const MIX: &str = include_str!("../mix.lisp");

fn interpret(program: &Program, function: usize, mut variables: Vec<i64>) -> i64 {
    variables.resize(program[function].variables, 0);
    program[function].body.iter().fold(0, |_, expr| evaluate(program, expr, &mut variables))
}

fn evaluate(program: &Program, expr: &Expr, variables: &mut [i64]) -> i64 {
    let mut value = |expr| evaluate(program, expr, variables);
    match expr {
        Expr::Number(number) => *number,
        Expr::Get(variable) => variables[*variable],
        Expr::Set(variable, expr) => {
            variables[*variable] = value(expr);
            variables[*variable]
        }
        Expr::Binary(operator, operands) => {
            match (operator, value(&operands[0]), value(&operands[1])) {
                (Operator::Add, a, b) => a.wrapping_add(b),
                (Operator::Subtract, a, b) => a.wrapping_sub(b),
                (Operator::Multiply, a, b) => a.wrapping_mul(b),
                (Operator::Xor, a, b) => a ^ b,
                (Operator::Remainder, a, b) => {
                    (a as u64).checked_rem(b as u64).map_or(a, |it| it as i64)
                }
            }
        }
        Expr::If { less, arms } => {
            let is_less = value(&less[0]) < value(&less[1]);
            value(&arms[usize::from(!is_less)])
        }
        Expr::While { less, body } => {
            while value(&less[0]) < value(&less[1]) {
                body.iter().for_each(|expr| _ = value(expr));
            }
            0
        }
        Expr::Call(callee, arguments) => {
            interpret(program, *callee, arguments.iter().map(value).collect())
        }
    }
}

#[track_caller]
fn compile_and_compare(text: &str, setup: &Setup<Machine>) -> Vec<Code<Machine>> {
    let program = parse(text).unwrap();
    let functions = compile(&program, setup).unwrap();
    for argument in [0, 1, 37] {
        let expected = interpret(&program, program.len() - 1, vec![argument]);
        assert_eq!(run(&functions, argument).unwrap(), expected, "for {argument}:\n{text}");
    }
    functions
}

#[test]
#[cfg_attr(not(all(target_arch = "x86_64", unix)), ignore = "needs x86-64")]
fn the_example_spills_folds_and_rematerialises_and_is_right() {
    let functions = compile_and_compare(MIX, &Setup::baseline().unwrap());
    let main = functions.last().unwrap();
    let has = |wanted: fn(Origin) -> bool| main.insts().iter().any(|it| wanted(it.origin));
    assert!(has(|origin| origin == Origin::Spill));
    assert!(has(|origin| origin == Origin::Reload));
    assert!(has(|origin| matches!(origin, Origin::Folded(_))));
    assert!(has(|origin| matches!(origin, Origin::Remat(_))));
}

#[test]
#[cfg_attr(not(all(target_arch = "x86_64", unix)), ignore = "needs x86-64")]
fn a_loop_with_little_pressure_has_no_frame_and_no_move() {
    let text = "(fn triangle (n) (while (< i n) (set sum (+ sum i)) (set i (+ i 1))) sum)";
    let functions = compile_and_compare(text, &Setup::baseline().unwrap());
    assert_eq!((functions[0].frame().size(), functions[0].frame().saved()), (0, &[][..]));
    assert!(functions[0].insts().iter().all(|placed| placed.inst.opcode() != Opcode::COPY));
}

#[test]
#[cfg_attr(not(all(target_arch = "x86_64", unix)), ignore = "needs x86-64")]
fn random_programs_are_right_with_all_registers_and_with_few() {
    let all = Setup::baseline().unwrap();
    let few = all.clone().only(&[Reg::rax, Reg::rdx, Reg::rdi, Reg::rsi, Reg::r12, Reg::rbp]);
    for seed in 0..60 {
        let text = random_program(&mut Rng::with_seed(seed));
        compile_and_compare(&text, if seed % 2 == 0 { &all } else { &few });
    }
}

/// Two functions, of which the second calls the first in a loop, and adds up all its variables.
fn random_program(rng: &mut Rng) -> String {
    let count = rng.usize(2..24);
    let helper = random_expr(rng, 3, 3, false);
    let step = |_| format!("(set v{} {})", rng.usize(..count), random_expr(rng, count, 3, true));
    let steps = Vec::from_iter((0..12).map(step)).join("\n");
    let start: String = (0..count).map(|it| format!("(set v{it} (* n {}))", it + 3)).collect();
    let sum = (0..count).fold("0".to_owned(), |sum, it| format!("(+ v{it} (* 3 {sum}))"));
    format!(
        "(fn helper (v0 v1 v2) {helper})
         (fn main (n) {start} (while (< 0 n) {steps} (set n (- n 1))) {sum})"
    )
}

fn random_expr(rng: &mut Rng, variables: usize, depth: u8, may_call: bool) -> String {
    let (choice, variable) = (rng.usize(..if depth == 0 { 4 } else { 12 }), rng.usize(..variables));
    let number = rng.i64(..) >> rng.u8(..64);
    let mut part = || random_expr(rng, variables, depth - 1, may_call);
    match choice {
        0 => number.to_string(),
        1..4 => format!("v{variable}"),
        4..9 => format!("({} {} {})", ["+", "-", "*", "^", "%"][choice - 4], part(), part()),
        9 => format!("(if (< {} {}) {} {})", part(), part(), part(), part()),
        10 if may_call => format!("(helper {} {} {})", part(), part(), part()),
        _ => format!("(set v{variable} {})", part()),
    }
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    let error = parse("(fn main (n)\n  (twice n))").err().unwrap();
    assert_eq!(format!("{error:#}"), "line 2: no `twice` takes 1 arguments");
}
