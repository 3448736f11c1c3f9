//! The choice of a statement, and those that need neither a frame nor a callee.

use super::function::Function;
use super::types::Type;
use crate::flags::target::Target;

/// Blocks this deep hold no others, which keeps programs small.
const MAX_DEPTH: usize = 3;

/// Writes one kind of statement.
type Statement<'a, 'settings> = fn(&mut Function<'a, 'settings>);

impl<'a, 'settings> Function<'a, 'settings> {
    pub fn statements(&mut self) {
        for _ in 0..self.dice().within(1..=2) {
            self.statement();
        }
    }

    fn statement(&mut self) {
        let settings = self.program.settings;
        let nests = usize::from(self.depth < MAX_DEPTH);
        let has_libc = usize::from(!settings.is_streaming);
        // A jump would leave the shadow stack behind.
        let jumps = nests * has_libc * usize::from(!settings.has("-fsanitize=shadow-call-stack"));
        let is_x86 = usize::from(self.target() == Target::X86_64);
        let kinds: [(usize, Statement<'a, 'settings>); _] = [
            (12, Self::call_trasher),
            (5, Self::arithmetic),
            (2, |it| it.clobber(10)),
            (2, |it| it.clobber(60)),
            (2, Self::pin),
            (2, Self::early_return),
            (5 * has_libc, Self::atomic),
            (2 * has_libc, Self::thread_local),
            (1 + is_x86, Self::far_displacement),
            (4 * nests, |it| it.conditional("UNLIKELY", Self::call_trasher)),
            (2 * nests, |it| it.conditional("", Self::statements)),
            (4 * nests, |it| it.rotating_loop(Self::statement)),
            (nests, Self::switch),
            (3 * nests, Self::fixed_array),
            (8 * nests * usize::from(self.program.has_dynamic_frames), Self::dynamic_array),
            (jumps, Self::library_jump),
            (2 * jumps * is_x86, Self::builtin_jump),
        ];
        self.dice().weighted(&kinds)(self);
    }

    pub fn arithmetic(&mut self) {
        for _ in 0..self.dice().within(1..=3) {
            let a = self.any_value();
            let (b, word) = (self.operand(a.ty), self.word());
            let mut forms = if a.ty.is_float() {
                vec![format!("{a} * 0.5f + {b}"), format!("{a} - (u8){word}")]
            } else {
                vec![format!("{a} * 4 + {b}"), format!("{a} ^ {b} >> 3"), format!("{b} - {a} * 6")]
            };
            // On x86-64 these need particular registers.
            if a.ty.is_word() {
                forms.push(format!("{a} + ({b} << ({word} & 7))"));
                forms.push(format!("{a} + {b} / ({word} | 1)"));
            }
            let form = self.dice().pick(&forms);
            self.line(format!("{a} = {form};"));
        }
    }

    /// Something that holds in a half or a quarter of the driver's rounds.
    fn condition(&mut self, hint: &str) -> String {
        let (word, mask) = (self.word(), self.dice().pick(&[1, 8, 6]));
        format!("{hint}(({word} & {mask}) == 0)")
    }

    pub fn conditional(&mut self, hint: &str, body: impl FnOnce(&mut Self)) {
        let condition = self.condition(hint);
        self.block(&format!("if ({condition})"), body);
    }

    fn early_return(&mut self) {
        let hint = self.dice().pick(&["LIKELY", "LIKELY", "UNLIKELY", ""]);
        self.conditional(hint, Self::return_any);
    }

    fn switch(&mut self) {
        let word = self.word();
        self.block(&format!("switch ({word} & 7)"), |function| {
            for case in 0..5 {
                function.line(format!("case {case}:;"));
                let word = function.word();
                function.line(format!("{word} ^= {case} + p->u8s[{case}];"));
                if function.dice().percent(70) {
                    function.line("break;");
                }
            }
        });
    }

    /// A loop in which values change places, so that its back edge needs a cycle of moves.
    pub fn rotating_loop(&mut self, body: impl FnOnce(&mut Self)) {
        let (counter, word) = (self.program.local_name("i"), self.word());
        self.line("#pragma nounroll");
        let head = format!("for (u32 {counter} = 1 + ({word} & 3); {counter}; {counter}--)");
        self.block(&head, |function| {
            body(function);
            if function.dice().percent(60) {
                function.pin();
            }
            let ty = function.any_value().ty;
            let length = function.dice().within(2..=4);
            let ring: Vec<_> = function.values(|it| it == ty).into_iter().take(length).collect();
            for pair in ring.windows(2) {
                function.line(format!("{{ {ty} t = {0}; {0} = {1}; {1} = t; }}", pair[0], pair[1]));
            }
        });
    }

    /// Makes the words and the floats pass through registers, a few at a time.
    pub fn pin(&mut self) {
        let float = self.target().float_constraint();
        for (values, constraint) in
            [(self.values(Type::is_word), "r"), (self.values(Type::is_float), float)]
        {
            for group in values.chunks(3) {
                let operands: Vec<_> =
                    group.iter().map(|value| format!("\"+{constraint}\"({value})")).collect();
                self.line(format!("__asm__ volatile(\"\" : {});", operands.join(", ")));
            }
        }
    }

    /// Overwrites each register with this chance in a hundred.
    pub fn clobber(&mut self, chance: usize) {
        let base_pointer = self.target().base_pointer();
        self.trash(|function, name| name != base_pointer && function.dice().percent(chance));
    }

    /// Overwrites the chosen registers, but for those that a flag reserves.
    pub fn trash(&mut self, mut is_chosen: impl FnMut(&mut Self, &str) -> bool) {
        let settings = self.program.settings;
        let mut registers = settings.target.registers(settings.level);
        registers.retain(|it| !settings.reserves(&it.name) && is_chosen(self, &it.name));
        let code: String = registers.iter().map(|it| format!("{}\\n", it.trash)).collect();
        let names: String = registers.iter().map(|it| format!(", \"{}\"", it.name)).collect();
        self.line(format!("__asm__ volatile(\"{code}\" ::: \"cc\"{names});"));
    }

    fn atomic(&mut self) {
        let (word, new) = (self.word(), self.word());
        if !self.program.allows_atomic(word.ty) {
            return;
        }
        let (ty, cell) = (word.ty, self.program.cells.next(word.ty));
        let order = self.dice().pick(&["__ATOMIC_RELAXED", "__ATOMIC_ACQUIRE", "__ATOMIC_SEQ_CST"]);
        if self.dice().percent(40) {
            let operation =
                self.dice().pick(&["fetch_add", "fetch_nand", "fetch_max", "exchange_n"]);
            return self.line(format!("{word} = __atomic_{operation}(&{cell}, {new}, {order});"));
        }
        self.block("", |function| {
            // The exchange succeeds half the time.
            function.line(format!("{ty} old = {cell} ^ ({word} & 1);"));
            let arguments = format!("&{cell}, &old, {new}, 0, {order}, {order}");
            let head = format!("if (__atomic_compare_exchange_n({arguments}))");
            function.block(&head, Self::call_trasher);
            function.line(format!("{word} = old;"));
        });
    }

    /// In position-independent code, finding the variable is a call with a convention of its own.
    fn thread_local(&mut self) {
        let (name, word) = (self.program.global_name("local"), self.word());
        self.program.text += &format!("__thread u64 {name};\n\n");
        self.line(format!("{word} = {name} += {word};"));
    }
}
