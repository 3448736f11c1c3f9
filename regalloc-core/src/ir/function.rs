//! The allocator's input.

use super::{BlockId, InstId, MaskId, Operand, Register, Span, SymbolId, VReg};
use crate::prelude::*;
use crate::tables::{ClassId, OpcodeId, RegId, Setup, Target, Traits};

/// A function over virtual and physical registers. It need not be in SSA form.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Function {
    /// Its name, for messages.
    pub name: String,
    /// The part of the machine that it may use.
    pub setup: Setup,
    /// It calls something like `setjmp`, so a slot may be read after its value seems dead.
    pub returns_twice: bool,
    /// The blocks in layout order. The first is the entry.
    pub blocks: Vec<Block>,
    /// The instructions, block after block.
    pub insts: Vec<Inst>,
    /// The operands, instruction after instruction.
    pub operands: Vec<Operand>,
    /// Indexed by [`VReg`].
    pub vregs: Vec<VirtualReg>,
    /// Indexed by [`MaskId`].
    pub masks: Vec<Mask>,
    symbol_text: String,
    /// Each symbol's text, and whether it names an address.
    symbols: Vec<(Span, bool)>,
}

/// A basic block.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Block {
    /// Its instructions.
    pub insts: Span,
    /// Where control may go next, each block at most once.
    pub successors: Vec<Successor>,
    /// The physical registers that are declared to hold something on entry.
    pub live_ins: Vec<RegId>,
    /// No other register keeps its contents on the way in, as at a funclet. Values come in slots.
    pub is_cleared: bool,
}

/// An edge of the control-flow graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Successor {
    /// Where it leads.
    pub block: BlockId,
    /// Its share among the block's edges. If any edge has none, shares are estimated from loops.
    pub weight: Option<u32>,
    /// Whether a new block may be put on it. The allocator redirects block operands and
    /// fall-through itself; a jump table is for the caller to update.
    pub splittable: bool,
}

/// How much likelier a function is to start at its first entry than at any further one. The front
/// doors lead to them all from a block that is never emitted.
pub(crate) const USUAL_ENTRY_WEIGHT: u32 = 16;

/// An instruction.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Inst {
    /// `None` if the description lacks it. Its operands then keep their virtual registers'
    /// classes, and those that name the same part of one virtual register get one register.
    pub opcode: Option<OpcodeId>,
    /// The opcode's traits, and those of this instance.
    pub traits: Traits,
    /// Explicit operands in the opcode's order, then implicit ones.
    pub operands: Span,
}

/// What is declared about a virtual register.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct VirtualReg {
    /// Gives its bank and shape. Constrains it only where the description is silent.
    pub class: ClassId,
    /// The register to choose when nothing else speaks for one.
    pub preferred: Option<RegId>,
}

/// The registers that survive a call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mask {
    /// How it is written in text.
    pub text: String,
    /// What is preserved. Listing part of a unit preserves only that part.
    pub preserved: Vec<RegId>,
}

impl Successor {
    /// A splittable edge of unknown weight.
    pub fn new(block: BlockId) -> Self {
        Self { block, weight: None, splittable: true }
    }
}

impl Inst {
    /// Whether it belongs to the run of branches that ends its block.
    #[inline]
    pub fn is_terminator(&self) -> bool {
        self.traits.intersects(Traits::TERMINATOR | Traits::LEAVES)
    }
}

impl Function {
    /// A function with no blocks.
    pub fn new(name: impl Into<String>, setup: Setup) -> Self {
        Self { name: name.into(), setup, ..Self::default() }
    }

    /// Declares a virtual register.
    pub fn add_vreg(&mut self, class: ClassId) -> VReg {
        self.vregs.push(VirtualReg { class, preferred: None });
        VReg::new(self.vregs.len() - 1)
    }

    /// Starts a block after the last one.
    pub fn add_block(&mut self) -> BlockId {
        let end = self.insts.len();
        self.blocks.push(Block { insts: Span::new(end, end), ..Block::default() });
        BlockId::new(self.blocks.len() - 1)
    }

    /// Appends an instruction to the last block, starting the entry block if there is none.
    #[inline]
    pub fn add_inst(
        &mut self,
        target: &Target,
        opcode: Option<OpcodeId>,
        operands: impl IntoIterator<Item = Operand>,
    ) -> InstId {
        let info = opcode.and_then(|opcode| target.opcodes.get(opcode.index()));
        let traits = info.map_or(Traits::empty(), |info| info.traits);
        let operands = Span::append(&mut self.operands, operands);
        self.push_inst(Inst { opcode, traits, operands })
    }

    /// Like [`Self::add_inst`], for an instruction whose operands have been appended.
    #[inline]
    pub(crate) fn push_inst(&mut self, inst: Inst) -> InstId {
        let last = self.blocks.len().checked_sub(1).unwrap_or_else(|| self.add_block().index());
        self.returns_twice |= inst.traits.contains(Traits::RETURNS_TWICE);
        self.insts.push(inst);
        let block = &mut self.blocks[last];
        block.insts = Span::new(block.insts.range().start, self.insts.len());
        InstId::new(self.insts.len() - 1)
    }

    /// Declares a call mask, or finds the one that has the same text and preserves the same.
    pub fn add_mask(&mut self, text: &str, preserved: &[RegId]) -> MaskId {
        let is_it = |mask: &Mask| mask.text == text && mask.preserved == preserved;
        MaskId::new(self.masks.iter().position(is_it).unwrap_or_else(|| {
            self.masks.push(Mask { text: text.to_owned(), preserved: preserved.to_vec() });
            self.masks.len() - 1
        }))
    }

    /// Declares a symbol by the way it is written in text.
    pub fn add_symbol(&mut self, text: &str) -> SymbolId {
        let start = self.symbol_text.len();
        self.symbol_text.push_str(text);
        self.symbols.push((Span::new(start, self.symbol_text.len()), false));
        SymbolId::new(self.symbols.len() - 1)
    }

    /// Declares a frame object, a global, or another symbol that a number may be added to.
    pub fn add_address(&mut self, text: &str) -> SymbolId {
        let symbol = self.add_symbol(text);
        self.symbols[symbol].1 = true;
        symbol
    }

    /// Whether a symbol was declared by [`Self::add_address`].
    pub fn is_address(&self, symbol: SymbolId) -> bool {
        self.symbols[symbol].1
    }

    pub(crate) fn has_symbol(&self, symbol: SymbolId) -> bool {
        symbol.index() < self.symbols.len()
    }

    /// How a symbol is written in text.
    pub fn symbol(&self, symbol: SymbolId) -> &str {
        &self.symbol_text[self.symbols[symbol].0.range()]
    }

    /// The instructions of a block.
    pub fn insts_of(&self, block: BlockId) -> impl DoubleEndedIterator<Item = InstId> + use<> {
        self.blocks[block].insts.range().map(InstId::new)
    }

    /// The blocks that an instruction names without branching to them.
    #[cfg(feature = "mir")]
    pub(crate) fn addressed_blocks(&self) -> FxHashSet<BlockId> {
        let others = self.insts.iter().filter(|inst| !inst.is_terminator());
        let named =
            |operand: &Operand| if let Operand::Block(it) = operand { Some(*it) } else { None };
        others.flat_map(|inst| &self.operands[inst.operands.range()]).filter_map(named).collect()
    }

    /// Every physical register operand.
    pub(crate) fn physical_regs(&self) -> impl Iterator<Item = RegId> {
        self.operands.iter().filter_map(|operand| match operand.as_reg()?.reg {
            Register::Physical(reg) => Some(reg),
            Register::Virtual(_) => None,
        })
    }

    /// For a located use, how many others its instruction has ahead of it.
    pub(crate) fn rank_of_located(&self, inst: InstId, position: usize) -> Option<usize> {
        let is_one = |it: &&Operand| it.as_reg().is_some_and(|it| it.is_located() && !it.is_def());
        let operands = self.operands_of(inst);
        operands
            .get(position)
            .filter(is_one)
            .map(|_| operands[..position].iter().filter(is_one).count())
    }

    /// The operands of an instruction.
    #[inline]
    pub fn operands_of(&self, inst: InstId) -> &[Operand] {
        &self.operands[self.insts[inst].operands.range()]
    }
}
