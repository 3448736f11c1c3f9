//! Any function as a document that reads back as the same function.
//!
//! MIR leaves to inference some things that a [`Function`] states. A dump states them too: the
//! setup under a `regalloc` key, `unsplittable:` and `cleared:` after `successors:`, and an instruction's own
//! traits as flags such as `is-invariant`.

use super::printer::{Frame, Printer};
use crate::ir::{BlockId, Function, InstId, Mask, Operand};
use crate::mir::facts::{DUMP_KEY, DUMP_VERSION};
use crate::mir::spelling::{Spelling, TRAIT_PREFIX};
use crate::mir::symbols::takes_offset;
use crate::tables::{FrameScratch, OccupancyStep, RegId, SpillLanes, Target, Traits};
use std::collections::BTreeSet;

/// `function` as a MIR document that [`parse`](crate::mir::parse) and `alloc` read back.
pub fn dump(target: &Target, function: &Function) -> String {
    let mut function = function.clone();
    for mask in &mut function.masks {
        mask.text = mask_text(target, mask);
    }
    let (function, spelling) = (&function, &Spelling::default());
    let mut printer = Printer { target, function, spelling, out: String::new() };
    printer.dump_header();
    printer.text("body: |\n");
    for block in (0..function.blocks.len()).map(BlockId::new) {
        printer.dump_block(block);
    }
    printer.text("...\n");
    printer.out
}

/// A mask keeps its name only if the target means the same by it.
fn mask_text(target: &Target, mask: &Mask) -> String {
    if target.masks.iter().any(|named| named.name == mask.text && named.preserved == mask.preserved)
    {
        return mask.text.clone();
    }
    let regs = mask.preserved.iter().map(|&reg| format!("${}", target.regs[reg].name));
    format!("CustomRegMask({})", regs.collect::<Vec<_>>().join(","))
}

/// `text` as a YAML scalar.
fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' | '\0'..' ' => format!("\\x{:02x}", u32::from(c)),
        _ => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

impl Printer<'_> {
    fn dump_header(&mut self) {
        let (target, function) = (self.target, self.function);
        let name = |&reg: &RegId| format!("'${}'", target.regs[reg].name);
        let list = |regs: &[RegId]| regs.iter().map(name).collect::<Vec<_>>().join(", ");
        self.text(&format!(
            "---\nname: {}\nexposesReturnsTwice: {}\ntracksRegLiveness: true\n{DUMP_KEY}:\n  \
             version: {DUMP_VERSION}\n  mode: {}\n  reserved: [{}]\n  calleeSaved: [{}]\n",
            quoted(&function.name),
            function.returns_twice,
            quoted(target.modes[function.setup.mode].name),
            list(&function.setup.reserved),
            list(&function.setup.callee_saved),
        ));
        if !function.setup.pinned.is_empty() {
            self.text(&format!("  pinned: [{}]\n", list(&function.setup.pinned)));
        }
        self.text_if(function.setup.is_hurried, "  hurried: true\n");
        self.dump_occupancy();
        self.dump_frame();
        self.dump_opaque_symbols();
        self.text("registers:\n");
        for (id, vreg) in function.vregs.iter().enumerate() {
            let class = target.classes[vreg.class].name;
            let hint = vreg.preferred.map(|reg| format!(", preferred-register: {}", name(&reg)));
            self.text(&format!("  - {{ id: {id}, class: {class}{} }}\n", hint.unwrap_or_default()));
        }
    }

    fn dump_occupancy(&mut self) {
        let (banks, setup) = (self.target.banks, &self.function.setup);
        if !setup.occupancy.is_empty() {
            self.text("  occupancy:\n");
        }
        for &OccupancyStep { bank, registers, waves } in &setup.occupancy {
            let bank = banks[bank].name;
            self.text(&format!(
                "    - {{ bank: {bank}, registers: {registers}, waves: {waves} }}\n"
            ));
        }
        if let Some(SpillLanes { from, to, bytes_per_unit }) = setup.spill_lanes {
            let (from, to) = (banks[from].name, banks[to].name);
            self.text(&format!(
                "  spillLanes: {{ from: {from}, to: {to}, bytesPerUnit: {bytes_per_unit} }}\n"
            ));
        }
    }

    fn dump_frame(&mut self) {
        let (regs, setup) = (self.target.regs, &self.function.setup);
        if let Some(align) = setup.stack_align {
            self.text(&format!("  stackAlign: {align}\n"));
        }
        if setup.for_size {
            self.text("  forSize: true\n");
        }
        if !setup.frame_scratch.is_empty() {
            self.text("  frameScratch:\n");
        }
        for &FrameScratch { reg, slots_over } in &setup.frame_scratch {
            let name = regs[reg].name;
            self.text(&format!("    - {{ register: '${name}', slotsOver: {slots_over} }}\n"));
        }
    }

    /// The symbols that a reader would wrongly take for addresses.
    fn dump_opaque_symbols(&mut self) {
        let function = self.function;
        let texts = function.operands.iter().filter_map(|operand| match *operand {
            Operand::Symbol(symbol) if !function.is_address(symbol) => {
                Some(function.symbol(symbol))
            }
            _ => None,
        });
        let texts: BTreeSet<_> = texts.filter(|text| takes_offset(text)).map(quoted).collect();
        if !texts.is_empty() {
            self.text(&format!("  opaqueSymbols: [{}]\n", Vec::from_iter(texts).join(", ")));
        }
    }

    fn dump_block(&mut self, block: BlockId) {
        let successors = &self.function.blocks[block].successors;
        self.label(block, "");
        self.successors(successors);
        let unsplittable = successors.iter().filter(|edge| !edge.splittable);
        let unsplittable: Vec<_> = unsplittable.map(|edge| edge.block).collect();
        if !unsplittable.is_empty() {
            self.list("unsplittable", &unsplittable, Self::block);
        }
        if self.function.blocks[block].is_cleared {
            self.text("    cleared:\n");
        }
        self.live_ins(&self.function.blocks[block].live_ins);
        for inst in self.function.insts_of(block) {
            self.dump_inst(inst);
        }
    }

    fn dump_inst(&mut self, id: InstId) {
        let inst = &self.function.insts[id];
        let described = inst.opcode.map_or(Traits::empty(), |op| self.target.opcodes[op].traits);
        let own = (inst.traits - described).iter_names();
        let flags: Vec<_> =
            own.map(|(name, _)| format!("{TRAIT_PREFIX}{}", name.to_ascii_lowercase())).collect();
        let frame = Frame { flags: &flags.join(" "), ..Frame::default() };
        self.inst(inst.opcode, self.function.operands_of(id), &frame);
        self.text("\n");
    }
}
