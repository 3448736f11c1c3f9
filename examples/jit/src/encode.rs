//! Turns allocated instructions into machine code, with `dynasm`.
//!
//! Besides what was selected, the allocator writes moves, spills and reloads, and the other forms
//! of each opcode that `regalloc-x86_64 describe` lists: with a slot for an operand, or as a `lea`.

#![allow(clippy::useless_conversion, reason = "`dynasm!` converts every register number")]

use anyhow::{Context, Result, bail};
use dynasmrt::x64::Assembler;
use dynasmrt::{AssemblyOffset, DynamicLabel, DynasmApi, DynasmLabelApi, ExecutableBuffer};
use regalloc_core::typed::{Allocated, Code, Frame, Imm, Optional};

use crate::select::{EQUAL, NOT_LESS};
use crate::x86_64::{Inst, Machine, Reg, group};

macro_rules! asm {
    ($assembler:expr, $($code:tt)*) => { dynasmrt::dynasm!($assembler ; .arch x64 ; $($code)*) };
}

/// The code of all the functions, and where the last one starts.
pub fn encode(functions: &[Code<Machine>]) -> Result<(ExecutableBuffer, AssemblyOffset)> {
    let mut assembler = Assembler::new()?;
    let entries = Vec::from_iter(functions.iter().map(|_| assembler.new_dynamic_label()));
    let mut start = assembler.offset();
    for (code, &entry) in functions.iter().zip(&entries) {
        start = assembler.offset();
        assembler.dynamic_label(entry);
        let labels = (0..code.label_count()).map(|_| assembler.new_dynamic_label()).collect();
        Encoder { assembler: &mut assembler, entries: &entries, labels, frame: code.frame() }
            .function(code)?;
    }
    assembler.commit()?;
    Ok((assembler.finalize().ok().context("the code is still being read")?, start))
}

struct Encoder<'a> {
    assembler: &'a mut Assembler,
    entries: &'a [DynamicLabel],
    labels: Vec<DynamicLabel>,
    frame: &'a Frame<Machine>,
}

impl Encoder<'_> {
    fn function(&mut self, code: &Code<Machine>) -> Result<()> {
        self.prologue();
        for block in code.blocks() {
            self.assembler.dynamic_label(self.labels[block.label.id()]);
            block.insts.iter().try_for_each(|placed| self.inst(placed.inst))?;
        }
        Ok(())
    }

    fn prologue(&mut self) {
        for &reg in self.frame.saved() {
            asm!(self.assembler, push Rq(n(reg)));
        }
        asm!(self.assembler, sub rsp, spill_area(self.frame));
    }

    fn epilogue(&mut self) {
        asm!(self.assembler, add rsp, spill_area(self.frame));
        for &reg in self.frame.saved().iter().rev() {
            asm!(self.assembler, pop Rq(n(reg)));
        }
        asm!(self.assembler, ret);
    }

    fn inst(&mut self, inst: Inst<Allocated>) -> Result<()> {
        let (out, frame) = (&mut *self.assembler, self.frame);
        let at = |address: group::addr<Allocated>| match address.base {
            Optional::Slot(slot) => frame.offset(slot) as i32,
            _ => unreachable!("the language has no memory but slots"),
        };
        match inst {
            Inst::COPY { d, s } => asm!(out, mov Rq(n(d)), Rq(n(s))),
            Inst::XCHG64rr { d, e, .. } => asm!(out, xchg Rq(n(d)), Rq(n(e))),
            Inst::MOV64rm { d, mem } => asm!(out, mov Rq(n(d)), [rsp + at(mem)]),
            Inst::MOV64mr { mem, s } => asm!(out, mov[rsp + at(mem)], Rq(n(s))),
            Inst::MOV64ri { d, k: Imm::Int(k) } => asm!(out, mov Rq(n(d)), QWORD k),
            Inst::MOV64mi32 { mem, k: Imm::Int(k) } => {
                asm!(out, mov QWORD [rsp + at(mem)], k as i32)
            }

            Inst::ADD64rr { d, b, .. } => asm!(out, add Rq(n(d)), Rq(n(b))),
            Inst::ADD64rm { d, mem, .. } => asm!(out, add Rq(n(d)), [rsp + at(mem)]),
            Inst::ADD64mr { mem, b } => asm!(out, add[rsp + at(mem)], Rq(n(b))),
            Inst::LEA64r {
                d,
                mem: group::addr { base: Optional::Reg(a), index: Optional::Reg(b), .. },
            } => {
                asm!(out, lea Rq(n(d)), [Rq(n(a)) + Rq(n(b))]);
            }
            Inst::SUB64rr { d, b, .. } => asm!(out, sub Rq(n(d)), Rq(n(b))),
            Inst::SUB64rm { d, mem, .. } => asm!(out, sub Rq(n(d)), [rsp + at(mem)]),
            Inst::SUB64mr { mem, b } => asm!(out, sub[rsp + at(mem)], Rq(n(b))),
            Inst::XOR64rr { d, b, .. } => asm!(out, xor Rq(n(d)), Rq(n(b))),
            Inst::XOR64rm { d, mem, .. } => asm!(out, xor Rq(n(d)), [rsp + at(mem)]),
            Inst::XOR64mr { mem, b } => asm!(out, xor[rsp + at(mem)], Rq(n(b))),
            Inst::IMUL64rr { d, b, .. } => asm!(out, imul Rq(n(d)), Rq(n(b))),
            Inst::IMUL64rm { d, mem, .. } => asm!(out, imul Rq(n(d)), [rsp + at(mem)]),
            Inst::DIV64r { a } => asm!(out, div Rq(n(a))),
            Inst::DIV64m { mem } => asm!(out, div QWORD [rsp + at(mem)]),

            Inst::CMP64rr { a, b } => asm!(out, cmp Rq(n(a)), Rq(n(b))),
            Inst::CMP64rm { a, mem } => asm!(out, cmp Rq(n(a)), [rsp + at(mem)]),
            Inst::CMP64mr { mem, b } => asm!(out, cmp[rsp + at(mem)], Rq(n(b))),
            Inst::CMP64ri32 { a, k: Imm::Int(k) } => asm!(out, cmp Rq(n(a)), k as i32),
            Inst::CMP64mi32 { mem, k: Imm::Int(k) } => {
                asm!(out, cmp QWORD [rsp + at(mem)], k as i32)
            }

            Inst::JMP_1 { target } => asm!(out, jmp =>self.labels[target.id()]),
            Inst::JCC_1 { target, condition: Imm::Int(EQUAL) } => {
                asm!(out, je =>self.labels[target.id()])
            }
            Inst::JCC_1 { target, condition: Imm::Int(NOT_LESS) } => {
                asm!(out, jge =>self.labels[target.id()])
            }
            Inst::CALL64pcrel32 { callee: Imm::Symbol(callee) } => {
                asm!(out, call =>self.entries[callee])
            }
            Inst::RET64 {} => self.epilogue(),
            _ => bail!("cannot encode {inst:?}"),
        }
        Ok(())
    }
}

/// The register's encoding.
fn n(reg: Reg) -> u8 {
    reg.number() as u8
}

/// Room for the slots, below the return address and the saved registers, that leaves the stack
/// aligned for a call.
fn spill_area(frame: &Frame<Machine>) -> i32 {
    let above = 8 * (1 + frame.saved().len() as u32);
    ((above + frame.size()).next_multiple_of(16) - above) as i32
}
