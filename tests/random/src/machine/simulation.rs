//! Describes a function and its allocation to the interpreter, by what the opcodes mean.

use regalloc_core::ir::{Allocation, BlockId, Flags, Function, Operand, Register, Slot, Successor};
use regalloc_core::tables::{OpcodeId, RegId, Role};
use regalloc_random::Flow;
use regalloc_random::interpreter::{self, Block, Inst, Place};

use super::{Machine, Meaning, Observed};

const RUNS: u64 = 3;
const LANE_BYTES: usize = 8;
/// Those of the longest tuple.
const MOST_LANES: usize = 5;

/// The lanes of memory are the units, then the slots, then the virtual registers.
struct Simulation<'a> {
    machine: &'a Machine,
    function: &'a Function,
    slots: &'a [Slot],
}

pub fn simulate(
    machine: &Machine,
    function: &Function,
    allocation: &Allocation,
    seed: u64,
) -> Result<(), String> {
    let simulation = Simulation { machine, function, slots: &allocation.slots };
    let before = |number| {
        let block = BlockId::new(number);
        let insts = function.insts_of(block);
        let insts = insts.map(|it| (function.insts[it].opcode, function.operands_of(it)));
        simulation.block(insts, &function.blocks[block].successors, Some(number + 1))
    };
    let after = |number| {
        let block = BlockId::new(number);
        let insts = allocation.insts_of(block).iter();
        let insts = insts.map(|it| (it.opcode, allocation.operands_of(it)));
        let next = allocation.layout.iter().skip_while(|&&other| other != block).nth(1);
        simulation.block(insts, &allocation.blocks[block].successors, next.map(|it| it.index()))
    };
    interpreter::compare(before, after, Flow::Variables, seed * RUNS..(seed + 1) * RUNS)
}

impl Simulation<'_> {
    fn block<'a>(
        &self,
        insts: impl Iterator<Item = (Option<OpcodeId>, &'a [Operand])>,
        successors: &[Successor],
        next: Option<usize>,
    ) -> Block {
        let insts = insts.flat_map(|(opcode, operands)| {
            let opcode = opcode.expect("every opcode is described");
            let inst = self.inst(opcode, operands);
            let spoils = (!matches!(inst, Inst::Observed(_))).then(|| self.implicit_defs(opcode));
            [inst].into_iter().chain(spoils.map(Inst::Spoil))
        });
        let edges = successors.iter().map(|edge| (edge.block.index(), Vec::new()));
        Block { insts: insts.collect(), edges: edges.collect(), next }
    }

    fn inst(&self, opcode: OpcodeId, operands: &[Operand]) -> Inst {
        let at = |position: usize| self.place(&operands[position], 0);
        match &self.machine.meanings[opcode] {
            Meaning::Copy => Inst::Copy(vec![(at(0), at(1))]),
            Meaning::Undefine => Inst::Spoil(vec![at(0)]),
            Meaning::Transfer(bytes) => {
                let [mut to, from] = [0, 1].map(|it| self.place(&operands[it], *bytes));
                // What the form does not carry is lost.
                let end = (to.bytes[to.bytes.len() - 1] + 1).next_multiple_of(LANE_BYTES);
                to.undefined = Some(to.bytes[0] / LANE_BYTES * LANE_BYTES..end);
                Inst::Copy(vec![(to, from)])
            }
            Meaning::Swap => Inst::Copy(vec![(at(0), at(1)), (at(1), at(0))]),
            Meaning::ExclusiveOr => Inst::ExclusiveOr(at(0), at(0), at(2)),
            Meaning::Pure => {
                let last = self.machine.target.opcodes[opcode].operands.len() - 1;
                Inst::Pure(at(0), (1..last).map(at).collect(), number(operands[last]))
            }
            Meaning::Jump => Inst::Jump(target(operands)),
            Meaning::IfNone => Inst::IfNone(target(operands)),
            Meaning::IfAny => Inst::IfAny(target(operands)),
            Meaning::Observed(observed) => self.observed(observed, opcode, operands),
        }
    }

    fn observed(&self, observed: &Observed, opcode: OpcodeId, operands: &[Operand]) -> Inst {
        let (tables, Observed { original, positions, control }) = (self.machine.target, observed);
        let explicit = |roles: &'static [Role]| {
            let described = tables.opcodes[*original].operands.iter().zip(positions);
            described.filter(|(info, _)| roles.contains(&info.role)).map(|(info, &position)| {
                self.place(&operands[position], tables.classes[info.classes[0]].bytes)
            })
        };
        let own = &operands[tables.opcodes[opcode].operands.len()..];
        let implicit = own.iter().filter(|it| it.as_reg().is_some_and(|reg| !reg.is_def()));
        let implicit = implicit.take(tables.opcodes[opcode].implicit_uses.len());
        Inst::Observed(interpreter::Observed {
            number: number(operands[positions[positions.len() - 1]]),
            reads: explicit(&[Role::Use]).chain(implicit.map(|it| self.place(it, 0))).collect(),
            spoils: own.iter().flat_map(|operand| self.spoiled_by(operand)).collect(),
            writes: explicit(&[Role::Def, Role::EarlyDef])
                .chain(self.implicit_defs(opcode))
                .collect(),
            control: *control,
            target: target(operands),
        })
    }

    fn implicit_defs(&self, opcode: OpcodeId) -> Vec<Place> {
        self.machine.target.opcodes[opcode].implicit_defs.iter().map(|&it| self.reg(it)).collect()
    }

    /// If `operand` is a call mask, every byte that it does not preserve.
    fn spoiled_by(&self, operand: &Operand) -> Vec<Place> {
        let &Operand::Mask(mask) = operand else { return Vec::new() };
        let preserved = self.function.masks[mask].preserved.iter();
        let kept = Vec::from_iter(preserved.flat_map(|&reg| self.reg(reg).bytes));
        let units = self.machine.target.banks.iter().flat_map(|bank| bank.order);
        let mut places =
            Vec::from_iter(units.map(|&it| self.reg(self.machine.registers.whole(it))));
        places.iter_mut().for_each(|place| place.bytes.retain(|byte| !kept.contains(byte)));
        places
    }

    fn reg(&self, reg: RegId) -> Place {
        self.place(&Operand::physical(reg, Flags::empty()), 0)
    }

    /// `slot_bytes` says how much of a slot is meant.
    fn place(&self, operand: &Operand, slot_bytes: u8) -> Place {
        let (target, registers) = (self.machine.target, &self.machine.registers);
        if let Operand::Slot(slot) = *operand {
            assert!(u16::from(slot_bytes) <= self.slots[slot].bytes, "an access overruns its slot");
            let place =
                Place::at((target.unit_count() + slot.index()) * LANE_BYTES, slot_bytes.into());
            return Place { is_masked: registers.is_masked(self.slots[slot].bank), ..place };
        }
        let operand = operand.as_reg().expect("only slots and registers hold anything");
        let (first, reg) = match operand.reg {
            Register::Physical(reg) => (target.regs[reg].unit.index(), &target.regs[reg]),
            Register::Virtual(vreg) => (
                target.unit_count() + self.slots.len() + vreg.index() * MOST_LANES,
                &target.regs[target.classes[self.function.vregs[vreg].class].regs[0]],
            ),
        };
        let part = operand.sub.map(|sub| &target.sub_regs[sub]);
        let (lane, lanes, offset, bytes) = part
            .map_or((0, reg.lanes, reg.offset, reg.bytes), |it| {
                (it.lane, it.lanes, it.offset, it.bytes)
            });
        let address =
            |lane: u8, byte: u8| (first + usize::from(lane)) * LANE_BYTES + usize::from(byte);
        let of_lane = |lane| address(lane, offset)..address(lane, offset + bytes);
        Place {
            bytes: (lane..lane + lanes).flat_map(of_lane).collect(),
            undefined: operand
                .flags
                .contains(Flags::UNDEF)
                .then(|| address(0, 0)..address(reg.lanes, 0)),
            is_masked: registers.is_masked(reg.bank),
        }
    }
}

fn number(operand: Operand) -> i64 {
    let Operand::Imm(number) = operand else { unreachable!("{operand:?} is no number") };
    number
}

/// The block that a branch names.
fn target(operands: &[Operand]) -> usize {
    let block = |it: &Operand| if let Operand::Block(to) = it { Some(to.index()) } else { None };
    operands.iter().find_map(block).unwrap_or_default()
}
