//! Describes a function and its allocation to the interpreter, and checks the form of each location.

use regalloc_core::bare::{
    self, Allocation, BankId, BlockId, Edit, InstId, Location, Operand, Point, Reg, VReg,
};
use regalloc_random::Flow;
use regalloc_random::interpreter::{self, Block, Control, Inst as Step, Observed, Place};

use crate::model::{Edge, Inst, Program, Registers};

const PATHS: u64 = 6;
/// The size of the largest register.
const STRIDE: usize = 64;
/// The most that a machine here has.
const REGISTERS: usize = 16;

struct Simulation<'a> {
    registers: &'a Registers,
    program: &'a Program,
    allocation: &'a Allocation,
}

/// Panics at the first thing that is wrong.
pub fn run(registers: &Registers, program: &Program, allocation: &Allocation) {
    check_points(program, allocation);
    let it = Simulation { registers, program, allocation };
    let entries = (0..program.blocks.len()).filter(|&at| at == 0 || program.blocks[at].is_entry);
    for entry in entries {
        let before = |at| {
            it.block(entry, at, |id, inst| it.original(id, inst), |_, _, edge| it.arguments(edge))
        };
        let on_edge =
            |from, position, _: &Edge| it.edits(Point::Edge(BlockId::new(from), position));
        let after = |at| it.block(entry, at, |id, inst| it.allocated(id, inst), on_edge);
        interpreter::compare(before, after, Flow::ParametersAndAnyEdges, 0..PATHS).unwrap();
    }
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
        let is_plain = branch.operands.is_empty()
            && branch.clobbers == Default::default()
            && branch.located.is_empty()
            && branch.roots.is_empty();
        assert!(from.edges.len() > 1 || !is_plain, "{point:?} follows a plain jump");
    }
}

impl Simulation<'_> {
    /// The interpreter starts at block 0, so that changes places with `entry`.
    fn block(
        &self,
        entry: usize,
        number: usize,
        of_inst: impl Fn(InstId, &Inst) -> Vec<Step>,
        of_edge: impl Fn(usize, usize, &Edge) -> Vec<Step>,
    ) -> Block {
        let exchanged = |it| if it == 0 || it == entry { entry - it } else { it };
        let number = exchanged(number);
        let (blocks, block) = (&self.program.blocks, &self.program.blocks[number]);
        let first: usize = blocks[..number].iter().map(|block| block.insts.len()).sum();
        let insts = (first..).zip(&block.insts).flat_map(|(id, it)| of_inst(InstId::new(id), it));
        let leave =
            Step::Observed(Observed { control: Control::Dispatches, ..Observed::default() });
        let edges = block
            .edges
            .iter()
            .enumerate()
            .map(|(at, it)| (exchanged(it.to), of_edge(number, at, it)));
        Block { insts: insts.chain([leave]).collect(), edges: edges.collect(), next: None }
    }

    /// Exclusive uses are set aside, since a def may be of the same virtual register.
    fn original(&self, id: InstId, inst: &Inst) -> Vec<Step> {
        let own = |position: usize| self.vreg(inst.operands[position].vreg);
        let aside = |at| Place::at((self.program.vregs.len() + at) * STRIDE, own(at).bytes.len());
        let copies = positions(inst, is_late).map(|it| (aside(it), own(it))).collect();
        let tracked = self.tracked_at(id, inst).map(|(vreg, _)| look(self.vreg(vreg)));
        let is_kept = |it: &&VReg| !inst.roots.contains(it);
        // What is only located is set aside too, and looked at afterwards.
        let kept = |nth: usize, vreg| self.scratch(inst.operands.len() + nth, vreg);
        let located = || inst.located.iter().enumerate().filter(|it| is_kept(&it.1));
        let kept_copies = located().map(|(nth, &it)| (kept(nth, it), self.vreg(it))).collect();
        let steps = steps(
            id,
            inst,
            own,
            aside,
            Vec::new(),
            inst.roots.iter().map(|&it| self.vreg(it)).collect(),
        );
        let after = inst
            .located
            .iter()
            .enumerate()
            .map(|(nth, it)| look(if is_kept(&it) { kept(nth, *it) } else { self.vreg(*it) }));
        tracked
            .chain([Step::Copy(copies), Step::Copy(kept_copies)])
            .chain(steps)
            .chain(after)
            .collect()
    }

    /// A place that neither a virtual register, nor the stack, nor a register has.
    fn scratch(&self, nth: usize, like: VReg) -> Place {
        let start = self.allocation.frame_bytes() as usize
            + (self.program.vregs.len() + REGISTERS + nth) * STRIDE;
        Place::at(start, self.vreg(like).bytes.len())
    }

    /// Constants are left out, since they may be.
    fn tracked_at(&self, id: InstId, inst: &Inst) -> impl Iterator<Item = (VReg, bare::Place)> {
        let ranges = if inst.constant { &[] } else { self.allocation.whereabouts() };
        ranges.iter().filter(move |it| it.insts.contains(&id.index())).map(|it| (it.vreg, it.place))
    }

    fn look_at(&self, (vreg, place): (VReg, bare::Place)) -> Vec<Step> {
        match place {
            bare::Place::In(location) => vec![look(self.place(location, self.program.vregs[vreg]))],
            bare::Place::Constant(inst) => {
                vec![
                    Step::Pure(self.scratch(0, vreg), Vec::new(), inst.index() as i64),
                    look(self.scratch(0, vreg)),
                ]
            }
        }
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
        let (located, roots) = self.allocation.located(id).split_at(inst.located.len());
        let roots = inst.roots.iter().zip(roots).map(|(&vreg, &place)| match place {
            bare::Place::In(slot @ Location::Stack(_)) => {
                self.place(slot, self.program.vregs[vreg])
            }
            _ => panic!("{id:?} has a root in {place}"),
        });
        let tracked = self.tracked_at(id, inst).flat_map(|it| self.look_at(it));
        let after = inst
            .located
            .iter()
            .zip(located)
            .flat_map(|(&vreg, &place)| self.look_at((vreg, place)));
        let steps = steps(id, inst, own, own, clobbers, roots.collect());
        self.edits(Point::Before(id)).into_iter().chain(tracked).chain(steps).chain(after).collect()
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
    roots: Vec<Place>,
) -> Vec<Step> {
    let number = id.index() as i64;
    if inst.constant {
        return vec![Step::Pure(own(0), Vec::new(), number)];
    }
    let reads = positions(inst, |it| !it.is_def).map(&own).chain(roots.clone()).collect();
    let writes = positions(inst, |it| it.is_def).map(&own).chain(roots).collect();
    let first = Observed { number, reads, spoils, writes, ..Observed::default() };
    let reads = positions(inst, is_late).map(late).collect();
    [first, Observed { number, reads, ..Observed::default() }].map(Step::Observed).into()
}

fn look(place: Place) -> Step {
    Step::Observed(Observed { reads: vec![place], ..Observed::default() })
}

fn positions(inst: &Inst, suits: fn(&Operand) -> bool) -> impl Iterator<Item = usize> {
    (0..inst.operands.len()).filter(move |&it| suits(&inst.operands[it]))
}

fn is_late(operand: &Operand) -> bool {
    operand.is_exclusive && !operand.is_def
}
