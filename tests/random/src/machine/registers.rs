//! Random banks: few registers, halves that only some of them have, tuples, and perhaps a mask.

use fastrand::Rng;
use regalloc_core::tables::{
    Bank, BankId, ClassId, ClassInfo, OccupancyStep, RegId, RegInfo, Setup, SubRegId, SubRegInfo,
    Unit,
};

use super::leaked;

/// What an operand covers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub bank: BankId,
    pub lanes: u8,
    pub offset: u8,
    pub bytes: u8,
}

#[derive(Default)]
pub struct Registers {
    pub banks: Vec<Bank>,
    pub regs: Vec<RegInfo>,
    sub_regs: Vec<SubRegInfo>,
    classes: Vec<ClassInfo>,
    /// Each shape, with the class of all its registers.
    pub shapes: Vec<(Shape, ClassId)>,
    /// The shape of a virtual register, and an index that gives it a part of another shape.
    pub parts: Vec<(Shape, SubRegId, Shape)>,
    pub flags: RegId,
    pub mask: RegId,
    /// One that no instruction needs, so that a function may keep a physical register live.
    pub spare: Option<RegId>,
}

impl Registers {
    pub fn new(rng: &mut Rng) -> Self {
        let mut registers = Self::default();
        registers.add_status();
        (0..rng.u8(1..=2)).for_each(|_| registers.add_bank(rng, false));
        if rng.u8(..4) == 0 {
            registers.add_bank(rng, true);
        }
        let first = &registers.banks[Self::SCALARS];
        let spare = (first.order.len() > 4 && rng.bool())
            .then(|| first.order[rng.usize(..first.order.len())]);
        registers.spare = spare.map(|unit| registers.whole(unit));
        registers
    }

    /// The first bank that has values. It is never masked.
    pub const SCALARS: BankId = BankId::new(1);

    fn add_status(&mut self) {
        let (bank, first) = (BankId::new(0), Unit::new(0));
        self.banks.push(Bank {
            name: "status",
            first,
            len: 2,
            lane_bytes: 1,
            order: &[],
            compact: &[],
            mask: None,
            flags: &[],
            views: &[],
            scalable: None,
        });
        let shape = Shape { bank, lanes: 1, offset: 0, bytes: 1 };
        (self.flags, self.mask) =
            (self.add_reg("flags".into(), shape, 0), self.add_reg("mask".into(), shape, 1));
    }

    fn add_bank(&mut self, rng: &mut Rng, is_masked: bool) {
        let (bank, first) =
            (BankId::new(self.banks.len()), self.banks[self.banks.len() - 1].units().end);
        // A bank of 64 or more takes other paths in the engine.
        let len = if rng.u8(..16) == 0 { 66 } else { rng.usize(2..=12) };
        let mut order: Vec<_> = (first..first + len.min(12))
            .chain(first + len.max(14) - 2..first + len)
            .map(Unit::new)
            .collect();
        order.dedup();
        if rng.bool() {
            rng.shuffle(&mut order);
        }
        if order.len() > 3 && rng.u8(..3) == 0 {
            order.remove(rng.usize(..order.len()));
        }
        let (name, lane_bytes) =
            (["", "r", "f", "v"][if is_masked { 3 } else { bank.index() }], 2 << rng.u8(..3));
        let compact = leaked(order.iter().copied().filter(|_| rng.bool()));
        let (first, mask) = (Unit::new(first), is_masked.then_some(self.mask));
        self.banks.push(Bank {
            name,
            first,
            len: len as u16,
            lane_bytes,
            order: order.leak(),
            compact,
            mask,
            flags: &[],
            views: &[],
            scalable: None,
        });

        let whole = Shape { bank, lanes: 1, offset: 0, bytes: lane_bytes };
        self.add_shape(whole, "", |_| true);
        if rng.bool() {
            self.add_halves(rng, whole);
        }
        if rng.bool() {
            self.add_tuples(rng, whole);
        }
    }

    fn add_halves(&mut self, rng: &mut Rng, whole: Shape) {
        let low = Shape { bytes: whole.bytes / 2, ..whole };
        self.add_shape(low, "l", |_| true);
        self.add_part(whole, low, 0);
        let (high, count) = (Shape { offset: low.bytes, ..low }, rng.usize(2..8));
        if rng.bool() && self.add_shape(high, "h", |position| position < count) {
            self.add_part(whole, high, 0);
        }
    }

    fn add_tuples(&mut self, rng: &mut Rng, whole: Shape) {
        let mut shapes = vec![whole];
        for lanes in 2..=5 {
            let (tuple, alignment) = (Shape { lanes, ..whole }, rng.usize(1..=2));
            if rng.bool() && self.add_shape(tuple, &format!("x{lanes}"), |it| it % alignment == 0) {
                for &part in &shapes {
                    (0..=lanes - part.lanes).for_each(|lane| self.add_part(tuple, part, lane));
                }
                shapes.push(tuple);
            }
        }
    }

    /// Returns false, having added nothing, if none of its registers could be allocated.
    fn add_shape(&mut self, shape: Shape, suffix: &str, starts_at: impl Fn(usize) -> bool) -> bool {
        let Bank { name, first, len, order, .. } = self.banks[shape.bank];
        let starts = (0..(usize::from(len) + 1).saturating_sub(shape.lanes.into()))
            .filter(|&it| starts_at(it));
        let is_usable = |start: usize| {
            (0..usize::from(shape.lanes))
                .all(|lane| order.contains(&Unit::new(first.index() + start + lane)))
        };
        if !starts.clone().any(is_usable) {
            return false;
        }
        let members =
            starts.map(|it| self.add_reg(format!("{name}{it}{suffix}"), shape, first.index() + it));
        let members = members.collect();
        let class = self.add_class(members);
        self.shapes.push((shape, class));
        true
    }

    fn add_reg(
        &mut self,
        name: String,
        Shape { bank, lanes, offset, bytes }: Shape,
        unit: usize,
    ) -> RegId {
        let (name, unit) = (name.leak(), Unit::new(unit));
        self.regs.push(RegInfo {
            name,
            bank,
            unit,
            lanes,
            offset,
            bytes,
            constant: false,
            clears: false,
        });
        RegId::new(self.regs.len() - 1)
    }

    pub fn add_class(&mut self, members: Vec<RegId>) -> ClassId {
        let (name, bytes) =
            (format!("c{}", self.classes.len()).leak(), self.regs[members[0]].bytes);
        self.classes.push(ClassInfo { name, regs: members.leak(), bytes });
        ClassId::new(self.classes.len() - 1)
    }

    fn add_part(&mut self, whole: Shape, part: Shape, lane: u8) {
        let Shape { lanes, offset, bytes, .. } = part;
        let name = format!("s{}_{lane}_{lanes}_{offset}", self.sub_regs.len()).leak();
        self.parts.push((whole, SubRegId::new(self.sub_regs.len()), part));
        self.sub_regs.push(SubRegInfo {
            name,
            lane,
            lanes,
            offset,
            bytes,
            class: None,
            except: None,
        });
    }

    pub fn shape_of(&self, reg: RegId) -> Shape {
        let RegInfo { bank, lanes, offset, bytes, .. } = self.regs[reg];
        Shape { bank, lanes, offset, bytes }
    }

    pub fn class_of(&self, shape: Shape) -> ClassId {
        self.shapes.iter().find(|it| it.0 == shape).expect("every shape has a class").1
    }

    pub fn members(&self, shape: Shape) -> &'static [RegId] {
        self.classes[self.class_of(shape)].regs
    }

    pub fn whole(&self, unit: Unit) -> RegId {
        RegId::new(
            self.regs.iter().position(|reg| reg.unit == unit).expect("every unit has a register"),
        )
    }

    pub fn whole_shape(&self, bank: BankId) -> Shape {
        Shape { bank, lanes: 1, offset: 0, bytes: self.banks[bank].lane_bytes }
    }

    pub fn is_masked(&self, bank: BankId) -> bool {
        self.banks[bank].mask.is_some()
    }

    /// Whether an instruction can count on it.
    pub fn is_available(&self, reg: RegId) -> bool {
        let (reg, spare) = (&self.regs[reg], self.spare.map(|spare| self.regs[spare].unit));
        reg.units().all(|unit| self.banks[reg.bank].order.contains(&unit) && Some(unit) != spare)
    }

    pub fn setup(&self, rng: &mut Rng) -> Setup {
        let mut setup = Setup::default();
        setup.for_size = rng.u8(..4) == 0;
        let units = self.banks.iter().flat_map(|bank| bank.order);
        setup.callee_saved =
            units.filter(|_| rng.u8(..3) == 0).map(|&unit| self.whole(unit)).collect();
        for (id, bank) in self.banks.iter().enumerate().filter(|(_, bank)| bank.mask.is_some()) {
            let last =
                bank.order.iter().max().map_or(0, |unit| unit.index() + 1 - bank.first.index())
                    as u16;
            let counts = (1..last).filter(|_| rng.u8(..4) == 0).chain([last]).zip((1..=100).rev());
            let step =
                |(registers, waves)| OccupancyStep { bank: BankId::new(id), registers, waves };
            setup.occupancy.extend(counts.map(step));
        }
        setup
    }

    pub fn tables(
        &self,
    ) -> (&'static [Bank], &'static [RegInfo], &'static [SubRegInfo], &'static [ClassInfo]) {
        (
            leaked(self.banks.iter().map(|it| Bank { ..*it })),
            leaked(self.regs.iter().map(|it| RegInfo { ..*it })),
            leaked(self.sub_regs.iter().map(|it| SubRegInfo { ..*it })),
            leaked(self.classes.iter().map(|it| ClassInfo { ..*it })),
        )
    }
}
