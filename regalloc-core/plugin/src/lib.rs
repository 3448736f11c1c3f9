//! Makes a `cdylib` into a plug-in, with which clang, llc and lld allocate registers for its targets.
//!
//! ```text
//! regalloc_plugin::plugin!(my_target::TARGET);
//! ```
//!
//! This crate links the shim in, and has the functions that its C++ calls.

#![allow(unsafe_code, reason = "it is the boundary with C++")]

mod host;

use std::ffi::{c_char, c_void};

use regalloc_core::plugin::Options;
#[doc(hidden)]
pub use regalloc_core::plugin::Session;
#[doc(hidden)]
pub use regalloc_core::tables::Target;

/// Names the plug-in's targets, each of which has an `[llvm]` section. The triple chooses among them.
#[macro_export]
macro_rules! plugin {
    ($($target:path),+ $(,)?) => {
        #[unsafe(no_mangle)]
        extern "C" fn regalloc_open() -> ::std::boxed::Box<$crate::Session<'static>> {
            static TARGETS: &[&$crate::Target] = &[$(&$target),+];
            $crate::open(TARGETS)
        }
    };
}

#[doc(hidden)]
pub fn open(targets: &'static [&'static Target]) -> Box<Session<'static>> {
    Box::new(Session::new(targets, Options::from_environment()))
}

#[unsafe(no_mangle)]
extern "C" fn regalloc_loaded() {
    host::warn_if_bypassed();
}

/// A message, which its sender owns.
#[repr(C)]
struct Words {
    start: *const u64,
    count: usize,
}

#[unsafe(no_mangle)]
extern "C" fn regalloc_ask(session: &mut Session, request: Words) -> Words {
    // SAFETY: the shim passes an array that is not empty and outlives the call.
    let answer =
        session.answer(unsafe { std::slice::from_raw_parts(request.start, request.count) });
    Words { start: answer.as_ptr(), count: answer.len() }
}

#[unsafe(no_mangle)]
extern "C" fn regalloc_close(session: Box<Session>) {
    drop(session);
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

/// `--load-pass-plugin` takes only what calls itself a pass plug-in. Being loaded is all that we need.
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
