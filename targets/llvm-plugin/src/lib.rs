//! A plug-in that makes clang, llc and lld allocate registers with `regalloc-core`.
//!
//! The C++ in `shim/` knows LLVM's objects and decides nothing. It copies a machine function into
//! flat arrays, and carries out the edits that come back:
//!
//! ```text
//! MachineFunction -> arrays -> import -> engine -> checker -> export -> edits -> MachineFunction
//! '---- shim ----------'       '------------- this crate ------------'    '------- shim -------'
//! ```
//!
//! All that this shares with the MIR reader is in `regalloc_core::bridge`. This file has the
//! functions that C++ calls, none of which lets a panic out.

mod debug;
mod export;
mod host;
mod import;
mod interface;
mod numbers;
mod options;
mod session;
mod target_info;

use std::ffi::{c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use interface::{Function, NONE, Names, Outcome, Plan, Text};
use session::Session;

// The system allocator is slow with the many short-lived tables of each function.
#[global_allocator]
static HEAP: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// By then, the panic hook has printed what went wrong.
const PANICKED: &str = "internal error: the allocator panicked";

#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn regalloc_loaded() {
    drop(catch_unwind(host::warn_if_bypassed));
}

/// Starts the work for one pipeline. The plan borrows from the result.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn regalloc_open<'a>(triple: Text, plan: &mut Plan<'a>) -> *mut Session {
    *plan = Plan { error: PANICKED.into(), ..Plan::default() };
    let opened = catch_unwind(AssertUnwindSafe(|| {
        let session = Box::into_raw(Box::new(Session::new(triple.as_str())));
        // SAFETY: it lives until `regalloc_close`, and what the plan borrows never changes.
        *plan = unsafe { &*session }.plan();
        session
    }));
    opened.unwrap_or_default()
}

#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn regalloc_allocate<'a>(
    session: &'a mut Session,
    names: &Names,
    function: &Function,
    outcome: &mut Outcome<'a>,
) {
    *outcome = match catch_unwind(AssertUnwindSafe(|| session.allocate(names, function))) {
        Ok(()) => session.outcome(),
        Err(_) => Outcome { error: PANICKED.into(), culprit: NONE, ..Outcome::default() },
    };
}

#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn regalloc_close(session: Option<Box<Session>>) {
    drop(catch_unwind(AssertUnwindSafe(|| drop(session))));
}

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
struct PassPlugin {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register_passes: extern "C" fn(*mut c_void),
    before_code_generation: Option<extern "C" fn()>,
}

/// lld loads only what calls itself a pass plug-in. Being loaded is all that we need.
#[allow(unsafe_code)]
#[unsafe(export_name = "llvmGetPassPluginInfo")]
extern "C" fn pass_plugin() -> PassPlugin {
    extern "C" fn register_nothing(_: *mut c_void) {}
    PassPlugin {
        api_version: 2,
        name: c"regalloc".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register_passes: register_nothing,
        before_code_generation: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interface::{Block, Span};

    #[test]
    fn a_panic_becomes_an_error_and_the_session_goes_on() {
        let mut session = Session::new("x86_64-unknown-linux-gnu");
        let mut error_for = |insts| {
            let empty = Span::default();
            let blocks = [Block { insts, edges: empty, live_ins: empty, is_pad: false }];
            let function = Function { blocks: blocks[..].into(), ..Function::default() };
            let mut outcome = Outcome::default();
            regalloc_allocate(&mut session, &Names::default(), &function, &mut outcome);
            outcome.error.as_str().to_owned()
        };
        assert_eq!(error_for(Span::new(0, 1)), PANICKED, "the instruction does not exist");
        assert_eq!(error_for(Span::default()), "");
    }
}
