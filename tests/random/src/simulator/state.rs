//! The contents of units, virtual registers and slots, byte by byte and thread by thread.

use std::ops::Range;

use regalloc_core::ir::{Flags, Function, Operand, Register, Slot};

use crate::machine::Machine;

pub type Token = u32;
pub const UNDEFINED: Token = 0;
const THREADS: usize = 4;
pub const ALL_THREADS: u8 = (1 << THREADS) - 1;
const LANE_BYTES: usize = 8;

/// A bank without a mask uses only the first thread.
type Lane = [[Token; LANE_BYTES]; THREADS];

/// Never [`UNDEFINED`].
pub fn mix(a: u64, b: u64) -> Token {
    let product = (a ^ a >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ b;
    ((product ^ product >> 31).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as Token | 1
}

pub struct State<'a> {
    machine: &'a Machine,
    function: &'a Function,
    slots: &'a [Slot],
    /// The units, then the slots, then the virtual registers.
    lanes: Vec<Lane>,
    first_lanes: Vec<usize>,
    pub active: u8,
}

/// What an operand names.
struct View {
    lanes: Range<usize>,
    bytes: Range<usize>,
    /// All the lanes of its virtual register.
    whole: Range<usize>,
    is_masked: bool,
}

impl<'a> State<'a> {
    pub fn new(machine: &'a Machine, function: &'a Function, slots: &'a [Slot]) -> Self {
        let (target, mut end) = (machine.target, machine.target.unit_count() + slots.len());
        let mut first_lanes = vec![end];
        for vreg in &function.vregs {
            end += usize::from(target.regs[target.classes[vreg.class].regs[0]].lanes);
            first_lanes.push(end);
        }
        Self {
            machine,
            function,
            slots,
            lanes: vec![Lane::default(); end],
            first_lanes,
            active: ALL_THREADS,
        }
    }

    /// `slot_bytes` says how much of a slot is meant.
    fn view(&self, operand: &Operand, slot_bytes: u8) -> View {
        let target = self.machine.target;
        let span = |start: usize, length: u8| start..start + usize::from(length);
        let (bank, first, lanes, offset, bytes) = match *operand {
            Operand::Slot(slot) => {
                assert!(
                    u16::from(slot_bytes) <= self.slots[slot].bytes,
                    "an access overruns its slot"
                );
                (self.slots[slot].bank, target.unit_count() + slot.index(), 1, 0, slot_bytes)
            }
            Operand::Reg(operand) => {
                let (first, reg) = match operand.reg {
                    Register::Physical(reg) => (target.regs[reg].unit.index(), reg),
                    Register::Virtual(vreg) => (
                        self.first_lanes[vreg],
                        target.classes[self.function.vregs[vreg].class].regs[0],
                    ),
                };
                let (reg, sub) = (&target.regs[reg], operand.sub.map(|sub| &target.sub_regs[sub]));
                if let Some(sub) = sub {
                    let (lanes, bytes) = (
                        span(first + usize::from(sub.lane), sub.lanes),
                        span(sub.offset.into(), sub.bytes),
                    );
                    return View {
                        lanes,
                        bytes,
                        whole: span(first, reg.lanes),
                        is_masked: self.machine.registers.is_masked(reg.bank),
                    };
                }
                (reg.bank, first, reg.lanes, reg.offset, reg.bytes)
            }
            _ => unreachable!("{operand:?} holds nothing"),
        };
        let is_masked = self.machine.registers.is_masked(bank);
        View {
            lanes: span(first, lanes),
            bytes: span(offset.into(), bytes),
            whole: span(first, lanes),
            is_masked,
        }
    }

    fn threads(&self, view: &View) -> impl Iterator<Item = usize> + Clone + use<> {
        let threads = if view.is_masked { self.active } else { 1 };
        (0..THREADS).filter(move |thread| threads >> thread & 1 != 0)
    }

    pub fn read(&self, operand: &Operand, slot_bytes: u8, out: &mut Vec<Token>) {
        let (view, start) = (self.view(operand, slot_bytes), out.len());
        for lane in view.lanes.clone() {
            self.threads(&view)
                .for_each(|thread| out.extend(&self.lanes[lane][thread][view.bytes.clone()]));
        }
        if is_undefined(operand) {
            out[start..].fill(UNDEFINED);
        }
    }

    /// `token` is given a number for each place within the operand.
    pub fn write(&mut self, operand: &Operand, slot_bytes: u8, token: impl Fn(u64) -> Token) {
        self.fill(operand, slot_bytes, is_undefined(operand), |lane, thread, byte| {
            token(((lane * THREADS + thread) * LANE_BYTES + byte) as u64)
        });
    }

    fn fill(
        &mut self,
        operand: &Operand,
        slot_bytes: u8,
        ends_the_rest: bool,
        token: impl Fn(usize, usize, usize) -> Token,
    ) {
        let view = self.view(operand, slot_bytes);
        for thread in self.threads(&view) {
            for lane in view.whole.clone().filter(|_| ends_the_rest) {
                self.lanes[lane][thread] = [UNDEFINED; LANE_BYTES];
            }
            for (position, lane) in view.lanes.clone().enumerate() {
                let bytes = self.lanes[lane][thread][view.bytes.clone()].iter_mut();
                bytes.enumerate().for_each(|(byte, it)| *it = token(position, thread, byte));
            }
        }
    }

    /// What an operand holds now, by lane, thread and byte. A scalar is the same in every thread.
    fn contents(
        &self,
        operand: &Operand,
        slot_bytes: u8,
    ) -> impl Fn(usize, usize, usize) -> Token + use<> {
        let (view, is_defined) = (self.view(operand, slot_bytes), !is_undefined(operand));
        let lanes = self.lanes[view.lanes].to_vec();
        move |lane, thread, byte| {
            let token =
                lanes[lane][if view.is_masked { thread } else { 0 }][view.bytes.start + byte];
            if is_defined { token } else { UNDEFINED }
        }
    }

    pub fn copy(&mut self, to: &Operand, from: &Operand) {
        self.fill(to, 0, is_undefined(to), self.contents(from, 0));
    }

    /// What the form does not carry is lost.
    pub fn transfer(&mut self, to: &Operand, from: &Operand, bytes: u8) {
        self.fill(to, bytes, true, self.contents(from, bytes));
    }

    pub fn swap(&mut self, a: &Operand, b: &Operand) {
        let old = self.contents(a, 0);
        self.copy(a, b);
        self.fill(b, 0, false, old);
    }

    pub fn exclusive_or(&mut self, to: &Operand, from: &Operand) {
        let (a, b) = (self.contents(to, 0), self.contents(from, 0));
        self.fill(to, 0, false, |lane, thread, byte| a(lane, thread, byte) ^ b(lane, thread, byte));
    }

    /// If `operand` is a call mask, spoils every byte that it does not preserve.
    pub fn obey_mask(&mut self, operand: &Operand) {
        let (&Operand::Mask(mask), target) = (operand, self.machine.target) else { return };
        let kept = self.function.masks[mask]
            .preserved
            .iter()
            .map(|&reg| Operand::physical(reg, Flags::empty()));
        let kept: Vec<_> = kept.map(|reg| (reg, self.contents(&reg, 0))).collect();
        for &unit in target.banks.iter().flat_map(|bank| bank.order) {
            self.write(
                &Operand::physical(self.machine.registers.whole(unit), Flags::DEF),
                0,
                |_| UNDEFINED,
            );
        }
        kept.into_iter().for_each(|(reg, old)| self.fill(&reg, 0, false, old));
    }
}

fn is_undefined(operand: &Operand) -> bool {
    operand.as_reg().is_some_and(|reg| reg.flags.contains(Flags::UNDEF))
}
