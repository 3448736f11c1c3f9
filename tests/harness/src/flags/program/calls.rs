//! Calls, tail calls and jumps out of a callee.

use std::mem;

use super::Callee;
use super::function::Function;
use super::signature::Signature;

/// Calls share this many trashers, since each takes time to compile.
const TRASHERS: usize = 2;

impl Function<'_, '_> {
    pub fn call_trasher(&mut self) {
        let index = self.dice().within(0..=TRASHERS - 1);
        let callee = self.program.trashers.get(index).cloned().unwrap_or_else(|| {
            let signature = self.program.choose_signature(true);
            let callee = self.define_trasher(signature);
            self.program.trashers.push(callee.clone());
            callee
        });
        self.call(&callee);
    }

    fn define_trasher(&mut self, signature: Signature) -> Callee {
        self.program.define("trasher", signature, |trasher| {
            trasher.store_values();
            trasher.live.clear();
            trasher.trash(|it, register| !it.program.must_spare(&it.signature, register));
            trasher.return_any();
        })
    }

    pub(super) fn call(&mut self, callee: &Callee) {
        let is_indirect = self.dice().percent(25);
        let target = self.call_target(callee, is_indirect);
        let call = format!("{target}({})", self.arguments(callee));
        match callee.signature.result {
            Some(ty) => {
                let sum = self.operand(ty);
                self.line(format!("{sum} += {call};"));
            }
            None => self.line(format!("{call};")),
        }
    }

    /// Ends the function with a jump to one of the same signature.
    pub fn tail_call(&mut self) {
        let callee = self.define_trasher(self.signature.clone());
        let is_indirect =
            self.program.allows_indirect_tail_call(&self.signature) && self.dice().percent(80);
        let target = self.call_target(&callee, is_indirect);
        if self.dice().percent(50) {
            self.pin();
        }
        self.store_values();
        let is_demanded = self.program.allows_musttail(&self.signature) && self.dice().percent(60);
        let demand = if is_demanded { "MUSTTAIL " } else { "" };
        let arguments = self.arguments(&callee);
        self.line(format!("{demand}return {target}({arguments});"));
    }

    /// The callee's name or a pointer to it that LLVM cannot see through.
    fn call_target(&mut self, Callee { name, .. }: &Callee, is_indirect: bool) -> String {
        if !is_indirect {
            return name.clone();
        }
        let pointer = self.program.local_name("target");
        self.line(format!("__auto_type {pointer} = {name};"));
        self.line(format!("__asm__ volatile(\"\" : \"+r\"({pointer}));"));
        pointer
    }

    fn arguments(&mut self, callee: &Callee) -> String {
        let types = callee.signature.parameters.iter();
        types.fold("p".into(), |list, &ty| format!("{list}, {}", self.operand(ty)))
    }

    pub fn library_jump(&mut self) {
        self.jump("_setjmp", "_longjmp");
    }

    pub fn builtin_jump(&mut self) {
        self.jump("__builtin_setjmp", "__builtin_longjmp");
    }

    /// The way to the jump has values of its own. It leaves the others alone, so C preserves them,
    /// though by the control-flow graph they are dead there.
    fn jump(&mut self, setjmp: &str, longjmp: &str) {
        let buffer = self.program.global_name("buffer");
        self.program.text += &format!("JumpBuffer {buffer};\n\n");
        let jumper = self.program.define("jumper", Signature::ENTRY, |jumper| {
            jumper.trash(|_, _| true);
            jumper.line(format!("{longjmp}({buffer}, 1);"));
        });
        let outer = mem::take(&mut self.live);
        self.block(&format!("if (!{setjmp}({buffer}))"), |function| {
            let count = function.dice().pick(&[1, 1, 2, 3, 5, 20]);
            function.load_mixed(count);
            function.call_trasher();
            function.store_values();
            function.line(format!("{}(p);", jumper.name));
            function.line("__builtin_unreachable();");
        });
        self.live = outer;
    }
}
