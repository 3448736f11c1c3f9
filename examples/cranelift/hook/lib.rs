//! What Cranelift sees under the name `regalloc2`: the real crate, but for one function.
//!
//! Cranelift allocates through [`run_with_ctx`] alone. Here that calls whatever the host program
//! has [`install`]ed, so one build of Cranelift serves every allocator and does not depend on any.

use std::sync::OnceLock;

pub use upstream::run_with_ctx as run_upstream;
pub use upstream::*;

/// An allocator. It leaves its result in the context's `output`.
pub type Hook = fn(&dyn Function, &MachineEnv, &mut Ctx) -> Result<(), RegAllocError>;

static HOOK: OnceLock<Hook> = OnceLock::new();

/// Sets the allocator for the whole process. Only the first call counts.
pub fn install(hook: Hook) {
    HOOK.get_or_init(|| hook);
}

/// Runs the installed allocator.
///
/// # Panics
///
/// If there is none, so that regalloc2's own never runs unnoticed.
pub fn run_with_ctx<'a, F: Function>(
    function: &F,
    machine: &MachineEnv,
    _: &RegallocOptions,
    context: &'a mut Ctx,
) -> Result<&'a Output, RegAllocError> {
    HOOK.get().expect("no register allocator is installed")(function, machine, context)?;
    Ok(&context.output)
}
