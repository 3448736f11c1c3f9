//! One of regalloc2's machines as one of ours.

use anyhow::{Result, ensure};
use regalloc_core::bare::{self, Allocator, BankId, Description, Reg, RegSet, Subset};
use regalloc2::{Function, MachineEnv, PReg, PRegSet, RegClass};

/// regalloc2 counts the stack in words, and leaves their size open.
pub const WORD_BYTES: usize = 8;

const CLASSES: [RegClass; 3] = [RegClass::Int, RegClass::Float, RegClass::Vector];

pub struct Machine {
    pub allocator: Allocator,
    key: Key,
    banks: [BankId; 3],
    /// The registers of a class whose encodings are below a limit.
    limits: Vec<(RegClass, usize, Subset)>,
}

/// For each class that has registers: the preferred ones, the others, and the words of a slot.
type Key = [Option<(PRegSet, PRegSet, usize)>; 3];

fn key(function: &impl Function, env: &MachineEnv) -> Key {
    CLASSES.map(|class| {
        let preferred = env.preferred_regs_by_class[class as usize];
        let others = env.non_preferred_regs_by_class[class as usize];
        let exists = (preferred, others) != (PRegSet::empty(), PRegSet::empty());
        exists.then(|| (preferred, others, function.spillslot_size(class)))
    })
}

pub fn reg(preg: PReg) -> Reg {
    Reg(preg.index() as u8)
}

impl Machine {
    pub fn new(function: &impl Function, env: &MachineEnv, is_checked: bool) -> Result<Self> {
        ensure!(env.fixed_stack_slots.is_empty(), "fixed stack slots are not supported");
        let (key, mut description) = (key(function, env), Description::default());
        // A class without registers keeps a bank that does not exist, so that using it is an error.
        let (mut banks, mut limits) = ([BankId::new(CLASSES.len()); 3], Vec::new());
        for class in CLASSES {
            let Some((preferred, others, words)) = key[class as usize] else { continue };
            let pregs = || preferred.into_iter().chain(others);
            let bytes = (words * WORD_BYTES).try_into()?;
            banks[class as usize] = description.add_bank(bytes, pregs().map(reg));
            for limit in (0..=PReg::MAX_BITS).map(|bits| 1 << bits) {
                let below: RegSet = pregs().filter(|it| it.hw_enc() < limit).map(reg).collect();
                if below != RegSet::EMPTY {
                    limits.push((class, limit, description.add_subset(below)));
                }
            }
        }
        // Cranelift does not say which these are, but they are the integer ones that it avoids.
        let callee_saved = env.non_preferred_regs_by_class[RegClass::Int as usize];
        description.set_callee_saved(callee_saved.into_iter().map(reg).collect());
        let allocator = Allocator::new(bare::Machine::new(&description)?);
        let allocator = if is_checked { allocator.checked() } else { allocator };
        Ok(Self { allocator, key, banks, limits })
    }

    pub fn suits(&self, function: &impl Function, env: &MachineEnv) -> bool {
        self.key == key(function, env) && env.fixed_stack_slots.is_empty()
    }

    pub fn bank(&self, class: RegClass) -> BankId {
        self.banks[class as usize]
    }

    /// A subset that does not exist, if no register qualifies.
    #[cold]
    pub fn below(&self, class: RegClass, limit: usize) -> Subset {
        let limit = limit.min(1 << PReg::MAX_BITS);
        let found = self.limits.iter().find(|&&(of, below, _)| (of, below) == (class, limit));
        found.map_or(Subset::new(self.limits.len()), |&(.., subset)| subset)
    }
}
