//! A target's names, hashed once for a whole file.

use crate::prelude::FxHashMap;
use crate::tables::{ClassId, OpcodeId, RegId, SubRegId, Target};

type Index<T> = FxHashMap<&'static str, T>;

pub(super) struct Names {
    pub opcodes: Index<OpcodeId>,
    pub regs: Index<RegId>,
    pub sub_regs: Index<SubRegId>,
    pub classes: Index<ClassId>,
    /// What each named mask preserves.
    pub masks: Index<&'static [RegId]>,
}

impl Names {
    pub fn new(target: &Target) -> Self {
        Self {
            opcodes: index(target.opcodes.iter().map(|opcode| opcode.name), OpcodeId::new),
            regs: index(target.regs.iter().map(|reg| reg.name), RegId::new),
            sub_regs: index(target.sub_regs.iter().map(|sub| sub.name), SubRegId::new),
            classes: index(target.classes.iter().map(|class| class.name), ClassId::new),
            masks: target.masks.iter().map(|mask| (mask.name, mask.preserved)).collect(),
        }
    }
}

fn index<T>(names: impl Iterator<Item = &'static str>, id: fn(usize) -> T) -> Index<T> {
    names.enumerate().map(|(position, name)| (name, id(position))).collect()
}
