//! Random programs must compute what their source does, and random misuse must give an error.

use std::collections::HashSet;
use std::mem::discriminant;

use fastrand::Rng;
use regalloc_core::ir::{Operand, SlotId, SymbolId};
use regalloc_core::typed::{Allocator, Block, Builder, Function, Imm, Optional, Origin, Value};
use regalloc_core::{ErrorKind, mir};

use crate::riscv64::class::{fpr64, gpr};
use crate::riscv64::{Inst, Machine, Reg, SubReg, TARGET, group};
use crate::vocabulary::{build, program};
use crate::{builder, observe, setup, simulation};

/// Some of each kind, so that few values fit and calls leave fewer still.
const REGS: [Reg; 8] = [Reg::x10, Reg::x11, Reg::x8, Reg::x12, Reg::x9, Reg::x5, Reg::x18, Reg::x6];

fn builder_with_few_registers(rng: &mut Rng) -> Builder<Machine> {
    Builder::new("a \"random\" function", &setup().only(&REGS[..rng.usize(4..=REGS.len())]))
}

#[test]
fn random_programs_compute_what_their_source_does() {
    let mut allocator = Allocator::new().checked();
    let (mut origins, mut redirected) = (HashSet::new(), 0);
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let (program, mut builder) = (program(&mut rng), builder_with_few_registers(&mut rng));
        let labels = build(&program, &mut builder, &mut |_, _, _| {});
        let first_new_label = builder.block();
        let function = builder.finish().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let code = allocator.allocate(&function);
        let code = code.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(simulation::run(&program, &labels, &code), Ok(()), "seed {seed}");
        assert_replays(&function, seed);
        origins.extend(code.insts().iter().map(|placed| discriminant(&placed.origin)));
        let entries = code.blocks().flat_map(|block| block.table);
        redirected += entries.filter(|&&entry| entry > first_new_label).count();
    }
    for origin in [Origin::Move, Origin::Spill, Origin::Reload, Origin::Jump] {
        assert!(origins.contains(&discriminant(&origin)), "no program had a {origin:?}");
    }
    assert!(redirected > 0, "no edge of a jump table was split");
}

/// The function's dump reads back as a function that is allocated in the same way.
fn assert_replays(function: &Function<Machine>, seed: u64) {
    let text = mir::dump(&TARGET, function.ir());
    let read = mir::parse(&TARGET, &text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let [built, replayed] = [function.ir(), &read[0]].map(|function| {
        let allocation = regalloc_core::Allocator::new(&TARGET).allocate(function).unwrap();
        // Symbols and masks are numbered anew.
        let is_renumbered = |it: &&Operand| matches!(it, Operand::Symbol(_) | Operand::Mask(_));
        let operands = allocation.operands.iter().filter(|it| !is_renumbered(it)).copied();
        (Vec::from_iter(allocation.insts.iter().map(|inst| inst.opcode)), Vec::from_iter(operands))
    });
    assert!(built == replayed, "seed {seed}\n{text}");
}

#[test]
fn random_misuse_of_the_builder_is_an_error_and_never_a_panic() {
    let mut other = builder();
    let (foreign_value, foreign_block) = (other.value(), other.block());
    let mut allocator = Allocator::new().checked();
    let (mut causes, mut accepted) = (HashSet::new(), 0);
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let (program, mut builder) = (program(&mut rng), builder_with_few_registers(&mut rng));
        build(&program, &mut builder, &mut |builder, values, labels| {
            if rng.u8(..12) == 0 {
                let values = [values, values, values, &[foreign_value, builder.value()]].concat();
                let labels = [labels, labels, &[foreign_block, builder.block()]].concat();
                Vandal { rng: &mut rng, values: &values, labels: &labels }.strike(builder);
            }
        });
        match builder.finish().and_then(|it| allocator.allocate(&it).map(|_| it)) {
            Ok(function) => {
                accepted += 1;
                assert_replays(&function, seed);
            }
            Err(error) => match error.kind {
                ErrorKind::Internal(_) => panic!("seed {seed}: {error}"),
                ErrorKind::Malformed(cause) => _ = causes.insert(discriminant(&cause)),
                _ => {}
            },
        }
    }
    assert!(causes.len() >= 15 && accepted >= 300, "{} causes, {accepted} accepted", causes.len());
}

struct Vandal<'a> {
    rng: &'a mut Rng,
    values: &'a [Value<gpr>],
    labels: &'a [Block],
}

impl Vandal<'_> {
    fn strike(&mut self, builder: &mut Builder<Machine>) {
        let (a, b, target, reg) = (self.value(), self.value(), self.label(), self.reg());
        match self.rng.u8(..16) {
            0 => builder.begin(target),
            1 => _ = builder.param::<gpr>(target),
            2 | 3 => builder.pass(a, b),
            4 => builder.frequency(target, self.rng.u32(..) >> self.rng.u8(..32)),
            5 => builder.unreachable(),
            6 => _ = builder.argument::<gpr>(reg),
            7 => _ = builder.push(Inst::BLT { a, b, target }),
            8 => {
                _ = builder.push(Inst::PseudoBRIND { target: a, offset: 0.into() }).table([target])
            }
            9 => _ = builder.push(observe(a)).targets([target]),
            10 => _ = builder.push(Inst::LD { d: a, mem: self.address() }).invariant(),
            11 => _ = builder.push(Inst::COPY { d: a.any(), s: b.any() }),
            12 => _ = builder.push(Inst::EH_LABEL { subject: Operand::Symbol(self.symbol()) }),
            13 => _ = builder.push(observe(a)).input(reg, a).input(self.reg(), b),
            14 => {
                _ = builder.push(Inst::ADD { d: a, a, b }).output(reg, b).preserves(&[self.reg()])
            }
            _ => _ = builder.call(Inst::PseudoCALLIndirect { callee: a }).input(reg, b),
        }
    }

    fn value(&mut self) -> Value<gpr> {
        let value = *self.rng.choice(self.values).unwrap();
        match self.rng.u8(..24) {
            0 => Value::fixed(self.reg()),
            1 => value.undef(),
            2 => value.part(*self.rng.choice(SubReg::ALL).unwrap()),
            3 => value.any().cast::<fpr64>().any().cast(),
            _ => value,
        }
    }

    fn label(&mut self) -> Block {
        *self.rng.choice(self.labels).unwrap()
    }

    fn reg(&mut self) -> Reg {
        let regs = if self.rng.bool() { Reg::ALL } else { &REGS };
        *self.rng.choice(regs).unwrap()
    }

    fn symbol(&mut self) -> SymbolId {
        SymbolId::new(self.rng.usize(..4))
    }

    fn address(&mut self) -> group::addr<regalloc_core::typed::Virtual> {
        let base = match self.rng.u8(..4) {
            0 => Optional::Slot(SlotId::new(0)),
            1 => Optional::Absent,
            2 => Optional::Imm(Imm::Symbol(self.symbol())),
            _ => self.value().into(),
        };
        group::addr { base, offset: self.rng.i64(..).into() }
    }
}
