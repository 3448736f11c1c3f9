//! Instructions whose results are hashes, or are chosen.

use crate::code::{File, Input, Inst, Place, SCC};
use crate::execute::Run;
use crate::meaning::Meaning;
use crate::trace::{Halt, Trace};
use crate::wave::{MOST_THREADS, Threads};
use crate::word::{Digest, Word, mix};

/// A digest for each thread. A scalar instruction uses the first.
type Digests = [Digest; MOST_THREADS];

impl<'a, T: Trace<'a>> Run<'a, T> {
    fn threads(&self, inst: &Inst) -> Threads {
        if inst.is_vector() { self.wave.exec() } else { Threads::ONCE }
    }

    fn digests(&self, inst: &Inst) -> Digests {
        let mut digests = [Digest::new(inst.opcode_hash); MOST_THREADS];
        let threads = self.threads(inst);
        for &input in &inst.inputs {
            for lane in 0..input.lanes() {
                for thread in threads.iter() {
                    digests[thread].add(self.wave.read(input, lane, thread));
                }
            }
        }
        digests
    }

    pub fn pure(&mut self, inst: &Inst) {
        let mut digests = self.digests(inst);
        if matches!(inst.meaning, Meaning::CountThreads) {
            (0..).zip(&mut digests).for_each(|(thread, digest)| digest.add(Word::new(thread)));
        }
        self.set_all(inst, |thread, index| digests[thread].word(index));
    }

    /// LLVM leaves the high lane of an input undefined if it wants only the low lane of the result.
    pub fn carrying(&mut self, inst: &Inst) {
        self.pure(inst);
        let low = Place { lanes: 1, ..inst.outputs[0].place };
        self.set_in(low, self.wave.exec(), |wave, _, thread| {
            let mut digest = Digest::new(inst.opcode_hash);
            inst.inputs.iter().for_each(|&input| digest.add(wave.read(input, 0, thread)));
            digest.word(0)
        });
    }

    /// Each source follows its modifiers, whose third and fourth bits choose its lane for each half.
    pub fn packed_pair(&mut self, inst: &Inst) {
        let sources = if inst.opcode.contains("FMA") { 3 } else { 2 };
        self.set(inst, 0, |wave, lane, thread| {
            let mut digest = Digest::new(inst.opcode_hash);
            for pair in inst.inputs.chunks(2).take(sources) {
                let modifiers = wave.read(pair[0], 0, thread);
                digest.add(modifiers);
                digest.add(wave.read(pair[1], modifiers.bit(2 + lane).bits as usize, thread));
            }
            digest.word(lane)
        });
    }

    /// The tied input follows three sources, their modifiers and a clamp.
    pub fn mixed(&mut self, inst: &Inst, bits: u32) {
        let (sources, old) = inst.inputs.split_at(7);
        self.set(inst, 0, |wave, _, thread| {
            let mut digest = Digest::new(inst.opcode_hash);
            sources.iter().for_each(|&input| digest.add(wave.read(input, 0, thread)));
            wave.read(old[0], 0, thread).with(bits, digest.word(0))
        });
    }

    /// Memory is not modelled: a load may give anything, so long as it gives both runs the same.
    pub fn effect(&mut self, inst: &'a Inst<'a>) -> Result<(), Halt> {
        self.show_inputs(inst)?;
        let moment = self.throw();
        let digests = self.digests(inst);
        let mut results = [Digest::new(moment); MOST_THREADS];
        for thread in self.threads(inst).iter() {
            results[thread].add(Word::new(self.trace.choose(digests[thread].hash as u32)?));
        }
        self.set_all(inst, |thread, index| results[thread].word(index));
        Ok(())
    }

    pub fn compare(&mut self, inst: &'a Inst<'a>, if_equal: Option<bool>) -> Result<(), Halt> {
        self.show_inputs(inst)?;
        // Threads must often agree, or no branch would ever be skipped. Equal inputs always do.
        let moment = self.throw();
        let digests = self.digests(inst);
        let mut outcomes = [Word::ZERO; MOST_THREADS];
        for thread in self.threads(inst).iter() {
            let differs = if moment & 1 == 0 { digests[thread].hash } else { 0 };
            let exact = if_equal.and_then(|if_equal| Some(self.equal(inst, thread)? == if_equal));
            let proposal = exact.map_or(mix(moment, differs) as u32 & 1, u32::from);
            outcomes[thread] = Word::new(self.trace.choose(proposal)?);
        }
        self.set_all(inst, |thread, _| outcomes[thread]);
        Ok(())
    }

    /// Whether two inputs are equal, where that is no accident of hashing. Waterfall loops compare
    /// a value with a copy of itself, and flags for control flow are small constants.
    fn equal(&self, inst: &Inst, thread: usize) -> Option<bool> {
        let [left, right] = inst.inputs[..] else { return None };
        let lanes = 0..left.lanes().min(right.lanes());
        let mut pairs =
            lanes.map(|lane| [left, right].map(|side| self.wave.read(side, lane, thread)));
        let is_flag = |word: &Word| word.is_known() && matches!(word.bits, 0 | 1 | u32::MAX);
        if pairs.clone().all(|[left, right]| left == right && left.is_known()) {
            return Some(true);
        }
        pairs.all(|pair| pair.iter().all(is_flag)).then_some(false)
    }

    fn show_inputs(&mut self, inst: &'a Inst<'a>) -> Result<(), Halt> {
        self.begin(inst)?;
        for (index, &input) in inst.inputs.iter().enumerate() {
            if let Input::Constant(value) = input {
                self.trace.rely_on(Digest::new(value as u64).word(0), "the hash of a constant")?;
                continue;
            }
            let threads = if input.varies_by_thread() { self.wave.exec() } else { Threads::ONCE };
            for lane in 0..input.lanes() {
                for thread in threads.iter() {
                    let what = || format!("lane {lane} of input {index} in thread {thread}");
                    self.trace.show(self.wave.read(input, lane, thread), what)?;
                }
            }
        }
        Ok(())
    }

    /// Sets every output from `result(thread, index)`, with a different index for every lane. The
    /// scalar output of a vector operation has a bit for each thread, and scc has one bit.
    fn set_all(&mut self, inst: &Inst, result: impl Fn(usize, usize) -> Word) {
        let exec = self.wave.exec();
        let first = self.threads(inst).iter().next().unwrap_or(0);
        for (output, place) in inst.outputs.iter().map(|output| output.place).enumerate() {
            let index = |lane| output * 32 + lane;
            if place.file != File::Scalar {
                self.set(inst, output, |_, lane, thread| result(thread, index(lane)));
            } else if inst.opcode.starts_with("V_") {
                let mut mask = [Word::ZERO; 2];
                for thread in exec.iter() {
                    let (lane, bit) = (thread / 32, thread as u32 % 32);
                    mask[lane] =
                        mask[lane].with(1 << bit, result(thread, index(0)).rotate_left(bit));
                }
                self.set(inst, output, |_, lane, _| mask[lane]);
            } else if place.first == SCC {
                self.set(inst, output, |_, _, _| result(first, index(0)).bit(0));
            } else {
                self.set(inst, output, |_, lane, _| result(first, index(lane)));
            }
        }
    }
}
