//! Instructions that reach from one thread into another, and those that pick the thread.

use crate::code::{Input, Inst};
use crate::execute::Run;
use crate::meaning::{Meaning, Permutation};
use crate::trace::Trace;
use crate::wave::{Threads, Wave};
use crate::word::{Digest, Word};

/// The threads in a row, and in a bank of a row.
const ROW: usize = 16;
const BANK: usize = 4;

impl<'a, T: Trace<'a>> Run<'a, T> {
    /// With [`Self::shift_one`], this lets a loop visit the enabled threads one by one.
    pub fn find_first_one(&mut self, inst: &Inst) {
        self.set(inst, 0, |wave, _, _| {
            let words = (0..inst.inputs[0].lanes()).map(|lane| wave.read(inst.inputs[0], lane, 0));
            let mask = words.clone().rev().fold(0, |high, low| high << 32 | u64::from(low.bits));
            let first = if mask == 0 { !0 } else { mask.trailing_zeros() };
            Word::new(first).known_if(words.clone().all(Word::is_known))
        });
    }

    /// Other shifts stay hashes, since they would lose bits that might show a mistake.
    pub fn shift_one(&mut self, inst: &Inst) {
        self.pure(inst);
        if let Input::Constant(1) = inst.inputs[0] {
            let bits = 32 * inst.outputs[0].place.lanes as u32;
            self.set(inst, 0, |wave, lane, _| {
                let count = wave.read(inst.inputs[1], 0, 0);
                let shifted = 1u64 << (count.bits % bits);
                Word::new((shifted >> (32 * lane)) as u32).known_if(count.is_known())
            });
        }
    }

    pub fn set_inactive(&mut self, inst: &Inst) {
        let [_, active, _, inactive, mask] = inst.inputs[..] else { return self.pure(inst) };
        self.set(inst, 0, |wave, _, thread| {
            let [no, yes] = [inactive, active].map(|input| wave.read(input, 0, thread));
            wave.read(mask, thread / 32, 0).bit(thread % 32).select(no, yes)
        });
    }

    pub fn read_thread(&mut self, inst: &Inst) {
        self.set(inst, 0, |wave, _, _| {
            let thread = match inst.meaning {
                Meaning::ReadThread => wave.read(inst.inputs[1], 0, 0),
                _ => Word::new(wave.exec().iter().next().unwrap_or(0) as u32),
            };
            wave.read(inst.inputs[0], 0, thread.bits as usize % wave.size)
                .known_if(thread.is_known())
        });
    }

    pub fn write_thread(&mut self, inst: &Inst) {
        let [value, thread, old] = inst.inputs[..] else { return self.pure(inst) };
        let thread = self.wave.read(thread, 0, 0);
        self.set(inst, 0, |wave, _, other| wave.read(old, 0, other).known_if(thread.is_known()));
        let only = Threads(1 << (thread.bits as usize % self.wave.size));
        self.set_in(inst.outputs[0].place, only, |wave, _, _| {
            wave.read(value, 0, 0).known_if(thread.is_known())
        });
    }

    /// The inputs are the old value, the sources with their modifiers, and four controls.
    pub fn dpp(&mut self, inst: &Inst) {
        let sources = inst.inputs.iter().rposition(|input| input.varies_by_thread()).unwrap_or(0);
        let first = (1..=sources).find(|&index| inst.inputs[index].varies_by_thread()).unwrap_or(0);
        let [control, rows, banks, zero_if_missing] =
            [1, 2, 3, 4].map(|at| self.wave.read(inst.inputs[sources + at], 0, 0).bits as usize);
        self.set(inst, 0, |wave, lane, thread| {
            let from = dpp_source(control, thread);
            let from = from.filter(|&from| from < wave.size && wave.exec().contains(from));
            let selected = rows >> (thread / ROW) & banks >> (thread % ROW / BANK) & 1 == 1;
            if !selected || from.is_none() && zero_if_missing == 0 {
                return wave.read(inst.inputs[0], lane, thread);
            }
            let mut digest = Digest::new(inst.opcode_hash);
            digest.add(from.map_or(Word::ZERO, |from| wave.read(inst.inputs[first], lane, from)));
            for &input in &inst.inputs[first + 1..=sources] {
                digest.add(wave.read(input, lane, thread));
            }
            digest.word(lane)
        });
    }

    pub fn permute(&mut self, inst: &Inst, permutation: Permutation) {
        let inputs = &inst.inputs[..];
        let in_row = |wave: &Wave, thread: usize, row: usize| {
            let nibbles = wave.read(inputs[3 + 2 * (thread % ROW / 8)], 0, 0);
            let from = row * ROW + (nibbles.bits as usize >> (4 * (thread % 8))) % ROW;
            wave.read(inputs[1], 0, from).known_if(nibbles.is_known())
        };
        self.set(inst, 0, |wave, _, thread| match permutation {
            Permutation::WithinRow => in_row(wave, thread, thread / ROW),
            Permutation::AcrossRows => in_row(wave, thread, (thread / ROW) ^ 1),
            Permutation::AcrossHalves => wave.read(inputs[0], 0, (thread ^ 32) % wave.size),
            Permutation::ByAddress => {
                let [address, offset] = [0, 2].map(|index| wave.read(inputs[index], 0, thread));
                let from = address.bits.wrapping_add(offset.bits) as usize / 4 % wave.size;
                let enabled = wave.exec().contains(from);
                if enabled { wave.read(inputs[1], 0, from) } else { Word::ZERO }
                    .known_if(address.is_known())
            }
        });
    }
}

/// The thread from which `thread` takes its first source under a DPP control.
fn dpp_source(control: usize, thread: usize) -> Option<usize> {
    let (row, column, count) = (thread / ROW * ROW, thread % ROW, control % ROW);
    match control {
        0..=0xff => Some(thread / BANK * BANK + (control >> (2 * (thread % BANK))) % BANK),
        0x101..=0x10f => (column + count < ROW).then_some(thread + count),
        0x111..=0x11f => column.checked_sub(count).map(|column| row + column),
        0x121..=0x12f => Some(row + (column + ROW - count) % ROW),
        0x130 => Some(thread + 1),
        0x134 => Some((thread + 1) % 64),
        0x138 => thread.checked_sub(1),
        0x13c => Some((thread + 63) % 64),
        0x140 => Some(thread ^ 15),
        0x141 => Some(thread ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (thread >= 32).then_some(31),
        0x150..=0x15f => Some(row + count),
        0x160..=0x16f => Some(thread ^ count),
        _ => None,
    }
}
