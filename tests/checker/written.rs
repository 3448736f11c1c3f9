//! Allocations that are written by hand, so that they do not depend on what the allocator chooses.
//!
//! One listing gives both the input and its allocation:
//!
//! ```text
//! %0:vreg@v0 = IN             `a@b` is `a` in the input, and `b` in the allocation
//! - %1:vreg = COPY %0         dropped
//! + $v1 = COPY $v0            inserted
//! + [spill 4] ...             inserted, as a `spill` or `reload` of so many bytes
//! + [repeat 2] ...            instruction 2 again, or its `displaced` or `stored` form
//! ... => [fold 1] ...         rewritten by the second `fold` or `variant` to that opcode, or
//!                             `extended`, `rebanked`, or `kept` with other operands
//! <name>                      a hole, which `with` fills
//! ```
//!
//! `%stack.N` is a slot. Every block lists every register as a live-in.

use crate::case::Case;
use regalloc_core::ir::{
    AllocatedBlock, Allocation, BlockId, Function, InstId, Operand, Origin, SlotId, Span,
};
use regalloc_core::tables::{ModeId, RegId, Target, Template};
use regalloc_core::{Allocator, mir};
use regalloc_targets::{amdgpu, x86_64};
use std::sync::LazyLock;

mod threads {
    regalloc_macros::tables!("threads/target.toml");
}

pub const TARGET: &Target = &threads::TARGET;

/// Fills some holes of `listing`. The others stay empty.
pub fn with(listing: &str, holes: &[(&str, &str)]) -> Case {
    written(&holes.iter().fold(listing.to_owned(), |text, (name, code)| {
        let hole = format!("<{name}>");
        assert!(text.contains(&hole), "there is no {hole}");
        text.replace(&hole, code)
    }))
}

/// A listing for a machine with an execution mask.
pub fn written(listing: &str) -> Case {
    build(TARGET, listing)
}

/// A listing for x86-64, with the first occurrence of some texts replaced.
pub fn x86(listing: &str, changes: &[(&str, &str)]) -> Case {
    build(&x86_64::TARGET, &changed(listing, changes))
}

/// Likewise for gfx942, with no budget.
pub fn gfx942(listing: &str, changes: &[(&str, &str)]) -> Case {
    let mut case = build(&amdgpu::TARGET, &changed(listing, changes));
    let mode = case.target.modes.iter().position(|mode| mode.name == "gfx942");
    case.function.setup.mode = ModeId::new(mode.expect("a mode of the target"));
    case.function.setup.reserved.clear();
    case
}

fn changed(listing: &str, changes: &[(&str, &str)]) -> String {
    changes.iter().fold(listing.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "there is no `{old}`");
        text.replacen(old, new, 1)
    })
}

fn build(target: &'static Target, listing: &str) -> Case {
    let lines: Vec<_> = listing.lines().map(str::trim).filter(|l| !l.starts_with('<')).collect();
    let inputs: Vec<_> = lines.iter().map(|line| line.split("=>").next().unwrap()).collect();
    let function = parse(target, &inputs, '+', |input, _| input.to_owned());
    let outputs: Vec<_> = lines.iter().map(|line| line.rsplit(']').next().unwrap()).collect();
    let output = parse(target, &outputs, '-', |_, chosen| match chosen.starts_with('%') {
        true => chosen.to_owned(),
        false => format!("${chosen}"),
    });
    let allocation = Allocation::default();
    let mut builder =
        Builder { target, input: &function, output: &output, allocation, next_input: 0 };
    let is_inst = |line: &&str| {
        !line.is_empty()
            && !line.ends_with(':')
            && !line.contains("successors")
            && !line.contains("liveins")
    };
    lines.into_iter().filter(is_inst).for_each(|line| builder.add_inst(line));
    Case { target, allocation: builder.finish(), function }
}

/// Reads one side of a listing, which lacks the lines that are marked `other`.
fn parse(
    target: &Target,
    lines: &[&str],
    other: char,
    side: impl Fn(&str, &str) -> String,
) -> Function {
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
    mir::parse(target, &(text + "...\n")).expect("valid MIR").remove(0)
}

struct Builder<'a> {
    target: &'static Target,
    input: &'a Function,
    output: &'a Function,
    allocation: Allocation,
    next_input: usize,
}

impl Builder<'_> {
    fn add_inst(&mut self, line: &str) {
        let (kept, id) = (InstId::new(self.next_input), InstId::new(self.allocation.insts.len()));
        self.next_input += usize::from(!line.starts_with('+'));
        if line.starts_with('-') {
            return;
        }
        let mut inst = SAMPLE.insts[0];
        inst.opcode = self.output.insts[id].opcode;
        inst.origin = match line.split_once('[').and_then(|(_, rest)| rest.split_once(']')) {
            Some((tag, _)) => self.stated_origin(tag, kept, id),
            None if line.starts_with('+') => self.origin(id),
            None => Origin::Kept(kept),
        };
        let operands: Vec<_> =
            self.output.operands_of(id).iter().map(|&o| self.operand(o, id)).collect();
        inst.operands = Span::append(&mut self.allocation.operands, operands);
        self.allocation.insts.push(inst);
    }

    fn opcode(&self, id: InstId) -> &'static str {
        self.target.opcodes[self.output.insts[id].opcode.expect("a described opcode")].name
    }

    fn stated_origin(&self, tag: &str, kept: InstId, id: InstId) -> Origin {
        let mut words = tag.split(' ');
        let kind = words.next().unwrap();
        let mut number = || words.next().map_or(0, |word| word.parse::<usize>().unwrap());
        let info = |inst: InstId| &self.target.opcodes[self.input.insts[inst].opcode.unwrap()];
        let folds = |inst| info(inst).folds.iter().map(|fold| fold.form).collect();
        let pick = |forms: Vec<Template>, nth: usize| {
            let has_opcode = |at: &usize| Some(forms[*at].opcode) == self.output.insts[id].opcode;
            (0..forms.len()).filter(has_opcode).nth(nth).unwrap_or(forms.len()) as u8
        };
        match kind {
            "kept" => Origin::Kept(kept),
            "extended" => Origin::Extended(kept),
            "rebanked" => Origin::Rebanked(kept),
            "fold" => Origin::Folded(kept, pick(folds(kept), number())),
            "variant" => {
                let forms = info(kept).variants.iter().map(|variant| variant.form).collect();
                Origin::Variant(kept, pick(forms, number()))
            }
            "spill" => Origin::Spill(number() as u16),
            "reload" => Origin::Reload(number() as u16),
            "repeat" => Origin::Remat(InstId::new(number())),
            "displaced" => Origin::Displaced(InstId::new(number())),
            "stored" => {
                let original = InstId::new(number());
                Origin::RematToSlot(original, pick(folds(original), 0))
            }
            _ => panic!("`{kind}` is no origin"),
        }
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

    fn operand(&mut self, operand: Operand, id: InstId) -> Operand {
        let Operand::Symbol(symbol) = operand else { return operand };
        let text = self.output.symbol(symbol);
        if let Some(number) = text.strip_prefix("%stack.") {
            return self.slot(number.parse().unwrap(), id);
        }
        let find = |text: &str| {
            self.input.operands.iter().find_map(|operand| match *operand {
                Operand::Symbol(symbol) if self.input.symbol(symbol) == text => Some(symbol),
                _ => None,
            })
        };
        find(text).map(Operand::Symbol).unwrap_or_else(|| {
            let (name, offset) = text.split_once(' ').expect("a symbol of the input");
            Operand::Displaced(find(name).unwrap(), offset.replace(' ', "").parse().unwrap())
        })
    }

    /// A slot's first access gives it its bank and size. On x86-64 it is for a general register.
    fn slot(&mut self, number: usize, id: InstId) -> Operand {
        if number == self.allocation.slots.len() {
            let opcode = self.opcode(id);
            let bank = if opcode.starts_with("S_") { "scalar" } else { "vector" };
            let (bank, bytes) = match self.target.bank_named(bank) {
                Some(bank) if self.target.name == TARGET.name => {
                    (bank, if opcode.ends_with('2') { 8 } else { 4 })
                }
                _ => (self.target.regs[self.target.reg_named("rax").unwrap()].bank, 8),
            };
            let mut slot = SAMPLE.slots[0];
            (slot.bank, slot.bytes, slot.align) = (bank, bytes, bytes);
            self.allocation.slots.push(slot);
        }
        Operand::Slot(SlotId::new(number))
    }

    fn finish(mut self) -> Allocation {
        let blocks = &self.output.blocks;
        for (id, block) in (0..).map(BlockId::new).zip(blocks) {
            let mut allocated = AllocatedBlock::default();
            (allocated.insts, allocated.successors) = (block.insts, block.successors.clone());
            allocated.live_ins = (0..self.target.regs.len()).map(RegId::new).collect();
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
static SAMPLE: LazyLock<Allocation> = LazyLock::new(|| {
    let lines = ["%0:sreg = S_IN", "CALL nothing", "S_OUT %0", "RET"];
    let function = parse(TARGET, &lines, '+', |_, _| String::new());
    Allocator::new(TARGET).allocate(&function).expect("an allocation")
});
