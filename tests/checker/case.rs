//! An accepted allocation, and ways to damage it.

use regalloc_core::ir::{
    AllocatedInst, Allocation, BlockId, Flags, Function, Operand, Origin, RegOperand, Register,
    SlotId, Span,
};
use regalloc_core::tables::{RegId, Target};
use regalloc_core::{Allocator, CheckErrorKind, check, mir};
use regalloc_targets::x86_64::TARGET;

/// A call that leaves no register alone.
pub const CALL: &str = "CALL64pcrel32 &f, csr_noregs, implicit $rsp, implicit $ssp";

#[derive(Clone)]
pub struct Case {
    pub target: &'static Target,
    pub function: Function,
    pub allocation: Allocation,
}

/// An instruction of the allocation, by its block and its position there.
#[derive(Clone, Copy)]
pub struct At(pub BlockId, pub usize);

impl At {
    pub fn next(self) -> Self {
        Self(self.0, self.1 + 1)
    }
}

impl Case {
    /// Allocates an x86-64 function with this body.
    pub fn new(body: &str) -> Self {
        Self::with(&TARGET, body, |_| {})
    }

    /// Allocates a function after `adjust` has had its say.
    pub fn with(target: &'static Target, body: &str, adjust: impl FnOnce(&mut Function)) -> Self {
        let body: String = body.lines().map(|line| format!("  {}\n", line.trim())).collect();
        let text = format!("---\nname: f\nbody: |\n{}...\n", body.trim_start_matches("  \n"));
        let (source, mut options) = (mir::Source::new(text), mir::Options::default());
        options.replay = true;
        let module = mir::Module::new(target, &source, options).expect("valid MIR");
        let mut function = module.read(0).expect("valid MIR").into_function();
        adjust(&mut function);
        let allocation = Allocator::new(target).allocate(&function).expect("an allocation");
        let case = Self { target, function, allocation };
        case.is_accepted();
        case
    }

    #[track_caller]
    pub fn is_accepted(&self) {
        if let Err(error) = check(self.target, &self.function, &self.allocation) {
            panic!("rejected: {error}\n{}", self.listing());
        }
    }

    /// Expects a fault of this kind, with `words` in its message.
    #[track_caller]
    pub fn is_rejected(&self, kind: CheckErrorKind, words: &str) {
        let Err(error) = check(self.target, &self.function, &self.allocation) else {
            panic!("accepted:\n{}", self.listing());
        };
        let as_expected = error.kind == kind && error.to_string().contains(words);
        assert!(as_expected, "{:?}: {error}\n{}", error.kind, self.listing());
    }

    pub fn listing(&self) -> String {
        mir::listing(self.target, &self.function, &self.allocation)
    }

    /// The instructions that satisfy `wanted`, in layout order.
    pub fn all(&self, wanted: impl Fn(&AllocatedInst) -> bool) -> Vec<At> {
        let block = |&block: &BlockId| {
            (0..self.allocation.insts_of(block).len()).map(move |position| At(block, position))
        };
        self.allocation.layout.iter().flat_map(block).filter(|&at| wanted(&self.inst(at))).collect()
    }

    #[track_caller]
    pub fn first(&self, wanted: impl Fn(&AllocatedInst) -> bool) -> At {
        let Some(&at) = self.all(wanted).first() else {
            panic!("the allocation lacks what the test is about:\n{}", self.listing());
        };
        at
    }

    /// The first instruction with this opcode.
    #[track_caller]
    pub fn find(&self, opcode: &str) -> At {
        self.first(|inst| inst.opcode == self.target.opcode_named(opcode))
    }

    #[track_caller]
    pub fn spill(&self) -> At {
        self.first(|inst| matches!(inst.origin, Origin::Spill(_)))
    }

    #[track_caller]
    pub fn reload(&self) -> At {
        self.first(|inst| matches!(inst.origin, Origin::Reload(_)))
    }

    pub fn inst(&self, At(block, position): At) -> AllocatedInst {
        self.allocation.insts_of(block)[position]
    }

    pub fn inst_mut(&mut self, At(block, position): At) -> &mut AllocatedInst {
        &mut self.allocation.insts[self.allocation.blocks[block].insts.range()][position]
    }

    pub fn operands(&mut self, at: At) -> &mut [Operand] {
        let operands = self.inst(at).operands;
        &mut self.allocation.operands[operands.range()]
    }

    pub fn reg_operand(&mut self, at: At, operand: usize) -> &mut RegOperand {
        match &mut self.operands(at)[operand] {
            Operand::Reg(operand) => operand,
            other => panic!("{other:?} is not a register"),
        }
    }

    pub fn reg(&mut self, at: At, operand: usize) -> RegId {
        match self.reg_operand(at, operand).reg {
            Register::Physical(reg) => reg,
            Register::Virtual(vreg) => panic!("{vreg:?} is not allocated"),
        }
    }

    /// Also removes the operands that were added to name what encloses the old register.
    pub fn set_reg(&mut self, at: At, operand: usize, reg: RegId) {
        if let Origin::Kept(id) = self.inst(at).origin {
            let start = self.inst(at).operands.range().start;
            self.inst_mut(at).operands =
                Span::new(start, start + self.function.operands_of(id).len());
        }
        self.reg_operand(at, operand).reg = Register::Physical(reg);
    }

    pub fn named(&self, reg: &str) -> RegId {
        self.target.reg_named(reg).expect("a register of the target")
    }

    /// The low `bytes` of the unit that `reg` is in.
    pub fn resized(&self, reg: RegId, bytes: u8) -> RegId {
        let wanted = (self.target.regs[reg].unit, 1, 0, bytes);
        let mut regs = self.target.regs.iter();
        RegId::new(regs.position(|r| (r.unit, r.lanes, r.offset, r.bytes) == wanted).unwrap())
    }

    pub fn slot(&mut self, at: At) -> SlotId {
        let slot = |operand: &Operand| match *operand {
            Operand::Slot(slot) => Some(slot),
            _ => None,
        };
        self.operands(at).iter().find_map(slot).expect("an access to a slot")
    }

    /// Makes every access to another slot go to the first.
    pub fn merge_slots(&mut self) {
        assert!(self.allocation.slots.len() > 1, "nothing to merge:\n{}", self.listing());
        for operand in &mut self.allocation.operands {
            if let Operand::Slot(slot) = operand {
                *slot = SlotId::new(0);
            }
        }
    }

    pub fn rewrite(&mut self, at: At, opcode: &str, origin: Origin) {
        let opcode = self.target.opcode_named(opcode).expect("an opcode of the target");
        let inst = self.inst_mut(at);
        (inst.opcode, inst.origin) = (Some(opcode), origin);
    }

    pub fn remove(&mut self, at: At) -> AllocatedInst {
        self.edit_block(at.0, |insts| insts.remove(at.1))
    }

    pub fn insert(&mut self, at: At, inst: AllocatedInst) {
        self.edit_block(at.0, |insts| insts.insert(at.1, inst));
    }

    /// Inserts a new instruction before `at`.
    pub fn emit(&mut self, at: At, origin: Origin, opcode: &str, operands: &[Operand]) {
        let mut inst = self.allocation.insts[0];
        inst.operands = Span::append(&mut self.allocation.operands, operands.iter().copied());
        self.insert(at, inst);
        self.rewrite(at, opcode, origin);
    }

    pub fn emit_move(&mut self, at: At, dest: RegId, source: RegId) {
        self.emit(at, Origin::Move, "COPY", &[def(dest), read(source)]);
    }

    fn edit_block<T>(
        &mut self,
        block: BlockId,
        edit: impl FnOnce(&mut Vec<AllocatedInst>) -> T,
    ) -> T {
        let mut insts = self.allocation.insts_of(block).to_vec();
        let result = edit(&mut insts);
        self.allocation.blocks[block].insts = Span::append(&mut self.allocation.insts, insts);
        result
    }
}

pub fn def(reg: RegId) -> Operand {
    Operand::physical(reg, Flags::DEF)
}

pub fn read(reg: RegId) -> Operand {
    Operand::physical(reg, Flags::empty())
}
