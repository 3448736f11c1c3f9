//! From the shim's arrays to a [`Function`]. Instructions and symbols keep their positions.

use crate::bridge::{self, Access, Features, FunctionFacts, JumpTable, Outline};
use crate::ir::{
    BlockId, Flags, Function, InstId, MaskId, Operand, RegOperand, Register, Successor, SymbolId,
    VReg,
};
use crate::tables::{ClassId, Setup, Target, Traits};

use super::failure::Failure;
use super::numbers::{Numbers, name_at};
use regalloc_shim::{self as llvm, InstFlags, NONE, Names, OperandKind, Place, SymbolKind};

/// How messages show a symbol, which only LLVM can spell.
const SYMBOL: &str = "<symbol>";

pub struct Import<'a> {
    pub target: &'static Target,
    pub numbers: &'a Numbers,
    pub names: &'a Names,
    /// The function's features, in the order of their names.
    pub features: &'a [String],
    pub input: &'a llvm::Function<'a>,
}

impl Import<'_> {
    pub fn function(&self) -> Result<(Function, Outline), Failure> {
        let input = self.input;
        let mut function = Function::new(String::from_utf8_lossy(input.name), self.setup()?);
        function.returns_twice = input.facts.returns_twice;
        self.declare(&mut function)?;
        let pads = self.add_blocks(&mut function)?;
        let name_of =
            |inst: InstId| name_at(&self.names.opcodes, input.insts[inst].opcode as usize);
        bridge::resolve_parts(self.target, &mut function);
        bridge::refuse_undescribed_mask_writes(self.target, &function, name_of)
            .map_err(|(inst, cause)| Failure::at(inst, cause))?;

        let tables = input.jump_tables.iter().zip(0..).map(|(entries, id)| {
            let entries = input.jump_table_entries[entries.range()].iter();
            JumpTable::new(id, entries.map(|&block| BlockId::new(block as usize)).collect())
        });
        let mut outline = Outline::new(&mut function, &pads, tables.collect());
        outline.mark_splittable_edges(&mut function, &|_, symbol| {
            let symbol = &input.symbols[symbol];
            (symbol.kind == SymbolKind::JumpTable).then_some(symbol.table)
        });
        Ok((function, outline))
    }

    /// The policy's, corrected by what LLVM says: it may know of options that no fact shows.
    fn setup(&self) -> Result<Setup, String> {
        let facts = &self.input.facts;
        let mut setup = self.target.setup(&FunctionFacts {
            cpu: None,
            features: Features::Enabled(self.features),
            triple: facts.triple,
            keywords: facts.keywords,
            attributes: &facts.attributes,
            fields: &|path| facts.values_at(path).collect(),
        })?;
        let lacking = self.target.modes[setup.mode].reserved;
        let mut is_reserved = vec![false; self.target.unit_count()];
        for &reg in setup.reserved.iter().chain(lacking) {
            self.target.regs[reg].units().for_each(|unit| is_reserved[unit] = true);
        }
        let reserved = self.numbers.reserved(facts.reserved);
        setup.reserved.extend(reserved.filter(|&reg| !is_reserved[self.target.regs[reg].unit]));
        let saved = facts.callee_saved.iter().map(|&reg| self.numbers.described_reg(reg.into()));
        setup.callee_saved = saved.flatten().collect();
        setup.stack_align = Some(setup.slot_align(facts.stack_align.min(128) as u8));
        Ok(setup)
    }

    fn declare(&self, function: &mut Function) -> Result<(), String> {
        let Self { numbers, names, input, .. } = *self;
        function.vregs.reserve(input.vregs.len());
        for &llvm::VirtualReg { class, hint } in input.vregs.iter() {
            let class =
                (class != NONE).then(|| numbers.class(names, class as usize)).transpose()?;
            let vreg = function.add_vreg(class.unwrap_or(ClassId::new(0)));
            if hint != 0 {
                function.vregs[vreg].preferred = numbers.described_reg(hint as usize);
            }
        }
        for (position, symbol) in input.symbols.iter().enumerate() {
            let text = input.texts.as_ref().map_or(SYMBOL, |texts| texts.symbols[position]);
            // With target flags, it may stand for an entry of a table or a part of itself.
            if symbol.kind == SymbolKind::Object && !symbol.has_target_flags {
                function.add_address(text);
            } else {
                function.add_symbol(text);
            }
        }
        for (position, mask) in input.masks.iter().enumerate() {
            let (name, preserved) = numbers.mask(mask);
            function.add_mask(&format!("<mask {position} {name}>"), &preserved);
        }
        Ok(())
    }

    /// Returns the landing pads.
    fn add_blocks(&self, function: &mut Function) -> Result<Vec<BlockId>, Failure> {
        let input = self.input;
        function.blocks.reserve(input.blocks.len());
        function.insts.reserve(input.insts.len());
        function.operands.reserve(input.operands.len());
        let writes_fixed_objects = input.facts.has_tail_call
            || input.memory.iter().any(|access| {
                access.stores && matches!(access.place, Place::FixedObject | Place::ImmutableObject)
            });
        let mut pads = Vec::new();
        for block in input.blocks.iter() {
            let id = function.add_block();
            pads.extend(block.is_pad.then_some(id));
            function.blocks[id].is_cleared = block.is_funclet;
            let edges = input.edges[block.edges.range()].iter().map(|edge| {
                let mut successor = Successor::new(BlockId::new(edge.block as usize));
                successor.weight = Some(edge.weight);
                successor
            });
            function.blocks[id].successors = edges.collect();
            for &reg in &input.live_ins[block.live_ins.range()] {
                function.blocks[id].live_ins.push(self.numbers.reg(self.names, reg as usize)?);
            }
            for inst in block.insts.range().map(InstId::new) {
                self.add_inst(function, &input.insts[inst], writes_fixed_objects)
                    .map_err(|cause| Failure::at(inst, cause))?;
            }
        }
        Ok(pads)
    }

    #[inline]
    fn add_inst(
        &self,
        function: &mut Function,
        inst: &llvm::Inst,
        writes_fixed_objects: bool,
    ) -> Result<(), String> {
        if inst.flags.contains(InstFlags::BUNDLED) {
            return Err("bundles are not supported".into());
        }
        let first = function.operands.len();
        for operand in &self.input.operands[inst.operands.range()] {
            function.operands.push(self.operand(operand)?);
        }
        if inst.flags.contains(InstFlags::ENDS_FUNCLET) {
            let mask = function.add_mask("<end of a funclet>", &[]);
            function.operands.push(Operand::Mask(mask));
        }
        let opcode = self.numbers.opcode(inst.opcode);
        let memory = &self.input.memory[inst.memory.range()];
        let is_invariant =
            |it| plain_load(it).is_some_and(|it| it.is_invariant(writes_fixed_objects));
        let mut traits = Traits::empty();
        traits.set(Traits::INVARIANT, !memory.is_empty() && memory.iter().all(is_invariant));
        traits.set(Traits::LOADS, !memory.is_empty());
        traits.set(Traits::TAIL_CALL, inst.flags.contains(InstFlags::TAIL_CALL));
        traits.set(Traits::UNIQUE, inst.flags.contains(InstFlags::UNIQUE));
        if opcode.is_none() {
            traits.set(Traits::TERMINATOR, inst.flags.contains(InstFlags::TERMINATOR));
            traits.set(Traits::BARRIER, inst.flags.contains(InstFlags::BARRIER));
        }
        bridge::complete_inst(self.target, function, opcode, first, traits)
    }

    #[inline]
    fn operand(&self, operand: &llvm::Operand) -> Result<Operand, String> {
        let position = operand.value as usize;
        let reg = match operand.kind {
            OperandKind::Virtual => Register::Virtual(VReg::new(position)),
            OperandKind::Physical => Register::Physical(self.numbers.reg(self.names, position)?),
            OperandKind::NoReg | OperandKind::Slot => return Ok(Operand::NoReg),
            OperandKind::Imm => return Ok(Operand::Imm(operand.value)),
            OperandKind::Block => return Ok(Operand::Block(BlockId::new(position))),
            OperandKind::Mask => return Ok(Operand::Mask(MaskId::new(position))),
            OperandKind::Symbol => return Ok(Operand::Symbol(SymbolId::new(position))),
        };
        let mut reg = RegOperand::new(reg, Flags::from_bits_retain(operand.flags));
        if operand.detail != 0 {
            reg.sub = Some(self.numbers.sub_reg(self.names, operand.detail.into())?);
        }
        if operand.other != NONE {
            let too_far = |_| "a tie to an operand past the 256th is not supported";
            reg.tied_to = Some(operand.other.try_into().map_err(too_far)?);
        }
        Ok(Operand::Reg(reg))
    }
}

#[inline]
fn plain_load(memory: &llvm::Memory) -> Option<Access> {
    let place = match memory.place {
        Place::Other => bridge::Place::Other,
        Place::Constants => bridge::Place::Constants,
        Place::FixedObject => bridge::Place::FixedObject { is_immutable: false },
        Place::ImmutableObject => bridge::Place::FixedObject { is_immutable: true },
    };
    (!memory.stores && !memory.is_ordered).then_some(Access { is_marked: memory.is_marked, place })
}
