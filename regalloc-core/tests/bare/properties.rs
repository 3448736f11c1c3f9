//! What holds of every function. `REGALLOC_TEST_SEEDS=0..100000` asks for more than the usual few.

use std::panic::{self, AssertUnwindSafe};

use fastrand::Rng;
use regalloc_core::ErrorKind;
use regalloc_core::bare::{BankId, Constraint, Reg, Subset, VReg};

use crate::model::{Program, Registers};
use crate::{simulation, vocabulary};

fn for_each_seed(usual: u64, test: impl Fn(&Registers, Program, &mut Rng)) {
    for seed in regalloc_random::seeds(usual) {
        let random = &mut Rng::with_seed(seed);
        let registers = vocabulary::registers(random);
        let program = vocabulary::program(&registers, random);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| test(&registers, program, random)));
        assert!(outcome.is_ok(), "with seed {seed}");
    }
}

#[test]
fn every_operand_finds_its_value() {
    for_each_seed(250, |registers, program, _| {
        let mut allocator = registers.allocator();
        simulation::run(registers, &program, allocator.allocate(&program.function()).unwrap());
    });
}

#[test]
fn damage_is_a_located_error_or_harmless() {
    let refused = std::cell::Cell::new(0);
    for_each_seed(400, |registers, mut program, random| {
        (0..random.u8(1..3)).for_each(|_| _ = damage(&mut program, random));
        match registers.allocator().allocate(&program.function()) {
            Ok(allocation) => simulation::run(registers, &program, allocation),
            Err(error) => {
                assert!(!matches!(error.kind, ErrorKind::Internal(_)), "{error:?}");
                let has_bank = program.vregs.iter().all(|it| it.index() < registers.banks.len());
                assert!(error.inst.is_some() || error.block.is_some() || !has_bank, "{error:?}");
                refused.set(refused.get() + 1);
            }
        }
    });
    assert!(refused.get() > 100, "only {} were refused", refused.get());
}

/// Returns `None` if it finds nothing of the kind that it picks.
fn damage(program: &mut Program, random: &mut Rng) -> Option<()> {
    let vreg = VReg::new(random.usize(..program.vregs.len() + 3));
    let count = program.blocks.len();
    let block = random.choice(&mut program.blocks)?;
    let inst = random.choice(0..block.insts.len())?;
    let operand = random.choice(&mut block.insts[inst].operands);
    match random.u8(..14) {
        0 => operand?.vreg = vreg,
        1 => operand?.is_def ^= true,
        2 => operand?.is_exclusive ^= true,
        3 => operand?.constraint = Constraint::Reuse(random.u16(..6)),
        4 => operand?.constraint = Constraint::Fixed(Reg(random.u8(..))),
        5 => operand?.constraint = Constraint::Within(Subset::new(random.usize(..3))),
        6 => block.insts[inst].clobbers = (0..=u8::MAX).map(Reg).collect(),
        7 => _ = block.insts.remove(inst),
        8 => block.insts.clear(),
        9 => block.params.push(vreg),
        10 => random.choice(&mut block.edges)?.to = random.usize(..=count),
        11 => *random.choice(&mut random.clone().choice(&mut block.edges)?.args)? = vreg,
        12 => *random.choice(&mut program.vregs)? = BankId::new(random.usize(..3)),
        _ => {
            let again = block.insts[inst].operands.clone();
            block.insts[inst].operands.extend(again);
        }
    }
    // A constant is made of its first virtual register alone.
    for inst in program.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        if inst.constant {
            *inst = vocabulary::constant(inst.operands[0].vreg);
        }
    }
    Some(())
}

#[test]
fn earlier_functions_leave_no_trace() {
    for_each_seed(40, |registers, program, random| {
        let mut used = registers.allocator();
        for _ in 0..4 {
            let mut earlier = vocabulary::program(registers, random);
            damage(&mut earlier, random);
            _ = used.allocate(&earlier.function());
        }
        let function = program.function();
        assert_eq!(used.allocate(&function), registers.allocator().allocate(&function));
    });
}

/// Without what only a language's runtime or a debugger asks for.
fn ordinary(mut program: Program) -> Program {
    program.blocks.retain(|block| !block.is_entry);
    for inst in program.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        (inst.located, inst.roots) = Default::default();
    }
    Program { tracked: Vec::new(), ..program }
}

#[test]
fn only_the_machine_keeps_memory() {
    let random = &mut Rng::with_seed(1);
    let registers = vocabulary::registers(random);
    let machine = registers.machine().unwrap();
    let functions: Vec<_> =
        (0..20).map(|_| ordinary(vocabulary::program(&registers, random)).function()).collect();
    let mut allocator = None;
    let mut round = || {
        let allocator =
            allocator.get_or_insert_with(|| regalloc_core::bare::Allocator::new(machine));
        functions.iter().for_each(|function| _ = allocator.allocate(function).unwrap());
    };
    let first = allocation_counter::measure(|| (0..2).for_each(|_| round())).bytes_current;
    let later = allocation_counter::measure(|| (0..3).for_each(|_| round())).bytes_current;
    let freed = allocation_counter::measure(|| drop(allocator)).bytes_current;
    assert!(first > 0);
    assert_eq!((later, first + freed), (0, 0));
}

#[test]
fn a_warm_allocator_hardly_touches_the_heap() {
    for_each_seed(100, |registers, program, _| {
        let mut allocator = regalloc_core::bare::Allocator::new(registers.machine().unwrap());
        let function = ordinary(program.clone()).function();
        let mut allocate =
            || allocation_counter::measure(|| _ = allocator.allocate(&function).unwrap());
        let [cold, _, warm] = [(); 3].map(|()| allocate().count_total);
        let insts: usize = program.blocks.iter().map(|block| block.insts.len()).sum();
        assert!(
            cold > 10 && (warm <= 10.max(cold / 20) || insts > 40),
            "{cold}, then {warm}, for {insts} instructions"
        );
    });
}

#[test]
#[cfg(feature = "mir")]
fn a_dump_replays() {
    use regalloc_core::bare::Allocator;
    use regalloc_core::ir::Origin;

    for_each_seed(60, |registers, program, _| {
        let (machine, function) = (registers.machine().unwrap(), program.function());
        let mut allocator = Allocator::new(machine);
        let (text, target) = (allocator.dump(&function).unwrap(), machine.target());
        let replayed = regalloc_core::mir::parse(target, &text).unwrap().remove(0);
        assert_eq!(regalloc_core::mir::dump(target, &replayed), text);
        let stream = machine.engine().allocate(&replayed).unwrap();
        regalloc_core::check(target, &replayed, &stream).unwrap();
        let repeats = stream.insts.iter().filter(|it| matches!(it.origin, Origin::Remat(_)));
        let edits = allocator.allocate(&function).unwrap().edits().iter();
        let edits = edits.filter(|it| matches!(it.1, regalloc_core::bare::Edit::Repeat { .. }));
        assert_eq!(repeats.count(), edits.count());
    });
}
