//! Register operands before allocation.

use core::fmt;
use core::marker::PhantomData;

use super::{Kind, Machine};
use crate::ir::{Flags, Operand, RegOperand, Register};
use crate::tables::{ClassId, RegId, RegInfo, Target};

/// A virtual register of the kind `K`, a part of one, or a fixed register.
pub struct Value<K> {
    operand: RegOperand,
    kind: PhantomData<fn() -> K>,
}

impl<K: Kind> Value<K> {
    pub(super) fn new(reg: Register) -> Self {
        Self { operand: RegOperand::new(reg, Flags::empty()), kind: PhantomData }
    }

    /// A physical register, if it is of this kind.
    pub fn fixed(reg: <K::Machine as Machine>::Reg) -> Option<Self> {
        let (target, reg): (_, RegId) = (K::Machine::TARGET, reg.into());
        let shape = |reg: &RegInfo| (reg.bank, reg.lanes, reg.bytes);
        let fits = |class| shape(first_member(target, class)) == shape(&target.regs[reg]);
        K::CLASS.is_none_or(fits).then(|| Self::new(Register::Physical(reg)))
    }

    /// A part of a whole virtual register, if it has that part and the part is of the kind `Part`.
    pub fn part<Part: Kind<Machine = K::Machine>>(
        self,
        index: <K::Machine as Machine>::SubReg,
    ) -> Option<Value<Part>> {
        let RegOperand { reg: Register::Virtual(_), sub: None, .. } = self.operand else {
            return None;
        };
        let (target, index) = (K::Machine::TARGET, index.into());
        let (whole, sub) = (first_member(target, K::CLASS?), &target.sub_regs[index]);
        let part = first_member(target, Part::CLASS?);
        let inside = sub.lane + sub.lanes <= whole.lanes && sub.offset + sub.bytes <= whole.bytes;
        let fits = (part.bank, part.lanes, part.bytes) == (whole.bank, sub.lanes, sub.bytes);
        let operand = RegOperand { sub: Some(index), ..self.operand };
        (inside && fits).then_some(Value { operand, kind: PhantomData })
    }

    /// As a use, its contents do not matter. As a def of a part, the rest is given up.
    pub fn undef(mut self) -> Self {
        self.operand.flags |= Flags::UNDEF;
        self
    }

    /// Forgets the kind, for an operand that has no class.
    pub fn any(self) -> Value<K::Machine> {
        Value { operand: self.operand, kind: PhantomData }
    }

    /// As an untyped operand with these flags, for one that the description does not list.
    pub fn operand(mut self, flags: Flags) -> Operand {
        self.operand.flags |= flags;
        Operand::Reg(self.operand)
    }
}

impl<M: Machine> Value<M> {
    /// A physical register, for an operand that has no class.
    pub fn physical(reg: M::Reg) -> Self {
        Self::new(Register::Physical(reg.into()))
    }
}

fn first_member(target: &Target, class: ClassId) -> &RegInfo {
    &target.regs[target.classes[class].regs[0]]
}

// Deriving these would demand them of `K`.

impl<K> Clone for Value<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Value<K> {}

impl<K> PartialEq for Value<K> {
    fn eq(&self, other: &Self) -> bool {
        self.operand == other.operand
    }
}

impl<K> fmt::Debug for Value<K> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.operand.fmt(f)
    }
}
