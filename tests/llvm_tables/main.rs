//! Holds the descriptions against LLVM's own tables.
//!
//! A description is written by hand, and a slip in it is one that the checker would share. So
//! `probe.cpp` asks LLVM the same questions, and `compare` lists every answer that differs. Both
//! work for any target; a target's module says which subtarget to ask, and what it leaves out.

mod amdgpu;
mod compare;
mod probe;
mod x86_64;
