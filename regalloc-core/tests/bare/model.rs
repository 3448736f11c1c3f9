//! A machine and a function as plain data, which tests can read and damage.

use regalloc_core::Error;
use regalloc_core::bare::{
    Allocation, Allocator, BankId, BlockId, Constraint, Description, Function, Location, Machine,
    Operand, Reg, RegSet, VReg,
};

#[derive(Clone, Debug, Default)]
pub struct Registers {
    /// The size and the members of each bank.
    pub banks: Vec<(u8, Vec<Reg>)>,
    pub subsets: Vec<RegSet>,
    pub callee_saved: RegSet,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub vregs: Vec<BankId>,
    pub blocks: Vec<Block>,
    pub reserved_bytes: u16,
    pub tracked: Vec<VReg>,
    pub is_hurried: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub params: Vec<VReg>,
    pub insts: Vec<Inst>,
    pub edges: Vec<Edge>,
    pub is_cold: bool,
    pub is_entry: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Inst {
    pub operands: Vec<Operand>,
    pub clobbers: RegSet,
    pub constant: bool,
    pub located: Vec<VReg>,
    pub roots: Vec<VReg>,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub to: usize,
    pub args: Vec<VReg>,
    pub weight: Option<u32>,
}

impl Registers {
    /// Words in `r0` to `r3`, of which the first two are a subset, and vectors in `r8` and `r9`.
    pub fn small() -> Self {
        Self {
            banks: vec![(8, (0..4).map(Reg).collect()), (16, vec![Reg(8), Reg(9)])],
            subsets: vec![RegSet::from_iter([Reg(0), Reg(1)])],
            callee_saved: RegSet::EMPTY,
        }
    }

    pub fn machine(&self) -> Result<Machine, Error> {
        let mut description = Description::default();
        self.banks.iter().for_each(|(bytes, regs)| _ = description.add_bank(*bytes, regs.clone()));
        self.subsets.iter().for_each(|&subset| _ = description.add_subset(subset));
        description.set_callee_saved(self.callee_saved);
        Machine::new(&description)
    }

    pub fn allocator(&self) -> Allocator {
        Allocator::new(self.machine().unwrap()).checked()
    }

    /// Whether the constraints allow the operand at `position` to be where it is, given the
    /// operands up to it.
    pub fn allow(&self, vregs: &[BankId], inst: &Inst, at: &[Location], position: usize) -> bool {
        let (own, place) = (inst.operands[position], at[position]);
        let (bytes, bank) = &self.banks[vregs[own.vreg]];
        let is_written = own.is_def || own.is_exclusive;
        let suits = match (own.constraint, place) {
            (Constraint::Home(offset), _) => place == Location::Stack(offset.into()),
            (Constraint::Anywhere | Constraint::Stack, Location::Stack(offset)) => {
                offset % u32::from(*bytes) == 0
            }
            (Constraint::Stack, _) | (_, Location::Stack(_)) => false,
            (_, Location::Reg(reg)) if !bank.contains(&reg) => false,
            (Constraint::Fixed(fixed), Location::Reg(reg)) => {
                reg == fixed && (own.is_def || !(is_written && inst.clobbers.contains(reg)))
            }
            (Constraint::Within(subset), Location::Reg(reg))
                if !self.subsets[subset].contains(reg) =>
            {
                false
            }
            (_, Location::Reg(reg)) => {
                !(is_written && inst.clobbers.contains(reg)) || reuses_fixed(inst, own)
            }
        };
        let agrees = |other: usize| {
            let (theirs, shares) = (inst.operands[other], at[other] == place);
            let reuses =
                |def: Operand, read: usize| def.constraint == Constraint::Reuse(read as u16);
            let may_share = match (own.is_def, theirs.is_def) {
                (false, false) => true,
                (true, true) => false,
                _ => !own.is_exclusive && !theirs.is_exclusive,
            };
            let must_share = reuses(own, other) || reuses(theirs, position);
            if shares { may_share } else { !must_share }
        };
        suits && (0..position).all(agrees)
    }
}

fn reuses_fixed(inst: &Inst, def: Operand) -> bool {
    let Constraint::Reuse(read) = def.constraint else { return false };
    matches!(inst.operands[usize::from(read)].constraint, Constraint::Fixed(_))
}

impl Program {
    /// A program of one empty block, with virtual registers in these banks.
    pub fn with<const N: usize>(banks: [usize; N]) -> (Self, [VReg; N]) {
        let program = Self {
            vregs: banks.map(BankId::new).into(),
            blocks: vec![Block::default()],
            ..Self::default()
        };
        (program, std::array::from_fn(VReg::new))
    }

    pub fn block(&mut self, params: &[VReg]) -> &mut Block {
        self.blocks.push_mut(Block { params: params.into(), ..Block::default() })
    }

    pub fn inst(&mut self, operands: &[Operand]) -> &mut Inst {
        let block = self.blocks.last_mut().unwrap();
        block.insts.push_mut(Inst { operands: operands.into(), ..Inst::default() })
    }

    pub fn edge(&mut self, to: usize, args: &[VReg]) -> &mut Edge {
        self.blocks.last_mut().unwrap().edges.push_mut(Edge { to, args: args.into(), weight: None })
    }

    pub fn function(&self) -> Function {
        let mut function = Function::default();
        self.vregs.iter().for_each(|&bank| _ = function.add_vreg(bank));
        self.tracked.iter().for_each(|&vreg| function.track(vreg));
        function.reserve_stack(self.reserved_bytes);
        if self.is_hurried {
            function.hurry();
        }
        for block in &self.blocks {
            match block.is_entry && block.params.is_empty() {
                true => function.add_entry(),
                false => function.add_block(block.params.iter().copied()),
            };
            function.mark_branch(block.edges.len() as u32);
            if block.is_cold {
                function.mark_cold();
            }
            for Inst { operands, clobbers, constant, located, roots } in &block.insts {
                match (constant, *clobbers) {
                    (true, _) => function.add_constant(operands[0].vreg),
                    (_, RegSet::EMPTY) => function.add_inst(operands.clone()),
                    (_, clobbers) => function.add_clobbering_inst(operands.clone(), clobbers),
                };
                function.locate(located.iter().copied());
                function.add_roots(roots.iter().copied());
            }
            for edge in &block.edges {
                function.add_edge(BlockId::new(edge.to), edge.args.clone(), edge.weight);
            }
        }
        function
    }

    /// Allocates for the small machine, and runs the result.
    pub fn allocate(&self) -> Result<Allocation, Error> {
        let registers = Registers::small();
        let allocation = registers.allocator().allocate(&self.function())?.clone();
        crate::simulation::run(&registers, self, &allocation);
        Ok(allocation)
    }
}
