//! A function as it is written: its overall shape, its text and its live values.

use super::signature::Signature;
use super::types::{Type, Value};
use super::{Callee, Program};
use crate::flags::dice::Dice;
use crate::flags::target::Target;

pub struct Function<'a, 'settings> {
    pub program: &'a mut Program<'settings>,
    pub signature: Signature,
    /// The variables that statements may use and change.
    pub live: Vec<Value>,
    /// How many blocks are open.
    pub depth: usize,
    text: String,
}

/// The shapes of a whole function.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Only what follows an early return needs a frame, so the prologue runs amid live values.
    EarlyReturn,
    /// Only a cold block needs a frame, so the epilogue runs amid live values too.
    ColdBlock,
    /// Nothing needs a frame, but for spills.
    Leaf,
    Any,
}

impl<'a, 'settings> Function<'a, 'settings> {
    pub(super) fn begin(program: &'a mut Program<'settings>, callee: &Callee) -> Self {
        let Callee { name, signature } = callee;
        let parameters = signature.parameters.iter();
        let live: Vec<_> =
            parameters.map(|&ty| Value { name: program.local_name("v"), ty }).collect();
        let mut head = signature.declare(name, &live);
        if program.settings.is_streaming {
            head += " __arm_streaming_compatible";
        }
        // Without a label, vectorcall's names would hold `@@`, which to ELF starts a version.
        let text = format!("{head} __asm__(\"{name}\");\n{head} {{\n");
        let mut function = Self { program, signature: signature.clone(), live, depth: 1, text };
        if signature.is_variadic {
            function.read_variadic_arguments();
        }
        function
    }

    pub fn finish(self) {
        self.program.text += &(self.text + "}\n\n");
    }

    /// The body of the function that a program is about.
    pub fn subject(&mut self) {
        let settings = self.program.settings;
        let prologue_needs_scratch =
            settings.has("-fstack-clash-protection") || settings.has("-msave-restore");
        let early_returns = if prologue_needs_scratch { 8 } else { 2 };
        let shapes = [
            (early_returns, Shape::EarlyReturn),
            (2, Shape::ColdBlock),
            (1, Shape::Leaf),
            (4, Shape::Any),
        ];
        let shape = self.dice().weighted(&shapes);
        if matches!(shape, Shape::EarlyReturn | Shape::ColdBlock) && self.dice().percent(80) {
            self.fill_caller_saved_registers();
        } else {
            self.load_values();
        }
        match shape {
            Shape::EarlyReturn => {
                self.conditional("LIKELY", Self::return_any);
                self.framed_statements();
            }
            Shape::ColdBlock => self.conditional("UNLIKELY", Self::framed_statements),
            Shape::Leaf => self.rotating_loop(Self::arithmetic),
            Shape::Any => (0..2).for_each(|_| self.statements()),
        }
        if self.program.allows_tail_call(&self.signature) && self.dice().percent(30) {
            self.tail_call();
        } else {
            self.store_and_return();
        }
    }

    /// The body of the subject's caller, whose values show whether the subject keeps its convention.
    pub(super) fn entry(&mut self, subject: &Callee) {
        let count = self.dice().within(1..=8);
        self.load_mixed(count);
        self.call(subject);
        self.store_and_return();
    }

    fn framed_statements(&mut self) {
        // With nowhere to keep values here, there is no gain in callee-saved registers before.
        // RISC-V's routines need scratch registers only when they save several.
        if self.dice().percent(50) || self.program.settings.has("-msave-restore") {
            self.clobber(100);
        }
        if self.dice().percent(60) { self.fixed_array() } else { self.statements() }
    }

    fn store_and_return(&mut self) {
        self.store_values();
        self.return_any();
    }

    pub fn return_any(&mut self) {
        let result = self.signature.result.map(|ty| format!(" {}", self.operand(ty)));
        self.line(format!("return{};", result.unwrap_or_default()));
    }

    fn fill_caller_saved_registers(&mut self) {
        let load = self.target().caller_saved_load();
        let words = self.live.iter().filter(|value| value.ty.is_word()).count();
        for _ in words..self.dice().within(load) {
            let ty = self.dice().pick(&[Type::U32, Type::U64, Type::U64]);
            self.load(ty);
        }
        // Some die at once and leave gaps, since LLVM may ask of just one register if it is free.
        for value in self.values(Type::is_word).into_iter().skip(2) {
            if self.dice().percent(35) {
                self.line(format!("__asm__ volatile(\"\" : : \"r\"({value}));"));
                self.live.retain(|other| other.name != value.name);
            }
        }
    }

    /// Loads anything from one value to more than there are registers.
    fn load_values(&mut self) {
        let count = self.dice().weighted(&[(3, 1..=4), (5, 5..=14), (2, 15..=36)]);
        let count = self.dice().within(count);
        self.load_mixed(count);
    }

    /// The first is a word, so that there is always one for conditions.
    pub fn load_mixed(&mut self, count: usize) {
        use Type::*;
        let palettes: [&[Type]; 6] = [
            &[U64],
            &[U32, U64],
            &[U8, U32, U64, U128],
            &[F32, F64, F64],
            &[U32, U64, F64, U32x4],
            &[F64, U32x4, U64x4],
        ];
        let mut palette = self.dice().pick(&palettes).to_vec();
        // Only the slot of a vector can miss the alignment that this takes away.
        if self.program.settings.has("-mstack-alignment=8") {
            palette.push(U32x4);
        }
        palette.retain(|ty| self.program.settings.has_vectors() || !ty.is_vector());
        self.load(U64);
        for _ in 1..count {
            let ty = self.dice().pick(&palette);
            self.load(ty);
        }
    }

    fn load(&mut self, ty: Type) {
        let value = Value { name: self.program.local_name("v"), ty };
        let cell = self.program.cells.next(ty);
        self.line(format!("{ty} {value} = {cell};"));
        self.live.push(value);
    }

    pub fn store_values(&mut self) {
        let mut values = self.live.clone();
        self.dice().shuffle(&mut values);
        for value in values {
            let cell = self.program.cells.next(value.ty);
            // An operation lets a reload be folded.
            let operator = self.dice().pick(&["=", "=", "-="]);
            self.line(format!("{cell} {operator} {value};"));
        }
    }

    fn read_variadic_arguments(&mut self) {
        self.line("__builtin_va_list list;");
        self.line("__builtin_va_start(list, p);");
        for Value { name, ty } in self.live.clone() {
            self.line(format!("{ty} {name} = __builtin_va_arg(list, {ty});"));
        }
        self.line("__builtin_va_end(list);");
    }

    /// The live values whose types are `wanted`, in a random order.
    pub fn values(&mut self, wanted: impl Fn(Type) -> bool) -> Vec<Value> {
        let mut values: Vec<_> = self.live.iter().filter(|it| wanted(it.ty)).cloned().collect();
        self.dice().shuffle(&mut values);
        values
    }

    pub fn any_value(&mut self) -> Value {
        self.program.dice.pick(&self.live)
    }

    pub fn word(&mut self) -> Value {
        self.values(Type::is_word).swap_remove(0)
    }

    /// A live value of this type or, if there is none, a cell.
    pub fn operand(&mut self, ty: Type) -> String {
        let value = self.values(|other| other == ty).pop();
        value.map_or_else(|| self.program.cells.next(ty), |value| value.name)
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "  ".repeat(self.depth), line.as_ref());
    }

    pub fn block(&mut self, head: &str, body: impl FnOnce(&mut Self)) {
        self.line(format!("{head} {{").trim_start());
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.line("}");
    }

    pub fn dice(&mut self) -> &mut Dice {
        &mut self.program.dice
    }

    pub fn target(&self) -> Target {
        self.program.settings.target
    }
}
