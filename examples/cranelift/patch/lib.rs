//! What Cranelift sees under the name `regalloc2`: the real crate, but that [`run_with_ctx`] is ours.

use std::cell::RefCell;

use adapter::Adapter;
pub use upstream::*;

thread_local! {
    static ADAPTER: RefCell<Adapter> = RefCell::default();
}

/// Allocates in our default tier, or in the fast one if the single-pass algorithm is asked for.
///
/// A function that ours refuses, such as one past its limits on size, is left to regalloc2, with a
/// line on standard error.
pub fn run_with_ctx<'a, F: Function>(
    function: &F,
    machine: &MachineEnv,
    options: &RegallocOptions,
    context: &'a mut Ctx,
) -> Result<&'a Output, RegAllocError> {
    let outcome = ADAPTER.with_borrow_mut(|adapter| {
        adapter.is_hurried = matches!(options.algorithm, Algorithm::Fastalloc);
        adapter.run(function, machine, &mut context.output)
    });
    match outcome {
        Ok(()) => Ok(&context.output),
        Err(error) => {
            eprintln!("regalloc: a function is left to regalloc2: {error}");
            context.output = run(function, machine, options)?;
            Ok(&context.output)
        }
    }
}
