//! Functions as Cranelift hands them over, kept so that they can be allocated again without it.

use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use regalloc2::serialize::SerializableFunction;
use regalloc2::{Block, Function, Inst, InstRange, MachineEnv, Operand, PRegSet, RegClass, VReg};

/// The start of a file. What follows is regalloc2's own serialised form.
const HEADER: &[u8] = b"regalloc2 0.15 functions, version 1\n";

/// The sizes of a small function, in instructions.
const SMALL: RangeInclusive<usize> = 15..=25;

/// Some functions, each with its machine.
#[derive(Default)]
pub struct Capture(pub Vec<SerializableFunction>);

impl Capture {
    /// Adds a copy of a function, and returns that.
    pub fn add(&mut self, function: &dyn Function, env: &MachineEnv) -> &SerializableFunction {
        self.0.push_mut(SerializableFunction::new(&Forwarded { function, env }, env.clone()))
    }

    /// How many instructions the functions have together.
    pub fn instructions(&self) -> usize {
        self.0.iter().map(Function::num_insts).sum()
    }

    /// Copies of the functions that have about 20 instructions.
    pub fn small(&self) -> Self {
        let mut small = Self::default();
        for function in self.0.iter().filter(|it| SMALL.contains(&it.num_insts())) {
            small.add(function, function.machine_env());
        }
        small
    }

    /// Writes a file for [`Self::load`].
    pub fn save(&self, path: &Path) -> Result<()> {
        let bytes = postcard::to_extend(&self.0, HEADER.to_vec())?;
        fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Reads a file that [`Self::save`] wrote.
    pub fn load(path: &Path) -> Result<Self> {
        let read = || {
            let bytes = fs::read(path)?;
            ensure!(bytes.starts_with(HEADER), "it is not a capture of this version");
            Ok(Self(postcard::from_bytes(&bytes[HEADER.len()..])?))
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }
}

/// The same function, but that it can be asked the slot size of a class that its machine lacks.
struct Forwarded<'a> {
    function: &'a dyn Function,
    env: &'a MachineEnv,
}

macro_rules! forward {
    ($($method:ident($($name:ident: $type:ty),*) -> $result:ty;)*) => {
        $(fn $method(&self, $($name: $type),*) -> $result {
            self.function.$method($($name),*)
        })*
    };
}

impl Function for Forwarded<'_> {
    forward! {
        num_insts() -> usize;
        num_blocks() -> usize;
        num_vregs() -> usize;
        entry_block() -> Block;
        block_insns(block: Block) -> InstRange;
        block_succs(block: Block) -> &[Block];
        block_preds(block: Block) -> &[Block];
        block_params(block: Block) -> &[VReg];
        is_block_cold(block: Block) -> bool;
        is_ret(inst: Inst) -> bool;
        is_branch(inst: Inst) -> bool;
        branch_blockparams(block: Block, inst: Inst, successor: usize) -> &[VReg];
        inst_operands(inst: Inst) -> &[Operand];
        inst_clobbers(inst: Inst) -> PRegSet;
        multi_spillslot_named_by_last_slot() -> bool;
        allow_multiple_vreg_defs() -> bool;
        debug_value_labels() -> &[(VReg, Inst, Inst, u32)];
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        match self.env.preferred_regs_by_class[class as usize] == PRegSet::empty() {
            true => 1,
            false => self.function.spillslot_size(class),
        }
    }
}
