//! Control, masks and moves.

use crate::code::{EXEC, FIRST_AGPR, File, Function, Input, Inst, M0, Part, Place, SCC, VCC};
use crate::explore::Dice;
use crate::meaning::{Condition, Logic, Meaning};
use crate::trace::{Halt, Trace};
use crate::wave::{Threads, Wave};
use crate::word::Word;

const SCC_PLACE: Place = Place::new(File::Scalar, SCC, 1);

/// One execution of a function.
pub struct Run<'a, T> {
    function: &'a Function<'a>,
    dice: &'a Dice,
    pub wave: Wave,
    pub trace: T,
    pub steps: usize,
    events: u64,
    /// For each block, the events before some thread was first enabled in it.
    pub arrivals: Vec<Option<u64>>,
    /// An instruction's results wait here until it has read all of its inputs.
    results: Vec<(Place, usize, usize, Word)>,
}

enum Next {
    Inst,
    Block(usize),
    Return,
}

impl<'a, T: Trace<'a>> Run<'a, T> {
    pub fn new(function: &'a Function<'a>, dice: &'a Dice, trace: T) -> Self {
        let wave = Wave::new(function, dice.seed);
        let arrivals = vec![None; function.blocks.len()];
        Self { function, dice, arrivals, wave, trace, steps: 0, events: 0, results: Vec::new() }
    }

    /// Runs at most `fuel` instructions.
    pub fn execute(&mut self, fuel: usize) -> Result<(), Halt> {
        let mut position = 0;
        while let Some(block) = self.function.blocks.get(position) {
            let current = position;
            position += 1;
            self.arrive(current);
            for inst in &block.insts {
                self.steps += 1;
                if self.steps > fuel {
                    return Err(Halt::OutOfFuel);
                }
                let next = self.step(inst)?;
                self.arrive(current);
                match next {
                    Next::Inst => continue,
                    Next::Block(target) => position = target,
                    Next::Return => return Ok(()),
                }
                break;
            }
        }
        Ok(())
    }

    fn arrive(&mut self, block: usize) {
        if self.wave.exec().0 != 0 {
            self.arrivals[block].get_or_insert(self.events);
        }
    }

    /// A random number for the current event.
    pub fn throw(&self) -> u64 {
        self.dice.throw(self.events)
    }

    fn step(&mut self, inst: &'a Inst<'a>) -> Result<Next, Halt> {
        let jump = || inst.target().map_or(Next::Inst, Next::Block);
        match inst.meaning {
            Meaning::Jump => return Ok(jump()),
            Meaning::Branch(condition, if_nonzero) => {
                let taken = self.test(inst, condition)? == if_nonzero;
                return Ok(if taken { jump() } else { Next::Inst });
            }
            Meaning::Return => return self.effect(inst).map(|()| Next::Return),
            _ => {}
        }
        for output in inst.outputs.iter().filter(|output| output.early) {
            // A tied input is read first even so.
            if !inst.inputs.iter().any(|input| input.place() == Some(output.place) && is_tied(inst))
            {
                self.wave.undefine(output.place);
            }
        }
        self.compute(inst)?;
        self.commit(inst)?;
        Ok(Next::Inst)
    }

    fn compute(&mut self, inst: &'a Inst<'a>) -> Result<(), Halt> {
        let inputs = &inst.inputs[..];
        match inst.meaning {
            Meaning::Nothing | Meaning::Jump | Meaning::Branch(..) | Meaning::Return => {}
            Meaning::Undefine => self.set(inst, 0, |wave, _, _| wave.garbage()),
            Meaning::Move(source) => self.copy(inst, 0, inputs[source]),
            Meaning::WholeWaveMove => {
                let (place, all) = (inst.outputs[0].place, self.wave.all());
                self.set_in(place, all, |wave, lane, thread| wave.read(inputs[0], lane, thread));
            }
            Meaning::PackedMove => self.set(inst, 0, |wave, lane, thread| {
                // The third bit of a source's modifiers selects its upper lane.
                let upper = wave.read(inputs[2 * lane], 0, thread).bit(2);
                wave.read(inputs[2 * lane + 1], upper.bits as usize, thread)
            }),
            // The first input is tied to the second output.
            Meaning::Swap => (0..2).for_each(|side| self.copy(inst, side, inputs[side])),
            Meaning::Logic(logic) => {
                self.logic(inst.outputs[0].place, logic, inputs[0], inputs[inputs.len() - 1])
            }
            Meaning::SaveExec(logic) => self.save_exec(inst, logic),
            Meaning::ScalarSelect => self.set(inst, 0, |wave, lane, _| {
                let [yes, no] = [0, 1].map(|index| wave.read(inputs[index], lane, 0));
                wave.read(Input::Register(SCC_PLACE), 0, 0).select(no, yes)
            }),
            Meaning::VectorSelect([no, yes, mask]) => self.set(inst, 0, |wave, _, thread| {
                let [no, yes] = [no, yes].map(|index| wave.read(inputs[index], 0, thread));
                wave.read(inputs[mask], thread / 32, 0).bit(thread % 32).select(no, yes)
            }),
            Meaning::EnterWholeWave => self.save_exec(inst, |all, _| all),
            Meaning::ExitWholeWave => self.copy(inst, 0, inputs[0]),
            Meaning::FindFirstOne => self.find_first_one(inst),
            Meaning::ShiftOne => self.shift_one(inst),
            Meaning::SetInactive => self.set_inactive(inst),
            Meaning::ReadFirstThread | Meaning::ReadThread => self.read_thread(inst),
            Meaning::WriteThread => self.write_thread(inst),
            Meaning::Dpp => self.dpp(inst),
            Meaning::Permute(permutation) => self.permute(inst, permutation),
            Meaning::CountThreads | Meaning::Pure => self.pure(inst),
            Meaning::PackedPair => self.packed_pair(inst),
            Meaning::Mixed(bits) => self.mixed(inst, bits),
            Meaning::Carrying => self.carrying(inst),
            Meaning::Compare(if_equal) => self.compare(inst, if_equal)?,
            Meaning::Effect => self.effect(inst)?,
            Meaning::Call => {
                self.effect(inst)?;
                self.clobber(inst.text.contains("csr_amdgpu_gfx90ainsts"));
            }
        }
        Ok(())
    }

    fn commit(&mut self, inst: &'a Inst<'a>) -> Result<(), Halt> {
        let (before, exec) = (self.wave.exec(), self.wave.mask_at(EXEC));
        inst.outputs
            .iter()
            .filter_map(|output| output.ends)
            .for_each(|rest| self.wave.undefine(rest));
        let writes_exec = self.results.iter().any(|result| result.0.overlaps(exec));
        for (place, lane, thread, word) in self.results.drain(..) {
            self.wave.write(place, lane, thread, word);
        }
        match inst.meaning {
            Meaning::EnterWholeWave => self.wave.outer_exec = Some(before),
            Meaning::ExitWholeWave => self.wave.outer_exec = None,
            _ => {}
        }
        if writes_exec {
            self.begin(inst)?;
            for lane in 0..exec.lanes {
                self.trace.rely_on(self.wave.read(Input::Register(exec), lane, 0), "exec")?;
            }
        }
        Ok(())
    }

    pub fn begin(&mut self, inst: &'a Inst<'a>) -> Result<(), Halt> {
        self.events += 1;
        self.trace.begin(inst)
    }

    /// Gives each lane of an output, in each thread that writes it, a value.
    pub fn set(&mut self, inst: &Inst, output: usize, value: impl Fn(&Wave, usize, usize) -> Word) {
        let place = inst.outputs[output].place;
        self.set_in(place, self.wave.writers(place), value);
    }

    pub fn set_in(
        &mut self,
        place: Place,
        threads: Threads,
        value: impl Fn(&Wave, usize, usize) -> Word,
    ) {
        for lane in 0..place.lanes {
            let result = |thread| (place, lane, thread, value(&self.wave, lane, thread));
            self.results.extend(threads.iter().map(result));
        }
    }

    pub fn copy(&mut self, inst: &Inst, output: usize, source: Input) {
        let is_half = source.place().is_some_and(|place| place.part != Part::Whole);
        self.set(inst, output, |wave, lane, thread| {
            let word = wave.read(source, lane, thread);
            if is_half { wave.garbage().with(0xffff, word) } else { word }
        });
    }

    fn logic(&mut self, place: Place, logic: Logic, left: Input, right: Input) {
        let value = |wave: &Wave, lane, thread| {
            logic(wave.read(left, lane, thread), wave.read(right, lane, thread))
        };
        self.set_in(place, self.wave.writers(place), value);
        if place.file == File::Scalar {
            let nonzero = Word::any((0..place.lanes).map(|lane| value(&self.wave, lane, 0)));
            self.set_in(SCC_PLACE, Threads::ONCE, |_, _, _| nonzero);
        }
    }

    fn save_exec(&mut self, inst: &Inst, logic: Logic) {
        let exec = self.wave.mask_at(EXEC);
        self.copy(inst, 0, Input::Register(exec));
        self.logic(exec, logic, inst.inputs[0], Input::Register(exec));
    }

    fn test(&mut self, inst: &'a Inst<'a>, condition: Condition) -> Result<bool, Halt> {
        let place = match condition {
            Condition::Scc => SCC_PLACE,
            Condition::Vcc => self.wave.mask_at(VCC),
            Condition::Exec => self.wave.mask_at(EXEC),
        };
        let lanes = (0..place.lanes).map(|lane| self.wave.read(Input::Register(place), lane, 0));
        let nonzero = Word::any(lanes);
        self.begin(inst)?;
        self.trace.rely_on(nonzero, "the condition")?;
        Ok(nonzero.bits != 0)
    }

    /// Spoils what a callee may, by the C convention. It leaves parked threads alone.
    fn clobber(&mut self, keeps_agprs: bool) {
        let kept_scalar = |n: usize| matches!(n, 30..40 | 96..) || n >= 48 && n % 16 < 8;
        let kept_vector = |n: usize| n >= 40 && n % 16 >= 8;
        let scalars = (0..VCC).filter(|&n| !kept_scalar(n)).chain([VCC, VCC + 1, SCC, M0]);
        scalars.for_each(|lane| self.wave.undefine(Place::new(File::Scalar, lane, 1)));
        let agprs = FIRST_AGPR..FIRST_AGPR + if keeps_agprs { 32 } else { 256 };
        let vectors = (0..FIRST_AGPR).filter(|&n| !kept_vector(n)).chain(agprs);
        vectors.for_each(|lane| self.wave.undefine(Place::new(File::Vector, lane, 1)));
    }
}

/// The accumulating forms of the matrix instructions are the early clobbers that have a tie.
fn is_tied(inst: &Inst) -> bool {
    inst.text.contains("(tied-def")
        || ["_mac_", "twoaddr", "IMAGE_"].iter().any(|mark| inst.opcode.contains(mark))
}
