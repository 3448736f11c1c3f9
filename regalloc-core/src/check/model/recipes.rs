//! Which results of the input can be had without running their instruction where it stands.

use super::addresses::{Known, rest_is_blank};
use super::bytes::WHOLE;
use super::subject::Subject;
use crate::ir::{BlockId, InstId, Operand, Origin, RegOperand, Register, SymbolId};
use crate::prelude::*;
use crate::tables::{OpcodeId, RegId, Traits};
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

/// How an instruction makes its one virtual result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Recipe {
    /// From nothing, just as this instruction does, which is the first of its kind.
    Constant(InstId),
    /// From nothing, and it is this address.
    Root(Known),
    /// From virtual registers alone. A sum need not be repeatable: it may write flags.
    Derived { repeatable: bool, addend: Option<i64> },
}

/// An operand of a constant, without what is peculiar to one instance.
#[derive(PartialEq, Eq, Hash)]
enum Ingredient {
    Result { lanes: u8, offset: u8, width: u8, masked: bool },
    Reg(RegId),
    NoReg,
    Imm(i64),
    Block(BlockId),
    Symbol(SymbolId),
}

type Kinds = FxHashMap<(OpcodeId, SmallVec<[Ingredient; 3]>), InstId>;

#[derive(Default)]
pub(crate) struct Recipes {
    /// For each instruction, a position in `recipes` if it has one.
    positions: Vec<u32>,
    /// Each with the position of the result.
    recipes: Vec<(usize, Recipe)>,
    kinds: Kinds,
    kept: FixedBitSet,
    repeated: FixedBitSet,
}

impl Recipes {
    pub fn reset(&mut self, subject: &Subject, blocks: &[BlockId]) {
        let count = subject.function.insts.len();
        self.positions.clear();
        self.positions.resize(count, u32::MAX);
        self.recipes.clear();
        self.kinds.clear();
        self.note_fates(subject, blocks);
        let blocks = blocks.iter().filter(|block| block.index() < subject.function.blocks.len());
        for id in blocks.flat_map(|&block| subject.function.insts_of(block)) {
            if let Some(found) = self.find(subject, id) {
                self.positions[id] = self.recipes.len() as u32;
                self.recipes.push(found);
            }
        }
    }

    /// The position of the instruction's result, and how it is made.
    pub fn of(&self, id: InstId) -> Option<(usize, Recipe)> {
        self.recipes.get(self.positions[id] as usize).copied()
    }

    /// Whether the allocation has the instruction in its place, in whatever form.
    pub fn is_kept(&self, id: InstId) -> bool {
        self.kept[id.index()]
    }

    pub fn is_repeated(&self, id: InstId) -> bool {
        self.repeated[id.index()]
    }

    fn note_fates(&mut self, subject: &Subject, blocks: &[BlockId]) {
        for set in [&mut self.kept, &mut self.repeated] {
            *set = FixedBitSet::with_capacity(self.positions.len());
        }
        for inst in blocks.iter().flat_map(|&block| subject.allocation.insts_of(block)) {
            if let Some(id) = inst.origin.in_place_of() {
                self.kept.insert(id.index());
            } else if let Origin::Remat(id) = inst.origin {
                self.repeated.insert(id.index());
            }
        }
    }

    fn find(&mut self, subject: &Subject, id: InstId) -> Option<(usize, Recipe)> {
        let inst = subject.function.insts[id];
        let is = |traits| inst.traits.contains(traits);
        let pure = is(Traits::REMAT)
            && !is(Traits::UNIQUE)
            && (!is(Traits::LOADS) || is(Traits::INVARIANT));
        let adds = match is(Traits::COPY) {
            true => self.is_kept(id),
            false => subject.opcode(inst.opcode).is_some_and(|opcode| opcode.sum.is_some()),
        };
        if !pure && !adds {
            return None;
        }
        let (position, result) = only_result(subject, id)?;
        if pure && reads_nothing(subject, id, result) {
            let root = root(subject, id, result).map(Recipe::Root);
            return Some((position, root.unwrap_or_else(|| self.constant(subject, id))));
        }
        let repeatable = pure && reads_only_scalars(subject, id);
        let addend = addend(subject, id).filter(|_| position == 0);
        let derived = Recipe::Derived { repeatable, addend };
        (repeatable || addend.is_some()).then_some((position, derived))
    }

    /// Two loads may look alike and yet be invariant over different stretches.
    fn constant(&mut self, subject: &Subject, id: InstId) -> Recipe {
        let inst = subject.function.insts[id];
        let operands = subject.function.operands_of(id).iter();
        let ingredients = operands.map(|operand| Ingredient::of(subject, operand)).collect();
        Recipe::Constant(match inst.opcode.zip(ingredients) {
            Some(kind) if !inst.traits.contains(Traits::LOADS) => {
                *self.kinds.entry(kind).or_insert(id)
            }
            _ => id,
        })
    }
}

impl Ingredient {
    fn of(subject: &Subject, operand: &Operand) -> Option<Self> {
        Some(match *operand {
            Operand::Reg(RegOperand { reg: Register::Physical(reg), .. }) => Self::Reg(reg),
            Operand::Reg(result) => {
                let (view, masked) = (subject.view(&result), subject.is_masked(result.reg));
                Self::Result { lanes: view.lanes, offset: view.offset, width: view.width, masked }
            }
            Operand::NoReg => Self::NoReg,
            Operand::Imm(number) => Self::Imm(number),
            Operand::Block(block) => Self::Block(block),
            Operand::Symbol(symbol) => Self::Symbol(symbol),
            _ => return None,
        })
    }
}

/// What each lane of the result holds, as a signed number, if the opcode can be repeated by lanes.
pub(crate) fn lanes_of_number(
    subject: &Subject,
    id: InstId,
) -> impl Iterator<Item = i64> + Clone + use<> {
    let lanewise = subject.opcode(subject.function.insts[id].opcode).and_then(|it| it.lanewise);
    let (lanes, bits, number) = match (lanewise, subject.function.operands_of(id)) {
        (Some(_), [Operand::Reg(result), Operand::Imm(number), ..]) => {
            let view = subject.view(result);
            (view.lanes, 8 * u32::from(view.width), *number)
        }
        _ => (0, 0, 0),
    };
    (0..u32::from(lanes)).map(move |lane| {
        let (low, half) = ((number >> (bits * lane)).rem_euclid(1 << bits), 1 << (bits - 1));
        (low ^ half) - half
    })
}

/// The virtual uses of an instruction, with their positions.
pub(crate) fn inputs<'a>(
    subject: &Subject<'a>,
    id: InstId,
) -> impl Iterator<Item = (usize, &'a RegOperand)> + use<'a> {
    registers(subject, id).filter(|(_, it)| !it.is_def() && matches!(it.reg, Register::Virtual(_)))
}

fn registers<'a>(
    subject: &Subject<'a>,
    id: InstId,
) -> impl Iterator<Item = (usize, &'a RegOperand)> + use<'a> {
    let operands = subject.function.operands_of(id).iter().enumerate();
    operands.filter_map(|(position, operand)| Some((position, operand.as_reg()?)))
}

/// The virtual def, if there is just one, it replaces whole lanes, and no mask clobbers anything.
fn only_result<'a>(subject: &Subject<'a>, id: InstId) -> Option<(usize, &'a RegOperand)> {
    let calls = subject.function.operands_of(id).iter().any(|it| matches!(it, Operand::Mask(_)));
    let mut defs = registers(subject, id)
        .filter(|(_, operand)| operand.is_def() && matches!(operand.reg, Register::Virtual(_)));
    defs.next()
        .filter(|(_, def)| !calls && defs.next().is_none() && subject.view(def).written == WHOLE)
}

fn reads_nothing(subject: &Subject, id: InstId, result: &RegOperand) -> bool {
    registers(subject, id).all(|(_, operand)| match operand.reg {
        _ if operand.is_def() => true,
        Register::Physical(reg) if subject.function.setup.is_constant(subject.target, reg) => true,
        // The mask only says which threads get a masked result. To a scalar it is data.
        Register::Physical(reg) => {
            operand.is_implicit() && subject.machine.is_mask(reg) && subject.is_masked(result.reg)
        }
        Register::Virtual(_) => false,
    })
}

/// Whether it touches nothing but constant registers, and virtual scalars that are not tied.
fn reads_only_scalars(subject: &Subject, id: InstId) -> bool {
    let Some(opcode) = subject.opcode(subject.function.insts[id].opcode) else { return false };
    opcode.implicit_defs.is_empty()
        && opcode.implicit_uses.iter().all(|&reg| subject.reg(reg).constant)
        && opcode.operands.iter().all(|operand| operand.tied_to.is_none())
        && registers(subject, id).all(|(_, operand)| match operand.reg {
            Register::Physical(reg) => !operand.is_def() && subject.reg(reg).constant,
            Register::Virtual(_) => operand.tied_to.is_none() && !subject.is_masked(operand.reg),
        })
}

fn root(subject: &Subject, id: InstId, result: &RegOperand) -> Option<Known> {
    let opcode = subject.opcode(subject.function.insts[id].opcode)?;
    let (sum, address, operands) = (opcode.sum?, opcode.address?, subject.function.operands_of(id));
    let takes_address = (sum.base, sum.offset, sum.subtracts)
        == (address.base, address.offset, false)
        && rest_is_blank(address, operands)
        && subject.is_one_scalar_lane(result);
    Known::spelt(subject, address, operands)
        .filter(|known| takes_address && subject.function.is_address(known.symbol))
}

/// The number that a sum or a copy adds to its one input.
fn addend(subject: &Subject, id: InstId) -> Option<i64> {
    let (inst, operands) = (subject.function.insts[id], subject.function.operands_of(id));
    let (base, number) = if inst.traits.contains(Traits::COPY) {
        (1, 0)
    } else {
        let opcode = subject.opcode(inst.opcode)?;
        let sum = opcode.sum?;
        let Operand::Imm(number) = operands[usize::from(sum.offset)] else { return None };
        let address = opcode.address.filter(|address| address.base == sum.base);
        address.is_none_or(|address| rest_is_blank(address, operands)).then_some(())?;
        (sum.base.into(), if sum.subtracts { number.wrapping_neg() } else { number })
    };
    let is_whole =
        |at: usize| operands[at].as_reg().is_some_and(|it| subject.is_one_scalar_lane(it));
    let only_base = inputs(subject, id).map(|(position, _)| position).eq([base]);
    (only_base && is_whole(0) && is_whole(base)).then_some(number)
}
