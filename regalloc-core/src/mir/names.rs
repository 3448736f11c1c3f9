//! A target's names, hashed once for a whole file.

use crate::prelude::FxHashMap;
use crate::tables::{ClassId, OpcodeId, RegId, SubRegId, Target};

/// Below so many bytes, hashing every opcode would take longer than searching for those in use.
const SHORT_TEXT: usize = 16 << 10;

type Index<T> = FxHashMap<&'static str, T>;

pub(super) struct Names {
    /// Empty for a short text.
    opcodes: Index<OpcodeId>,
    pub regs: Index<RegId>,
    pub sub_regs: Index<SubRegId>,
    pub classes: Index<ClassId>,
    /// What each named mask preserves.
    pub masks: Index<&'static [RegId]>,
}

impl Names {
    pub fn new(target: &Target, text: &str) -> Self {
        let opcodes = if text.len() < SHORT_TEXT { &[] } else { target.opcodes };
        Self {
            opcodes: index(opcodes.iter().map(|opcode| opcode.name), OpcodeId::new),
            regs: index(target.regs.iter().map(|reg| reg.name), RegId::new),
            sub_regs: index(target.sub_regs.iter().map(|sub| sub.name), SubRegId::new),
            classes: index(target.classes.iter().map(|class| class.name), ClassId::new),
            masks: target.masks.iter().map(|mask| (mask.name, mask.preserved)).collect(),
        }
    }

    #[inline]
    pub fn opcode(&self, target: &Target, name: &str) -> Option<OpcodeId> {
        if self.opcodes.is_empty() {
            target.opcode_named(name)
        } else {
            self.opcodes.get(name).copied()
        }
    }
}

fn index<T>(names: impl Iterator<Item = &'static str>, id: fn(usize) -> T) -> Index<T> {
    names.enumerate().map(|(position, name)| (name, id(position))).collect()
}
