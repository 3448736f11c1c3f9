//! Runs a function and its allocation side by side, along random paths. Each def makes a new
//! number, which every use must find in its location.

use std::collections::HashMap;

use regalloc_core::bare::{Allocation, BlockId, Edit, InstId, Location, Operand, Point, VReg};

use crate::model::{Inst, Program, Registers};

const PATHS: u64 = 6;
const BLOCKS_ON_A_PATH: usize = 40;

struct State<'a> {
    registers: &'a Registers,
    program: &'a Program,
    allocation: &'a Allocation,
    values: HashMap<VReg, u64>,
    /// What each register holds, and each byte of the stack.
    places: HashMap<Location, u64>,
    /// A constant is its instruction's number, and other values come after those.
    last_value: u64,
}

/// Panics at the first thing that is wrong.
pub fn run(registers: &Registers, program: &Program, allocation: &Allocation) {
    check_points(program, allocation);
    for seed in 0..PATHS {
        let (values, places, last_value) = (HashMap::new(), HashMap::new(), u32::MAX.into());
        let mut state = State { registers, program, allocation, values, places, last_value };
        let mut random = fastrand::Rng::with_seed(seed);
        (0..BLOCKS_ON_A_PATH).try_fold(0, |block, _| state.block(block, &mut random));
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
        let is_plain = branch.operands.is_empty() && branch.clobbers == Default::default();
        assert!(from.edges.len() > 1 || !is_plain, "{point:?} follows a plain jump");
    }
}

impl State<'_> {
    /// Returns the next block.
    fn block(&mut self, number: usize, random: &mut fastrand::Rng) -> Option<usize> {
        let (blocks, block) = (&self.program.blocks, &self.program.blocks[number]);
        let first: usize = blocks[..number].iter().map(|block| block.insts.len()).sum();
        for (id, inst) in (first..).map(InstId::new).zip(&block.insts) {
            self.edits(Point::Before(id));
            self.inst(id, inst);
        }
        let position = random.choice(0..block.edges.len())?;
        let edge = &block.edges[position];
        let args: Vec<u64> = edge.args.iter().map(|arg| self.values[arg]).collect();
        self.values.extend(blocks[edge.to].params.iter().copied().zip(args));
        self.edits(Point::Edge(BlockId::new(number), position));
        Some(edge.to)
    }

    fn edits(&mut self, here: Point) {
        for &(_, edit) in self.allocation.edits().iter().filter(|&&(point, _)| point == here) {
            match edit {
                Edit::Move { from, to, bank } => {
                    let (bytes, regs) = &self.registers.banks[bank];
                    let in_bank =
                        |place| matches!(place, Location::Reg(reg) if regs.contains(&reg));
                    assert!(from != to && (in_bank(from) || in_bank(to)), "{edit:?} at {here:?}");
                    self.write(to, *bytes, self.read(from, *bytes).unwrap_or(u64::MAX));
                }
                Edit::Repeat { inst, to } => self.write(Location::Reg(to), 1, inst.index() as u64),
            }
        }
    }

    fn inst(&mut self, id: InstId, inst: &Inst) {
        let Some(at) = self.allocation.locations(id) else {
            assert!(inst.constant, "{id:?} is left out");
            self.values.insert(inst.operands[0].vreg, id.index() as u64);
            return;
        };
        assert_eq!(at.len(), inst.operands.len());
        let is_allowed = |position| self.registers.allow(self.program, inst, at, position);
        assert!((0..at.len()).all(is_allowed), "{id:?}, {inst:?}, cannot have {at:?}");
        let operands = || inst.operands.iter().zip(at.iter().copied());
        let uses: Vec<_> = operands().filter(|(operand, _)| !operand.is_def).collect();
        let uses: Vec<_> = uses.into_iter().map(|it| (it, self.values[&it.0.vreg])).collect();
        for &((operand, place), value) in &uses {
            assert_eq!(self.read(place, self.bytes(operand)), Some(value), "{id:?}, {operand:?}");
        }
        inst.clobbers.iter().for_each(|reg| _ = self.places.remove(&Location::Reg(reg)));
        for (def, place) in operands().filter(|(operand, _)| operand.is_def) {
            self.last_value += 1;
            let value = if inst.constant { id.index() as u64 } else { self.last_value };
            self.values.insert(def.vreg, value);
            self.write(place, self.bytes(def), value);
        }
        for &((late, place), value) in uses.iter().filter(|((it, _), _)| it.is_exclusive) {
            assert_eq!(self.read(place, self.bytes(late)), Some(value), "{id:?}, {late:?}");
        }
    }

    fn bytes(&self, operand: &Operand) -> u8 {
        self.registers.banks[self.program.vregs[operand.vreg]].0
    }

    fn parts(&self, place: Location, bytes: u8) -> Vec<Location> {
        let Location::Stack(offset) = place else { return vec![place] };
        let end = offset + u32::from(bytes);
        assert!(offset % u32::from(bytes) == 0 && end <= self.allocation.frame_bytes());
        (offset..end).map(Location::Stack).collect()
    }

    fn read(&self, place: Location, bytes: u8) -> Option<u64> {
        let value = *self.places.get(&place)?;
        let is_whole =
            self.parts(place, bytes).iter().all(|it| self.places.get(it) == Some(&value));
        is_whole.then_some(value)
    }

    fn write(&mut self, place: Location, bytes: u8, value: u64) {
        self.places.extend(self.parts(place, bytes).into_iter().map(|part| (part, value)));
    }
}
