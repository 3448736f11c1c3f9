//! The heap of every binary here.

use libmimalloc_sys::{mi_option_set_default, mi_option_t};

// The system allocator is slow with the many short-lived tables of each function.
#[global_allocator]
static HEAP: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `mi_option_purge_delay`. The bindings lack the name, but mimalloc never renumbers an option.
const PURGE_DELAY: mi_option_t = 15;
const NEVER: std::ffi::c_long = -1;

/// Memory that one function frees is needed by the next. mimalloc would give it back to the system
/// after 10 ms, and then take a fault for every page. This must come first in `main`.
#[expect(unsafe_code)]
pub fn keep_freed_memory() {
    // SAFETY: no other thread has started, so none reads the option meanwhile.
    unsafe { mi_option_set_default(PURGE_DELAY, NEVER) }
}
