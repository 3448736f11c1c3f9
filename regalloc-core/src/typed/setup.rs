//! Which registers a function may use, and which it must preserve.

use core::marker::PhantomData;

use super::{Machine, features};
use crate::prelude::*;
use crate::tables::{self, Facts, Policy, RegId, RegInfo};
use crate::{Error, Malformed};

/// The part of the machine `M` that a function may use. One serves any number of functions.
///
/// It starts from the description's policy, which picks the mode, the reserved registers and the
/// calling convention for a processor.
///
/// ```
/// # use regalloc_no_std as regalloc_targets;
/// use regalloc_core::typed::Setup;
/// use regalloc_targets::riscv64::{Machine, Reg, mask};
///
/// // A frame pointer, a register for the runtime, and no floating-point register to preserve.
/// let setup = Setup::<Machine>::for_cpu("sifive-u54", &[])?
///     .reserve(&[Reg::x8, Reg::x27])
///     .callee_saved(mask::csr_ilp32_lp64);
///
/// assert!(Setup::<Machine>::for_cpu("sifive-u54", &[("vector", true)]).is_err());
/// # Ok::<(), regalloc_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Setup<M> {
    pub(super) untyped: tables::Setup,
    /// What [`Self::only`] keeps from the allocator, but not from the calling convention.
    pub(super) left_out: Vec<RegId>,
    machine: PhantomData<M>,
}

impl<M: Machine> Setup<M> {
    /// For the description's default processor.
    ///
    /// # Errors
    ///
    /// [`Malformed::Setup`] if the description refuses that one.
    pub fn baseline() -> Result<Self, Error> {
        Self::from_facts(&Processor { policy: &M::TARGET.policy, name: None, features: &[] })
    }

    /// For a processor, with some of its features switched on or off.
    ///
    /// # Errors
    ///
    /// [`Malformed::Setup`] if the description does not know the processor or a feature, or refuses
    /// one.
    pub fn for_cpu(name: &str, features: &[(&str, bool)]) -> Result<Self, Error> {
        features::check(M::TARGET, features.iter().map(|&(name, _)| name))?;
        Self::from_facts(&Processor { policy: &M::TARGET.policy, name: Some(name), features })
    }

    /// For a function with attributes that the policy asks about, such as a GPU's work-group size.
    ///
    /// # Errors
    ///
    /// [`Malformed::Setup`] if the description refuses such a function, or does not know one of
    /// [`Facts::features`].
    pub fn from_facts(facts: &dyn Facts) -> Result<Self, Error> {
        features::check(M::TARGET, facts.features())?;
        let untyped = M::TARGET.setup(facts).map_err(Malformed::Setup)?;
        Ok(Self { untyped, left_out: Vec::new(), machine: PhantomData })
    }

    /// Never allocates these registers, or any that overlaps them. They are the caller's to look
    /// after, so they are never among those that the frame [saves](super::Frame::saved).
    #[must_use]
    pub fn reserve(mut self, regs: &[M::Reg]) -> Self {
        self.untyped.reserved.extend(regs.iter().map(|&reg| reg.into()));
        self
    }

    /// Like [`Self::reserve`], for registers that hold one value throughout, such as the address of a
    /// runtime's context. An [invariant](super::Pushed::invariant) load from there is never spilled.
    #[must_use]
    pub fn pin(mut self, regs: &[M::Reg]) -> Self {
        self.untyped.pinned.extend(regs.iter().map(|&reg| reg.into()));
        self.reserve(regs)
    }

    /// Chooses the fast tier, which takes less time and gives somewhat slower code.
    #[must_use]
    pub fn hurry(mut self) -> Self {
        self.untyped.is_hurried = true;
        self
    }

    /// Allocates no other register of the banks that these are in. One of the others counts as
    /// reserved in a function that names it as a [fixed](super::Value::fixed) value. The rest are
    /// still saved if the convention asks for it, as the return address is around a call.
    #[must_use]
    pub fn only(mut self, regs: &[M::Reg]) -> Self {
        let all = M::TARGET.regs;
        let kept = || regs.iter().map(|&reg| &all[reg.into()]);
        let is_other = |reg: &RegInfo| {
            kept().any(|it| it.bank == reg.bank) && !kept().any(|it| it.overlaps(reg))
        };
        let mut others = Vec::from_iter((0..all.len()).map(RegId::new));
        others.retain(|&reg| all[reg].lanes == 1 && is_other(&all[reg]));
        others.sort_by_key(|&reg| all[reg].unit);
        others.dedup_by_key(|reg| all[*reg].unit);
        self.left_out.extend(others);
        self
    }

    /// Prefers short code to fast code.
    #[must_use]
    pub fn for_size(mut self) -> Self {
        self.untyped.for_size = true;
        self
    }

    /// Replaces the registers that the function must preserve, and that its calls do.
    #[must_use]
    pub fn callee_saved(mut self, regs: &[M::Reg]) -> Self {
        self.untyped.callee_saved = regs.iter().map(|&reg| reg.into()).collect();
        self
    }
}

/// A plain function, of which only the processor is known.
struct Processor<'a> {
    policy: &'a Policy,
    name: Option<&'a str>,
    features: &'a [(&'a str, bool)],
}

impl Facts for Processor<'_> {
    fn cpu(&self) -> Option<&str> {
        self.name
    }

    fn feature(&self, name: &str) -> Option<bool> {
        self.policy.feature(name, self.features.iter().copied())
    }

    fn features(&self) -> Vec<&str> {
        let names = self.features.iter().map(|&(name, _)| name);
        names.filter(|name| self.feature(name) == Some(true)).collect()
    }

    fn attribute(&self, _: &str) -> Option<&str> {
        None
    }

    fn keyword(&self, _: &str) -> bool {
        false
    }

    fn field(&self, _: &str) -> Vec<&str> {
        Vec::new()
    }
}
