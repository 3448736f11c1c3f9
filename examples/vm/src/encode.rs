//! Turns allocated instructions into machine code, and what they locate into the maps of its sites.

#![allow(clippy::useless_conversion, reason = "`dynasm!` converts every register number")]

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use dynasmrt::x64::Assembler;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, dynasm};
use regalloc_core::ir::InstId;
use regalloc_core::typed::{Allocated, Block, Code, Imm, Optional, Origin, Place, Placed};

use crate::bytecode::members;
use crate::native::{Location, Native, Site};
use crate::runtime;
use crate::select::{COLLECT, EQUAL, FRAME, NOT_LESS, Notes, UNEQUAL, VM};
use crate::state::Vm;
use crate::x86_64::{Inst, Machine, Reg, group};

/// If it `counts_guards`, the code fails a guard once the machine has no more of them to go.
pub fn encode(code: &Code<Machine>, notes: &Notes, counts_guards: bool) -> Result<Native> {
    let site = |&(inst, pc, live)| Site {
        pc,
        locals: members(live).zip(locations(code, notes, inst)).collect(),
    };
    let (sites, mut out) = (Box::from_iter(notes.sites.iter().map(site)), Assembler::new()?);
    let labels = (0..code.label_count()).map(|_| out.new_dynamic_label()).collect();
    let guards = if counts_guards { &notes.guards[..] } else { &[] };
    let by_inst = notes.sites.iter().map(|it| it.0).zip(&sites).collect();
    let (mut encoder, mut entries) =
        (Encoder { out, code, labels, guards, sites: by_inst }, HashMap::new());
    for block in code.blocks() {
        if let Some(&pc) = notes.entries.get(&block.label.id().index()) {
            entries.insert(pc, encoder.out.offset());
            encoder.prologue();
        }
        encoder.out.dynamic_label(encoder.labels[block.label.id()]);
        block.insts.iter().try_for_each(|&placed| encoder.placed(placed))?;
    }
    encoder.out.commit()?;
    let memory = encoder.out.finalize().ok().context("the code is still being read")?;
    Ok(Native { memory, entries, sites })
}

fn locations(code: &Code<Machine>, notes: &Notes, inst: InstId) -> impl Iterator<Item = Location> {
    code.located(inst).iter().map(|&place| match place {
        Place::Reg(reg) => Location::Register(reg.number()),
        Place::Constant(inst) => Location::Constant(notes.constants[&inst]),
        Place::Slot(slot) => match code.frame().home(slot) {
            Some(local) => Location::Home(local as usize),
            None => Location::Spilled(code.frame().offset(slot) as usize / 8),
        },
    })
}

struct Encoder<'a> {
    out: Assembler,
    code: &'a Code<Machine>,
    labels: Vec<DynamicLabel>,
    guards: &'a [InstId],
    sites: HashMap<InstId, &'a Site>,
}

/// The register's encoding.
fn n(reg: Reg) -> u8 {
    reg.number() as u8
}

impl Encoder<'_> {
    /// The registers to save, and the room below them, which leaves the stack aligned for a call.
    fn frame(&self) -> (Vec<Reg>, i32) {
        let saved = [self.code.frame().saved(), &[VM, FRAME]].concat();
        let above = 8 * (1 + saved.len() as u32);
        (saved, ((above + self.code.frame().size()).next_multiple_of(16) - above) as i32)
    }

    fn prologue(&mut self) {
        let (saved, room) = self.frame();
        saved.into_iter().for_each(|reg| dynasm!(self.out; .arch x64; push Rq(n(reg))));
        dynasm!(self.out; .arch x64; sub rsp, room; mov Rq(n(VM)), rdi; mov Rq(n(FRAME)), rsi);
    }

    fn epilogue(&mut self) {
        let (saved, room) = self.frame();
        dynasm!(self.out; .arch x64; add rsp, room);
        saved.into_iter().rev().for_each(|reg| dynasm!(self.out; .arch x64; pop Rq(n(reg))));
        dynasm!(self.out; .arch x64; ret);
    }

    fn placed(&mut self, Placed { inst, origin, .. }: Placed<Machine>) -> Result<()> {
        match (inst, origin) {
            (Inst::RET64 {}, _) => self.epilogue(),
            (Inst::TRAP {}, Origin::Kept(id)) => self.exit(id),
            (Inst::CALL64pcrel32 { callee: Imm::Symbol(callee) }, Origin::Kept(id)) => {
                let [collect, call] = [runtime::collect as *const (), runtime::call as *const ()];
                dynasm!(self.out; .arch x64; mov rdx, rsp);
                self.call_runtime(if callee.index() == COLLECT { collect } else { call }, id);
            }
            (Inst::JMP_1 { target }, _) => {
                dynasm!(self.out; .arch x64; jmp =>self.labels[target.id()])
            }
            (Inst::JCC_1 { target, condition: Imm::Int(condition) }, Origin::Kept(id)) => {
                self.branch(id, condition, target)?
            }
            _ => self.plain(inst).with_context(|| format!("cannot encode {inst}"))?,
        }
        Ok(())
    }

    fn call_runtime(&mut self, function: *const (), site: InstId) {
        let site: *const Site = self.sites[&site];
        dynasm!(self.out; .arch x64
            ; mov rdi, Rq(n(VM))
            ; mov rsi, QWORD site.expose_provenance() as i64
            ; mov rax, QWORD function as i64
            ; call rax
        );
    }

    /// Shows the runtime all registers, and returns.
    fn exit(&mut self, site: InstId) {
        (0..16).rev().for_each(|number: u8| dynasm!(self.out; .arch x64; push Rq(number)));
        dynasm!(self.out; .arch x64; lea rdx, [rsp + 16 * 8]; mov rcx, Rq(n(FRAME)); mov r8, rsp);
        self.call_runtime(runtime::deoptimise as *const (), site);
        dynasm!(self.out; .arch x64; add rsp, 16 * 8);
        self.epilogue();
    }

    fn branch(&mut self, inst: InstId, condition: i64, target: Block) -> Result<()> {
        let target = self.labels[target.id()];
        match condition {
            EQUAL => dynasm!(self.out; .arch x64; je =>target),
            UNEQUAL => dynasm!(self.out; .arch x64; jne =>target),
            NOT_LESS => dynasm!(self.out; .arch x64; jge =>target),
            _ => bail!("cannot encode condition {condition}"),
        }
        if self.guards.contains(&inst) {
            dynasm!(self.out; .arch x64; dec QWORD [Rq(n(VM)) + Vm::GUARDS_TO_GO]; jz =>target);
        }
        Ok(())
    }

    /// A base and an offset. A home is in the interpreter's frame.
    fn address(&self, address: group::addr<Allocated>) -> Option<(u8, i32)> {
        let frame = self.code.frame();
        match (address.base, address.disp) {
            (Optional::Reg(base), Imm::Int(offset)) => Some((n(base), offset as i32)),
            (Optional::Slot(slot), _) => Some(match frame.home(slot) {
                Some(local) => (n(FRAME), 8 * local as i32),
                None => (n(Reg::rsp), frame.offset(slot) as i32),
            }),
            _ => None,
        }
    }

    /// What was selected, the allocator's own instructions, and the other forms of each.
    fn plain(&mut self, inst: Inst<Allocated>) -> Option<()> {
        macro_rules! asm {
            ($($code:tt)*) => { dynasm!(self.out; .arch x64; $($code)*) };
        }
        /// With the base and the offset of an address.
        macro_rules! memory {
            ($address:ident as ($base:ident, $offset:ident), $($code:tt)*) => {{
                let ($base, $offset) = self.address($address)?;
                asm!($($code)*)
            }};
        }
        match inst {
            Inst::COPY { d, s } => asm!(mov Rq(n(d)), Rq(n(s))),
            Inst::XCHG64rr { d, e, .. } => asm!(xchg Rq(n(d)), Rq(n(e))),
            Inst::MOV64ri { d, k: Imm::Int(k) } => asm!(mov Rq(n(d)), QWORD k),
            Inst::MOV64rm { d, mem } => memory!(mem as (r, at), mov Rq(n(d)), [Rq(r) + at]),
            Inst::MOV64mr { mem, s } => memory!(mem as (r, at), mov[Rq(r) + at], Rq(n(s))),
            Inst::MOV64mi32 { mem, k: Imm::Int(k) } => {
                memory!(mem as (r, at), mov QWORD [Rq(r) + at], k as i32)
            }
            Inst::LEA64r { d, mem: mem @ group::addr { index: Optional::Reg(index), .. } } => {
                memory!(mem as (r, at), lea Rq(n(d)), [Rq(r) + Rq(n(index)) + at]);
            }
            Inst::LEA64r { d, mem } => memory!(mem as (r, at), lea Rq(n(d)), [Rq(r) + at]),
            Inst::ADD64rr { d, b, .. } => asm!(add Rq(n(d)), Rq(n(b))),
            Inst::ADD64rm { d, mem, .. } => memory!(mem as (r, at), add Rq(n(d)), [Rq(r) + at]),
            Inst::ADD64mr { mem, b } => memory!(mem as (r, at), add[Rq(r) + at], Rq(n(b))),
            Inst::ADD64ri32 { d, k: Imm::Int(k), .. } => asm!(add Rq(n(d)), k as i32),
            Inst::ADD64mi32 { mem, k: Imm::Int(k) } => {
                memory!(mem as (r, at), add QWORD [Rq(r) + at], k as i32)
            }
            Inst::SUB64rr { d, b, .. } => asm!(sub Rq(n(d)), Rq(n(b))),
            Inst::SUB64rm { d, mem, .. } => memory!(mem as (r, at), sub Rq(n(d)), [Rq(r) + at]),
            Inst::SUB64mr { mem, b } => memory!(mem as (r, at), sub[Rq(r) + at], Rq(n(b))),
            Inst::CMP64rr { a, b } => asm!(cmp Rq(n(a)), Rq(n(b))),
            Inst::CMP64rm { a, mem } => memory!(mem as (r, at), cmp Rq(n(a)), [Rq(r) + at]),
            Inst::CMP64mr { mem, b } => memory!(mem as (r, at), cmp[Rq(r) + at], Rq(n(b))),
            Inst::TEST64ri32 { a, k: Imm::Int(k) } => asm!(test Rq(n(a)), k as i32),
            Inst::TEST64mi32 { mem, k: Imm::Int(k) } => {
                memory!(mem as (r, at), test QWORD [Rq(r) + at], k as i32)
            }
            _ => return None,
        }
        Some(())
    }
}
