//! Allocations that are written by hand, for a machine with an execution mask.
//!
//! One listing gives both the input and its allocation:
//!
//! ```text
//! %0:vreg@v0 = IN          `a@b` is `a` in the input, and `b` in the allocation
//! - %1:vreg = COPY %0      dropped
//! + $v1 = COPY $v0         inserted
//! <name>                   a hole, which `with` fills
//! ```
//!
//! `%stack.N` is a slot. Every block lists every register as a live-in.

use crate::case::Case;
use regalloc_core::ir::{
    AllocatedBlock, AllocatedInst, Allocation, BlockId, Function, InstId, Operand, Origin, Slot,
    SlotId, Span,
};
use regalloc_core::tables::{RegId, Target};
use regalloc_core::{Allocator, mir};

mod threads {
    regalloc_macros::tables!("threads/target.toml");
}

const TARGET: &Target = &threads::TARGET;

/// Fills some holes of `listing`. The others stay empty.
pub fn with(listing: &str, holes: &[(&str, &str)]) -> Case {
    written(&holes.iter().fold(listing.to_owned(), |text, (name, code)| {
        let hole = format!("<{name}>");
        assert!(text.contains(&hole), "there is no {hole}");
        text.replace(&hole, code)
    }))
}

pub fn written(listing: &str) -> Case {
    let lines: Vec<_> = listing.lines().map(str::trim).filter(|l| !l.starts_with('<')).collect();
    let function = parse(&lines, '+', |input, _| input.to_owned());
    let output = parse(&lines, '-', |_, chosen| match chosen.starts_with('%') {
        true => chosen.to_owned(),
        false => format!("${chosen}"),
    });
    let mut builder = Builder::new(&function, &output);
    let is_inst =
        |line: &&str| !line.is_empty() && !line.ends_with(':') && !line.contains("successors");
    lines.into_iter().filter(is_inst).for_each(|line| builder.add_inst(line));
    Case { target: TARGET, allocation: builder.finish(), function }
}

/// Reads one side of a listing, which lacks the lines that are marked `other`.
fn parse(lines: &[&str], other: char, side: impl Fn(&str, &str) -> String) -> Function {
    let word = |word: &str| match word.split_once('@') {
        Some((input, chosen)) => {
            side(input, chosen.trim_end_matches(',')) + if word.ends_with(',') { "," } else { "" }
        }
        None => word.to_owned(),
    };
    let mut text = "---\nname: f\nbody: |\n".to_owned();
    if !lines.iter().any(|line| line.starts_with("bb.0")) {
        text += "  bb.0:\n";
    }
    for line in lines.iter().filter(|line| !line.starts_with(other)) {
        let words: Vec<_> =
            line.trim_start_matches(['+', '-']).split_whitespace().map(word).collect();
        text += &format!("  {}\n", words.join(" "));
    }
    mir::parse(TARGET, &(text + "...\n")).expect("valid MIR").remove(0)
}

struct Builder<'a> {
    input: &'a Function,
    output: &'a Function,
    allocation: Allocation,
    next_input: usize,
}

impl<'a> Builder<'a> {
    fn new(input: &'a Function, output: &'a Function) -> Self {
        Self { input, output, allocation: Allocation::default(), next_input: 0 }
    }

    fn add_inst(&mut self, line: &str) {
        let (kept, id) = (InstId::new(self.next_input), InstId::new(self.allocation.insts.len()));
        self.next_input += usize::from(!line.starts_with('+'));
        if line.starts_with('-') {
            return;
        }
        let mut inst = any_inst();
        inst.opcode = self.output.insts[id].opcode;
        inst.origin = if line.starts_with('+') { self.origin(id) } else { Origin::Kept(kept) };
        let operands: Vec<_> =
            self.output.operands_of(id).iter().map(|&o| self.operand(o, id)).collect();
        inst.operands = Span::append(&mut self.allocation.operands, operands);
        self.allocation.insts.push(inst);
    }

    fn opcode(&self, id: InstId) -> &'static str {
        TARGET.opcodes[self.output.insts[id].opcode.expect("a described opcode")].name
    }

    /// What is no form repeats the input's first instruction with the same opcode.
    fn origin(&self, id: InstId) -> Origin {
        match self.opcode(id) {
            "COPY" => Origin::Move,
            "JUMP" => Origin::Jump,
            "IMPLICIT_DEF" => Origin::Undefined,
            "SAVE" | "S_SAVE" => Origin::Spill(4),
            "SAVE2" => Origin::Spill(8),
            "RESTORE" | "S_RESTORE" => Origin::Reload(4),
            "RESTORE2" => Origin::Reload(8),
            _ => {
                let opcode = self.output.insts[id].opcode;
                let original = self.input.insts.iter().position(|inst| inst.opcode == opcode);
                Origin::Remat(InstId::new(original.expect("something to repeat")))
            }
        }
    }

    /// Makes a slot of a frame object. Its first access gives it its bank and size.
    fn operand(&mut self, operand: Operand, id: InstId) -> Operand {
        let Operand::Symbol(symbol) = operand else { return operand };
        let number = self.output.symbol(symbol).trim_start_matches("%stack.").parse().unwrap();
        if number == self.allocation.slots.len() {
            let opcode = self.opcode(id);
            let bank = if opcode.starts_with("S_") { "scalar" } else { "vector" };
            let bytes = if opcode.ends_with('2') { 8 } else { 4 };
            let mut slot = any_slot();
            (slot.bank, slot.bytes, slot.align) = (TARGET.bank_named(bank).unwrap(), bytes, bytes);
            self.allocation.slots.push(slot);
        }
        Operand::Slot(SlotId::new(number))
    }

    fn finish(mut self) -> Allocation {
        let blocks = &self.output.blocks;
        for (id, block) in (0..).map(BlockId::new).zip(blocks) {
            let mut allocated = AllocatedBlock::default();
            (allocated.insts, allocated.successors) = (block.insts, block.successors.clone());
            allocated.live_ins = (0..TARGET.regs.len()).map(RegId::new).collect();
            if id.index() >= self.input.blocks.len() {
                let from = blocks.iter().position(|b| b.successors.iter().any(|e| e.block == id));
                allocated.split_edge =
                    from.map(|from| (BlockId::new(from), block.successors[0].block));
            }
            self.allocation.blocks.push(allocated);
            self.allocation.layout.push(id);
        }
        self.allocation
    }
}

/// Only the allocator can make instructions and slots, so tests overwrite ones that it has made.
fn sample() -> Allocation {
    let function =
        parse(&["%0:sreg = S_IN", "CALL nothing", "S_OUT %0", "RET"], '+', |_, _| String::new());
    Allocator::new(TARGET).allocate(&function).expect("an allocation")
}

fn any_inst() -> AllocatedInst {
    sample().insts[0]
}

fn any_slot() -> Slot {
    sample().slots[0]
}
