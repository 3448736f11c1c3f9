//! Random C programs that keep many values live across whatever a frame or a convention affects.
//!
//! A function loads its values from volatile cells, carries them through some statements, and
//! stores them in other cells. The driver calls an entry, which calls one such function with a
//! random signature. That calls *trashers*, which overwrite every register in inline assembly, so
//! that just those survive which LLVM saves for their convention.

mod calls;
mod frames;
mod function;
mod limits;
mod signature;
mod statements;
mod types;

use super::combination::Settings;
use super::dice::Dice;
use function::Function;
use signature::Signature;
use types::Cells;

/// What the functions of a program share while they are written.
struct Program<'a> {
    dice: Dice,
    settings: &'a Settings,
    seed: u64,
    has_dynamic_frames: bool,
    cells: Cells,
    names: usize,
    trashers: Vec<Callee>,
    /// The definitions that are finished.
    text: String,
}

#[derive(Clone)]
struct Callee {
    name: String,
    signature: Signature,
}

pub fn generate(mut dice: Dice, settings: &Settings, seed: u64) -> String {
    let text = format!("// {settings}\n#include \"program.h\"\n\n");
    let mut program = Program {
        has_dynamic_frames: dice.percent(40),
        dice,
        settings,
        seed,
        cells: Cells::default(),
        names: 0,
        trashers: vec![],
        text,
    };

    let signature = program.choose_signature(false);
    let subject = program.define("subject", signature, |function| function.subject());
    let entry = program.define("entry", Signature::ENTRY, |function| function.entry(&subject));
    format!("{}PROGRAM({seed}, {}, {});\n", program.text, entry.name, settings.is_streaming as u8)
}

impl Program<'_> {
    fn define(
        &mut self,
        role: &str,
        signature: Signature,
        body: impl FnOnce(&mut Function),
    ) -> Callee {
        let callee = Callee { name: self.global_name(role), signature };
        let mut function = Function::begin(self, &callee);
        body(&mut function);
        function.finish();
        callee
    }

    fn local_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// Many programs are linked together, so the seed is part of it.
    fn global_name(&mut self, stem: &str) -> String {
        format!("{}_{}", self.local_name(stem), self.seed)
    }
}
