//! Register operands before allocation.

use core::fmt;
use core::marker::PhantomData;

use super::fields::Owner;
use super::{Kind, Machine, Optional, Phase, Virtual};
use crate::ir::{Flags, RegOperand, Register, VReg};
use crate::tables::{ClassId, RegId, RegInfo, SubRegId, Target};
use crate::{Entity, Malformed};

/// A virtual register of the kind `K`, a part of one, or a reserved register.
///
/// None of its methods fails. A value that is not of the kind that it claims is reported as
/// [`Malformed::WrongKind`], at the instruction that it is given to.
pub struct Value<K> {
    untyped: Untyped,
    kind: PhantomData<fn() -> K>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Untyped {
    storage: Storage,
    is_undefined: bool,
    is_misfit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Storage {
    /// With a part, `kind` is the part's.
    Virtual {
        owner: Owner,
        vreg: VReg,
        part: Option<SubRegId>,
        kind: ClassId,
    },
    Fixed(RegId),
}

impl<K: Kind> Value<K> {
    pub(super) fn new(owner: Owner, vreg: VReg) -> Self {
        Self::stored_in(Storage::Virtual { owner, vreg, part: None, kind: class_of::<K>() })
    }

    fn stored_in(storage: Storage) -> Self {
        let untyped = Untyped { storage, is_undefined: false, is_misfit: false };
        Self { untyped, kind: PhantomData }
    }

    /// A register that is never allocated: the stack pointer, a constant register, or one that the
    /// [`Setup`](super::Setup) reserves. For the others, see [`Pushed`](super::Pushed).
    pub fn fixed(reg: <K::Machine as Machine>::Reg) -> Self {
        Value::<K::Machine>::stored_in(Storage::Fixed(reg.into())).cast()
    }

    /// A part of a whole virtual register. Reading it needs no instruction.
    ///
    /// Writing it keeps the rest where the machine does, as for a lane of a tuple or x86's 8 and 16
    /// bits. Any other write is refused as [`Malformed::RestNotKept`], unless the rest is given up
    /// with [`Self::undef`], or the function never writes or never reads it. A NaN-boxed part of a
    /// value that is written whole cannot be read, which is [`Malformed::NotBoxed`].
    pub fn part<Part: Kind<Machine = K::Machine>>(
        self,
        index: <K::Machine as Machine>::SubReg,
    ) -> Value<Part> {
        let Storage::Virtual { owner, vreg, part: None, .. } = self.untyped.storage else {
            return self.retyped(self.untyped.storage, false);
        };
        let (target, index, kind) = (K::Machine::TARGET, index.into(), class_of::<Part>());
        let (whole, sub, part) = (self.example(), &target.sub_regs[index], example(target, kind));
        let inside = sub.lane + sub.lanes <= whole.lanes && sub.offset + sub.bytes <= whole.bytes;
        let fits = shape(part) == (whole.bank.index(), sub.lanes, sub.bytes);
        self.retyped(Storage::Virtual { owner, vreg, part: Some(index), kind }, inside && fits)
    }

    /// As a use, its contents do not matter, and it needs no def. As a def of a part, the rest is
    /// given up.
    #[must_use]
    pub fn undef(mut self) -> Self {
        self.untyped.is_undefined = true;
        self
    }

    /// Forgets the kind: for an operand that has no class, or a table of values of several kinds.
    pub fn any(self) -> Value<K::Machine> {
        self.retyped(self.untyped.storage, true)
    }

    fn retyped<Other>(self, storage: Storage, fits: bool) -> Value<Other> {
        let is_misfit = self.untyped.is_misfit || !fits;
        Value { untyped: Untyped { storage, is_misfit, ..self.untyped }, kind: PhantomData }
    }

    /// A register of its shape.
    fn example(self) -> &'static RegInfo {
        match self.untyped.storage {
            Storage::Virtual { kind, .. } => example(K::Machine::TARGET, kind),
            Storage::Fixed(reg) => &K::Machine::TARGET.regs[reg],
        }
    }

    /// The same value, which is a misfit unless it is of the kind that `class` names.
    pub(super) fn expecting(self, class: ClassId) -> Self {
        let fits = match self.untyped.storage {
            Storage::Virtual { kind, .. } => kind == class,
            // It may be of another bank, and its operand's class says whether that will do.
            Storage::Fixed(_) => size(self.example()) == size(example(K::Machine::TARGET, class)),
        };
        self.retyped(self.untyped.storage, fits)
    }

    /// The same value, which is a misfit unless `reg` can hold exactly that.
    pub(super) fn held_by(self, reg: RegId) -> Self {
        let fits = shape(self.example()) == shape(&K::Machine::TARGET.regs[reg]);
        self.retyped(self.untyped.storage, fits)
    }

    /// As an operand that is read, in the function that `builder` makes.
    pub(super) fn operand(self, builder: Owner) -> Result<RegOperand, Malformed> {
        let flags = if self.untyped.is_undefined { Flags::UNDEF } else { Flags::empty() };
        match self.untyped.storage {
            Storage::Virtual { owner, .. } if !builder.admits(owner) => {
                Err(Malformed::Foreign(Entity::Value))
            }
            _ if self.untyped.is_misfit && builder != Owner::ANYONE => Err(Malformed::WrongKind),
            Storage::Virtual { vreg, part, .. } => {
                Ok(RegOperand { sub: part, ..RegOperand::new(Register::Virtual(vreg), flags) })
            }
            Storage::Fixed(reg) => Ok(RegOperand::new(Register::Physical(reg), flags)),
        }
    }
}

impl<M: Machine> Value<M> {
    /// Gives back the kind that [`Self::any`] forgot.
    pub fn cast<K: Kind<Machine = M>>(self) -> Value<K> {
        K::CLASS.map_or(self, |class| self.expecting(class)).retyped(self.untyped.storage, true)
    }
}

impl Phase for Virtual {
    type Reg<K: Kind> = Value<K>;
}

impl<K> From<Value<K>> for Optional<Value<K>> {
    fn from(value: Value<K>) -> Self {
        Self::Reg(value)
    }
}

pub(super) fn class_of<K: Kind>() -> ClassId {
    const { K::CLASS.expect("a virtual register needs a kind: name one from the module `class`") }
}

fn example(target: &Target, class: ClassId) -> &RegInfo {
    &target.regs[target.classes[class].regs[0]]
}

fn shape(reg: &RegInfo) -> (usize, u8, u8) {
    (reg.bank.index(), reg.lanes, reg.bytes)
}

fn size(reg: &RegInfo) -> (u8, u8) {
    (reg.lanes, reg.bytes)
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
        self.untyped == other.untyped
    }
}

impl<K> Eq for Value<K> {}

impl<K> core::hash::Hash for Value<K> {
    fn hash<H: core::hash::Hasher>(&self, state: &mut H) {
        self.untyped.hash(state);
    }
}

impl<K: Kind> fmt::Debug for Value<K> {
    /// As a dump spells it.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let target = K::Machine::TARGET;
        match self.untyped.storage {
            Storage::Fixed(reg) => write!(f, "${}", target.regs[reg].name),
            Storage::Virtual { vreg, part, .. } => {
                write!(f, "%{}", vreg.index())?;
                part.map_or(Ok(()), |part| write!(f, ".{}", target.sub_regs[part].name))
            }
        }
    }
}
