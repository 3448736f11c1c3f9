//! The checker judges what the caller gets: damage to any of that is found.

use std::panic::{self, AssertUnwindSafe};

use fastrand::Rng;
use regalloc_core::CheckErrorKind::{self, Class, Form, Overlap, Stream, Value};
use regalloc_core::bare::Constraint::{Fixed, Home, Register};
use regalloc_core::bare::{
    self, Allocation, BankId, Edit, InstId, Location, Operand, Place, Point, Reg,
};

use crate::model::{Program, Registers};
use crate::{simulation, vocabulary};

fn verdict(registers: &Registers, program: &Program, it: &Allocation) -> Option<CheckErrorKind> {
    bare::check(registers.machine().unwrap(), &program.function(), it).err().map(|error| error.kind)
}

/// Two words and a constant outlive a call, so the edits are two spills and then three returns.
fn verdict_after(
    damage: impl FnOnce(&mut [Location], &mut Vec<(Point, Edit)>, &mut u32),
) -> Option<CheckErrorKind> {
    let (mut program, [x, y, k]) = Program::with([0; 3]);
    program.inst(&[Operand::write(x, Fixed(Reg(0))), Operand::write(y, Register)]);
    program.inst(&[]).clobbers = (0..4).map(Reg).collect();
    *program.inst(&[]) = vocabulary::constant(k);
    program.inst(&[]).clobbers = (0..4).map(Reg).collect();
    program.inst(&[x, y, k].map(|it| Operand::read(it, Register)));
    let mut allocation = program.allocate().unwrap();
    let (locations, edits, frame_bytes) = allocation.parts_mut();
    assert_eq!((edits.len(), *frame_bytes), (5, 16));
    damage(locations, edits, frame_bytes);
    verdict(&Registers::small(), &program, &allocation)
}

/// Moves the upper slot, in every edit that names it.
fn relocate(edits: &mut [(Point, Edit)], offset: u32) {
    for (_, edit) in edits {
        if let Edit::Move { from, to, .. } = edit {
            let upper = [from, to].into_iter().filter(|it| **it == Location::Stack(8));
            upper.for_each(|it| *it = Location::Stack(offset));
        }
    }
}

#[test]
fn a_wrong_location_is_rejected() {
    assert_eq!(verdict_after(|_, _, _| {}), None);
    assert_eq!(verdict_after(|at, _, _| at.swap(at.len() - 1, at.len() - 2)), Some(Value));
    assert_eq!(verdict_after(|at, _, _| at.swap(0, 1)), Some(Class));
    assert_eq!(verdict_after(|at, _, _| at[1] = Location::Reg(Reg(8))), Some(Class));
    assert_eq!(verdict_after(|at, _, _| at[1] = at[0]), Some(Overlap));
}

#[test]
fn a_wrong_edit_is_rejected() {
    for position in 0..5 {
        assert_eq!(verdict_after(|_, edits, _| _ = edits.remove(position)), Some(Value));
    }
    assert_eq!(verdict_after(|_, edits, _| edits.swap(0, 4)), Some(Stream));
    let no_constant = Edit::Repeat { inst: InstId::new(0), to: Reg(0) };
    assert_eq!(verdict_after(|_, edits, _| edits[4].1 = no_constant), Some(Form));
}

#[test]
fn a_wrong_frame_is_rejected() {
    assert_eq!(verdict_after(|_, _, bytes| *bytes -= 1), Some(Form));
    for (offset, kind) in [(0, Value), (4, Form), (16, Form)] {
        assert_eq!(verdict_after(|_, edits, _| relocate(edits, offset)), Some(kind));
    }
}

/// A call locates a word at home and a constant, and has a root that is read afterwards.
fn verdict_on_places(damage: impl FnOnce(&mut Allocation)) -> Option<CheckErrorKind> {
    let (mut program, [word, root, k]) = Program::with([0; 3]);
    program.reserved_bytes = 8;
    program.inst(&[Operand::write(word, Home(0)), Operand::write(root, Fixed(Reg(3)))]);
    *program.inst(&[]) = vocabulary::constant(k);
    let call = program.inst(&[]);
    (call.located, call.roots, call.clobbers) =
        (vec![word, k], vec![root], [Reg(0)].into_iter().collect());
    program.inst(&[Operand::read(root, Fixed(Reg(3)))]);
    let mut allocation = program.allocate().unwrap();
    let expected = [
        Place::In(Location::Stack(0)),
        Place::Constant(InstId::new(1)),
        Place::In(Location::Stack(8)),
    ];
    assert_eq!((allocation.located(InstId::new(2)), allocation.edits().len()), (&expected[..], 2));
    damage(&mut allocation);
    verdict(&Registers::small(), &program, &allocation)
}

#[test]
fn a_wrong_place_and_a_stale_copy_of_a_root_are_rejected() {
    let (reg, stack) =
        (|it| Place::In(Location::Reg(Reg(it))), |it| Place::In(Location::Stack(it)));
    assert_eq!(verdict_on_places(|_| {}), None);
    for (position, place, kind) in [
        (0, reg(1), Value),
        (0, reg(0), Overlap),
        (0, stack(8), Overlap),
        (1, Place::Constant(InstId::new(0)), Value),
        (2, reg(3), Class),
        (2, stack(0), Overlap),
    ] {
        assert_eq!(
            verdict_on_places(|it| it.places_mut()[position] = place),
            Some(kind),
            "{place}"
        );
    }
    // The root's register outlasts the call, but what it holds is stale.
    assert_eq!(verdict_on_places(|it| _ = it.parts_mut().1.pop()), Some(Value));
    let into_home =
        Edit::Move { from: Location::Reg(Reg(3)), to: Location::Stack(0), bank: BankId::new(0) };
    assert_eq!(verdict_on_places(|it| it.parts_mut().1[1].1 = into_home), Some(Form));
}

fn damage(allocation: &mut Allocation, registers: &Registers, random: &mut Rng) -> Option<()> {
    let frame_bytes = allocation.frame_bytes();
    let elsewhere = match random.bool() {
        true => Location::Reg(*random.clone().choice(&random.choice(&registers.banks)?.1)?),
        false => Location::Stack(random.u32(..=frame_bytes) & !3),
    };
    if random.u8(..4) == 0 {
        *random.choice(allocation.places_mut())? = Place::In(elsewhere);
        return Some(());
    }
    let (locations, edits, frame_bytes) = allocation.parts_mut();
    let position = random.choice(0..edits.len())?;
    match (random.u8(..6), &mut edits[position].1) {
        (0, _) => *random.choice(locations)? = elsewhere,
        (1, Edit::Move { from, to, .. }) if elsewhere != *to => *from = elsewhere,
        (2, Edit::Move { from, to, .. }) if elsewhere != *from => *to = elsewhere,
        (3, _) => *frame_bytes = frame_bytes.checked_sub(1)?,
        (4, _) => edits.swap(position, position.checked_sub(1)?),
        _ => _ = edits.remove(position),
    }
    Some(())
}

#[test]
fn whatever_passes_runs_rightly() {
    let mut rejected = 0;
    for seed in 0..400 {
        let random = &mut Rng::with_seed(seed);
        let registers = vocabulary::registers(random);
        let program = Program { tracked: Vec::new(), ..vocabulary::program(&registers, random) };
        let mut allocation = registers.allocator().allocate(&program.function()).unwrap().clone();
        damage(&mut allocation, &registers, random);
        if verdict(&registers, &program, &allocation).is_some() {
            rejected += 1;
        } else {
            let run = AssertUnwindSafe(|| simulation::run(&registers, &program, &allocation));
            assert!(panic::catch_unwind(run).is_ok(), "with seed {seed}");
        }
    }
    assert!(rejected > 200, "only {rejected} were rejected");
}
