//! The numbers by which the parts of a function refer to each other.

use crate::entity::entity;

entity! {
    /// A basic block.
    pub struct BlockId(u32);
}
entity! {
    /// An instruction of the input.
    pub struct InstId(u32);
}
entity! {
    /// A virtual register. It may be written any number of times.
    pub struct VReg(u32);
}
entity! {
    /// A spill slot that the allocator made.
    pub struct SlotId(u32);
}
entity! {
    /// One of a function's call masks.
    pub struct MaskId(u32);
}
entity! {
    /// One of a function's symbols.
    pub struct SymbolId(u32);
}
