//! A machine that is described at run time, by its registers alone.
//!
//! It becomes an ordinary [`Target`]: each register is one unit, and there is a class for each
//! bank and then one for each subset.

use super::opcodes::{GOTO, OPCODES, RELOAD, SPILL, TRANSFER};
use super::{Reg, RegSet};
use crate::entity::entity;
use crate::prelude::*;
use crate::tables::{
    Arg, Bank, BankId, ClassId, ClassInfo, Form, MAX_LANE_BYTES, ModeInfo, Policy, RegId, RegInfo,
    Setup, Target, Template, Unit,
};
use crate::{Error, Malformed, Technique};

/// What finds nothing to work on in bare instructions, or counts on passes that follow in LLVM.
/// And what takes a JIT far more time than it saves code: recolouring takes an eighth more for
/// 0.7% of the instructions that are executed, and the three lesser refinements gain less still.
const NEEDLESS: [Technique; 12] = [
    Technique::Addresses,
    Technique::CarefulMerging,
    Technique::Commuting,
    Technique::Derivation,
    Technique::Extensions,
    Technique::LoopRefilling,
    Technique::OptimisticMoves,
    Technique::Recolouring,
    Technique::ShortEncodings,
    Technique::SlotOrder,
    Technique::ShrinkWrapping,
    Technique::ThreeAddress,
];

entity! {
    /// Some of the registers of one bank, as declared by [`Description::add_subset`].
    pub struct Subset(u16);
}

/// What a [`Machine`] is made from.
#[derive(Clone, Debug, Default)]
pub struct Description {
    banks: Vec<(u8, Vec<Reg>)>,
    subsets: Vec<RegSet>,
    callee_saved: RegSet,
}

impl Description {
    /// Declares registers of `bytes` bytes, a power of two up to 64, between which a value can
    /// move freely. List those that may be allocated, best first.
    pub fn add_bank(&mut self, bytes: u8, regs: impl IntoIterator<Item = Reg>) -> BankId {
        self.banks.push((bytes, regs.into_iter().collect()));
        BankId::new(self.banks.len() - 1)
    }

    /// Declares some registers of one bank, so that operands can be held to them.
    pub fn add_subset(&mut self, regs: RegSet) -> Subset {
        self.subsets.push(regs);
        Subset::new(self.subsets.len() - 1)
    }

    /// Names the registers that cost a save and a restore if a function writes them.
    pub fn set_callee_saved(&mut self, regs: RegSet) {
        self.callee_saved = regs;
    }

    fn validate(&self) -> Result<(), String> {
        let (mut seen, mut banks) = (RegSet::EMPTY, Vec::new());
        for (number, (bytes, regs)) in self.banks.iter().enumerate() {
            if regs.is_empty() {
                return Err(format!("bank {number} has no registers"));
            }
            if !bytes.is_power_of_two() || usize::from(*bytes) > MAX_LANE_BYTES {
                return Err(format!("bank {number} has registers of {bytes} bytes"));
            }
            for &reg in regs {
                if seen.contains(reg) {
                    return Err(format!("{reg} is declared twice"));
                }
                seen.insert(reg);
            }
            banks.push(regs.iter().copied().collect());
        }
        if banks.is_empty() || banks.len() + self.subsets.len() > u16::MAX.into() {
            return Err(
                "a machine has at least one bank, and at most 65,535 with its subsets".into()
            );
        }
        let is_in_a_bank = |&subset: &RegSet| {
            subset != RegSet::EMPTY && banks.iter().any(|&bank| subset - bank == RegSet::EMPTY)
        };
        match self.subsets.iter().position(|subset| !is_in_a_bank(subset)) {
            Some(number) => Err(format!("subset {number} is empty, or not within one bank")),
            None => Ok(()),
        }
    }
}

/// The registers of a machine. Copies are cheap, and share their tables.
#[derive(Clone, Copy, Debug)]
pub struct Machine(pub(super) &'static Tables);

#[derive(Debug)]
pub(super) struct Tables {
    pub target: Target,
    pub setup: Setup,
    pub callee_saved: RegSet,
    /// The registers of each bank.
    pub banks: Vec<RegSet>,
    /// Indexed by [`Subset`].
    pub subsets: Vec<RegSet>,
    /// Indexed by [`RegId`].
    pub regs: Vec<Reg>,
    ids: [Option<RegId>; Reg::COUNT],
}

impl Machine {
    /// Makes the tables. Like a generated target's they last as long as the program, so make one
    /// machine for each kind of function and keep it.
    ///
    /// # Errors
    ///
    /// If a bank or a subset breaks the rule that its method in [`Description`] gives.
    pub fn new(description: &Description) -> Result<Self, Error> {
        description.validate().map_err(Malformed::Setup)?;
        let regs: Vec<Reg> = description.banks.iter().flat_map(|(_, regs)| regs).copied().collect();
        let mut ids = [None; Reg::COUNT];
        for (id, reg) in regs.iter().enumerate() {
            ids[reg.index()] = Some(RegId::new(id));
        }
        let members = |set: RegSet| set.iter().filter_map(|reg| ids[reg.index()]).collect();
        let banks: Vec<RegSet> =
            description.banks.iter().map(|(_, regs)| regs.iter().copied().collect()).collect();
        let classes = banks.iter().chain(&description.subsets).map(|&set| members(set));
        let target = target(description, classes);
        let setup = Setup { callee_saved: members(description.callee_saved), ..Setup::default() };
        let (subsets, callee_saved) = (description.subsets.clone(), description.callee_saved);
        Ok(Self(Box::leak(Box::new(Tables {
            target,
            setup,
            callee_saved,
            banks,
            subsets,
            regs,
            ids,
        }))))
    }

    /// The machine as the engine sees it, which is what reads a dump back.
    pub fn target(self) -> &'static Target {
        &self.0.target
    }

    /// The engine, set up as it is for bare functions.
    pub fn engine(self) -> crate::Allocator {
        NEEDLESS.into_iter().fold(crate::Allocator::new(self.target()), crate::Allocator::without)
    }
}

impl Tables {
    #[inline]
    pub fn id_of(&self, reg: Reg) -> Option<RegId> {
        self.ids[reg.index()]
    }

    /// The class of a subset and its bank, if there is such a subset.
    pub fn class_of(&self, subset: Subset) -> Option<(ClassId, BankId)> {
        let position = self.banks.len() + subset.index();
        let first = self.target.classes.get(position)?.regs[0];
        Some((ClassId::new(position), self.target.regs[first].bank))
    }
}

/// The class of all the registers of a bank.
#[inline]
pub(super) fn whole(bank: BankId) -> ClassId {
    ClassId::new(bank.index())
}

fn leaked<T>(items: impl IntoIterator<Item = T>) -> &'static [T] {
    Vec::from_iter(items).leak()
}

fn target(description: &Description, classes: impl Iterator<Item = Vec<RegId>>) -> Target {
    let (banks, regs) = banks_and_regs(description);
    let classes = leaked(classes.enumerate().map(|(position, members)| ClassInfo {
        name: match position.checked_sub(banks.len()) {
            None => banks[position].name,
            Some(subset) => format!("subset{subset}").leak(),
        },
        bytes: regs[members[0]].bytes,
        regs: members.leak(),
    }));
    Target {
        whole_slots: false,
        name: "bare",
        banks,
        regs,
        sub_regs: &[],
        classes,
        masks: &[],
        modes: leaked([mode(banks)]),
        opcodes: OPCODES,
        neighbour_rules: &[],
        jump: Template { opcode: GOTO, args: &[Arg::Block] },
        undefined: None,
        costs: crate::tables::Costs::USUAL,
        policy: Policy::EMPTY,
        llvm: None,
    }
}

fn banks_and_regs(description: &Description) -> (&'static [Bank], &'static [RegInfo]) {
    let (mut banks, mut regs) = (Vec::new(), Vec::new());
    for &(bytes, ref members) in &description.banks {
        let (bank, units) = (BankId::new(banks.len()), regs.len()..regs.len() + members.len());
        banks.push(Bank {
            name: format!("bank{}", bank.index()).leak(),
            first: Unit::new(units.start),
            len: units.len() as u16,
            lane_bytes: bytes,
            order: leaked(units.clone().map(Unit::new)),
            compact: &[],
            mask: None,
            flags: &[],
            views: &[],
            scalable: None,
        });
        regs.extend(members.iter().zip(units).map(|(reg, unit)| RegInfo {
            name: reg.to_string().leak(),
            bank,
            unit: Unit::new(unit),
            lanes: 1,
            offset: 0,
            bytes,
            constant: false,
            clears: false,
        }));
    }
    (banks.leak(), regs.leak())
}

fn mode(banks: &[Bank]) -> ModeInfo {
    let forms = |code: &'static [Template]| {
        let mut forms: Vec<_> = (banks.iter().enumerate())
            .map(|(bank, &Bank { lane_bytes: bytes, .. })| Form {
                class: whole(BankId::new(bank)),
                bytes,
                align: bytes,
                cost: 1,
                code,
            })
            .collect();
        forms.sort_by_key(|form| form.bytes);
        &*forms.leak()
    };
    ModeInfo {
        jump: None,
        name: "only",
        reserved: &[],
        moves: forms(&[Template { opcode: TRANSFER, args: &[Arg::Dest, Arg::Source] }]),
        swaps: &[],
        spills: forms(&[Template { opcode: SPILL, args: &[Arg::Source, Arg::Slot] }]),
        reloads: forms(&[Template { opcode: RELOAD, args: &[Arg::Dest, Arg::Slot] }]),
    }
}
