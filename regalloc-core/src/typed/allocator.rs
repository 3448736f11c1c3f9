//! From a finished function to its code.

use core::fmt;
use core::marker::PhantomData;

use super::{Code, Function, Machine};
use crate::{Checker, Error};

/// Allocates functions for the target `M`. Keep one for each thread: it remembers what it has
/// worked out about each [`Setup`](super::Setup).
///
/// ```
/// # use regalloc_no_std as regalloc_targets;
/// use regalloc_core::typed::{Allocator, Builder, Setup};
/// use regalloc_targets::riscv64::{Inst, Machine, Reg, class::gpr};
///
/// let (setup, mut allocator) = (Setup::<Machine>::baseline()?, Allocator::new().checked());
/// for (reg, length) in [(Reg::x10, 1), (Reg::x11, 2)] {
///     let mut builder = Builder::new("identity", &setup);
///     let x = builder.argument::<gpr>(reg);
///     builder.push(Inst::PseudoRET {}).input(Reg::x10, x);
///     assert_eq!(allocator.allocate(&builder.finish()?)?.insts().len(), length);
/// }
/// # Ok::<(), regalloc_core::Error>(())
/// ```
pub struct Allocator<M> {
    engine: crate::Allocator,
    checker: Option<Checker<'static>>,
    machine: PhantomData<M>,
}

impl<M: Machine> Allocator<M> {
    /// An allocator that does not check its results.
    pub fn new() -> Self {
        Self { engine: crate::Allocator::new(M::TARGET), checker: None, machine: PhantomData }
    }

    /// The same allocator, with the independent [`Checker`] proving each result.
    #[must_use]
    pub fn checked(self) -> Self {
        Self { checker: Some(Checker::new(M::TARGET)), ..self }
    }

    /// Gives every value a register wherever it is used. The result depends on the function alone.
    ///
    /// # Errors
    ///
    /// If an instruction is out of place, cannot have the registers that it needs, or is not
    /// supported. The allocator remains usable.
    pub fn allocate(&mut self, function: &Function<M>) -> Result<Code<M>, Error> {
        let lowered = &function.lowered;
        let explain = |error| lowered.explain(M::TARGET, error);
        let allocation = self.engine.allocate(&lowered.ir).map_err(explain)?;
        if let Some(checker) = &mut self.checker {
            checker.check(&lowered.ir, &allocation).map_err(|error| explain(error.into()))?;
        }
        Code::new(lowered, &allocation)
    }
}

impl<M: Machine> Default for Allocator<M> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M> fmt::Debug for Allocator<M> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Allocator")
            .field("checked", &self.checker.is_some())
            .finish_non_exhaustive()
    }
}
