//! Describes a function and its allocation to the interpreter, and checks the form of each location.

use regalloc_core::bare::{
    Allocation, BankId, BlockId, Edit, InstId, Location, Operand, Point, Reg, VReg,
};
use regalloc_random::Flow;
use regalloc_random::interpreter::{self, Block, Control, Inst as Step, Observed, Place};

use crate::model::{Edge, Inst, Program, Registers};

const PATHS: u64 = 6;
/// The size of the largest register.
const STRIDE: usize = 64;

struct Simulation<'a> {
    registers: &'a Registers,
    program: &'a Program,
    allocation: &'a Allocation,
}

/// Panics at the first thing that is wrong.
pub fn run(registers: &Registers, program: &Program, allocation: &Allocation) {
    check_points(program, allocation);
    let it = Simulation { registers, program, allocation };
    let before = |at| it.block(at, |id, inst| it.original(id, inst), |_, edge| it.arguments(edge));
    let after = |at| {
        let on_edge = |position, _: &Edge| it.edits(Point::Edge(BlockId::new(at), position));
        it.block(at, |id, inst| it.allocated(id, inst), on_edge)
    };
    interpreter::compare(before, after, Flow::ParametersAndAnyEdges, 0..PATHS).unwrap();
}

fn check_points(program: &Program, allocation: &Allocation) {
    for &(point, _) in allocation.edits() {
        let (from, position) = match point {
            Point::Before(inst) => {
                assert!(allocation.locations(inst).is_some(), "{point:?} is left out");
                continue;
            }
            Point::Edge(from, position) => (&program.blocks[from], position),
        };
        let (to, branch) = (from.edges[position].to, from.insts.last().unwrap());
        let edges = program.blocks.iter().flat_map(|block| &block.edges);
        assert!(to == 0 || edges.filter(|edge| edge.to == to).count() > 1, "{point:?} is no join");
        let is_plain = branch.operands.is_empty() && branch.clobbers == Default::default();
        assert!(from.edges.len() > 1 || !is_plain, "{point:?} follows a plain jump");
    }
}

impl Simulation<'_> {
    fn block(
        &self,
        number: usize,
        of_inst: impl Fn(InstId, &Inst) -> Vec<Step>,
        of_edge: impl Fn(usize, &Edge) -> Vec<Step>,
    ) -> Block {
        let (blocks, block) = (&self.program.blocks, &self.program.blocks[number]);
        let first: usize = blocks[..number].iter().map(|block| block.insts.len()).sum();
        let insts = (first..).zip(&block.insts).flat_map(|(id, it)| of_inst(InstId::new(id), it));
        let leave =
            Step::Observed(Observed { control: Control::Dispatches, ..Observed::default() });
        let edges = block.edges.iter().enumerate().map(|(at, it)| (it.to, of_edge(at, it)));
        Block { insts: insts.chain([leave]).collect(), edges: edges.collect(), next: None }
    }

    /// Exclusive uses are set aside, since a def may be of the same virtual register.
    fn original(&self, id: InstId, inst: &Inst) -> Vec<Step> {
        let own = |position: usize| self.vreg(inst.operands[position].vreg);
        let aside = |at| Place::at((self.program.vregs.len() + at) * STRIDE, own(at).bytes.len());
        let copies = positions(inst, is_late).map(|it| (aside(it), own(it))).collect();
        [Step::Copy(copies)].into_iter().chain(steps(id, inst, own, aside, Vec::new())).collect()
    }

    fn arguments(&self, edge: &Edge) -> Vec<Step> {
        let pairs = self.program.blocks[edge.to].params.iter().zip(&edge.args);
        vec![Step::Copy(pairs.map(|(&to, &from)| (self.vreg(to), self.vreg(from))).collect())]
    }

    fn allocated(&self, id: InstId, inst: &Inst) -> Vec<Step> {
        let Some(at) = self.allocation.locations(id) else {
            assert!(inst.constant, "{id:?} is left out");
            return Vec::new();
        };
        assert_eq!(at.len(), inst.operands.len());
        let is_allowed = |position| self.registers.allow(&self.program.vregs, inst, at, position);
        assert!((0..at.len()).all(is_allowed), "{id:?}, {inst:?}, cannot have {at:?}");
        let own = |it: usize| self.place(at[it], self.program.vregs[inst.operands[it].vreg]);
        let clobbers = inst.clobbers.iter().filter_map(|reg| self.reg(reg)).collect();
        self.edits(Point::Before(id))
            .into_iter()
            .chain(steps(id, inst, own, own, clobbers))
            .collect()
    }

    fn edits(&self, here: Point) -> Vec<Step> {
        let edits = self.allocation.edits().iter().filter(|&&(point, _)| point == here);
        let steps = edits.map(|&(_, edit)| match edit {
            Edit::Move { from, to, bank } => {
                let regs = &self.registers.banks[bank].1;
                let in_bank = |place| matches!(place, Location::Reg(reg) if regs.contains(&reg));
                assert!(from != to && (in_bank(from) || in_bank(to)), "{edit:?} at {here:?}");
                Step::Copy(vec![(self.place(to, bank), self.place(from, bank))])
            }
            Edit::Repeat { inst, to } => {
                Step::Pure(self.reg(to).unwrap(), Vec::new(), inst.index() as i64)
            }
        });
        steps.collect()
    }

    fn vreg(&self, vreg: VReg) -> Place {
        Place::at(vreg.index() * STRIDE, self.registers.banks[self.program.vregs[vreg]].0.into())
    }

    /// The stack comes first in memory, and then the registers of each bank.
    fn reg(&self, reg: Reg) -> Option<Place> {
        let all = self.registers.banks.iter().flat_map(|it| it.1.iter().map(|&reg| (reg, it.0)));
        let (position, (_, bytes)) = all.enumerate().find(|(_, it)| it.0 == reg)?;
        Some(Place::at(self.allocation.frame_bytes() as usize + position * STRIDE, bytes.into()))
    }

    fn place(&self, location: Location, bank: BankId) -> Place {
        let bytes = u32::from(self.registers.banks[bank].0);
        match location {
            Location::Reg(reg) => self.reg(reg).expect("a register of some bank"),
            Location::Stack(offset) => {
                assert!(offset % bytes == 0 && offset + bytes <= self.allocation.frame_bytes());
                Place::at(offset as usize, bytes as usize)
            }
        }
    }
}

/// The instruction, and then a second look at the uses that must outlast it, which are at `late`.
fn steps(
    id: InstId,
    inst: &Inst,
    own: impl Fn(usize) -> Place,
    late: impl Fn(usize) -> Place,
    spoils: Vec<Place>,
) -> Vec<Step> {
    let number = id.index() as i64;
    if inst.constant {
        return vec![Step::Pure(own(0), Vec::new(), number)];
    }
    let reads = positions(inst, |it| !it.is_def).map(&own).collect();
    let writes = positions(inst, |it| it.is_def).map(&own).collect();
    let first = Observed { number, reads, spoils, writes, ..Observed::default() };
    let reads = positions(inst, is_late).map(late).collect();
    [first, Observed { number, reads, ..Observed::default() }].map(Step::Observed).into()
}

fn positions(inst: &Inst, suits: fn(&Operand) -> bool) -> impl Iterator<Item = usize> {
    (0..inst.operands.len()).filter(move |&it| suits(&inst.operands[it]))
}

fn is_late(operand: &Operand) -> bool {
    operand.is_exclusive && !operand.is_def
}
