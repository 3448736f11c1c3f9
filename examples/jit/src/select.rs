//! Chooses instructions over as many virtual registers as it likes.
//!
//! Nothing here saves a register or avoids a copy. The language's variables are plain values that
//! are written again and again; the result of an `if` is a block parameter.

use regalloc_core::Error;
use regalloc_core::ir::SymbolId;
use regalloc_core::typed::{Block, Builder, Function, Setup, Value};

use crate::syntax::{self, Expr, MAX_PARAMS, Operator, Program};
use crate::x86_64::{Inst, Machine, Reg, class};

type Word = Value<class::gr64>;

const ARGUMENTS: [Reg; MAX_PARAMS] = [Reg::rdi, Reg::rsi, Reg::rdx, Reg::rcx, Reg::r8, Reg::r9];

// Condition codes.
pub const EQUAL: i64 = 4;
pub const NOT_LESS: i64 = 13;

pub fn select(
    program: &Program,
    function: &syntax::Function,
    setup: &Setup<Machine>,
) -> Result<Function<Machine>, Error> {
    let mut builder = Builder::new(&function.name, setup);
    // A symbol's number is that of its function.
    let callees = program.iter().map(|callee| builder.symbol(&callee.name)).collect();
    let params = ARGUMENTS[..function.params].iter().map(|&reg| builder.argument(reg)).collect();
    let mut selector = Selector { builder, callees, variables: params };
    while selector.variables.len() < function.variables {
        let zero = selector.number(0);
        selector.variables.push(zero);
    }
    let result = selector.sequence(&function.body);
    selector.builder.push(Inst::RET64 {}).input(Reg::rax, result);
    selector.builder.finish()
}

struct Selector {
    builder: Builder<Machine>,
    callees: Vec<SymbolId>,
    variables: Vec<Word>,
}

impl Selector {
    fn expr(&mut self, expr: &Expr) -> Word {
        match expr {
            Expr::Number(number) => self.number(*number),
            Expr::Get(variable) => {
                let snapshot = self.builder.value();
                self.copy(snapshot, self.variables[*variable]);
                snapshot
            }
            Expr::Set(variable, value) => {
                let value = self.expr(value);
                self.copy(self.variables[*variable], value);
                value
            }
            Expr::Binary(operator, operands) => self.binary(*operator, operands),
            Expr::If { less, arms } => self.choice(less, arms),
            Expr::While { less, body } => self.repetition(less, body),
            Expr::Call(callee, arguments) => self.call(self.callees[*callee], arguments),
        }
    }

    fn sequence(&mut self, exprs: &[Expr]) -> Word {
        let zero = self.number(0);
        exprs.iter().fold(zero, |_, expr| self.expr(expr))
    }

    fn number(&mut self, number: i64) -> Word {
        let d = self.builder.value();
        self.builder.push(Inst::MOV64ri { d, k: number.into() });
        d
    }

    fn copy(&mut self, to: Word, from: Word) {
        self.builder.push(Inst::COPY { d: to.any(), s: from.any() });
    }

    /// The allocator sees to it that `d` and `a` get one register.
    fn binary(&mut self, operator: Operator, [a, b]: &[Expr; 2]) -> Word {
        let (a, b, d) = (self.expr(a), self.expr(b), self.builder.value());
        self.builder.push(match operator {
            Operator::Add => Inst::ADD64rr { d, a, b },
            Operator::Subtract => Inst::SUB64rr { d, a, b },
            Operator::Multiply => Inst::IMUL64rr { d, a, b },
            Operator::Xor => Inst::XOR64rr { d, a, b },
            Operator::Remainder => return self.remainder(a, b),
        });
        d
    }

    fn remainder(&mut self, dividend: Word, divisor: Word) -> Word {
        let (zero, builder) = (self.number(0), &mut self.builder);
        let (by_zero, divide, done) = (builder.cold_block(), builder.block(), builder.block());
        let (remainder, result) = (builder.value(), builder.param(done));
        builder.push(Inst::CMP64ri32 { a: divisor, k: 0.into() });
        builder.push(Inst::JCC_1 { target: by_zero, condition: EQUAL.into() });

        builder.begin(divide);
        let division = builder.push(Inst::DIV64r { a: divisor });
        division.input(Reg::rax, dividend).input(Reg::rdx, zero).output(Reg::rdx, remainder);
        builder.pass(result, remainder);
        builder.push(Inst::JMP_1 { target: done });

        builder.begin(by_zero);
        builder.pass(result, dividend);
        builder.begin(done);
        result
    }

    fn choice(&mut self, less: &[Expr; 2], [then, otherwise]: &[Expr; 2]) -> Word {
        let (second_arm, done) = (self.builder.block(), self.builder.block());
        let result = self.builder.param(done);
        self.jump_unless(less, second_arm);
        for (arm, next) in [(then, second_arm), (otherwise, done)] {
            let value = self.expr(arm);
            self.builder.pass(result, value);
            self.builder.push(Inst::JMP_1 { target: done });
            self.builder.begin(next);
        }
        result
    }

    fn repetition(&mut self, less: &[Expr; 2], body: &[Expr]) -> Word {
        let (test, done) = (self.builder.block(), self.builder.block());
        self.builder.begin(test);
        self.jump_unless(less, done);
        self.sequence(body);
        self.builder.push(Inst::JMP_1 { target: test });
        self.builder.begin(done);
        self.number(0)
    }

    fn jump_unless(&mut self, [a, b]: &[Expr; 2], target: Block) {
        let (a, b, next) = (self.expr(a), self.expr(b), self.builder.block());
        self.builder.push(Inst::CMP64rr { a, b });
        self.builder.push(Inst::JCC_1 { target, condition: NOT_LESS.into() });
        self.builder.begin(next);
    }

    fn call(&mut self, callee: SymbolId, arguments: &[Expr]) -> Word {
        let values = Vec::from_iter(arguments.iter().map(|argument| self.expr(argument)));
        let result = self.builder.value();
        let mut call = self.builder.call(Inst::CALL64pcrel32 { callee: callee.into() });
        for (reg, value) in ARGUMENTS.into_iter().zip(values) {
            call = call.input(reg, value);
        }
        call.output(Reg::rax, result);
        result
    }
}
