//! Two loops of a language's runtime, each with eight calls that must know where twenty values are.
//!
//! We are told that they are located, or roots. regalloc2 gets the nearest that it has: late uses that
//! may be anywhere. It cannot be told that a call changes them.

use anyhow::Result;
use regalloc_core::bare::{self, Constraint, Location, Point, Reg};
use regalloc2::{
    Block, Edit, Inst, InstRange, MachineEnv, Operand, OperandConstraint, OperandKind, OperandPos,
    PReg, PRegSet, RegClass, RegallocOptions, VReg,
};

const VALUES: usize = 20;
const CALLS: usize = 8;
/// As on x86-64.
const REGISTERS: u8 = 14;
const CLOBBERED: u8 = 9;
/// The loop's instructions: the calls, a step of its counter, and a branch.
const BODY: std::ops::Range<usize> = VALUES + 2..VALUES + 2 + CALLS + 2;

/// The loads and the stores in each turn of a loop.
pub type Accesses = [usize; 2];

/// With the values as roots, or as state for deoptimisation.
pub fn ours(are_roots: bool, is_hurried: bool) -> Result<Accesses> {
    let mut description = bare::Description::default();
    let words = description.add_bank(8, (0..REGISTERS).map(Reg));
    description.set_callee_saved((CLOBBERED..REGISTERS).map(Reg).collect());
    let mut allocator = bare::Allocator::new(bare::Machine::new(&description)?).checked();
    let function = our_function(words, are_roots, is_hurried);
    let in_loop = |point: Point| match point {
        Point::Before(inst) => BODY.contains(&inst.index()),
        Point::Edge(_, position) => position == 0,
    };
    let moves = allocator.allocate(&function)?.edits().iter().filter(|it| in_loop(it.0));
    Ok(count(moves.map(|&(_, edit)| match edit {
        bare::Edit::Move { from, to, .. } => [from, to].map(|it| matches!(it, Location::Stack(_))),
        bare::Edit::Repeat { .. } => [false; 2],
    })))
}

fn our_function(words: bare::BankId, are_roots: bool, is_hurried: bool) -> bare::Function {
    let mut function = bare::Function::default();
    let (values, counter) =
        ([(); VALUES].map(|()| function.add_vreg(words)), function.add_vreg(words));
    let [body, exit] = [1, 2].map(bare::BlockId::new);
    is_hurried.then(|| function.hurry());
    for vreg in values.into_iter().chain([counter]) {
        function.add_inst([bare::Operand::write(vreg, Constraint::Register)]);
    }
    function.add_inst([]);
    function.add_edge(body, [], None);
    function.add_block([]);
    for _ in 0..CALLS {
        function.add_clobbering_inst([], (0..CLOBBERED).map(Reg).collect());
        if are_roots { function.add_roots(values) } else { function.locate(values) }
    }
    function.add_inst([
        bare::Operand::read(counter, Constraint::Register),
        bare::Operand::write(counter, Constraint::Reuse(0)),
    ]);
    function.add_inst([]);
    [body, exit].into_iter().for_each(|to| function.add_edge(to, [], None));
    function.add_block([]);
    function.add_inst([]);
    function
}

/// The same for regalloc2's default allocator.
pub fn ion() -> Result<Accesses> {
    let set =
        |numbers: std::ops::Range<u8>| [registers(numbers), PRegSet::empty(), PRegSet::empty()];
    let machine = MachineEnv {
        preferred_regs_by_class: set(0..CLOBBERED),
        non_preferred_regs_by_class: set(CLOBBERED..REGISTERS),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let output = regalloc2::run(&Theirs::new(), &machine, &RegallocOptions::default())?;
    // The jump of the split back edge follows the body.
    let moves =
        output.edits.iter().filter(|it| (BODY.start..=BODY.end).contains(&it.0.inst().index()));
    Ok(count(moves.map(|(_, Edit::Move { from, to })| [from.is_stack(), to.is_stack()])))
}

/// Of moves, each of which says whether its source and its destination are on the stack.
fn count(moves: impl Iterator<Item = [bool; 2]>) -> Accesses {
    moves.fold([0; 2], |[loads, stores], [from, to]| {
        [loads + usize::from(from), stores + usize::from(to)]
    })
}

fn registers(numbers: std::ops::Range<u8>) -> PRegSet {
    numbers.map(|number| PReg::new(number.into(), RegClass::Int)).collect()
}

fn vreg(number: usize) -> VReg {
    VReg::new(number, RegClass::Int)
}

/// The entry, the loop, its back edge and the exit, in SSA form.
struct Theirs {
    operands: Vec<Vec<Operand>>,
    /// At first, in the loop, and after its step.
    counters: [VReg; 3],
}

const STARTS: [usize; 5] = [0, BODY.start, BODY.end, BODY.end + 1, BODY.end + 2];
const SUCCESSORS: [&[Block]; 4] = [&[Block(1)], &[Block(2), Block(3)], &[Block(1)], &[]];
const PREDECESSORS: [&[Block]; 4] = [&[], &[Block(0), Block(2)], &[Block(1)], &[Block(1)]];

impl Theirs {
    fn new() -> Self {
        let counters = [0, 1, 2].map(|it| vreg(VALUES + it));
        let anywhere =
            |it| Operand::new(vreg(it), OperandConstraint::Any, OperandKind::Use, OperandPos::Late);
        let mut operands = Vec::from_iter((0..=VALUES).map(|it| vec![Operand::reg_def(vreg(it))]));
        operands.push(Vec::new());
        operands.extend([(); CALLS].map(|()| (0..VALUES).map(anywhere).collect()));
        operands.push(vec![Operand::reg_use(counters[1]), Operand::reg_reuse_def(counters[2], 0)]);
        operands.resize(STARTS[4], Vec::new());
        Self { operands, counters }
    }
}

impl regalloc2::Function for Theirs {
    fn num_insts(&self) -> usize {
        self.operands.len()
    }

    fn num_blocks(&self) -> usize {
        SUCCESSORS.len()
    }

    fn num_vregs(&self) -> usize {
        VALUES + self.counters.len()
    }

    fn entry_block(&self) -> Block {
        Block(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        InstRange::new(Inst::new(STARTS[block.index()]), Inst::new(STARTS[block.index() + 1]))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        SUCCESSORS[block.index()]
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        PREDECESSORS[block.index()]
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        if block == Block(1) { &self.counters[1..2] } else { &[] }
    }

    fn is_ret(&self, inst: Inst) -> bool {
        inst.index() + 1 == self.operands.len()
    }

    fn is_branch(&self, inst: Inst) -> bool {
        STARTS[1..4].contains(&(inst.index() + 1))
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        if block == Block(1) { &[] } else { &self.counters[block.index()..][..1] }
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[inst.index()]
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        registers(
            0..if (BODY.start..BODY.start + CALLS).contains(&inst.index()) { CLOBBERED } else { 0 },
        )
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}
